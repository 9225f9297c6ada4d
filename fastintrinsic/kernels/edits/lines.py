"""The line that a correction leaves where its step is not quite on the picture's edge."""

import math

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.runtime.jit import helper, kernel
from fastintrinsic.kernels.runtime.memory import empty
from fastintrinsic.kernels.runtime.simd import LANES, Vector, any_lane, cast, load, load_some, store_some, take, where
from fastintrinsic.kernels.runtime.threads import run_bands

ACROSS, PLAY = 4.0, 1.5  # pixels: to each side of a step, and that an edge may move
WIDTH = 6.0  # a step's height over its steepest slope in the guide
SAME = 0.1  # of the step
FAINTEST = 0.02  # the least step that is looked at
_LANES = np.arange(LANES, dtype=np.float32)


def without_lines(
    paint: Array, light: Array, correction: Array, guide: Array, stride: float, straighten: bool, threads: int
) -> Array:
    """A `correction` that moves from log `paint` to log `light`, changed so that its steps leave no line.

    Across a step of `guide`, a blurred plane of the correction, one of the corrected layers should be level. A line
    is what that layer holds along the step and on neither side of it. It moves to the other layer, but only as much as
    a shift of that layer's edge explains, and by no more than the step. So a level correction stays as it is.
    Five samples are taken along the step, `stride` pixels apart. `straighten` also levels the correction along them.
    """
    layers, out = empty((2, *paint.shape)), empty(paint.shape)
    np.subtract(paint, correction, out=layers[0])
    np.add(light, correction, out=layers[1])
    padded = np.pad(guide, ((1, 1), (1, 1 + LANES)), "edge")
    run_bands(
        _without_lines,
        (len(guide), 8 * guide.shape[1]),
        threads,
        layers,
        correction,
        padded,
        float(stride),
        straighten,
        _LANES,
        out,
    )
    return out


@helper
def _median3(a: Vector, b: Vector, c: Vector) -> Vector:
    return max(min(a, b), min(max(a, b), c))


@helper
def _index(layers: Array, y: Vector, x: Vector) -> Vector:
    """Of the nearest pixel in a plane."""
    height, width = layers.shape[2:]
    return cast(min(max(y + 0.5, 0), height - 1), np.int32) * width + cast(min(max(x + 0.5, 0), width - 1), np.int32)


@helper
def _inside(layers: Array, y: Vector, x: Vector, otherwise: Vector) -> Vector:
    room = min(min(y, layers.shape[2] - 1 - y), min(x, layers.shape[3] - 1 - x))
    return where(room > -0.5, _index(layers, y, x), otherwise)


@helper
def _row(layers: Array, y: Vector, x: Vector, dy: Vector, dx: Vector) -> tuple[Vector, ...]:
    """Five places in a row, the middle one first. It stands in for those outside the picture."""
    middle = _index(layers, y, x)
    a, b = _inside(layers, y - dy, x - dx, middle), _inside(layers, y + dy, x + dx, middle)
    return (
        middle,
        a,
        b,
        _inside(layers, y - dy * 2, x - dx * 2, middle),
        _inside(layers, y + dy * 2, x + dx * 2, middle),
    )


@helper
def _sorted(layers: Array, plane: Vector, row: tuple[Vector, ...]) -> tuple[Vector, Vector, Vector]:
    """The least, median and greatest value in a row."""
    a, b, c = take(layers, row[0] + plane), take(layers, row[1] + plane), take(layers, row[2] + plane)
    d, e = take(layers, row[3] + plane), take(layers, row[4] + plane)
    median = _median3(e, max(min(a, b), min(c, d)), min(max(a, b), max(c, d)))
    return min(min(min(a, b), min(c, d)), e), median, max(max(max(a, b), max(c, d)), e)


@kernel
def _without_lines(
    layers: Array,
    correction: Array,
    guide: Array,
    stride: float,
    straighten: bool,
    lanes: Array,
    out: Array,
    start: int,
    stop: int,
) -> None:
    planes, height, width = out.shape
    size = height * width
    for row in range(start, stop):
        for column in range(0, width, LANES):
            gy = load(guide, (row + 2, column + 1)) - load(guide, (row, column + 1))
            gx = load(guide, (row + 1, column + 2)) - load(guide, (row + 1, column))
            slope, left = math.sqrt(gy * gy + gx * gx) + 1e-12, width - column
            most = max(slope * (WIDTH / 2) - FAINTEST, 0)
            if not any_lane(most > 0):
                for plane in range(planes):
                    store_some(out, (plane, row, column), left, load_some(correction, (plane, row, column), left))
                continue
            y, x, ny, nx = gy * 0 + row, load(lanes, 0) + column, gy / slope, gx / slope
            ty, tx = nx * stride, ny * -stride
            here = _row(layers, y, x, ty, tx)
            behind = _row(layers, y - ny * ACROSS, x - nx * ACROSS, ty, tx)
            ahead = _row(layers, y + ny * ACROSS, x + nx * ACROSS, ty, tx)
            back, forth = _index(layers, y - ny * PLAY, x - nx * PLAY), _index(layers, y + ny * PLAY, x + nx * PLAY)
            paint = here[0] * 0 + planes // 2 * size
            light = paint + planes * size
            paint_step = _sorted(layers, paint, ahead)[1] - _sorted(layers, paint, behind)[1]
            in_paint = abs(paint_step) < abs(take(layers, ahead[0] + light) - take(layers, behind[0] + light))
            for plane in range(planes):
                paint = here[0] * 0 + plane * size
                level, edged = (
                    where(in_paint, paint, paint + planes * size),
                    where(in_paint, paint + planes * size, paint),
                )
                low, before, high = _sorted(layers, level, behind)
                lower, after, higher = _sorted(layers, level, ahead)
                own, usual = take(layers, here[0] + level), _sorted(layers, level, here)[1]
                # Sides that differ by little are one material, whose level is their mean.
                mean, gap = (before + after) * 0.5, max(abs(before - after) * 0.5 - most * SAME, 0)
                # A step that bends to follow the pattern is straightened, which gives the pattern back.
                given = load_some(correction, (plane, row, column), left)
                bend = given - _sorted(correction, paint, here)[1] if straighten else given * 0
                wanted = own + where(in_paint, bend, 0 - bend) - usual + _median3(mean - gap, usual, mean + gap)
                # A ragged edge strays from the row. What that leaves is cut down to the texture's range beside it.
                wanted = _median3(wanted, min(low, lower), max(high, higher))
                edge = take(layers, here[0] + edged)
                first, second = take(layers, back + edged) - edge, take(layers, forth + edged) - edge
                line = _median3(own - wanted, min(min(first, second), 0), max(max(first, second), 0))
                line = _median3(where(in_paint, line, 0 - line), 0 - most, most)
                store_some(out, (plane, row, column), left, given + line)
