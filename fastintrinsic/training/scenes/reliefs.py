"""Height fields under a low light: bumps, flat facets, and pebbles that cast their own shadows."""

import math

import numpy as np
from scipy import ndimage

from fastintrinsic.checks import Array
from fastintrinsic.training.scenes.dice import Dice, resized, soften


def bumps(dice: Dice, size: int) -> Array:
    """The shading of a rough or rolling surface."""
    grain = dice.log_uniform(2, 45)
    height = dice.noise(size, grain, dice.log_uniform(0.5, 2))
    height = soften(np.abs(height) * 1.5, 0.7) if dice.chance(0.3) else height
    direct = facing(height * (grain * dice.log_uniform(0.02, 0.05 + grain / 70)), dice.angle(), 1)
    return direct + dice.light(-0.08, 0.12)[:, None, None] * dice.log_uniform(0.08, 0.6)


def facets(dice: Dice, size: int) -> Array:
    """The shading of folded paper, cladding or studs, seen in perspective."""
    side = size * 3 // 2
    y, x = np.mgrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j].astype(np.float32)
    depth, period = 1 + x * dice.normal(0.1) + y * dice.normal(0.1), dice.log_uniform(0.12, 0.8)
    start, count = dice.angle(), dice.count(2, 3)

    def zigzag(number: int) -> Array:
        heading = start + number * math.pi / count
        phase = (x * math.cos(heading) + y * math.sin(heading)) / (depth * period) + dice.uniform(0, 1)
        phase -= np.floor(phase)
        peak = dice.uniform(0.25, 0.75)
        return np.minimum(np.minimum(phase / peak, (1 - phase) / (1 - peak)) * max(1, dice.uniform(0.3, 1.6)), 1)

    height = zigzag(0)
    for other in map(zigzag, range(1, count)):
        height = dice.choice([np.minimum(height, other), np.maximum(height, other), (height + other) / 2])
    height = height * depth * (period * side * dice.log_uniform(0.05, 0.3))
    hollows = np.exp((height - soften(height, period * side / 6)) * (dice.uniform(0, 7) / (period * side)))
    direct = _sunlit(dice, height) if dice.chance(0.3) else facing(height, dice.angle(), dice.log_uniform(0.5, 2))
    return resized(direct + dice.light(0, 0.06)[:, None, None] * hollows * dice.log_uniform(0.15, 1.5), size)


def strewn(dice: Dice, albedo: Array) -> tuple[Array, Array]:
    """The albedo with stones on it, and its shading in the sun."""
    size = albedo.shape[-1]
    grain = size * dice.log_uniform(0.1, 0.5)
    height = dice.noise(size, grain, dice.log_uniform(0.4, 2.5))
    height = (np.abs(height) * dice.choice([-1, 1]) if dice.chance(0.5) else height) * grain * dice.uniform(0, 0.2)
    height = height + dice.noise(size, 1.5) * dice.uniform(0, 0.25)
    for _ in range(dice.count(1, 3)):
        grain, heaps = dice.log_uniform(2, size / 12), dice.noise(size, size / 4) * dice.uniform(0, 0.6)
        stones = np.maximum(dice.noise(size, grain) + heaps - dice.uniform(0.5, 2), 0)
        height = height + np.sqrt(stones) * (grain * dice.uniform(0.3, 0.7))
        labels, count = ndimage.label(stones)
        colors = np.exp(dice.rng.normal(0, dice.uniform(0, 0.6), count + 1) + dice.rng.normal(0, 0.04, (3, count + 1)))
        own = dice.paint(gray=2, earth=1, white=0.5) if dice.chance(0.5) else albedo.mean(axis=(1, 2))
        albedo = albedo + ((own[:, None] * colors).astype(np.float32)[:, labels] - albedo) * np.minimum(stones * 8, 1)
    hollows = np.exp(np.clip((height - soften(height, 3)) * 0.25, -1, 0.2))
    sky = dice.light(-0.2, 0.15)[:, None, None] * dice.log_uniform(0.08, 0.5)
    return albedo, soften(_sunlit(dice, height) + sky * hollows, 0.5)


def facing(height: Array, heading: float, slant: float) -> Array:
    """Direct light, 1 on level ground. `slant` is the tangent of the light's angle from the vertical."""
    down, right = np.gradient(height)
    towards = 1 + slant * (down * math.sin(heading) + right * math.cos(heading))
    return np.maximum(towards, 0) / np.sqrt(1 + down * down + right * right)


def _sunlit(dice: Dice, height: Array) -> Array:
    """Direct light, with cast shadows. The field is sheared so that the light runs along its rows."""
    if dice.chance(0.5):
        return _sunlit(dice, height.T).T if dice.chance(0.5) else _sunlit(dice, height[:, ::-1])[:, ::-1]
    shear, slant, x = dice.uniform(-1, 1), dice.log_uniform(0.8, 3.5), np.arange(len(height))
    rows = (x[:, None] + np.rint(x * shear).astype(int)) % len(x)
    raised = height[rows, x] + (x * (math.hypot(1, shear) / slant)).astype(np.float32)
    buried = np.empty_like(raised)
    buried[rows, x] = np.maximum.accumulate(raised, axis=1) - raised
    return facing(height, math.atan(shear), slant) * np.clip(1.2 - buried * 2, 0, 1)
