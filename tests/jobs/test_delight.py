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
    assert (found.pixels[alpha == 0] == image.pixels[alpha == 0]).all()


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
