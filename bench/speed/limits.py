"""How close each kernel comes to one core's arithmetic or memory limit, both measured here.

Each entry of KERNELS gives a call, its operations and its bytes, which are counted by hand, each array once. A
division counts as 7. An entry imports what is private itself, so that a change to a kernel costs only its own row.
"""

import timeit
import traceback
from functools import partial

import numba
import numpy as np

import fastintrinsic as fi
from bench.photos import photo
from fastintrinsic.kernels.runtime.simd import load, store

ROUNDS = 2_000_000
PIXELS = 1080 * 1920
NETWORK_OPERATIONS = 1.10e9  # of the exported graph at 256x256, by PyTorch's FlopCounterMode


@numba.njit(fastmath=True)
def _multiply_adds(values):
    """Ten independent chains keep both of a core's units busy."""
    a, b, c, d, e = load(values, 0), load(values, 1), load(values, 2), load(values, 3), load(values, 4)
    f, g, h, i, j = load(values, 5), load(values, 6), load(values, 7), load(values, 8), load(values, 9)
    k = load(values, 10)
    for _ in range(ROUNDS):
        a, b, c, d, e = a * k + k, b * k + k, c * k + k, d * k + k, e * k + k
        f, g, h, i, j = f * k + k, g * k + k, h * k + k, i * k + k, j * k + k
    store(values, 0, (a + b + c + d + e + f + g + h + i + j) * 0 + k)


def seconds(function):
    return min(timeit.repeat(function, number=1, repeat=4))


def planes():
    return np.moveaxis((photo("1080p") / np.float32(255)) ** 2, 2, 0).copy()


def network():
    return partial(fi.shipped_model("network").run, np.full((5, 256, 256), 0.5, np.float32)), NETWORK_OPERATIONS, 0


def filter_votes():
    from fastintrinsic.kernels.paper.filters import separate, stump_votes

    terms = separate(fi.filter_bank()[::11])
    return (
        partial(stump_votes, planes()[1], terms, np.ones(20), np.ones(20), 1),
        PIXELS * 44 * len(terms.odd),
        PIXELS * 8,
    )


def propagation():
    field = planes()[1, :256, :256] - 0.3, np.full((255, 256), 0.7, np.float32), np.full((256, 255), 0.7, np.float32)
    return partial(fi.propagate, *field, tolerance=0, threads=1), 256**2 * 200 * (150 + 20 * 7), 0


def multigrid():
    """Twenty steps on weights that need more. Their set-up is timed, but not counted."""
    from fastintrinsic.kernels.solver.solve import solve_roughly

    targets = [np.diff(np.log(planes()[1] + 0.003), axis=axis) for axis in (0, 1)]
    weights = [np.maximum(1e-4 / (target**2 / 4 + 1e-4), 1e-4) for target in targets]
    system = fi.System(*(target.clip(-0.1, 0.1) for target in targets), *weights)
    return partial(solve_roughly, system, 1, 20), 20 * PIXELS * 90, 20 * PIXELS * 130


def trees():
    """A tree is 26 instructions on 32 bytes, which is the time of 13 float operations for each sample."""
    from fastintrinsic.kernels.trees.context import describe
    from fastintrinsic.kernels.trees.shares import judge_derivatives

    stage, ones = fi.shipped_model("boosted").stages[-1], np.ones_like(planes()[1])
    call = partial(judge_derivatives, describe(planes(), planes()[1], ones, 1), ones, stage, False, 1)
    return call, 2 * PIXELS * (650 + 13 * (len(stage.share.leaves) + len(stage.trust.leaves))), PIXELS * 68


def histograms():
    from fastintrinsic.kernels.trees.growth import TreeGrower

    table = np.random.default_rng(0).integers(128, size=(57, 1 << 20), dtype=np.int8)
    return partial(TreeGrower(table, 1, 1).grow, np.ones((1 << 20, 2), np.float32)), 0, table.size * 17


def blurring():
    from fastintrinsic.kernels.imaging.pyramid import blur

    return partial(blur, planes(), 2.4, 1, 5), 3 * PIXELS * 32, PIXELS * 24


def decoding():
    """Without strength, `delight` only decodes."""
    return partial(fi.delight, photo("1080p"), strength=0, threads=1), 0, PIXELS * 15


def composing():
    from fastintrinsic.kernels.imaging.layers import compose

    return partial(compose, np.moveaxis(planes(), 0, 2).copy(), planes()[:1], 1.0, None, 1), PIXELS * 50, PIXELS * 40


KERNELS = {
    "the network, on ONNX Runtime": network,
    "filter votes": filter_votes,
    "GBP": propagation,
    "multigrid steps, with their set-up": multigrid,
    "features and trees": trees,
    "tree histograms": histograms,
    "blur": blurring,
    "decoding table": decoding,
    "compose": composing,
}


def measure():
    """FLOP/s, bytes/s, and for each kernel that runs, the limit that binds it and the share reached."""
    values, source = np.full(32, 0.5, np.float32), np.ones(1 << 26, np.float32)
    target = source.copy()
    arithmetic = 160 * ROUNDS / seconds(lambda: _multiply_adds(values))
    bandwidth = 2 * source.nbytes / seconds(lambda: np.copyto(target, source))
    rows = []
    for name, prepare in KERNELS.items():
        try:
            call, operations, traffic = prepare()
            least, bound = max((operations / arithmetic, "arithmetic"), (traffic / bandwidth, "memory"))
            rows.append((name, bound, least / seconds(call)))
        except Exception:
            traceback.print_exc()
    return arithmetic, bandwidth, rows
