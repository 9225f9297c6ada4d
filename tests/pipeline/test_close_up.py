"""The default method is shown only the box around a mask."""

import numpy as np
import pytest

import fastintrinsic as fi
from tests import scenes

BALL = np.hypot(*(np.indices((192, 192)) - 96)) < 86
OBJECT = np.dstack([scenes.photo(), BALL * np.uint8(255)])
BORDERS, PLACE = ((100, 700), (1300, 200)), np.s_[100:292, 1300:1492]
CANVAS = np.pad(OBJECT, (*BORDERS, (0, 0)))


def dabs(image):
    labels = np.zeros((192, 192), int)
    labels[50:58, 60:68] = labels[120:128, 110:118] = 1
    return labels if image is OBJECT else np.pad(labels, BORDERS)


JOBS = {
    "decompose": lambda image: fi.decompose(image).reflectance,
    "shrunk": lambda image: fi.decompose(image, method=fi.Network(max_pixels=9000)).reflectance,
    "hints": lambda image: fi.decompose(image, hints=fi.Hints(same_material=dabs(image))).reflectance,
    "delight": lambda image: fi.delight(image).pixels,
    "page": lambda image: fi.delight(image, page=True).pixels,
}


@pytest.mark.parametrize("job", JOBS)
def test_a_cut_out_gets_the_same_paint_on_a_large_canvas(job):
    alone, placed = JOBS[job](OBJECT), JOBS[job](CANVAS)[PLACE]
    assert np.abs(np.log(placed / alone)[BALL]).max() < 0.02


def test_a_blinking_speck_of_alpha_does_not_make_a_video_flicker():
    clean = np.pad(OBJECT, ((0, 160), (0, 400), (0, 0)))
    specked = clean.copy()
    specked[-5, -5] = 200
    first, second = (result.reflectance[:192, :192] for result in fi.decompose_video([clean, specked]))
    assert np.abs(np.log(first / second))[BALL].mean() < 0.01


def test_the_evidence_lies_where_the_object_does():
    alone, placed = (fi.decompose(image).evidence().maps["final"] for image in (OBJECT, CANVAS))
    assert [share.shape for share in placed] == [(991, 1692), (992, 1691)]
    assert np.abs(placed[1][PLACE] - np.pad(alone[1], ((0, 0), (0, 1))))[BALL].max() < 1e-6
