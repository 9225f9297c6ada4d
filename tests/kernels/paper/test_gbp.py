import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

import fastintrinsic as fi
from fastintrinsic.kernels.paper import gbp
from tests import scenes
from tests.reference import gbp as twin
from tests.reference import tappen


def field(rng, height, width, evidence=1.0, betas=(0.5, 0.9)):
    return (
        rng.uniform(-evidence, evidence, (height, width)),
        rng.uniform(*betas, (height - 1, width)),
        rng.uniform(*betas, (height, width - 1)),
    )


def enumerated(log_odds, beta_y, beta_x):
    states = np.array(list(itertools.product([0, 1], repeat=log_odds.size))).reshape(-1, *log_odds.shape)
    weights = np.exp((states * log_odds).sum((1, 2)))
    for axis, beta in (1, beta_y), (2, beta_x):
        weights *= np.where(np.diff(states, axis=axis), 1 - beta, beta).prod((1, 2))
    return np.einsum("s,syx->yx", weights, states) / weights.sum()


@pytest.mark.parametrize("name", ["moderate", "weak_evidence_strong_coupling", "contour"])
def test_matches_libdai(data, name):
    with np.load(data / "golden/gbp.npz") as golden:
        *inputs, expected = (golden[f"{name}/{key}"] for key in ("log_odds", "beta_y", "beta_x", "gbp"))
    assert np.abs(fi.propagate(*inputs) - expected).max() < 1e-3
    assert np.abs(fi.propagate(*inputs, tolerance=0) - expected).max() < 1e-5
    assert np.abs(twin.propagate(*inputs, 1500) - expected).max() < 1e-5


@given(st.sampled_from([(1, 1), (1, 11), (11, 1), (2, 2), (2, 5)]), st.sampled_from([1, 30]), st.integers(0, 99))
def test_is_exact_on_chains_squares_and_ladders(shape, evidence, seed):
    inputs = field(np.random.default_rng(seed), *shape, evidence, (0.01, 0.999))
    np.testing.assert_allclose(fi.propagate(*inputs, tolerance=0), enumerated(*inputs), atol=1e-5)


@pytest.mark.parametrize("shape", [(3, 3), (17, 33), (150, 250)])
def test_matches_parent_to_child_messages(rng, shape):
    inputs = field(rng, *shape, betas=(0.5, 0.8))
    assert np.abs(fi.propagate(*inputs, tolerance=0) - twin.propagate(*inputs, 150)).max() < 1e-4


@pytest.mark.parametrize("beta", [0, 0.001, 0.98, 0.999, 1])
@pytest.mark.parametrize("evidence", [0.01, 6, 30, 1e4])
def test_stays_finite_at_extremes(rng, evidence, beta):
    log_odds, *betas = field(rng, 24, 24, betas=(beta, beta))
    chances = fi.propagate(np.sign(log_odds) * evidence, *betas, tolerance=0)
    assert ((chances >= 0) & (chances <= 1)).all()


@pytest.mark.parametrize("name", ["bedroom.png", "graffiti.png", "dog.png"])
def test_default_labels_on_photographs_equal_the_converged_twin(data, name):
    linear = fi.read_image(data / "photos" / name).pixels[100:356:2, 100:356:2].astype(float)
    for inputs in tappen.fields(linear, scenes.classifiers()):
        assert np.mean((fi.propagate(*inputs) > 0.5) == (twin.propagate(*inputs, 600) > 0.5)) >= 0.999


def test_the_two_exact_methods_agree(rng):
    inputs = field(rng, 3, 4, betas=(0.1, 0.95))
    np.testing.assert_allclose(twin.exact_marginals(*inputs), enumerated(*inputs))


@pytest.mark.parametrize("tolerance", [0, 1e-3])
@pytest.mark.parametrize("betas", [(0.7, 0.95), (0.9, 0.99), (0.05, 0.3)])
@pytest.mark.parametrize("shape", [(9, 13), (13, 9), (6, 20), (20, 6)])
def test_strong_coupling_keeps_close_to_exact_marginals(rng, shape, betas, tolerance):
    fields = [field(rng, *shape, evidence, betas) for evidence in [0.35, 0.85] * 10]
    errors = [np.abs(fi.propagate(*f, tolerance=tolerance) - twin.exact_marginals(*f)).max() for f in fields]
    assert np.mean(errors) < 0.03
    assert max(errors) < 0.2


def test_a_strongly_coupled_patch_is_as_accurate_anywhere_in_a_large_field(rng):
    patch = field(rng, 9, 13, 0.5, (0.7, 0.95))
    log_odds, beta_y, beta_x = (
        np.tile(np.pad(part, [(0, 11 - part.shape[0]), (0, 15 - part.shape[1])], constant_values=0.5), (24, 16))
        for part in patch
    )
    one, two = (fi.propagate(log_odds, beta_y[:-1], beta_x[:, :-1], threads=threads) for threads in (1, 2))
    assert (one == two).all()
    assert np.abs(one.reshape(24, 11, 16, 15)[:, :9, :, :13] - twin.exact_marginals(*patch)[:, None]).max() < 0.05


@pytest.mark.parametrize("sweeps", [1, 5, 7, 200])
@pytest.mark.parametrize("shape", [(5, 40), (72, 500), (151, 470)])
def test_bands_and_rounds_of_sweeps_change_nothing(rng, monkeypatch, shape, sweeps):
    inputs = field(rng, *shape)
    monkeypatch.setattr(gbp, "CACHED_NODES", 0)
    found = fi.propagate(*inputs, max_iterations=sweeps, threads=2)
    monkeypatch.setattr(gbp, "bands", lambda rows, *_: [(0, rows)])
    monkeypatch.setattr(gbp, "ROUND", 1)
    assert (found == fi.propagate(*inputs, max_iterations=sweeps, threads=1)).all()


@pytest.mark.parametrize("sweeps", [0, 1, 2, 3, 7, 8, 9, 200])
def test_all_the_evidence_is_in_however_few_the_sweeps(rng, sweeps):
    log_odds, *betas = field(rng, 7, 40, 4, (0.5, 0.5))
    np.testing.assert_allclose(fi.propagate(log_odds, *betas, max_iterations=sweeps), expit(log_odds), atol=1e-6)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("place", [(0, 0), (2, 15), (3, 16), (5, 31), (6, 32)])
def test_a_lone_link_is_not_skipped(rng, axis, place):
    log_odds, *betas = field(rng, 8, 34, 2, (0.5, 0.5))
    betas[axis][place] = 0.9
    y, x = place
    pair = np.s_[y : y + 2 - axis, x : x + 1 + axis]
    expected = expit(log_odds)
    expected[pair] = enumerated(log_odds[pair], *(np.full(np.diff(log_odds[pair], axis=k).shape, 0.9) for k in (0, 1)))
    np.testing.assert_allclose(fi.propagate(log_odds, *betas), expected, atol=1e-5)


def test_bad_input_is_named(rng):
    log_odds, beta_y, beta_x = field(rng, 4, 5)
    with pytest.raises(ValueError, match="beta_y must have shape"):
        fi.propagate(log_odds, beta_x, beta_y)
    with pytest.raises(ValueError, match="between 0 and 1"):
        fi.propagate(log_odds, beta_y + 1, beta_x)
