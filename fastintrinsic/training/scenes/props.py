"""Things set on a surface, each joined to the shadow that it casts there."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.training.scenes import flats, light, reliefs
from fastintrinsic.training.scenes.dice import Dice, resized, soften
from fastintrinsic.training.scenes.layers import Layers
from fastintrinsic.training.scenes.marks import drawing, painted


def _moved(field: Array, down: float, right: float) -> Array:
    """What leaves the last two axes is lost, and zeros come in."""
    size, moved = field.shape[-1], np.zeros_like(field)
    steps = [min(max(round(step), -size), size) for step in (down, right)]
    source, target = ([slice(max(0, sign * step), size + min(0, sign * step)) for step in steps] for sign in (-1, 1))
    moved[..., target[0], target[1]] = field[..., source[0], source[1]]
    return moved


def _swept(cover: Array, heading: float, length: float) -> Array:
    """All that the shape passes over, as it slides `length` pixels."""
    step, done = 1.0, 0.0
    while done < length:
        step = min(step, length - done)
        cover = np.maximum(cover, _moved(cover, step * math.sin(heading), step * math.cos(heading)))
        done, step = done + step, done + step
    return cover


def moulding(dice: Dice, surface: Array, heading: float) -> Layers:
    """Bars, blocks or knobs with rounded edges, often in the paint of the `surface`. The weight is their cover."""
    size = surface.shape[-1]
    cover = drawing(dice, size, dice.pick(spots=3, boxes=2, lines=2, polygons=1, limbs=1))
    if dice.chance(0.3):
        albedo = surface
    else:
        albedo = np.broadcast_to(dice.paint(black=2, vivid=4, white=1, gray=3, earth=1)[:, None, None], surface.shape)
    bevel = dice.log_uniform(0.6, size / 16)
    direct = reliefs.facing(soften(cover, bevel) * bevel * dice.uniform(0, 4), heading, 1)
    return Layers(albedo, (direct + dice.light(0, 0.08)[:, None, None] * dice.uniform(0.15, 0.8)) / 1.4, cover)


def scattered(dice: Dice, thing: Layers) -> list[Layers]:
    """Smaller copies of a masked object, in a row or anywhere, some of them painted anew."""
    size = len(thing.weight)
    lit = thing.shading / (np.percentile(thing.shading[1][thing.weight >= thing.weight.max()], 75) + 1e-4)
    planes = (
        np.array([*thing.albedo, *(lit.clip(0, 3) + dice.uniform(0.03, 0.4)), np.ones_like(thing.weight)])
        * thing.weight
    )
    side, place = size * dice.log_uniform(0.25, 0.85), dice.rng.uniform(0.2, 0.8, 2) * size
    stride, copies = dice.rng.normal(0, 0.6, 2), []
    for _ in range(dice.count(1, int(1.8 * size / side))):
        small = max(4, int(side))
        placed = _moved(np.pad(resized(planes, small), [(0, 0), *[(0, size - small)] * 2]), *(place - side / 2))
        albedo, shading = np.split(placed[:6] / np.maximum(placed[6], 1e-3), 2)
        if dice.chance(0.5):
            albedo = np.broadcast_to(dice.paint(vivid=5, black=2, gray=2, white=1)[:, None, None], albedo.shape)
        copies.append(Layers(albedo, shading, placed[6]))
        place, side = (place + (stride + dice.rng.normal(0, 0.1, 2)) * side) % size, side * dice.uniform(0.75, 1)
    return copies


def set_down(dice: Dice, surface: Layers, things: Sequence[Layers], heading: float) -> Layers:
    """The surface with the things on it, whose weights are their covers. The shadows fall towards `heading`."""
    albedo, shading, weight = surface
    size, covered = len(weight), np.max([thing.weight for thing in things], axis=0)
    if dice.chance(0.85 if shading.std() < 0.05 else 0.5):  # many float before folds, whose light ends at them
        length = size * dice.log_uniform(0.03, 1 if covered.mean() < 0.25 else 0.15)
        lift = dice.uniform(0, 0.7) * min(length, size / 8) * dice.chance(0.3)
        shape = _moved(_swept(covered, heading, length), lift * math.sin(heading), lift * math.cos(heading))
        shading = shading * light.cast_shadow(dice, shape, dice.chance(0.15))
        shading = shading * (1 - soften(covered, size * dice.log_uniform(0.005, 0.04)) * dice.uniform(0, 0.8))
        if dice.chance(0.5):
            shading = light.with_bounced_color(dice, albedo, shading)
    albedo, shading, _ = functools.reduce(Layers.under, things, Layers(albedo, shading, weight))
    albedo = flats.mottled(dice, albedo, 0.1) if dice.chance(0.3) else albedo
    return Layers(painted(dice, albedo, dice.chance(0.15)), shading * light.smooth_light(dice, size), weight)
