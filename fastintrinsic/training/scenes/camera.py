"""What a lens, a sensor and a camera's software do to a scene."""

import io
from typing import NamedTuple

import numpy as np
from PIL import Image

from fastintrinsic.checks import Array
from fastintrinsic.color import to_srgb
from fastintrinsic.methods.base import WorkingImage
from fastintrinsic.pipeline.full_image import FullImage
from fastintrinsic.training.scenes.dice import Dice, soften
from fastintrinsic.training.scenes.layers import Layers
from fastintrinsic.training.scenes.materials import LINEAR

DEEPEST = 0.006  # of the usual light. Anything darker shows only noise, which must not be lifted into view


class ImageWithTruth(NamedTuple):
    """Linear (3, H, W) planes with their true shading, and each pixel's weight, which is 0 outside the mask."""

    image: Array
    shading: Array
    weight: Array

    def picture(self) -> WorkingImage:
        """As the pipeline would hand it to a method."""
        mask = self.weight > 0
        return FullImage.of(np.moveaxis(self.image, 0, 2), mask if mask.any() else None, True, 1).picture(None, 1)


def photograph(dice: Dice, scene: Layers, shrunk: bool) -> ImageWithTruth:
    """Through a random camera, from a clean linear sensor to a sharpened, noisy JPEG.

    A picture that has been `shrunk` to its size is more often sharp and clean.
    """
    balance = dice.light(dice.uniform(0.1, 0.7) * dice.chance(0.22), dice.log_uniform(0.02, 0.2))[:, None, None]
    planes = np.concatenate([scene.albedo * scene.shading * balance, scene.albedo * balance], dtype=np.float32)
    planes = soften(
        planes, 0 if dice.chance(0.5 if shrunk else 0.2) else dice.log_uniform(0.35, 0.7 if shrunk else 1.2)
    )
    size = planes.shape[-1]
    if dice.chance(0.08):  # part of it is out of focus
        planes += (soften(planes, dice.log_uniform(1, 2.5)) - planes) * np.clip(dice.noise(size, size), 0, 1)
    gray = dice.chance(0.06)
    if gray:
        planes[:3], planes[3:] = planes[:3].mean(axis=0), planes[3:].mean(axis=0)

    inside = scene.weight[::3, ::3] > 0.5
    inside = inside if inside.any() else ~inside
    developed = dice.chance(0.8 if scene.weight.all() else 0.4)
    rank = dice.uniform(60 if dice.chance(0.3) else 88, 100) if developed else 100
    for layer in planes[:3], planes[3:]:
        layer *= 1 / (np.percentile(layer[:, ::3, ::3].max(axis=0)[inside], rank) + 1e-9)
    planes *= dice.log_uniform(0.35, 1.1)
    planes += 1e-6
    if developed and dice.chance(0.4):
        saturation = dice.uniform(0, 0.6)
        for layer in planes[:3], planes[3:]:
            layer *= (layer / layer.mean(axis=0)) ** saturation
    if developed and dice.chance(0.7):
        planes **= dice.uniform(0.8, 1.4)
        shoulder = dice.uniform(0, 1)
        planes *= (1 + shoulder) / (1 + shoulder * planes)
        if dice.chance(0.3):  # a toe, which deepens shadows most on dark paint
            planes *= 1 - 0.7 / (1 + planes * dice.log_uniform(25, 200))
    light, weight = planes[:3], scene.weight
    if developed:
        weight = weight * np.where(light.min(axis=0) > 1, np.float32(0.4), 1)
        light = np.minimum(light, 1)
    shading = light / np.minimum(planes[3:], 1.1)
    shading += DEEPEST * np.percentile(shading[1, ::3, ::3][inside], 80)

    if dice.chance(0.5 if shrunk else 0.85):
        light = _sensor(dice, light, gray)
    if developed:
        light = _develop(dice, light, 0.25 if shrunk else 0.65)
    return ImageWithTruth(np.maximum(light, 0), shading, weight)


def _sensor(dice: Dice, light: Array, gray: bool) -> Array:
    if not gray and dice.chance(0.3):  # colour fringes
        shift, axis, light = dice.uniform(0, 0.25), dice.count(0, 1), light.copy()
        for channel, step in (0, 1), (2, -1):
            light[channel] += shift * (np.roll(light[channel], step, axis) - light[channel])
    grain: Array = dice.rng.standard_normal((1 if gray else 3, *light.shape[1:]), np.float32)
    if dice.chance(0.6):  # demosaicing and denoising leave blotches of colour
        shared = grain.mean(axis=0)
        blotches = soften(grain - shared, dice.uniform(0.5, 1.5)) * dice.uniform(0.5, 2)
        grain = soften(shared, dice.uniform(0, 0.7)) * 1.5 + blotches
    light = light + grain * np.sqrt(light + dice.log_uniform(0.001, 0.05)) * dice.log_uniform(0.0005, 0.008)
    if not gray and dice.chance(0.3):  # colour is sampled more coarsely than brightness
        brightness = np.maximum(light.mean(axis=0), 0) + 1e-3
        smooth = soften(np.maximum(light, 0) + 1e-3, dice.uniform(0.5, 1.1))
        light = smooth / smooth.mean(axis=0) * brightness - 1e-3
    return light + (dice.log_uniform(0.0002, 0.005) if dice.chance(0.25) else 0)  # flare


def _develop(dice: Dice, light: Array, compressed: float) -> Array:
    """Sharpen, round to 8 bits and, with the chance `compressed`, save as JPEG."""
    if dice.chance(0.3):
        tone = np.sqrt(np.maximum(light.mean(axis=0), 1e-4))
        boost = (1 - soften(tone, dice.uniform(0.7, 1.5)) / tone) * dice.uniform(0.2, 1)
        light = light * np.maximum(1 + boost, 0.3) ** 2
    codes = to_srgb(np.moveaxis(light, 0, 2), threads=1)
    if dice.chance(compressed):
        data = io.BytesIO()
        Image.fromarray(codes).save(data, "JPEG", quality=dice.count(75, 98), subsampling=2 * dice.chance(0.7))
        codes = np.asarray(Image.open(data))
    return LINEAR.take(np.moveaxis(codes, 2, 0))
