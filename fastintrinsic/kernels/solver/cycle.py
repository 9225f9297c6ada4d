"""The kernels of `Multigrid`: loading a system, building the coarse levels, and one iteration."""

from typing import Any

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.runtime.jit import helper, kernel
from fastintrinsic.kernels.runtime.simd import (
    LANES,
    Vector,
    any_lane,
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
    INVERSE,
    ORIGIN,
    PLANE,
    PULL,
    RESIDUAL,
    SHARE,
    SOURCE,
    SOUTH,
    Level,
    coarsen,
    fetch,
    half_row,
    merge,
    prepare,
    prolong,
    relax,
    residual,
    restrict,
    scatter,
)

# What a stage does to a half row. `schedule.py` puts stages into passes.
RELAX, LEAVE, RESTRICT, PROLONG, DIRECTION, ADVANCE, MEASURE, BEGIN, MERGE, PREPARE, FIND_RUNS, COARSEN = range(12)
# Columns of the table of passes. Three from STAGES bound the stages that work when the front row is even, then odd.
LEVEL, ROWS, BANDS, LONGEST_LAG, FIRST_PAIR, WHOLE_ROWS, STAGES = range(7)
SOLUTION, SEARCH = -2, -1  # the finest level has two more planes, before the others
RUNS = 6  # the most stretches of a pair of rows that are worked on apart, with nothing to do between them


@kernel
def fill_plane(grid: Array, level: Level, plane: int, rows: Array, first: int) -> None:
    width = rows.shape[1]
    for y in range(len(rows)):
        for x in range(0, width, LANES):
            scatter(grid, level, first + y, x, plane, load_some(rows, (y, x), width - x))


@kernel
def read_out(grid: Array, level: Level, alpha: float, beta: float, out: Array, start: int, stop: int) -> None:
    half, plane = level[HALF_ROW], level[PLANE]
    for y in range(start, stop):
        for x in range(0, out.shape[1], LANES):
            at = level[ORIGIN] + 2 * y * half + (x >> 1)
            search, solution = at + SEARCH * plane, at + SOLUTION * plane
            direction = load_woven(grid, at, at + half) + load_woven(grid, search, search + half) * beta
            store_some(out, (y, x), out.shape[1] - x, load_woven(grid, solution, solution + half) + direction * alpha)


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


@helper
def _begin(grid: Array, exact: Array, level: Level, y: int, parity: int, xs: range) -> None:
    """Set the residual from the planes that `Multigrid` has borrowed for its inputs."""
    first, left, right = half_row(level, y, parity)
    solution = SOLUTION * level[PLANE]
    for x in xs:
        store(exact, first + x + solution, 0 - _outflow(grid, level, first + x, left, right, solution, True))


@helper
def _find_runs(grid: Array, level: Level, y: int, xs: range, runs: Array, pair: int) -> None:
    """Note each stretch of vectors in which a pixel of even row `y`, or one next to it, has an edge."""
    first, left, right = half_row(level, y, 0)
    row, count = 2 * level[HALF_ROW], 0
    for x in xs:
        near = zeros(np.float32)
        for k in range(-1, 2):
            at = first + x + k * row + INVERSE * level[PLANE]
            near += load(grid, at + left) + load(grid, at) + load(grid, at + right)
        if any_lane(near > 0):
            if count == 0 or (count < RUNS and x > runs[pair, 2 * count] + LANES):
                count += 1
                runs[pair, 2 * count - 1] = x
            runs[pair, 2 * count] = x + LANES
    runs[pair, 0] = count


@helper
def _direction(grid: Array, level: Level, y: int, parity: int, xs: range, beta: float) -> None:
    first = half_row(level, y, parity)[0]
    for x in xs:
        search = first + x + SEARCH * level[PLANE]
        store(grid, search, load(grid, first + x) + load(grid, search) * beta)


@helper
def _advance(
    grid: Array, exact: Array, level: Level, y: int, parity: int, xs: range, alpha: float, sums: Array
) -> None:
    """Move a half row along the search direction, and add up the solution and its square."""
    first, left, right = half_row(level, y, parity)
    plane = level[PLANE]
    values = squares = zeros(np.float32)
    for x in xs:
        at = first + x
        solution = at + SOLUTION * plane
        fetch(grid, level, at, SOLUTION)
        fetch(grid, level, at, SEARCH)
        fetch(exact, level, at, SOLUTION)
        value = load(grid, solution) + load(grid, at + SEARCH * plane) * alpha
        r = load(exact, solution) - _outflow(grid, level, at, left, right, SEARCH * plane, False) * alpha
        store(grid, solution, value)
        store(exact, solution, r)
        store(grid, at + SOURCE * plane, r)
        values += value
        squares += value * value
    sums[y, 4] += total(values)
    sums[y, 5] += total(squares)


@helper
def _measure(grid: Array, level: Level, y: int, parity: int, xs: range, sums: Array) -> None:
    first, _, right = half_row(level, y, parity)
    row, plane = 2 * level[HALF_ROW], level[PLANE]
    rz = zaz = zap = zz = zeros(np.float32)
    for x in xs:
        at = first + x
        search = at + SEARCH * plane
        fetch(grid, level, at, SEARCH)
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
    sums[y, 0] += total(rz)
    sums[y, 1] += total(zaz)
    sums[y, 2] += total(zap)
    sums[y, 3] += total(zz)


@helper
def _level_at(levels: Array, k: int) -> Level:
    return levels[k, ORIGIN], levels[k, HALF_ROW], levels[k, PLANE], levels[k, FLAGS]


@helper
def _run_task(tables: Any, k: int, edges: Any, state: Any, alpha: float, beta: float) -> None:
    """Take rows through all the stages of pass `k` while they are in the cache. A stage follows by its lag."""
    (levels, passes, stages), (grid, exact, sums, runs) = tables, state
    top, top_slope, bottom, bottom_slope = edges
    level, coarse = _level_at(levels, passes[k, LEVEL]), _level_at(levels, passes[k, LEVEL] + 1)
    first_pair, whole = passes[k, FIRST_PAIR], passes[k, WHOLE_ROWS]
    for front in range(top, bottom + 2 * passes[k, LONGEST_LAG] + 1):
        stage, last, run = passes[k, STAGES + (front & 1)], passes[k, STAGES + (front & 1) + 1], 0
        while stage < last:  # with an inner loop over runs, LLVM would prepare for every action before each one
            at = np.uintp(stage)
            action, lag, parity, terms, plane = (
                stages[at, 0],
                stages[at, 1],
                stages[at, 2],
                stages[at, 3],
                stages[at, 4],
            )
            y = front - lag
            if y < top + top_slope * lag or y >= bottom + bottom_slope * lag:
                stage += 1
                continue
            pair = np.uintp(first_pair + (y >> 1))
            start, stop = runs[pair, np.uintp(2 * run + 1)], runs[pair, np.uintp(2 * run + 2)]
            xs = range(0 if whole else start, level[HALF_ROW] - LANES if whole else stop, LANES)
            more = not whole and run + 1 < runs[pair, 0]
            stage, run = (stage, run + 1) if more else (stage + 1, 0)
            if action == RELAX:
                relax(grid, level, y, parity, xs, terms)
            elif action == LEAVE:
                residual(grid, level, y, parity, xs, terms)
            elif action == RESTRICT:
                restrict(grid, level, coarse, y, xs, plane)
            elif action == PROLONG:
                prolong(grid, level, coarse, y, xs)
            elif action == DIRECTION:
                _direction(grid, level, y, parity, xs, beta)
            elif action == ADVANCE:
                _advance(grid, exact, level, y, parity, xs, alpha, sums)
            elif action == MEASURE:
                _measure(grid, level, y, parity, xs, sums)
            elif action == BEGIN:
                _begin(grid, exact, level, y, parity, xs)
            elif action == MERGE:
                merge(grid, level, y, parity, xs)
            elif action == PREPARE:
                prepare(grid, level, y, parity, xs)
            elif action == FIND_RUNS:
                _find_runs(grid, level, y, xs, runs, pair)
            else:
                coarsen(grid, level, coarse, y, xs)


@kernel
def run_steps(seat: Seat, tables: Any, cuts: Array, state: Any, alpha: float, beta: float) -> None:
    """Each pass runs on bands of rows, which narrow by a row for each lag, and then on the seams that are left.

    `cuts` run from 0 to 1, and divide the height into equal amounts of work. They change no result.
    """
    passes, everyone = tables[1], 0
    for step in range(2 * len(passes)):
        k, seams = step >> 1, step & 1
        count, least = passes[k, BANDS], 2 * passes[k, LONGEST_LAG] + 2
        spare = passes[k, ROWS] - count * least
        done = turn = 0
        while count > seams:
            task, turn = next_task(seat, step, count - seams, turn)
            if task < 0:
                break
            top = task * least + int(spare * cuts[(len(cuts) - 1) * task // count])
            bottom = (task + 1) * least + int(spare * cuts[(len(cuts) - 1) * (task + 1) // count])
            edges = (bottom, -1, bottom, 1) if seams else (top, min(task, 1), bottom, max(task + 1 - count, -1))
            _run_task(tables, k, edges, state, alpha, beta)
            done += 1
        everyone += count - seams
        finish_step(seat, done, everyone)
