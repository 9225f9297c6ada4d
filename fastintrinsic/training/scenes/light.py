"""Made-up light to multiply an albedo by: cast shadows, slow falloff and sheen."""

import math

import numpy as np
from PIL import Image

from fastintrinsic.checks import Array
from fastintrinsic.training.scenes.dice import USUAL_SIZE, WARM, Dice, soften
from fastintrinsic.training.scenes.marks import blobs, drawing

# Deviations of slow log light. Below the first, a page counts as evenly lit; above the second, all of it is shading.
EVEN, UNEVEN = 0.085, 0.14
GREEN = np.array([-0.5, 1, -0.5], np.float32)  # in log colour, as fluorescent tubes and LEDs differ from other lamps


def outline(dice: Dice, size: int) -> Array:
    """Where the shadow of something out of view falls."""
    kind = dice.pick(limbs=5, wall=2, polygons=1.5, blobs=3.2, foliage=0.8, lines=0.3, streaks=1)
    if kind == "blobs":
        return blobs(dice, size, size * dice.log_uniform(0.14, 1.2), dice.uniform(-0.3, 0.8), dice.uniform(0, 0.3))
    if kind == "foliage":
        return blobs(dice, size, size * dice.uniform(0.08, 0.5), dice.uniform(-0.5, 0.8), dice.uniform(0.4, 0.7))
    if kind == "streaks":
        return slanted(dice, blobs(dice, size, size * dice.uniform(0.08, 0.25), dice.uniform(0, 0.7), 0.1), 3, 8)
    if kind == "wall":
        (y, x), heading = np.ogrid[-size / 2 : size / 2, -size / 2 : size / 2], dice.angle()
        return np.clip(x * math.cos(heading) + y * math.sin(heading) + dice.normal(size / 5), 0, 1).astype(np.float32)
    return drawing(dice, size, kind)


def slanted(dice: Dice, shape: Array, least: float, most: float) -> Array:
    """The shape as a low sun draws it: longer by a factor from `least` to `most`, turned, and off centre."""
    size, heading = len(shape), dice.angle()
    turn = np.array([[math.cos(heading), math.sin(heading)], [-math.sin(heading), math.cos(heading)]])
    matrix = turn * [[dice.log_uniform(0.8, 1.8)], [1 / dice.log_uniform(least, most)]]
    shift = size / 2 - matrix @ (size * dice.rng.normal(0.5, 0.2, 2))
    numbers = np.column_stack([matrix, shift]).ravel().tolist()
    picture = Image.fromarray(shape).transform(shape.shape, Image.Transform.AFFINE, numbers, Image.Resampling.BILINEAR)
    return np.asarray(picture)


def cast_shadow(dice: Dice, shape: Array, soft: bool) -> Array:
    """The share of each channel's light that is left by a shadow of this shape."""
    size = len(shape)
    sigma = (dice.log_uniform(1.5, 16) if soft else dice.log_uniform(0.3, 3.5)) * size / USUAL_SIZE
    if not soft and dice.chance(0.3):  # rough ground frays the edge
        shape = soften(shape, 2.5)
        shape = np.clip((shape - 0.5) * 6 + 0.5 + dice.noise(size, dice.uniform(1.3, 4)) * dice.uniform(0.3, 1), 0, 1)
    near, far = soften(shape, sigma), soften(shape, sigma * dice.uniform(1, 2.5))
    shape = near + (far - near) * np.clip(0.5 + 0.6 * dice.noise(size, size), 0, 1)
    left = dice.uniform(0.22, 0.8) if soft else dice.log_uniform(0.07, 0.6)
    coolness = dice.normal(0.14, 0.03 if soft else dice.choice([0.12, 0.12, -0.06])) * -math.log(left)
    tint = np.exp(-WARM * coolness + dice.rng.normal(0, 0.025, 3), dtype=np.float32)[:, None, None]
    return 1 - shape * (1 - left * tint * np.exp(dice.noise(size, size / 2) * dice.uniform(0, 0.15)))


def smooth_light(dice: Dice, size: int) -> Array:
    """Falloff, vignetting, and lamps of different colours. Some of it is quite even."""
    if dice.chance(0.2):
        return np.ones((3, size, size), np.float32)
    y, x = np.ogrid[-1 : 1 : size * 1j, -1 : 1 : size * 1j]
    vignette = (x * x + y * y).astype(np.float32) * dice.log_uniform(0.04, 0.5) * dice.chance(0.35)
    level = dice.noise(size, size * dice.log_uniform(0.4, 1.5)) * dice.log_uniform(0.02, 0.5) - vignette
    tint = level * dice.normal(0.07)
    if dice.chance(0.26):
        heading = dice.angle()
        tint = tint + (x * math.cos(heading) + y * math.sin(heading)).astype(np.float32) * dice.uniform(0.05, 0.55)
    hue = WARM * dice.uniform(0, 1) + GREEN * dice.normal(0.7) if dice.chance(0.25) else WARM
    return np.exp(level + hue[:, None, None] * tint)


def faint_part(light: Array) -> Array:
    """The brightness and the tint of a slow light, each as far as it is too faint to tell from an uneven surface."""
    level = np.log(light).mean(axis=0, keepdims=True)
    tint = np.log(light) - level
    kept = np.interp([level[:, ::4, ::4].std(), 3 * tint[:, ::4, ::4].std()], [EVEN, UNEVEN], [1, 0]).tolist()
    return np.exp(level * kept[0] + tint * kept[1])


def with_sheen(dice: Dice, albedo: Array, shading: Array) -> Array:
    """Gloss adds the same light to any paint, so it shows most on the darkest, such as hair, leather or a screen."""
    size = albedo.shape[-1]
    sheen = np.exp(dice.fractal(size, size * dice.log_uniform(0.03, 0.3), 0.4) * dice.uniform(0.3, 0.9))
    return shading * (1 + sheen * dice.log_uniform(0.002, 0.015) / (albedo.mean(axis=0) + 0.015))


def with_bounced_color(dice: Dice, albedo: Array, shading: Array) -> Array:
    """Deep shade gets light that has bounced more often than the tracer follows, so it takes on the colours nearby."""
    level = np.log(shading.mean(axis=0) + 1e-9)
    depth = np.clip(np.percentile(level[::4, ::4], 95) - level, 0, 4)
    nearby = np.log(soften(albedo, albedo.shape[-1] * dice.uniform(0.08, 0.3)) + 0.01)
    return shading * np.exp((nearby - nearby.mean(axis=0)) * depth * dice.uniform(0.1, 0.55))
