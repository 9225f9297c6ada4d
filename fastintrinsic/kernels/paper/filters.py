"""Responses of 17x17 filters, and the fused vote of stumps on them.

Each filter is split into separable terms whose factors are even or odd, so that a 1-D pass folds its
17 taps into 9. The passes run on a strip of one row at a time, which stays in the first-level cache.
"""

import functools
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastintrinsic.checks import Array, real_array
from fastintrinsic.kernels.runtime.jit import helper, kernel
from fastintrinsic.kernels.runtime.memory import empty
from fastintrinsic.kernels.runtime.simd import LANES, Vector, lane, load, store, where, whole_vectors, zeros
from fastintrinsic.kernels.runtime.threads import bands, map_threads, thread_count

RADIUS = 8
SIZE = 2 * RADIUS + 1
BLOCK = 4 * LANES  # columns summed at once, to hide the latency of multiply-adds
STRIP = 8 * BLOCK
PITCH = STRIP + 2 * RADIUS


class Terms(NamedTuple):
    """Filters as sums of outer products. Taps run outwards from the centre."""

    vertical: Array  # (terms, 9)
    horizontal: Array  # (terms, 9)
    odd: Array  # (terms, 2): whether the vertical and the horizontal factor change sign across the centre
    first: Array  # (filters + 1,): where each filter's terms begin


@functools.lru_cache(maxsize=1024)
def _split(filter_bytes: bytes) -> list[tuple[Array, Array, tuple[bool, bool]]]:
    taps = np.frombuffer(filter_bytes).reshape(SIZE, SIZE)[::-1, ::-1]
    negligible = 2e-7 * np.linalg.norm(taps)
    terms = []
    for sign_y in 1, -1:
        rows = taps + sign_y * taps[::-1]
        for sign_x in 1, -1:
            left, values, right = np.linalg.svd((rows + sign_x * rows[:, ::-1])[RADIUS:, RADIUS:] / 4)
            odd = (sign_y < 0, sign_x < 0)
            terms += [(left[:, k] * values[k], right[k], odd) for k in np.flatnonzero(values > negligible)]
    return terms


def separate(filters: Array) -> Terms:
    """Split (N, 17, 17) filters into as few terms as float32 can tell from them."""
    split = [_split(taps.tobytes()) for taps in filters.astype(np.float64)]
    terms = [term for some in split for term in some]
    return Terms(
        np.array([term[0] for term in terms], np.float32).reshape(-1, RADIUS + 1),
        np.array([term[1] for term in terms], np.float32).reshape(-1, RADIUS + 1),
        np.array([term[2] for term in terms], bool).reshape(-1, 2),
        np.cumsum([0] + [len(some) for some in split]),
    )


def filter_responses(image: ArrayLike, filters: ArrayLike, *, threads: int | None = None) -> Array:
    """`abs(scipy.ndimage.convolve(image, f, mode="reflect"))` for each filter, as (N, H, W) float32.

    `image` is (H, W) and `filters` is (N, 17, 17). Any filters work; time grows with their rank.
    """
    image = real_array("image", image, (None, None))
    filters = real_array("filters", filters, (None, SIZE, SIZE))
    if image.size == 0:
        raise ValueError("image is empty")
    out = empty((len(filters), *image.shape), np.float32)
    _filter(image, separate(filters), np.empty((0, 2), np.float32), out, thread_count(threads))
    return out


def stump_votes(image: Array, terms: Terms, thresholds: Array, weights: Array, threads: int) -> Array:
    """The sum over filters of `weight` where the response reaches `threshold` and `-weight` where not."""
    out = empty((1, *image.shape), np.float32)
    _filter(image, terms, np.stack([thresholds, weights], axis=1).astype(np.float32), out, threads)
    return out[0]


def _filter(image: Array, terms: Terms, stumps: Array, out: Array, threads: int) -> None:
    height, width = image.shape
    image = image.astype(np.float32, copy=False)
    rows, columns = _reflected(height, height + 2 * RADIUS), _reflected(width, whole_vectors(width, BLOCK) + 2 * RADIUS)
    most = int(np.diff(terms.first).max(initial=0))

    def run(band: tuple[int, int]) -> None:
        padded = np.empty((band[1] - band[0] + 2 * RADIUS, len(columns)), np.float32)
        scratch = np.empty((SIZE + 2 + most, PITCH), np.float32)
        _filter_rows(image, rows, columns, *terms, stumps, padded, scratch, out, *band)

    map_threads(run, bands(height, width, 1 << 14), threads)


def _reflected(length: int, padded: int) -> Array:
    """The index that stands at each place of an axis mirrored outwards, from RADIUS before its start."""
    place = np.arange(-RADIUS, padded - RADIUS) % (2 * length)
    return np.minimum(place, 2 * length - 1 - place)


FOLDED_ODD, VOTES, PASSES = RADIUS, SIZE, SIZE + 1  # rows of the scratch space, after the even folds


@helper
def _vertical_pass(scratch: Array, taps: Array, term: int, odd: bool, target: int, columns: int) -> None:
    folds = FOLDED_ODD * PITCH if odd else 0
    centre = np.float32(0) if odd else taps[term, 0]
    t1, t2, t3, t4 = taps[term, 1], taps[term, 2], taps[term, 3], taps[term, 4]
    t5, t6, t7, t8 = taps[term, 5], taps[term, 6], taps[term, 7], taps[term, 8]
    for x in range(0, columns, LANES):
        at = folds + x
        near = load(scratch, x) * centre + load(scratch, at + PITCH) * t1 + load(scratch, at + 2 * PITCH) * t2
        near = near + load(scratch, at + 3 * PITCH) * t3 + load(scratch, at + 4 * PITCH) * t4
        far = load(scratch, at + 5 * PITCH) * t5 + load(scratch, at + 6 * PITCH) * t6
        far = far + load(scratch, at + 7 * PITCH) * t7 + load(scratch, at + 8 * PITCH) * t8
        store(scratch, target + x, near + far)


@helper
def _fold(scratch: Array, at: int, step: int, sign: float) -> Vector:
    return load(scratch, at + step) + load(scratch, at - step) * sign


@helper
def _emit(response: Vector, stumps: Array, index: int, scratch: Array, x: int, out: Array, at: int, room: int) -> None:
    """Write a response at `at`, or the votes so far with this filter's added. `room` columns are left."""
    value = abs(response)
    if len(stumps):
        weight = zeros(np.float32) + stumps[index, 1]
        value = where(value < stumps[index, 0], 0 - weight, weight)
        if index:
            value += load(scratch, VOTES * PITCH + x)
        store(scratch, VOTES * PITCH + x, value)
    if room >= LANES:
        store(out, at, value)
    else:
        for k in range(room):
            out.flat[at + k] = lane(value, k)


@kernel
def _filter_rows(
    image: Array,
    rows: Array,
    columns: Array,
    vertical: Array,
    horizontal: Array,
    odd: Array,
    first: Array,
    stumps: Array,
    padded: Array,
    scratch: Array,
    out: Array,
    start: int,
    stop: int,
) -> None:
    height, width = image.shape
    for y in range(len(padded)):
        for x in range(len(columns)):
            padded[y, x] = image[np.uintp(rows[start + y]), np.uintp(columns[x])]
    for y in range(start, stop):
        centre = y - start + RADIUS
        for left in range(0, width, STRIP):
            span = min(STRIP, len(columns) - 2 * RADIUS - left)
            for x in range(0, span + 2 * RADIUS, LANES):
                store(scratch, x, load(padded, (centre, left + x)))
                for step in range(1, RADIUS + 1):
                    below, above = load(padded, (centre + step, left + x)), load(padded, (centre - step, left + x))
                    store(scratch, step * PITCH + x, below + above)
                    store(scratch, (FOLDED_ODD + step) * PITCH + x, below - above)
            for index in range(len(first) - 1):
                begin, end = first[index], first[index + 1]
                for term in range(begin, end):
                    target = (PASSES + term - begin) * PITCH
                    _vertical_pass(scratch, vertical, term, odd[term, 0], target, span + 2 * RADIUS)
                origin = ((0 if len(stumps) else index) * height + y) * width + left
                for x in range(0, span, BLOCK):
                    a = b = c = d = zeros(np.float32)
                    for term in range(begin, end):
                        at = (PASSES + term - begin) * PITCH + x + RADIUS
                        sign = np.float32(-1 if odd[term, 1] else 1)
                        if not odd[term, 1]:
                            tap = horizontal[term, 0]
                            a += load(scratch, at) * tap
                            b += load(scratch, at + LANES) * tap
                            c += load(scratch, at + 2 * LANES) * tap
                            d += load(scratch, at + 3 * LANES) * tap
                        for step in range(1, RADIUS + 1):
                            tap = horizontal.flat[term * (RADIUS + 1) + step]
                            a += _fold(scratch, at, step, sign) * tap
                            b += _fold(scratch, at + LANES, step, sign) * tap
                            c += _fold(scratch, at + 2 * LANES, step, sign) * tap
                            d += _fold(scratch, at + 3 * LANES, step, sign) * tap
                    for part, response in enumerate((a, b, c, d)):
                        column = x + part * LANES
                        _emit(response, stumps, index, scratch, column, out, origin + column, width - left - column)
