"""Whole decompositions, scores and files, through the API and `compat`."""

from functools import partial

import numpy as np
import pytest

import fastintrinsic as fi
from bench import peers
from bench.photos import STANDARD, linear, object_mask, photo
from bench.speed import workloads
from fastintrinsic.compat import intrinsic
from tests import scenes
from tests.reference import planes, tappen

RETINEX = "the field's reference: colour Retinex on PyAMG"


@pytest.mark.parametrize("size", ["512x512", "960x540", *STANDARD])
def test_network(race, size):
    rivals = {"boosted": partial(fi.decompose, photo(size), method="boosted")}
    race("`decompose`, network", size, partial(fi.decompose, photo(size)), rivals)


@pytest.mark.parametrize("size", ["512x512", "1080p", "12 MP"])
@pytest.mark.parametrize("method", ["boosted", "tappen", "retinex"])
def test_other_methods(race, method, size):
    rivals = {RETINEX: partial(peers.color_retinex, linear(size))} if size == "512x512" else {}
    race(
        f"`decompose`, {method}",
        size,
        partial(fi.decompose, photo(size), method=method),
        rivals,
        threaded=size != "12 MP",
        serial=True,
    )


def test_paper_against_its_twin(race):
    ours = partial(fi.decompose, photo("256x256"), method=fi.Tappen(tolerance=0))
    twin = {
        "NumPy twin, 200 sweeps": partial(tappen.decompose, photo("256x256"), scenes.classifiers(), 200, np.float32)
    }
    race("`decompose`, tappen, 200 sweeps", "256x256", ours, twin, serial=True)


def test_memory_pool(race, monkeypatch):
    from fastintrinsic.kernels.runtime import memory

    def without():
        with monkeypatch.context() as patched:
            patched.setattr(memory, "LARGEST", 0)
            fi.decompose(photo("1080p"))

    race("`decompose`, reusing memory", "1080p", partial(fi.decompose, photo("1080p")), {"not reusing it": without})


@pytest.mark.parametrize("size", ["256x256", "12 MP"])
def test_to_srgb(race, size):
    pixels = planes.decode(photo(size) / np.float32(255))
    plain = {"NumPy": lambda: (planes.encode(pixels) * 255 + 0.5).astype(np.uint8)}
    race("`to_srgb`", size, partial(fi.to_srgb, pixels), plain, serial=True)


@pytest.mark.parametrize("size", ["256x256", "1080p"])
@pytest.mark.parametrize("name", ["lmse", "si_mse", "cielab_distance", "pair_disagreement", "light_variation", "whdr"])
def test_metrics(race, name, size):
    found, true = (fi.decompose(photo(size), method=method) for method in ("network", "retinex"))
    ours = partial(getattr(fi.metrics, name), found.reflectance, true.reflectance)
    if name in ("lmse", "si_mse"):
        truth = {"true_reflectance": true.reflectance, "true_shading": true.shading}
        ours = partial(ours.func, reflectance=found.reflectance, shading=found.shading, **truth)
    elif name == "light_variation":
        ours = partial(ours.func, ours.args)
    elif name == "whdr":
        places = np.random.default_rng(0).random((200, 2))
        points = [{"id": k, "x": x, "y": y, "opaque": True} for k, (x, y) in enumerate(places)]
        pairs = [{"point1": k, "point2": k + 1, "darker": "E", "darker_score": 1} for k in range(199)]
        ours = partial(ours.func, found.reflectance, {"intrinsic_points": points, "intrinsic_comparisons": pairs})
    race(f"`metrics.{name}`", size, ours, threaded=False)


@pytest.mark.parametrize("size", ["256x256", "1080p"])
@pytest.mark.parametrize("name", ["retinex", "weiss", "score_image"])
def test_other_compat(race, name, size):
    gray, mask = linear(size).mean(axis=2), object_mask(size)
    arguments = {
        "retinex": lambda: (gray, mask, 0.1),
        "weiss": lambda: (gray, gray[..., None] * np.linspace(0.5, 1, 3), mask),
        "score_image": lambda: (gray, gray, gray[::-1], gray[::-1], mask),
    }
    race(
        f"`compat` `{name}`", size, partial(getattr(intrinsic, name), *arguments[name]()), threaded=False, traced=False
    )


@pytest.mark.parametrize("kind", ["full frame", "object mask", "L1, full frame"])
def test_compat(race, monkeypatch, kind):
    l1 = kind.startswith("L1")
    size = "256x256" if l1 else "512x512"  # the peer solves twenty times more
    image = linear(size)
    mask = object_mask(size) if kind == "object mask" else np.ones(image.shape[:2], bool)

    def ours(threads=None):
        with monkeypatch.context() as patched:
            if threads:  # the MIT code's signatures have no such argument
                patched.setattr("fastintrinsic.kernels.runtime.threads.default_threads", lambda: threads)
            intrinsic.color_retinex(image, mask, 1.0, 0.075, l1)

    race(
        f"`compat` colour Retinex, {kind}",
        size,
        ours,
        {RETINEX: partial(peers.color_retinex, image, mask, 20 * l1)},
        serial=True,
    )


@pytest.mark.parametrize("size", ["256x256", "1080p"])
def test_sequence(race, size):
    ours = workloads.sequence(size)
    race("`decompose_sequence`, 8 frames", size, ours, {"NumPy": partial(peers.weiss, np.float32(*ours.args))})


@pytest.mark.parametrize("size", ["256x256", "1080p"])
@pytest.mark.parametrize("shot", workloads.SHOTS)
def test_video(race, shot, size):
    rivals = {"a `decompose` call for each": workloads.stills(size, shot)}
    race(f"`decompose_video`, {workloads.FRAMES} frames of {shot}", size, workloads.video(size, shot), rivals)


@pytest.mark.parametrize("size", ["256x256", "12 MP"])
def test_files(race, tmp_path, size):
    fi.write_image(path := tmp_path / "a.jpg", planes.decode(photo(size) / np.float32(255)), clip=True)
    race("`read_image`, JPEG", size, partial(fi.read_image, path), {"OpenCV": partial(peers.read_linear, path)})


@pytest.mark.parametrize("size", ["256x256", "12 MP"])
def test_write(race, benchmark, tmp_path, size):
    pixels = fi.decompose(photo(size)).reflectance
    ours = partial(fi.write_image, tmp_path / "a.png", pixels, overwrite=True)
    rivals = {"OpenCV": partial(peers.write_png, other := tmp_path / "b.png", pixels)}
    race("`write_image`, 16-bit PNG", size, ours, rivals, serial=True)
    benchmark.extra_info["work"] += f", {ours.args[0].stat().st_size / other.stat().st_size:.2f}x as large"
