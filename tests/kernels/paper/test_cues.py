import numpy as np
import pytest
from scipy.special import expit

from fastintrinsic.kernels.paper import cues
from tests.reference import tappen as twin

PUBLISHED = -1.2, 1.62, 2.3


@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("shape", [(2, 2), (3, 9), (21, 37)])
def test_links_by_likeness_match_their_twin(rng, shape, axis):
    gray = rng.random(shape, np.float32)
    found = cues.compatibilities(gray, axis, PUBLISHED, 2, by_likeness=True)
    for beta, expected in zip(found, twin.compatibilities(gray, axis, by_likeness=True), strict=True):
        np.testing.assert_allclose(beta, expected, atol=1e-5)


@pytest.mark.parametrize(("step", "z"), [(0.015, 0), (0.04, 2.3 + 0.162), (0.4, 2.3 + 1.62), (1, 2.3 + 1.62)])
def test_the_gradient_is_normalised_before_the_threshold_and_equation_16(step, z):
    edge = np.repeat(np.float32([0, step]), 4)[:, None] * np.ones(8, np.float32)
    np.testing.assert_allclose(cues.compatibilities(edge, 0, PUBLISHED, 1)[1][3], expit(z), atol=1e-4)


def test_likeness_links_an_edge_along_itself_and_not_to_the_shading_beside_it():
    edge = np.float32(0.02 * np.arange(8) + 0.5 * (np.arange(8) > 3))[:, None] * np.ones(8, np.float32)
    across, along = cues.compatibilities(edge, 0, PUBLISHED, 1, by_likeness=True)
    assert along[3].min() > 0.95
    assert (across[2:4] == 0.5).all()
