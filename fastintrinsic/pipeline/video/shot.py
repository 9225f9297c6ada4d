"""What a video remembers of the frames since the last cut, so that its layers hold still."""

import functools
from collections.abc import Callable

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.imaging.percentile import percentile
from fastintrinsic.kernels.imaging.pyramid import blur, double, fill_outside, halve
from fastintrinsic.kernels.video.flicker import cells_under, noise_shifter
from fastintrinsic.kernels.video.motion import warp
from fastintrinsic.kernels.video.steady import masked_gaps, mix
from fastintrinsic.methods.base import WorkingImage
from fastintrinsic.pipeline.full_image import FullImage
from fastintrinsic.pipeline.video.match import Match, match, tones_of

MEMORY = 0.85  # the share of the past in each frame, once a shot has run for a while
SURPRISE = 0.2  # a larger local change of log shading means that a moving place was matched falsely
CUT = 0.4  # a frame of which less than this matches the last one starts a new shot
FADE = np.log(2)  # a change of exposure by this much, within about 1 / (1 - FADE_MEMORY) frames, is a fade or a flash
FADE_MEMORY = 0.97
STEADY = 0.01  # a smaller change of log exposure from one frame to the next counts as none
SETTLING, SETTLING_RATE = 24, 0.2  # frames after a fade in which the shading's memory refills, and the scale follows
DARK = 0.02  # a peak so low that 8 bits no longer hold the picture's contrast
GAP = 1 / 16  # of a shot's highest peak; a dark frame below this is a gap in the shot
FLASH, FLASH_FRAMES = 1.5, 12  # a frame this much brighter that matches nothing may be a flash, for this long


class Shots:
    """Finds the shot that each frame belongs to. A black gap or a flash only interrupts one."""

    def __init__(self) -> None:
        self._current: Shot | None = None
        self._before_flash: Shot | None = None

    def take(self, frame: FullImage, picture: WorkingImage, log_shading: Array, threads: int) -> Shot:
        current, earlier = self._current, self._before_flash
        if current is not None and current.is_gap(frame):
            return Shot(frame, picture, log_shading, current.whiteness)
        if current is not None and current.length > FLASH_FRAMES:
            earlier = self._before_flash = None
        if earlier is not None and earlier.follow(frame, picture, log_shading, threads):
            self._current, self._before_flash = earlier, None
            return earlier
        if current is not None and current.follow(frame, picture, log_shading, threads):
            return current
        # A fade's last frames can match nothing, and must not fix the scale of the shot that they seem to start.
        self._current = Shot(frame, picture, log_shading, settling=current.settling if current else 0)
        before = earlier or current
        self._before_flash = before if before and self._current.level > FLASH * before.level else None
        return self._current


class Shot:
    def __init__(
        self, frame: FullImage, picture: WorkingImage, log_shading: Array, whiteness: float = 1.0, settling: int = 0
    ) -> None:
        self._whiteness: Callable[[], float] = lambda: whiteness
        self.length = 1
        self.level = _level(frame)
        self._scale = 0.0  # 0 while it is to be set from `whiteness`
        self.settling = settling  # frames for which the scale still follows a still's
        self._steady = True
        self._fade = 0.0  # the log of the exposure's recent change
        self._always_clipped = _is_clipped(frame)
        self._highest = frame.peak if len(frame.samples) else 0.0
        self._memory = _fresh(log_shading)  # log shading, then for how long each place has been followed
        self._layout = frame.pixels.shape
        self._tones = tones_of(picture.brightness)
        self._peak = self._exposure = frame.peak
        self._keep = 0.0
        self._still: Array = np.zeros(self._tones.shape, bool)
        self._average = np.zeros(frame.shape, np.float32)

    @property
    def log_shading(self) -> Array:
        return self._memory[:-1]

    def is_gap(self, frame: FullImage) -> bool:
        return not len(frame.samples) or frame.peak < min(DARK, GAP * self._highest)

    @property
    def whiteness(self) -> float:
        """The shot's reflectance over a still's, when it was last steady."""
        return self._whiteness()

    def scale(self, still: Callable[[], float]) -> float:
        """The factor on the latest frame's shading. `still` finds the one that it would have as a still."""
        still = functools.cache(still)
        self._scale = scale = self._scale or still() / self.whiteness
        if self.settling:
            self._scale *= (still() / self.whiteness / scale) ** SETTLING_RATE
            self.settling -= 1
        elif self._steady:  # or else a fade may be starting, which has already changed the tones
            self._whiteness = lambda: still() / scale  # only a fade or a gap will ask
        return self._scale

    def follow(self, frame: FullImage, picture: WorkingImage, log_shading: Array, threads: int) -> bool:
        """Take in the next frame's own estimate, unless it belongs to another shot."""
        if frame.pixels.shape != self._layout or not self._highest:
            return False
        tones = tones_of(picture.brightness)
        found = match(picture.brightness, tones, self._tones, picture.inside, threads)
        if found is None or found.share < CUT:
            return False

        gain = found.drift * frame.peak / self._peak
        # Fades and flashes crush or clip the tones, so their gains do not add up. The whitest paint is held instead.
        fade, step = FADE_MEMORY * self._fade + np.log(gain), abs(np.log(gain))
        poorly_seen = frame.peak < DARK or (self._always_clipped and gain < 1)
        returning = self.settling > 0 and step > SURPRISE  # from a dip, whose two halves cancel in `fade`
        fading = step > STEADY and (max(abs(fade), abs(self._fade), step) > FADE or poorly_seen or returning)
        self._steady = step <= STEADY
        self._always_clipped &= _is_clipped(frame)
        if fading:
            self._scale, self.settling = 0.0, SETTLING
        if fading and step > SURPRISE:  # the past was seen in other tones
            self._memory, self._keep = _fresh(log_shading), 0.0
        else:
            self._blend(log_shading, found, gain, threads)
        self._fade, self._highest = fade, max(self._highest, frame.peak)
        self._still, self.level, self.length = found.still, _level(frame), self.length + 1
        self._tones, self._peak, self._exposure = tones, frame.peak, self._exposure * gain
        return True

    def _blend(self, log_shading: Array, found: Match, gain: float, threads: int) -> None:
        """Move a frame's own estimate towards the past's."""
        past, shape = warp(self._memory, found.offsets, threads), found.still.shape
        gaps = masked_gaps(past, log_shading, found.matched, threads)
        # Broad differences are smoothed everywhere, so that what matches nothing is shifted like its surroundings.
        sums = halve(gaps, threads)
        broad, near = _broadly(sums, 4), blur(sums, 1.0, threads)
        # Motion is never exact, so only what is still keeps its finest detail.
        near = double((near[:-1] - broad * near[-1]) / (near[-1] + 0.05), shape, threads)
        broad = double(broad, shape, threads)
        trusted = found.matched & (found.still | (np.abs(gaps[0] - broad[0]) < SURPRISE))
        (trust,) = blur(trusted[None].astype(np.float32), 2.0, threads)
        self._keep = min(MEMORY, 1 / (2 - self._keep))  # a plain mean, until that would be too long
        # An estimate's level is arbitrary, so the past's is kept whole.
        shift = float(sums[:-1].mean() / sums[-1].mean() * (1 - self._keep) + np.log(gain))
        self._memory = mix(log_shading, past, (broad, near), found.still, trust, (self._keep, MEMORY), shift, threads)

    def calming(self, frame: FullImage) -> Callable[..., None]:
        """The step that adds the frame's brightness noise, where it is still, to its full-size log shading."""
        rows, columns = map(cells_under, frame.shape, self._still.shape, strict=True)
        y, x = np.divmod(frame.samples, frame.shape[1])
        known, scale = self._still[rows[y], columns[x]], 1 / (3 * self._exposure)
        tones = np.sqrt(frame.sampled[known].mean(axis=1) * (3 * scale))
        limit = 6 * percentile(np.abs(tones - self._average.ravel()[frame.samples[known]]), 50) if known.any() else 0.0
        return noise_shifter(frame.pixels, scale, self._still, self._keep, limit, self._average)


def _broadly(sums: Array, halvings: int) -> Array:
    """The means behind weighted sums, over a wide area, so that a moving object casts no halo."""
    if halvings == 0:
        return fill_outside(blur(sums, 1.5))
    return double(_broadly(halve(sums), halvings - 1), sums.shape[1:])


def _is_clipped(frame: FullImage) -> bool:
    return abs(frame.peak - 1) < 0.01


def _level(frame: FullImage) -> float:
    return float(frame.sampled.mean()) if len(frame.samples) else 0.0


def _fresh(log_shading: Array) -> Array:
    return np.concatenate([log_shading, np.full_like(log_shading[:1], 2)])
