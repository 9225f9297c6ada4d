import numpy as np
import pytest

from fastintrinsic.kernels.imaging import stacks
from fastintrinsic.methods.weiss import median_derivatives


@pytest.mark.parametrize("count", [1, 2, 3, 5, 8, 9, 22])
@pytest.mark.parametrize("shape", [(1, 1), (9, 1), (90, 131)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_medians_match_numpy_s(rng, count, shape, dtype):
    logs = rng.normal(size=(count, *shape)).astype(dtype)
    found = median_derivatives(lambda start, stop: logs[:, start : stop + 1].copy(), logs.shape, dtype, 0.25, 2)
    for axis in 0, 1:
        median = np.median(np.diff(logs, axis=axis + 1), axis=0)
        np.testing.assert_array_equal(found[axis], median * (np.abs(median) > 0.25))


@pytest.mark.parametrize("channels", [1, 3])
def test_logs_sums_and_quotients_match_numpy_s(rng, channels):
    image, paint, common = rng.random((3, 7, 13, channels), np.float32)
    logs = np.empty((7, 13), np.float32)
    stacks.log_brightness(image, 2.0, 0.1, logs)
    np.testing.assert_allclose(logs, np.log(np.maximum(image.mean(axis=2) / 2, 0.1)), atol=1e-6)
    out = paint.copy()
    stacks.add_scaled(image, 0.3, out)
    np.testing.assert_allclose(out, paint + 0.3 * image, rtol=1e-6)
    expected = image / paint
    paint[2], expected[2] = 0, common[2] * 0.5
    stacks.divide_or_share(image, paint, common, 0.5, out)
    np.testing.assert_allclose(out, expected, rtol=1e-6)
