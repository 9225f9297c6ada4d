"""The paper's pointwise cues: the colour test (section 4.1) and the compatibilities (section 5.2)."""

import math

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.runtime.elementary import logistic, quarter_turns
from fastintrinsic.kernels.runtime.jit import helper, kernel
from fastintrinsic.kernels.runtime.simd import LANES, Vector, load_some, store_some, where
from fastintrinsic.kernels.runtime.threads import run_bands

WEAK_GRADIENT = 0.05  # below it, neighbours are independent
ROUNDING = math.sqrt(8 / 3) / 255  # how far sideways 8-bit rounding can move one colour from another


def color_changes(encoded: Array, axis: int, angle: float, threads: int) -> Array:
    """1 at each derivative of (3, H, W) planes whose two colours differ in direction by over `angle`, else 0.

    Dark colours must differ by more than rounding could explain.
    """
    out = np.empty((encoded.shape[1] - (axis == 0), encoded.shape[2] - (axis == 1)), np.float32)
    run_bands(_color_changes, out.shape, threads, encoded, 1 - axis, axis, math.sin(angle) ** 2, out)
    return out


def compatibilities(gray: Array, axis: int, coefficients: Array, threads: int) -> tuple[Array, Array]:
    """`beta_y` and `beta_x` for the field of derivatives along `axis`: logistic(a phi + b |gradient| + c).

    The gradient is taken midway between the two nodes. phi is 0 where the contour runs along the link
    between them and 1 where it crosses it.
    """
    height, width = gray.shape[0] - (axis == 0), gray.shape[1] - (axis == 1)
    padded = np.pad(gray, 1, "edge")
    betas = np.empty((height - 1, width), np.float32), np.empty((height, width - 1), np.float32)
    for link, beta in enumerate(betas):
        run_bands(_compatibilities, beta.shape, threads, padded, axis, link, *coefficients, beta)
    return betas


@kernel
def _color_changes(planes: Array, down: int, right: int, limit: float, out: Array, start: int, stop: int) -> None:
    width = out.shape[1]
    for y in range(start, stop):
        for x in range(0, width, LANES):
            r, g, b = _color(planes, y, x, width - x)
            u, v, w = _color(planes, y + down, x + right, width - x)
            cross = _norm(g * w - b * v, b * u - r * w, r * v - g * u)
            first, second = _norm(r, g, b), _norm(u, v, w)
            changed = cross > max(first * second * limit, max(first, second) * ROUNDING**2)
            store_some(out, (y, x), width - x, where(changed, r * 0 + 1, 0))


@helper
def _color(planes: Array, y: int, x: int, count: int) -> tuple[Vector, Vector, Vector]:
    return load_some(planes, (0, y, x), count), load_some(planes, (1, y, x), count), load_some(planes, (2, y, x), count)


@helper
def _norm(a: Vector, b: Vector, c: Vector) -> Vector:
    return a * a + b * b + c * c


@kernel
def _compatibilities(
    padded: Array, axis: int, link: int, a: float, b: float, c: float, out: Array, start: int, stop: int
) -> None:
    width, row = out.shape[1], padded.shape[1]
    along, across = (1, row) if link else (row, 1)
    for y in range(start, stop):
        for x in range(0, width, LANES):
            at, count = (y + 1) * row + x + 1, width - x
            first, second = load_some(padded, at, count), load_some(padded, at + along, count)
            if axis == link:  # the nodes meet at a pixel
                parallel = load_some(padded, at + 2 * along, count) - first
                normal = load_some(padded, at + along + across, count) - load_some(padded, at + along - across, count)
            else:  # they face each other across a 2x2 cell
                third, fourth = load_some(padded, at + across, count), load_some(padded, at + along + across, count)
                parallel, normal = second - first + fourth - third, third - first + fourth - second
            size = min(math.sqrt(parallel * parallel + normal * normal) * 0.5, 1)
            beta = logistic(quarter_turns(parallel, normal) * a + size * b + c)
            store_some(out, (y, x), count, where(size < WEAK_GRADIENT, 0.5, beta))
