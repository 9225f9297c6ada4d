"""A grid system preconditioned by one V-cycle. Each step of conjugate gradients is one kernel call.

The cycle runs in float32; the residual is float64, so that it cannot drift.
"""

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.runtime.memory import KEPT, empty
from fastintrinsic.kernels.runtime.simd import LANES
from fastintrinsic.kernels.runtime.team import run_team
from fastintrinsic.kernels.runtime.threads import MAX_BANDS, run_bands
from fastintrinsic.kernels.solver.cycle import RUNS, SEARCH, SOLUTION, fill_plane, read_out, run_steps
from fastintrinsic.kernels.solver.schedule import Tables, schedule
from fastintrinsic.kernels.solver.stencil import EAST, HALF_ROW, PLANE, PULL, RESIDUAL, SHARE, SOURCE, SOUTH, VALUE
from fastintrinsic.kernels.solver.system import Sums, System

_EVEN_CUTS = np.linspace(0, 1, 4 * MAX_BANDS + 1)
_RUN_COST = 4 * LANES  # starting a run takes about as long as this many pixels of a half row


class Multigrid:
    """An `Iteration` for a weighted system that is not periodic.

    `sweeps` says how often each level is relaxed each way, from the finest. The last number goes for the rest.
    """

    def __init__(self, system: System, start: Array | None, threads: int, sweeps: tuple[int, ...] = (1,)) -> None:
        self._shape = height, width = system.shape
        self._ties = ties = system.ties
        pull, anchor = system.pull, system.anchor
        if ties is not None:
            # A tie is a pull towards its group's mean. The cycle sees the pull; `step` adds the mean's part.
            pull, anchor = _with_ties(system)
        self._plan = plan = schedule(height, width, pull is not None, sweeps, threads)
        self._level = level = plan.levels[0]
        # One allocation, which is large enough to get huge pages.
        buffer = empty((2 * level[PLANE] + plan.ends[-1],), largest=KEPT // 2)
        self._exact = buffer[: 2 * level[PLANE]].view(np.float64)  # the residual
        self._grid = grid = buffer[2 * level[PLANE] :]
        self._planes = grid[: plan.ends[1]].reshape(-1, level[PLANE])
        planes = {SOUTH: system.wy, EAST: system.wx, SHARE: system.dy, RESIDUAL: system.dx}
        planes |= {SOLUTION: start, PULL: pull, SOURCE: anchor}

        def clear(first: int, last: int) -> None:
            """Each thread clears the part of every large plane that it will work on."""
            for part in self._planes[: EAST - SOLUTION], self._planes[PULL - SOLUTION :], grid[None, plan.ends[1] :]:
                part[:, part.shape[1] * first // height : part.shape[1] * last // height].view(np.uint8).fill(0)

        def fill(first: int, last: int) -> None:
            for plane, source in planes.items():
                if source is not None:
                    rows = source[first:last]
                    rows = rows.view(np.uint8) if rows.dtype == bool else rows.astype(np.float32, copy=False)
                    fill_plane(grid, level, plane, rows, first)

        # Filling and the set-up write all of these planes but their margins, and all of the residual that is used.
        written, row = self._planes[EAST - SOLUTION : PULL - SOLUTION], 2 * level[HALF_ROW]
        written[:, :row] = written[:, height * row :] = 0
        written[:, : height * row].reshape(len(written), 2 * height, -1)[..., (width - 1) // 2 :] = 0
        run_bands(clear, (height, width), threads)
        run_bands(fill, (height, width), threads)
        self._sums = np.zeros((height + 1, LANES))
        self._runs = np.zeros((plan.pairs[-1], 2 * RUNS + 1), np.intp)  # a count, then starts and ends
        self._cuts = _EVEN_CUTS
        self._run(plan.setup, 0.0, 0.0)
        if plan.threads > 1:
            self._cuts = _fair_cuts(self._runs[: plan.pairs[1]])
        if ties is not None:
            y, x = np.divmod(ties.pixels, width)
            self._tied = (2 * y + 2 + x % 2) * level[HALF_ROW] + x // 2  # as an index into one plane
            np.add.at(self._exact, self._tied, self._group_part(self._at_ties(SOLUTION) - ties.offsets))

    def _run(self, tables: Tables, alpha: float, beta: float) -> None:
        state = self._grid, self._exact, self._sums, self._runs
        run_team(run_steps, self._plan.threads, tables, self._cuts, state, alpha, beta)

    def _at_ties(self, plane: int) -> Array:
        return self._planes[plane - SOLUTION].take(self._tied)

    def _group_part(self, values: Array) -> Array:
        assert self._ties is not None
        groups = self._ties.groups
        return self._ties.weight * (np.bincount(groups, values) / np.bincount(groups))[groups]

    def step(self, alpha: float, beta: float) -> Sums:
        if self._ties is not None:
            direction = self._at_ties(VALUE) + np.float32(beta) * self._at_ties(SEARCH)
            np.add.at(self._exact, self._tied, alpha * self._group_part(direction))
        self._sums.fill(0)
        self._run(self._plan.cycle, alpha, beta)
        rz, zaz, zap, zz, x, xx = self._sums.sum(axis=0)[:6].tolist()
        if self._ties is not None:
            part = self._group_part(z := self._at_ties(VALUE))
            zaz, zap = zaz - part @ z, zap - part @ self._at_ties(SEARCH)
        return Sums(rz, zaz, zap, zz, xx - x * x / (self._shape[0] * self._shape[1]))

    def solution(self, alpha: float, beta: float, dtype: type) -> Array:
        out = empty(self._shape, dtype)
        run_bands(read_out, self._shape, self._plan.threads, self._grid, self._level, alpha, beta, out)
        return out


def _fair_cuts(runs: Array) -> Array:
    work = np.append(0, np.cumsum((runs[:, 2::2] - runs[:, 1::2]).sum(axis=1) + _RUN_COST * runs[:, 0] + 1))
    return np.interp(_EVEN_CUTS, work / work[-1], np.arange(len(work)) / len(runs))


def _with_ties(system: System) -> tuple[Array, Array]:
    assert system.ties is not None
    pull = np.zeros(system.shape, np.float32) if system.pull is None else system.pull.copy()
    source = pull * (0 if system.anchor is None else system.anchor)
    pixels, _, offsets, weight = system.ties
    np.add.at(pull.reshape(-1), pixels, weight)
    np.add.at(source.reshape(-1), pixels, weight * offsets)
    return pull, source / np.maximum(pull, 1e-30)
