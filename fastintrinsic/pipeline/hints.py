"""Corrections from strokes that a user has drawn."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from fastintrinsic.checks import WHOLE, Array, Box
from fastintrinsic.io.painted import read_labels
from fastintrinsic.kernels.imaging.pyramid import blur, fill_outside, weighted
from fastintrinsic.kernels.runtime.threads import map_threads
from fastintrinsic.kernels.solver.grid import derivatives, edges_inside
from fastintrinsic.kernels.solver.solve import solve_roughly
from fastintrinsic.kernels.solver.system import System, Ties
from fastintrinsic.methods.base import WorkingImage
from fastintrinsic.pipeline.edits.planes import logarithm, without_pattern
from fastintrinsic.pipeline.edits.steps import Layers, fitted, pyramid
from fastintrinsic.pipeline.edits.strokes import Strokes
from fastintrinsic.pipeline.shading import coarse_view

MOST_PIXELS = 20_000  # the correction is found at this size, where texture has averaged out
KINDS = "same_material", "same_light"
WEAKEST_LINK, WALL = 3e-5, 0.3  # a link under the second parts two areas
ITERATIONS = 12
TIE = 0.2  # the weight that holds a stroke's cell, where a full link has 1


@dataclass(frozen=True, eq=False)
class Hints:
    """Strokes for `decompose(hints=)`: integer (H, W) arrays, 0 for no stroke, or the paths of painted pictures.

    Pixels with one label in `same_material` get one reflectance, and in `same_light` one shading, even
    where the strokes lie apart. In a picture each paint colour is a label, on a transparent or plain ground.
    `files` holds the paths that were given, which a batch neither decomposes nor replaces.
    """

    same_material: Any = None
    same_light: Any = None
    files: tuple[Path, ...] = field(default=(), init=False)

    def __post_init__(self) -> None:
        for name in KINDS:
            if isinstance(given := getattr(self, name), str | os.PathLike):
                object.__setattr__(self, "files", (*self.files, Path(given).absolute()))
            if given is not None:
                labels = read_labels(given) if isinstance(given, str | os.PathLike) else np.array(given)
                if labels.dtype.kind not in "biu" or labels.ndim != 2:
                    raise ValueError(
                        f"{name} must be an integer (H, W) array, not {labels.dtype} of shape {labels.shape}"
                    )
                object.__setattr__(self, name, labels)

    def check_shape(self, shape: tuple[int, int]) -> None:
        for name in KINDS:
            if (labels := getattr(self, name)) is not None and labels.shape != shape:
                raise ValueError(
                    f"{name} has shape {labels.shape} but the image is {shape}; paint on a copy of the same size"
                )

    def cropped(self, box: Box) -> Hints:
        if box == WHOLE:  # which saves a copy of the labels
            return self
        return Hints(*(None if labels is None else labels[box] for labels in (self.same_material, self.same_light)))


def apply_hints(
    log_shading: Array, picture: WorkingImage, hints: Hints, mask: Array | None, tileable: bool, threads: int
) -> Array:
    """Log shading that obeys the strokes, in each of its planes: one, or three. `mask` is at the strokes' size.

    The correction spreads from the strokes like a potential, through links that are weak across changes
    of brightness without a change of colour. So it is level within a shadow and steps at its outline.
    """
    light = log_shading.reshape(-1, *picture.inside.shape)
    colors, _, inside = coarse_view(picture, light[0], MOST_PIXELS)
    material, lit = (Strokes.of(labels, mask, inside.shape) for labels in (hints.same_material, hints.same_light))
    light = light if picture.mask is None else fill_outside(weighted(light, picture.mask), threads)
    paint = logarithm(picture.planes if len(light) == 3 else picture.brightness[None])
    paint -= light
    levels = pyramid(paint, light, inside.shape, threads)
    coarse = Layers(*map(without_pattern, levels[-1]))
    errors = np.hstack([material.errors(coarse.paint), -lit.errors(coarse.light)])
    if not errors.any():
        return log_shading
    correction = fitted(_spread(errors, material, lit, colors, inside, tileable, threads), levels, tileable, threads)
    correction += light
    return correction.reshape(log_shading.shape)


def _spread(
    errors: Array, material: Strokes, lit: Strokes, colors: Array, inside: Array, tileable: bool, threads: int
) -> Array:
    """For each row of `errors`, a plane that has those values on the strokes, up to a constant for each label."""
    logs = without_pattern(logarithm(colors))
    light = np.log(np.exp(logs).mean(axis=0))
    tones = np.stack([light, logs[0] - logs[2], logs[1] - (logs[0] + logs[2]) / 2])
    links = _links(blur(tones, 0.6), _shadow_tint(material.deviations(tones)), inside, tileable)
    pull = np.full(light.shape, 0.002 / light.size, np.float32)  # settles the level, and parts without a stroke
    walls = np.zeros(light.shape, bool)
    for link in links:
        walls[: link.shape[0], : link.shape[1]] |= link < WALL
    more, sources = material.alike(tones, ~walls)
    cells, order = np.r_[material.cells, lit.cells, more], np.r_[np.arange(errors.shape[1]), sources]
    groups = np.r_[material.labels, lit.labels + material.labels.max(initial=-1) + 1]

    def potential(offsets: Array, start: Array) -> Array:
        ties, (wy, wx) = Ties(cells, groups[order], offsets[order], TIE), links
        return solve_roughly(System(0 * wy, 0 * wx, wy, wx, tileable, pull, 0 * pull, ties), 1, ITERATIONS, start)

    # A long outline leaks through its many weak links. A trial shows which of them bear the step, and those are cut.
    # It takes the picture's whole step, so that the outline is the same however much of it the method has missed.
    whole = np.r_[material.errors(light[None])[0], -lit.errors(light[None])[0]]
    trial = np.zeros_like(light)
    for _ in range(2):
        trial = potential(whole, trial)
        for link, step in zip(links, derivatives(trial, tileable), strict=True):
            link[:] = np.maximum(link / (1 + (1 - link) * (step / 0.01) ** 2), WEAKEST_LINK * (link > 0))
    shares = (errors @ whole / (whole @ whole + 1e-9)).astype(np.float32)
    return np.stack(map_threads(lambda k: potential(errors[k], shares[k] * trial), range(len(errors)), threads))


def _shadow_tint(changes: Array) -> Array:
    """How warmth and green change with brightness, from the changes of all three within each material."""
    return changes[1:] @ changes[0] / (changes[0] @ changes[0] + 1e-3 * changes.shape[1] + 1e-9)


def _links(tones: Array, tint: Array, inside: Array, tileable: bool) -> list[Array]:
    weights = []
    changes = [derivatives(plane, tileable) for plane in tones]
    for (light, warmth, green), edges in zip(zip(*changes, strict=True), edges_inside(inside, tileable), strict=True):
        white, tinted = (
            ((warmth - w * light) / 0.6) ** 2 + ((green - g * light) / 0.2) ** 2 for w, g in ((0, 0), tint)
        )
        step = np.abs(light) / (1 + np.minimum(white, tinted) ** 2 / (light**4 + 1e-8))
        usual = 0.004 + (np.median(step[edges][::5]) if edges.any() else 0)
        weights.append(np.maximum(1 / (1 + (step / (2 * usual)) ** 4), WEAKEST_LINK).astype(np.float32) * edges)
    return weights
