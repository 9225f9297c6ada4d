"""The default method: a small network corrects the trees at a coarse scale, and more trees add the fine detail."""

import dataclasses
import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.imaging.enlarge import Enlarged, all_of
from fastintrinsic.kernels.imaging.resample import interpolate, shrink_planes
from fastintrinsic.kernels.runtime.ahead import Once
from fastintrinsic.kernels.runtime.threads import run_together
from fastintrinsic.kernels.trees.context import Context, describe
from fastintrinsic.kernels.trees.shares import describe_early
from fastintrinsic.methods.base import Evidence, WorkingImage
from fastintrinsic.methods.boosted import LARGEST_UNSHRUNK, TreeMethod, judge_scale, lit_level, pyramid, through_stages
from fastintrinsic.models.boosted import BoostedModel
from fastintrinsic.models.fields import Model
from fastintrinsic.models.network import NetworkModel

NETWORK_PIXELS = 256 * 256
STRIDE, LONGEST = 32, 1024  # of the sides of the network's picture
BRIGHTEST = 30  # times the peak. The network has seen nothing brighter
ITERATIONS = 3  # the solve is held close to the network's shading, so it converges quickly
# The network's log shading; offsets and slopes that give warmth and green from it; the log odds of fine shading.
BRIGHTNESS, TINT, ODDS = 0, slice(1, 5), 5


class Guide(NamedTuple):
    """What the network tells the last trees, at their size."""

    log_shading: Array
    odds: Array
    tint: Array  # at the network's size


@dataclass(frozen=True)
class Network(TreeMethod):
    """The default method, for any photograph. It also estimates the colour of the light.

    `model` is a trained model or its path. The network sees the whole picture at about 256x256 pixels. Boosted
    trees then add detail at up to `max_pixels`; a lower value is faster and keeps less fine shading.
    By default, a picture of more than 960x540 pixels is shrunk to 640x360 for them.
    For a still picture with a mask, unless it tiles, these sizes are those of the box around the mask.
    """

    model_class: ClassVar[type[Model]] = NetworkModel
    default_shading: ClassVar[str] = "color"
    margin: ClassVar[int] = 64
    blends_tiles: ClassVar[bool] = True
    crops: ClassVar[bool] = True

    def judge(self, picture: WorkingImage, explain: bool, threads: int) -> Evidence:
        small, (scale,) = network_picture(picture, threads), pyramid(picture, 0, threads)
        early: list[Context] = []

        def meanwhile() -> None:
            brightness = picture.brightness  # which the picture keeps
            if brightness.size <= LARGEST_UNSHRUNK:  # or this would outlast the network
                early.append(describe_early(*scale))

        guide = _guide(self.answer(small, threads, meanwhile), small, picture, threads)
        context = describe(scale.planes, guide.log_shading, scale.inside, threads, *early)
        stage = self.chosen_model().detail.stages[0]
        evidence = judge_scale(context, scale, stage, guide.log_shading, explain, threads, guide.odds)
        return dataclasses.replace(evidence, iterations=ITERATIONS, tint=guide.tint)

    def answer(self, small: WorkingImage, threads: int, meanwhile: Callable[[], None] = lambda: None) -> Array:
        """The network's planes for a picture of its own size. It takes one thread; an idle one calls `meanwhile`."""
        model = self.chosen_model()
        light = Once(functools.partial(model.run, network_input(small, model.trees, threads)))
        run_together(lambda member: meanwhile() if member else light.start(), min(threads, 2), lambda: None)
        return light.result()


def guidance(model: NetworkModel, picture: WorkingImage, pixels: int, threads: int) -> Guide:
    """Run the network on a copy of the picture of about `pixels`, and bring its answer to the picture's size."""
    small = network_picture(picture, threads, pixels)
    return _guide(Network(model).answer(small, threads), small, picture, threads)


def _guide(light: Array, small: WorkingImage, picture: WorkingImage, threads: int) -> Guide:
    level = lit_level(light[BRIGHTNESS], small.inside)
    log_shading = _sharpened(light[:1] - level, small, picture, threads)
    tint = light[TINT].copy()
    tint[:2] += tint[2:] * level
    if np.array_equal(small.planes[0], small.planes[1]) and np.array_equal(small.planes[1], small.planes[2]):
        tint[:] = 0
    return Guide(log_shading, interpolate(light[ODDS:], log_shading.shape, threads)[0], tint)


def _sharpened(log_shading: Array, small: WorkingImage, picture: WorkingImage, threads: int) -> Array:
    """The network's log shading at the picture's size. Rounding to its stride can make its sides the longer ones."""
    coarse = np.concatenate([log_shading, small.brightness[None]])
    shape = tuple(map(min, small.brightness.shape, picture.brightness.shape, strict=True))
    if shape != coarse.shape[1:]:
        coarse = shrink_planes(coarse, shape, threads)
    return all_of(Enlarged(coarse[:1], coarse[1], picture.brightness[..., None], 1, False), threads)[0]


def network_input(picture: WorkingImage, trees: BoostedModel, threads: int) -> Array:
    """Five planes: the picture, the trees' log shading, and the mask."""
    scales = pyramid(picture, len(trees.stages), threads)
    log_shading = through_stages(scales, trees.stages, threads)
    return np.stack([*np.minimum(picture.planes, BRIGHTEST), log_shading, scales[-1].inside])


def network_shape(picture: WorkingImage, pixels: int = NETWORK_PIXELS) -> tuple[int, ...]:
    sides = picture.planes.shape[1:]
    factor = min(1, math.sqrt(pixels / math.prod(sides)))
    return tuple(min(max(round(side * factor / STRIDE), 1) * STRIDE, LONGEST) for side in sides)


def shrink_mask(mask: Array, shape: tuple[int, ...], threads: int) -> Array:
    return shrink_planes(mask[None].astype(np.float32), shape, threads)[0] > 0.01


def network_picture(picture: WorkingImage, threads: int, pixels: int = NETWORK_PIXELS) -> WorkingImage:
    shape = network_shape(picture, pixels)
    mask = None if picture.mask is None else shrink_mask(picture.mask, shape, threads)
    return WorkingImage(shrink_planes(picture.planes, shape, threads), mask)
