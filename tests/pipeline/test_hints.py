import numpy as np
import pytest

import fastintrinsic as fi
from fastintrinsic.methods.base import WorkingImage
from fastintrinsic.pipeline.hints import apply_hints
from tests import scenes

SHAPE = 256, 256


def dabs(*places, radius=7):
    y, x = np.indices(SHAPE)
    return sum(np.hypot(y - row, x - column) < radius for row, column in places)


@pytest.mark.parametrize("paint", [scenes.mottled(SHAPE), np.full((*SHAPE, 3), 0.6)], ids=["textured", "plain"])
def test_dabs_in_sun_and_shade_remove_a_shadow_s_whole_step(method, paint):
    light = 0.15 + 0.85 * scenes.shadow(SHAPE, 0.5)
    image = scenes.photo(paint, light)
    hinted = fi.decompose(image, method=method, hints=fi.Hints(same_material=dabs((60, 200), (200, 60), (100, 30))))
    sun, shade = light > 0.999, light < 0.151
    error = scenes.log_gray(hinted.reflectance) - scenes.log_gray(paint)
    assert abs(error[sun].mean() - error[shade].mean()) < 0.15


def test_strokes_of_even_light_take_grey_paint_out_of_the_shading():
    paint = scenes.paint(scenes.smooth(np.hypot(*(np.indices(SHAPE) - 128)) < 70, 2.5), [0.15] * 3, [0.7] * 3)
    image = scenes.photo(paint, np.ones(SHAPE))
    hinted = fi.decompose(image, hints=fi.Hints(same_light=dabs((128, 128), (25, 25), (230, 230))))
    assert scenes.log_gray(hinted.shading).std() < 0.5 * scenes.log_gray(fi.decompose(image).shading).std()


def test_empty_hints_change_nothing_and_bad_ones_are_named():
    image = scenes.photo()
    assert (fi.decompose(image, hints=fi.Hints(np.zeros((192, 192), int))).shading == fi.decompose(image).shading).all()
    with pytest.raises(ValueError, match="same size"):
        fi.decompose(image, hints=fi.Hints(dabs((9, 9))))
    with pytest.raises(ValueError, match="integer"):
        fi.Hints(same_light=np.zeros(SHAPE))


@pytest.mark.parametrize("share", [(0.5, 0.3, 0.15), (0.2, 0.3, 0.45)], ids=["warm", "sky"])
@pytest.mark.parametrize("paint", [scenes.mottled(SHAPE), np.full((*SHAPE, 3), 0.6)], ids=["textured", "plain"])
def test_dabs_match_three_channels_and_leave_no_line(paint, share):
    sun = scenes.shadow(SHAPE, 1.5)
    picture = WorkingImage(np.moveaxis(paint * scenes.paint(sun, [1, 1, 1], share), 2, 0).astype(np.float32, order="C"))
    hints = fi.Hints(same_material=dabs((60, 200), (200, 60), radius=20))
    log_shading = apply_hints(np.zeros_like(picture.planes), picture, hints, None, False, 1)
    error = np.log(picture.planes) - log_shading - np.log(np.moveaxis(paint, 2, 0))
    levels = np.array([error[:, np.rint(8 * sun) == k].mean(axis=1) for k in range(9)])
    assert np.ptp(levels, axis=0).max() < 0.08
