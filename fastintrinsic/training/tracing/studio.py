"""Things seen from close up: still lifes, portraits, draped cloth, reliefs, and single objects before nothing."""

import math

import numpy as np
from numpy.typing import ArrayLike

from fastintrinsic.training.scenes.dice import Dice
from fastintrinsic.training.tracing.animals import animal
from fastintrinsic.training.tracing.geometry import PLANTS, Geometry, Scene, Shot, bulb, lump, matching, sun, terrain
from fastintrinsic.training.tracing.meshes import Mesh

ROUND_THINGS = "character people kitchen toy bear shoe hat cap bag vase cloth dress jacket rock box bottle"


def still_life(dice: Dice, meshes: list[Mesh]) -> Scene:
    if dice.chance(0.3):
        return _portrait(dice, meshes)
    add = Geometry(0.8)
    add.box((-9, -0.5, -9), (9, -0.2, 9), table := add.surface(dice.pick(floor=2, counter=2, cloth=1, wall=2)))
    bare = dice.chance(0.35)
    if bare or dice.chance(0.3):
        cover = add.surface(dice.pick(linen=2, cloth=2, trim=1.5, ground=1.5, figure=1))
        if bare and dice.chance(0.35):
            _cladding(dice, add, add.surface(dice.pick(trim=3, facade=1)))
        else:
            add.sheet(terrain(dice, 2.8, 2.8, dice.log_uniform(0.15, 0.7), 192), cover)
        stones = [cover, cover, add.surface("ground")]
        for _ in range(dice.count(20, 150) * dice.chance(0.25)):
            spot = dice.rng.uniform(-1, 1, 3) * [1, 0.03, 1]
            add.sheet(lump(dice, 12) * dice.log_uniform(0.015, 0.09) + spot, dice.choice(stones))
    else:
        add.box((-9, -0.2, -9), (9, 0, 9), table)
    if not bare and dice.chance(0.7):
        add.box((-9, -0.2, -1.2), (9, 5, -dice.uniform(0.5, 1.1)), add.surface("wall"))
    for _ in range(0 if bare else dice.count(2, 8)):
        spot, size = dice.rng.normal(0, 0.45, 3) * [1, 0, 0.6], dice.log_uniform(0.17, 0.8)
        if dice.chance(0.25):
            add.sheet(lump(dice, 48) * size / 2 + spot + [0, size / 3, 0], add.surface(dice.pick(figure=1, thing=1)))
        else:
            mesh = dice.choice(matching(meshes, ROUND_THINGS.split() if dice.chance(0.6) else [""], 0.05, 2.2))
            add.put(mesh, spot, dice.normal(1), size / mesh.size.max())

    def shoot() -> Shot:
        bearing, distance = dice.uniform(0.5, 2.6), dice.uniform(0.1, 0.9) if bare else dice.uniform(0.7, 1.7)
        height = dice.uniform(1.3, 2) if bare else dice.uniform(0.35, 1.4)
        eye = math.cos(bearing) * distance, height, math.sin(bearing) * distance
        return _close_up(dice, eye, dice.rng.normal(0, 0.15, 3) + np.array([0, 0.15, 0]))

    return Scene(add, shoot)


def _portrait(dice: Dice, meshes: list[Mesh]) -> Scene:
    """The head of a person or an animal is at the origin, before a wall or plants."""
    add, height = Geometry(0.5), 0.5
    if dice.chance(0.45):
        animal(dice, add, dice.uniform(0.1, 0.15))
    else:
        mesh = dice.choice(matching(meshes, ["character", "people"], 0.3, 2.2))
        points, scale = mesh.corners[:, 0, :3], 1.7 / mesh.size.max()
        head = points[points[:, 1] >= min(0.85 * mesh.size[1], points[:, 1].max())].mean(axis=0) * scale
        add.put(mesh, -head, 0, scale)
        height = head[1]
    add.box((-9, -3, -9), (9, -height, 9), add.surface("ground"))
    add.box((-9, -3, -5), (9, 5, -dice.log_uniform(0.5, 3)), add.surface(dice.pick(wall=2, facade=1, cloth=1)))
    for _ in range(dice.count(0, 3)):
        plant = dice.choice(matching(meshes, PLANTS, 0.8, 3))
        add.put(plant, (dice.normal(0.7), -height, -dice.uniform(0.7, 1.6)), dice.angle())

    def shoot() -> Shot:
        bearing, distance = dice.normal(0.55), dice.log_uniform(0.45, 1.3)
        eye = np.array([math.sin(bearing), dice.normal(0.15), math.cos(bearing)]) * distance
        return _close_up(dice, eye, (0, -distance * dice.uniform(0, 0.25), 0))

    return Scene(add, shoot)


def _close_up(dice: Dice, eye: ArrayLike, target: ArrayLike) -> Shot:
    """Under lamps, or a low sun that casts long, sharp shadows."""
    if dice.chance(0.35):
        bearing = dice.uniform(-0.2, math.pi + 0.2)
        towards = math.cos(bearing), dice.log_uniform(0.2, 1), math.sin(bearing)
        lights = [sun(towards, dice.light(0.08, 0.06) * dice.log_uniform(2, 10), dice.log_uniform(0.003, 0.015))]
        sky = dice.light(-0.1, 0.2) * dice.log_uniform(0.15, 0.6)
    else:
        lights = [
            bulb(
                dice.rng.uniform([-2.2, 0.5, -0.4], [2.2, 2.5, 2.5]),
                dice.light(0.03, 0.1) * dice.log_uniform(3, 8) * share,
                dice.log_uniform(0.02, 0.8),
            )
            for share in (1, dice.log_uniform(0.05, 0.7))[: dice.count(1, 2)]
        ]
        sky = dice.light(-0.05, 0.14) * dice.log_uniform(0.02, 0.6)
    return Shot(eye, target, dice.uniform(32, 55), lights, sky, sky * 3, ambient=0.02)


def _cladding(dice: Dice, add: Geometry, surface: int) -> None:
    """A repeating relief of flat facets."""
    period, repeats = dice.count(2, 5), dice.count(4, 12)
    count = period * repeats
    z, x = np.mgrid[-1.4 : 1.4 : count * 1j, -1.4 : 1.4 : count * 1j]
    unit = dice.rng.normal(0, 2.8 / count, (period, period, 3)) * [0.25, dice.uniform(0.3, 0.9), 0.25]
    add.turn = dice.angle()
    add.sheet(np.dstack([x, 0 * x, z]) + np.tile(unit, (repeats, repeats, 1)), surface, smooth=False)
    add.turn = 0


def single_object(dice: Dice, meshes: list[Mesh]) -> Scene:
    add, centre = Geometry(0.7), np.zeros(3)
    shape = dice.pick(lump=4, mesh=5, animal=1)
    if shape == "lump":
        add.sheet(lump(dice, 160) / 2, add.surface("figure"))
    elif shape == "animal":
        animal(dice, add, dice.uniform(0.2, 0.35))
        centre[1] = -0.15
    else:
        mesh = dice.choice(matching(meshes, ROUND_THINGS.split(), 0.05, 2.2))
        scale = 1 / np.sort(mesh.size)[1:].mean()
        add.put(mesh, (0, 0, 0), 0, scale)
        centre[1] = mesh.size[1] * scale * 0.55
        if dice.chance(0.6):  # one material all over
            add.parts[-1] = np.full_like(add.parts[-1], add.surface("figure"))

    def shoot() -> Shot:
        bearing = dice.normal(1.2)
        eye = np.array([math.sin(bearing), dice.uniform(-0.1, 0.7), math.cos(bearing)])
        towards = eye + dice.rng.normal(0, 0.65, 3) + [0, 0.35, 0]
        lamp = bulb(centre + 5 * towards / np.linalg.norm(towards), np.full(3, 25), dice.log_uniform(0.05, 1.2))
        sky = dice.light(0, 0.08) * (
            dice.log_uniform(0.004, 0.05) if dice.chance(0.65) else dice.log_uniform(0.05, 0.6)
        )
        return Shot(centre + 3 * eye / np.linalg.norm(eye), centre, dice.uniform(15, 24), [lamp], sky, sky)

    return Scene(add, shoot)
