"""Elementary functions on float32 vectors, good to a few units in the last place unless they say otherwise."""

import math

import numpy as np

from fastintrinsic.kernels.runtime.jit import helper
from fastintrinsic.kernels.runtime.simd import Vector, cast, reinterpret, where

_ROOT_HALF_BITS = 0x3F3504F3


@helper
def log(x: Vector) -> Vector:
    """For positive x."""
    bits = reinterpret(x, np.int32)
    exponent = (bits - _ROOT_HALF_BITS) >> 23
    mantissa = reinterpret(bits - (exponent << 23), np.float32)
    t = (mantissa - 1) / (mantissa + 1)
    u = t * t
    return cast(exponent, np.float32) * math.log(2) + t * (2 + u * (2 / 3 + u * (2 / 5 + u * 0.2987)))


@helper
def exp(x: Vector) -> Vector:
    """Saturates at e^-87 and e^87."""
    x = min(max(x, -87), 87)
    whole = math.floor(x * (1 / math.log(2)) + 0.5)
    t = x - whole * math.log(2)
    series = 1 + t * (1 + t * (1 / 2 + t * (1 / 6 + t * (1 / 24 + t * (1 / 120 + t * (1 / 720))))))
    return reinterpret(reinterpret(series, np.int32) + (cast(whole, np.int32) << 23), np.float32)


@helper
def logistic(x: Vector) -> Vector:
    return 1 / (1 + exp(0 - x))


@helper
def quarter_turns(y: Vector, x: Vector) -> Vector:
    """atan2(|y|, |x|) from 0 to 1, to 1e-5."""
    t = (abs(y) - abs(x)) / (abs(y) + abs(x) + 1e-30)
    u = t * t
    return 0.5 + t * (2 / math.pi) * (0.999866 + u * (-0.3302995 + u * (0.180141 + u * (-0.085133 + u * 0.0208351))))


@helper
def srgb_curve(x: Vector) -> Vector:
    """Linear light to sRGB's tone scale, continued above 1."""
    return where(x < 0.0031308, x * 12.92, exp(log(max(x, 0.0031308)) * (1 / 2.4)) * 1.055 - 0.055)


@helper
def clipped_srgb_curve(x: Vector) -> Vector:
    """The same from 0 to 1, within 5e-7. A polynomial in the fourth root is much faster than the power."""
    x = min(max(x, 0), 1)
    root = math.sqrt(x)
    # The even and the odd powers apart, so that neither waits for the second root.
    even = -0.05851332 + root * 1.4558748 + x * (1.1773616 + root * 0.3763457)
    odd = 0.12453587 + root * -1.1382244 + x * (-0.86541253 + root * -0.07196797)
    return where(x < 0.0031308, x * 12.92, even + math.sqrt(root) * odd)
