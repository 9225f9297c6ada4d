import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastintrinsic as fi
from fastintrinsic.kernels.paper.filters import separate, stump_votes
from tests.reference import filters as twin


def test_the_bank_holds_216_distinct_filters_that_ignore_constants():
    bank = fi.filter_bank().reshape(216, 17 * 17)
    units = bank / np.linalg.norm(bank, axis=1, keepdims=True)
    assert np.abs(bank.sum(axis=1)).max() < 1e-12
    assert np.abs(np.triu(units @ units.T, 1)).max() < 1 - 1e-6


def test_every_bank_filter_matches_scipy(rng):
    image = rng.random((30, 41))
    assert np.abs(fi.filter_responses(image, fi.filter_bank()) - twin.responses(image, fi.filter_bank())).max() < 1e-5


@given(st.integers(1, 40), st.sampled_from([1, 2, 7, 8, 31, 33, 257, 300]), st.integers(0, 99))
def test_any_filter_on_any_shape_matches_scipy(height, width, seed):
    rng = np.random.default_rng(seed)
    image, filters = rng.random((height, width)), rng.normal(size=(2, 17, 17)) / 17
    filters[1] *= seed % 2
    expected = twin.responses(np.pad(image, 8, "symmetric"), filters)[:, 8:-8, 8:-8]
    assert np.abs(fi.filter_responses(image, filters) - expected).max() < 1e-5


def test_fused_votes_match_thresholded_responses(rng):
    image, filters = rng.random((70, 300), np.float32), fi.filter_bank()[::25]
    thresholds, weights = np.median(twin.responses(image, filters), axis=(1, 2)), rng.normal(size=len(filters))
    votes = stump_votes(image, separate(filters), thresholds, weights, 2)
    assert np.mean(np.abs(votes - twin.votes(image, filters, thresholds, weights)) > 1e-5) < 1e-3


@pytest.mark.parametrize(
    ("image", "filters", "cause"),
    [
        (np.ones((4, 4, 3)), np.ones((1, 17, 17)), "shape"),
        (np.ones((4, 4)), np.ones((1, 9, 9)), "shape"),
        (np.full((4, 4), np.nan), np.ones((1, 17, 17)), "NaN"),
        (np.ones((0, 4)), np.ones((1, 17, 17)), "empty"),
    ],
)
def test_bad_input_is_named(image, filters, cause):
    with pytest.raises(ValueError, match=cause):
        fi.filter_responses(image, filters)
