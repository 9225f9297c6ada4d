"""The paper's candidate filters (section 4.2.1). A model names its filters by their place here."""

import functools
import itertools

import numpy as np

from fastintrinsic.checks import Array

BANK_SIZE = 216
DERIVATIVE_SIGMA = 1.0
SMOOTHING_SIGMAS = (0.5, 1.0, 1.5, 2.0)


def filter_bank() -> Array:
    """The 216 candidate filters, (216, 17, 17) float64.

    Each is the convolution of two 9x9 filters, at least one of them a derivative. The 9x9 set holds
    first and second Gaussian derivatives every 22.5 degrees, an impulse and four Gaussians.
    """
    return _bank().copy()


@functools.cache
def _bank() -> Array:
    offsets = np.arange(-4.0, 5.0)

    def gaussian(sigma: float) -> Array:
        taps = np.exp(-0.5 * (offsets / sigma) ** 2)
        return taps / taps.sum()

    smooth = gaussian(DERIVATIVE_SIGMA)
    slope = -offsets / DERIVATIVE_SIGMA**2 * smooth
    curve = (offsets**2 - offsets**2 @ smooth) / DERIVATIVE_SIGMA**4 * smooth  # sums to zero though truncated
    angles = np.arange(8) * np.pi / 8
    directions = list(zip(np.cos(angles), -np.sin(angles), strict=True))  # rows run downwards
    small = [x * np.outer(smooth, slope) + y * np.outer(slope, smooth) for x, y in directions]
    small += [
        x * x * np.outer(smooth, curve) + 2 * x * y * np.outer(slope, slope) + y * y * np.outer(curve, smooth)
        for x, y in directions
    ]
    derivatives = len(small)
    small += [np.outer(taps, taps) for taps in [offsets == 0, *map(gaussian, SMOOTHING_SIGMAS)]]
    pairs = np.array(
        [pair for pair in itertools.combinations_with_replacement(range(len(small)), 2) if pair[0] < derivatives]
    )
    first, second = np.array(small)[pairs.T]
    bank = np.zeros((len(pairs), 17, 17))
    for y, x in np.ndindex(9, 9):
        bank[:, y : y + 9, x : x + 9] += first[:, y, x, None, None] * second
    return bank
