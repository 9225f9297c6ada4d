"""Corrections from strokes that a user has drawn."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.io.painted import read_labels
from fastintrinsic.kernels.imaging.enlarge import Enlarged, all_of
from fastintrinsic.kernels.imaging.pyramid import blur
from fastintrinsic.kernels.solver.grid import derivatives, edges_inside
from fastintrinsic.kernels.solver.solve import solve_roughly
from fastintrinsic.kernels.solver.system import System, Ties
from fastintrinsic.methods.base import WorkingImage
from fastintrinsic.pipeline.edits.outline import Outline
from fastintrinsic.pipeline.edits.planes import FLOOR, logarithm
from fastintrinsic.pipeline.shading import coarse_view

MOST_PIXELS = 20_000  # the correction is found at this size, where texture has averaged out
KINDS = "same_material", "same_light"
WEAKEST_LINK = 3e-5
ITERATIONS = 24


@dataclass(frozen=True, eq=False)
class Hints:
    """Strokes for `decompose(hints=)`: integer (H, W) arrays, 0 for no stroke, or the paths of painted pictures.

    Pixels with one label in `same_material` get one reflectance, and in `same_light` one shading, even
    where the strokes lie apart. In a picture each paint colour is a label, on a transparent or plain ground.
    `files` holds the paths that were given, which a batch neither decomposes nor replaces.
    """

    same_material: Any = None
    same_light: Any = None
    files: tuple[Path, ...] = field(default=(), init=False)

    def __post_init__(self) -> None:
        for name in KINDS:
            if isinstance(given := getattr(self, name), str | os.PathLike):
                object.__setattr__(self, "files", (*self.files, Path(given).absolute()))
            if given is not None:
                labels = read_labels(given) if isinstance(given, str | os.PathLike) else np.array(given)
                if labels.dtype.kind not in "biu" or labels.ndim != 2:
                    raise ValueError(
                        f"{name} must be an integer (H, W) array, not {labels.dtype} of shape {labels.shape}"
                    )
                object.__setattr__(self, name, labels)

    def check_shape(self, shape: tuple[int, int]) -> None:
        for name in KINDS:
            if (labels := getattr(self, name)) is not None and labels.shape != shape:
                raise ValueError(
                    f"{name} has shape {labels.shape} but the image is {shape}; paint on a copy of the same size"
                )

    def cropped(self, box: tuple[slice, slice]) -> "Hints":
        return Hints(*(None if labels is None else labels[box] for labels in (self.same_material, self.same_light)))


def apply_hints(
    log_shading: Array, picture: WorkingImage, hints: Hints, mask: Array | None, tileable: bool, threads: int
) -> Array:
    """Log shading that obeys the strokes, in each of its planes: one, or three. `mask` is at the strokes' size.

    The correction spreads from the strokes like a potential, through links that are weak across changes
    of brightness without a change of colour. So it is level within a shadow and steps at its outline.
    """
    planes = log_shading.reshape(-1, *picture.inside.shape)
    views = [coarse_view(picture, plane, MOST_PIXELS) for plane in planes]
    colors, _, inside = views[0]
    strokes = [_cells(labels, mask, inside.shape) for labels in (hints.same_material, hints.same_light)]
    if not any(len(cells) for cells, _ in strokes):
        return log_shading
    logs = np.stack([_without_pattern(plane) for plane in logarithm(colors)])
    light = np.log(np.exp(logs).mean(axis=0))
    tones = np.stack([light, logs[0] - logs[2], logs[1] - (logs[0] + logs[2]) / 2])
    links = _links(blur(tones, 0.6), _shadow_tint(tones, *strokes[0]), inside, tileable)
    pull = np.full(light.shape, 0.002 / light.size, np.float32)  # settles the level, and parts without a stroke

    def potential(seen: Array, shading: Array) -> Array:
        ties, (wy, wx) = _ties(strokes, [seen - shading, -shading]), links
        return solve_roughly(System(0 * wy, 0 * wx, wy, wx, tileable, pull, 0 * pull, ties), 1, ITERATIONS)

    # A long outline leaks through its many weak links. A trial shows which of them bear the step, and those are cut.
    for _ in range(2):
        for link, step in zip(links, derivatives(potential(light, 0 * light), tileable), strict=True):
            link[:] = np.maximum(link / (1 + (1 - link) * (step / 0.01) ** 2), WEAKEST_LINK * (link > 0))
    channels = logs if len(planes) == 3 else [light]
    correction = np.stack(
        [potential(seen, _without_pattern(view[1])) for seen, view in zip(channels, views, strict=True)]
    )
    if correction.shape != planes.shape:
        enlarged = Enlarged(correction, colors.mean(axis=0), picture.brightness[..., None], 1, tileable, FLOOR)
        correction = all_of(enlarged, threads)
    return _without_lines(planes + correction, correction.mean(axis=0), picture, hints).reshape(log_shading.shape)


def _without_pattern(plane: Array) -> Array:
    """Mortar, seams and print would wall the correction in. A median takes them out, and keeps a shadow's step."""
    from scipy import ndimage

    return ndimage.median_filter(plane, 5)


def _without_lines(log_shading: Array, correction: Array, picture: WorkingImage, hints: Hints) -> Array:
    """Where the correction moves an edge into one layer, take what is left of that edge out of the other."""
    brightness, inside = logarithm(picture.brightness), picture.inside
    if hints.same_material is not None and (shadows := Outline.of(correction, brightness, inside)):
        logs = logarithm(picture.planes) if len(log_shading) == 3 else brightness
        log_shading += shadows.line_in(logs - log_shading, inside)
    if hints.same_light is not None and (paint := Outline.of(-correction, brightness, inside)):
        log_shading -= paint.line_in(log_shading, inside)
    return log_shading


def _shadow_tint(tones: Array, cells: Array, groups: Array) -> Array:
    """How warmth and green change with brightness within the strokes of each material."""
    values = tones.reshape(3, -1)[:, cells]
    changes = np.array([row - (np.bincount(groups, row) / np.bincount(groups))[groups] for row in values])
    return changes[1:] @ changes[0] / (changes[0] @ changes[0] + 1e-3 * len(cells) + 1e-9)


def _links(tones: Array, tint: Array, inside: Array, tileable: bool) -> list[Array]:
    weights = []
    changes = [derivatives(plane, tileable) for plane in tones]
    for (light, warmth, green), edges in zip(zip(*changes, strict=True), edges_inside(inside, tileable), strict=True):
        white, tinted = (
            ((warmth - w * light) / 0.6) ** 2 + ((green - g * light) / 0.2) ** 2 for w, g in ((0, 0), tint)
        )
        step = np.abs(light) / (1 + np.minimum(white, tinted) ** 2 / (light**4 + 1e-8))
        usual = 0.004 + (np.median(step[edges][::5]) if edges.any() else 0)
        weights.append(np.maximum(1 / (1 + (step / (2 * usual)) ** 4), WEAKEST_LINK).astype(np.float32) * edges)
    return weights


def _cells(labels: Array | None, mask: Array | None, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """The flat indices, in a plane of `shape`, that full-size strokes touch, and their labels counted from 0."""
    if labels is None:
        return np.zeros(0, np.intp), np.zeros(0, np.intp)
    y, x = np.divmod(np.flatnonzero((labels != 0) if mask is None else (labels != 0) & mask), labels.shape[1])
    cells = y * shape[0] // labels.shape[0] * shape[1] + x * shape[1] // labels.shape[1]
    groups, size = np.unique(labels[y, x], return_inverse=True)[1], shape[0] * shape[1]
    groups, cells = np.divmod(np.unique(groups * size + cells), size)
    return cells, groups


def _ties(strokes: list[tuple[Array, Array]], follow: list[Array]) -> Ties:
    """From the two kinds of stroke, and for each the plane that the correction must follow."""
    (cells, groups), (more_cells, more_groups) = strokes
    offsets = np.r_[follow[0].ravel()[cells], follow[1].ravel()[more_cells]]
    return Ties(np.r_[cells, more_cells], np.r_[groups, more_groups + groups.max(initial=-1) + 1], offsets, 0.2)
