"""Solves a `System`: by a transform where that is exact, otherwise by preconditioned conjugate gradients."""

import dataclasses
import math

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.solver.elimination import Elimination
from fastintrinsic.kernels.solver.multigrid import Multigrid
from fastintrinsic.kernels.solver.parts import centre_parts
from fastintrinsic.kernels.solver.rectangle import solve_rectangle
from fastintrinsic.kernels.solver.system import ConvergenceError, Iteration, System

DEFAULT_TOLERANCE = 5e-4
MULTIGRID_ITERATIONS = 400  # then elimination takes over
ELIMINATION_ITERATIONS = 500
# Sweeps of relaxation on each level. They are nearly free on small levels, and below ROUGH they pay on the finest.
ROUGH, SWEEPS, ROUGH_SWEEPS = 0.01, (1, 1, 1, 3), (3, 1, 2)
RITZ_SLACK = 3  # the residual never lies wholly along the slowest mode


def solve(system: System, threads: int, tolerance: float = DEFAULT_TOLERANCE) -> Array:
    """The minimiser, to an rms error of `tolerance` times its standard deviation, centred as by `centre`."""
    if system.wy is None and system.pull is None and system.ties is None:
        return solve_rectangle(system, threads)
    system = _weighted(system)
    assert system.wy is not None
    assert system.wx is not None
    lightest = min(_smallest_positive(system.wy), _smallest_positive(system.wx))
    dtype = np.result_type(system.dy, system.dx).type
    x = None
    if not system.periodic and lightest >= 2e-5 and tolerance >= 1e-5:
        # A patch that the coarse levels miss has an eigenvalue about as small as the weights around it.
        # One smaller still betrays thin strands, which may hide others: elimination then has the last word.
        unseen = min(30 * lightest, 0.002)
        x, converged, eigenvalue = _converge(
            Multigrid(system, None, threads, ROUGH_SWEEPS if lightest < ROUGH else SWEEPS),
            tolerance,
            unseen,
            MULTIGRID_ITERATIONS,
            dtype,
        )
        if converged and eigenvalue > min(lightest, 0.01) / 2:
            return centre(system, x)
    x, converged, _ = _converge(Elimination(system, x), tolerance, 0.02, ELIMINATION_ITERATIONS, dtype)
    if not converged or tolerance < 1e-13:
        raise ConvergenceError(f"could not integrate to a tolerance of {tolerance:g}; ask for a looser one")
    return centre(system, x)


def solve_roughly(system: System, threads: int, iterations: int, start: Array | None = None) -> Array:
    """The float32 estimate after a fixed number of iterations, with its free constants as they fall."""
    system = _weighted(system)
    iteration = Elimination(system, start) if system.periodic else Multigrid(system, start, threads)
    return _converge(iteration, 1e-5, 0.01, iterations * (2 if system.periodic else 1), np.float32)[0]


def centre(system: System, x: Array) -> Array:
    """Give `x`, in place, zero mean on each part joined by edges, unless pulls or ties have fixed it."""
    if system.pull is None and system.ties is None:
        if system.wy is None or system.wx is None or (system.wy.all() and system.wx.all()):
            x -= x.mean(dtype=np.float64)
        else:
            centre_parts(x, system.wy, system.wx)
    return x


def _weighted(system: System) -> System:
    if system.wy is not None:
        return system
    return dataclasses.replace(system, wy=np.ones(system.dy.shape, np.float32), wx=np.ones(system.dx.shape, np.float32))


def _smallest_positive(weights: Array) -> float:
    if weights.dtype == bool:
        return 1.0
    if (least := weights.min(initial=1)) > 0:
        return float(least)
    # Positive floats sort like their bits, and subtracting 1 sends zero to the top.
    bits = weights.view(f"u{weights.itemsize}")
    least = np.array([(bits - 1).min(initial=np.ones(1, weights.dtype).view(bits.dtype)[0])]) + 1
    return float(least.view(weights.dtype)[0])


def _converge(
    iteration: Iteration, tolerance: float, unseen: float, most: int, dtype: type
) -> tuple[Array, bool, float]:
    """Flexible conjugate gradients. Gives the solution, whether it is within `tolerance`, and that eigenvalue.

    The error is the preconditioned residual over an eigenvalue of the preconditioned matrix. The smallest
    that the iterations have met stands for it, or `unseen` if that is smaller.
    """
    alphas: list[float] = []
    betas: list[float] = []
    alpha = beta = 0.0
    curvature = eigenvalue = math.inf
    while True:
        sums = iteration.step(alpha, beta)
        allowed = tolerance**2 * max(sums.variance, 0)
        if alphas and sums.zz <= min(unseen, eigenvalue) ** 2 * allowed:
            eigenvalue = RITZ_SLACK * _smallest_ritz_value(alphas, betas)
        converged = sums.zz <= min(unseen, eigenvalue) ** 2 * allowed
        beta = -sums.zap / curvature
        curvature = sums.zaz + beta * sums.zap
        if not (0 < curvature < math.inf and sums.rz > 0):
            return iteration.solution(0.0, 0.0, dtype), converged, eigenvalue
        alpha = sums.rz / curvature
        alphas.append(alpha)
        betas.append(beta)
        if converged or len(alphas) == most:
            return iteration.solution(alpha, beta, dtype), converged, eigenvalue


def _smallest_ritz_value(alphas: list[float], betas: list[float]) -> float:
    """The least eigenvalue of the Lanczos matrix that the iterations imply, by bisection on its pivots."""
    low, high = 1e-9, 2.0
    while high > 1.1 * low:
        shift = math.sqrt(low * high)
        pivot = 1 / alphas[0] - shift
        for before, alpha, beta in zip(alphas, alphas[1:], betas[1:], strict=False):
            if pivot <= 0:
                break
            pivot = 1 / alpha + beta / before - shift - beta / (before * before * pivot)
        low, high = (shift, high) if pivot > 0 else (low, shift)
    return low
