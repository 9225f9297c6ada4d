"""A grid system preconditioned by one V-cycle. Each step of conjugate gradients is one kernel call.

The cycle runs in float32; the solution and its residual are float64, so that it cannot drift.
"""

import functools

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.jit import helper, kernel
from fastintrinsic.kernels.memory import empty
from fastintrinsic.kernels.simd import (
    LANES,
    Vector,
    cast,
    load,
    load_some,
    load_woven,
    store,
    store_some,
    total,
    whole_vectors,
    zeros,
)
from fastintrinsic.kernels.stencil import (
    EAST,
    HAS_DIAGONALS,
    HAS_PULL,
    PULL,
    RESIDUAL,
    RISING,
    SHARE,
    SOURCE,
    SOUTH,
    VALUE,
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
from fastintrinsic.kernels.system import Sums, System
from fastintrinsic.kernels.team import Seat, finish_step, next_task, run_team
from fastintrinsic.kernels.threads import bands, run_bands

# The steps of a schedule. Each runs on a band of pairs of rows, once the step before is wholly done.
DIRECTION, ADVANCE, DOWN_EVEN, DOWN_ODD, RESTRICT, RESTRICT_PULL, PROLONG, UP_ODD, UP_EVEN, MEASURE = range(10)
PREPARE, COARSEN, MERGE = range(10, 13)
SEARCH = -1  # the finest level has one more plane, before the others: the search direction


class _Hierarchy:
    """Where the levels of a grid lie in one buffer, and the order in which to work on them."""

    def __init__(self, height: int, width: int, pulled: bool) -> None:
        self.shapes = [(height, width)]
        while max(self.shapes[-1]) > 1:
            self.shapes.append(((self.shapes[-1][0] + 1) // 2, (self.shapes[-1][1] + 1) // 2))
        levels: list[tuple[int, ...]] = []
        self.size = 0
        for rows, columns in self.shapes:
            half = whole_vectors((columns + 1) // 2) + LANES
            plane = (rows + 4) * 2 * half
            plane += (272 - plane) % 1024  # so that the planes of a pixel fall in different cache sets
            flags = HAS_PULL * pulled | HAS_DIAGONALS * bool(levels)
            origin = self.size + 2 * half + (0 if levels else plane)
            self.size += plane * (RISING + 1 if levels else PULL + pulled + 1)
            levels.append((origin, half, plane, rows, flags))
        self.levels = np.array([*levels, levels[-1]])
        last = len(levels) - 1
        down = [(step, k) for k in range(last + 1) for step in (DOWN_EVEN, DOWN_ODD, RESTRICT)][:-1]
        up = [(step, k) for k in reversed(range(last)) for step in (PROLONG, UP_ODD, UP_EVEN)]
        self.cycle = self._schedule([(DIRECTION, 0), (ADVANCE, 0), *down, *up, (MEASURE, 0)])
        steps = [(PREPARE, 0)]
        for k in range(last):
            # Restricting the pull like a residual leaves the part that smoothing does not absorb.
            steps += [(DOWN_EVEN, k), (DOWN_ODD, k), (RESTRICT_PULL, k)] * pulled
            steps += [(COARSEN, k), (MERGE, k + 1), (PREPARE, k + 1)]
        self.setup = self._schedule(steps)
        self.bands = int(self.cycle[0, 2])

    def _schedule(self, steps: list[tuple[int, int]]) -> Array:
        """Rows of (step, level, number of bands). Small levels are not worth sharing."""
        counts = [len(bands((rows + 1) // 2, 2 * columns, 1 << 13)) for rows, columns in self.shapes]
        return np.array([(step, level, counts[level]) for step, level in steps])


_hierarchy = functools.lru_cache(maxsize=32)(_Hierarchy)


class Multigrid:
    """An `Iteration` for a weighted system that is not periodic."""

    def __init__(self, system: System, start: Array | None, threads: int) -> None:
        self._shape = height, width = system.shape
        self._ties = ties = system.ties
        pull, anchor = system.pull, system.anchor
        if ties is not None:
            # A tie is a pull towards its group's mean. The cycle sees the pull; `step` adds the mean's part.
            pull, anchor = _with_ties(system)
        self._plan = plan = _hierarchy(height, width, pull is not None)
        self._threads = min(threads, plan.bands)
        self._level = level = tuple(plan.levels[0])
        # One allocation, which is large enough to get huge pages.
        buffer = empty((4 * level[2] + plan.size,))
        self._exact = buffer[: 4 * level[2]].view(np.float64)  # the solution, then the residual
        self._grid = grid = buffer[4 * level[2] :]
        planes = {SOUTH: system.wy, EAST: system.wx, SHARE: system.dy, RESIDUAL: system.dx}
        planes |= {VALUE: start, PULL: pull, SOURCE: anchor}

        def clear(first: int, last: int) -> None:
            """Each thread clears the part of every large plane that it will work on."""
            fine = 4 * level[2] + plan.levels[1, 0] - 2 * plan.levels[1, 1] if len(plan.shapes) > 1 else len(buffer)
            for part in (
                self._exact.reshape(2, -1),
                buffer[4 * level[2] : fine].reshape(-1, level[2]),
                buffer[None, fine:],
            ):
                part[:, part.shape[1] * first // height : part.shape[1] * last // height] = 0

        def fill(first: int, last: int) -> None:
            for plane, source in planes.items():
                if source is not None:
                    _fill(grid, level, plane, source[first:last].astype(np.float32, copy=False), first)

        run_bands(clear, (height, width), threads)
        run_bands(fill, (height, width), threads)
        run_bands(_begin, (height, width), threads, grid, self._exact, level)
        if ties is not None:
            y, x = np.divmod(ties.pixels, width)
            self._tied = (2 * y + 2 + x % 2) * level[1] + x // 2  # as an index into one plane
            np.add.at(self._exact, level[2] + self._tied, self._group_part(self._exact[self._tied] - ties.offsets))
        self._sums = np.zeros((plan.bands, LANES))
        run_team(_set_up, self._threads, grid, plan.levels, plan.setup)

    def _group_part(self, values: Array) -> Array:
        assert self._ties is not None
        groups = self._ties.groups
        return self._ties.weight * (np.bincount(groups, values) / np.bincount(groups))[groups]

    def step(self, alpha: float, beta: float) -> Sums:
        grid, plane = self._grid, self._level[2]
        if self._ties is not None:
            direction = grid[plane + self._tied] + np.float32(beta) * grid[self._tied]
            np.add.at(self._exact, plane + self._tied, alpha * self._group_part(direction))
        self._sums.fill(0)
        run_team(
            _iterate, self._threads, grid, self._plan.levels, self._plan.cycle, self._exact, self._sums, alpha, beta
        )
        rz, zaz, zap, zz, x, xx = self._sums.sum(axis=0)[:6].tolist()
        if self._ties is not None:
            part = self._group_part(grid[plane + self._tied])
            zaz, zap = zaz - part @ grid[plane + self._tied], zap - part @ grid[self._tied]
        return Sums(rz, zaz, zap, zz, xx - x * x / (self._shape[0] * self._shape[1]))

    def solution(self, alpha: float, beta: float, dtype: type) -> Array:
        out = empty(self._shape, dtype)
        run_bands(_read_out, self._shape, self._threads, self._grid, self._exact, self._level, alpha, beta, out)
        return out


def _with_ties(system: System) -> tuple[Array, Array]:
    assert system.ties is not None
    pull = np.zeros(system.shape, np.float32) if system.pull is None else system.pull.copy()
    source = pull * (0 if system.anchor is None else system.anchor)
    pixels, _, offsets, weight = system.ties
    np.add.at(pull.reshape(-1), pixels, weight)
    np.add.at(source.reshape(-1), pixels, weight * offsets)
    return pull, source / np.maximum(pull, 1e-30)


@kernel
def _fill(grid: Array, level: Level, plane: int, rows: Array, first: int) -> None:
    width = rows.shape[1]
    for y in range(len(rows)):
        for x in range(0, width, LANES):
            scatter(grid, level, first + y, x, plane, load_some(rows, (y, x), width - x))


@kernel
def _read_out(
    grid: Array, exact: Array, level: Level, alpha: float, beta: float, out: Array, start: int, stop: int
) -> None:
    half, plane = level[1], level[2]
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
    row, plane = 2 * level[1], level[2]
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
    if level[4] & HAS_PULL:
        flow += cast(here * load(grid, at + PULL * plane), np.float64)
    return flow


@kernel
def _begin(grid: Array, exact: Array, level: Level, start: int, stop: int) -> None:
    """Set the solution and its residual from the planes that `Multigrid` has borrowed for its inputs."""
    plane = level[2]
    for y in range(start, stop):
        for parity in range(2):
            first, left, right = half_row(level, y, parity)
            for at in range(first, first + level[1] - LANES, LANES):
                store(exact, at - plane, load(grid, at))
                store(exact, at, 0 - _outflow(grid, level, at, left, right, 0, True))


@helper
def _level_at(levels: Array, k: int) -> Level:
    return levels[k, 0], levels[k, 1], levels[k, 2], levels[k, 3], levels[k, 4]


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
    pairs = (level[3] + 1) // 2
    return range(2 * (pairs * task // count), 2 * (pairs * (task + 1) // count), 2)


@helper
def _build(grid: Array, level: Level, coarse: Level, step: int, y: int) -> None:
    """One pair of rows of a step that makes the coarse levels."""
    if step < PREPARE:
        _descend(grid, level, coarse, step, y)
    elif step == COARSEN:
        coarsen(grid, level, coarse, y)
    elif step == MERGE:
        for k in range(4):
            merge(grid, level, y + (k >> 1), k & 1)
    else:
        for k in range(4):
            prepare(grid, level, y + (k >> 1), k & 1)
        if level[4] & HAS_PULL:
            first = half_row(level, y, 0)[0]
            for at in range(first, first + 4 * level[1], LANES):
                store(grid, at + SOURCE * level[2], load(grid, at + PULL * level[2]))


@kernel
def _set_up(seat: Seat, grid: Array, levels: Array, steps: Array) -> None:
    everyone = 0
    for k in range(len(steps)):
        level, coarse, count = _level_at(levels, steps[k, 1]), _level_at(levels, steps[k, 1] + 1), steps[k, 2]
        done = turn = 0
        while True:
            task, turn = next_task(seat, k, count, turn)
            if task < 0:
                break
            for y in _band(level, task, count):
                _build(grid, level, coarse, steps[k, 0], y)
            done += 1
        everyone += count
        finish_step(seat, done, everyone)


@helper
def _advance(grid: Array, exact: Array, level: Level, y: int, parity: int, alpha: float) -> tuple[float, float]:
    """Move a half row along the search direction. Returns the sums of x and its square."""
    first, left, right = half_row(level, y, parity)
    plane = level[2]
    sums = squares = zeros(np.float64)
    for at in range(first, first + level[1] - LANES, LANES):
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
    row, plane = 2 * level[1], level[2]
    rz = zaz = zap = zz = zeros(np.float32)
    for at in range(first, first + level[1] - LANES, LANES):
        search = at + SEARCH * plane
        z, p = load(grid, at), load(grid, search)
        east, south = load(grid, at + right) - z, load(grid, at + row) - z
        to_east, to_south = east * load(grid, at + EAST * plane), south * load(grid, at + SOUTH * plane)
        zaz += to_east * east + to_south * south
        zap += to_east * (load(grid, search + right) - p) + to_south * (load(grid, search + row) - p)
        if level[4] & HAS_PULL:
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
def _iterate(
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
                if step == DIRECTION:
                    first = half_row(level, y, 0)[0]
                    for at in range(first, first + 4 * level[1], LANES):
                        search = at + SEARCH * level[2]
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
