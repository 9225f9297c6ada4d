import numpy as np
import pytest
from PIL import Image

from fastintrinsic.kernels.edits.dye import Dye, dye
from tests.reference import dye as twin


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("soft", [False, True])
def test_dye_matches_its_twin(rng, channels, soft):
    pixels, shading = rng.random((2, 19, 29, channels), np.float32) + np.float32(0.01)
    cover = rng.random((19, 29), np.float32) if soft else np.asarray(Image.fromarray(rng.random((19, 29)) < 0.2))
    recipe = Dye(np.array([0.4, 0.2, 0.1]), np.array([0.1, 0.7, 0.3]), np.array([0.5, 0.6, 0.4]), 0.1, 1.0)
    expected = twin.dye(pixels, shading, cover, *recipe)
    np.testing.assert_allclose(dye(pixels, shading, cover, recipe, 2), expected, atol=2e-4)
