"""Hints, recolouring and sequences."""

import numpy as np
import pytest

import fastintrinsic as fi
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


def test_recolouring_matches_a_second_render_and_leaves_no_ghost():
    old = scenes.smooth(scenes.paint(scenes.text(SHAPE, 36, 1), [0.05, 0.06, 0.2], [0.85, 0.8, 0.7]), 0.6)
    region = scenes.smooth(np.abs(np.indices(SHAPE) - 128).max(axis=0) < 90, 2).clip(0, 1)
    result = fi.decompose(scenes.photo(old))
    found = result.recolor(region, "#3cb371").pixels
    second = scenes.paint(region, [0.0452, 0.4508, 0.1651], [0, 0, 0]) + old * (1 - region[..., None])
    second *= scenes.folds(SHAPE)[..., None]
    inside = np.s_[48:208, 48:208]
    flat = np.broadcast_to([0.0452, 0.4508, 0.1651], second.shape)
    assert scenes.scaled_error(found[inside], second[inside]) < 0.3 * scenes.scaled_error(flat[inside], second[inside])
    assert abs(scenes.share(found[inside] / second[inside], old[inside])) < 0.03
    assert (found[region == 0] == result.image[region == 0]).all()


def test_a_texture_repeats_under_the_light():
    result = fi.decompose(np.full((20, 30), 200, np.uint8))
    tile = np.uint8([[[255, 0, 0], [0, 0, 255]]])
    found = result.recolor(np.ones((20, 30)), tile).pixels
    np.testing.assert_allclose(found, np.tile(tile / 255, (20, 15, 1)) * result.shading[..., None], atol=1e-4)
    with pytest.raises(ValueError, match="rrggbb"):
        result.recolor(np.ones((20, 30)), "#12")
    with pytest.raises(ValueError, match="between 0 and 1"):
        result.recolor(np.full((20, 30), 255), "#123456")


@pytest.mark.parametrize("threshold", [0, 0.03])
def test_a_sequence_shares_one_reflectance(threshold):
    paint = scenes.patches((96, 96))
    frames = [paint * (0.2 + scenes.smooth(scenes.noise((96, 96), 10, k) > 0, 0.7))[..., None] for k in range(9)]
    frames[0][:8, :8] = 0
    for frame in frames:
        frame[-4:, -4:] = 0
    results = fi.decompose_sequence(frames, threshold=threshold, linear=True)
    reflectance = results[0].reflectance
    assert not reflectance.flags.writeable
    assert reflectance[:-4].min() > 0
    assert scenes.spread(reflectance[:-4], paint[:-4]) < 0.05
    for frame, result in zip(frames, results, strict=True):
        assert result.reflectance is reflectance
        np.testing.assert_allclose(result.reflectance * result.shading, frame, atol=1e-5)
    with pytest.raises(ValueError, match="differ in size"):
        fi.decompose_sequence([frames[0], frames[1][1:]], linear=True)
