"""Puts shapes, materials and light together."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from fastintrinsic.checks import Array
from fastintrinsic.kernels.imaging.pyramid import halve
from fastintrinsic.training.scenes.canvas import Canvas, soften
from fastintrinsic.training.scenes.lighting import Surface, faint_light, illuminate, normals_of
from fastintrinsic.training.scenes.materials import inked, material
from fastintrinsic.training.scenes.shapes import backdrop, relief, solid

KINDS = {"object": 3.5, "still_life": 4.3, "surface": 2.5, "plaster": 1.4, "page": 0.9, "flat": 0.5}


@dataclass(frozen=True, eq=False)
class Scene:
    """Linear (H, W, 3) layers whose product is the light that reaches the camera."""

    reflectance: Array
    shading: Array
    mask: Array | None = None

    @property
    def image(self) -> Array:
        return self.reflectance * self.shading


def render_scene(rng: Generator, size: int = 384, kind: str | None = None) -> Scene:
    """A cut-out "object" in a studio, a "still_life" of several, one "surface", a relief in plain "plaster",
    a written "page" or wall, or something "flat" and evenly lit. By name only: a "texture".
    """
    canvas = Canvas(rng, size)
    kind = kind or canvas.pick(**KINDS)
    muted = canvas.chance(0.05 if kind == "object" else 0.17)
    mask = None
    if kind == "flat":
        albedo = material(canvas, canvas.x * 0, muted, 0.9, 0.3)
        return _scene(albedo, faint_light(canvas), None)
    if kind == "texture":
        return _texture(canvas)
    if kind == "object":
        height, mask = solid(canvas, (size / 2, size / 2), size * canvas.uniform(0.4, 0.7))
        surface = _dress(canvas, height, muted, rough=0.85, painted=0.85, textured=0.25)
        surface = surface._replace(height=np.where(mask, surface.height, surface.height.min()))
        mask = mask if mask.mean() > 0.1 else None
    elif kind == "surface":
        height = backdrop(canvas) + canvas.noise(canvas.uniform(100, 300)) * canvas.scale(1, 35)
        surface = _dress(canvas, height, muted, rough=0.65, painted=0.55, textured=0.55)
    elif kind == "plaster":
        height = backdrop(canvas) + sum(relief(canvas, bold=True) for _ in range(int(canvas.uniform(1, 2.6))))
        surface = _dress(canvas, height, canvas.chance(0.6), rough=0.2, painted=0, textured=0)
    elif kind == "page":
        height = canvas.noise(canvas.uniform(200, 500)) * canvas.scale(1, 25)
        surface = _dress(canvas, height, True, rough=0.25, painted=0, textured=0.4)
        surface = surface._replace(
            albedo=inked(canvas, surface.albedo * (canvas.uniform(0.4, 0.9) / surface.albedo.max()))
        )
    else:
        surface = _still_life(canvas, muted)
    return _scene(surface.albedo, illuminate(canvas, surface, studio=kind == "object" and canvas.chance(0.8)), mask)


def _texture(canvas: Canvas) -> Scene:
    """A material from close up, whose detail is mostly its own, under light that changes more broadly."""
    height = canvas.noise(grain := canvas.scale(30, 250)) * grain * canvas.scale(0.03, 0.25)
    if canvas.chance(0.4):
        height = height + soften(relief(canvas), canvas.scale(2, 6))
    albedo = material(canvas, height, canvas.chance(0.3), 0.3, 1, boldest=0.8)
    for _ in range(int(canvas.uniform(0, 2.6))):  # seen from further away, it repeats
        albedo = np.tile(halve(np.ascontiguousarray(albedo, np.float32)), (2, 2))[:, : canvas.size, : canvas.size]
    shading = illuminate(canvas, Surface(height, normals_of(height), albedo), studio=False, shadowed=0.75)
    return _scene(albedo, shading, None)


def _scene(albedo: Array, shading: Array, mask: Array | None) -> Scene:
    reflectance, light = (
        np.ascontiguousarray(np.moveaxis(planes, 0, 2), np.float32) for planes in (albedo, shading + 1e-4)
    )
    return Scene(reflectance, light, mask)


def _dress(canvas: Canvas, height: Array, muted: bool, rough: float, painted: float, textured: float) -> Surface:
    for likelihood in rough, rough / 3:
        if canvas.chance(likelihood):
            patchy = np.clip(0.7 + 0.5 * canvas.noise(150), 0, 1.3) if canvas.chance(0.5) else 1
            height = height + relief(canvas) * patchy
    if canvas.chance(0.7 * rough + 0.1):  # few real surfaces are smooth from close up
        grain = canvas.scale(2, 9)
        tooth = canvas.noise(grain, 2) if canvas.chance(0.7) else canvas.streaks(grain)
        height = height + soften(tooth, 0.6) * grain * canvas.scale(0.008, 0.25)
    return Surface(height, normals_of(height), material(canvas, height, muted, painted, textured))


def _still_life(canvas: Canvas, muted: bool) -> Surface:
    ground = backdrop(canvas)
    painted, textured, rough = canvas.uniform(0, 0.6), canvas.uniform(0, 0.8), canvas.uniform(0, 0.8)
    height, normals, albedo = _dress(canvas, ground, muted, rough, painted, textured)
    paint, variety = albedo, canvas.uniform(0.1, 0.7)
    largest = canvas.size * canvas.scale(0.18, 0.55)
    for _ in range(int(canvas.scale(3, 16))):
        y, x = canvas.uniform(0, canvas.size - 1), canvas.uniform(0, canvas.size - 1)
        shape, inside = solid(canvas, (y, x), largest * canvas.scale(0.3, 1))
        shape = shape + float(ground[int(y), int(x)]) + canvas.uniform(0, largest / 4)
        if canvas.chance(variety):
            shape, facing, paint = _dress(canvas, shape, muted, rough, painted, textured)
        else:  # more of the same stuff
            facing = normals_of(shape)
        front = inside & (shape > height)
        height, normals, albedo = (
            np.where(front, new, old) for new, old in ((shape, height), (facing, normals), (paint, albedo))
        )
    return Surface(height, normals, albedo)
