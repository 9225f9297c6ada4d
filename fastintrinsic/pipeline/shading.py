"""From a method's evidence to log shading at the working size."""

import dataclasses
from typing import Any

import numpy as np

from fastintrinsic.checks import Array, real_array
from fastintrinsic.kernels.imaging.pyramid import fill_outside, halve, weighted
from fastintrinsic.kernels.solver.grid import edges_inside
from fastintrinsic.kernels.solver.poisson import solve_l1
from fastintrinsic.kernels.solver.solve import solve, solve_roughly
from fastintrinsic.kernels.solver.system import System
from fastintrinsic.methods.base import Evidence, Method, WorkingImage
from fastintrinsic.pipeline.tiling import middle_maps, with_margins

BLACK_WEIGHT = 1e-4  # lets shading run smoothly through a black area without being bent by it


def judge(method: Method, picture: WorkingImage, tileable: bool, explain: bool, threads: int) -> Evidence:
    """The method's evidence, with masks, black pixels and wrapping handled alike for all methods."""
    shown, lit = without_black(picture)
    black = not lit.all()
    evidence = _judge_tiled(method, shown, explain, threads) if tileable else _ask(method, shown, explain, threads)
    if not black and picture.mask is None:
        return evidence

    system = evidence.system
    targets, weights = [system.dy, system.dx], [system.wy, system.wx]
    for axis, known in enumerate(edges_inside(lit, tileable) if black else ()):
        unknown = np.flatnonzero(~known)
        np.put(targets[axis], unknown, 0)
        if (weight := weights[axis]) is not None:
            np.put(weight, unknown, BLACK_WEIGHT)
    for axis, edges in enumerate(() if picture.mask is None else edges_inside(picture.mask, tileable)):
        weights[axis] = edges.astype(np.float32) if weights[axis] is None else weights[axis] * edges
    return dataclasses.replace(evidence, system=dataclasses.replace(system, wy=weights[0], wx=weights[1]))


def _ask(method: Method, picture: WorkingImage, explain: bool, threads: int) -> Evidence:
    """A user's method has its arrays checked, since the kernels take only float32 and do not check their bounds."""
    evidence = method.judge(picture, explain, threads)
    if type(method).__module__.startswith("fastintrinsic."):
        return evidence
    system, (height, width) = evidence.system, picture.planes.shape[1:]
    down, across = (height - (not system.periodic), width), (height, width - (not system.periodic))
    shapes = {"dy": down, "wy": down, "dx": across, "wx": across, "pull": (height, width), "anchor": (height, width)}
    arrays: dict[str, Any] = {
        name: real_array(f"the method's {name}", given, shape).astype(np.float32)
        for name, shape in shapes.items()
        if (given := getattr(system, name)) is not None
    }
    weights = [arrays[name] for name in ("wy", "wx") if name in arrays]
    if len(weights) == 1 or any((weight < 0).any() for weight in weights):
        raise ValueError("the method's wy and wx must come together, and must not be negative")
    tint = evidence.tint
    tint = None if tint is None else real_array("the method's tint", tint, (4, None, None)).astype(np.float32)
    return dataclasses.replace(evidence, system=dataclasses.replace(system, **arrays), tint=tint)


def without_black(picture: WorkingImage) -> tuple[WorkingImage, Array]:
    """The picture as a method is shown it, and where it is not black.

    Black has no brightness to compare, so it is masked out, and filled in from around it so as not to look like ink.
    """
    planes = picture.planes
    lit = planes[0] > 0
    lit |= planes[1] > 0
    lit |= planes[2] > 0
    used = lit if picture.mask is None else lit & picture.mask
    if lit.all() or not used.any():
        return picture, lit
    sums = np.concatenate([halve(planes), halve(lit[None].astype(np.float32))])
    around = fill_outside(halve(sums))
    y, x = np.divmod(np.flatnonzero(~lit), lit.shape[1])
    filled = planes.copy()
    filled[:, y, x] = around[:, y // 4, x // 4]
    return WorkingImage(filled, used, picture.jpeg), lit


def _judge_tiled(method: Method, picture: WorkingImage, explain: bool, threads: int) -> Evidence:
    larger, (top, left) = with_margins(picture, method.margin)
    evidence, (height, width) = _ask(method, larger, explain, threads), picture.planes.shape[1:]

    def middle(array: Array) -> Array:
        return np.ascontiguousarray(array[top : top + height, left : left + width])

    arrays = {name: middle(value) for name, value in vars(evidence.system).items() if isinstance(value, np.ndarray)}
    system = System(**arrays, periodic=True)  # type: ignore[arg-type]
    return dataclasses.replace(evidence, system=system, maps=middle_maps(evidence.maps, (top, left)), tint=None)


def integrate_evidence(evidence: Evidence, threads: int) -> Array:
    system = evidence.system
    if evidence.iterations is not None:
        return solve_roughly(system, threads, evidence.iterations, system.anchor)
    return (solve_l1 if evidence.norm == "l1" else solve)(system, threads)


def coarse_view(picture: WorkingImage, log_shading: Array, most_pixels: int) -> tuple[Array, Array, Array]:
    """The picture's planes, its log shading and its mask, halved until they have at most `most_pixels`."""
    planes = picture.planes
    sums = log_shading[None] if picture.mask is None else weighted(log_shading[None], picture.mask)
    while planes[0].size > most_pixels:
        planes, sums = halve(planes), halve(sums)
    if picture.mask is None:
        return planes, sums[0], np.ones(planes.shape[1:], bool)
    return planes, fill_outside(sums)[0], sums[-1] > 0
