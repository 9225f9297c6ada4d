"""The transfer curves and primaries that ITU-T H.273 numbers, for video and for stills with CICP tags."""

from collections.abc import Callable

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.color import from_srgb

BT709, UNSPECIFIED, LINEAR, SRGB, PQ, HLG = 1, 2, 8, 13, 16, 18
BT601, BT2020, DISPLAY_P3 = 6, 9, 12
LUMA = {BT709: (0.2126, 0.0722), 5: (0.299, 0.114), BT601: (0.299, 0.114), BT2020: (0.2627, 0.0593)}  # of red and blue
HDR_TRANSFERS = PQ, HLG
REFERENCE_WHITE_NITS, REFERENCE_WHITE_HLG = 203, 0.75  # ITU-R BT.2408
PQ_PEAK = 10_000 / REFERENCE_WHITE_NITS

_D65, _ILLUMINANT_C = (0.3127, 0.3290), (0.310, 0.316)
_P3, _SMPTE_C = (0.68, 0.32, 0.265, 0.69, 0.15, 0.06), (0.63, 0.34, 0.31, 0.595, 0.155, 0.07, *_D65)
PRIMARIES = {
    BT709: (0.64, 0.33, 0.30, 0.60, 0.15, 0.06, *_D65),
    4: (0.67, 0.33, 0.21, 0.71, 0.14, 0.08, *_ILLUMINANT_C),
    5: (0.64, 0.33, 0.29, 0.60, 0.15, 0.06, *_D65),
    BT601: _SMPTE_C,
    7: _SMPTE_C,
    8: (0.681, 0.319, 0.243, 0.692, 0.145, 0.049, *_ILLUMINANT_C),
    BT2020: (0.708, 0.292, 0.170, 0.797, 0.131, 0.046, *_D65),
    10: (1.0, 0.0, 0.0, 1.0, 0.0, 0.0, 1 / 3, 1 / 3),
    11: (*_P3, 0.314, 0.351),
    DISPLAY_P3: (*_P3, *_D65),
    22: (0.63, 0.34, 0.295, 0.605, 0.155, 0.077, *_D65),
}


def from_pq(signal: Array) -> Array:
    """SMPTE ST 2084, with reference white as 1."""
    root = np.minimum(signal, 1) ** (32 / 2523)
    light = (np.maximum(root - 107 / 128, 0) / (2413 / 128 - 2392 / 128 * root)) ** (8192 / 1305)
    return light * PQ_PEAK


def to_pq(light: Array) -> Array:
    power = (light / PQ_PEAK) ** (1305 / 8192)
    return ((107 / 128 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)


def from_hlg(signal: Array) -> Array:
    """Hybrid log-gamma as the light of the scene, with reference white as 1."""

    def scene(value: Array | float) -> Array:
        return np.where(value <= 0.5, value**2 / 3, (np.exp((value - 0.55991073) / 0.17883277) + 0.28466892) / 12)

    return scene(signal) / scene(REFERENCE_WHITE_HLG)


_CURVES: dict[int, Callable[[Array], Array]] = {
    4: lambda signal: signal**2.2,
    5: lambda signal: signal**2.8,
    LINEAR: lambda signal: signal,
    9: lambda signal: (signal > 0) * 10 ** (2 * (signal - 1)),
    10: lambda signal: (signal > 0) * 10 ** (2.5 * (signal - 1)),
    PQ: from_pq,
    17: lambda signal: signal**2.6 * (52.37 / 48),
    HLG: from_hlg,
}


def from_signal(signal: Array, transfer: int) -> Array:
    """Linear light. Ordinary video (BT.601, BT.709, BT.2020) is read as computers show it, on sRGB's curve."""
    return _CURVES[transfer](np.maximum(signal, 0)) if transfer in _CURVES else from_srgb(signal)
