"""Boosted trees share out each derivative, from a coarse scale to the finest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from fastintrinsic.checks import Array, whole_number
from fastintrinsic.kernels.imaging.percentile import percentile
from fastintrinsic.kernels.imaging.pyramid import blur, double, halve
from fastintrinsic.kernels.solver.solve import solve_roughly
from fastintrinsic.kernels.solver.system import System
from fastintrinsic.kernels.trees.context import FLOOR, Context, describe
from fastintrinsic.kernels.trees.shares import NO_ODDS, Stage, judge_derivatives
from fastintrinsic.methods.base import Evidence, Method, WorkingImage, checked_model
from fastintrinsic.models.boosted import BoostedModel
from fastintrinsic.models.fields import Model
from fastintrinsic.models.load import shipped_model

ITERATIONS, COARSE_ITERATIONS = 6, 4
WORKING_PIXELS, LARGEST_UNSHRUNK = 640 * 360, 960 * 540
LIT_PERCENTILE = 90  # the features see shading as 1 here


class Scale(NamedTuple):
    planes: Array
    inside: Array  # the mask as float32


@dataclass(frozen=True)
class TreeMethod(Method):
    """The settings of a method whose last step is a stage of trees."""

    model: Any = None
    max_pixels: int | None = None

    model_class: ClassVar[type[Model]]

    def __post_init__(self) -> None:
        object.__setattr__(self, "model", checked_model(self.model, self.model_class))
        if self.max_pixels is not None:
            object.__setattr__(self, "max_pixels", whole_number("max_pixels", self.max_pixels, 1))

    def working_size(self, pixels: int) -> int:
        return self.max_pixels or (pixels if pixels <= LARGEST_UNSHRUNK else WORKING_PIXELS)

    def chosen_model(self) -> Any:
        return self.model or shipped_model(self.model_class.kind)


@dataclass(frozen=True)
class Boosted(TreeMethod):
    """Boosted trees alone: faster than the network, and good on single objects, but blind to context.

    `model` is a trained model or its path. A picture of more than `max_pixels` is shrunk to that size, and
    its shading enlarged along its own edges; a lower value is faster and keeps less fine shading. By default, a picture
    of more than 960x540 pixels is shrunk to 640x360.
    """

    model_class: ClassVar[type[Model]] = BoostedModel

    def judge(self, picture: WorkingImage, explain: bool, threads: int) -> Evidence:
        stages = self.chosen_model().stages
        *coarse, finest = pyramid(picture, len(stages), threads)
        prior = prior_at(finest, through_stages(coarse, stages, threads), threads)
        return judge_stage(finest, stages[-1], prior, explain, threads)


def through_stages(scales: list[Scale], stages: Sequence[Stage], threads: int) -> Array:
    """Log shading at the last of the scales."""
    log_shading = first_guess(scales[0])
    for scale, stage in zip(scales[1:], stages, strict=False):
        log_shading = refine(scale, stage, log_shading, threads)
    return log_shading


def pyramid(picture: WorkingImage, stages: int, threads: int) -> list[Scale]:
    """From the scale before the first stage's to the picture's own."""
    scales = [Scale(picture.planes, picture.inside.astype(np.float32))]
    for _ in range(stages):
        planes = halve(scales[0].planes, threads)
        inside = (
            np.ones(planes.shape[1:], np.float32) if picture.mask is None else np.ceil(halve(scales[0].inside[None])[0])
        )
        scales.insert(0, Scale(planes, inside))
    return scales


def first_guess(scale: Scale) -> Array:
    """Blurred log brightness."""
    return blur(np.log(scale.planes.mean(axis=0, keepdims=True) + FLOOR), 1.5)[0]


def prior_at(scale: Scale, coarse: Array, threads: int) -> Array:
    """The coarser scale's log shading at this one."""
    return double((coarse - lit_level(coarse, scale.inside[::2, ::2]))[None], scale.inside.shape, threads)[0]


def lit_level(log_shading: Array, inside: Array) -> float:
    step = 1 + int(log_shading.size**0.5) // 64
    known = log_shading[::step, ::step][inside[::step, ::step] > 0]
    known = known if known.size else log_shading.ravel()
    return percentile(known, LIT_PERCENTILE + 50 / len(known))  # half a place up, as model format 1 has it


def refine(scale: Scale, stage: Stage, coarse: Array, threads: int) -> Array:
    """Log shading at `scale`."""
    system = judge_stage(scale, stage, prior_at(scale, coarse, threads), False, threads).system
    return solve_roughly(system, threads, COARSE_ITERATIONS, system.anchor)


def judge_scale(
    context: Context, scale: Scale, stage: Stage, prior: Array, explain: bool, threads: int, odds: Array = NO_ODDS
) -> Evidence:
    vertical, horizontal = judge_derivatives(context, scale.inside, stage, explain, threads, odds)
    system = System(
        vertical[0], horizontal[0], vertical[1], horizontal[1], pull=scale.inside * np.float32(stage.pull), anchor=prior
    )
    return Evidence(system, {"final": (vertical[2], horizontal[2])} if explain else {}, iterations=ITERATIONS)


def judge_stage(scale: Scale, stage: Stage, prior: Array, explain: bool, threads: int) -> Evidence:
    context = describe(scale.planes, prior, scale.inside, threads)
    return judge_scale(context, scale, stage, prior, explain, threads)
