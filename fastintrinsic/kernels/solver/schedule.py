"""Where the levels of a multigrid hierarchy lie in one buffer, and the order in which to work on them.

A pass takes each row of a level through several stages, so that it comes from memory only once. A stage that
reads the rows above and below has a lag of one row more than the stage that wrote them.
"""

import functools
from typing import NamedTuple

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.runtime.simd import LANES, whole_vectors
from fastintrinsic.kernels.runtime.threads import MAX_BANDS
from fastintrinsic.kernels.solver import cycle
from fastintrinsic.kernels.solver.stencil import (
    ACROSS,
    BESIDE,
    FETCH,
    FURTHER,
    HAS_DIAGONALS,
    HAS_PULL,
    OWN,
    PULL,
    RISING,
    SOURCE,
)

AROUND = BESIDE | ACROSS
BAND_PIXELS = 1 << 13  # smaller levels are not worth sharing
Tables = tuple[Array, Array, Array]  # of the levels, the passes and their stages


class Stage(NamedTuple):
    action: int
    lag: int
    row: int = 0  # the parities of the half rows that it works on
    column: int = 0
    terms: int = 0
    plane: int = 0  # to restrict into


class Schedule:
    """`setup` builds the coarse levels. `cycle` is an iteration."""

    def __init__(self, height: int, width: int, pulled: bool, sweeps: tuple[int, ...], threads: int) -> None:
        self._shapes, self._threads = [(height, width)], threads
        while max(self._shapes[-1]) > 1:
            self._shapes.append(((self._shapes[-1][0] + 1) // 2, (self._shapes[-1][1] + 1) // 2))
        self.levels: list[tuple[int, ...]] = []
        self.ends = [0]  # of each level in the buffer
        self.pairs = [0]  # how many pairs of rows come before each level
        for k, (rows, columns) in enumerate(self._shapes):
            half = whole_vectors((columns + 1) // 2) + LANES
            plane = (rows + 4) * 2 * half
            plane += (272 - plane) % 1024  # so that the planes of a pixel fall in different cache sets
            origin = self.ends[-1] + 2 * half - (0 if k else cycle.SOLUTION * plane)
            self.levels.append((origin, half, plane, HAS_PULL * pulled | HAS_DIAGONALS * bool(k)))
            self.ends.append(self.ends[-1] + plane * (RISING + 1 if k else PULL + pulled - cycle.SOLUTION))
            self.pairs.append(self.pairs[-1] + (rows + 1) // 2)

        last = len(self.levels) - 1
        sweeps += sweeps[-1:] * last
        self.setup = self._tables([(k, _building(k == 0, k == last, pulled)) for k in range(last + 1)], True)
        passes = [(k, _down(k == 0, k == last, sweeps[k])) for k in range(last + 1)]
        passes += [(k, [Stage(cycle.PROLONG, 0), *_smoothing(sweeps[k], False)]) for k in reversed(range(last))]
        if not last:
            passes.append((0, []))
        passes[-1][1].extend(_everywhere(cycle.MEASURE, 2 * sweeps[0] + 1))
        self.cycle = self._tables(passes, False)
        self.threads = min(threads, int(self.cycle[1][:, cycle.BANDS].max()))

    def _tables(self, passes: list[tuple[int, list[Stage]]], whole_rows: bool) -> Tables:
        table = []
        stages: list[tuple[int, ...]] = []
        for k, own in passes:
            (height, width), longest = self._shapes[k], own[-1].lag
            most = min(height // (2 * longest + 2), height * width // BAND_PIXELS, MAX_BANDS)
            bands = max(1, min(most - most % 2, self._threads))
            row = [k, height + height % 2, bands, longest, self.pairs[k], whole_rows, len(stages)]
            for front in 0, 1:
                stages += [(s.action, s.lag, s.column, s.terms, s.plane) for s in own if (s.lag + s.row) % 2 == front]
                row.append(len(stages))
            table.append(row)
        return np.array([*self.levels, self.levels[-1]]), np.array(table), np.array(stages)


schedule = functools.lru_cache(maxsize=32)(Schedule)


def _everywhere(action: int, lag: int) -> list[Stage]:
    return [Stage(action, lag, row, column) for row in (0, 1) for column in (0, 1)]


def _smoothing(sweeps: int, down: bool) -> list[Stage]:
    """Gauss-Seidel in four colours, from a lag of 1. It goes down from zero, and up in the reverse order.

    Several sweeps over-relax, which speeds up the small patches that hold no coarse pixel. The last colour is
    left with no residual, as the transfers between levels assume.
    """
    terms = [AROUND | (FURTHER | OWN) * (sweeps > 1)] * (4 * sweeps - 1) + [AROUND]
    if down:
        terms[:4] = [known | used & FURTHER for known, used in zip((0, BESIDE, ACROSS, AROUND), terms, strict=False)]
    order = list(enumerate(terms))[:: 1 if down else -1]
    return [
        Stage(cycle.RELAX, 1 + k // 2, colour // 2 % 2, colour % 2, used | FETCH * (k < 4))
        for k, (colour, used) in enumerate(order)
    ]


def _restriction(sweeps: int, target: int) -> list[Stage]:
    lag, whole = 2 * sweeps + 1, (AROUND | OWN) * (sweeps > 1)
    return [
        Stage(cycle.LEAVE, lag - 1, 1, 0, BESIDE | whole),
        Stage(cycle.LEAVE, lag, 0, 1, ACROSS | whole),
        Stage(cycle.LEAVE, lag, 0, 0, AROUND | whole),
        Stage(cycle.RESTRICT, lag, plane=target),
    ]


def _down(finest: bool, coarsest: bool, sweeps: int) -> list[Stage]:
    step = _everywhere(cycle.DIRECTION, 0) + _everywhere(cycle.ADVANCE, 1) if finest else []
    return step + _smoothing(sweeps, True) + ([] if coarsest else _restriction(sweeps, SOURCE))


def _building(finest: bool, coarsest: bool, pulled: bool) -> list[Stage]:
    stages = _everywhere(cycle.BEGIN if finest else cycle.MERGE, 0) + _everywhere(cycle.PREPARE, 1)
    if pulled and not coarsest:
        # Restricting the pull like a residual leaves the part that smoothing does not absorb.
        stages += _smoothing(1, True) + _restriction(1, PULL)
    return [*stages, Stage(cycle.FIND_RUNS, 3)] + [Stage(cycle.COARSEN, 3)] * (not coarsest)
