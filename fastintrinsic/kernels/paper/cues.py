"""The paper's pointwise cues: the colour test (section 4.1) and the compatibilities (section 5.2)."""

import math
from collections.abc import Sequence

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.runtime.elementary import logistic, quarter_turns
from fastintrinsic.kernels.runtime.jit import helper, kernel
from fastintrinsic.kernels.runtime.simd import LANES, Vector, load_some, store_some, where
from fastintrinsic.kernels.runtime.threads import run_bands

FULL_GRADIENT = 0.4  # normalised to 1: the slope of a step from black to white, blurred by one pixel
WEAK_GRADIENT = 0.05  # of that; below it, neighbours are independent
ROUNDING = math.sqrt(8 / 3) / 255  # how far sideways 8-bit rounding can move one colour from another


def color_changes(encoded: Array, axis: int, angle: float, threads: int) -> Array:
    """1 at each derivative of (3, H, W) planes whose two colours differ in direction by over `angle`, else 0.

    Dark colours must differ by more than rounding could explain.
    """
    out = np.empty((encoded.shape[1] - (axis == 0), encoded.shape[2] - (axis == 1)), np.float32)
    run_bands(_color_changes, out.shape, threads, encoded, 1 - axis, axis, math.sin(angle) ** 2, out)
    return out


def compatibilities(
    gray: Array, axis: int, coefficients: Sequence[float], threads: int, *, by_likeness: bool = False
) -> tuple[Array, Array]:
    """`beta_y` and `beta_x` for the field of derivatives along `axis`: logistic(a phi + b |gradient| + c).

    The gradient is taken midway between the two nodes, and its size is normalised to 0..1. phi is 0 where
    the contour runs along the link between them and 1 where it crosses it.

    `by_likeness` multiplies beta's excess over one half by (2 p q / (p^2 + q^2))^16 for derivatives p and q
    of one sign, and by 0 otherwise. That keeps a painted edge apart from the gentle shading beside it.
    """
    height, width = gray.shape[0] - (axis == 0), gray.shape[1] - (axis == 1)
    padded = np.pad(gray, 1, "edge")
    betas = np.empty((height - 1, width), np.float32), np.empty((height, width - 1), np.float32)
    a, b, c = map(float, coefficients)
    for link, beta in enumerate(betas):
        run_bands(_compatibilities, beta.shape, threads, padded, axis, link, (a, b, c), by_likeness, beta)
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
    padded: Array,
    axis: int,
    link: int,
    coefficients: tuple[float, float, float],
    by_likeness: bool,
    out: Array,
    start: int,
    stop: int,
) -> None:
    a, b, c = coefficients
    width, row = out.shape[1], padded.shape[1]
    along, across = (1, row) if link else (row, 1)
    for y in range(start, stop):
        for x in range(0, width, LANES):
            at, count = (y + 1) * row + x + 1, width - x
            first, second = load_some(padded, at, count), load_some(padded, at + along, count)
            if axis == link:  # the nodes meet at a pixel
                third = load_some(padded, at + 2 * along, count)
                p, q, parallel = second - first, third - second, third - first
                normal = load_some(padded, at + along + across, count) - load_some(padded, at + along - across, count)
            else:  # they face each other across a 2x2 cell
                third, fourth = load_some(padded, at + across, count), load_some(padded, at + along + across, count)
                p, q = third - first, fourth - second
                parallel, normal = second - first + fourth - third, p + q
            size = min(math.sqrt(parallel * parallel + normal * normal) * (0.5 / FULL_GRADIENT), 1)
            beta = logistic(quarter_turns(parallel, normal) * a + size * b + c)
            if by_likeness:
                beta = (beta - 0.5) * _likeness(p, q) + 0.5
            store_some(out, (y, x), count, where(size < WEAK_GRADIENT, 0.5, beta))


@helper
def _likeness(p: Vector, q: Vector) -> Vector:
    # The floor's power rounds away beside one half, and spares the processor subnormal numbers.
    likeness = max(p * q * 2 / (p * p + q * q + 1e-12), 0.25)
    for _ in range(4):
        likeness = likeness * likeness
    return likeness
