"""The trees on their own."""

import numpy as np
import pytest

import fastintrinsic as fi
from tests import scenes


@pytest.mark.parametrize("tone", [0.05, 0.25])
def test_grey_paint_with_sharp_edges_survives(tone):
    board = np.full((256, 256), 0.8)
    board[(np.indices((256, 256)) // 32).sum(axis=0) % 2 == 1] = tone
    paint = np.dstack([scenes.smooth(board, 0.6)] * 3)
    assert scenes.share(fi.decompose(fi.to_srgb(paint), method="boosted").reflectance, paint) > 0.8


@pytest.mark.parametrize(("folder", "ceiling"), [("mit", 0.014), ("sintel", 0.075)])
def test_it_beats_retinex_and_both_trivial_answers_on_real_ground_truth(data, folder, ceiling):
    means = fi.evaluate(data / folder, ["boosted", "retinex", "all-shading", "all-reflectance"]).means()
    assert min(means, key=lambda name: means[name]["lmse"]) == "boosted"
    assert means["boosted"]["lmse"] < ceiling
