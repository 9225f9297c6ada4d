import numpy as np
import pytest

import fastintrinsic as fi
from tests import scenes


@pytest.mark.parametrize("threshold", [0, 0.03])
def test_a_sequence_shares_one_reflectance(threshold):
    paint = scenes.patches((96, 96))
    frames = [paint * (0.2 + scenes.smooth(scenes.noise((96, 96), 10, k) > 0, 0.7))[..., None] for k in range(9)]
    frames[0][:8, :8] = 0
    for frame in frames:
        frame[-4:, -4:] = 0
    results = fi.decompose_sequence(frames, threshold=threshold, linear=True)
    reflectance = results[0].reflectance
    assert not reflectance.flags.writeable
    assert reflectance[:-4].min() > 0
    assert scenes.spread(reflectance[:-4], paint[:-4]) < 0.05
    for frame, result in zip(frames, results, strict=True):
        assert result.reflectance is reflectance
        np.testing.assert_allclose(result.reflectance * result.shading, frame, atol=1e-5)
    with pytest.raises(ValueError, match="differ in size"):
        fi.decompose_sequence([frames[0], frames[1][1:]], linear=True)
