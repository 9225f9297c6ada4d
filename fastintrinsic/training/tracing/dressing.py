"""Chooses what each surface of a scene is made of."""

from typing import NamedTuple

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.training.scenes.dice import Dice
from fastintrinsic.training.scenes.materials import LINEAR, SIDE, Materials
from fastintrinsic.training.tracing.geometry import Geometry, Surface, relief
from fastintrinsic.training.tracing.meshes import Mesh

RELIEFS = 64
# The columns of a dressing. COLOR multiplies the map, and MEAN is the surface's mean albedo.
MAP, OWN_COORDINATES, FREQUENCY, RELIEF, RELIEF_FREQUENCY, DEPTH, GLOSS, ROUGHNESS, GLOW, COLOR = range(10)
MEAN, COLUMNS = COLOR + 3, COLOR + 6


class Role(NamedTuple):
    use: str  # of its map
    mapped: float  # the chances of a map, of gloss and of a relief
    glossy: float
    bumpy: float
    paints: dict[str, float]


_PALE = {"white": 5, "pastel": 3, "gray": 1, "earth": 0.8, "vivid": 0.5}
_MUTED = {"white": 2.5, "gray": 2, "black": 2, "earth": 3, "pastel": 1, "vivid": 1.6}
ROLES = {
    "wall": Role("wall", 0.22, 0.08, 0.05, _PALE),
    "trim": Role("wood", 0.06, 0.25, 0.02, {"white": 8, "pastel": 1, "gray": 0.5, "black": 0.3}),
    "floor": Role("floor", 0.88, 0.6, 0.1, _MUTED),
    "cabinet": Role("wood", 0.45, 0.45, 0, _MUTED | {"white": 6}),
    "counter": Role("any", 0.6, 0.6, 0, _MUTED),
    "cloth": Role("cloth", 0.55, 0, 0.3, _MUTED),
    "linen": Role("cloth", 0.25, 0, 0.5, _MUTED | {"white": 8}),
    "print": Role("print", 1, 0.2, 0, _MUTED),
    "screen": Role("any", 0, 0.9, 0, {"black": 5, "gray": 1}),
    "metal": Role("any", 0, 0.9, 0, {"black": 1, "gray": 1}),
    "shade": Role("any", 0, 0, 0, {"white": 3, "pastel": 1}),
    "ground": Role("ground", 0.97, 0.04, 0.08, _MUTED),
    "facade": Role("facade", 0.7, 0.02, 0.25, _PALE),
    "figure": Role("any", 0.35, 0.15, 0.6, _MUTED | {"white": 5, "vivid": 4}),
    "thing": Role("any", 0.2, 0.3, 0.15, _MUTED),
    "fur": Role("wood", 0.45, 0, 0.8, {"earth": 5, "white": 3, "gray": 1, "black": 1, "pastel": 1, "vivid": 0.7}),
    "eye": Role("any", 0, 0.7, 0.2, {"black": 10, "earth": 0.5, "gray": 0.5}),
    "living": Role("cloth", 0.15, 0.1, 0.25, _MUTED),
}


class Atlas:
    """Every map that a surface can take: the materials, the meshes' own textures, then slopes of reliefs."""

    def __init__(self, materials: Materials, meshes: list[Mesh]) -> None:
        own = [finish.texture for mesh in meshes for finish in mesh.finishes if finish.texture is not None]
        self.materials = materials
        self.own = {id(texture): len(materials.maps) + place for place, texture in enumerate(own)}
        self.first_relief = len(materials.maps) + len(own)
        self.maps = np.array([*materials.maps, *own, *(_slopes(Dice(number)) for number in range(RELIEFS))])
        self.means = np.array([LINEAR[picture[::3, ::3]].mean(axis=(0, 1)) + 1e-3 for picture in self.maps])


def _slopes(dice: Dice) -> Array:
    """Slopes in red and green, about the middle of the range."""
    quarter = relief(dice, SIDE // 2) if dice.chance(0.7) else dice.fractal(SIDE // 2, dice.uniform(2, 5), 0.3)
    down, right = np.gradient(np.pad(quarter, (0, SIDE // 2), "symmetric"))
    slopes = np.dstack([right, down, 0 * down])
    return np.clip(128 + slopes * (35 / slopes[..., :2].std()), 0, 255).astype(np.uint8)


def dress(dice: Dice, geometry: Geometry, atlas: Atlas) -> Array:
    """A row of COLUMNS for each surface. As in real interiors, a few materials come back again and again."""
    plain, original = dice.choice([0, 0, 0.3, 0.6, 0.85]), dice.uniform(0.2, 0.9)
    common = _row(dice, Surface(dice.pick(trim=3, cabinet=1.3)), geometry.tile, atlas, False)
    favourites = [_row(dice, Surface(role), geometry.tile, atlas, False) for role in ("cabinet", "cloth", "thing")]
    rows = []
    for surface in geometry.surfaces:
        if surface.role in ("wall", "trim", "cabinet", "linen", "thing", "figure") and dice.chance(plain):
            rows.append(common.copy())
            rows[-1][COLOR:] *= 1 if dice.chance(0.6) else dice.uniform(0.75, 1)
        elif surface.role in ("thing", "cabinet") and dice.chance(0.35):
            rows.append(dice.choice(favourites))
        else:
            keep = dice.chance(0.9 if surface.role == "living" else original)
            rows.append(_row(dice, surface, geometry.tile, atlas, keep))
    return np.array(rows, np.float32)


def redress(dice: Dice, geometry: Geometry, atlas: Atlas, first: Array) -> Array:
    """Other materials under the same light. Glossy surfaces stay, since their sheen is part of that light."""
    return np.where(first[:, GLOSS, None] > 0, first, dress(dice, geometry, atlas))


def _row(dice: Dice, surface: Surface, tile: float, atlas: Atlas, keep_finish: bool) -> Array:
    role, row = ROLES[surface.role], np.zeros(COLUMNS, np.float32)
    number, color = -1, dice.paint(**role.paints)
    if surface.finish is not None and keep_finish:
        color = np.clip(surface.finish.color * 0.85, 0.015, 0.85)
        if surface.finish.texture is not None:
            number, color, row[OWN_COORDINATES] = atlas.own[id(surface.finish.texture)], np.full(3, 0.9), 1
    elif dice.chance(role.mapped):
        number = atlas.materials.choose(dice, role.use)
        color = color / atlas.means[number] if dice.chance(0.12) else dice.light(0, 0.06) * dice.uniform(0.6, 1.1)
    row[MAP], row[FREQUENCY] = number, dice.log_uniform(0.55, 2) / tile * (1.6 if role.use == "print" else 1)
    row[RELIEF] = atlas.first_relief + dice.count(0, RELIEFS - 1)
    row[RELIEF_FREQUENCY], row[DEPTH] = (
        dice.log_uniform(0.7, 3) / tile,
        dice.log_uniform(0.15, 1.1) * dice.chance(role.bumpy),
    )
    row[GLOSS], row[ROUGHNESS] = dice.uniform(0.3, 1.2) * dice.chance(role.glossy), dice.log_uniform(0.03, 0.3)
    row[GLOW] = surface.role == "shade"
    row[COLOR:MEAN], row[MEAN:] = color, np.clip(color * (atlas.means[number] if number >= 0 else 1), 0.01, 0.9)
    return row
