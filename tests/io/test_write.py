import subprocess
import sys

import imagecodecs
import numpy as np
import pytest

import fastintrinsic as fi
from fastintrinsic.color import from_srgb
from fastintrinsic.io.write import read_record, write_recorded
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


@pytest.mark.parametrize("format", ["png", "tif"])
@pytest.mark.parametrize("depth", [8, 16])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_integer_depths_hold_the_exact_codes(rng, tmp_path, format, depth, channels):
    codes = rng.integers(2**depth, size=(300, 500, channels), dtype=f"u{depth // 8}")  # more than one band
    values = codes / (2**depth - 1)
    colors, alpha = (values, None) if channels % 2 else (values[..., :-1], values[..., -1])
    fi.write_image(path := tmp_path / f"a.{format}", fi.Image(from_srgb(colors), alpha), depth=depth)
    found = imagecodecs.imread(path)
    assert found.dtype == codes.dtype
    assert np.abs(found.reshape(codes.shape).astype(int) - codes).max() <= depth // 16
    np.testing.assert_allclose(np.atleast_3d(fi.read_image(path).pixels), from_srgb(colors), atol=2e-4)


def test_a_depth_that_the_format_lacks_is_refused(tmp_path):
    with pytest.raises(ValueError, match="8 bits, not 16"):
        fi.write_image(tmp_path / "a.jpg", np.ones((2, 2)), depth=16)


def test_a_hot_pixel_goes_to_a_float_format_and_never_crushes_the_shading(tmp_path):
    pixels = scenes.patches((48, 64)).astype(np.float32)
    pixels[20, 30] = 1e6
    result = fi.decompose(pixels, linear=True)
    assert (fi.read_image(result.save(tmp_path, "a").paths[1]).pixels == result.shading).all()
    with pytest.raises(ValueError, match="use the format exr"):
        result.save(tmp_path, "b", format="png")
    with pytest.raises(ValueError, match="use the format exr"):
        write_recorded(tmp_path / "c.png", fi.Image(pixels), {}, 1, False, 1)
