import numpy as np
import pytest
from click.testing import CliRunner

import fastintrinsic as fi
from fastintrinsic.cli import main
from tests import scenes

PAINT = scenes.mottled()
IMAGE = scenes.photo(PAINT, (scenes.folds() * scenes.shadow(softness=3))[..., None] * [1, 0.9, 0.8] + [0.2, 0.27, 0.4])


def test_the_light_goes_and_the_mean_colour_stays():
    original, half, whole = (fi.delight(IMAGE, strength=strength).pixels for strength in (0, 0.5, 1))
    assert (original == fi.decompose(IMAGE).image).all()
    assert scenes.scaled_error(whole, PAINT) < scenes.scaled_error(half, PAINT) < scenes.scaled_error(original, PAINT)
    assert scenes.scaled_error(whole, PAINT) < 0.1 * scenes.scaled_error(original, PAINT)
    np.testing.assert_allclose(whole.mean(axis=(0, 1), dtype=float), original.mean(axis=(0, 1), dtype=float), rtol=2e-3)


def test_a_few_very_bright_pixels_stay_finite():
    pixels = PAINT.copy()
    pixels[10:14, 10:14] = 1e20
    assert np.isfinite(fi.delight(pixels, linear=True).pixels).all()


def test_islands_of_one_material_come_out_equally_bright(method):
    paint, light = PAINT.copy(), np.ones((192, 192))
    paint[:, 128:] *= [0.1, 0.4, 1]
    light[:, 64:128] = 0.35
    alpha = (np.arange(192) % 64 > 5) * np.full((192, 1), 0.8)
    image = fi.Image(paint * light[..., None], alpha)
    found = fi.delight(image, method=method)
    first, second, other = (found.pixels[:, left + 6 : left + 64].mean() for left in (0, 64, 128))
    assert first == pytest.approx(second, rel=0.02)
    assert other < 0.75 * first
    assert (found.alpha == image.alpha).all()


def test_the_command_writes_what_the_function_gives(tmp_path):
    fi.write_image(tmp_path / "a.png", fi.decompose(IMAGE).image)
    run = CliRunner().invoke(
        main, ["delight", str(tmp_path / "a.png"), "-o", str(tmp_path), "--strength", "0.8", "--tileable", "-q"]
    )
    assert (run.exit_code, run.output) == (0, "")
    expected = fi.delight(tmp_path / "a.png", strength=0.8, tileable=True).pixels
    np.testing.assert_allclose(fi.read_image(tmp_path / "a_delit.png").pixels, expected, atol=1e-4)


def test_one_hot_pixel_leaves_the_level_alone():
    plain = fi.decompose(IMAGE).image
    hot = plain.copy()
    hot[40, 70] = 1e6
    ratio = fi.delight(hot, linear=True).pixels / fi.delight(plain, linear=True).pixels
    assert np.median(ratio) == pytest.approx(1, abs=0.03)


Y, X = np.indices((192, 192))


def step(first, second):
    """The largest log ratio of two sets of pixels' mean colours."""
    return np.abs(np.log(first.reshape(-1, 3).mean(axis=0) / second.reshape(-1, 3).mean(axis=0))).max()


@pytest.mark.parametrize("max_pixels", [192 * 192, 64 * 64], ids=["apart", "touching at the working size"])
def test_islands_of_other_materials_keep_their_colours(max_pixels):
    colors = np.array([(0.02, 0.02, 0.02), (0.6, 0.6, 0.6), (0.25, 0.25, 0.25), (0.4, 0.15, 0.04)])
    cell, used = Y // 96 * 2 + X // 96, (Y % 96 > 1) & (X % 96 > 1)
    atlas = PAINT[..., 1:2] / 0.28 * colors[cell]
    found = fi.delight(fi.Image(atlas, used), method=fi.Network(max_pixels=max_pixels)).pixels
    assert max(step(found[used & (cell == k)], atlas[used & (cell == k)]) for k in range(4)) < 0.05


def test_transparent_padding_follows_its_island_and_masked_pixels_stay():
    used, pixels = np.maximum(abs(Y - 96), abs(X - 96)) < 76, PAINT * np.exp((X - 192) / 120)[..., None]
    gains = fi.delight(fi.Image(pixels, used)).pixels / pixels
    assert gains[30:160, 21:24].mean() > 1.15
    assert step(gains[30:160, 18:21], gains[30:160, 21:24]) < 0.04
    assert (fi.delight(fi.Image(pixels), mask=used).pixels == np.float32(pixels))[~used].all()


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
            assert step(found[part], paint[part]) < (0.15 if 0 < low < high < 1 else 0.1)


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 2, 3), (9, 9, 3)])
@pytest.mark.parametrize("most", [1, 256], ids=["black", "noise"])
def test_every_job_takes_tiny_and_black_pictures(rng, shape, most):
    photo = rng.integers(most, size=shape, dtype=np.uint8)
    half = np.arange(shape[0] * shape[1]).reshape(shape[:2]) < shape[0] * shape[1] // 2
    for options in {"page": True}, {"region": half}, {"mask": ~half}, {"hints": fi.Hints(~half, half)}:
        assert np.isfinite(fi.delight(photo, **options).pixels).all()
    for color in "#3cb371", photo:
        assert np.isfinite(fi.decompose(photo).recolor(~half, color).pixels).all()


def grainy(side):
    grain = scenes.smooth(np.random.default_rng(0).normal(size=(side, side)), 1.2)
    return np.exp(0.6 * grain)[..., None] * [0.35, 0.25, 0.16], np.hypot(*(np.indices((side, side)) - side / 2))


@pytest.mark.parametrize(("side", "softness", "margin"), [(192, 2, 0), (512, 14, 45)], ids=["tight", "very soft"])
def test_a_shadow_on_grainy_ground_goes(side, softness, margin):
    paint, radius = grainy(side)
    shade = scenes.smooth(radius < side / 5, softness)
    found = fi.delight(fi.Image(paint * (1 - 0.7 * shade[..., None])), region=radius < side / 5 + margin).pixels
    assert step(found[shade > 0.99], paint[shade > 0.99]) < 0.1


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


@pytest.mark.parametrize("softness", [1, 12])
def test_a_page_turns_white_and_keeps_its_ink_and_pictures(softness):
    shape = 384, 320
    ink = scenes.text(shape, 14)
    page = scenes.paint(ink, [0.05, 0.05, 0.08], [1, 1, 1])
    page[24:124, 150:290], page[260:340, 40:120] = 0.3, [0.2, 0.4, 0.7]
    light = scenes.paint(scenes.shadow(shape, softness), [0.75, 0.65, 0.5], [0.25, 0.24, 0.22])
    found = fi.delight(scenes.photo(page, light), page=True).pixels
    assert np.percentile(found[page.min(axis=2) == 1], 10) > 0.92
    for part in np.s_[30:118, 156:284], np.s_[266:334, 46:114], page.max(axis=2) < 0.2:
        assert step(found[part], page[part]) < 0.15


def test_a_float_file_that_only_just_passes_white_is_not_clipped(tmp_path, rng):
    fi.write_image(tmp_path / "a.exr", np.float32(rng.uniform(0.5, 1.2, (48, 48, 3))))
    assert (fi.delight(tmp_path / "a.exr").pixels == 1).mean() < 0.001
