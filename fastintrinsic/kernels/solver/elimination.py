"""Any system as a graph, preconditioned by approximate Gaussian elimination (after Kyng and Sachdeva).

Eliminating a node joins all its neighbours to each other; here a random tree with the same expected
weights stands in for those edges. It is several times slower than multigrid on photographs, but its
quality does not depend on the weights or on the shape of the mask, and it runs in float64 throughout.
"""

from typing import Any

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.runtime.jit import helper, kernel
from fastintrinsic.kernels.solver.system import Sums, System

ORDER_CLASSES = 32  # nodes go in random classes, and in raster order within each, which spares the cache


class Elimination:
    """An `Iteration` for any weighted system. Each group of ties, and the anchor, is one more node."""

    def __init__(self, system: System, start: Array | None) -> None:
        self._shape = system.shape
        pixels = self._shape[0] * self._shape[1]
        self._first, self._second, self._weights, targets = _edges(system)
        self._anchored = system.pull is not None
        nodes = pixels + 1 + (0 if system.ties is None else int(system.ties.groups.max()) + 1)
        self._x, self._r, self._z, self._p = np.zeros((4, nodes))
        if start is not None:
            self._x[:pixels] = start.ravel()
        misfit = targets - (self._x[self._second] - self._x[self._first])
        self._r += np.bincount(self._second, self._weights * misfit, nodes)
        self._r -= np.bincount(self._first, self._weights * misfit, nodes)

        classes = np.random.default_rng(0).integers(ORDER_CLASSES, size=nodes, dtype=np.uint8)
        classes[pixels:] = ORDER_CLASSES  # hubs go last
        self._order = np.argsort(classes, kind="stable").astype(np.int32)
        self._factorise(nodes)

    def _factorise(self, nodes: int) -> None:
        edges = len(self._weights)
        rank = np.empty(nodes, np.int32)
        rank[self._order] = np.arange(nodes, dtype=np.int32)
        self._starts, self._degrees = np.zeros(nodes + 1, np.int64), np.zeros(nodes)
        room = 3 * edges + 16
        while True:
            self._neighbours, self._shares = np.empty(room, np.int32), np.empty(room)
            lists = np.full(nodes, -1, np.int32), np.empty(edges, np.int32), np.full(nodes, -1, np.int64)
            graph = rank[self._first], rank[self._second], self._weights.copy()
            if _eliminate(*graph, *lists, self._starts, self._neighbours, self._shares, self._degrees):
                return
            room *= 2

    def step(self, alpha: float, beta: float) -> Sums:
        graph = self._first, self._second, self._weights
        self._p *= beta
        self._p += self._z
        self._x += alpha * self._p
        _subtract_flows(*graph, self._p, alpha, self._r)
        ranked = self._r[self._order]
        _substitute(self._starts, self._neighbours, self._shares, self._degrees, ranked)
        self._z[self._order] = ranked
        zaz, zap = _energies(*graph, self._z, self._p)
        rz, zz = np.einsum("i,i", self._r, self._z), np.einsum("i,i", self._z, self._z)
        return Sums(rz, zaz, zap, zz, self._x.var() * len(self._x))

    def solution(self, alpha: float, beta: float, dtype: type) -> Array:
        pixels = self._shape[0] * self._shape[1]
        x = self._x + alpha * (self._z + beta * self._p)
        ground = x[pixels] if self._anchored else 0
        return (x[:pixels] - ground).reshape(self._shape).astype(dtype, copy=False)


def _edges(system: System) -> tuple[Array, ...]:
    """The ends, weights and targets (second end less first) of every edge of positive weight."""
    index = np.arange(system.shape[0] * system.shape[1], dtype=np.int32).reshape(system.shape)
    rows, columns = len(system.dy), system.dx.shape[1]
    kinds: list[tuple[Any, ...]] = [
        (index[:rows], np.roll(index, -1, 0)[:rows], system.wy, system.dy),
        (index[:, :columns], np.roll(index, -1, 1)[:, :columns], system.wx, system.dx),
    ]
    if system.pull is not None:
        kinds.append((index.size, index, system.pull, system.anchor))
    if system.ties is not None:
        ties = system.ties
        kinds.append((index.size + 1 + ties.groups, ties.pixels, ties.weight, ties.offsets))
    kept = []
    for kind in kinds:
        first, second, weights, targets = np.broadcast_arrays(*kind)
        used = (weights > 0) & (first != second)
        kept.append([first[used], second[used], weights[used], targets[used]])
    dtypes = np.int32, np.int32, np.float64, np.float64
    return tuple(np.concatenate(parts, dtype=dtype) for *parts, dtype in zip(*kept, dtypes, strict=True))


@helper
def _link(heads: Array, following: Array, ends: Array, edge: int, a: int, b: int) -> None:
    """File an edge under the end that is eliminated first."""
    following[edge] = heads[min(a, b)]
    heads[min(a, b)] = edge
    ends[edge] = max(a, b)


@helper
def _sort(neighbours: Array, shares: Array, start: int, stop: int) -> None:
    """Shell sort by weight: nearly all lists are a few entries long."""
    gap = 1
    while 3 * gap + 1 < stop - start:
        gap = 3 * gap + 1
    while gap:
        for k in range(start + gap, stop):
            neighbour, share = neighbours[k], shares[k]
            while k >= start + gap and shares[k - gap] > share:
                neighbours[k], shares[k] = neighbours[k - gap], shares[k - gap]
                k -= gap
            neighbours[k], shares[k] = neighbour, share
        gap //= 3


@kernel
def _eliminate(
    first: Array,
    ends: Array,
    weights: Array,
    heads: Array,
    following: Array,
    seen: Array,
    starts: Array,
    neighbours: Array,
    shares: Array,
    degrees: Array,
) -> bool:
    """Record each node's neighbours and their shares of its degree when it goes. False if out of room."""
    for edge in range(len(weights)):
        _link(heads, following, ends, edge, first[edge], ends[edge])
    stop = 0
    random = 0.5
    for node in range(len(heads)):
        start = stop
        degree = 0.0
        edge = heads[node]
        while edge >= 0:
            if seen[ends[edge]] < start:
                if stop == len(shares):
                    return False
                seen[ends[edge]], neighbours[stop], shares[stop] = stop, ends[edge], 0
                stop += 1
            shares[seen[ends[edge]]] += weights[edge]
            degree += weights[edge]
            edge = following[edge]
        _sort(neighbours, shares, start, stop)
        # Each neighbour is joined to one of the heavier ones, in the slot of an edge that has just gone.
        edge, heavier = heads[node], degree
        for k in range(start, stop - 1):
            heavier -= shares[k]
            random += 0.6180339887498949
            random -= int(random)
            pick, rest = stop - 1, random * heavier
            while pick > k + 1 and rest > shares[pick]:
                rest -= shares[pick]
                pick -= 1
            free, edge = edge, following[edge]
            weights[free] = shares[k] * (heavier / degree)
            _link(heads, following, ends, free, neighbours[k], neighbours[pick])
        for k in range(start, stop):
            shares[k] /= degree
        starts[node + 1], degrees[node] = stop, degree
    return True


@kernel
def _substitute(starts: Array, neighbours: Array, shares: Array, degrees: Array, values: Array) -> None:
    """Solve with the factor, in place. The last node of each connected part gets 0."""
    for node in range(len(values)):
        for k in range(starts[node], starts[node + 1]):
            values[neighbours[k]] += shares[k] * values[node]
    for node in range(len(values) - 1, -1, -1):
        value = values[node] / degrees[node] if degrees[node] > 0 else 0.0
        for k in range(starts[node], starts[node + 1]):
            value += shares[k] * values[neighbours[k]]
        values[node] = value


@kernel
def _subtract_flows(first: Array, second: Array, weights: Array, p: Array, alpha: float, r: Array) -> None:
    for edge in range(len(weights)):
        flow = alpha * weights[edge] * (p[second[edge]] - p[first[edge]])
        r[second[edge]] -= flow
        r[first[edge]] += flow


@kernel
def _energies(first: Array, second: Array, weights: Array, z: Array, p: Array) -> tuple[float, float]:
    zaz = zap = 0.0
    for edge in range(len(weights)):
        step = z[second[edge]] - z[first[edge]]
        zaz += weights[edge] * step * step
        zap += weights[edge] * step * (p[second[edge]] - p[first[edge]])
    return zaz, zap
