"""Which places of a frame were seen in an earlier one, and where."""

from typing import NamedTuple

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.imaging.percentile import percentile
from fastintrinsic.kernels.imaging.pyramid import blur
from fastintrinsic.kernels.runtime.memory import empty
from fastintrinsic.kernels.video.motion import flow, warp

FLOOR = 0.01
SAME = 0.06  # a change of log brightness beyond the noise that still counts as none
SAMPLES = 3000  # at least about this many pixels stand behind each statistic


class Match(NamedTuple):
    offsets: Array  # down and right, to each pixel's earlier place; 0 where it is still
    matched: Array
    still: Array
    change: Array  # of log brightness around each pixel, along the motion
    drift: float  # the frame's brightness over the earlier one's
    share: float  # of the pixels that are bright enough to tell, those that matched


def tones_of(brightness: Array) -> Array:
    tones = brightness + np.float32(FLOOR)
    return np.log(tones, out=tones)


def match(brightness: Array, tones: Array, earlier: Array, inside: Array, threads: int) -> Match | None:
    """Compare a frame's brightness and its tones with `earlier` tones. None if it is too dark for that."""
    step = max(3, int((tones.size / SAMPLES) ** 0.5) - 1 | 1)
    sample = np.s_[::step, ::step]
    seen = inside[sample] & (tones[sample] > np.log(1.5 * FLOOR))
    if not seen.any():
        return None
    offsets = flow(tones, earlier, threads)
    (moved,) = warp(earlier[None], offsets, threads)
    # The paint stays the same, so a change of exposure belongs to the shading.
    now, then = (np.maximum(np.exp(plane[sample][seen]) - FLOOR, FLOOR / 4) for plane in (tones, moved))
    drift = percentile(now / then, 50)
    expected, changes = tones_of(brightness * np.float32(1 / drift)), empty((2, *tones.shape))
    for before, change in zip((moved, earlier), changes, strict=True):
        np.abs(np.subtract(expected, before, out=change), out=change)
    if_moved, if_still = blur(changes, 1.5, threads)
    noise = min(percentile(if_moved[sample][seen], 25), SAME)
    still = (if_still < 1.2 * if_moved + 0.002) & (if_still < 0.01 + 3 * noise)
    matched = (still | (if_moved < SAME + 2 * noise)) & inside
    offsets *= (~still).astype(np.float32)
    return Match(offsets, matched, still, if_moved, drift, float(matched[sample][seen].mean()))
