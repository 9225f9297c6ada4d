"""The connected parts of a grid, each of which integration leaves with a free constant."""

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.runtime.jit import helper, kernel
from fastintrinsic.kernels.runtime.memory import empty


def label_parts(wy: Array, wx: Array) -> tuple[Array, int]:
    """Number from 0 the parts joined by edges of positive weight, which may wrap. Also gives their count."""
    labels = empty((wx.shape[0], wy.shape[1]), np.int32)
    return labels, _label(wy, wx, labels, np.empty(labels.size, np.int32))


def centre_parts(values: Array, labels: Array, count: int) -> None:
    """Subtract from `values`, in place, its mean on each part."""
    _centre(values.ravel(), labels.ravel(), np.zeros((count, 2)))


@helper
def _join(parents: Array, a: int, b: int) -> None:
    while parents[a] != a:
        parents[a] = parents[parents[a]]
        a = parents[a]
    while parents[b] != b:
        parents[b] = parents[parents[b]]
        b = parents[b]
    parents[max(a, b)] = min(a, b)


@kernel
def _label(wy: Array, wx: Array, labels: Array, parents: Array) -> int:
    """Union-find on the horizontal runs."""
    height, width = labels.shape
    runs = 0
    for y in range(height):
        for x in range(width):
            runs += x == 0 or wx[y, np.uintp(x - 1)] == 0
            labels[y, x] = runs - 1
    for run in range(runs):
        parents[run] = run
    for y in range(height if wx.shape[1] == width else 0):
        if wx[y, width - 1] > 0:
            _join(parents, labels[y, 0], labels[y, width - 1])
    for y in range(len(wy)):
        below = np.uintp((y + 1) % height)
        last = -1
        for x in range(width):
            # Runs are numbered in order, so this sum changes whenever either run does.
            if wy[y, x] > 0 and labels[y, x] + labels[below, x] != last:
                last = labels[y, x] + labels[below, x]
                _join(parents, labels[y, x], labels[below, x])
    count = 0
    for run in range(runs):
        root = parents[run] == run
        parents[run] = count if root else parents[parents[run]]
        count += root
    for y in range(height):
        for x in range(width):
            labels[y, x] = parents[np.uintp(labels[y, x])]
    return count


@kernel
def _centre(values: Array, labels: Array, totals: Array) -> None:
    total, first = 0.0, 0
    for k in range(len(values)):
        total += values[k]
        if k == len(values) - 1 or labels[k + 1] != labels[k]:
            totals[np.uintp(labels[k]), 0] += total
            totals[np.uintp(labels[k]), 1] += k + 1 - first
            total, first = 0.0, k + 1
    for part in range(len(totals)):
        totals[part, 0] /= totals[part, 1]
    for k in range(len(values)):
        values[k] -= totals[np.uintp(labels[k]), 0]
