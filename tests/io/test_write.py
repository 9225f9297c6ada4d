import subprocess
import sys

import numpy as np
import pytest

import fastintrinsic as fi
from fastintrinsic.io.write import read_record
from tests import scenes


@pytest.mark.parametrize("format", ["png", "tif", "exr"])
@pytest.mark.parametrize("shape", [(24, 31), (24, 31, 3)])
@pytest.mark.parametrize("transparent", [False, True])
def test_saved_layers_multiply_back(rng, tmp_path, format, shape, transparent):
    image = fi.Image(3 * rng.random(shape), rng.uniform(0.1, 1, shape[:2]) if transparent else None)
    paths, gain = fi.decompose(image).save(tmp_path / "new", "a", format=format)
    reflectance, shading = map(fi.read_image, paths)
    assert [path.name for path in paths] == [f"a_reflectance.{format}", f"a_shading.{format}"]
    assert (gain > 1) == (format == "png")
    assert read_record(paths[1])["gain"] == gain
    np.testing.assert_allclose(reflectance.pixels * shading.pixels * gain, image.pixels, atol=1e-4 * max(gain, 3))
    if transparent:
        np.testing.assert_allclose(shading.alpha, image.alpha, atol=1e-4)


def test_jpeg_keeps_the_gain_and_refuses_transparency(tmp_path):
    paths, gain = fi.decompose(scenes.photo()).save(tmp_path, "a", format="jpg")
    assert read_record(paths[1])["gain"] == gain
    with pytest.raises(ValueError, match="transparency"):
        fi.write_image(tmp_path / "b.jpg", fi.Image(np.ones((2, 2)), np.eye(2)))


def test_nothing_is_clipped_or_replaced_unasked(tmp_path):
    path, pixels = tmp_path / "a.png", np.array([[-0.5, 0.5, 2.0]])
    with pytest.raises(ValueError, match="clip=True"):
        fi.write_image(path, pixels)
    fi.write_image(path, pixels, clip=True)
    with pytest.raises(FileExistsError):
        fi.write_image(path, 0 * pixels)
    np.testing.assert_allclose(fi.read_image(path).pixels, [[0, 0.5, 1]], atol=1e-4)
    (tmp_path / "b_shading.png").touch()
    with pytest.raises(FileExistsError):
        fi.decompose(scenes.photo()).save(tmp_path, "b")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a.png", "b_shading.png"]


@pytest.mark.skipif(sys.platform == "win32", reason="limits the file size")
def test_a_full_disk_leaves_no_file(tmp_path):
    script = """
import os, resource, signal, numpy as np, fastintrinsic as fi
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
pixels = np.random.default_rng(0).random((60, 60, 3))
sizes = {}
for name in "a.png", "a.jpg", "a.tif", "a.exr":
    fi.write_image(name, pixels)
    sizes[name] = os.path.getsize(name)
    os.remove(name)
for name, size in sizes.items():
    for room in size // 2, size - 3:
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, -1))
        try:
            fi.write_image(name, pixels)
        except OSError:
            print("refused")
"""
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert run.stdout.count("refused") == 8
    assert not list(tmp_path.iterdir())
