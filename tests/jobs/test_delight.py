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


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 2, 3), (9, 9, 3)])
@pytest.mark.parametrize("most", [1, 256], ids=["black", "noise"])
def test_every_job_takes_tiny_and_black_pictures(rng, shape, most):
    photo = rng.integers(most, size=shape, dtype=np.uint8)
    half = np.arange(shape[0] * shape[1]).reshape(shape[:2]) < shape[0] * shape[1] // 2
    for options in {"page": True}, {"region": half}, {"mask": ~half}, {"hints": fi.Hints(~half, half)}:
        assert np.isfinite(fi.delight(photo, **options).pixels).all()
    for color in "#3cb371", photo:
        assert np.isfinite(fi.decompose(photo).recolor(~half, color).pixels).all()


def test_a_float_file_that_only_just_passes_white_is_not_clipped(tmp_path, rng):
    fi.write_image(tmp_path / "a.exr", np.float32(rng.uniform(0.5, 1.2, (48, 48, 3))))
    assert (fi.delight(tmp_path / "a.exr").pixels == 1).mean() < 0.001
