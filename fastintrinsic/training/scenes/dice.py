"""The random draws that scenes are made from."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image

from fastintrinsic.checks import Array
from fastintrinsic.kernels.imaging.pyramid import blur

WARM = np.array([1, 0.1, -1.2], np.float32)  # from daylight towards a lamp, in log colour
USUAL_SIZE = 256  # lengths in pixels are meant for a picture of this size


class Dice:
    def __init__(self, *seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def uniform(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def log_uniform(self, low: float, high: float) -> float:
        return low * (high / low) ** self.rng.random()

    def normal(self, deviation: float, mean: float = 0) -> float:
        return self.rng.normal(mean, deviation)

    def count(self, least: int, most: int) -> int:
        return int(self.rng.integers(least, most + 1))

    def angle(self) -> float:
        return self.uniform(0, 2 * math.pi)

    def choice[Item](self, items: Sequence[Item]) -> Item:
        return items[self.count(0, len(items) - 1)]

    def pick(self, **weights: float) -> str:
        running = np.cumsum(list(weights.values()))
        return list(weights)[int(np.searchsorted(running, self.uniform(0, running[-1])))]

    def noise(self, size: int, grain: float, stretch: float = 1) -> Array:
        """A smooth square field of about unit variance, whose features are `grain` pixels high."""
        rows, columns = size / grain, size / (grain * stretch)
        knots = self.rng.standard_normal((int(rows) + 5, int(columns) + 5), np.float32)
        top, left = self.uniform(1, 2), self.uniform(1, 2)
        box = left, top, left + columns, top + rows
        return np.asarray(Image.fromarray(knots).resize((size, size), Image.Resampling.BICUBIC, box))

    def fractal(self, size: int, grain: float, persistence: float) -> Array:
        """Noise with finer octaves, each a third of the size and `persistence` times the strength of the last."""
        field = self.noise(size, grain)
        return field + persistence * self.fractal(size, grain / 3, persistence) if grain > 4.5 else field

    def paint(self, **weights: float) -> Array:
        """A linear RGB albedo from one of the families white, gray, black, pastel, earth and vivid."""
        family = self.pick(**weights or {"white": 2, "gray": 2, "black": 1.5, "pastel": 1, "earth": 2.5, "vivid": 3})
        tint = self.rng.normal(0, self.log_uniform(0.004, 0.07), 3)
        hue = np.cos(self.angle() + np.arange(3) * 2 * math.pi / 3)
        if family == "earth":
            tint += np.array([1, self.uniform(-0.25, 0.35), -1]) * self.log_uniform(0.15, 1.1)
        elif family == "vivid":
            tint += hue * self.log_uniform(0.4, 2)
        elif family == "pastel":
            tint += (hue if self.chance(0.5) else WARM) * self.uniform(0.08, 0.4)
        levels = {"white": (0.65, 0.9), "gray": (0.1, 0.6), "black": (0.012, 0.08), "pastel": (0.5, 0.88)}
        level = (self.uniform if self.chance(0.5) else self.log_uniform)(*levels.get(family, (0.07, 0.85)))
        return (np.exp(tint - tint.max()) * level).astype(np.float32)

    def light(self, warmth: float, spread: float) -> Array:
        """The colour of a light, with a geometric mean of about 1."""
        return np.exp(WARM * self.normal(spread, warmth) + self.rng.normal(0, spread / 6, 3), dtype=np.float32)


def soften(field: Array, sigma: float) -> Array:
    """A Gaussian blur of one plane or a stack of them."""
    if sigma < 0.25:
        return field
    planes = np.array(field, np.float32, order="C", ndmin=3)
    if sigma <= 4.5:
        return blur(planes, sigma).reshape(field.shape)
    size = planes.shape[-1]
    small = resized(planes, max(2, round(size * 2.5 / sigma)))
    return resized(blur(small, 2.4), size).reshape(field.shape)


def resized(planes: Array, size: int, box: tuple[float, float, float, float] | None = None) -> Array:
    """A stack of planes, or the `box` (left, top, right, bottom) of it, as squares of `size`."""
    smaller = size < (planes.shape[-1] if box is None else box[2] - box[0])
    kernel = Image.Resampling.HAMMING if smaller else Image.Resampling.BILINEAR
    return np.stack([np.asarray(Image.fromarray(plane).resize((size, size), kernel, box)) for plane in planes])
