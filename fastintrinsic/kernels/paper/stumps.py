"""AdaBoost over decision stumps, with an exact search for each (section 4.2.1 of the paper)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from fastintrinsic.checks import Array, real_array, whole_number
from fastintrinsic.kernels.runtime.jit import kernel
from fastintrinsic.kernels.runtime.threads import bands, map_threads, thread_count

SMALLEST_ERROR = 1e-10  # keeps a perfect stump's weight finite


@dataclass(frozen=True, eq=False)
class Stumps:
    """Stump k votes `signs[k]` where feature `features[k]` reaches `thresholds[k]`, else the opposite."""

    features: Array
    thresholds: Array
    signs: Array
    weights: Array  # equation 8's alpha

    @property
    def signed_shares(self) -> Array:
        """Each stump's sign times its share of the whole vote."""
        return self.signs * self.weights / self.weights.sum()

    def decision_function(self, features: ArrayLike) -> Array:
        """The weighted mean vote, from -1 to 1, for each row of (n, d) `features`."""
        features = real_array("features", features, (None, None))
        if features.shape[1] <= self.features.max():
            raise ValueError(f"features has {features.shape[1]} columns, fewer than the model was trained on")
        votes = np.where(features[:, self.features] >= self.thresholds, 1.0, -1.0)
        return np.clip(votes @ self.signed_shares, -1, 1)


def train_adaboost(features: ArrayLike, labels: ArrayLike, rounds: int = 10, *, threads: int | None = None) -> Stumps:
    """Fit up to `rounds` stumps to (n, d) `features` and `labels` of -1 and 1.

    Each round takes the feature, threshold and sign of least weighted error. Thresholds lie midway
    between neighbouring distinct values, or at the lowest value (a constant vote). Equal errors go to
    the first feature, then the lowest threshold. Training ends early at a stump with no error.
    """
    features = real_array("features", features, (None, None))
    labels = real_array("labels", labels, (len(features),)).astype(np.float64)
    if features.size == 0:
        raise ValueError("features is empty")
    if not (np.abs(labels) == 1).all():
        raise ValueError("labels must be -1 or 1")
    rounds, threads = whole_number("rounds", rounds, 1), thread_count(threads)
    count, dimensions = features.shape
    groups = bands(dimensions, count, 1 << 17)
    order = np.empty((dimensions, count), np.uint32)
    splits = np.empty((dimensions, count), np.float32)

    def sort(group: tuple[int, int]) -> None:
        columns = np.ascontiguousarray(features[:, slice(*group)].T)
        _mark_splits(columns, np.argsort(columns), order[slice(*group)], splits[slice(*group)])

    map_threads(sort, groups, threads)
    signed = labels / count
    edges = np.empty(dimensions)
    chosen = []

    def search(group: tuple[int, int]) -> None:
        _best_edges(order, splits, signed, signed.sum(), edges, *group)

    for _ in range(rounds):
        map_threads(search, groups, threads)
        feature = int(np.argmax(edges >= edges.max() - 1e-12))
        values = features[:, feature].astype(np.float64)
        below = np.concatenate([[0], np.cumsum(signed[order[feature, :-1]])])
        margins = (signed.sum() - 2 * below) * np.concatenate([[1], splits[feature, :-1]])
        place = int(np.argmax(np.abs(margins) >= np.abs(margins).max() - 1e-12))
        lower, upper = values[order[feature, [max(place - 1, 0), place]]]
        threshold = max(lower / 2 + upper / 2, min(np.nextafter(lower, np.inf), upper))
        sign = 1 if margins[place] >= -1e-12 else -1
        error = np.clip((1 - abs(margins[place])) / 2, SMALLEST_ERROR, 0.5 - SMALLEST_ERROR)
        alpha = 0.5 * np.log((1 - error) / error)
        chosen.append((feature, threshold, sign, alpha))
        if error <= SMALLEST_ERROR:
            break
        signed *= np.exp(-alpha * labels * np.where(values >= threshold, sign, -sign))
        signed /= np.abs(signed).sum()
    return Stumps(*(np.array(column) for column in zip(*chosen, strict=True)))


@kernel
def _mark_splits(columns: Array, ranking: Array, order: Array, splits: Array) -> None:
    """Copy the ranking, and set `splits` to 1 where the next value is larger: ties cannot be parted."""
    count = columns.shape[1]
    for feature in range(len(columns)):
        following = -np.inf
        for place in range(count - 1, -1, -1):
            sample = np.uintp(ranking[feature, place])
            order[feature, place] = sample
            splits[feature, place] = columns[feature, sample] < following
            following = columns[feature, sample]


@kernel
def _best_edges(order: Array, splits: Array, signed: Array, whole: float, edges: Array, start: int, stop: int) -> None:
    """For each feature, the largest |sum of weight * label * vote| that any threshold gives."""
    for first in range(start, stop, 2):
        second = min(first + 1, stop - 1)  # two running sums hide each other's latency
        above_a = above_b = whole / 2
        best_a = best_b = abs(whole / 2)
        for place in range(order.shape[1]):
            above_a -= signed[order[first, place]]
            above_b -= signed[order[second, place]]
            a, b = abs(above_a) * splits[first, place], abs(above_b) * splits[second, place]
            best_a = a if a > best_a else best_a
            best_b = b if b > best_b else best_b
        edges[first], edges[second] = 2 * best_a, 2 * best_b
