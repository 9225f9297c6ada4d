"""Log shading at a picture's full size, with edges as sharp as the picture's.

Around each small pixel, shading is fitted as a multiple of log brightness plus a constant. The fit is applied to the
full-size brightness, within the range that the shading has nearby, so that print too fine to have been seen cannot
enter it. A pixel far below that range is such print, and gets the light of the ground around it.
"""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from fastintrinsic.checks import WHOLE, Array, Box
from fastintrinsic.kernels.imaging.pixels import load_pixels
from fastintrinsic.kernels.runtime.elementary import log
from fastintrinsic.kernels.runtime.jit import helper, kernel
from fastintrinsic.kernels.runtime.memory import empty
from fastintrinsic.kernels.runtime.simd import LANES, Vector, load, permute, store, store_some, whole_vectors
from fastintrinsic.kernels.runtime.threads import run_bands

GUIDE_FLOOR = 1e-3
BORDER = 2
STRIP_PIXELS = 1 << 15  # a strip's shading and pixels stay in one core's cache
OFFSET, SLOPE, LOWEST, HIGHEST = range(4)
FITS = 4


class Enlarged:
    """Planes of log `shading` at the size of `pixels`, computed only where and when they are asked for.

    `brightness` is the channel mean of `pixels[box] / peak` at the size of the shading, which is no larger.
    Outside the box, the fits at its border go on.
    """

    def __init__(
        self,
        shading: Array,
        brightness: Array,
        pixels: Array,
        peak: float,
        wrap: bool,
        box: Box = WHOLE,
        threads: int = 1,
    ) -> None:
        self.shape = len(shading), *pixels.shape[:2]
        height, width = brightness.shape
        small = empty((len(shading) + 1, height + 2 * BORDER, width + 2 * BORDER + 2 * LANES))
        inner, beyond = small[:, BORDER:-BORDER, BORDER : BORDER + width], width + 2 * BORDER

        def fill(start: int, stop: int) -> None:
            inner[:-1, start:stop] = shading[:, start:stop]
            np.log(brightness[start:stop] + np.float32(GUIDE_FLOOR), out=inner[-1, start:stop])

        run_bands(fill, (height, width), threads)
        small[..., beyond:] = 0
        for lines, length in (small[:, BORDER:-BORDER].T, width), (small.swapaxes(0, 1), height):
            for line in *range(-BORDER, 0), *range(length, length + BORDER):
                lines[BORDER + line] = lines[BORDER + (line % length if wrap else min(max(line, 0), length - 1))]
        rows, columns = range(self.shape[1]), range(self.shape[2])
        places = *_between(height, rows[box[0]], len(rows)), *_between(width, columns[box[1]], len(columns))
        self.pixels, self._source = pixels, (small, 1 / (3 * peak), *places)

    def __len__(self) -> int:
        return self.shape[0]

    def runs(self, rows: Array, columns: Array, pixels: Array, sources: Array, threads: int) -> Array:
        """(planes, N, width): the runs that start at N places and go right. Their pixels are `pixels[sources]`."""
        width = pixels.shape[1]
        out = empty((len(self), len(rows), width))

        def run(start: int, stop: int) -> None:
            _enlarge(*self._source, *self._scratch(width), rows, columns, pixels, sources, out, start, stop)

        run_bands(run, (len(rows), width // 2 + 2 * LANES), threads)
        return out

    def strips(self, start: int, stop: int) -> Iterator[tuple[Array, int, int]]:
        """Those rows, a few at a time. Each strip takes the place of the one before."""
        width = self.shape[2]
        step, scratch = max(1, STRIP_PIXELS // width), self._scratch(width)
        out, columns = empty((len(self), step, width)), np.zeros(step, np.intp)
        for top in range(start, stop, step):
            rows = np.arange(top, min(top + step, stop))
            _enlarge(*self._source, *scratch, rows, columns, self.pixels, rows, out, 0, len(rows))
            yield out, top, top + len(rows)

    def _scratch(self, width: int) -> tuple[Array, Array, Array]:
        """One row of fits, two such rows at full size, and the places that those two belong to."""
        fits = np.zeros((len(self) * FITS, width + 4 * LANES), np.float32)
        return fits, empty((2, whole_vectors(width) // LANES, len(self), FITS, LANES)), np.full(2, -1, np.int64)


FullShading = Array | Enlarged


def all_of(log_shading: FullShading, threads: int) -> Array:
    return rows_of(log_shading, np.arange(log_shading.shape[1]), threads)


def rows_of(log_shading: FullShading, rows: Array, threads: int) -> Array:
    if isinstance(log_shading, Enlarged):
        return log_shading.runs(rows, np.zeros_like(rows), log_shading.pixels, rows, threads)
    return log_shading.take(rows, axis=1)


def samples_of(log_shading: FullShading, places: Array, pixels: Array, threads: int) -> Array:
    """(planes, N) values at flat indices, whose (N, C) `pixels` are given. The picture may have changed since."""
    if isinstance(log_shading, Enlarged):
        rows, columns = np.divmod(places, log_shading.shape[2])
        return log_shading.runs(rows, columns, pixels[:, None], np.arange(len(places)), threads)[..., 0]
    return log_shading.reshape(len(log_shading), -1).take(places, axis=1)


def strips_of(log_shading: FullShading, start: int, stop: int) -> Iterator[tuple[Any, ...]]:
    """The last arguments of a kernel that reads these rows: planes, the row that they start at, and a range of rows."""
    if isinstance(log_shading, Enlarged):
        yield from ((strip, top, top, bottom) for strip, top, bottom in log_shading.strips(start, stop))
    else:
        yield log_shading, 0, start, stop


@functools.lru_cache(maxsize=16)
def _between(shorter: int, covered: range, length: int) -> tuple[Array, Array]:
    """For each large pixel, the small one before it (counting from one outside) and the share of the next."""
    place = ((np.arange(length + LANES) - covered.start).clip(0, len(covered) - 1) + 0.5) * shorter / len(covered) + 0.5
    return place.astype(np.int32), (place % 1).astype(np.float32)


@helper
def _fit_row(small: Array, plane: int, y: int, left: int, count: int, fits: Array) -> None:
    """The fits of `count` 3x3 windows, of which the first has its top left corner at (y, left)."""
    pitch, to_guide = small.shape[2], (len(small) - 1 - plane) * small.shape[1] * small.shape[2]
    for x in range(0, count, LANES):
        corner = (plane * small.shape[1] + y) * pitch + left + x
        centre, level = load(small, corner + pitch + 1), load(small, corner + pitch + 1 + to_guide)
        lowest = highest = centre
        product = energy = centre * 0
        for dy in range(3):
            for dx in range(3):
                at = corner + dy * pitch + dx
                near, change = load(small, at), load(small, at + to_guide) - level
                product += (near - centre) * change
                energy += change * change
                lowest, highest = min(lowest, near), max(highest, near)
        slope = min(max(product / (energy + 1e-3), 0), 1)
        store(fits, (plane * FITS + OFFSET, x), centre - slope * level)
        store(fits, (plane * FITS + SLOPE, x), slope)
        store(fits, (plane * FITS + LOWEST, x), lowest)
        store(fits, (plane * FITS + HIGHEST, x), highest)


@helper
def _blend(wide: Array, above: int, below: int, fit: int, share: float) -> Vector:
    first = load(wide, above + fit * LANES)
    return first + (load(wide, below + fit * LANES) - first) * share


@kernel
def _enlarge(
    small: Array,
    scale: float,
    rows: Array,
    row_shares: Array,
    columns: Array,
    column_shares: Array,
    fits: Array,
    wide: Array,
    held: Array,
    run_rows: Array,
    run_columns: Array,
    pixels: Array,
    sources: Array,
    out: Array,
    start: int,
    stop: int,
) -> None:
    planes, width, half = len(out), out.shape[2], wide.size // 2
    for run in range(start, stop):
        y, first = run_rows[run], run_columns[run]
        left = columns[first]
        for row in range(rows[y], rows[y] + 2):
            place = row * len(columns) + first
            if held[row & 1] == place:
                continue
            held[row & 1], at = place, (row & 1) * half
            for plane in range(planes):
                _fit_row(small, plane, row, left, columns[first + width - 1] - left + 2, fits)
            for x in range(first, first + width, LANES):
                # The shading is no larger than the picture, so LANES pixels lie among LANES + 1 fits.
                base = columns[x]
                lanes, shares = load(columns, x) - base, load(column_shares, x)
                for fit in range(len(fits)):
                    before = permute(load(fits, (fit, base - left)), lanes)
                    after = permute(load(fits, (fit, base - left + 1)), lanes)
                    store(wide, at, before + (after - before) * shares)
                    at += LANES

        # The logarithms have a loop of their own, where they overlap. They wait in the first row of `fits`.
        for x in range(0, width, LANES):
            red, green, blue = load_pixels(pixels, sources[run], x)
            store(fits, x, log((red + green + blue) * scale + GUIDE_FLOOR))
        above, below, share = (rows[y] & 1) * half, (1 - (rows[y] & 1)) * half, row_shares[y]
        for x in range(0, width, LANES):
            level = load(fits, x)
            for plane in range(planes):
                value = _blend(wide, above, below, OFFSET, share) + _blend(wide, above, below, SLOPE, share) * level
                lowest, highest = _blend(wide, above, below, LOWEST, share), _blend(wide, above, below, HIGHEST, share)
                span = highest - lowest
                ink = min(max(lowest - value - span, 0), span)
                store_some(out, (plane, run, x), width - x, min(max(value, lowest + ink), highest))
                above, below = above + FITS * LANES, below + FITS * LANES
