"""The trees' fused kernel: features, trees, then a target and a weight for every derivative.

With g the derivative of log brightness and s that of the coarser scale's log shading,

    target = share * g + (1 - share) * trust * s
    weight = 1 / (1 + share * (1 - share) * (g / DOUBT)^2)

where `share` and `trust` are the logistic functions of two forests' scores. The network's log odds of
shading, if there are any, are added to the first.
"""

from typing import NamedTuple

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.runtime.elementary import logistic
from fastintrinsic.kernels.runtime.jit import kernel
from fastintrinsic.kernels.runtime.memory import empty
from fastintrinsic.kernels.runtime.prefetch import prefetch
from fastintrinsic.kernels.runtime.simd import (
    BYTE_LANES,
    LANES,
    cast,
    load,
    load_some,
    store,
    store_some,
    where,
    whole_vectors,
)
from fastintrinsic.kernels.runtime.threads import run_bands
from fastintrinsic.kernels.trees.context import CELL, MARGIN, PRIOR, Context, describe
from fastintrinsic.kernels.trees.features import (
    CELL_FEATURES,
    FEATURES,
    PICTURE_FEATURES,
    SURROUNDINGS,
    cell_features,
    narrow,
    picture_features,
    prior_features,
    step,
)
from fastintrinsic.kernels.trees.forest import BLOCK, LEAF_UNIT, NO_FOREST, Forest, score

DOUBT = 0.045
OUTSIDE_WEIGHT = 3e-3  # so that shading runs on smoothly past a mask
NO_ODDS = np.zeros((0, 0), np.float32)


class Stage(NamedTuple):
    share: Forest
    trust: Forest
    pull: float  # the weight that holds each pixel to the coarser scale's shading


def judge_derivatives(
    context: Context, inside: Array, stage: Stage, explain: bool, threads: int, odds: Array = NO_ODDS
) -> tuple[Array, Array]:
    """For the vertical and the horizontal derivatives: planes of targets, weights and, to `explain`, shares."""
    height, width = inside.shape
    outs = (empty((2 + explain, height - 1, width), np.float32), empty((2 + explain, height, width - 1), np.float32))
    _run(context, inside, odds, stage, outs, np.zeros(0, np.int64), threads)
    return outs


def sample_features(context: Context, inside: Array, picks: Array) -> Array:
    """The (FEATURES, n) codes of some derivatives, given as sorted flat indices into (H, 2 axes, W)."""
    nothing = np.empty((0, 0, 0), np.float32)
    return _run(context, inside, NO_ODDS, Stage(NO_FOREST, NO_FOREST, 0), (nothing, nothing), picks, 1)


def describe_early(planes: Array, inside: Array) -> Context:
    """What can be done before the prior is known, on one thread. `describe` finishes it."""
    height, width = inside.shape
    kept = empty((height, 2, -(-width // BYTE_LANES), PICTURE_FEATURES, BYTE_LANES), np.int8)
    context = describe(planes, inside, inside, 1)._replace(kept=kept)  # any prior will do
    sample_features(context, inside, np.zeros(0, np.int64))
    return context


def _run(
    context: Context, inside: Array, odds: Array, stage: Stage, outs: tuple[Array, ...], picks: Array, threads: int
) -> Array:
    height, width = inside.shape
    pitch = whole_vectors(width, BLOCK) | BLOCK  # an odd number of cache lines keeps rows out of each other's way
    forests = tuple((forest.features, forest.tables) for forest in (stage.share, stage.trust))
    picked = np.empty((FEATURES, len(picks)), np.int8)

    def run(start: int, stop: int) -> None:
        codes = empty((FEATURES, pitch), np.int8)
        scratch = (
            codes,
            codes.view(np.int32),
            empty((FEATURES, BYTE_LANES), np.int32),
            np.empty((2 * SURROUNDINGS, pitch), np.float32),
            np.empty((2, pitch), np.int16),
        )
        first = np.searchsorted(picks, 2 * CELL * start * width) if len(picks) else 0
        _judge(
            *context,
            inside,
            odds,
            forests,
            *scratch,
            outs,
            picks,
            int(first),
            picked,
            CELL * start,
            min(CELL * stop, height),
        )

    run_bands(run, (context.near.shape[1], 8 * CELL * width), threads)
    return picked


@kernel
def _judge(
    sharp: Array,
    soft: Array,
    softer: Array,
    near: Array,
    far: Array,
    kept: Array,
    inside: Array,
    odds: Array,
    forests: tuple[tuple[Array, Array], ...],
    codes: Array,
    words: Array,
    staged: Array,
    around: Array,
    scores: Array,
    outs: tuple[Array, ...],
    picks: Array,
    pick: int,
    picked: Array,
    start: int,
    stop: int,
) -> None:
    """A run without `outs` fills `kept`, unless that is empty, and a run with them reads it."""
    width, last = inside.shape[1], CELL_FEATURES + PICTURE_FEATURES
    known = len(kept) > 0 and len(outs[1]) > 0
    for y in range(start, stop):
        for wide in range(2 if y % CELL == 0 else 0):
            cell_features(far if wide else near, wide, y // CELL, words, around)
        for axis in range(2):
            for x in range(0, width, BYTE_LANES):
                columns = range(x, min(x + BYTE_LANES, width), LANES)
                if not known:
                    picture_features(sharp, soft, softer, around, y, axis, columns, staged)
                prior_features(sharp, soft, softer, y, axis, columns, staged)
                narrow(staged, codes, x, range(last if known else CELL_FEATURES, FEATURES))
                for k in range(PICTURE_FEATURES if len(kept) else 0):
                    place = (((2 * y + axis) * kept.shape[2] + x // BYTE_LANES) * PICTURE_FEATURES + k) * BYTE_LANES
                    if known:
                        prefetch(kept, place + 2 * PICTURE_FEATURES * BYTE_LANES)
                        store(codes, (CELL_FEATURES + k, x), load(kept, place))
                    else:
                        store(kept, place, load(codes, (CELL_FEATURES + k, x)))
            while pick < len(picks) and picks[pick] < (2 * y + axis + 1) * width:
                for k in range(FEATURES):
                    picked[k, pick] = codes[k, picks[pick] % width]
                pick += 1
            out = outs[axis]
            if y >= out.shape[1]:
                continue
            for k in range(2):
                score(codes, forests[k][0], forests[k][1], scores[k], width)
            along = 1 if axis else sharp.shape[2]
            for x in range(0, out.shape[2], LANES):
                at, count = (y + MARGIN) * sharp.shape[2] + x + MARGIN, out.shape[2] - x
                vote = cast(load(scores, (0, x)), np.float32) * LEAF_UNIT
                share = logistic(vote + load_some(odds, (y, x), count) if len(odds) else vote)
                trust = logistic(cast(load(scores, (1, x)), np.float32) * LEAF_UNIT)
                g, s = step(sharp, at, along, 0), step(sharp, at + PRIOR * sharp.shape[1] * sharp.shape[2], along, 0)
                used = load_some(inside, (y, x), count) * load_some(inside, (y + 1 - axis, x + axis), count) > 0
                store_some(out, (0, y, x), count, where(used, share * g + (1 - share) * trust * s, 0))
                store_some(
                    out,
                    (1, y, x),
                    count,
                    where(used, 1 / (1 + share * (1 - share) * g * g * DOUBT**-2), OUTSIDE_WEIGHT),
                )
                if len(out) > 2:
                    store_some(out, (2, y, x), count, share)
