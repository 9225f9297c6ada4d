"""The exact solution on a whole rectangle without weights (equations 2 and 3 of the paper)."""

import numpy as np

from fastintrinsic.checks import READY, Array
from fastintrinsic.kernels.runtime.jit import kernel
from fastintrinsic.kernels.runtime.memory import empty
from fastintrinsic.kernels.runtime.threads import run_bands
from fastintrinsic.kernels.solver.system import System

STRIP = 128  # columns that are eliminated together


def solve_rectangle(system: System, threads: int) -> Array:
    """The Fourier transform wraps the borders, and the cosine transform leaves them free.

    After the cosine transform of each row, each column is a tridiagonal system, which costs less than a transform.
    """
    import scipy.fft

    height, width = system.shape
    divergence = empty(system.shape, np.result_type(system.dy, system.dx))
    dy, dx = (np.require(targets, divergence.dtype, READY) for targets in (system.dy, system.dx))
    run_bands(_divergence, system.shape, threads, dy, dx, divergence)
    if system.periodic:
        divergence[0] += dy[-1]
        divergence[:, 0] += dx[:, -1]
        spectrum = scipy.fft.rfft2(divergence, workers=threads)
        rows, columns = (_eigenvalues(n, n).astype(divergence.dtype) for n in system.shape)
        eigenvalues = rows[:, None] + columns[: spectrum.shape[1]]
        eigenvalues[0, 0] = np.inf
        spectrum /= eigenvalues
        return scipy.fft.irfft2(spectrum, system.shape, workers=threads, overwrite_x=True)

    spectrum = scipy.fft.dct(divergence, workers=threads, overwrite_x=True)
    shifts, means = _eigenvalues(width, 2 * width), spectrum[:, 0]

    def eliminate(start: int, stop: int) -> None:
        scratch = empty((height, min(STRIP, width)), np.float64), np.empty((2, STRIP))
        _eliminate(spectrum, shifts, *scratch, start * STRIP, min(stop * STRIP, width))

    means -= means.mean(dtype=np.float64)  # it is 0 but for rounding
    run_bands(eliminate, (-(-width // STRIP), STRIP * height // 4), threads)
    means -= means.mean(dtype=np.float64)
    return scipy.fft.idct(spectrum, workers=threads, overwrite_x=True)


def _eigenvalues(count: int, period: int) -> Array:
    """Of the second difference."""
    return 4 * np.sin(np.pi * np.arange(count) / period) ** 2


@kernel
def _divergence(dy: Array, dx: Array, out: Array, start: int, stop: int) -> None:
    """What each pixel's edges bring in, less what they take out. Edges that wrap only take."""
    for y in range(start, stop):
        for x in range(out.shape[1]):
            out[y, x] = (dy[y - 1, x] if y > 0 else 0) - (dy[y, x] if y < len(dy) else 0)
        for x in range(dx.shape[1]):
            out[y, x] -= dx[y, x]
        for x in range(out.shape[1] - 1):
            out[y, x + 1] += dx[y, x]


@kernel
def _eliminate(values: Array, shifts: Array, factors: Array, carried: Array, start: int, stop: int) -> None:
    """Solve (second difference + shift) x = values down each column, in place, with free ends.

    A pivot is kept as its excess over 1, in which a small shift is not rounded away.
    """
    last = len(values) - 1
    for left in range(start, stop, STRIP):
        count, own, excess, carry = min(STRIP, stop - left), shifts[left:], carried[0], carried[1]
        for x in range(count):
            excess[x], carry[x] = own[x], 0
        for y in range(last):
            row = values[y, left:]
            for x in range(count):
                factors[y, x] = factor = 1 / (1 + excess[x])
                row[x] = carry[x] = (row[x] + carry[x]) * factor
                excess[x] = own[x] + excess[x] * factor
        row = values[last, left:]
        for x in range(count):
            row[x] = carry[x] = (row[x] + carry[x]) / excess[x] if excess[x] > 0 else 0
        for y in range(last - 1, -1, -1):
            row = values[y, left:]
            for x in range(count):
                row[x] = carry[x] = row[x] + carry[x] * factors[y, x]
