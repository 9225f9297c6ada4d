import numpy as np
import pytest
from scipy.special import expit

import fastintrinsic as fi
from fastintrinsic.kernels.trees.context import describe
from fastintrinsic.kernels.trees.shares import DOUBT, OUTSIDE_WEIGHT, describe_early, judge_derivatives, sample_features
from tests import scenes
from tests.reference import features as twin
from tests.reference import trees


@pytest.fixture(params=[(1, 1), (2, 9), (37, 70), (64, 128)], ids=str)
def scale(request):
    cut = np.s_[: request.param[0], : request.param[1]]
    image = scenes.patches() * scenes.mottled() * scenes.folds()[..., None] * 3
    inside = scenes.noise((192, 192), 5) > -1
    inside[0, 0] = True
    return [
        np.ascontiguousarray(plane, np.float32)
        for plane in (np.moveaxis(image[cut], 2, 0), np.log(scenes.folds())[cut], inside[cut])
    ]


def all_codes(planes, prior, inside):
    codes = sample_features(describe(planes, prior, inside, 2), inside, np.arange(2 * prior.size))
    return codes.reshape(-1, len(prior), 2, prior.shape[1])


@pytest.mark.parametrize("axis", [0, 1])
def test_features_match_their_twin(scale, axis):
    found, expected = all_codes(*scale)[:, :, axis], twin.features(*(plane.astype(float) for plane in scale), axis)[0]
    real = np.delete(np.abs(found.astype(int) - expected), -1, axis + 1)
    assert ((real > 1).sum(axis=(1, 2)) <= 0.005 * real[0].size).all()


def test_starting_before_the_prior_is_known_changes_no_bit(scale):
    planes, _, inside = scale
    stage, early = fi.shipped_model("boosted").stages[-1], describe_early(planes, inside)
    plain, resumed = describe(*scale, 1), describe(*scale, 2, early)
    early.softer[1:] = np.nan  # only the kept codes know of these now
    for expected, found in zip(*(judge_derivatives(c, inside, stage, True, 2) for c in (plain, resumed)), strict=True):
        np.testing.assert_array_equal(found, expected)


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("guided", [False, True])
def test_targets_and_weights_follow_from_the_trees(scale, axis, guided):
    _, prior, inside = scale
    stage, codes = fi.shipped_model("boosted").stages[-1], all_codes(*scale)[:, :, axis]
    scores = [trees.scores(codes, forest.features, forest.thresholds, forest.leaves) / 128 for forest in stage[:2]]
    assert (stage.share.scores(codes.reshape(len(codes), -1)) == scores[0].ravel()).all()
    scores[0] += 3 * prior * guided
    (share, trust), (g, s) = expit(scores), twin.features(*scale, axis)[1:]
    used = inside * np.roll(inside, -1, axis) > 0
    expected = (
        used * (share * g + (1 - share) * trust * s),
        np.where(used, 1 / (1 + share * (1 - share) * (g / DOUBT) ** 2), OUTSIDE_WEIGHT),
        share,
    )
    found = judge_derivatives(describe(*scale, 2), inside, stage, True, 2, *[3 * prior] * guided)[axis]
    np.testing.assert_allclose(found, np.delete(expected, -1, axis + 1), atol=1e-4)
