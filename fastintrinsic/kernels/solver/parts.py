"""The connected parts of a grid, each of which integration leaves with a free constant.

Pixels that are linked along a row make a run, and the parts are found by union-find on the runs.
"""

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.runtime.jit import helper, kernel
from fastintrinsic.kernels.runtime.simd import LANES, cast, load_some, total, zeros


def label_parts(wy: Array, wx: Array) -> tuple[Array, int]:
    """Number from 0 the parts joined by edges of positive weight, which may wrap. Also gives their count."""
    down, across = wy.astype(bool, copy=False), wx.astype(bool, copy=False)
    firsts = _run_starts(down, across)
    starts = np.flatnonzero(firsts)
    parts, count = _parts(down, across, starts)
    return np.repeat(parts.astype(np.int32), np.diff(starts, append=firsts.size)).reshape(firsts.shape), count


def centre_parts(values: Array, wy: Array, wx: Array) -> None:
    """Subtract from C-ordered `values`, in place, its mean on each part."""
    down, across = wy.astype(bool, copy=False), wx.astype(bool, copy=False)
    (height, width), firsts = values.shape, _run_starts(down, across)
    alone = firsts.copy()
    alone[: len(down)] &= ~down
    alone[:, : across.shape[1]] &= ~across
    alone[1:] &= ~down[: height - 1]
    if len(down) == height:
        alone[0] &= ~down[-1]
        alone[:, 0] &= ~across[:, -1]
    # The background of a mask would be a run for each pixel. It is all 0, so each stretch can count as one.
    firsts[:, 1:] &= ~(alone[:, 1:] & alone[:, : width - 1])
    starts = np.flatnonzero(firsts)
    parts, count = _parts(down, across, starts)
    _centre(values.ravel(), np.append(starts, values.size), parts, alone.ravel()[starts], np.zeros((count, 2)))


def _run_starts(down: Array, across: Array) -> Array:
    firsts = np.ones((len(across), down.shape[1]), bool)
    np.logical_not(across[:, : firsts.shape[1] - 1], out=firsts[:, 1:])
    return firsts


def _parts(down: Array, across: Array, starts: Array) -> tuple[Array, int]:
    """The part of each run, given the flat indices at which they start, and the number of parts."""
    height, width = len(across), down.shape[1]
    linked = across[:, : width - 1]
    below = linked[1:] if len(down) < height else np.roll(linked, -1, 0)
    new = down.copy()  # without the edges that join the same two runs as the edge to their left
    new[:, 1:] &= ~(down[:, :-1] & linked[: len(down)] & below)
    upper, ends = np.flatnonzero(new), np.flatnonzero(across[:, width - 1 :]) * width
    pixels = np.append(upper, ends), np.append((upper + width) % (height * width), ends + width - 1)
    parts = np.arange(len(starts))
    return parts, _number(*(starts.searchsorted(side, "right") - 1 for side in pixels), parts)


@helper
def _root(parents: Array, run: int) -> int:
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run


@kernel
def _number(firsts: Array, seconds: Array, parents: Array) -> int:
    """Join the pairs of runs, and replace each run's parent by the number of its part."""
    for k in range(len(firsts)):
        a, b = _root(parents, firsts[k]), _root(parents, seconds[k])
        parents[max(a, b)] = min(a, b)
    count = 0
    for run in range(len(parents)):
        root = parents[run] == run
        parents[run] = count if root else parents[parents[run]]
        count += root
    return count


@kernel
def _centre(values: Array, starts: Array, parts: Array, alone: Array, totals: Array) -> None:
    for run in range(len(parts)):
        start, stop, sums = starts[run], starts[run + 1], zeros(np.float64)
        for at in range(start, start if alone[run] else stop, LANES):
            sums += cast(load_some(values, at, stop - at), np.float64)
        totals[parts[run], 0] += total(sums)
        totals[parts[run], 1] += stop - start
    for run in range(len(parts)):
        mean = totals[parts[run], 0] / totals[parts[run], 1]
        for at in range(np.uintp(starts[run]), np.uintp(starts[run + 1])):
            values[at] = 0 if alone[run] else values[at] - mean
