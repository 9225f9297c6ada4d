"""What a video remembers of the frames since the last cut, so that its layers hold still."""

from collections.abc import Callable

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.imaging.flicker import cells_under, noise_shifter
from fastintrinsic.kernels.imaging.motion import flow, warp
from fastintrinsic.kernels.imaging.percentile import percentile
from fastintrinsic.kernels.imaging.pyramid import blur, double, fill_outside, halve, weighted
from fastintrinsic.methods.base import WorkingImage
from fastintrinsic.pipeline.full_image import FullImage

MEMORY = 0.9  # the share of the past in each frame, once a shot has run for a while
FLOOR = 0.01
SAME = 0.06  # a change of log brightness beyond the noise that still counts as none
SURPRISE = 0.2  # a larger local change of log shading means that the match was false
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

    def take(self, frame: FullImage, picture: WorkingImage, log_shading: Array, threads: int) -> "Shot":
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
        self.whiteness = whiteness  # the shot's reflectance over a still's, when it was last steady
        self.length = 1
        self.level = _level(frame)
        self._scale = 0.0  # 0 while it is to be set from `whiteness`
        self.settling = settling  # frames for which the scale still follows a still's
        self._steady = True
        self._fade = 0.0  # the log of the exposure's recent change
        self._always_clipped = _is_clipped(frame)
        self._highest = frame.peak if len(frame.samples) else 0.0
        self.log_shading = log_shading
        self._layout = frame.pixels.shape
        self._light = _light(picture)
        self._peak = self._exposure = frame.peak
        self._keep = 0.0
        self._frames = np.full(self._light.shape, 2, np.float32)  # for how long each place has been followed
        self._still: Array = np.zeros(self._light.shape, bool)
        self._average = np.zeros(frame.shape, np.float32)

    def is_gap(self, frame: FullImage) -> bool:
        return not len(frame.samples) or frame.peak < min(DARK, GAP * self._highest)

    def scale(self, still: float) -> float:
        """The factor on the latest frame's shading, given the one that it would have as a still."""
        self._scale = self._scale or still / self.whiteness
        if self.settling:
            self._scale *= (still / self.whiteness / self._scale) ** SETTLING_RATE
            self.settling -= 1
        elif self._steady:  # or else a fade may be starting, which has already changed the tones
            self.whiteness = still / self._scale
        return self._scale

    def follow(self, frame: FullImage, picture: WorkingImage, log_shading: Array, threads: int) -> bool:
        """Take in the next frame's own estimate, unless it belongs to another shot."""
        if frame.pixels.shape != self._layout or not self._highest:
            return False
        light = _light(picture)
        remembered = np.stack([self._light, self._frames, *self.log_shading])
        before = warp(remembered, flow(light, self._light, threads), threads)
        sample = np.s_[::3, ::3]
        seen = picture.inside[sample] & (light[sample] > np.log(1.5 * FLOOR))
        if not seen.any():
            return False
        # The paint stays the same, so a change of exposure belongs to the shading.
        now, then = (np.maximum(np.exp(tones[sample][seen]) - FLOOR, FLOOR / 4) for tones in (light, before[0]))
        drift = percentile(now / then, 50)
        expected = np.log(picture.brightness * np.float32(1 / drift) + np.float32(FLOOR))
        if_moved, if_still = blur(np.abs(np.stack([expected - before[0], expected - self._light])), 1.5, threads)
        noise = min(percentile(if_moved[sample][seen], 25), SAME)
        still = if_still < np.minimum(1.2 * if_moved + 0.002, 0.01 + 3 * noise)
        matched = (still | (if_moved < SAME + 2 * noise)) & picture.inside
        if matched[sample][seen].mean() < CUT:
            return False

        gain = drift * frame.peak / self._peak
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
            self.log_shading, self._keep, self._frames = log_shading, 0.0, np.full_like(light, 2)
        else:
            self._blend(log_shading, np.where(still, remembered[1:], before[1:]), gain, matched, still)
        self._fade, self._highest = fade, max(self._highest, frame.peak)
        self._still, self.level, self.length = still, _level(frame), self.length + 1
        self._light, self._peak, self._exposure = light, frame.peak, self._exposure * gain
        return True

    def _blend(self, log_shading: Array, past: Array, gain: float, matched: Array, still: Array) -> None:
        """Move a frame's own estimate towards the `past`: each place's count of frames, then its log shading."""
        gap = past[1:] - log_shading
        level = gap[:, ::3, ::3][:, matched[::3, ::3]].mean()
        gap -= level
        # Broad differences are smoothed everywhere, so that what matches nothing is shifted like its surroundings.
        sums = halve(weighted(gap, matched))
        broad = _broadly(sums, 3)
        near = blur(sums, 1.0)
        near = double((near[:-1] - broad * near[-1]) / (near[-1] + 0.05), matched.shape)
        broad = double(broad, matched.shape)
        # Motion is never exact, so only what is still keeps its finest detail.
        detail = np.where(still, gap - broad, near)
        trusted = matched & (np.abs(gap[0] - broad[0]) < SURPRISE)
        self._frames = past[0] * (blur(trusted[None].astype(np.float32), 2.0)[0] > 0.95) + 1
        self._keep = min(MEMORY, 1 / (2 - self._keep))  # a plain mean, until that would be too long
        # An uncovered place's first estimate is dropped: it lay beside what had hidden it.
        own = np.minimum(1 - 1 / np.maximum(self._frames - 1, 1), MEMORY)
        self.log_shading = log_shading + np.float32(level + np.log(gain)) + self._keep * broad + own * detail

    def calming(self, frame: FullImage) -> Callable[..., None]:
        """The step that adds the frame's brightness noise, where it is still, to its full-size log shading."""
        rows, columns = map(cells_under, frame.shape, self._still.shape)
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


def _light(picture: WorkingImage) -> Array:
    return np.log(picture.brightness + np.float32(FLOOR))
