"""What the default method should do to pictures, each claim on a scene with known layers."""

import numpy as np
import pytest
from PIL import Image

import fastintrinsic as fi
from fastintrinsic.kernels.solver.solve import solve
from fastintrinsic.pipeline.shading import integrate_evidence
from tests import scenes

SHAPE = 256, 256


def aim(*values):
    """A bound that the shipped model does not reach yet. The case beside it holds what it does reach."""
    return pytest.param(*values, marks=pytest.mark.xfail(strict=True, reason="a known limit of the shipped model"))


def page_light(shape=SHAPE):
    return 0.75 * np.exp(0.12 * scenes.noise(shape, shape[0] / 5))


@pytest.mark.parametrize(("size", "most"), [(30, 0.15), aim(11, 0.15), (11, 0.25)])
def test_black_print_stays_out_of_the_shading(size, most):
    page = scenes.smooth(scenes.paint(scenes.text(SHAPE, size), [0.03] * 3, [0.8, 0.78, 0.72]), 0.5)
    assert scenes.share(fi.decompose(scenes.photo(page, page_light())).shading, page) < most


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


@pytest.mark.parametrize("most", [aim(0.35), 0.5])
def test_a_white_relief_has_nearly_flat_reflectance(most):
    light = scenes.lit(scenes.smooth(12 * np.abs(scenes.noise(SHAPE, 10)), 1.2))
    result = fi.decompose(scenes.photo(np.full((*SHAPE, 3), 0.8), light))
    assert scenes.log_gray(result.reflectance).std() < most * np.log(light).std()


def test_flat_colour_art_keeps_flat_shading():
    art = scenes.patches(SHAPE)
    assert scenes.log_gray(fi.decompose(fi.to_srgb(art)).shading).std() < 0.05


def test_an_evenly_lit_page_is_left_alone():
    page = scenes.paint(scenes.text(SHAPE, 14), [0.02] * 3, [0.85] * 3)
    assert scenes.log_gray(fi.decompose(fi.to_srgb(page)).shading).std() < 0.08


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


@pytest.mark.parametrize("most", [aim(0.05), 0.1])
def test_a_large_picture_gives_its_small_copy_s_layers_with_fine_print_kept_out_of_the_shading(most):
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
    assert np.abs(shading[609:1200:9, 810:1590] - shading[607:1198:9, 810:1590]).mean() < most * np.log(1 / 0.15)


def test_the_budgeted_solve_is_close_to_the_exact_one(data):
    for path in sorted((data / "photos").iterdir()):
        evidence = fi.decompose(path).evidence()
        assert (integrate_evidence(evidence, 2) - solve(evidence.system, 2)).std() < 0.02, path.name


@pytest.mark.parametrize(("folder", "ceiling"), [("mit", 0.0125), ("sintel", 0.075)])
def test_it_beats_retinex_and_both_trivial_answers_on_real_ground_truth(data, folder, ceiling):
    means = fi.evaluate(data / folder, ["boosted", "retinex", "all-shading", "all-reflectance"]).means()
    assert min(means, key=lambda name: means[name]["lmse"]) == "boosted"
    assert means["boosted"]["lmse"] < ceiling
