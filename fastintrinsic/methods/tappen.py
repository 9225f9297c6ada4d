"""Tappen, Freeman and Adelson, "Recovering Intrinsic Images from a Single Image", IEEE TPAMI 27(9), 2005."""

import functools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastintrinsic.checks import Array, number, whole_number
from fastintrinsic.kernels.imaging.pyramid import blur
from fastintrinsic.kernels.imaging.tones import encode_srgb
from fastintrinsic.kernels.paper.cues import color_changes, compatibilities
from fastintrinsic.kernels.paper.gbp import DEFAULT_TOLERANCE, propagate
from fastintrinsic.kernels.runtime.threads import map_threads
from fastintrinsic.kernels.solver.grid import derivatives, edges_inside
from fastintrinsic.kernels.solver.system import System
from fastintrinsic.methods.base import Evidence, Method, WorkingImage, checked_model
from fastintrinsic.models.gray import LIGHT_ANGLES, LogisticRetinex, TappenModel, nearest_angle
from fastintrinsic.models.load import shipped_model

COLOR_ANGLE = 0.01  # radians (section 4.1)
COLOR_LOG_ODDS = math.log(0.1 / 0.9)  # of shading, where the colour changes (section 4.3)
NEGLIGIBLE = 0.5 / 255  # a smaller derivative is no example in training, and has no say in the light's angle
# A contour adds up its nodes' evidence, so a small bias in each decides the whole. Both cues lean to reflectance.
REFLECTANCE_WEIGHT = 0.125  # of the log-odds of a node that leans to reflectance
SHADING_BONUS = 0.03  # added to those of any other, so that one false alarm of colour cannot take a long contour
TIE = 1e-6  # with no evidence either way a change is shading, as for the colour cue alone
BLACK = 1e-3  # added before the logarithm


@dataclass(frozen=True)
class Tappen(Method):
    """The paper's method: label each derivative by colour and grey-scale pattern, then propagate.

    `light_angle` is where the light comes from, in degrees (0 is the right, 90 the top), or "auto".
    `color`, `gray` and `propagate` switch the paper's stages. `model` is a trained model or its path.
    `jpeg` smooths before the colour test; by default it does so for JPEG files. `max_iterations` and
    `tolerance` go to `propagate`. `as_published` propagates with the paper's own links and evidence, which
    tend to turn whole contours of shading into reflectance.
    """

    light_angle: float | str = 90
    color: bool = True
    gray: bool = True
    propagate: bool = True
    model: Any = None
    jpeg: bool | None = None
    max_iterations: int = 200
    tolerance: float = DEFAULT_TOLERANCE
    as_published: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.light_angle, str) and self.light_angle != "auto":
            raise ValueError(f'light_angle must be a number of degrees or "auto", not {self.light_angle!r}')
        if self.light_angle != "auto":
            object.__setattr__(self, "light_angle", number("light_angle", self.light_angle))
        if not (self.color or self.gray):
            raise ValueError("color and gray are both off; the method needs at least one cue")
        whole_number("max_iterations", self.max_iterations, 0)
        number("tolerance", self.tolerance, 0)
        object.__setattr__(self, "model", checked_model(self.model, TappenModel, LogisticRetinex))

    def judge(self, picture: WorkingImage, explain: bool, threads: int) -> Evidence:
        model: Any = self.model or shipped_model("tappen")
        gray = encode_srgb(picture.brightness, 1, np.float32, threads)
        if self.color:
            colors = encode_srgb(picture.planes.reshape(-1, gray.shape[1]), 1, np.float32, threads).reshape(
                3, *gray.shape
            )
            if picture.jpeg if self.jpeg is None else self.jpeg:
                colors = blur(colors, 1.0, threads, radius=2)
        if isinstance(self.light_angle, str):
            angle = _likeliest_light(model, gray, picture.mask, threads)
        else:
            angle = LIGHT_ANGLES[nearest_angle(self.light_angle)]
        inside = None if picture.mask is None else edges_inside(picture.mask)
        targets = derivatives(np.log(picture.brightness + BLACK))
        shared = (threads + 1) // 2

        def label(axis: int) -> dict[str, Array]:
            """The two fields are independent, so each gets half the threads."""
            cues = {}
            if self.color:
                cues["color"] = color_changes(colors, axis, COLOR_ANGLE, shared) * COLOR_LOG_ODDS
            if self.gray:
                cues["gray"] = model.log_odds(gray, angle, axis, shared)
            log_odds = cues["fused"] = functools.reduce(np.add, cues.values())  # equation 11
            maps = {name: _probability(cue) for name, cue in cues.items()} if explain else {}
            if self.propagate and log_odds.size:
                betas = compatibilities(gray, axis, model.compatibility, shared, by_likeness=not self.as_published)
                for beta, linked in zip(betas, edges_inside(inside[axis]) if inside else (), strict=False):
                    beta[~linked] = 0.5
                evidence = log_odds if self.as_published else _rebalanced(log_odds)
                final = propagate(
                    evidence, *betas, max_iterations=self.max_iterations, tolerance=self.tolerance, threads=shared
                )
            else:
                final = _probability(log_odds)
            np.multiply(targets[axis], final > 0.5 - TIE, out=targets[axis])
            return {**maps, "final": final} if explain else {}

        vertical, horizontal = map_threads(label, (0, 1), threads)
        return Evidence(System(*targets), {name: (vertical[name], horizontal[name]) for name in vertical}, angle)


def _rebalanced(log_odds: Array) -> Array:
    """Evidence fit to be summed along contours. No node changes sides, so only its neighbours can relabel it."""
    evidence = log_odds * (1 - REFLECTANCE_WEIGHT)
    evidence += SHADING_BONUS
    evidence *= log_odds > -4 * TIE  # it leans to shading. Log-odds move four times as fast as P at one half
    evidence += log_odds * REFLECTANCE_WEIGHT
    return evidence


def _probability(log_odds: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(0.5 * log_odds)


def _likeliest_light(model: Any, gray: Array, mask: Array | None, threads: int) -> float:
    """The direction under which most derivatives are shading (section 4.2.2)."""
    counted = [np.abs(change) > NEGLIGIBLE for change in derivatives(gray)]
    if mask is not None:
        counted = [a & b for a, b in zip(counted, edges_inside(mask), strict=True)]

    def shading_count(angle: float) -> int:
        return sum(
            int(np.count_nonzero((model.log_odds(gray, angle, axis, threads) > 0) & counted[axis])) for axis in (0, 1)
        )

    return max(sorted(LIGHT_ANGLES, key=lambda angle: abs(angle - 90)), key=shading_count)
