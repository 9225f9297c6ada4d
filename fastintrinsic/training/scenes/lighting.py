"""Light on a height field: lamps with cast shadows, sky with occlusion, bounce, and highlights."""

from typing import NamedTuple

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.training.scenes.canvas import Canvas, ramp, soften
from fastintrinsic.training.scenes.shapes import outside_shadow

WARM = np.array([1, 0, -1.2], np.float32).reshape(3, 1, 1)  # in log colour


class Surface(NamedTuple):
    height: Array
    normals: Array  # (3, size, size): down, right, towards the camera
    albedo: Array


def normals_of(height: Array) -> Array:
    down, right = np.gradient(height)
    length = 1 / np.sqrt(1 + down * down + right * right)
    return np.stack([-down * length, -right * length, length])


def illuminate(canvas: Canvas, surface: Surface, studio: bool, shadowed: float = 0.45) -> Array:
    """RGB shading. A studio has one white lamp in a black room, and no gloss.

    `shadowed` is the chance that something out of view casts a shadow.
    """
    ambient = canvas.scale(0.004, 0.08) if studio else canvas.scale(0.02, 1.2)
    sky = 0 if canvas.chance(0.35) else canvas.uniform(-0.15, 0.4) if studio else canvas.uniform(-0.45, 0.3)
    direct = _lamp(canvas, surface, not studio and canvas.chance(shadowed), not studio and canvas.chance(0.25))[None]
    direct = direct * np.exp(WARM * -sky * 0.3)
    if not studio and canvas.chance(0.35):
        tint = np.exp(WARM * (canvas.uniform(-0.3, 0.3) if sky else 0))
        direct = direct + _lamp(canvas, surface, False, False) * (tint * canvas.scale(0.1, 0.8))
    openness = _openness(canvas, surface.height)
    down, right = canvas.uniform(-0.4, 0.4), canvas.uniform(-0.4, 0.4)
    facing = 0.7 + 0.3 * surface.normals[2] + down * surface.normals[0] + right * surface.normals[1]
    cast = canvas.rng.normal(0, 0.15 * abs(sky), (3, 1, 1)).astype(np.float32)
    shading = direct + (openness * facing) * (np.exp(WARM * sky + cast) * ambient)
    # What hides the sky sends its own colour instead.
    bounce = canvas.uniform(0.2, 1) if studio or canvas.chance(0.75) else 0
    for reach in (canvas.scale(8, 30), canvas.scale(3, 10)) if bounce else ():
        shading += soften(shading * surface.albedo, reach) * ((1.04 - openness) * bounce * 0.6)
    return shading


def faint_light(canvas: Canvas) -> Array:
    """The even light on a scanned page or a flat drawing."""
    fall = canvas.noise(canvas.uniform(200, 600)) * (canvas.scale(0.01, 0.3) if canvas.chance(0.6) else 0)
    return np.stack([np.exp(fall)] * 3)


def _lamp(canvas: Canvas, surface: Surface, shadowed: bool, glossy: bool) -> Array:
    elevation, bearing = canvas.uniform(0.3, 1.2), canvas.uniform(0, 2 * np.pi)
    direction = np.array(
        [np.sin(bearing) * np.cos(elevation), np.cos(bearing) * np.cos(elevation), np.sin(elevation)], np.float32
    )
    size = canvas.scale(0.02, 0.8)  # the lamp's angular size
    cosine = np.einsum("c,cyx->yx", direction, surface.normals)
    light = (cosine + np.sqrt(cosine * cosine + (0.3 * size) ** 2)) / 2
    if glossy:
        halfway = direction + np.array([0, 0, 1], np.float32)
        aligned = np.einsum("c,cyx->yx", halfway / np.linalg.norm(halfway), surface.normals)
        light = light + np.exp((aligned - 1) * canvas.scale(15, 400)) * canvas.scale(0.03, 0.6) / (
            surface.albedo.mean(axis=0) + 0.1
        )
    light *= soften(ramp((elevation + 0.1 - np.arctan(horizon(surface.height, bearing))) / size), 0.8)
    if shadowed:
        shift = soften(surface.height, 1) / float(np.tan(elevation)) / 2
        light *= canvas.sample(
            outside_shadow(canvas), canvas.x - shift * float(np.cos(bearing)), canvas.y - shift * float(np.sin(bearing))
        )
    return light * np.exp(canvas.noise(canvas.uniform(150, 600)) * canvas.scale(0.02, 0.5))


def horizon(height: Array, bearing: float) -> Array:
    """The steepest rise to anything along `bearing`."""
    size = len(height)
    steepest = np.zeros_like(height)
    for distance in np.cumsum(np.linspace(1.5, 4, 44)) + 1:
        down, right = (min(max(round(distance * t), 1 - size), size - 1) for t in (np.sin(bearing), np.cos(bearing)))
        here = np.s_[max(-down, 0) : size - max(down, 0), max(-right, 0) : size - max(right, 0)]
        there = np.s_[max(down, 0) : size + min(down, 0), max(right, 0) : size + min(right, 0)]
        np.maximum(steepest[here], (height[there] - height[here]) * (1 / float(distance)), out=steepest[here])
    return steepest


def _openness(canvas: Canvas, height: Array) -> Array:
    """How much of the sky a point sees, from how far it lies below its surroundings at three scales."""
    hidden = np.zeros_like(height)
    for reach in 2.5, 8, 25:
        depth = np.maximum(soften(height, reach) - height, 0) / reach
        hidden += depth / (depth + 1)
    return np.exp(-hidden * canvas.uniform(0.4, 1.2))
