"""How close each kernel comes to one core's arithmetic or memory limit, both measured here."""

import timeit

import numba
import numpy as np

import fastintrinsic as fi
from bench.photos import photo
from fastintrinsic.kernels.imaging import layers, pyramid, tones
from fastintrinsic.kernels.paper import filters
from fastintrinsic.kernels.runtime.simd import load, store
from fastintrinsic.kernels.solver.multigrid import Multigrid
from fastintrinsic.kernels.solver.system import System
from fastintrinsic.kernels.trees import context, shares
from fastintrinsic.kernels.trees.growth import TreeGrower

ROUNDS = 2_000_000
NETWORK_OPERATIONS = 1.19e9  # at 256x256, by PyTorch's FlopCounterMode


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


def measure():
    """FLOP/s, bytes/s, and for each kernel the limit that binds it and the share reached.

    Operations and bytes are counted by hand from the kernels, each array once. A division counts as 7.
    """
    values, source = np.full(32, 0.5, np.float32), np.ones(1 << 26, np.float32)
    target = source.copy()
    arithmetic = 160 * ROUNDS / seconds(lambda: _multiply_adds(values))
    bandwidth = 2 * source.nbytes / seconds(lambda: np.copyto(target, source))

    codes = photo("1080p")
    count, shape = codes[..., 0].size, codes.shape[:2]
    pixels = (codes / np.float32(255)) ** 2
    planes, ones = np.moveaxis(pixels, 2, 0).copy(), np.ones(shape, np.float32)
    gray, terms = planes[1], filters.separate(fi.filter_bank()[::11])
    stage, described = fi.shipped_model("boosted").stages[-1], context.describe(planes, gray, ones, 1)
    trees = len(stage.share.leaves) + len(stage.trust.leaves)
    grid = Multigrid(System(gray[1:], gray[:, 1:].copy(), ones[1:], ones[:, 1:].copy()), None, 1)
    field = gray[:256, :256] - 0.3, np.full((255, 256), 0.7, np.float32), np.full((256, 255), 0.7, np.float32)
    table = np.random.default_rng(0).integers(128, size=(57, 1 << 20), dtype=np.int8)
    grower, slopes = TreeGrower(table, 1, 1), np.ones((1 << 20, 2), np.float32)
    network, inputs = fi.shipped_model("network"), np.full((5, 256, 256), 0.5, np.float32)
    kernels = {  # the call, its operations, its bytes
        "the network, on ONNX Runtime": (lambda: network.run(inputs), NETWORK_OPERATIONS, 0),
        "filter votes": (
            lambda: filters.stump_votes(gray, terms, np.ones(20), np.ones(20), 1),
            count * 44 * len(terms.odd),
            count * 8,
        ),
        "GBP": (lambda: fi.propagate(*field, tolerance=0, threads=1), 256**2 * 200 * (150 + 20 * 7), 0),
        "multigrid step": (lambda: grid.step(0.0, 0.0), count * 90, count * 130),
        # A tree is 26 instructions on 32 bytes, which is the time of 13 float operations for each sample.
        "features and trees": (
            lambda: shares.judge_derivatives(described, ones, stage, False, 1),
            2 * count * (650 + 13 * trees),
            count * 68,
        ),
        "tree histograms": (lambda: grower.grow(slopes), 0, table.size * 17),
        "blur": (lambda: pyramid.blur(planes, 2.4, 1, 5), 3 * count * 32, count * 24),
        "decoding table": (lambda: tones.apply_table(codes, ones.ravel()[:256], 1), 0, count * 15),
        "compose": (lambda: layers.compose(pixels, gray[None], 1.0, None, 1), count * 50, count * 40),
    }
    rows = []
    for name, (call, operations, traffic) in kernels.items():
        bound, least = max(
            ("arithmetic", operations / arithmetic), ("memory", traffic / bandwidth), key=lambda pair: pair[1]
        )
        rows.append((name, bound, least / seconds(call)))
    return arithmetic, bandwidth, rows
