"""A method of the user's own."""

from dataclasses import dataclass

import numpy as np
import pytest

import fastintrinsic as fi
from tests import scenes


@dataclass(frozen=True)
class AllShading(fi.Method):
    spoil: object = np.asarray

    def judge(self, picture, explain, threads):
        light = np.log(picture.brightness)
        return fi.Evidence(fi.System(self.spoil(np.diff(light, axis=0)), np.diff(light, axis=1)))


@pytest.mark.parametrize("layout", [np.asarray, np.asfortranarray, np.float64])
def test_its_arrays_may_have_any_layout_and_precision(layout):
    result = fi.decompose(scenes.photo(), method=AllShading(layout))
    assert np.log(result.reflectance.mean(axis=2)).std() < 1e-3


@pytest.mark.parametrize("tileable", [False, True])
@pytest.mark.parametrize(
    ("spoil", "cause"), [(lambda dy: dy[3:], "dy must have shape"), (lambda dy: dy * np.nan, "NaN")]
)
def test_arrays_that_do_not_fit_the_picture_are_refused(spoil, cause, tileable):
    with pytest.raises(ValueError, match=cause):
        fi.decompose(scenes.photo(), method=AllShading(spoil), tileable=tileable)


@pytest.mark.parametrize(
    ("weights", "tint", "cause"),
    [
        ([np.ones((7, 8))], None, "together"),
        ([np.ones((7, 8)), -np.ones((8, 7))], None, "negative"),
        ([], np.zeros((2, 4, 4)), "tint must have shape"),
    ],
)
def test_bad_weights_and_tints_are_refused(weights, tint, cause):
    class Flat(fi.Method):
        def judge(self, picture, explain, threads):
            return fi.Evidence(fi.System(np.zeros((7, 8)), np.zeros((8, 7)), *weights), tint=tint)

    with pytest.raises(ValueError, match=cause):
        fi.decompose(np.full((8, 8, 3), 99, np.uint8), method=Flat())
