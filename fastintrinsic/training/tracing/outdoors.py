"""Yards, streets, walls with things hung on them, and stony ground, under sun and sky."""

import math

import numpy as np
from numpy.typing import ArrayLike

from fastintrinsic.training.scenes.dice import Dice
from fastintrinsic.training.tracing.geometry import PLANTS, Geometry, Scene, Shot, lump, matching, sun, terrain
from fastintrinsic.training.tracing.meshes import Mesh


def outdoors(dice: Dice, meshes: list[Mesh]) -> Scene:
    kind = dice.pick(yard=5, wall=3, shore=2)
    return _shore(dice) if kind == "shore" else (_yard if kind == "yard" else _hung_wall)(dice, meshes)


def _daylight(dice: Dice, eye: ArrayLike, target: ArrayLike, towards_sun: ArrayLike) -> Shot:
    clear = dice.chance(0.85)
    strength, spread = (dice.log_uniform(2, 18), 0.01) if clear else (dice.uniform(0.2, 1.5), 0.3)
    sky = dice.light(dice.choice([-0.25, -0.2, 0.03]) if clear else -0.03, 0.1) * 0.6
    lights = [sun(towards_sun, dice.light(0.08, 0.06) * strength, spread * dice.log_uniform(0.5, 2))]
    return Shot(eye, target, dice.uniform(35, 65), lights, sky, sky * 2, ambient=0.03)


def _yard(dice: Dice, meshes: list[Mesh]) -> Scene:
    add = Geometry(1.6)
    ground = add.surface("ground")
    add.box((-70, -0.4, -70), (70, -0.04, 70), ground)
    if dice.chance(0.4):
        add.sheet(terrain(dice, 12, 12, dice.log_uniform(0.04, 0.4), 128), ground)
    for _ in range(dice.count(0, 3)):
        add.turn, x = dice.angle(), dice.uniform(-4, 4)
        kerb = x + dice.log_uniform(0.15, 4), dice.choice([-0.035, -0.03, 0.08]), 30
        add.box((x, -0.1, -30), kerb, add.surface("ground"))
    for side in dice.rng.permutation(4)[: dice.count(1, 4)]:
        add.turn = side * math.pi / 2 + dice.normal(0.1)
        _house(dice, add)
    lumber = [add.surface(role) for role in ("cabinet", "cabinet", "facade")]
    for _ in range(dice.count(10, 50) * dice.chance(0.5)):  # crates, posts and planks
        add.turn, corner = dice.angle(), np.array([0, dice.uniform(0, 3) * dice.chance(0.3), dice.uniform(2.5, 7)])
        add.box(corner, corner + np.exp(dice.rng.uniform(-2.8, 0.9, 3)), dice.choice(lumber))
    add.turn = 0
    people = []
    groups = (["character", "people"], 5), (PLANTS, 5), (["exterior"], 7), (["vehicle"], 1)
    for words, most in groups:
        for _ in range(dice.count(1, most)):
            mesh, spot = dice.choice(matching(meshes, words, 0.5, 12)), dice.rng.normal(0, 2.8, 3) * [1, 0, 1]
            add.put(mesh, spot - [0, 0.04, 0], turn := dice.angle(), min(1, 6 / mesh.size.max()))
            people += [(spot, turn, mesh.size[1])] if "people" in words else []

    def shoot() -> Shot:
        framing, bearing = dice.pick(wide=4, down=3, person=2), dice.angle()
        eye = np.array([math.cos(bearing), 0, math.sin(bearing)]) * dice.uniform(1, 4.5) + [
            0,
            dice.uniform(1.1, 2.2),
            0,
        ]
        target = dice.rng.normal(0, 2, 3) * [1, 0.3, 1] + [0, 0.9, 0]
        spot, turn, height = dice.choice(people)
        if framing == "down":
            target = spot + dice.rng.normal(0, 0.9, 3) * [1, 0, 1]
            eye = target + dice.rng.normal(0, 1.1, 3) * [1, 0, 1] + [0, dice.uniform(1.3, 2.4), 0]
        elif framing == "person":
            target, turn = spot + np.array([0, height * dice.uniform(0.6, 0.88), 0]), turn + dice.normal(0.6)
            eye = target + np.array([math.sin(turn), dice.normal(0.15), math.cos(turn)]) * dice.log_uniform(0.6, 2.2)
        bearing = dice.angle()
        return _daylight(dice, eye, target, (math.cos(bearing), dice.log_uniform(0.3, 1.8), math.sin(bearing)))

    return Scene(add, shoot)


def _hung_wall(dice: Dice, meshes: list[Mesh]) -> Scene:
    """A wall or a fence at z = 0. Grazing light draws the shadows of the things on it out into long bands."""
    add, top, end = Geometry(1.0), dice.log_uniform(0.15, 2.5), dice.log_uniform(0.8, 5)
    wall = add.surface(dice.pick(facade=3, cabinet=2, wall=1))
    add.box((-70, -2, -70), (70, -1.5, 70), add.surface("ground"))
    add.box((-5, -1.5, -0.2), (end, top, -0.008), wall)
    board, upright = dice.uniform(0.1, 0.35), dice.chance(0.5)
    first, last = (-5, end) if upright else (-1.5, top)
    for at in np.arange(first, last - board, board) if dice.chance(0.45) else ():
        low, high = ((at, -1.5), (at + board - 0.008, top)) if upright else ((-5, at), (end, at + board - 0.008))
        add.box((*low, -0.01), (*high, dice.uniform(-0.003, 0.003)), wall)
    for y in [0, *dice.rng.uniform(-0.9, min(top, 0.8), dice.choice([0, 0, 1, 2]))]:
        size, same = dice.log_uniform(0.12, 0.45), dice.chance(0.6)
        kind, mesh = dice.pick(mesh=5, lump=3, ledge=1.5), dice.choice(matching(meshes, [""], 0.08, 1))
        for x in np.arange(-dice.uniform(0.4, 1.5), min(end, 1.5), size * dice.uniform(1.1, 3)):
            spot = np.array([x, y + dice.normal(0.02), size * 0.3])
            mesh = mesh if same else dice.choice(matching(meshes, [""], 0.08, 1))
            if kind == "mesh":
                add.put(mesh, spot - [0, size / 3, 0], dice.normal(0.4), size / mesh.size.max())
            elif kind == "lump":
                add.sheet(lump(dice, 32) * size / 2 + spot, add.surface("figure"))
            else:
                add.box((x, y, -0.01), spot + dice.rng.uniform(0.05, 1, 3) * size, add.surface("thing"))

    def shoot() -> Shot:
        bearing, target = dice.uniform(-1.25, 1.25), dice.rng.normal([0, -0.15, 0], [0.3, 0.12, 0])
        eye = target + np.array([math.sin(bearing), dice.normal(0.2), math.cos(bearing)]) * dice.log_uniform(0.9, 2.6)
        return _daylight(dice, eye, target, (dice.normal(0.6), dice.uniform(0.4, 1), dice.log_uniform(0.12, 0.9)))

    return Scene(add, shoot)


def _shore(dice: Dice) -> Scene:
    """Sand, snow or soil with drifts of small stones, under a low sun."""
    add, side = Geometry(0.7), 256
    ground = add.surface(dice.pick(ground=3, fur=1))
    land = terrain(dice, 5, 5, dice.log_uniform(0.06, 0.45), side)
    land[..., 1] += dice.noise(side, 2) * dice.log_uniform(0.0002, 0.004)
    add.sheet(land, ground)
    add.box((-70, -1, -70), (70, land[..., 1].min(), 70), ground)
    drifts = np.exp(dice.noise(side, dice.uniform(8, 40), dice.log_uniform(0.3, 3)) * dice.uniform(0.5, 2.5)).ravel()
    shapes, radius = [lump(dice, 7) for _ in range(12)], dice.log_uniform(0.008, 0.035)
    stones = [ground, ground, *(add.surface("ground") for _ in range(dice.count(0, 4)))]
    for spot in dice.rng.choice(land.reshape(-1, 3), dice.count(200, 2500), p=drifts / drifts.sum()):
        add.sheet(dice.choice(shapes) * radius * math.exp(dice.normal(0.5)) + spot, dice.choice(stones))

    def shoot() -> Shot:
        target, bearing = land[dice.count(100, 156), dice.count(100, 156)], dice.angle()
        eye = target + dice.rng.normal([0, dice.uniform(0.8, 1.8), 0], [0.8, 0, 0.8])
        return _daylight(dice, eye, target, (math.cos(bearing), dice.log_uniform(0.15, 0.8), math.sin(bearing)))

    return Scene(add, shoot)


def _house(dice: Dice, add: Geometry) -> None:
    half, height, front = dice.uniform(2.5, 7), dice.uniform(2.2, 9), -dice.uniform(5, 9)
    wall, trim, pane = add.surface("facade"), add.surface("trim"), add.surface("screen")
    add.box((-half, -0.1, front - 5), (half, height, front), wall)
    eaves = dice.uniform(0.1, 0.9)
    add.box((-half - eaves, height, front - 5), (half + eaves, height + 0.2, front + eaves), add.surface("facade"))
    ledge, pitch, width = dice.log_uniform(0.06, 0.7), dice.uniform(1.4, 2.6), dice.uniform(0.6, 1.2)
    for y in np.arange(0.9, height - 1.4, 2.6):
        for x in np.arange(0.5 - half, half - 1.3, pitch):
            add.box((x - 0.08, y - 0.08, front), (x + width + 0.08, y + 1.38, front + 0.04), trim)
            add.box((x, y, front), (x + width, y + 1.3, front + 0.045), pane)
            add.box((x - 0.15, y - 0.16, front), (x + width + 0.15, y - 0.08, front + ledge), trim)
    for x in np.arange(-half, half, pitch) if dice.chance(0.3) else ():
        add.lathe((x, 0, front + 1), [0.18, 0.18, 0.15], [0, height / 2, height], dice.choice([wall, trim]))
