"""What the default method should do to pictures, each claim on a scene with known layers."""

import numpy as np
import pytest
from PIL import Image

import fastintrinsic as fi
from fastintrinsic.kernels.solver.solve import solve
from fastintrinsic.pipeline.shading import integrate_evidence
from fastintrinsic.pipeline.tiling import blend_ends
from tests import scenes

SHAPE = 256, 256


def page_light(shape=SHAPE):
    return 0.75 * np.exp(0.12 * scenes.noise(shape, shape[0] / 5))


@pytest.mark.parametrize("size", [30, 11])
def test_black_print_stays_out_of_the_shading(size):
    page = scenes.smooth(scenes.paint(scenes.text(SHAPE, size), [0.03] * 3, [0.8, 0.78, 0.72]), 0.5)
    assert scenes.share(fi.decompose(scenes.photo(page, page_light())).shading, page) < 0.15


def test_paint_on_a_rough_wall_stays_out_of_the_shading():
    wall = scenes.paint(scenes.smooth(scenes.text(SHAPE, 70, 2), 1), [0.03, 0.035, 0.05], [0.5, 0.52, 0.5])
    light = page_light() * scenes.lit(0.15 * scenes.noise(SHAPE, 1))
    assert scenes.share(fi.decompose(scenes.photo(wall, light)).shading, wall) < 0.35


def test_a_cast_shadow_leaves_the_reflectance():
    light = 0.2 + 0.8 * scenes.shadow(SHAPE, 2)
    assert scenes.share(fi.decompose(scenes.photo(scenes.mottled(SHAPE), light)).reflectance, light) < 0.3


def test_folds_leave_the_reflectance_of_striped_cloth():
    stripes = scenes.paint(scenes.smooth(np.indices(SHAPE)[1] % 40 < 14, 0.6), [0.7, 0.55, 0.05], [0.5, 0.03, 0.1])
    result = fi.decompose(scenes.photo(stripes))
    assert scenes.share(result.reflectance, scenes.folds(SHAPE)) < 0.2
    assert abs(scenes.share(result.shading, stripes)) < 0.15


def test_a_white_relief_has_nearly_flat_reflectance():
    light = scenes.lit(scenes.smooth(12 * np.abs(scenes.noise(SHAPE, 10)), 1.2))
    result = fi.decompose(scenes.photo(np.full((*SHAPE, 3), 0.8), light))
    assert scenes.log_gray(result.reflectance).std() < 0.35 * np.log(light).std()


def test_flat_facets_leave_the_reflectance():
    y, x = np.abs(np.indices(SHAPE) % 36 - 17.5)
    light = scenes.smooth(scenes.lit(0.6 * np.maximum(y, x)), 0.5)
    assert scenes.share(fi.decompose(scenes.photo(np.full((*SHAPE, 3), 0.8), light)).reflectance, light) < 0.3


def test_flat_colour_art_keeps_flat_shading():
    art = scenes.patches(SHAPE)
    assert scenes.log_gray(fi.decompose(fi.to_srgb(art)).shading).std() < 0.05


def test_an_evenly_lit_page_is_left_alone():
    page = scenes.paint(scenes.text(SHAPE, 14), [0.02] * 3, [0.85] * 3)
    assert scenes.log_gray(fi.decompose(fi.to_srgb(page)).shading).std() < 0.08


def test_a_page_keeps_a_faint_falloff_and_loses_a_strong_one():
    page = scenes.paint(scenes.text(SHAPE, 9), [0.04] * 3, [0.7] * 3)
    ramp = np.indices(SHAPE)[1] / SHAPE[1]

    def removed(falloff):
        shading = fi.decompose(scenes.photo(page, np.exp(falloff))).shading
        return np.polyfit(falloff.ravel(), scenes.log_gray(shading).ravel(), 1)[0]

    assert removed(-0.15 * ramp) < 0.5
    assert removed(-ramp) > 0.8


def test_a_paint_edge_gets_no_halo_and_smooth_light_no_bands():
    y, x = np.indices(SHAPE)
    disc = scenes.paint(scenes.smooth(np.hypot(y - 128, x - 128) < 60, 0.6), [0.05, 0.1, 0.4], [0.8, 0.7, 0.5])
    light = 0.4 + x / 512
    error = scenes.log_gray(fi.decompose(disc * light[..., None], linear=True).shading) - np.log(light)
    outside = scenes.smooth(np.hypot(y - 128, x - 128) < 60, 2) < 0.01
    assert np.abs(error - scenes.smooth(error, 8))[outside].max() < 0.05
    assert np.abs(np.diff(error, axis=1))[outside[:, 1:]].max() < 0.005


def test_overlapping_crops_agree():
    image = scenes.photo(scenes.patches((256, 384)))
    left, right = fi.decompose(image[:, :288]), fi.decompose(image[:, 97:])
    assert scenes.spread(left.reflectance[:, 97:], right.reflectance[:, :191]) < 0.1


@pytest.mark.parametrize("value", [0, 255])
def test_a_black_or_clipped_area_does_not_disturb_its_surroundings(value):
    image = scenes.photo(scenes.patches(SHAPE), 0.6 * scenes.folds(SHAPE))
    distance = np.hypot(*(np.indices(SHAPE) - 128))
    spoilt = np.where((distance < 18)[..., None], np.uint8(value), image)
    change = scenes.log_gray(fi.decompose(spoilt).reflectance) - scenes.log_gray(fi.decompose(image).reflectance)
    assert change[distance > 24].std() < 0.05


def test_a_large_picture_gives_its_small_copy_s_layers_with_fine_print_kept_out_of_the_shading():
    shape = 1800, 2400
    enlarged = np.asarray(
        Image.fromarray(scenes.photo(scenes.patches((300, 400)))).resize(shape[::-1], Image.Resampling.BICUBIC)
    )
    lines = np.ones((*shape, 1), np.float32)
    lines[600:1200:9, 800:1600] = 0.15
    large = fi.decompose(enlarged).image * lines
    result = fi.decompose(large, linear=True)

    def halved(layer):
        return layer.reshape(900, 2, 1200, 2, 3).mean(axis=(1, 3))

    assert scenes.spread(halved(result.reflectance), fi.decompose(halved(large), linear=True).reflectance) < 0.1
    shading = np.log(result.shading[..., 0])
    assert np.abs(shading[609:1200:9, 810:1590] - shading[607:1198:9, 810:1590]).mean() < 0.05 * np.log(1 / 0.15)


def ratio(layer, first, second):
    return layer[first].mean() / layer[second].mean()


@pytest.fixture(params=["decompose", "delight"])
def paint_of(request):
    return {
        "decompose": lambda photo: fi.decompose(photo).reflectance,
        "delight": lambda photo: fi.delight(photo).pixels,
    }[request.param]


@pytest.mark.parametrize("tone", [0.03, 0.3])
def test_a_grey_panel_on_a_page_keeps_its_tone(paint_of, tone):
    page = scenes.paint(scenes.text((384, 384), 13), [0.04] * 3, [0.8] * 3)
    page[200:330, 40:250], page[170:200] = tone, 0.8
    paint = paint_of(scenes.photo(scenes.smooth(page, 0.7), page_light((384, 384))))
    assert ratio(paint, np.s_[215:315, 55:235], np.s_[176:192, 55:235]) == pytest.approx(tone / 0.8, rel=0.3)


def test_a_tinted_shadow_leaves_a_page_with_its_tint(paint_of):
    ink, sun = scenes.text((384, 384), 14), scenes.shadow((384, 384), 5)
    paint = paint_of(
        scenes.photo(scenes.paint(ink, [0.04] * 3, [0.8, 0.75, 0.5]), scenes.paint(sun, [0.3, 0.36, 0.45], 1))
    )
    blank = scenes.smooth(ink, 1.5) < 0.01
    assert np.abs(np.log(paint[blank & (sun < 0.01)].mean(0) / paint[blank & (sun > 0.99)].mean(0))).max() < 0.1


def test_the_light_s_mean_tint_is_neutral_and_a_grey_picture_s_light_has_none():
    light = scenes.paint(scenes.shadow(SHAPE, 3), [0.2, 0.22, 0.3], [1, 0.8, 0.5])
    shading = fi.decompose(scenes.photo(scenes.mottled(SHAPE), light)).shading
    assert np.ptp(np.log(np.sqrt(shading).mean(axis=(0, 1)))) < 0.01
    assert np.log(shading[..., 0] / shading[..., 2]).std() > 0.1
    gray = np.dstack([scenes.photo()[..., 1]] * 3)
    assert (np.ptp(fi.decompose(gray).shading, axis=2) == 0).all()


@pytest.mark.parametrize("method", ["network", "boosted"])
def test_the_budgeted_solve_is_close_to_the_exact_one(data, method):
    for path in sorted((data / "photos").iterdir()):
        evidence = fi.decompose(path, method=method).evidence()
        assert (integrate_evidence(evidence, 2) - solve(evidence.system, 2)).std() < 0.02, path.name


@pytest.mark.parametrize(("folder", "ceiling"), [("mit", 0.0125), ("sintel", 0.075)])
def test_it_beats_retinex_and_both_trivial_answers_on_real_ground_truth(data, folder, ceiling):
    means = fi.evaluate(data / folder, ["network", "retinex", "all-shading", "all-reflectance"]).means()
    assert min(means, key=lambda name: means[name]["lmse"]) == "network"
    assert means["network"]["lmse"] < ceiling


def test_the_evidence_of_a_tileable_result_is_what_was_solved():
    result = fi.decompose(scenes.photo()[:160], tileable=True, shading="gray")
    evidence, margin = result.evidence(), fi.Network.margin
    assert [share.shape for share in evidence.maps["final"]] == [result.image.shape[:2]] * 2
    solved = blend_ends(integrate_evidence(evidence, 2)[None], (margin, margin))[0]
    gap = np.log(result.shading[..., 0]) - solved
    assert np.percentile(np.abs(gap - np.median(gap)), 95) < 1e-4


@pytest.mark.parametrize("method", [fi.Network, fi.Boosted])
def test_only_a_large_picture_is_shrunk_by_default(method):
    assert [method().working_size(pixels) for pixels in (999, 960 * 540, 1920 * 1080)] == [999, 960 * 540, 640 * 360]
    assert method(max_pixels=960 * 540).working_size(1920 * 1080) == 960 * 540


@pytest.mark.parametrize("sky", [[0.16, 0.2, 0.3], [0.3, 0.34, 0.45]])
def test_a_hard_tinted_shadow_leaves_no_coloured_line(sky):
    y, x = np.indices((540, 960))
    beyond = np.hypot(y - 300, x - 450) - 190
    ground = np.exp(0.08 * scenes.noise(y.shape, 1))[..., None] * [0.5, 0.42, 0.33]
    paint = fi.decompose(scenes.photo(ground, scenes.paint(scenes.smooth(beyond < 0, 0.6), sky, 1))).reflectance
    warmth = np.log(paint[..., 0] / paint[..., 2])
    inner, outer = (warmth[abs(beyond - distance) < 1].mean() for distance in (-2.5, 2.5))
    assert abs(outer - inner) < 0.35 * np.log(sky[2] / sky[0])
