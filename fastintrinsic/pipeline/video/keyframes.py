"""The default method in a video, where the network's answer for one frame can serve the next few."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.imaging.pyramid import blur, double
from fastintrinsic.kernels.imaging.resample import shrink_planes
from fastintrinsic.kernels.runtime.ahead import Once
from fastintrinsic.kernels.video.motion import warp
from fastintrinsic.methods.base import Method, WorkingImage
from fastintrinsic.methods.network import Network, network_picture, network_shape, shrink_mask
from fastintrinsic.pipeline.shading import without_black
from fastintrinsic.pipeline.video.match import match, tones_of

ALLOWANCE = 0.05  # the unmatched shares of the frames that one answer serves add up to less than this
MOST_FRAMES = 12
NEW = 0.25  # a change of log brightness that motion does not explain. Under an old answer it would leave a trail
RIM = 3  # pixels along the border, where a pan always brings in something new


@dataclass(eq=False)
class _Keyframe:
    tones: Array
    answer: Once[Array]
    frames: int = 1
    unmatched: float = 0.0

    def offsets_for(self, brightness: Array, tones: Array, inside: Array, threads: int) -> Array | None:
        """The motion from the next frame to this one, or None if that frame needs an answer of its own."""
        if self.frames == MOST_FRAMES or tones.shape != self.tones.shape:
            return None
        if (found := match(brightness, tones, self.tones, inside, threads)) is None:
            return None
        self.frames, self.unmatched = self.frames + 1, self.unmatched + 1 - found.share
        new = ((found.change > NEW) & inside & ~found.still)[RIM:-RIM, RIM:-RIM].any()
        return None if new or self.unmatched >= ALLOWANCE else found.offsets


@dataclass(frozen=True, kw_only=True)
class _KeyframeNetwork(Network):
    answered: Once[Array]
    offsets: Array | None

    def answer(self, small: WorkingImage, threads: int, meanwhile: Callable[[], None] = lambda: None) -> Array:
        answer = self.answered.result()
        if self.offsets is None:
            return answer
        return warp(answer, double(2 * self.offsets, small.brightness.shape), threads)


class Keyframes:
    """Moves the network's last answer with the picture, until too much of that is new."""

    def __init__(self, method: Method, threads: int) -> None:
        self._method, self._threads = method, threads
        self._key: _Keyframe | None = None

    def method_for(self, picture: WorkingImage, threads: int) -> Method:
        """The method for a video's next frame. The frames may then be judged in any order, or at once."""
        if type(self._method) is not Network:
            return self._method
        shape = tuple(side // 2 for side in network_shape(picture))
        # Finer differences are left to the trees.
        (brightness,) = blur(shrink_planes(picture.brightness[None], shape, threads), 1.0)
        tones = tones_of(brightness)
        inside = np.ones(shape, bool) if picture.mask is None else shrink_mask(picture.mask, shape, threads)
        offsets = None if self._key is None else self._key.offsets_for(brightness, tones, inside, threads)
        if self._key is None or offsets is None:
            self._key = _Keyframe(tones, Once(functools.partial(_answer, self._method, picture, self._threads)))
        return _KeyframeNetwork(self._method.model, self._method.max_pixels, answered=self._key.answer, offsets=offsets)


def _answer(method: Network, picture: WorkingImage, threads: int) -> Array:
    return method.answer(network_picture(without_black(picture)[0], threads), threads)
