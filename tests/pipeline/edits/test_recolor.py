import tracemalloc

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import fastintrinsic as fi
from fastintrinsic.cli import main
from tests import scenes

SHAPE = 256, 256
CLOTH = np.abs(np.indices(SHAPE) - 128).max(axis=0) < 90
INNER = np.s_[48:208, 48:208]
GREEN = np.array([0.0452, 0.4508, 0.1651])  # "#3cb371"


def on_a_table(paint):
    return fi.decompose(scenes.photo(np.where(CLOTH[..., None], paint * scenes.folds(SHAPE)[..., None], 0.4), CLOTH**0))


@pytest.mark.parametrize("base", [(0.02, 0.02, 0.02), (0.02, 0.03, 0.12), (0.5, 0.04, 0.03), (0.6, 0.6, 0.6)])
def test_any_material_takes_the_colour_and_keeps_its_weave_and_folds(rng, base):
    weave = np.exp(0.1 * rng.normal(size=SHAPE))
    result = on_a_table(weave[..., None] * base)
    found, relief = result.recolor(CLOTH, "#3cb371").pixels, weave * scenes.folds(SHAPE)
    assert scenes.share(found[INNER], relief[INNER]) == pytest.approx(1, abs=0.1)
    np.testing.assert_allclose(np.percentile(found[CLOTH], 70, axis=0), GREEN, rtol=0.25)
    assert (found[~CLOTH] == result.image[~CLOTH]).all()


@pytest.mark.parametrize(("ground", "ink"), [((0.5, 0.04, 0.03), (0.7, 0.7, 0.7)), ((0.6, 0.6, 0.6), (0.1, 0.1, 0.5))])
def test_print_stays_without_a_fringe_of_the_old_colour(ground, ink):
    text = scenes.text(SHAPE, 30, 1)
    result = on_a_table(scenes.paint(text, ink, ground))
    found = result.recolor(CLOTH, (60, 179, 113)).pixels
    assert np.abs(found - result.image)[CLOTH & (text == 1)].mean() < 0.02
    assert np.mean((found[..., 0] > 1.3 * found[..., 1])[CLOTH]) < 0.002


def test_a_texture_replaces_the_print_but_not_the_folds():
    old = scenes.smooth(scenes.paint(scenes.text(SHAPE, 36, 1), [0.05, 0.06, 0.2], [0.85, 0.8, 0.7]), 0.6)
    region, result = scenes.smooth(CLOTH, 2).clip(0, 1), fi.decompose(scenes.photo(old))
    found = result.recolor(region, np.uint8([[[60, 179, 113]]])).pixels
    second, flat = GREEN * scenes.folds(SHAPE)[INNER][..., None], GREEN * np.ones((160, 160, 1))
    assert scenes.scaled_error(found[INNER], second) < 0.3 * scenes.scaled_error(flat, second)
    assert abs(scenes.share(found[INNER] / second, old[INNER])) < 0.03
    assert (found[region == 0] == result.image[region == 0]).all()


def test_a_texture_repeats_from_the_corner():
    gray, region = np.full((20, 30), 0.5, np.float32), np.pad(np.ones((20, 27)), ((0, 0), (3, 0)))
    tile = np.uint8([[[255, 0, 0], [0, 0, 255]]])
    found = fi.Decomposition(gray, gray / gray, gray).recolor(region, tile).pixels
    np.testing.assert_allclose(found[:, 3:], np.tile(tile / 255, (20, 15, 1))[:, 3:], atol=1e-4)


@pytest.mark.parametrize("color", ["#3cb371", np.uint8([[[60, 179, 113]]])], ids=["colour", "texture"])
def test_two_small_dabs_need_little_more_memory_than_the_result(color):
    image, dabs = np.full((1500, 2000, 3), 0.5, np.float32), np.zeros((1500, 2000), bool)
    dabs[10:40, 10:40] = dabs[-40:, -40:] = True
    result = fi.Decomposition(image, image, image)
    result.recolor(dabs, color)
    tracemalloc.start()
    result.recolor(dabs, color)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.2 * image.nbytes


def test_bad_colours_and_regions_are_named():
    result = fi.decompose(np.zeros(SHAPE, np.uint8))
    assert np.isfinite(result.recolor(CLOTH, "#123456").pixels).all()
    for color in "#12", "green", (0.1, 0.5, 0.2), (0, 0, 256), (1, 2), 7:
        with pytest.raises(ValueError, match="rrggbb"):
            result.recolor(CLOTH, color)
    with pytest.raises(ValueError, match="between 0 and 1"):
        result.recolor(255 * CLOTH, "#123456")
    with pytest.raises(ValueError, match="same size"):
        result.recolor(CLOTH[1:], "#123456")


def test_the_command_takes_a_soft_mask_and_spares_its_inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(scenes.photo(scenes.mottled(SHAPE))).save("a.png")
    Image.fromarray(np.uint8(255 * scenes.smooth(CLOTH, 4))).save("mask.png")
    words = "recolor a.png --region mask.png --color 60,179,113 --overwrite -o"
    assert CliRunner().invoke(main, f"{words} out/b.png").exit_code == 0
    found, before = (fi.read_image(name).pixels for name in ("out/b.png", "a.png"))
    np.testing.assert_allclose(found, fi.decompose("a.png").recolor("mask.png", "#3cb371").pixels, atol=1e-4)
    change = (before - found)[60:200, :, 0].mean(axis=0)
    assert 0.2 < change[38] / change[60] < 0.8
    assert "also an input" in CliRunner().invoke(main, f"{words} mask.png").output


def test_a_material_that_is_crushed_to_black_takes_the_colour():
    result = on_a_table(np.zeros(3))
    found = result.recolor(CLOTH, "#3cb371").pixels
    np.testing.assert_allclose(np.median(found[CLOTH], axis=0), GREEN, rtol=0.25)
    assert (found[~CLOTH] == result.image[~CLOTH]).all()
