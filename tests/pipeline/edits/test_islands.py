import numpy as np
import pytest

import fastintrinsic as fi
from tests import scenes

PAINT = scenes.mottled()
Y, X = np.indices((192, 192))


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


@pytest.mark.parametrize("max_pixels", [192 * 192, 64 * 64], ids=["apart", "touching at the working size"])
def test_islands_of_other_materials_keep_their_colours(max_pixels):
    colors = np.array([(0.02, 0.02, 0.02), (0.6, 0.6, 0.6), (0.25, 0.25, 0.25), (0.4, 0.15, 0.04)])
    cell, used = Y // 96 * 2 + X // 96, (Y % 96 > 1) & (X % 96 > 1)
    atlas = PAINT[..., 1:2] / 0.28 * colors[cell]
    found = fi.delight(fi.Image(atlas, used), method=fi.Network(max_pixels=max_pixels)).pixels
    assert max(scenes.color_step(found[used & (cell == k)], atlas[used & (cell == k)]) for k in range(4)) < 0.05


def test_transparent_padding_follows_its_island_and_masked_pixels_stay():
    used, pixels = np.maximum(abs(Y - 96), abs(X - 96)) < 76, PAINT * np.exp((X - 192) / 120)[..., None]
    gains = fi.delight(fi.Image(pixels, used)).pixels / pixels
    assert gains[30:160, 21:24].mean() > 1.15
    assert scenes.color_step(gains[30:160, 18:21], gains[30:160, 21:24]) < 0.04
    assert (fi.delight(fi.Image(pixels), mask=used).pixels == np.float32(pixels))[~used].all()
