"""Random fields and drawings on a square grid, from which shapes, paints and shadows are all made."""

import functools
import string

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw, ImageFont

from fastintrinsic.checks import Array
from fastintrinsic.kernels.imaging.pyramid import blur, double, halve


def soften(planes: Array, sigma: float) -> Array:
    """A blur of one plane or several, at a cost that does not grow with `sigma`."""
    if planes.ndim == 2:
        return soften(planes[None], sigma)[0]
    planes = np.ascontiguousarray(planes, np.float32)
    if sigma > 3:
        return double(soften(halve(planes), sigma / 2), planes.shape[1:])
    return blur(planes, sigma) if sigma > 0.25 else planes


def ramp(values: Array) -> Array:
    """0 below -1/2 and 1 above 1/2, with a smooth step between."""
    t = np.clip(values + 0.5, 0, 1)
    return t * t * (3 - 2 * t)


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


class Canvas:
    """A source of random (size, size) float32 planes."""

    def __init__(self, rng: Generator, size: int) -> None:
        self.rng, self.size = rng, size
        self.y, self.x = np.mgrid[:size, :size].astype(np.float32)

    def uniform(self, low: float, high: float) -> float:
        return float(self.rng.uniform(low, high))

    def scale(self, low: float, high: float) -> float:
        """A number whose logarithm is uniform."""
        return low * (high / low) ** self.uniform(0, 1)

    def chance(self, probability: float) -> bool:
        return self.uniform(0, 1) < probability

    def pick(self, **odds: float) -> str:
        weights = np.array(list(odds.values()), float)
        return list(odds)[self.rng.choice(len(odds), p=weights / weights.sum())]

    def axes(self, centre: tuple[float, float] | None = None) -> tuple[Array, Array]:
        """Coordinates about `centre`, turned at random but often upright."""
        y, x = centre or (self.uniform(0, self.size), self.uniform(0, self.size))
        turn = self.uniform(0, 2 * np.pi) if self.chance(0.7) else int(self.rng.integers(4)) * np.pi / 2
        cos, sin = float(np.cos(turn)), float(np.sin(turn))
        return (self.x - x) * cos + (self.y - y) * sin, (self.y - y) * cos - (self.x - x) * sin

    def noise(self, grain: float, finest: float | None = None, falloff: float = 1) -> Array:
        """Unit-variance noise with features `grain` pixels across, and octaves down to `finest` that fade."""
        top = max(0, int(np.log2(grain / 1.5)))
        sides = [-(-self.size // 2**level) for level in range(top + 1)]
        field = blur(self.rng.standard_normal((1, sides[top], sides[top]), np.float32), max(0.3, grain / 2**top / 3))
        field /= field.std() + 1e-6
        for level in reversed(range(top)):
            field = double(field, (sides[level],) * 2)
            if finest and 2 ** (level + 1) >= finest:
                field += self.rng.standard_normal(field.shape, np.float32) * 2 ** (falloff * (level - top))
        return (field[0] - field.mean()) / (field.std() + 1e-6)

    def sample(self, plane: Array, u: Array, v: Array) -> Array:
        """Bilinear values of a plane that is mirrored without end."""
        last = self.size - 1.001
        u, v = (np.abs(t - 2 * last * np.rint(t / (2 * last))) for t in (u, v))
        x, y = np.floor(u), np.floor(v)
        at, flat = (y * self.size + x).astype(np.intp), plane.ravel()
        top, bottom = flat.take(at), flat.take(at + self.size)
        top += (flat.take(at + 1) - top) * (u - x)
        bottom += (flat.take(at + self.size + 1) - bottom) * (u - x)
        return top + (bottom - top) * (v - y)

    def streaks(self, width: float, finest: float | None = None) -> Array:
        """Noise drawn out along wandering lines: grain, hair, folds."""
        u, v = self.axes()
        wander = self.noise(self.uniform(60, 200)) * self.scale(0.5, 20)
        return self.sample(self.noise(width, finest, 0.7), u + wander, v / self.scale(3, 15))

    def cells(self, width: float) -> tuple[Array, Array, Array]:
        """Bricks or tiles: each pixel's cell number, and its offsets from the cell's centre, to 1/2."""
        u, v = self.axes()
        if self.chance(0.5):
            u, v = (t + self.noise(2 * width) * width * self.scale(0.02, 0.25) for t in (u, v))
        v = v / width
        row = np.floor(v)
        u = u / (width * self.scale(1, 4)) + row * float(self.rng.choice([0, 0.5, 0.37]))
        column = np.floor(u)
        return (row * 61 + column).astype(np.intp) & 1023, u - column - 0.5, v - row - 0.5

    def drawing(self, kind: str, bold: bool = False) -> Array:
        """How much of each pixel is covered by random "text", "strokes", "polygons" or "dots"."""
        rng, size = self.rng, self.size
        sheet = Image.new("L", (size, size))
        pen = ImageDraw.Draw(sheet)
        if kind == "text":
            self._write(pen, bold)
            sheet = sheet.rotate(self.uniform(-180, 180) if self.chance(0.6) else 0, Image.Resampling.BILINEAR)
        elif kind == "strokes":
            width = round(self.scale(9 if bold else 1.5, 30))
            for _ in range(round(self.scale(3, 80 / width**0.7))):
                steps = int(rng.integers(5, 50))
                heading = rng.uniform(0, 7) + np.cumsum(rng.normal(0, self.scale(0.02, 0.5), steps))
                path = rng.uniform(0, size, 2) + np.cumsum(
                    5 * np.column_stack([np.cos(heading), np.sin(heading)]), axis=0
                )
                pen.line(path.ravel().tolist(), 255, width, "curve")
        else:
            radius = self.scale(1.5, 25) if kind == "dots" else self.scale(8, 110)
            for _ in range(min(1500, 1 + round(self.scale(0.03, 0.4) * (size / radius) ** 2 / 3))):
                corners = 12 if kind == "dots" else int(rng.integers(3, 9))
                turns = (np.arange(corners) + rng.uniform(0, 0.8, corners)) * 2 * np.pi / corners + rng.uniform(0, 7)
                reach = radius * self.scale(0.4, 1.5) * rng.uniform(0.9 if kind == "dots" else 0.4, 1, corners)
                outline = rng.uniform(0, size, 2) + reach[:, None] * np.column_stack([np.cos(turns), np.sin(turns)])
                pen.polygon(outline.ravel().tolist(), 255)
        return np.asarray(sheet, np.float32) / 255

    def _write(self, pen: ImageDraw.ImageDraw, bold: bool) -> None:
        height = round(self.scale(70 if bold else 9, 170))
        letters = list(
            (string.ascii_lowercase if self.chance(0.5) else string.ascii_uppercase + string.digits) + " " * 5
        )
        outline = round(height * self.uniform(0, 0.05)) * (bold or self.chance(0.5))
        left, top = self.uniform(-20, self.size / 4), self.uniform(-10, self.size / 3)
        for y in np.arange(top, self.size * self.uniform(0.6, 1), height * self.uniform(1.1, 2)):
            words = "".join(self.rng.choice(letters, round(2 * self.size / height)))
            pen.text((left, y), words, 255, _font(height), stroke_width=outline, stroke_fill=255)
