"""The default method is shown only the box around a mask."""

import numpy as np
import pytest

import fastintrinsic as fi
from fastintrinsic.pipeline.close_up import LARGEST_CANVAS, canvas_size
from tests import scenes

BALL = np.hypot(*(np.indices((192, 192)) - 96)) < 86
OBJECT = np.dstack([scenes.photo(), BALL * np.uint8(255)])
BORDERS, PLACE = ((100, 700), (1300, 200)), np.s_[100:292, 1300:1492]
CANVAS = np.pad(OBJECT, (*BORDERS, (0, 0)))

JOBS = {
    "decompose": lambda image: fi.decompose(image).reflectance,
    "delight": lambda image: fi.delight(image).pixels,
}


@pytest.mark.parametrize("job", JOBS)
def test_a_cut_out_gets_the_same_paint_on_a_large_canvas(job):
    alone, placed = JOBS[job](OBJECT), JOBS[job](CANVAS)[PLACE]
    assert np.abs(np.log(placed / alone)[BALL]).mean() < 0.02


def test_a_masked_video_is_judged_as_its_stills_are():
    frame = CANVAS[:400, 1000:]
    still = fi.decompose(frame).reflectance
    for result in fi.decompose_video([frame] * 3):
        np.testing.assert_allclose(result.reflectance, still, atol=0.01)


def test_the_evidence_lies_where_the_object_does():
    alone, placed = (fi.decompose(image).evidence().maps["final"] for image in (OBJECT, CANVAS))
    assert [share.shape for share in placed] == [(991, 1692), (992, 1691)]
    assert np.abs(placed[1][PLACE] - np.pad(alone[1], ((0, 0), (0, 1))))[BALL].mean() < 0.05


def test_the_canvas_grows_only_as_far_as_the_box_needs():
    mask = np.ones((3000, 4000), bool)
    assert canvas_size(mask, fi.Network()) == 640 * 360
    mask[:, 1992:] = False
    assert canvas_size(mask, fi.Network()) == 2 * 640 * 360
    assert canvas_size(mask, fi.Network(max_pixels=1000)) == 2000
    mask[100:] = False
    assert canvas_size(mask, fi.Network()) == LARGEST_CANVAS
