"""How well each colour matches a palette that was sampled around it."""

import math

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.runtime.elementary import exp
from fastintrinsic.kernels.runtime.jit import kernel
from fastintrinsic.kernels.runtime.simd import LANES, load_some, store_some, zeros


def likelihoods(samples: Array, palette: Array, reach: float) -> Array:
    """For each sample, the weighted mean over the palette of exp(-d^2 / 2), where d is the distance of their colours.

    Both are columns of a row, a column and any number of coordinates of colour. The weights favour the nearest
    places, as (r^2 + reach^2)^-1.5.
    """
    out = np.empty(samples.shape[1], np.float32)
    _likelihoods(*(np.ascontiguousarray(points, np.float32) for points in (samples, palette)), float(reach), out)
    return out


@kernel
def _likelihoods(samples: Array, palette: Array, reach: float, out: Array) -> None:
    for at in range(0, len(out), LANES):
        left = len(out) - at
        matches = weights = zeros(np.float32)
        for other in range(palette.shape[1]):
            dy = load_some(samples, (0, at), left) - palette[0, other]
            dx = load_some(samples, (1, at), left) - palette[1, other]
            apart, distance = dy * dy + dx * dx + reach * reach, zeros(np.float32)
            for axis in range(2, len(samples)):
                difference = load_some(samples, (axis, at), left) - palette[axis, other]
                distance += difference * difference
            weight = 1 / (apart * math.sqrt(apart))
            matches += weight * exp(min(distance, 60) * -0.5)
            weights += weight
        store_some(out, at, left, matches / weights)
