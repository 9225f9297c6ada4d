import os

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose
from PIL import Image

import fastintrinsic as fi
from fastintrinsic.cli import main
from tests import scenes
from tests.processes import posix

PHOTO = scenes.photo(scenes.patches((48, 64)), scenes.folds((48, 64)) * np.geomspace(0.3, 3, 64))


def command(*words, status=0):
    run = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    assert run.exit_code == status, run.output
    return run.output


def drop_metadata(path):
    codes = fi.to_srgb(fi.read_image(path))
    Image.fromarray(codes).save(path)


def levels_off(image, photo=PHOTO):
    return np.abs(fi.to_srgb(image).astype(int) - photo)


@pytest.mark.parametrize("format", ["png", "tif", "exr"])
def test_paths_images_and_arrays(tmp_path, format):
    result = fi.decompose(PHOTO)
    paint, light = result.save(tmp_path, "a", format=format).paths
    for reflectance in paint, fi.read_image(paint), result.reflectance:
        for shading in light, fi.read_image(light), result.shading:
            image = fi.recombine(reflectance, shading)
            assert_allclose(image, result.image, atol=2e-4)
            fi.write_image(tmp_path / "b.png", image, overwrite=True)


@pytest.mark.parametrize("channels", [(), (1,), (3,)])
@pytest.mark.parametrize("gain", [None, 1.7])
def test_float_arrays_are_multiplied_and_left_alone(rng, channels, gain):
    layers = rng.random((301, 401, 3), np.float32), 2 * rng.random((301, 401, *channels), np.float32)
    paint, light = (layer.copy() for layer in layers)
    image = fi.recombine(*layers, gain=gain, threads=2)
    assert np.array_equal(image, paint * np.atleast_3d(light) * (gain or 1))
    assert all(map(np.array_equal, layers, (paint, light), strict=True))


@pytest.mark.parametrize("edited", [0, 1])
def test_one_file_may_lose_its_metadata(tmp_path, edited):
    paths, gain = fi.decompose(PHOTO).save(tmp_path, "a")
    assert gain > 1.2
    drop_metadata(paths[edited])
    command("recombine", *paths, "-o", tmp_path / "b.png")
    assert levels_off(fi.read_image(tmp_path / "b.png")).max() <= 2
    drop_metadata(paths[1 - edited])
    assert "--gain" in command("recombine", *paths, "-o", tmp_path / "c.png", status=1)
    command("recombine", *paths, "-o", tmp_path / "c.png", "--gain", gain, "--depth", 8)
    assert levels_off(fi.read_image(tmp_path / "c.png")).max() <= 3


def test_layers_of_the_first_release(data):
    folder = data / "released"
    image = fi.recombine(folder / "picture_reflectance.png", folder / "picture_shading.png")
    assert_allclose(image, fi.read_image(folder / "picture.png"), atol=2e-4)


def test_mistakes_are_named(tmp_path):
    paths = fi.decompose(PHOTO).save(tmp_path, "a").paths
    assert "one of the layers" in command("recombine", *paths, "-o", paths[0], "--overwrite", status=1)
    assert "two stills" in command("recombine", *paths, "-o", tmp_path / "out", status=1)
    with pytest.raises(ValueError, match="64x48"):
        fi.recombine(PHOTO[:9], paths[1])


def test_folders_of_frames(tmp_path):
    for number in 7, 8:
        fi.write_image(tmp_path / f"in/{number}.png", fi.delight(PHOTO, strength=0))
    command("video", tmp_path / "in", "-o", tmp_path)
    layers = tmp_path / "in_reflectance", tmp_path / "in_shading"
    drop_metadata(layers[0] / "8.png")
    command("recombine", *layers, "-o", tmp_path / "out")
    assert max(levels_off(fi.read_image(tmp_path / f"out/{number}.png")).max() for number in (7, 8)) <= 2
    (layers[0] / "8.png").unlink()
    assert "number of frames" in command("recombine", *layers, "-o", tmp_path / "short", status=1)
    assert not (tmp_path / "short").exists()


def test_overwriting_a_folder_removes_only_earlier_frames(tmp_path):
    for number in 7, 8, 9:
        fi.write_image(tmp_path / f"in/f{number}.png", fi.delight(PHOTO, strength=0))
    command("video", tmp_path / "in", "-o", tmp_path, "--method", "retinex")
    layers, out = (tmp_path / "in_reflectance", tmp_path / "in_shading"), tmp_path / "out"
    command("recombine", *layers, "-o", out)
    drop_metadata(out / "f8.png")
    fi.decompose(PHOTO, method="retinex").save(out, "still")
    Image.fromarray(PHOTO).save(out / "2024.jpg")
    for path in [*tmp_path.glob("in_*/f[89].png")]:
        path.unlink()
    command("recombine", *layers, "-o", out, "--overwrite")
    assert {path.name for path in out.iterdir()} == {"f7.png", "2024.jpg", "still_reflectance.png", "still_shading.png"}
    assert "cannot write .avi" in command("recombine", *layers, "-o", tmp_path / "a.avi", status=1)


@pytest.mark.parametrize("format", ["mp4", "mkv"])
@pytest.mark.parametrize("tags", [{}, {"pixels": "yuv420p10le", "color_trc": 18, "color_primaries": 9}])
def test_videos_keep_their_light_times_and_sound(tmp_path, format, tags):
    pytest.importorskip("av")
    from tests.movies import decoded, write_movie

    smooth = np.asarray(Image.fromarray(PHOTO[::8, ::8]).resize((256, 192), Image.Resampling.BICUBIC))
    source = write_movie(tmp_path / "a.mp4", [smooth] * 3, [0, 0.1, 0.3], sound="aac", **tags)
    command("video", source, "-o", tmp_path, "--format", format)
    layers = [tmp_path / f"a_{layer}.{format}" for layer in ("reflectance", "shading")]
    command("recombine", *layers, "-o", output := tmp_path / "b.mp4")
    before, after = (next(fi.decompose_video(path, method="retinex")).image for path in (source, output))
    assert np.abs(after - before).mean() < 0.05 * before.mean()
    assert after.mean() == pytest.approx(before.mean(), rel=0.01)
    assert_allclose([frame.time for frame in decoded(output)], [0, 0.1, 0.3], atol=1e-3)
    assert decoded(output, "audio")


@posix
def test_a_pipe_is_refused_rather_than_waited_for(tmp_path):
    os.mkfifo(tmp_path / "pipe.png")
    with pytest.raises(OSError, match="not a regular file"):
        fi.recombine(np.ones((4, 4, 3)), tmp_path / "pipe.png", gain=1)
