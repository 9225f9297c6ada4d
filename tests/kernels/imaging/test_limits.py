import numpy as np
from numpy.testing import assert_allclose

from fastintrinsic.kernels.imaging.divide import divide_out
from fastintrinsic.kernels.imaging.tones import limit_shading


def test_limit_shading_matches_its_twin(rng):
    reflectance, shading = rng.random((2, 9, 13, 3), np.float32) * np.float32([0.4, 5]).reshape(2, 1, 1, 1)
    expected = reflectance * np.maximum(shading / 2, 1), np.minimum(shading, 2)
    assert limit_shading(reflectance, shading, 2.0, 2)
    assert_allclose((reflectance, shading), expected, rtol=1e-6)
    assert not limit_shading(reflectance, shading, 0.5, 2)


def test_outliers_are_divided_but_not_counted(rng):
    pixels, log_shading = rng.random((9, 13, 3), np.float32), rng.random((1, 9, 13), np.float32)
    out = np.empty_like(pixels)
    sums = divide_out(pixels, log_shading, np.ones(3, np.float32), 10.0, None, out, 2, 0.8)
    usual = pixels.max(axis=2) <= 0.8
    assert_allclose(out, pixels / np.exp(log_shading[0, ..., None]), rtol=1e-5)
    assert_allclose(sums, [pixels[usual].sum(axis=0), out[usual].sum(axis=0)], rtol=1e-5)
