"""Pictures with their truth, and the derivatives that the trees learn from them."""

from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from numpy.random import Generator

from fastintrinsic.checks import Array
from fastintrinsic.kernels.imaging.pyramid import blur, halve
from fastintrinsic.kernels.solver.solve import solve_roughly
from fastintrinsic.kernels.solver.system import System
from fastintrinsic.kernels.trees.context import FLOOR, LIGHT, MARGIN, describe
from fastintrinsic.kernels.trees.shares import NO_ODDS, Stage, sample_features
from fastintrinsic.methods.base import WorkingImage
from fastintrinsic.methods.boosted import Scale, first_guess, judge_scale, prior_at, pyramid, refine
from fastintrinsic.training.scenes.camera import ImageWithTruth

SAMPLES = 400  # derivatives from a generated photograph of usual contrast
USUAL_CHANCE = 0.01
WINDOW = 6.0  # of the local error that the last rounds lower, about as LMSE's


class Samples(NamedTuple):
    """Derivatives: their codes, and rows of the change of log brightness, that of the prior, a goal and odds."""

    codes: Array
    changes: Array


@dataclass(eq=False)
class TrainingPicture:
    """Kept in half precision."""

    planes: Array
    mask: Array | None
    log_shading: Array
    samples: int
    coarse: Array = field(init=False)  # the log shading that the stage before this one found
    guide: Array | None = None  # or, in its place, the network's log shading and odds

    @classmethod
    def of(cls, photo: ImageWithTruth, samples: int = SAMPLES) -> Self:
        picture = photo.picture()
        log_shading = np.log(photo.shading.mean(axis=0) + 1e-5).astype(np.float16)
        return cls(np.minimum(picture.planes, 1e4).astype(np.float16), picture.mask, log_shading, samples)

    def _scales(self, count: int) -> list[Scale]:
        return pyramid(WorkingImage(self.planes.astype(np.float32), self.mask), count, 1)

    def advance(self, stage: Stage | None, level: int) -> None:
        """Get ready for the stage `level` halvings from full size, by running the one before it, if any."""
        if self.guide is None:
            scale = self._scales(level + 1)[0]
            self.coarse = first_guess(scale) if stage is None else refine(scale, stage, self.coarse, 1)

    def draw(self, level: int, rng: Generator, stage: Stage | None) -> Samples:
        """Derivatives whose goal is the true change of shading or, given a `stage`, the slope of its error."""
        scales = self._scales(level)
        scale, truth = scales[0], np.stack([self.log_shading, scales[-1].inside], dtype=np.float32)
        for _ in range(level):
            truth = halve(truth)
        prior, odds = (
            (prior_at(scale, self.coarse, 1), NO_ODDS) if self.guide is None else self.guide.astype(np.float32)
        )
        context = describe(scale.planes, prior, scale.inside, 1)
        height, width = prior.shape
        light, wide = (
            plane[MARGIN : MARGIN + height, MARGIN : MARGIN + width]
            for plane in (context.sharp[LIGHT], context.softer[LIGHT])
        )
        g, s, wide = _changes(light), _changes(prior), _changes(wide)
        size = np.abs(g) + np.abs(s) + 0.004
        # A mistake on a long edge shifts whole regions, while one in fine texture stays where it is.
        reach = np.minimum(0.03 + 0.3 * np.abs(g) + 10 * np.sqrt(wide[:, :1] ** 2 + wide[:, 1:] ** 2), 1.5)
        chances = size * reach * np.exp(0.25 * np.minimum(light, 0))[:, None]
        if self.mask is not None:
            chances *= (truth[1] == 1)[:, None] & (_changes(truth[1]) == 0)
        chances[-1, 0] = chances[:, 1, -1] = 0
        running = np.cumsum(chances, dtype=np.float64)
        count = int(np.ceil(self.samples * min(2.5, running[-1] / chances.size / USUAL_CHANCE) ** 0.5))
        picks = np.searchsorted(running, (np.arange(count) + rng.random(count)) * (running[-1] / max(count, 1))).clip(
            0, chances.size - 1
        )
        size = size.take(picks)
        if stage is None:
            visible = 1 - FLOOR * np.exp(
                -light[picks // (2 * width), picks % width]
            )  # the floor hides part of a change
            goal = _changes(truth[0]).take(picks) * visible / size
        else:
            goal = _error_slopes(
                judge_scale(context, scale, stage, prior, False, 1, odds).system, scale, light, truth[0]
            )
            goal = goal.take(picks) * size / chances.take(picks)
        odds = odds[picks // (2 * width), picks % width] if len(odds) else 0 * size
        changes = np.stack([g.take(picks) / size, s.take(picks) / size, goal, odds])
        return Samples(sample_features(context, scale.inside, picks), changes)


def _changes(plane: Array) -> Array:
    """The derivatives as (H, 2 axes, W), with 0 past the border."""
    out = np.zeros((plane.shape[0], 2, plane.shape[1]), np.float32)
    out[:-1, 0], out[:, 1, :-1] = plane[1:] - plane[:-1], plane[:, 1:] - plane[:, :-1]
    return out


def _error_slopes(system: System, scale: Scale, light: Array, truth: Array) -> Array:
    """How the local error of the integrated layers grows with each target: one more solve carries it back."""
    assert system.pull is not None
    error = solve_roughly(system, 1, 3, system.anchor) - truth
    slope = np.zeros_like(error)
    for layer in truth, light - truth:  # each layer's error counts by its own brightness
        weights = np.exp(2 * (layer - layer.max())) * scale.inside
        weights = (
            np.minimum(weights * (scale.inside.sum() / (weights.sum() + 1e-30)), 5) * (light > np.log(3 * FLOOR)) + 1e-6
        )
        sums = blur(np.stack([weights * error, weights]), WINDOW)
        slope += weights * np.tanh(error - sums[0] / sums[1]) / scale.inside.mean()
    pull = np.maximum(system.pull, 2e-4)
    adjoint = _changes(
        solve_roughly(System(0 * system.dy, 0 * system.dx, system.wy, system.wx, pull=pull, anchor=slope / pull), 1, 3)
    )
    adjoint[:-1, 0] *= system.wy
    adjoint[:, 1, :-1] *= system.wx
    return adjoint
