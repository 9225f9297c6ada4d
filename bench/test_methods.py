"""Whole decompositions and jobs, through the API and `compat`."""

from functools import partial

import numpy as np
import pytest

import fastintrinsic as fi
from bench import peers
from bench.photos import STANDARD, linear, object_mask, photo
from fastintrinsic.compat import intrinsic
from tests import scenes
from tests.reference import planes, tappen

RETINEX = "colour Retinex on PyAMG"


@pytest.mark.parametrize("size", ["256x256", "512x512", "1000x1000", "1009x1013", "1080p", "12 MP"])
def test_boosted(race, size):
    rivals = {} if size == "12 MP" else {RETINEX: partial(peers.color_retinex, linear(size))}
    race("`decompose`, boosted", size, partial(fi.decompose, photo(size)), rivals)


@pytest.mark.parametrize("size", STANDARD)
@pytest.mark.parametrize("method", ["tappen", "retinex"])
def test_other_methods(race, method, size):
    twin = {"NumPy twin, 200 iterations": partial(tappen.decompose, photo(size), scenes.classifiers())}
    rivals = (
        {}
        if size != "256x256"
        else twin
        if method == "tappen"
        else {RETINEX: partial(peers.color_retinex, linear(size))}
    )
    race(f"`decompose`, {method}", size, partial(fi.decompose, photo(size), method=method), rivals)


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
@pytest.mark.parametrize("option", ["hints", "tileable", "shading"])
def test_options(race, option, size):
    image = photo(size)
    strokes = np.zeros(image.shape[:2], np.uint8)
    strokes[40:50, 20:90] = strokes[300:310, 200:280] = strokes[440:450, 400:470] = 1
    value = {"hints": fi.Hints(strokes), "tileable": True, "shading": "color"}[option]
    race(
        f"`decompose` with `{option}`",
        size,
        partial(fi.decompose, image, **{option: value}),
        {"plain `decompose`": partial(fi.decompose, image)},
    )


@pytest.mark.parametrize("size", ["256x256", "1080p"])
def test_recolor(race, size):
    race("`recolor`, an object", size, partial(fi.decompose(photo(size)).recolor, object_mask(size), "#3cb371"))


def test_video(race):
    frames = [photo((720, 1400))[:, 4 * k : 4 * k + 1280].copy() for k in range(10)]

    def ours(threads=None):
        return sum(1 for _ in fi.decompose_video(frames, threads=threads))

    race(
        "`decompose_video`, 10 frames",
        "720p",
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
