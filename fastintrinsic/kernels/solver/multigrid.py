"""A grid system preconditioned by one V-cycle. Each step of conjugate gradients is one kernel call.

The cycle runs in float32; the solution and its residual are float64, so that it cannot drift.
"""

import functools

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.runtime.memory import empty
from fastintrinsic.kernels.runtime.simd import LANES, whole_vectors
from fastintrinsic.kernels.runtime.team import run_team
from fastintrinsic.kernels.runtime.threads import bands, run_bands
from fastintrinsic.kernels.solver.cycle import (
    ADVANCE,
    COARSEN,
    DIRECTION,
    DOWN_EVEN,
    DOWN_ODD,
    MEASURE,
    MERGE,
    PREPARE,
    PROLONG,
    RESTRICT,
    RESTRICT_PULL,
    UP_EVEN,
    UP_ODD,
    begin,
    fill_plane,
    read_out,
    run_steps,
)
from fastintrinsic.kernels.solver.stencil import (
    EAST,
    HALF_ROW,
    HAS_DIAGONALS,
    HAS_PULL,
    ORIGIN,
    PLANE,
    PULL,
    RESIDUAL,
    RISING,
    SHARE,
    SOURCE,
    SOUTH,
    VALUE,
)
from fastintrinsic.kernels.solver.system import Sums, System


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
        buffer = empty((4 * level[PLANE] + plan.size,))
        self._exact = buffer[: 4 * level[PLANE]].view(np.float64)  # the solution, then the residual
        self._grid = grid = buffer[4 * level[PLANE] :]
        planes = {SOUTH: system.wy, EAST: system.wx, SHARE: system.dy, RESIDUAL: system.dx}
        planes |= {VALUE: start, PULL: pull, SOURCE: anchor}

        def clear(first: int, last: int) -> None:
            """Each thread clears the part of every large plane that it will work on."""
            fine = (
                4 * level[PLANE] + plan.levels[1, ORIGIN] - 2 * plan.levels[1, HALF_ROW]
                if len(plan.shapes) > 1
                else len(buffer)
            )
            for part in (
                self._exact.reshape(2, -1),
                buffer[4 * level[PLANE] : fine].reshape(-1, level[PLANE]),
                buffer[None, fine:],
            ):
                part[:, part.shape[1] * first // height : part.shape[1] * last // height] = 0

        def fill(first: int, last: int) -> None:
            for plane, source in planes.items():
                if source is not None:
                    fill_plane(grid, level, plane, source[first:last].astype(np.float32, copy=False), first)

        run_bands(clear, (height, width), threads)
        run_bands(fill, (height, width), threads)
        run_bands(begin, (height, width), threads, grid, self._exact, level)
        if ties is not None:
            y, x = np.divmod(ties.pixels, width)
            self._tied = (2 * y + 2 + x % 2) * level[HALF_ROW] + x // 2  # as an index into one plane
            np.add.at(self._exact, level[PLANE] + self._tied, self._group_part(self._exact[self._tied] - ties.offsets))
        self._sums = np.zeros((plan.bands, LANES))
        self._run(plan.setup, 0.0, 0.0)

    def _run(self, steps: Array, alpha: float, beta: float) -> None:
        run_team(run_steps, self._threads, self._grid, self._plan.levels, steps, self._exact, self._sums, alpha, beta)

    def _group_part(self, values: Array) -> Array:
        assert self._ties is not None
        groups = self._ties.groups
        return self._ties.weight * (np.bincount(groups, values) / np.bincount(groups))[groups]

    def step(self, alpha: float, beta: float) -> Sums:
        grid, plane = self._grid, self._level[PLANE]
        if self._ties is not None:
            direction = grid[plane + self._tied] + np.float32(beta) * grid[self._tied]
            np.add.at(self._exact, plane + self._tied, alpha * self._group_part(direction))
        self._sums.fill(0)
        self._run(self._plan.cycle, alpha, beta)
        rz, zaz, zap, zz, x, xx = self._sums.sum(axis=0)[:6].tolist()
        if self._ties is not None:
            part = self._group_part(grid[plane + self._tied])
            zaz, zap = zaz - part @ grid[plane + self._tied], zap - part @ grid[self._tied]
        return Sums(rz, zaz, zap, zz, xx - x * x / (self._shape[0] * self._shape[1]))

    def solution(self, alpha: float, beta: float, dtype: type) -> Array:
        out = empty(self._shape, dtype)
        run_bands(read_out, self._shape, self._threads, self._grid, self._exact, self._level, alpha, beta, out)
        return out


def _with_ties(system: System) -> tuple[Array, Array]:
    assert system.ties is not None
    pull = np.zeros(system.shape, np.float32) if system.pull is None else system.pull.copy()
    source = pull * (0 if system.anchor is None else system.anchor)
    pixels, _, offsets, weight = system.ties
    np.add.at(pull.reshape(-1), pixels, weight)
    np.add.at(source.reshape(-1), pixels, weight * offsets)
    return pull, source / np.maximum(pull, 1e-30)
