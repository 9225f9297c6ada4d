"""The kernels of `Multigrid`: loading a system, building the coarse levels, and one iteration."""

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.runtime.jit import helper, kernel
from fastintrinsic.kernels.runtime.simd import (
    LANES,
    Vector,
    cast,
    load,
    load_some,
    load_woven,
    store,
    store_some,
    total,
    zeros,
)
from fastintrinsic.kernels.runtime.team import Seat, finish_step, next_task
from fastintrinsic.kernels.solver.stencil import (
    EAST,
    FLAGS,
    HALF_ROW,
    HAS_PULL,
    ORIGIN,
    PLANE,
    PULL,
    RESIDUAL,
    ROWS,
    SHARE,
    SOURCE,
    SOUTH,
    Level,
    coarsen,
    half_row,
    merge,
    prepare,
    prolong,
    relax,
    residual,
    restrict,
    scatter,
)

# The steps of a schedule. Each runs on a band of pairs of rows, once the step before is wholly done.
DIRECTION, ADVANCE, DOWN_EVEN, DOWN_ODD, RESTRICT, RESTRICT_PULL, PROLONG, UP_ODD, UP_EVEN, MEASURE = range(10)
PREPARE, COARSEN, MERGE = range(10, 13)
SEARCH = -1  # the finest level has one more plane, before the others: the search direction


@kernel
def fill_plane(grid: Array, level: Level, plane: int, rows: Array, first: int) -> None:
    width = rows.shape[1]
    for y in range(len(rows)):
        for x in range(0, width, LANES):
            scatter(grid, level, first + y, x, plane, load_some(rows, (y, x), width - x))


@kernel
def read_out(
    grid: Array, exact: Array, level: Level, alpha: float, beta: float, out: Array, start: int, stop: int
) -> None:
    half, plane = level[HALF_ROW], level[PLANE]
    for y in range(start, stop):
        for x in range(0, out.shape[1], LANES):
            at = (2 * y + 2) * half + (x >> 1)
            direction = load_woven(grid, plane + at, plane + at + half) + load_woven(grid, at, at + half) * beta
            store_some(
                out, (y, x), out.shape[1] - x, load_woven(exact, at, at + half) + cast(direction, np.float64) * alpha
            )


@helper
def _wide(grid: Array, at: int) -> Vector:
    return cast(load(grid, at), np.float64)


@helper
def _outflow(grid: Array, level: Level, at: int, left: int, right: int, values: int, targets: bool) -> Vector:
    """A times the plane at offset `values`, less the right-hand side if `targets`.

    Each edge's flow is rounded once, the same at both its ends, so that no island gains or loses any.
    """
    row, plane = 2 * level[HALF_ROW], level[PLANE]
    here = load(grid, at + values)
    east, west = load(grid, at + values + right) - here, here - load(grid, at + values + left)
    south, north = load(grid, at + values + row) - here, here - load(grid, at + values - row)
    if targets:
        dy, dx = at + SHARE * plane, at + RESIDUAL * plane
        east, west = east - load(grid, dx), west - load(grid, dx + left)
        south, north = south - load(grid, dy), north - load(grid, dy - row)
        here -= load(grid, at + SOURCE * plane)
    wy, wx = at + SOUTH * plane, at + EAST * plane
    flow = cast(west * load(grid, wx + left), np.float64) - cast(east * load(grid, wx), np.float64)
    flow += cast(north * load(grid, wy - row), np.float64) - cast(south * load(grid, wy), np.float64)
    if level[FLAGS] & HAS_PULL:
        flow += cast(here * load(grid, at + PULL * plane), np.float64)
    return flow


@kernel
def begin(grid: Array, exact: Array, level: Level, start: int, stop: int) -> None:
    """Set the solution and its residual from the planes that `Multigrid` has borrowed for its inputs."""
    plane = level[PLANE]
    for y in range(start, stop):
        for parity in range(2):
            first, left, right = half_row(level, y, parity)
            for at in range(first, first + level[HALF_ROW] - LANES, LANES):
                store(exact, at - plane, load(grid, at))
                store(exact, at, 0 - _outflow(grid, level, at, left, right, 0, True))


@helper
def _level_at(levels: Array, k: int) -> Level:
    return levels[k, ORIGIN], levels[k, HALF_ROW], levels[k, PLANE], levels[k, ROWS], levels[k, FLAGS]


@helper
def _descend(grid: Array, level: Level, coarse: Level, step: int, y: int) -> None:
    """One pair of rows of the way down the V, which starts each level from zero."""
    if step == DOWN_EVEN:
        relax(grid, level, y, 0, False, False)
        relax(grid, level, y, 1, True, False)
    elif step == DOWN_ODD:
        relax(grid, level, y + 1, 0, False, True)
        relax(grid, level, y + 1, 1, True, True)
        residual(grid, level, y + 1, 0)
    else:
        residual(grid, level, y, 1)
        restrict(grid, level, coarse, y, SOURCE if step == RESTRICT else PULL)


@helper
def _band(level: Level, task: int, count: int) -> range:
    """The even rows of a task's band."""
    pairs = (level[ROWS] + 1) // 2
    return range(2 * (pairs * task // count), 2 * (pairs * (task + 1) // count), 2)


@helper
def _build(grid: Array, level: Level, coarse: Level, step: int, y: int) -> None:
    """One pair of rows of a step that makes the coarse levels."""
    if step == COARSEN:
        coarsen(grid, level, coarse, y)
    elif step == MERGE:
        for k in range(4):
            merge(grid, level, y + (k >> 1), k & 1)
    else:
        for k in range(4):
            prepare(grid, level, y + (k >> 1), k & 1)
        if level[FLAGS] & HAS_PULL:
            first = half_row(level, y, 0)[0]
            for at in range(first, first + 4 * level[HALF_ROW], LANES):
                store(grid, at + SOURCE * level[PLANE], load(grid, at + PULL * level[PLANE]))


@helper
def _advance(grid: Array, exact: Array, level: Level, y: int, parity: int, alpha: float) -> tuple[float, float]:
    """Move a half row along the search direction. Returns the sums of x and its square."""
    first, left, right = half_row(level, y, parity)
    plane = level[PLANE]
    sums = squares = zeros(np.float64)
    for at in range(first, first + level[HALF_ROW] - LANES, LANES):
        x = load(exact, at - plane) + _wide(grid, at + SEARCH * plane) * alpha
        r = load(exact, at) - _outflow(grid, level, at, left, right, SEARCH * plane, False) * alpha
        store(exact, at - plane, x)
        store(exact, at, r)
        store(grid, at + SOURCE * plane, r)
        sums += x
        squares += x * x
    return total(sums), total(squares)


@helper
def _measure(grid: Array, level: Level, y: int, parity: int, sums: Array, task: int) -> None:
    first, _, right = half_row(level, y, parity)
    row, plane = 2 * level[HALF_ROW], level[PLANE]
    rz = zaz = zap = zz = zeros(np.float32)
    for at in range(first, first + level[HALF_ROW] - LANES, LANES):
        search = at + SEARCH * plane
        z, p = load(grid, at), load(grid, search)
        east, south = load(grid, at + right) - z, load(grid, at + row) - z
        to_east, to_south = east * load(grid, at + EAST * plane), south * load(grid, at + SOUTH * plane)
        zaz += to_east * east + to_south * south
        zap += to_east * (load(grid, search + right) - p) + to_south * (load(grid, search + row) - p)
        if level[FLAGS] & HAS_PULL:
            pulled = z * load(grid, at + PULL * plane)
            zaz += pulled * z
            zap += pulled * p
        rz += z * load(grid, at + SOURCE * plane)
        zz += z * z
    sums[task, 0] += total(rz)
    sums[task, 1] += total(zaz)
    sums[task, 2] += total(zap)
    sums[task, 3] += total(zz)


@kernel
def run_steps(
    seat: Seat, grid: Array, levels: Array, steps: Array, exact: Array, sums: Array, alpha: float, beta: float
) -> None:
    everyone = 0
    for k in range(len(steps)):
        level, coarse, count = _level_at(levels, steps[k, 1]), _level_at(levels, steps[k, 1] + 1), steps[k, 2]
        step = steps[k, 0]
        done = turn = 0
        while True:
            task, turn = next_task(seat, k, count, turn)
            if task < 0:
                break
            for y in _band(level, task, count):
                if step >= PREPARE:
                    _build(grid, level, coarse, step, y)
                elif step == DIRECTION:
                    first = half_row(level, y, 0)[0]
                    for at in range(first, first + 4 * level[HALF_ROW], LANES):
                        search = at + SEARCH * level[PLANE]
                        store(grid, search, load(grid, at) + load(grid, search) * beta)
                elif step == ADVANCE:
                    for part in range(4):
                        x, xx = _advance(grid, exact, level, y + (part >> 1), part & 1, alpha)
                        sums[task, 4] += x
                        sums[task, 5] += xx
                elif step == MEASURE:
                    for part in range(4):
                        _measure(grid, level, y + (part >> 1), part & 1, sums, task)
                elif step == PROLONG:
                    prolong(grid, level, coarse, y)
                elif step > PROLONG:
                    for parity in range(1, -1, -1):
                        relax(grid, level, y + (step == UP_ODD), parity, True, True)
                else:
                    _descend(grid, level, coarse, step, y)
            done += 1
        everyone += count
        finish_step(seat, done, everyone)
