import numpy as np
import pytest

import fastintrinsic as fi
from tests import scenes

PAINT = scenes.mottled()
Y, X = np.indices((192, 192))


@pytest.mark.parametrize("softness", [0.7, 4])
@pytest.mark.parametrize("two_paints", [False, True])
def test_a_loose_region_removes_its_shadow_and_nothing_else(softness, two_paints):
    paint = PAINT * np.where((two_paints & (Y > 100))[..., None], [0.4, 1, 1.2], 1)
    first, second = (scenes.smooth(np.hypot(X - x, Y - 96) < r, softness) for x, r in ((66, 36), (165, 16)))
    photo = fi.Image(paint * (1 - (first + second)[..., None] * [0.75, 0.68, 0.55]))
    region = np.hypot(X - 68, Y - 94) < 58
    found = fi.delight(photo, region=region).pixels
    assert (found[~region] == photo.pixels[~region]).all()
    for low, high in (
        (-1, 0.02),
        (0.02, 0.5),
        (0.5, 0.98),
        (0.98, 2),
    ):  # from the light, through the penumbra, to the umbra
        for half in Y < 96, Y > 104:
            part = region & half & (low < first) & (first <= high)
            assert scenes.color_step(found[part], paint[part]) < (0.15 if 0 < low < high < 1 else 0.1)


def grainy(side):
    grain = scenes.smooth(np.random.default_rng(0).normal(size=(side, side)), 1.2)
    return np.exp(0.6 * grain)[..., None] * [0.35, 0.25, 0.16], np.hypot(*(np.indices((side, side)) - side / 2))


@pytest.mark.parametrize(("side", "softness", "margin"), [(192, 2, 0), (512, 14, 45)], ids=["tight", "very soft"])
def test_a_shadow_on_grainy_ground_goes(side, softness, margin):
    paint, radius = grainy(side)
    shade = scenes.smooth(radius < side / 5, softness)
    found = fi.delight(fi.Image(paint * (1 - 0.7 * shade[..., None])), region=radius < side / 5 + margin).pixels
    assert scenes.color_step(found[shade > 0.99], paint[shade > 0.99]) < 0.1


def test_grain_is_not_taken_for_a_shadow():
    paint, radius = grainy(192)
    np.testing.assert_allclose(fi.delight(fi.Image(paint), region=radius < 60).pixels, paint, rtol=0.01)


def test_print_in_a_shadow_stays():
    paint = scenes.paint(scenes.text((192, 192), 16), [0.05] * 3, [0.7, 0.65, 0.6])
    shade = scenes.smooth(np.hypot(X - 96, Y - 96) < 45, 2)
    found = fi.delight(scenes.photo(paint, 1 - 0.7 * shade), region=np.hypot(X - 96, Y - 96) < 70).pixels
    assert np.abs(found - paint)[shade > 0.05].mean() < 0.05


def test_a_region_leaves_no_marks_on_brick():
    paint, shade = scenes.bricks(), scenes.smooth(np.hypot(X - 96, Y - 96) < 48, 1.5)
    found = fi.delight(
        fi.Image(paint * (1 - shade[..., None] * [0.75, 0.68, 0.55])), region=np.hypot(X - 96, Y - 96) < 70
    )
    error = np.abs(scenes.smooth(np.log(found.pixels / paint), 1.5))
    assert error.max() < 1  # a joint that is erased gives 1.45
    assert error.mean() < 0.03


def test_a_region_without_a_shadow_changes_little_and_bad_ones_are_named():
    photo, region = scenes.photo(PAINT, np.ones((192, 192))), np.hypot(X - 96, Y - 96) < 50
    assert np.abs(np.log(fi.delight(photo, region=region).pixels / PAINT)).mean() < 0.03
    assert fi.delight(photo[..., 0], region=region).pixels.shape == region.shape
    with pytest.raises(ValueError, match="no surroundings"):
        fi.delight(photo, region=X >= 0)
    with pytest.raises(ValueError, match="same size"):
        fi.delight(photo, region=region[1:])
    with pytest.raises(ValueError, match="only one"):
        fi.delight(photo, region=region, page=True)
