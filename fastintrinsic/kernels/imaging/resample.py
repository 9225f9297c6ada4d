"""Between full-size pixels and the smaller planes that methods work on."""

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.imaging.pixels import load_mask, load_pixels, mask_bytes
from fastintrinsic.kernels.runtime.elementary import log
from fastintrinsic.kernels.runtime.jit import helper, kernel
from fastintrinsic.kernels.runtime.memory import empty
from fastintrinsic.kernels.runtime.simd import LANES, Vector, load, load_some, store, store_some
from fastintrinsic.kernels.runtime.threads import run_bands

BRIGHTEST = 1e6  # times the peak, so that squares of planes stay finite


def shrink(pixels: Array, mask: Array | None, peak: float, shape: tuple[int, int], threads: int) -> Array:
    """Area means of `pixels / peak` at `shape`, as three planes. With a mask: masked sums, then its cover."""
    out = empty((3 + (mask is not None), *shape), np.float32)
    taps = *_area_taps(pixels.shape[0], shape[0]), *_area_taps(pixels.shape[1], shape[1])

    def run(start: int, stop: int) -> None:
        row = np.zeros((len(out), pixels.shape[1] + 2 * LANES + taps[3].shape[1]), np.float32)
        _shrink(pixels, mask_bytes(mask), 1 / peak, *taps, row, out, start, stop)

    run_bands(run, (shape[0], pixels.shape[0] * pixels.shape[1] // shape[0] // 2), threads)
    return out


def shrink_planes(planes: Array, shape: tuple[int, int], threads: int) -> Array:
    """Area means of a stack of planes at `shape`."""
    return _resample(planes, _area_taps(planes.shape[1], shape[0]), _area_taps(planes.shape[2], shape[1]), threads)


def interpolate(planes: Array, shape: tuple[int, ...], threads: int) -> Array:
    """A stack of planes at `shape`, by bilinear interpolation."""
    return _resample(planes, _linear_taps(planes.shape[1], shape[0]), _linear_taps(planes.shape[2], shape[1]), threads)


def _resample(planes: Array, rows: tuple[Array, Array], columns: tuple[Array, Array], threads: int) -> Array:
    """Filter down the rows, which vectorises, while the planes are wide, and along them while they are short."""
    for axis in (1, 2) if len(rows[0]) < planes.shape[1] else (2, 1):
        first, taps = rows if axis == 1 else columns
        out = empty((*planes.shape[:axis], len(first), *planes.shape[axis + 1 :]), np.float32)
        shape = out.shape[1], len(out) * out.shape[2] // (6 if axis == 1 else 1)
        run_bands(_filter_down if axis == 1 else _filter_along, shape, threads, planes, first, taps, out)
        planes = out
    return planes


@kernel
def _filter_down(planes: Array, first: Array, taps: Array, out: Array, start: int, stop: int) -> None:
    height, width = planes.shape[1:]
    for plane in range(len(planes)):
        for y in range(start, stop):
            for x in range(0, width, LANES):
                total = load_some(planes, (plane, first[y], x), width - x) * taps[y, 0]
                for tap in range(1, min(taps.shape[1], height - first[y])):
                    total += load_some(planes, (plane, first[y] + tap, x), width - x) * taps[y, tap]
                store_some(out, (plane, y, x), width - x, total)


@kernel
def _filter_along(planes: Array, first: Array, taps: Array, out: Array, start: int, stop: int) -> None:
    last = np.uint32(planes.shape[2] - 1)
    for plane in range(len(planes)):
        for y in range(start, stop):
            for x in range(out.shape[2]):
                total = np.float32(0)
                for tap in range(taps.shape[1]):
                    total += planes[plane, y, min(first[x] + np.uint32(tap), last)] * taps[x, tap]
                out[plane, y, x] = total


def _linear_taps(length: int, other: int) -> tuple[Array, Array]:
    place = ((np.arange(other) + 0.5) * length / other - 0.5).clip(0, length - 1)
    return place.astype(np.uint32), np.column_stack([1 - place % 1, place % 1]).astype(np.float32)


def _area_taps(length: int, shorter: int) -> tuple[Array, Array]:
    """For each output cell, the first input cell under it and the share of each from there on."""
    edges = np.arange(shorter + 1) * length / shorter
    first = edges[:-1].astype(np.intp)
    cells = first[:, None] + np.arange((np.ceil(edges[1:]) - first).max())
    overlap = np.minimum(cells + 1, edges[1:, None]) - np.maximum(cells, edges[:-1, None])
    return first.astype(np.uint32), (np.maximum(overlap, 0) * shorter / length).astype(np.float32)


@kernel
def _shrink(
    pixels: Array,
    mask: Array,
    scale: float,
    first_y: Array,
    taps_y: Array,
    first_x: Array,
    taps_x: Array,
    row: Array,
    out: Array,
    start: int,
    stop: int,
) -> None:
    height, width = pixels.shape[:2]
    for y in range(start, stop):
        for tap in range(min(taps_y.shape[1], height - first_y[y])):
            source = first_y[y] + tap
            for x in range(0, width, LANES):
                red, green, blue = load_pixels(pixels, source, x)
                weight = (load_mask(mask, source, x) if len(mask) else red * 0 + 1) * taps_y[y, tap]
                for plane, value in enumerate((red, green, blue)):
                    value = min(value * scale, BRIGHTEST) * weight
                    store(row, (plane, x), value + load(row, (plane, x)) if tap else value)
                if len(mask):
                    store(row, (3, x), weight + load(row, (3, x)) if tap else weight)
        for plane in range(len(out)):
            if out.shape[2] == width:
                for x in range(0, width, LANES):
                    store_some(out, (plane, y, x), width - x, load(row, (plane, x)))
                continue
            for x in range(out.shape[2]):
                mean = np.float32(0)
                for tap in range(taps_x.shape[1]):
                    mean += row[plane, first_x[x] + np.uint32(tap)] * taps_x[x, tap]
                out[plane, y, x] = mean


def enlarge(
    shading: Array, brightness: Array, pixels: Array, peak: float, floor: float, wrap: bool, threads: int
) -> Array:
    """Planes of log `shading` at the size of `pixels`, with their edges as sharp as the picture's.

    Around each small pixel, shading is fitted as a multiple of log `brightness` (of channel mean / peak +
    floor) plus a constant. The fit is applied to the full-size brightness, within the range that the
    shading has nearby, so that print too fine to have been seen cannot enter it. A pixel far below that
    range is such print, and gets the light of the ground around it.
    """
    height, width = pixels.shape[:2]
    out = empty((len(shading), height, width), np.float32)
    rows, columns = _between(brightness.shape[0], height), _between(brightness.shape[1], width)
    border = [np.arange(-2, n + 2 + LANES * axis) for axis, n in enumerate(brightness.shape)]

    def padded(plane: Array) -> Array:
        for axis in 0, 1:
            plane = plane.take(border[axis], axis, mode="wrap" if wrap else "clip")
        return plane

    guide = padded(brightness)

    def run(small: Array, large: Array, start: int, stop: int) -> None:
        fits, wide = np.empty((4, guide.shape[1]), np.float32), np.zeros((2, 4, width + LANES), np.float32)
        _enlarge(small, guide, pixels, 1 / (3 * peak), floor, *rows, *columns, fits, wide, large, start, stop)

    for small, large in zip(shading, out, strict=True):
        run_bands(run, (height, width // 4), threads, padded(small), large)
    return out


def _between(shorter: int, length: int) -> tuple[Array, Array]:
    """For each large pixel, the small one before it (counting from one outside) and the share of the next."""
    place = (np.arange(length) + 0.5) * shorter / length + 0.5
    return place.astype(np.uint32), (place % 1).astype(np.float32)


@helper
def _fit_row(shading: Array, guide: Array, y: int, fits: Array) -> None:
    """Offset, slope, lowest and highest shading of the 3x3 windows whose top row is `y`."""
    for x in range(0, guide.shape[1] - LANES - 2, LANES):
        centre, level = load(shading, (y + 1, x + 1)), load(guide, (y + 1, x + 1))
        lowest = highest = centre
        product = energy = centre * 0
        for dy in range(3):
            for dx in range(3):
                near, change = load(shading, (y + dy, x + dx)), load(guide, (y + dy, x + dx)) - level
                product += (near - centre) * change
                energy += change * change
                lowest, highest = min(lowest, near), max(highest, near)
        slope = min(max(product / (energy + 1e-3), 0), 1)
        for k, value in enumerate((centre - slope * level, slope, lowest, highest)):
            store(fits, (k, x), value)


@helper
def _blend(wide: Array, before: int, k: int, x: int, share: float) -> Vector:
    first = load(wide, (before & 1, k, x))
    return first + (load(wide, ((before + 1) & 1, k, x)) - first) * share


@kernel
def _enlarge(
    shading: Array,
    guide: Array,
    pixels: Array,
    scale: float,
    floor: float,
    rows: Array,
    row_shares: Array,
    columns: Array,
    column_shares: Array,
    fits: Array,
    wide: Array,
    out: Array,
    start: int,
    stop: int,
) -> None:
    width = out.shape[1]
    ready = np.intp(rows[start]) - 1
    for y in range(start, stop):
        before, share = np.intp(rows[y]), row_shares[y]
        while ready <= before:
            ready += 1
            _fit_row(shading, guide, ready, fits)
            for x in range(width):
                left, right = columns[x], columns[x] + np.uint32(1)
                for k in range(4):
                    wide[ready & 1, k, x] = fits[k, left] + (fits[k, right] - fits[k, left]) * column_shares[x]
        for x in range(0, width, LANES):
            red, green, blue = load_pixels(pixels, y, x)
            level = log((red + green + blue) * scale + floor)
            value = _blend(wide, before, 0, x, share) + _blend(wide, before, 1, x, share) * level
            lowest, highest = _blend(wide, before, 2, x, share), _blend(wide, before, 3, x, share)
            span = highest - lowest
            ink = min(max(lowest - value - span, 0), span)
            store_some(out, (y, x), width - x, min(max(value, lowest + ink), highest))
