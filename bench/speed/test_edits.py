"""Edits, and what else can be done with a result."""

from functools import partial

import numpy as np
import pytest

import fastintrinsic as fi
from bench.photos import photo
from bench.speed import workloads
from bench.speed.clock import best

SIZES = "256x256", "1080p"


@pytest.fixture(scope="module", params=SIZES)
def size(request):
    return request.param


@pytest.fixture(scope="module")
def result(size):
    return fi.decompose(photo(size))


@pytest.fixture(scope="module")
def plain(size, result):
    return {"plain `decompose`": best(workloads.decompose(size))}


def distance(size):
    """From the centre, in heights."""
    height, width = photo(size).shape[:2]
    return np.hypot(*np.ogrid[-height / 2 : height / 2, -width / 2 : width / 2]) / height


def with_hints(size):
    """Strokes on three unlike materials, so that the correction has steps all over the picture."""
    strokes = np.zeros(photo(size).shape[:2], np.uint8)
    for y, x in np.intp(np.multiply([(0.08, 0.04), (0.6, 0.4), (0.86, 0.78)], strokes.shape)):
        strokes[y : y + 10, x : x + strokes.shape[1] // 8] = 1
    return workloads.decompose(size, hints=fi.Hints(strokes))


def with_region(size):
    shaded = np.uint8(photo(size) * np.where(distance(size) < 0.2, 0.5, 1)[..., None])
    return partial(fi.delight, shaded, region=distance(size) < 0.27)


def with_islands(size):
    y, x = (np.arange(side) % (side // 4) >= 8 for side in photo(size).shape[:2])
    return partial(fi.delight, np.dstack([photo(size), np.outer(y, x) * np.uint8(255)]))


def with_cut_out(size):
    return partial(fi.decompose, photo(size), mask=distance(size) < 0.3)


JOBS = {
    "`decompose` of a cut-out": with_cut_out,
    "`decompose` with `hints`": with_hints,
    "`decompose` with `tileable`": partial(workloads.decompose, tileable=True),
    "`delight`": workloads.delight,
    "`delight` of one shadow": with_region,
    "`delight` of a page": lambda size: partial(fi.delight, photo(size), page=True),
    "`delight` of an atlas of 16 islands": with_islands,
    "`recolor`, a third of the picture": workloads.recolor,
    "`recolor`, the same with a texture": lambda size: workloads.recolor(size, photo("256x256")),
    "`recolor`, a small spot with a texture": lambda size: partial(
        fi.decompose(photo(size)).recolor, distance(size) < 0.1, photo("256x256")
    ),
}


@pytest.mark.parametrize("work", JOBS)
def test_job(race, size, plain, work):
    race(work, size, JOBS[work](size), plain)


def test_calibrate(race, size, result, plain):
    race("`calibrate`", size, partial(result.calibrate, distance(size) < 0.05), plain)


def test_recombine(race, size, result):
    layers = result.reflectance, result.shading
    rivals = {"NumPy's product": partial(np.multiply, *layers)}
    race("`recombine`", size, partial(fi.recombine, *layers), rivals, serial=True)


@pytest.mark.parametrize("name", ["preview", "evidence"])
def test_views(race, size, result, plain, name):
    race(f"`{name}`", size, getattr(result, name), plain, threaded=False)


def test_save(race, size, result, plain, tmp_path):
    race("`save`, two 16-bit PNGs", size, partial(result.save, tmp_path, "a", overwrite=True), plain)
