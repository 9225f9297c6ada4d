"""Row operations on the levels of the multigrid hierarchy (black-box multigrid, after Dendy).

A level is a graph Laplacian on a grid, with diagonal edges on all but the finest. A row holds its even
columns, then its odd ones, each padded with zeros, so that every step is a run of whole vectors. Pixels
with even row and column also belong to the next level.
"""

from typing import Any

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.runtime.jit import helper
from fastintrinsic.kernels.runtime.prefetch import prefetch
from fastintrinsic.kernels.runtime.simd import Vector, every, load, load_woven, store, where, zeros

# Planes of a level. A cell's FALLING and RISING diagonals are stored at its upper left pixel. SHARE is the
# part that an in-between pixel takes from the coarse pixel after it, the rest coming from the one before.
VALUE, SOURCE, EAST, SOUTH, INVERSE, SHARE, RESIDUAL, PULL, FALLING, RISING = range(10)
# A coarse pixel of lower degree holds nearly a whole island, whose residual is only rounding errors.
ISOLATED = 5e-6

# A level is a tuple: the index of its first value, the lengths of half a row and of a plane, and which of
# the optional planes it has. Each operation works on `xs`, the starts of vectors in a half row.
Level = Any
ORIGIN, HALF_ROW, PLANE, FLAGS = range(4)
HAS_DIAGONALS, HAS_PULL = 1, 2
BESIDE, ACROSS, OWN = 1, 2, 4  # the terms of a pixel's equation
FURTHER, OVERSHOOT = 8, 1.4  # with this among the terms, relaxation goes that many times as far
FETCH = 16  # with this, relaxation also prefetches
AHEAD = 8  # half rows between a prefetch and its use


@helper
def half_row(level: Level, y: int, parity: int) -> tuple[int, int, int]:
    """Where a half row starts, and the steps from one of its pixels to the left and right neighbours."""
    half = level[HALF_ROW]
    left = -half if parity else half - 1
    return level[ORIGIN] + (2 * y + parity) * half, left, left + 1


@helper
def fetch(grid: Array, level: Level, at: int, plane: int) -> None:
    """Ask for a plane a few rows further down. Rows are too short for the processor to see them coming."""
    prefetch(grid, at + plane * level[PLANE] + AHEAD * level[HALF_ROW])


@helper
def _with(level: Level, flags: int) -> Level:
    return level[ORIGIN], level[HALF_ROW], level[PLANE], flags


@helper
def _beside(grid: Array, at: int, left: int, right: int, plane: int) -> Vector:
    east = at + EAST * plane
    return load(grid, east) * load(grid, at + right) + load(grid, east + left) * load(grid, at + left)


@helper
def _across(grid: Array, at: int, left: int, right: int, level: Level) -> Vector:
    """The weighted sum of the neighbours in the rows above and below."""
    row, plane = 2 * level[HALF_ROW], level[PLANE]
    south = at + SOUTH * plane
    result = load(grid, south) * load(grid, at + row) + load(grid, south - row) * load(grid, at - row)
    if level[FLAGS] & HAS_DIAGONALS:
        falling, rising = at + FALLING * plane, at + RISING * plane
        result += load(grid, falling) * load(grid, at + row + right)
        result += load(grid, falling - row + left) * load(grid, at - row + left)
        result += load(grid, rising + left) * load(grid, at + row + left)
        result += load(grid, rising - row) * load(grid, at - row + right)
    return result


@helper
def _relax(grid: Array, level: Level, y: int, parity: int, xs: range, factor: float, terms: int) -> None:
    start, left, right = half_row(level, y, parity)
    plane = level[PLANE]
    for x in xs:
        at = start + min(x, level[HALF_ROW])  # this stops LLVM from counting up a pointer for each load, in memory
        if terms & FETCH:
            for k in range(INVERSE + 1):
                fetch(grid, level, at, k)
            if level[FLAGS] & HAS_DIAGONALS:
                fetch(grid, level, at, FALLING)
                fetch(grid, level, at, RISING)
        value = load(grid, at + SOURCE * plane)
        if terms & BESIDE:
            value += _beside(grid, at, left, right, plane)
        if terms & ACROSS:
            value += _across(grid, at, left, right, level)
        inverse = load(grid, at + INVERSE * plane)
        value = value * inverse * factor
        if terms & OWN:
            value = where(inverse > 0, value - load(grid, at) * (OVERSHOOT - 1), 0)
        store(grid, at, value)


@helper
def relax(grid: Array, level: Level, y: int, parity: int, xs: range, terms: int) -> None:
    """Gauss-Seidel on a half row. Values that are not among the `terms` count as zero.

    The commonest cases get loops of their own, in which the tests are constants.
    """
    finest, coarse = _with(level, 0), _with(level, HAS_DIAGONALS)
    factor = OVERSHOOT if terms & FURTHER else 1.0
    if not terms & ACROSS:
        _relax(grid, level, y, parity, xs, factor, FETCH | terms & BESIDE)
    elif terms & OWN and level[FLAGS] & HAS_DIAGONALS:
        _relax(grid, coarse, y, parity, xs, factor, BESIDE | ACROSS | OWN)
    elif terms & OWN and terms & FETCH:
        _relax(grid, finest, y, parity, xs, factor, FETCH | BESIDE | ACROSS | OWN)
    elif terms & OWN:
        _relax(grid, finest, y, parity, xs, factor, BESIDE | ACROSS | OWN)
    elif level[FLAGS] & HAS_DIAGONALS:
        _relax(grid, coarse, y, parity, xs, factor, FETCH | terms & BESIDE | ACROSS)
    else:
        _relax(grid, finest, y, parity, xs, factor, FETCH | terms & BESIDE | ACROSS)


@helper
def _residual(grid: Array, level: Level, y: int, parity: int, xs: range, terms: int) -> None:
    start, left, right = half_row(level, y, parity)
    plane = level[PLANE]
    for x in xs:
        at, value = start + x, zeros(np.float32)
        fetch(grid, level, at, RESIDUAL)
        if terms & BESIDE:
            value += _beside(grid, at, left, right, plane)
        if terms & ACROSS:
            value += _across(grid, at, left, right, level)
        if terms & OWN:
            inverse = load(grid, at + INVERSE * plane)
            value += where(inverse > 0, load(grid, at + SOURCE * plane) - load(grid, at) / inverse, 0)
        store(grid, at + RESIDUAL * plane, value)


@helper
def residual(grid: Array, level: Level, y: int, parity: int, xs: range, terms: int) -> None:
    """What relaxation leaves. After one sweep from zero, that is just the neighbours that were relaxed later."""
    if terms & OWN and not level[FLAGS] & HAS_DIAGONALS:
        _residual(grid, _with(level, 0), y, parity, xs, BESIDE | ACROSS | OWN)
    else:
        _residual(grid, level, y, parity, xs, terms)


@helper
def scatter(grid: Array, level: Level, y: int, x: int, plane: int, value: Vector) -> None:
    """Store a vector of consecutive columns from `x`, which is even."""
    at = level[ORIGIN] + plane * level[PLANE] + 2 * y * level[HALF_ROW] + (x >> 1)
    store(grid, at, every(value, 2, 0))
    store(grid, at + level[HALF_ROW], every(value, 2, 1))


@helper
def gather(grid: Array, level: Level, y: int, x: int) -> tuple[Vector, Vector]:
    """The values of consecutive columns from `x`, which is even, and from `x + 1`."""
    at = level[ORIGIN] + 2 * y * level[HALF_ROW] + (x >> 1)
    return load_woven(grid, at, at + level[HALF_ROW]), load_woven(grid, at + level[HALF_ROW], at + 1)


@helper
def restrict(grid: Array, level: Level, coarse: Level, y: int, xs: range, target: int) -> None:
    """Collect the residuals around even row `y` into a plane of the coarse level."""
    start, left, right = half_row(level, y, 0)
    row, plane = 2 * level[HALF_ROW], level[PLANE]
    for x in xs:
        at = start + x
        fetch(grid, level, at + right, SHARE)
        fetch(grid, level, at + row, SHARE)
        rest, share = at + RESIDUAL * plane, at + SHARE * plane
        value = load(grid, rest) + load(grid, rest + left) * load(grid, share + left)
        value += load(grid, rest - row) * load(grid, share - row)
        value += load(grid, rest + right) * (1 - load(grid, share + right))
        value += load(grid, rest + row) * (1 - load(grid, share + row))
        scatter(grid, coarse, y >> 1, x, target, value)


@helper
def prolong(grid: Array, level: Level, coarse: Level, y: int, xs: range) -> None:
    """Add the coarse correction to even row `y` and below it. Cell centres are relaxed next, so need none."""
    start, _, right = half_row(level, y, 0)
    row = 2 * level[HALF_ROW]
    for x in xs:
        at = start + x
        fetch(grid, level, at + right, SHARE)
        fetch(grid, level, at + row, SHARE)
        here, after = gather(grid, coarse, y >> 1, x)
        below = gather(grid, coarse, (y >> 1) + 1, x)[0]
        share = at + SHARE * level[PLANE]
        store(grid, at, load(grid, at) + here)
        store(grid, at + right, load(grid, at + right) + here + load(grid, share + right) * (after - here))
        store(grid, at + row, load(grid, at + row) + here + load(grid, share + row) * (below - here))


@helper
def _diagonal(grid: Array, level: Level, at: int, plane: int) -> Vector:
    return load(grid, at + plane * level[PLANE]) if level[FLAGS] & HAS_DIAGONALS else zeros(np.float32)


@helper
def prepare(grid: Array, level: Level, y: int, parity: int, xs: range) -> None:
    """From the edges of a half row, its inverse degrees and its shares in interpolation. Its pull is its source."""
    start, left, _ = half_row(level, y, parity)
    row, plane = 2 * level[HALF_ROW], level[PLANE]
    for x in xs:
        at = start + x
        east, west = load(grid, at + EAST * plane), load(grid, at + EAST * plane + left)
        south, north = load(grid, at + SOUTH * plane), load(grid, at + SOUTH * plane - row)
        south_east, north_west = _diagonal(grid, level, at, FALLING), _diagonal(grid, level, at - row + left, FALLING)
        south_west, north_east = _diagonal(grid, level, at + left, RISING), _diagonal(grid, level, at - row, RISING)
        corners = south_east + north_west + south_west + north_east
        degree = east + west + south + north + corners
        if level[FLAGS] & HAS_PULL:
            pull = load(grid, at + PULL * plane)
            degree += pull
            store(grid, at + SOURCE * plane, pull)
        store(grid, at + RESIDUAL * plane, zeros(np.float32))
        store(
            grid,
            at + INVERSE * plane,
            where(degree > (ISOLATED if level[FLAGS] & HAS_DIAGONALS else 1e-20), 1 / degree, 0),
        )
        after = east + north_east if parity else south + south_west
        axis = east + west if parity else south + north
        store(grid, at + SHARE * plane, (after + south_east) / (axis + corners + 1e-30))


@helper
def _couple(sums: Any, weight: Vector, p: Any, q: Any) -> Any:
    """Add to a cell's six coarse edges a fine edge whose ends take shares `p` and `q` of the four corners."""
    a, b, c, d = p[0] - q[0], p[1] - q[1], p[2] - q[2], p[3] - q[3]
    wa, wb, wc = weight * a, weight * b, weight * c
    return sums[0] - wa * b, sums[1] - wa * c, sums[2] - wa * d, sums[3] - wb * c, sums[4] - wb * d, sums[5] - wc * d


@helper
def coarsen(grid: Array, level: Level, coarse: Level, y: int, xs: range) -> None:
    """The Galerkin product for the 3x3 cells below even row `y`.

    A cell's lower and right coarse edges belong to its neighbours, and wait for `merge` in spare planes.
    """
    start = half_row(level, y, 0)[0]
    half, plane = level[HALF_ROW], level[PLANE]
    row = 2 * half
    zero = zeros(np.float32)
    one = zero + 1
    a, b, c, d = (one, zero, zero, zero), (zero, one, zero, zero), (zero, zero, one, zero), (zero, zero, zero, one)
    for x in xs:
        at = start + x
        share, east, south = at + SHARE * plane, at + EAST * plane, at + SOUTH * plane
        t, u = load(grid, share + half), load(grid, share + 2 * row + half)
        v, w = load(grid, share + row), load(grid, share + row + 1)
        top, bottom = (1 - t, t, zero, zero), (zero, zero, 1 - u, u)
        near, far = (1 - v, zero, v, zero), (zero, 1 - w, zero, w)
        to_top, to_bottom = load(grid, south + half), load(grid, south + row + half)
        to_near, to_far = load(grid, east + row), load(grid, east + row + half)
        to_a, to_b = _diagonal(grid, level, at, FALLING), _diagonal(grid, level, at + half, RISING)
        to_c, to_d = _diagonal(grid, level, at + row, RISING), _diagonal(grid, level, at + row + half, FALLING)
        scale = 1 / (to_top + to_bottom + to_near + to_far + to_a + to_b + to_c + to_d + 1e-30)
        centre = (
            (to_a + to_top * top[0] + to_near * near[0]) * scale,
            (to_b + to_top * t + to_far * far[1]) * scale,
            (to_c + to_bottom * bottom[2] + to_near * v) * scale,
            (to_d + to_bottom * u + to_far * w) * scale,
        )
        sums = _couple((zero, zero, zero, zero, zero, zero), load(grid, east), a, top)
        sums = _couple(_couple(sums, load(grid, east + half), top, b), load(grid, south), a, near)
        sums = _couple(_couple(sums, load(grid, south + row), near, c), to_top, top, centre)
        sums = _couple(_couple(_couple(sums, to_bottom, bottom, centre), to_near, near, centre), to_far, far, centre)
        if level[FLAGS] & HAS_DIAGONALS:
            sums = _couple(_couple(sums, to_a, a, centre), to_b, b, centre)
            sums = _couple(_couple(sums, to_c, c, centre), to_d, d, centre)
            rising, falling = at + RISING * plane, at + FALLING * plane
            sums = _couple(_couple(sums, load(grid, rising), top, near), load(grid, falling + half), top, far)
            sums = _couple(
                _couple(sums, load(grid, falling + row), near, bottom), load(grid, rising + row + half), far, bottom
            )
        scatter(grid, coarse, y >> 1, x, EAST, sums[0])
        scatter(grid, coarse, y >> 1, x, SOUTH, sums[1])
        scatter(grid, coarse, y >> 1, x, FALLING, max(sums[2], 0))
        scatter(grid, coarse, y >> 1, x, RISING, max(sums[3], 0))
        scatter(grid, coarse, y >> 1, x, SOURCE, sums[4])
        scatter(grid, coarse, y >> 1, x, RESIDUAL, sums[5])


@helper
def merge(grid: Array, level: Level, y: int, parity: int, xs: range) -> None:
    """Add each straight edge's two cells. Negative weights become 0, which keeps the level a Laplacian."""
    start, left, _ = half_row(level, y, parity)
    row, plane = 2 * level[HALF_ROW], level[PLANE]
    for x in xs:
        at = start + x
        east, south = at + EAST * plane, at + SOUTH * plane
        store(grid, east, max(load(grid, east) + load(grid, at + RESIDUAL * plane - row), 0))
        store(grid, south, max(load(grid, south) + load(grid, at + SOURCE * plane + left), 0))
