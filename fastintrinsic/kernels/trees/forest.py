"""Oblivious trees on byte features.

Every node on one level of such a tree makes the same test, so a tree is a table indexed by the bits
`code > threshold`. That evaluates without branches, 32 samples at a time.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.runtime.jit import helper, kernel
from fastintrinsic.kernels.runtime.simd import BYTE_LANES, Vector, cast, load, look_up, splat, store, where

BINS = 128  # codes are int8, from 0 to 127
DEPTH = 6
LEAF_UNIT = 1 / 128  # a leaf is an int8 count of these
MAX_TREES = 256  # so that an int16 holds their sum
BLOCK = 2 * BYTE_LANES  # samples scored at once


class Tree(NamedTuple):
    """Bit k of a sample's leaf is `codes[features[k]] > thresholds[k]`."""

    features: Array
    thresholds: Array
    leaves: Array


@dataclass(frozen=True, eq=False)
class Forest:
    """Trees of DEPTH levels, whose leaves add up to a score."""

    features: Array  # (trees, DEPTH)
    thresholds: Array  # (trees, DEPTH) int8
    leaves: Array  # (trees, 2**DEPTH) int8

    @cached_property
    def tables(self) -> Array:
        """For each tree, a vector for each threshold and for each sixteen leaves."""
        thresholds = np.repeat(self.thresholds[:, :, None], BYTE_LANES, axis=2)
        return np.concatenate([thresholds, np.tile(self.leaves.reshape(-1, 4, 16), 2)], axis=1, dtype=np.int8)

    def plus(self, tree: Tree) -> Forest:
        parts = self.features, self.thresholds, self.leaves
        return Forest(*(np.concatenate([old, [new]]) for old, new in zip(parts, tree, strict=True)))

    def scores(self, codes: Array) -> Array:
        """The score of each column of (features, n) codes."""
        padded = np.pad(codes, ((0, 0), (0, -codes.shape[1] % BLOCK)))
        out = np.empty(padded.shape[1], np.int16)
        _score_all(padded, self.features, self.tables, out)
        return out[: codes.shape[1]] * np.float32(LEAF_UNIT)


NO_FOREST = Forest(np.zeros((0, DEPTH), np.int64), np.zeros((0, DEPTH), np.int8), np.zeros((0, 2**DEPTH), np.int8))


@helper
def _leaf(codes: Array, x: int, rows: Any, tables: Array, tree: int) -> Vector:
    at = tree * (DEPTH + 4) * BYTE_LANES
    index = splat(load(codes, x), 0)
    for level in range(4):
        index |= where(
            load(codes, rows[3 - level] + x) > load(tables, at + (3 - level) * BYTE_LANES), splat(index, 8 >> level), 0
        )
    fifth = load(codes, rows[4] + x) > load(tables, at + 4 * BYTE_LANES)
    sixth = load(codes, rows[5] + x) > load(tables, at + 5 * BYTE_LANES)
    at += DEPTH * BYTE_LANES
    low = where(fifth, look_up(load(tables, at + BYTE_LANES), index), look_up(load(tables, at), index))
    high = where(
        fifth, look_up(load(tables, at + 3 * BYTE_LANES), index), look_up(load(tables, at + 2 * BYTE_LANES), index)
    )
    return cast(where(sixth, high, low), np.int16)


@helper
def score(codes: Array, features: Array, tables: Array, out: Array, count: int) -> None:
    """Sum a forest's leaves, in LEAF_UNIT, for the first `count` columns of `codes`, in whole BLOCKs."""
    pitch = codes.shape[1]
    for x in range(0, count, BLOCK):
        first = second = splat(cast(load(codes, x), np.int16), 0)
        for tree in range(len(features)):
            f = features[tree]
            rows = f[0] * pitch, f[1] * pitch, f[2] * pitch, f[3] * pitch, f[4] * pitch, f[5] * pitch
            first += _leaf(codes, x, rows, tables, tree)
            second += _leaf(codes, x + BYTE_LANES, rows, tables, tree)
        store(out, x, first)
        store(out, x + BYTE_LANES, second)


@kernel
def _score_all(codes: Array, features: Array, tables: Array, out: Array) -> None:
    score(codes, features, tables, out, len(out))
