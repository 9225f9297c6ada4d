import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastintrinsic as fi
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


def test_bad_input_is_named(rng):
    log_odds, beta_y, beta_x = field(rng, 4, 5)
    with pytest.raises(ValueError, match="beta_y must have shape"):
        fi.propagate(log_odds, beta_x, beta_y)
    with pytest.raises(ValueError, match="between 0 and 1"):
        fi.propagate(log_odds, beta_y + 1, beta_x)
