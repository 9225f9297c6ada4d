"""Corrections from strokes that a user has drawn."""

import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.io.painted import read_labels
from fastintrinsic.kernels.imaging.pyramid import blur
from fastintrinsic.kernels.imaging.resample import enlarge
from fastintrinsic.kernels.solver.grid import derivatives, edges_inside
from fastintrinsic.kernels.solver.solve import solve_roughly
from fastintrinsic.kernels.solver.system import System, Ties
from fastintrinsic.methods.base import Picture
from fastintrinsic.pipeline.shading import coarse_view

MOST_PIXELS = 20_000  # the correction is found at this size, where texture has averaged out
FLOOR = 1e-3
WEAKEST_LINK = 1e-4
ITERATIONS = 24


@dataclass(frozen=True, eq=False)
class Hints:
    """Strokes for `decompose(hints=)`: integer (H, W) arrays, 0 for no stroke, or the paths of painted pictures.

    Pixels with one label in `same_material` get one reflectance, and in `same_light` one shading, even
    where the strokes lie apart. In a picture each paint colour is a label, on a transparent or plain ground.
    """

    same_material: Any = None
    same_light: Any = None

    def __post_init__(self) -> None:
        for name, given in list(vars(self).items()):
            if given is not None:
                labels = read_labels(given) if isinstance(given, str | os.PathLike) else np.array(given)
                if labels.dtype.kind not in "biu" or labels.ndim != 2:
                    raise ValueError(
                        f"{name} must be an integer (H, W) array, not {labels.dtype} of shape {labels.shape}"
                    )
                object.__setattr__(self, name, labels)

    def check_shape(self, shape: tuple[int, int]) -> None:
        for name, labels in vars(self).items():
            if labels is not None and labels.shape != shape:
                raise ValueError(
                    f"{name} has shape {labels.shape} but the image is {shape}; paint on a copy of the same size"
                )


def apply_hints(
    log_shading: Array, picture: Picture, hints: Hints, mask: Array | None, tileable: bool, threads: int
) -> Array:
    """Log shading that obeys the strokes. `mask` is at the strokes' size.

    The correction spreads from the strokes like a potential, through links that are weak across changes
    of brightness without a change of colour. So it is level within a shadow and steps at its outline.
    """
    colors, shading, inside = coarse_view(picture, log_shading, MOST_PIXELS)
    light, logs = np.log(colors.mean(axis=0) + FLOOR), np.log(colors + FLOOR)
    planes = np.stack([light, logs[0] - logs[2], logs[1] - (logs[0] + logs[2]) / 2])
    ties = _ties([(hints.same_material, light - shading), (hints.same_light, -shading)], mask)
    if ties is None:
        return log_shading
    weights = _links(blur(planes, 0.6), inside, tileable)
    pull = np.full(light.shape, 0.002 / light.size, np.float32)  # settles the level, and parts without a stroke
    zeros = [0 * weight for weight in weights]
    system = System(zeros[0], zeros[1], weights[0], weights[1], tileable, pull, 0 * pull, ties)
    correction = solve_roughly(system, 1, ITERATIONS)[None]
    if correction.shape[1:] != log_shading.shape:
        correction = enlarge(correction, light, picture.brightness[..., None], 1, FLOOR, tileable, threads)
    return log_shading + correction[0]


def _links(planes: Array, inside: Array, tileable: bool) -> list[Array]:
    weights = []
    changes = [derivatives(plane, tileable) for plane in planes]
    for (light, warmth, green), edges in zip(zip(*changes, strict=True), edges_inside(inside, tileable), strict=True):
        step = np.abs(light) / (1 + ((warmth / 0.6) ** 2 + (green / 0.2) ** 2) ** 2 / (light**4 + 1e-8))
        usual = 0.004 + (np.median(step[edges][::5]) if edges.any() else 0)
        weights.append(np.maximum(1 / (1 + (step / (2 * usual)) ** 4), WEAKEST_LINK).astype(np.float32) * edges)
    return weights


def _ties(strokes: list[tuple[Array | None, Array]], mask: Array | None) -> Ties | None:
    """For each kind of stroke, its labels at full size and the small plane that the correction must follow."""
    pixels, groups, offsets = [], [], []
    count = 0
    for labels, follow in strokes:
        if labels is None:
            continue
        y, x = np.divmod(np.flatnonzero((labels != 0) if mask is None else (labels != 0) & mask), labels.shape[1])
        names, group = np.unique(labels[y, x], return_inverse=True)
        cell = y * follow.shape[0] // labels.shape[0] * follow.shape[1] + x * follow.shape[1] // labels.shape[1]
        group, cell = np.divmod(np.unique(group * follow.size + cell), follow.size)
        pixels.append(cell)
        groups.append(count + group)
        offsets.append(follow.ravel()[cell])
        count += len(names)
    return Ties(np.concatenate(pixels), np.concatenate(groups), np.concatenate(offsets), 0.2) if count else None
