"""Decomposing frames so that the layers hold still."""

import math
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from fastintrinsic.checks import Array, PathLike, whole_number
from fastintrinsic.io.movies import read_movie
from fastintrinsic.io.read import ImageLike, as_frames
from fastintrinsic.kernels.layers import shift_noise
from fastintrinsic.kernels.motion import flow, warp
from fastintrinsic.kernels.pyramid import blur, double, fill_outside, halve, weighted
from fastintrinsic.kernels.threads import thread_count
from fastintrinsic.methods.base import Method, Picture
from fastintrinsic.pipeline.decompose import Options, at_full_size, estimate, layers, white_scale
from fastintrinsic.pipeline.frame import Frame, percentile
from fastintrinsic.pipeline.result import Decomposition

WORKING_PIXELS = 225_000
MEMORY = 0.88  # the share of the past in each frame, once a shot has run for a while
FLOOR = 0.01
SAME = 0.06  # a change of log brightness beyond the noise that still counts as none
CUT = 0.4  # a frame of which less than this matches the last one starts a new shot
STILL = 0.15  # pixels of motion, at the working size


def decompose_video(
    frames: Iterable[ImageLike] | PathLike,
    *,
    method: str | Method = "boosted",
    mask: ArrayLike | None = None,
    linear: bool | None = None,
    shading: str = "gray",
    working_pixels: int = WORKING_PIXELS,
    threads: int | None = None,
) -> Iterator[Decomposition]:
    """A result for each frame, as it is asked for. `frames` may also name a video file or a folder.

    Shading is averaged along the motion, wherever a frame matches the one before. A shot keeps one scale,
    and a cut starts afresh. On still areas, sensor noise in brightness goes to the shading. A frame above
    `working_pixels` is judged at a half, a third or less of its size. The other arguments are those of `decompose`.
    """
    options, threads = Options.of(method, shading, False, None), thread_count(threads)
    most = min(whole_number("working_pixels", working_pixels, 1), options.method.working_pixels or working_pixels)
    is_movie = isinstance(frames, str | os.PathLike) and not Path(frames).is_dir()
    source = read_movie(Path(frames))[1] if is_movie else iter(as_frames(frames))  # type: ignore[arg-type]

    def results() -> Iterator[Decomposition]:
        shot = None
        for image in source:
            frame = Frame.of(image, mask, linear, threads)
            pixels = math.prod(frame.shape)
            picture = frame.picture(pixels // math.ceil(math.sqrt(pixels / most)) ** 2, threads)
            log_shading = estimate(frame, picture, options, threads)
            if shot is None or not shot.follow(frame, picture, log_shading, threads):
                shot = _Shot(frame, picture, log_shading)
            full = at_full_size(shot.log_shading.copy(), frame, picture, options, threads)
            shot.calm(frame, full, threads)
            shot.scale = shot.scale or white_scale(frame, full)
            yield layers(frame, full, shot.scale, threads)

    return results()


class _Shot:
    """What is remembered of the frames since the last cut."""

    def __init__(self, frame: Frame, picture: Picture, log_shading: Array) -> None:
        self.scale = 0.0
        self.log_shading = log_shading
        self._layout = frame.pixels.shape
        self._light = _light(picture)
        self._peak = self._exposure = frame.peak
        self._keep = 0.0
        self._still: Array = np.zeros(self._light.shape, bool)
        self._average = np.zeros(frame.shape, np.float32)

    def follow(self, frame: Frame, picture: Picture, log_shading: Array, threads: int) -> bool:
        """Take in the next frame's own estimate, unless it belongs to another shot."""
        if frame.pixels.shape != self._layout:
            return False
        light = _light(picture)
        offsets = flow(light, self._light, threads)
        moving = np.abs(offsets[0]) + np.abs(offsets[1]) > STILL
        offsets *= moving  # warping by noise would blur a still scene
        before = warp(np.concatenate([self._light[None], self.log_shading]), offsets, threads)
        change = light - before[0]
        sample = np.s_[::3, ::3]
        seen = picture.inside[sample] & (light[sample] > np.log(1.5 * FLOOR))
        if not seen.any():
            return False
        drift = percentile(change[sample][seen], 50)
        unexplained = blur(np.abs(change - drift)[None], 1.5, threads)[0]
        noise = min(percentile(unexplained[sample][seen], 25), SAME)
        matched = (unexplained < SAME + 2 * noise) & picture.inside
        if matched[sample][seen].mean() < CUT:
            return False

        # The paint stays the same, so a change of exposure belongs to the shading.
        lit = seen & matched[sample]
        now, then = np.exp(light[sample][lit]) - FLOOR, np.exp(before[0][sample][lit]) - FLOOR
        gain = percentile(now / np.maximum(then, FLOOR / 4), 50) * frame.peak / self._peak
        gap = before[1:] + np.float32(np.log(gain)) - log_shading
        level = gap[:, ::3, ::3][:, lit].mean()
        # Where nothing matches, the frame's own estimate stands, shifted like its surroundings.
        gap = np.where(matched, gap - level, _broadly(weighted(gap - level, matched), 4))
        self._keep = min(MEMORY, 1 / (2 - self._keep))  # a plain mean, until that would be too long
        self.log_shading = log_shading + level + np.float32(self._keep) * gap
        self._still = ~moving & (unexplained < 0.01 + 3 * noise)
        self._light, self._peak, self._exposure = light, frame.peak, self._exposure * gain
        return True

    def calm(self, frame: Frame, log_shading: Array, threads: int) -> None:
        """Add the frame's brightness noise, where it is still, to full-size `log_shading`."""
        rows, columns = (np.arange(n) * m // n for n, m in zip(frame.shape, self._still.shape, strict=True))
        still = self._still.take(columns, axis=1).take(rows, axis=0)
        scale = 1 / (3 * self._exposure)
        known = still.ravel()[frame.samples]
        tones = np.sqrt(frame.sampled[known].mean(axis=1) * (3 * scale))
        limit = 6 * percentile(np.abs(tones - self._average.ravel()[frame.samples[known]]), 50) if known.any() else 0.0
        shift_noise(frame.pixels, scale, still, self._keep, limit, self._average, log_shading, threads)


def _broadly(sums: Array, halvings: int) -> Array:
    """The means behind weighted sums, over a wide area, so that a moving object casts no halo."""
    if halvings == 0:
        return fill_outside(blur(sums, 1.5))
    return double(_broadly(halve(sums), halvings - 1), sums.shape[1:])


def _light(picture: Picture) -> Array:
    return np.log(picture.brightness + np.float32(FLOOR))
