import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastintrinsic as fi
from tests.reference import filters as twin


@given(st.integers(1, 40), st.integers(1, 5), st.sampled_from([1, 3, 1000]), st.integers(0, 999))
def test_stumps_match_brute_force_with_ties(count, dimensions, levels, seed):
    rng = np.random.default_rng(seed)
    features, labels = rng.integers(levels, size=(count, dimensions)) / 4, rng.choice([-1, 1], count)
    model = fi.train_adaboost(features, labels, 4)
    found = np.column_stack([model.features, model.thresholds, model.signs, model.weights])
    np.testing.assert_allclose(found, twin.adaboost(features, labels, 4), atol=1e-8)


def test_the_vote_lies_between_minus_one_and_one_and_learns(rng):
    features = rng.random((3000, 100), np.float32)
    labels = np.where(features[:, 3] + features[:, 77] > 1, 1, -1)
    votes = fi.train_adaboost(features, labels, 30).decision_function(features)
    assert np.abs(votes).max() <= 1
    assert np.mean(np.sign(votes) == labels) > 0.93


def test_neighbouring_floats_can_be_parted():
    features = np.array([[1.0], [np.nextafter(1.0, 2)]])
    assert fi.train_adaboost(features, [-1, 1]).decision_function(features).tolist() == [-1, 1]


def test_labels_must_be_signs():
    with pytest.raises(ValueError, match="-1 or 1"):
        fi.train_adaboost(np.eye(2), [0, 1])
