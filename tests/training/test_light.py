"""Made-up light and reliefs, against what can be worked out by hand."""

import numpy as np
import pytest

from fastintrinsic.training.scenes import light, reliefs
from fastintrinsic.training.scenes.dice import Dice

SIZE = 64


@pytest.mark.parametrize("soft", [False, True])
def test_a_shadow_darkens_its_shape_and_leaves_the_rest(soft):
    shape = np.zeros((2 * SIZE, 2 * SIZE), np.float32)
    shape[:, :40] = 1
    left = np.array([light.cast_shadow(Dice(seed), shape, soft) for seed in range(20)])
    assert (left > 0).all()
    assert (left[..., :8].mean(axis=(1, 2, 3)) < 0.95).all()
    np.testing.assert_allclose(np.median(left[..., -8:], axis=(1, 2, 3)), 1, atol=0.01)


@pytest.mark.parametrize(("deviation", "paint"), [(0.8 * light.EVEN, 1), (1.2 * light.UNEVEN, 0)])
def test_a_faint_falloff_is_paint_and_a_strong_one_is_light(deviation, paint):
    ramp = np.linspace(-1, 1, SIZE) * np.ones((3, SIZE, 1))
    falloff = np.exp(ramp * deviation / ramp.std())
    np.testing.assert_allclose(light.faint_part(falloff), falloff**paint)


def test_sheen_shows_most_on_dark_paint():
    even = np.ones((3, SIZE, SIZE), np.float32)
    dark, pale = (light.with_sheen(Dice(0), even * level, even) for level in (0.02, 0.8))
    assert (dark > pale).all()
    assert (pale > 1).all()


def test_shade_takes_on_the_color_nearby_and_full_light_does_not():
    shading = np.ones((3, SIZE, SIZE), np.float32)
    shading[..., : SIZE // 2] = 0.1
    red = np.float32([0.8, 0.2, 0.2])[:, None, None] * np.ones_like(shading)
    bounced = light.with_bounced_color(Dice(0), red, shading)
    np.testing.assert_allclose(bounced[..., -1], 1, atol=1e-5)
    assert (bounced[0, :, 0] > bounced[2, :, 0]).all()


def test_a_block_is_lit_on_top_and_shades_the_ground_on_one_side():
    height = np.pad(np.full((8, 8), 4, np.float32), 28)
    for seed in range(10):
        lit = reliefs._sunlit(Dice(seed), height)
        np.testing.assert_allclose(lit[29:35, 29:35], 1, atol=1e-5)
        np.testing.assert_allclose(lit[[0, -1]], 1, atol=1e-5)
        shade = (lit == 0) & (np.hypot(*np.gradient(height)) == 0)
        assert shade.any()
        assert not (shade & shade[::-1, ::-1]).any()


def test_reliefs_are_finite_and_never_black():
    gray = np.full((3, SIZE, SIZE), 0.4, np.float32)
    for dice in map(Dice, range(20)):
        for layer in reliefs.bumps(dice, SIZE), reliefs.facets(dice, SIZE), *reliefs.strewn(dice, gray):
            assert layer.shape == gray.shape
            assert np.isfinite(np.log(layer)).all()
