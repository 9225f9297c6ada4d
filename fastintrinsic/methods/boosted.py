"""Boosted trees share out each derivative, from a coarse scale to the finest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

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
from fastintrinsic.models.load import shipped_model

ITERATIONS, COARSE_ITERATIONS = 6, 4
LIT_PERCENTILE = 90  # the features see shading as 1 here


class Scale(NamedTuple):
    planes: Array
    inside: Array  # the mask as float32


@dataclass(frozen=True)
class Boosted(Method):
    """Boosted trees alone: faster than the network, and good on single objects, but blind to context.

    `model` is a trained model or its path. A picture of more than `max_pixels` is shrunk to that size, and
    its shading enlarged along its own edges; a lower value is faster and keeps less fine shading.
    """

    model: Any = None
    max_pixels: int = 960 * 540

    def __post_init__(self) -> None:
        object.__setattr__(self, "model", checked_model(self.model, BoostedModel))
        object.__setattr__(self, "max_pixels", whole_number("max_pixels", self.max_pixels, 1))

    @property
    def working_pixels(self) -> int:
        return self.max_pixels

    def judge(self, picture: WorkingImage, explain: bool, threads: int) -> Evidence:
        model: Any = self.model or shipped_model("boosted")
        *coarse, finest = pyramid(picture, len(model.stages), threads)
        return _judge(finest, model.stages[-1], through_stages(coarse, model.stages, threads), explain, threads)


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
    system = _judge(scale, stage, coarse, False, threads).system
    return solve_roughly(system, threads, COARSE_ITERATIONS, system.anchor)


def judge_scale(
    context: Context, scale: Scale, stage: Stage, prior: Array, explain: bool, threads: int, odds: Array = NO_ODDS
) -> Evidence:
    vertical, horizontal = judge_derivatives(context, scale.inside, stage, explain, threads, odds)
    system = System(
        vertical[0], horizontal[0], vertical[1], horizontal[1], pull=scale.inside * np.float32(stage.pull), anchor=prior
    )
    return Evidence(system, {"final": (vertical[2], horizontal[2])} if explain else {}, iterations=ITERATIONS)


def _judge(scale: Scale, stage: Stage, coarse: Array, explain: bool, threads: int) -> Evidence:
    prior = prior_at(scale, coarse, threads)
    return judge_scale(describe(scale.planes, prior, scale.inside, threads), scale, stage, prior, explain, threads)
