import numpy as np
import pytest

import fastintrinsic as fi
from tests import scenes
from tests.reference import tappen as twin


def paint_left_in_shading(reflectance, **settings):
    result = fi.decompose(scenes.photo(reflectance), method=fi.Tappen(**settings))
    return scenes.share(result.shading, reflectance)


def test_colour_alone_finds_coloured_paint_and_misses_grey_paint():
    cover = scenes.text((192, 192), 40, 1)
    assert paint_left_in_shading(scenes.paint(cover, [0.4, 0.05, 0.05], [0.8] * 3), gray=False, propagate=False) < 0.25
    assert paint_left_in_shading(scenes.paint(cover, [0.15] * 3, [0.8] * 3), gray=False, propagate=False) > 0.9


def test_the_grey_cue_finds_grey_paint_and_leaves_folds():
    reflectance = scenes.paint(scenes.text((192, 192), 40, 1), [0.15] * 3, [0.8] * 3)
    assert paint_left_in_shading(reflectance, color=False, propagate=False) < 0.25
    plain = fi.decompose(scenes.photo(np.full((192, 192, 3), 0.8)), method=fi.Tappen(color=False, propagate=False))
    assert scenes.share(plain.shading, scenes.folds()) > 0.75


def test_propagation_completes_a_contour_that_is_ambiguous_in_its_middle():
    """A dark stroke is tinted at its ends. Its grey middle, seen alone, could as well be a groove."""
    y, x = np.indices((64, 96))
    cover = scenes.smooth((np.abs(y - 32) < 4) & (np.abs(x - 48) < 36), 1)
    tint = np.clip((np.abs(x - 48) - 8) / 6, 0, 1)[..., None] * [0.12, 0, -0.05]
    image = fi.to_srgb(0.8 + cover[..., None] * (0.1 + tint - 0.8))
    ghosts = []
    for propagate in False, True:
        shading = fi.decompose(image, method=fi.Tappen(gray=False, propagate=propagate)).shading
        ghosts.append(np.log(shading[20, 48, 0] / shading[32, 48, 0]))
    assert ghosts[0] > 1
    assert ghosts[1] < 0.2 * ghosts[0]


@pytest.mark.parametrize("as_published", [False, True])
def test_the_pipeline_matches_its_twin(as_published):
    image = scenes.photo(scenes.patches((96, 112)))
    result = fi.decompose(image, method=fi.Tappen(as_published=as_published))
    reflectance, shading = twin.decompose(image, scenes.classifiers(), as_published=as_published)
    assert np.abs(result.reflectance - reflectance).mean() < 2e-3
    assert scenes.spread(result.shading, shading) < 5e-3


def test_mirroring_the_picture_in_its_diagonal_swaps_the_classifiers():
    image = scenes.photo()
    upright = fi.decompose(image, method=fi.Tappen(light_angle=67.5, propagate=False))
    mirrored = fi.decompose(image.transpose(1, 0, 2), method=fi.Tappen(light_angle=22.5 + 180, propagate=False))
    assert scenes.spread(mirrored.shading.transpose(1, 0, 2), upright.shading) < 0.01


def test_auto_takes_the_angle_that_finds_most_shading():
    image = scenes.photo(np.full((96, 96, 3), 0.8), scenes.lit(6 * scenes.noise((96, 96), 4), 0))
    chosen = fi.decompose(image, method=fi.Tappen(light_angle="auto")).evidence()
    found = [fi.decompose(image, method=fi.Tappen(light_angle=22.5 * k)).evidence().maps["gray"] for k in range(8)]
    counted = [np.diff(image[..., 0].astype(int), axis=axis) != 0 for axis in (0, 1)]
    counts = [sum(np.sum((cue > 0.5) & some) for cue, some in zip(pair, counted, strict=True)) for pair in found]
    assert chosen.light_angle == 22.5 * np.argmax(counts)


def test_each_cue_has_its_map():
    evidence = fi.decompose(scenes.photo(scenes.patches((40, 50))), method="tappen").evidence()
    assert set(evidence.maps) == {"color", "gray", "fused", "final"}
    color, gray, fused = (evidence.maps[name][0] for name in ("color", "gray", "fused"))
    assert fused.shape == (39, 50)
    np.testing.assert_allclose(np.unique(color), [0.1, 0.5], atol=1e-6)
    np.testing.assert_allclose(fused, color * gray / (color * gray + (1 - color) * (1 - gray)), atol=1e-5)


def test_jpeg_files_are_smoothed_before_the_colour_test(tmp_path):
    fi.write_image(path := tmp_path / "a.jpg", scenes.patches() * scenes.folds()[..., None] * 0.8)
    default, on, off = (fi.decompose(path, method=fi.Tappen(jpeg=jpeg)).shading for jpeg in (None, True, False))
    assert (default == on).all()
    assert (default != off).any()


def test_the_logistic_baseline_is_a_threshold_on_the_derivative():
    model = fi.shipped_model("logistic-retinex")
    steps = np.cumsum([60, 0, 3, 0, 100, 0, 92, 0]).astype(np.uint8)[None].repeat(4, axis=0)
    chances = fi.decompose(steps, method=fi.Tappen(model=model, propagate=False)).evidence().maps["gray"][1]
    assert (chances[0] > 0.5).tolist() == [True, True, True, False, True, False, True]


@pytest.mark.parametrize("settings", [{"light_angle": "top"}, {"light_angle": np.nan}, {"color": False, "gray": False}])
def test_bad_settings_are_refused(settings):
    with pytest.raises(ValueError, match=r"light_angle|cue"):
        fi.Tappen(**settings)
