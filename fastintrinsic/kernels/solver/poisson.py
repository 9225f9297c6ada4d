"""Images from their derivatives (section 3 of the paper), with masks, weights and an L1 fit."""

import dataclasses
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fastintrinsic.checks import Array, boolean_mask, number, real_array
from fastintrinsic.kernels.runtime.memory import empty
from fastintrinsic.kernels.runtime.threads import thread_count
from fastintrinsic.kernels.solver.grid import bounding_box, derivatives, edges_inside
from fastintrinsic.kernels.solver.solve import DEFAULT_TOLERANCE, centre, solve, solve_roughly
from fastintrinsic.kernels.solver.system import ConvergenceError, System

MAX_REWEIGHTINGS = 500
ITERATIONS_PER_REWEIGHTING = 8
LOWEST_FLOOR = 1e-3  # of the mean error: smaller errors all weigh the same


def integrate(
    dy: ArrayLike,
    dx: ArrayLike,
    *,
    mask: ArrayLike | None = None,
    weights: tuple[ArrayLike, ArrayLike] | None = None,
    periodic: bool = False,
    norm: str = "l2",
    tolerance: float = DEFAULT_TOLERANCE,
    threads: int | None = None,
) -> Array:
    """The (H, W) image whose derivatives come closest to `dy` and `dx`.

    `dy` and `dx` are shaped as `np.diff` gives them, or (H, W) with `periodic=True`, as
    `np.roll(x, -1, axis) - x`. `weights=(wy, wx)` multiply each derivative's squared (`norm="l2"`) or
    absolute (`"l1"`) error. Only derivatives with both ends in `mask` count.

    The result has the input's float type, is 0 outside the mask, and has zero mean on each connected
    part. For "l2", `tolerance` is the rms error over the result's standard deviation; for "l1", the
    relative change of both objective and result in a reweighting at which to stop. `ConvergenceError` is raised
    rather than miss it.

    >>> image = np.arange(6.0).reshape(2, 3) ** 2
    >>> np.allclose(integrate(np.diff(image, axis=0), np.diff(image, axis=1)), image - image.mean())
    True
    """
    if norm not in ("l2", "l1"):
        raise ValueError(f'norm must be "l2" or "l1", not {norm!r}')
    if number("tolerance", tolerance, 0) == 0:
        raise ValueError("tolerance must be above 0")
    threads = thread_count(threads)
    dy = real_array("dy", dy, (None, None), finite=False)
    height, width = len(dy) + (not periodic), dy.shape[1]
    if height * width == 0:
        raise ValueError("dy describes an empty image")
    dx = real_array("dx", dx, (height, width - (not periodic)), finite=False)
    dtype = np.result_type(dy, dx)
    given: list[Any] = [None, None] if weights is None else _checked_weights(weights, dy.shape, dx.shape)

    box = np.s_[0:height, 0:width]
    if mask is not None:
        mask = boolean_mask(mask, (height, width))
        if not periodic:
            (top, bottom), (left, right) = ((side.start, side.stop) for side in bounding_box(mask))
            if right - left > 0.8 * width and not mask[top:bottom, left:right].all():
                left, right = 0, width  # whole rows need no copy
            box = np.s_[top:bottom, left:right]
            cuts = np.s_[top : bottom - 1, left:right], np.s_[top:bottom, left : right - 1]
            dy, dx, mask = dy[cuts[0]], dx[cuts[1]], mask[box]
            given = [None if w is None else w[cut] for w, cut in zip(given, cuts, strict=True)]
        if not mask.all():
            given = [
                inside if w is None else inside * w
                for w, inside in zip(given, edges_inside(mask, periodic), strict=True)
            ]
    system, scale = _normalised(dy, dx, given[0], given[1], periodic)
    if scale == 0:
        return np.zeros((height, width), dtype)
    x = (solve if norm == "l2" else solve_l1)(system, threads, tolerance)
    if (x.shape, x.dtype, scale) == ((height, width), dtype, 1):
        return x
    out = empty((height, width), dtype)
    out.fill(0)
    np.multiply(x, scale, out=out[box])
    return out


def _checked_weights(weights: tuple[ArrayLike, ArrayLike], *shapes: tuple[int, ...]) -> list[Array | None]:
    if len(weights) != 2:
        raise ValueError("weights must be a pair (wy, wx)")
    return [real_array(*entry, finite=False) for entry in zip(("wy", "wx"), weights, shapes, strict=True)]


def _largest(*arrays: Array) -> float:
    """The largest magnitude, or NaN if there is one."""
    return float(np.max([(array.max(initial=0), -array.min(initial=0)) for array in arrays]))


def _normalised(dy: Array, dx: Array, wy: Array | None, wx: Array | None, periodic: bool) -> tuple[System, float]:
    """A system that float32 can hold, and the factor that restores its solution."""
    if wy is not None and wx is not None:
        if wy.dtype != bool:
            heaviest = _largest(wy, wx)
            if not math.isfinite(heaviest) or min(wy.min(initial=0), wx.min(initial=0)) < 0:
                raise ValueError("weights must be finite and not negative")
            if heaviest not in (0, 1):
                wy, wx = wy / heaviest, wx / heaviest
        wy, wx = np.ascontiguousarray(wy), np.ascontiguousarray(wx)
    scale = _largest(dy, dx)
    if wy is not None and wx is not None and not 1e-6 < scale < 1e6:  # perhaps only where it does not count
        dy, dx = np.where(wy > 0, dy, 0), np.where(wx > 0, dx, 0)
        scale = _largest(dy, dx)
    if not math.isfinite(scale):
        raise ValueError("dy or dx contains NaN or infinity; leave those derivatives out with mask= or weights=")
    if scale > 0 and not 1e-6 < scale < 1e6:
        return System(dy / scale, dx / scale, wy, wx, periodic), scale
    return System(np.ascontiguousarray(dy), np.ascontiguousarray(dx), wy, wx, periodic), float(scale > 0)


def solve_l1(system: System, threads: int, tolerance: float | None = None) -> Array:
    """Iteratively reweighted least squares. Each solve goes on from the last, so none need be exact.

    A stated `tolerance` is met, or `ConvergenceError` is raised. Without one the fit aims at the default,
    and gives its last estimate if the reweightings run out: such a caller has no tolerance to loosen.
    """
    aim = DEFAULT_TOLERANCE if tolerance is None else tolerance
    x = solve(system, threads).astype(np.float32)
    # The L1 fit may be flat where the least squares fit is not, and no step is small beside nothing.
    least_spread = 0.01 * x.std()
    targets = system.dy.astype(np.float32), system.dx.astype(np.float32)
    given = [
        np.ones_like(t) if w is None else w.astype(np.float32)
        for t, w in zip(targets, (system.wy, system.wx), strict=True)
    ]
    total_weight = sum(float(w.sum()) for w in given)

    def misfit(image: Array) -> tuple[list[Array], float]:
        errors = [np.abs(d - t) for d, t in zip(derivatives(image, system.periodic), targets, strict=True)]
        return errors, sum(float((w * e).sum()) for w, e in zip(given, errors, strict=True))

    errors, objective = misfit(x)
    exact = 1e-6 * misfit(0 * x)[1]  # float32 can do no better
    for done in range(MAX_REWEIGHTINGS):
        if objective <= exact:
            return centre(system, x)
        # The floor starts high, where the systems are easy, and ends far below the mean error.
        floor = np.float32(objective / total_weight * max(0.6**done, LOWEST_FLOOR))
        wy, wx = (w * floor / np.maximum(e, floor) for w, e in zip(given, errors, strict=True))
        reweighted = dataclasses.replace(system, dy=targets[0], dx=targets[1], wy=wy, wx=wx)
        step = solve_roughly(reweighted, threads, ITERATIONS_PER_REWEIGHTING, x) - x
        x += np.float32(1.7) * step  # reweighting undershoots, and any factor under 2 still descends
        previous = objective
        errors, objective = misfit(x)
        settled = abs(previous - objective) < aim * objective and step.std() < aim * max(x.std(), least_spread)
        if 0.6**done < LOWEST_FLOOR and settled:
            return centre(system, x)
    if tolerance is None:
        return centre(system, x)
    raise ConvergenceError(f"the L1 fit did not settle to {tolerance:g}; ask for a looser tolerance")
