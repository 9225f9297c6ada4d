import numpy as np
import pytest
from psd_tools import PSDImage
from psd_tools.constants import BlendMode

import fastintrinsic as fi
from fastintrinsic.io.write import read_record
from tests import scenes

PHOTO = scenes.photo(scenes.patches((40, 56)), scenes.folds((40, 56)) * np.geomspace(0.1, 3, 56))


@pytest.mark.parametrize("depth", [8, 16])
@pytest.mark.parametrize("photo", [PHOTO, PHOTO[..., 0], np.dstack([PHOTO, PHOTO[..., 1] | 1])])
def test_the_layers_blend_to_the_photograph(tmp_path, depth, photo):
    result = fi.decompose(photo, shading="color")
    (path,), gain = result.save(tmp_path, "a", format="psd", depth=depth)
    document = PSDImage.open(path)
    assert (path.name, gain, document.depth, read_record(path)) == ("a_layers.psd", 1, depth, {})
    assert [layer.blend_mode for layer in document] == [BlendMode.NORMAL, BlendMode.MULTIPLY, BlendMode.COLOR_DODGE]
    paint, multiply, dodge = (layer.numpy("color") for layer in document)
    assert (dodge.max() > 0.01) == (result.shading.max() > 1.02)
    assert np.abs(255 * paint - np.atleast_3d(fi.to_srgb(result.reflectance))).max() <= 1
    assert np.abs(255 * np.minimum(paint * multiply / (1 - dodge), 1) - np.atleast_3d(photo)[..., :3]).max() < 2
    if result.alpha is not None:
        np.testing.assert_allclose(document[0].numpy("shape")[..., 0], result.alpha, atol=1e-6)


def test_hdr_is_refused(tmp_path):
    with pytest.raises(ValueError, match="high dynamic range"):
        fi.decompose(PHOTO / 20, linear=True).save(tmp_path, "a", format="psd")
    assert not list(tmp_path.iterdir())
