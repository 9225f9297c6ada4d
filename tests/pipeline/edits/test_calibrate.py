import numpy as np
import pytest

import fastintrinsic as fi
from tests import scenes

SHAPE = 256, 256
RADIUS = np.hypot(*(np.indices(SHAPE) - 128))


@pytest.mark.parametrize("known", [0.18, (0.5, 0.4, 0.3)])
def test_a_card_sets_scale_and_white_balance(known):
    card, paint = RADIUS < 16, scenes.mottled(SHAPE)
    paint[card] = known
    for lamp in (1, 0.75, 0.45), (0.2, 0.3, 0.4):
        light = np.broadcast_to(np.float32(lamp), paint.shape)
        guess = fi.Decomposition(*(np.float32(a) for a in (paint * light / 2, 2 + 0 * light, paint * light)))
        result = guess.calibrate(card, known)
        np.testing.assert_allclose(result.reflectance, paint, rtol=1e-4)
        np.testing.assert_allclose(result.shading, light, rtol=1e-4)


def test_calibration_keeps_the_product_and_the_mask_and_names_bad_cards():
    mask = RADIUS < 90
    result = fi.decompose(scenes.photo(scenes.patches(SHAPE)), mask=mask)
    bright = result.calibrate(RADIUS < 7, 0.95)
    np.testing.assert_allclose(bright.reflectance * bright.shading, result.image, atol=1e-5)
    assert bright.reflectance.max() <= 1
    assert (bright.reflectance[~mask] == 1).all()
    with pytest.raises(ValueError, match="outside the mask"):
        result.calibrate(RADIUS > 160, 0.18)
    with pytest.raises(ValueError, match="at most 1"):
        result.calibrate(mask, 18)
    with pytest.raises(ValueError, match="black"):
        fi.decompose(np.zeros(SHAPE, np.uint8)).calibrate(mask, 0.18)
