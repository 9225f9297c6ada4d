import numpy as np
import pytest

import fastintrinsic as fi
from fastintrinsic.methods.base import WorkingImage
from fastintrinsic.pipeline.hints import apply_hints
from tests import scenes

SHAPE = 256, 256
SKY = 0.2, 0.25, 0.36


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


def errors_after(hints, paint, light, taken, tileable=False):
    """Planes of the log error of shading, where the method has taken a share of `light`."""
    picture, truth = (
        np.moveaxis(layer, 2, 0).astype(np.float32, order="C") for layer in (paint * light, np.log(light))
    )
    error = apply_hints(np.float32(taken) * truth, WorkingImage(picture), hints, None, tileable, 1) - truth
    return error - np.median(error, axis=(1, 2), keepdims=True)


@pytest.mark.parametrize("softness", [0.7, 2, 6])
@pytest.mark.parametrize("taken", [0, 0.5, 0.85, 1])
def test_dabs_leave_no_marks_on_brick_however_much_of_the_shadow_the_method_took(taken, softness):
    sun = scenes.shadow(SHAPE, softness)
    hints = fi.Hints(same_material=dabs((60, 200), (200, 60), radius=12))
    error = errors_after(hints, scenes.bricks(SHAPE), scenes.paint(sun, [1, 1, 1], SKY), taken)
    worst = np.abs(scenes.smooth(np.moveaxis(error, 0, 2), 1.5)).max()
    assert worst < (0.02 if taken == 1 else 0.8)  # a joint that is erased gives 1.45
    assert np.abs(error).mean() < 0.03


@pytest.mark.parametrize("paint", [scenes.mottled(SHAPE), scenes.bricks(SHAPE)], ids=["mottled", "brick"])
@pytest.mark.parametrize("kind", ["same_material", "same_light"])
def test_true_strokes_leave_a_right_result_alone(paint, kind):
    strokes = np.zeros(SHAPE, int)
    strokes[20:26, 120:250] = strokes[90:96, 200:220] = 1
    strokes[200:206, 20:250] = kind == "same_material"  # from the shade into the sun
    light = scenes.paint(scenes.shadow(SHAPE), [1, 1, 1], SKY)
    assert np.abs(errors_after(fi.Hints(**{kind: strokes}), paint, light, 1)).max() < 0.03


@pytest.mark.parametrize("tileable", [False, True])
def test_lit_ground_that_a_shadow_cuts_off_stays_as_it_is(tileable):
    ring = scenes.smooth(np.abs(np.hypot(*(np.indices(SHAPE) - 128)) - 70) < 30, 1.5)
    hints = fi.Hints(same_material=dabs((20, 20), (128, 58), radius=12))
    error = errors_after(hints, scenes.mottled(SHAPE), scenes.paint(ring, SKY, [1, 1, 1]), 0, tileable)
    assert np.abs(error[:, 108:148, 108:148].mean(axis=(1, 2))).max() < 0.05


def test_a_tileable_correction_has_no_seam():
    sun = np.roll(scenes.smooth(np.hypot(*(np.indices(SHAPE) - 128)) > 70, 1.5), (66, 110), (0, 1))
    hints = fi.Hints(same_material=dabs((60, 110), (194, 230), radius=12))
    error = errors_after(hints, scenes.mottled(SHAPE), scenes.paint(sun, [1, 1, 1], SKY), 0, True)
    for axis in 1, 2:
        steps = np.abs(error - np.roll(error, 1, axis)).mean(axis=(0, 3 - axis))
        assert steps[0] < 1.5 * steps[[-2, -1, 1, 2]].max()
    assert np.abs(error).mean() < 0.05


def test_strokes_tell_a_shadow_from_paint_that_looks_the_same():
    shadow, stain = (scenes.smooth(dabs((128, x), radius=45), 1.5) for x in (66, 190))
    paint, light = (scenes.paint(cover, [0.35] * 3, [1, 1, 1]) for cover in (stain, shadow))
    hints = fi.Hints(dabs((128, 66), (30, 66), radius=12), dabs((128, 190), (30, 190), radius=12))
    error = np.log(fi.decompose(scenes.photo(paint * scenes.mottled(SHAPE), light), hints=hints).shading / light)
    levels = [error[cover > 0.99].mean(axis=0) for cover in (shadow, stain, 1 - shadow - stain)]
    assert np.ptp(levels, axis=0).max() < 0.15
