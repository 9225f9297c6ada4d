"""The building blocks. A private one is imported in its own test, so that a change to it costs only that row."""

from functools import partial

import lightgbm
import numpy as np
import pytest
from sklearn.ensemble import AdaBoostClassifier

import fastintrinsic as fi
from bench import peers
from bench.photos import STANDARD
from bench.speed import inputs, workloads
from bench.speed.clock import seconds
from bench.speed.workloads import derivatives, gray
from fastintrinsic.kernels.runtime.threads import thread_count
from tests import scenes
from tests.reference import gbp


def filter_peers(image, filters):
    return {
        "OpenCV filter2D": partial(peers.filter2d, image, filters),
        "OpenCV sepFilter2D": partial(peers.sep_filter2d, image, peers.factors(filters)),
        "a shared FFT": partial(peers.shared_fft, image, *peers.spectra(filters, image.shape)),
    }


@pytest.mark.parametrize("size", STANDARD)
def test_filter_responses(race, size):
    image, filters = gray(size), np.random.default_rng(0).choice(fi.filter_bank(), 20, replace=False)
    rivals = filter_peers(image, filters)
    for rival in rivals.values() if size == "256x256" else ():
        np.testing.assert_allclose(rival(), fi.filter_responses(image, filters), atol=1e-5)
    race("`filter_responses`, 20 filters", size, partial(fi.filter_responses, image, filters), rivals)


@pytest.mark.parametrize("size", ["256x256", "1080p"])
def test_fused_classifier(race, size):
    from fastintrinsic.kernels.paper.filters import separate, stump_votes

    image = gray(size)
    filters, thresholds, shares = map(np.concatenate, zip(*scenes.classifiers(), strict=True))
    terms = separate(filters)

    def voting(responses):
        return lambda: sum(
            (response >= t) * np.float32(2 * s)
            for response, t, s in zip(responses(), np.float32(thresholds), shares, strict=True)
        )

    rivals = {name: voting(rival) for name, rival in filter_peers(image, filters).items()}
    race(
        "grey classifier, 20 stumps",
        size,
        lambda threads=None: stump_votes(image, terms, thresholds, shares, thread_count(threads)),
        rivals,
    )


@pytest.mark.parametrize("peer", ["scikit-learn", "LightGBM"])
def test_adaboost(race, peer):
    from fastintrinsic.training.paper import draw_samples

    samples = draw_samples(np.random.default_rng(1), 2200, 90)
    features, labels = samples.responses(), samples.labels
    rivals = {
        "scikit-learn": lambda: AdaBoostClassifier(n_estimators=10).fit(features, labels),
        "LightGBM": lambda: lightgbm.train(
            {"objective": "binary", "num_leaves": 2, "verbose": -1}, lightgbm.Dataset(features, labels > 0), 10
        ),
    }
    ours = partial(fi.train_adaboost, features, labels)
    race("`train_adaboost`, 10 rounds", "2200x216", ours, {peer: rivals[peer]}, serial=peer == "scikit-learn")


@pytest.mark.parametrize(("size", "tolerance"), [("256x256", 0), ("256x256", 1e-3), ("1080p", 1e-3), ("12 MP", 1e-3)])
def test_propagate(race, size, tolerance):
    field = inputs.field(size)
    ours, rivals = partial(fi.propagate, *field, tolerance=tolerance), {}
    if not tolerance:
        twin = partial(gbp.propagate, *field, dtype=np.float32)
        assert np.abs(ours() - twin()).mean() < 1e-3  # they reach one fixed point
        rivals = {"NumPy twin, 200 sweeps": twin}
    race(f"`propagate`, {'default stopping' if tolerance else '200 sweeps'}", size, ours, rivals, serial=True)


@pytest.mark.parametrize("size", STANDARD)
def test_integrate_rectangle(race, size):
    changes = derivatives(gray(size))
    race(
        "`integrate`, rectangle",
        size,
        partial(fi.integrate, *changes),
        {"SciPy's cosine transform": partial(peers.cosine_transform, *changes)},
    )


@pytest.mark.parametrize("size", ["512x512", "1009x1013", "1080p", "12 MP"])
@pytest.mark.parametrize("kind", ["object mask", "weights 1e-4 to 1"])
def test_integrate(race, kind, size):
    masked = kind == "object mask"
    ours, rivals = workloads.integrate(size, masked), {}
    if size == "512x512" or (size == "1080p" and masked):
        exact = ours(tolerance=2e-5)
        assert (ours() - exact).std() < 1e-3 * exact.std()
        runs = 3 if size == "512x512" and masked else 1
        time = min(peers.amg_seconds(exact, *ours.args, **ours.keywords) for _ in range(runs))
        rivals = {"PyAMG" if time < peers.PATIENCE else "PyAMG, stopped before it got there": time}
    large = size == "12 MP"
    race(
        f"`integrate`, {kind}",
        size,
        ours,
        rivals,
        threaded=not large,
        traced=masked or not large,
        warm=large,
        serial=True,
    )


def test_tree_training(race):
    """LightGBM's trees are free to differ from node to node, so they fit more in a round than ours."""
    from fastintrinsic.kernels.trees.growth import TreeGrower

    rng = np.random.default_rng(0)
    codes = rng.integers(128, size=(57, 1_000_000), dtype=np.int8)
    signal = np.tanh(codes[:8] / 32 - 2)
    labels = (rng.logistic(size=codes.shape[1]) < signal.sum(axis=0) + signal[0] * signal[1] * 2).astype(np.float32)
    rows = np.ascontiguousarray(codes.T, np.float32)

    def ours(threads=None):
        grower, scores = TreeGrower(codes, 6, thread_count(threads)), np.zeros_like(labels)
        slopes = np.empty((len(labels), 2), np.float32)
        for _ in range(30):
            chances = 1 / (1 + np.exp(-scores))
            slopes[:, 0], slopes[:, 1] = chances - labels, chances * (1 - chances)
            scores += np.float32(0.4 * grower.grow(slopes).leaves).take(grower.leaf_of)
        return scores

    def theirs():
        settings = {
            "objective": "binary",
            "max_depth": 6,
            "num_leaves": 64,
            "learning_rate": 0.4,
            "max_bin": 128,
            "verbose": -1,
        }
        return lightgbm.train(settings, lightgbm.Dataset(rows, labels), 30)

    boosters = []
    rivals = {"LightGBM": seconds(lambda: boosters.append(theirs()))}
    losses = [
        np.mean(np.logaddexp(0, scores) - labels * scores)
        for scores in (ours(), boosters[0].predict(rows, raw_score=True))
    ]
    assert losses[0] < 1.02 * losses[1]
    race("tree training, 30 of depth 6", "1M x 57", ours, rivals, threaded=False, traced=False, warm=True)
