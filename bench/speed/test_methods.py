"""Whole decompositions and jobs, through the API and `compat`."""

from functools import partial

import numpy as np
import pytest

import fastintrinsic as fi
from bench import peers
from bench.photos import STANDARD, linear, object_mask, photo
from fastintrinsic.compat import intrinsic
from fastintrinsic.kernels.runtime import memory
from tests import scenes
from tests.reference import planes, tappen

RETINEX = "the field's reference: colour Retinex on PyAMG"


@pytest.mark.parametrize("size", ["512x512", *STANDARD])
def test_network(race, size):
    rivals = {"boosted": partial(fi.decompose, photo(size), method="boosted")}
    race("`decompose`, network", size, partial(fi.decompose, photo(size)), rivals)


@pytest.mark.parametrize("size", ["512x512", "1080p", "12 MP"])
@pytest.mark.parametrize("method", ["boosted", "tappen", "retinex"])
def test_other_methods(race, method, size):
    rivals = {RETINEX: partial(peers.color_retinex, linear(size))} if size == "512x512" else {}
    race(f"`decompose`, {method}", size, partial(fi.decompose, photo(size), method=method), rivals)


def test_paper_against_its_twin(race):
    ours = partial(fi.decompose, photo("256x256"), method=fi.Tappen(tolerance=0))
    twin = {"NumPy twin, 200 sweeps": partial(tappen.decompose, photo("256x256"), scenes.classifiers())}
    race("`decompose`, tappen, 200 sweeps", "256x256", ours, twin)


def test_memory_pool(race, monkeypatch):
    def without():
        with monkeypatch.context() as patched:
            patched.setattr(memory, "LARGEST", 0)
            fi.decompose(photo("1080p"))

    race("`decompose`, reusing memory", "1080p", partial(fi.decompose, photo("1080p")), {"not reusing it": without})


@pytest.mark.parametrize("size", ["256x256", "12 MP"])
def test_to_srgb(race, size):
    pixels = planes.decode(photo(size) / np.float32(255))
    plain = {"NumPy": lambda: (planes.encode(pixels) * 255 + 0.5).astype(np.uint8)}
    race("`to_srgb`", size, partial(fi.to_srgb, pixels), plain)


@pytest.mark.parametrize("size", ["256x256", "1080p"])
@pytest.mark.parametrize("name", ["lmse", "si_mse", "cielab_distance"])
def test_metrics(race, name, size):
    found, true = (fi.decompose(photo(size), method=method) for method in ("network", "retinex"))
    layers = {"reflectance": found.reflectance, "reference": true.reflectance}
    if name != "cielab_distance":
        layers |= {"shading": found.shading, "true_shading": true.shading, "true_reflectance": layers.pop("reference")}
    race(f"`metrics.{name}`", size, partial(getattr(fi.metrics, name), **layers), threaded=False)


@pytest.mark.parametrize("kind", ["full frame", "object mask", "L1, full frame"])
def test_compat(race, kind):
    image, l1 = linear("512x512"), kind.startswith("L1")
    mask = object_mask("512x512") if kind == "object mask" else np.ones((512, 512), bool)
    ours = partial(intrinsic.color_retinex, image, mask, 1.0, 0.075, l1)
    race(
        f"`compat` colour Retinex, {kind}",
        "512x512",
        ours,
        {RETINEX: partial(peers.color_retinex, image, mask, 20 * l1)},
        threaded=False,
    )


@pytest.mark.parametrize("size", ["256x256", "1080p"])
def test_sequence(race, size):
    frames = [np.uint8(photo(size) * gain) for gain in np.linspace(0.5, 1, 8)]
    race(
        "`decompose_sequence`, 8 frames",
        size,
        partial(fi.decompose_sequence, frames),
        {"NumPy": partial(peers.weiss, np.float32(frames))},
    )


@pytest.mark.parametrize("size", STANDARD)
def test_delight(race, size):
    race("`delight`", size, partial(fi.delight, photo(size)), {"plain `decompose`": partial(fi.decompose, photo(size))})


@pytest.mark.parametrize("size", ["512x512", "1080p"])
@pytest.mark.parametrize("option", ["hints", "tileable"])
def test_options(race, option, size):
    image = photo(size)
    strokes = np.zeros(image.shape[:2], np.uint8)
    strokes[40:50, 20:90] = strokes[300:310, 200:280] = strokes[440:450, 400:470] = 1
    value = {"hints": fi.Hints(strokes), "tileable": True}[option]
    race(
        f"`decompose` with `{option}`",
        size,
        partial(fi.decompose, image, **{option: value}),
        {"plain `decompose`": partial(fi.decompose, image)},
    )


@pytest.mark.parametrize("size", ["256x256", "1080p"])
def test_recolor(race, size):
    ours = partial(fi.decompose(photo(size)).recolor, object_mask(size), "#3cb371")
    race("`recolor`, a third of the picture", size, ours, {"plain `decompose`": partial(fi.decompose, photo(size))})


def test_video(race):
    frames = [photo((1080, 2000))[:, 4 * k : 4 * k + 1920].copy() for k in range(10)]

    def ours(threads=None):
        return sum(1 for _ in fi.decompose_video(frames, threads=threads))

    race(
        "`decompose_video`, 10 frames",
        "1080p",
        ours,
        {"10 `decompose` calls": lambda: sum(1 for _ in map(fi.decompose, frames))},
    )


@pytest.mark.parametrize("size", STANDARD)
def test_files(race, tmp_path, size):
    fi.write_image(path := tmp_path / "a.jpg", planes.decode(photo(size) / np.float32(255)), clip=True)
    race("`read_image`, JPEG", size, partial(fi.read_image, path), {"OpenCV": partial(peers.read_linear, path)})


@pytest.mark.parametrize("size", STANDARD)
def test_write(race, tmp_path, size):
    pixels = fi.decompose(photo(size)).reflectance
    ours = partial(fi.write_image, tmp_path / "a.png", pixels, overwrite=True)
    race("`write_image`, 16-bit PNG", size, ours, {"OpenCV": partial(peers.write_png, tmp_path / "b.png", pixels)})
