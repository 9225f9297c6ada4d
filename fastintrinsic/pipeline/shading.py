"""From a method's evidence to log shading at the working size."""

import dataclasses

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.poisson import edges_inside, solve_l1
from fastintrinsic.kernels.solver import solve, solve_roughly
from fastintrinsic.kernels.system import System
from fastintrinsic.methods.base import Evidence, Method, Picture

BLACK_WEIGHT = 1e-2  # lets shading run smoothly through a black area without being bent by it


def judge(method: Method, picture: Picture, tileable: bool, explain: bool, threads: int) -> Evidence:
    """The method's evidence, with masks, black pixels and wrapping handled alike for all methods."""
    if tileable:
        evidence = _judge_tiled(method, picture, explain, threads)
    else:
        evidence = method.judge(picture, explain, threads)
    system = evidence.system
    targets, weights = [system.dy, system.dx], [system.wy, system.wx]
    if picture.planes[1].min() == 0 and not (lit := picture.planes.any(axis=0)).all():
        # Black has no brightness to compare, so it tells nothing about the light.
        for axis, known in enumerate(edges_inside(lit, tileable)):
            targets[axis] = targets[axis] * known
            if (weight := weights[axis]) is not None:
                weights[axis] = np.where(known, weight, np.float32(BLACK_WEIGHT))
    pull = system.pull
    if picture.mask is not None:
        inside = edges_inside(picture.mask, tileable)
        weights = [
            edges.astype(np.float32) if w is None else w * edges for w, edges in zip(weights, inside, strict=True)
        ]
        pull = None if pull is None else pull * picture.mask
    system = dataclasses.replace(system, dy=targets[0], dx=targets[1], wy=weights[0], wx=weights[1], pull=pull)
    return dataclasses.replace(evidence, system=system)


def _judge_tiled(method: Method, picture: Picture, explain: bool, threads: int) -> Evidence:
    margin = method.margin
    height, width = picture.planes.shape[1:]
    planes = np.pad(picture.planes, ((0, 0), (margin, margin), (margin, margin)), "wrap")
    mask = None if picture.mask is None else np.pad(picture.mask, margin, "wrap")
    evidence = method.judge(Picture(planes, mask, picture.jpeg), explain, threads)

    def middle(array: Array) -> Array:
        return np.ascontiguousarray(array[margin : margin + height, margin : margin + width])

    arrays = {name: middle(value) for name, value in vars(evidence.system).items() if isinstance(value, np.ndarray)}
    maps = {name: (middle(vertical), middle(horizontal)) for name, (vertical, horizontal) in evidence.maps.items()}
    return dataclasses.replace(evidence, system=System(**arrays, periodic=True), maps=maps)  # type: ignore[arg-type]


def integrate_evidence(evidence: Evidence, threads: int) -> Array:
    system = evidence.system
    if evidence.iterations is not None:
        return solve_roughly(system, threads, evidence.iterations, system.anchor)
    return (solve_l1 if evidence.norm == "l1" else solve)(system, threads)
