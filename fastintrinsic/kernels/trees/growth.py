"""Growing oblivious trees: the stump search, taken to several levels and binned."""

import functools
from typing import Any

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.runtime.jit import helper, kernel
from fastintrinsic.kernels.runtime.simd import LANES, load, load_pair, splat, store
from fastintrinsic.kernels.runtime.threads import bands, map_threads, run_bands
from fastintrinsic.kernels.trees.forest import BINS, Tree

RIDGE = 20.0  # added to each leaf's curvature
GROUP = 4  # features whose histograms are filled in one pass over the samples


class TreeGrower:
    """Fits one tree after another to (features, samples) `codes`, by Newton's method."""

    def __init__(self, codes: Array, depth: int, threads: int) -> None:
        self._codes, self._depth, self._threads = codes, depth, threads
        features, samples = codes.shape
        self._groups = [(first, min(first + GROUP, features)) for first in range(0, features, GROUP)]
        self._sums = np.empty((features, 2**depth // 2, BINS, 2), np.float32)
        self._chosen = np.empty(samples, np.uint32), np.empty(samples, np.uint16), np.empty((samples, 2), np.float32)
        self.leaf_of = np.empty(samples, np.uint8)

    def grow(self, slopes: Array) -> Tree:
        """The tree that best lowers a loss with (samples, 2) float32 gradients and curvatures. Sets `leaf_of`."""
        codes, leaf_of, sums = self._codes, self.leaf_of, self._sums
        shape = len(leaf_of), 1
        pieces = bands(*shape, 1 << 17)
        gains = np.empty((len(codes), BINS))
        features, thresholds = [], []
        leaf_of.fill(0)
        counted = np.ones(1, np.uint8)

        def choose(piece: tuple[int, int]) -> tuple[int, int]:
            return _choose(leaf_of, counted, slopes, *self._chosen, *piece)

        def search(spans: Array, group: tuple[int, int]) -> None:
            _search(codes, spans, *self._chosen, counted, sums, gains, *group)

        for level in range(self._depth):
            # Only the smaller child of each leaf is summed. Its sibling is the parent less that.
            spans = np.array(map_threads(choose, pieces, self._threads))
            map_threads(functools.partial(search, spans), self._groups, self._threads)
            feature, threshold = np.unravel_index(np.argmax(gains), gains.shape)
            features.append(feature)
            thresholds.append(threshold)
            run_bands(_split, (len(leaf_of) // 4096 + 1, 512), self._threads, codes[feature], threshold, level, leaf_of)
            totals = sums[feature, : 1 << level].astype(np.float64)
            children = np.concatenate([totals[:, : threshold + 1].sum(axis=1), totals[:, threshold + 1 :].sum(axis=1)])
            smaller = children[: 1 << level, 1] <= children[1 << level :, 1]
            counted = np.concatenate([smaller, ~smaller]).astype(np.uint8)
        return Tree(
            np.array(features), np.array(thresholds, np.int8), -children[:, 0] / (np.maximum(children[:, 1], 0) + RIDGE)
        )


@kernel
def _split(column: Array, threshold: int, level: int, leaf_of: Array, start: int, stop: int) -> None:
    for k in range(np.uintp(4096 * start), np.uintp(min(4096 * stop, len(column)))):
        leaf_of[k] |= np.uint8(column[k] > np.int8(threshold)) << np.uint8(level)


@kernel
def _choose(
    leaf_of: Array, counted: Array, slopes: Array, samples: Array, places: Array, chosen: Array, start: int, stop: int
) -> Any:
    """Pack the samples in counted leaves from `start` on, each with its leaf's place in a histogram."""
    end = np.uintp(start)
    for k in range(np.uintp(start), np.uintp(stop)):
        samples[end], places[end] = k, np.uint16(leaf_of[k]) * BINS
        chosen[end, 0], chosen[end, 1] = slopes[k, 0], slopes[k, 1]
        end += counted[leaf_of[k]]
    return start, np.intp(end)


@helper
def _accumulate(
    codes: Array, ks: range, samples: Array, places: Array, chosen: Array, sums: Array, first: int, count: int
) -> None:
    """Add some of the chosen samples to the histograms of `count` features."""
    pitch, plane = codes.shape[1], sums.shape[1] * BINS
    for k in ks:
        sample, place = first * pitch + samples[np.uintp(k)], first * plane + places[np.uintp(k)]
        pair = load_pair(chosen, 2 * k)
        for j in range(count):
            cell = 2 * (place + j * plane + codes.flat[sample + j * pitch])
            store(sums, cell, load_pair(sums, cell) + pair)


@kernel
def _search(
    codes: Array,
    spans: Array,
    samples: Array,
    places: Array,
    chosen: Array,
    counted: Array,
    sums: Array,
    gains: Array,
    first: int,
    last: int,
) -> None:
    """Bring a group of features' histograms down one level, and find the gain of each threshold."""
    leaves, parents = len(counted), len(counted) // 2
    size = 2 * BINS
    for feature in range(first, last):
        for leaf in range(parents):  # move the parent to the child that will not be counted
            if counted[leaf]:
                for k in range(0, size, LANES):
                    store(sums, (feature, leaf + parents, 0, k), load(sums, (feature, leaf, 0, k)))
        for leaf in range(leaves):
            if counted[leaf]:
                for k in range(0, size, LANES):
                    store(sums, (feature, leaf, 0, k), splat(load(sums, 0), 0))
    for span in range(len(spans)):
        ks = range(spans[span, 0], spans[span, 1])
        if last - first == GROUP:  # a constant count unrolls the innermost loop
            _accumulate(codes, ks, samples, places, chosen, sums, first, GROUP)
        else:
            _accumulate(codes, ks, samples, places, chosen, sums, first, last - first)
    for feature in range(first, last):
        for threshold in range(BINS):
            gains[feature, threshold] = 0
        for leaf in range(leaves):
            if parents and not counted[leaf]:
                for k in range(0, size, LANES):
                    at = (feature, leaf, 0, k)
                    store(sums, at, load(sums, at) - load(sums, (feature, leaf ^ parents, 0, k)))
            slope = curve = left_slope = left_curve = 0.0
            for code in range(BINS):
                slope += sums[feature, leaf, code, 0]
                curve += sums[feature, leaf, code, 1]
            for code in range(BINS):
                left_slope += sums[feature, leaf, code, 0]
                left_curve += sums[feature, leaf, code, 1]
                gains[feature, code] += left_slope**2 / (abs(left_curve) + RIDGE)
                gains[feature, code] += (slope - left_slope) ** 2 / (abs(curve - left_curve) + RIDGE)
