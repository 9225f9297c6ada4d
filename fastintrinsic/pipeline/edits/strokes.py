"""Strokes on a coarse grid, and what they ask of a layer."""

from typing import NamedTuple, Self

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.pipeline.edits.planes import without_pattern

BROAD = 3  # the stride of a median that takes out what is left of a pattern
LAG = 8  # cells, at which a layer's own variation is measured
DOUBTFUL, SURE = 1.5, 3  # times that variation: a difference under the first is chance, and over the second, an error
CERTAIN, CERTAIN_CELL = 0.22, 0.6  # log differences that are errors however bold the pattern: of dabs, and within one
FAINTEST = 0.3  # the log depth of a shadow whose lit ground can be told by its look
SAME_LIGHT, SAME_COLOR = 0.3, 0.15  # as a share of a shadow's depth, and in log chromaticity
LEAST_AREA = 6  # cells
SAMPLES = 256


class Strokes(NamedTuple):
    """For each cell that a stroke touches: its flat index, its label, and its dab (a connected part of a label)."""

    cells: Array
    labels: Array
    dabs: Array

    @classmethod
    def of(cls, painted: Array | None, mask: Array | None, shape: tuple[int, ...]) -> Self:
        """From full-size labels, for a grid of `shape`. Labels and dabs are counted from 0."""
        from scipy import ndimage

        if painted is None:
            return cls(*np.zeros((3, 0), np.intp))
        y, x = np.divmod(np.flatnonzero((painted != 0) if mask is None else (painted != 0) & mask), painted.shape[1])
        cells = y * shape[0] // painted.shape[0] * shape[1] + x * shape[1] // painted.shape[1]
        labels, size = np.unique(painted[y, x], return_inverse=True)[1], shape[0] * shape[1]
        labels, cells = np.divmod(np.unique(labels * size + cells), size)
        parts = ndimage.label(np.bincount(cells, minlength=size).reshape(shape), np.ones((3, 3)))[0]
        return cls(cells, labels, np.unique(labels * size + parts.ravel()[cells], return_inverse=True)[1])

    def deviations(self, planes: Array) -> Array:
        """For each plane and cell, the difference from the mean of the cell's label."""
        values = planes.reshape(len(planes), -1)[:, self.cells]
        return values - [(np.bincount(self.labels, row) / np.bincount(self.labels))[self.labels] for row in values]

    def errors(self, planes: Array) -> Array:
        """The deviations, without those that the layer's own pattern explains.

        No two dabs on a real material are quite alike. Forcing them to be would put a step where there was none.
        """
        if not len(self.cells):
            return np.zeros((len(planes), 0))
        chance = self._variation(planes)[:, None] + 1e-3
        # A change within a dab counts only if it is broad, as light is and a knot in the pattern is not.
        fine, broad = self.deviations(planes), self.deviations(without_pattern(planes, BROAD))
        between = _medians(fine, self.dabs)
        within = broad - _medians(broad, self.dabs)
        within = (fine - between).clip(np.minimum(within, 0), np.maximum(within, 0))
        ranges = np.full((2, self.labels.max() + 1, len(planes)), -np.inf)
        for extremes, sign in zip(ranges, (1, -1), strict=True):
            np.maximum.at(extremes, self.labels, sign * between.T)
        between *= _belief(ranges.sum(axis=0).T / np.minimum(chance, CERTAIN / SURE))[self.labels]
        return between + within * _belief(np.abs(within) / np.minimum(chance, CERTAIN_CELL / SURE))

    def alike(self, tones: Array, level: Array) -> tuple[Array, Array]:
        """Cells in the areas that look like a label's lit part but have no stroke, and for each a stroke of that part.

        A shadow can cut off some lit ground, which would otherwise be lifted with it. `tones` are log brightness and
        two chromaticities, and the areas are the connected parts of `level`.
        """
        from scipy import ndimage

        areas = ndimage.label(level)[0].ravel()
        sizes, tones = np.bincount(areas), tones.reshape(3, -1)
        looks = np.array([np.bincount(areas, row) for row in tones]) / np.maximum(sizes, 1)
        free, sources = sizes >= LEAST_AREA, np.full(len(sizes), -1)
        free[0] = free[areas[self.cells]] = False
        for strokes in np.split(np.arange(len(self.cells)), np.flatnonzero(np.diff(self.labels)) + 1):
            seen = tones[:, self.cells[strokes]]
            if len(strokes) and np.ptp(seen[0]) > FAINTEST:
                lit = seen[0] > (seen[0].max() + seen[0].min()) / 2
                look = np.median(seen[:, lit], axis=1)
                tolerance = np.array([SAME_LIGHT * (look[0] - np.median(seen[0, ~lit])), SAME_COLOR, SAME_COLOR])
                found = free & (np.abs(looks.T - look) < tolerance).all(axis=1)
                sources[found] = strokes[np.abs(seen.T - look).sum(axis=1).argmin()]
        cells = np.flatnonzero(sources[areas] >= 0)
        cells = cells[np.unique(areas[cells], return_index=True)[1]]
        return cells, sources[areas[cells]]

    def _variation(self, planes: Array) -> Array:
        """For each plane, the standard deviation of the difference between two places near the strokes.

        Second differences ignore a gradient, and their lower third ignores edges.
        """
        places = np.array(np.divmod(self.cells[:: 1 + len(self.cells) // SAMPLES], planes.shape[2]))[..., None]
        angles = np.arange(8) * np.pi / 8
        lags = np.rint(LAG * np.array([np.sin(angles), np.cos(angles)])).astype(np.intp)[:, None]
        last = np.reshape(planes.shape[1:], (2, 1, 1)) - 1
        before, here, after = (planes[:, *(places + k * lags).clip(0, last)] for k in (-1, 0, 1))
        return np.quantile(np.abs(before + after - 2 * here), 1 / 3, axis=(1, 2)) / (0.43 * np.sqrt(3))


def _medians(values: Array, groups: Array) -> Array:
    """In each row, the median of each value's group."""
    counts = np.bincount(groups)
    middles = (np.cumsum(counts) - 1 - counts // 2)[groups]
    return np.array([row[np.lexsort((row, groups))[middles]] for row in values])


def _belief(differences: Array) -> Array:
    """From 0 to 1, for differences in units of chance. One channel that is sure speaks for all."""
    return np.interp(differences.max(axis=0), [DOUBTFUL, SURE], [0, 1])
