"""What a lens, a sensor and a camera's software do to a scene."""

import io
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from PIL import Image

from fastintrinsic.checks import Array
from fastintrinsic.color import from_srgb, to_srgb
from fastintrinsic.kernels.imaging.resample import shrink
from fastintrinsic.training.scenes.canvas import Canvas, soften
from fastintrinsic.training.scenes.render import Scene

_LINEAR = from_srgb(np.arange(256) / 255).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Photograph:
    """A linear (H, W, 3) image with its true grey shading."""

    image: Array
    shading: Array
    mask: Array | None = None


def photograph(rng: Generator, scene: Scene, size: int = 256) -> Photograph:
    """A square scene through a random camera: from a clean linear sensor to a sharpened, noisy JPEG."""
    canvas = Canvas(rng, size)
    light, paint = (shrink(layer, None, 1, (size, size), 1) for layer in (scene.image, scene.reflectance))
    mask = None if scene.mask is None else shrink(scene.image, scene.mask, 1, (size, size), 1)[-1] > 0.99
    balance = np.exp(rng.normal(0, canvas.scale(0.01, 0.15), (3, 1, 1))).astype(np.float32)
    planes = np.concatenate([light * balance, paint * balance])
    planes = soften(planes, 0 if canvas.chance(0.25) else canvas.scale(0.35, 1.2))
    if canvas.chance(0.12):  # part of it is out of focus
        planes += (soften(planes, canvas.scale(1, 3)) - planes) * np.clip(canvas.noise(250), 0, 1)
    if canvas.chance(0.07):
        planes[:3], planes[3:] = planes[:3].mean(axis=0), planes[3:].mean(axis=0)
    gray = bool((planes[0] == planes[1]).all())
    contrast = canvas.uniform(0.9, 1.35) if canvas.chance(0.4) else 1
    planes **= contrast
    light = planes[:3] / float(np.percentile(planes[:3].max(axis=0)[... if mask is None else mask], 99))
    shading = light.mean(axis=0) / planes[3:].mean(axis=0)

    if canvas.chance(0.85):
        light = _sensor(canvas, light, gray)
    if canvas.chance(0.6):
        light = _develop(canvas, light)
    return Photograph(np.ascontiguousarray(np.moveaxis(np.maximum(light, 0), 0, 2)), shading, mask)


def _sensor(canvas: Canvas, light: Array, gray: bool) -> Array:
    if not gray and canvas.chance(0.4):  # colour fringes
        shift, axis = canvas.uniform(0, 0.25), int(canvas.rng.integers(2))
        for channel, step in (0, 1), (2, -1):
            light[channel] += shift * (np.roll(light[channel], step, axis) - light[channel])
    grain: Array = canvas.rng.standard_normal((1 if gray else 3, *light.shape[1:]), np.float32)
    if canvas.chance(0.6):  # demosaicing and denoising leave blotches of colour
        shared = grain.mean(axis=0)
        grain = soften(shared, canvas.uniform(0, 0.7)) * 1.5 + soften(
            grain - shared, canvas.uniform(0.5, 1.5)
        ) * canvas.uniform(0.5, 2)
    light = light + grain * np.sqrt(light + canvas.scale(0.001, 0.05)) * canvas.scale(0.0005, 0.008)
    if not gray and canvas.chance(0.4):  # colour is sampled more coarsely than brightness
        brightness = np.maximum(light.mean(axis=0), 0) + 1e-3
        smooth = soften(np.maximum(light, 0) + 1e-3, canvas.uniform(0.5, 1.1))
        light = smooth / smooth.mean(axis=0) * brightness - 1e-3
    return light + (canvas.scale(0.0003, 0.01) if canvas.chance(0.3) else 0)  # flare


def _develop(canvas: Canvas, light: Array) -> Array:
    """Sharpen, expose, clip, round to 8 bits and perhaps compress."""
    if canvas.chance(0.35):
        tone = np.sqrt(np.maximum(light.mean(axis=0), 1e-4))
        light = (
            light
            * np.maximum(1 + (1 - soften(tone, canvas.uniform(0.7, 1.5)) / tone) * canvas.uniform(0.2, 1), 0.3) ** 2
        )
    codes = to_srgb(
        np.moveaxis(light, 0, 2) * (canvas.uniform(0.6, 1.1) if canvas.chance(0.75) else canvas.scale(0.2, 1.6)),
        threads=1,
    )
    if canvas.chance(0.65):
        data = io.BytesIO()
        Image.fromarray(codes).save(
            data, "JPEG", quality=round(canvas.uniform(72, 98)), subsampling=2 * canvas.chance(0.75)
        )
        codes = np.asarray(Image.open(data))
    return np.moveaxis(_LINEAR[codes], 2, 0)
