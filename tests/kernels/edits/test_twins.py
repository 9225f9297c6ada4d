import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from fastintrinsic.kernels.edits.drape import drape, repeatable
from fastintrinsic.kernels.edits.gains import move_gains
from fastintrinsic.kernels.edits.lines import without_lines
from fastintrinsic.kernels.edits.palette import likelihoods
from fastintrinsic.pipeline.edits.planes import dilate, erode
from tests.reference import edits as twin


@pytest.mark.parametrize("shape", [(3, 19, 29), (1, 16, 24), (3, 1, 3)])
@pytest.mark.parametrize("options", [(3, True), (2, False)])
def test_lines(rng, shape, options):
    paint, light, correction = rng.random((3, *shape), np.float32)
    guide = 0.2 * rng.random(shape[1:], np.float32)
    guide[:6, :20] = 0
    found = without_lines(paint, light, correction, guide, *options, 2)
    np.testing.assert_allclose(found, twin.without_lines(paint, light, correction, guide, *options), atol=1e-5)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("masked", [False, True])
def test_gains(rng, channels, masked):
    paint, light = rng.random((2, 19, 29, channels), np.float32)
    mask, gains = rng.random((19, 29)) >= 0.3 * masked, np.resize(np.float32([1.5, 0.7, 2][:channels]), 3)
    found = move_gains(paint, light, mask if masked else None, gains, 2)
    np.testing.assert_allclose(found, twin.move_gains(paint, light, mask, gains), rtol=1e-5)


def test_palette(rng):
    samples, palette = (rng.normal(0, [[20], [20], [1], [1], [1], [1]], (6, count)) for count in (37, 11))
    np.testing.assert_allclose(likelihoods(samples, palette, 10), twin.likelihoods(samples, palette, 10), atol=1e-5)


@pytest.mark.parametrize("tile", [(5, 3, 3), (30, 40, 1), (4, 13, 3)])
@pytest.mark.parametrize("soft", [False, True])
def test_drape(rng, tile, soft):
    pixels, light, texture = (rng.random(shape, np.float32) for shape in ((21, 35, 3), (19, 29), tile))
    cover = rng.random((19, 29), np.float32) if soft else np.asarray(Image.fromarray(rng.random((19, 29)) < 0.2))
    expected = twin.drape(pixels, (2, 5), cover, light, texture, 0.6)
    drape(pixels, (2, 5), cover, light, repeatable(texture), 0.6, 2)
    np.testing.assert_allclose(pixels, expected, atol=1e-6)


@pytest.mark.parametrize("size", [1, 5, 11, 25])
def test_extremes(rng, size):
    planes = rng.random((2, 19, 29), np.float32)
    assert (dilate(planes, size) == ndimage.maximum_filter(planes, (1, size, size))).all()
    assert (erode(planes[0] > 0.02, size) == ndimage.minimum_filter(planes[0] > 0.02, size)).all()
