"""A scene as one list of triangles, with its surfaces, its lights and its camera."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastintrinsic.checks import Array
from fastintrinsic.training.scenes.dice import Dice
from fastintrinsic.training.tracing.meshes import Finish, Mesh

_BOX_CORNERS = np.array([[corner >> axis & 1 for axis in range(3)] for corner in range(8)], bool)
_BOX_SIDES = np.array([[0, 1, 3, 2], [4, 5, 7, 6], [0, 1, 5, 4], [2, 3, 7, 6], [0, 2, 6, 4], [1, 3, 7, 5]])
_BOX_TRIANGLES = np.concatenate([_BOX_SIDES[:, :3], _BOX_SIDES[:, [0, 2, 3]]])
NOTHING = (0.0, 0.0, 0.0)


class Light(NamedTuple):
    """A parallelogram that shines `base` in all directions, and 1 more where the cosine to `axis` is in its beam."""

    position: ArrayLike
    color: ArrayLike
    edge_u: ArrayLike = NOTHING
    edge_v: ArrayLike = NOTHING
    axis: ArrayLike = NOTHING
    beam: tuple[float, float] = (0, 1)  # the cosines at which the beam starts, and is full
    base: float = 1
    two_sided: bool = False
    clearance: float = 0.01  # nothing this near casts a shadow, such as its own shade


class Shot(NamedTuple):
    eye: ArrayLike
    target: ArrayLike
    field_of_view: float  # degrees
    lights: Sequence[Light]
    sky: ArrayLike = NOTHING  # the radiance that lights the scene from outside
    backdrop: ArrayLike = NOTHING  # what a glossy surface mirrors there
    glow: ArrayLike = NOTHING  # of lamp shades
    ambient: float = 0  # fill light, as a share of the mean
    echo: float = 1  # how much of the light that bounces many times is kept; open doors and windows lose some


class Surface(NamedTuple):
    role: str
    finish: Finish | None = None


@dataclass(eq=False)
class Geometry:
    """`tile` is the usual size of a material's map, in metres."""

    tile: float
    surfaces: list[Surface] = field(default_factory=list)
    corners: list[Array] = field(default_factory=list)
    parts: list[Array] = field(default_factory=list)
    turn: float = 0  # about the vertical, applied to all that is added

    def surface(self, role: str, finish: Finish | None = None) -> int:
        self.surfaces.append(Surface(role, finish))
        return len(self.surfaces) - 1

    def place(self, point: ArrayLike) -> Array:
        return np.asarray(point, float) @ rotation(self.turn).T

    def box(self, low: ArrayLike, high: ArrayLike, surface: int) -> None:
        corners = np.zeros((12, 3, 8), np.float32)  # a zero normal stands for the triangle's own
        corners[..., :3] = self.place(np.where(_BOX_CORNERS, high, low))[_BOX_TRIANGLES]
        self._add(corners, surface)

    def sheet(self, points: Array, surface: int, smooth: bool = True) -> None:
        """A surface through a (rows, columns, 3) grid."""
        points = self.place(points)
        normals = np.cross(*np.gradient(points, axis=(0, 1)))
        normals /= np.linalg.norm(normals, axis=2, keepdims=True) + 1e-20
        grid = np.dstack([points, normals * smooth, np.zeros_like(points[..., :2])]).astype(np.float32)
        for second in grid[1:, :-1], grid[:-1, 1:]:
            self._add(np.stack([grid[:-1, :-1], second, grid[1:, 1:]], axis=2).reshape(-1, 3, 8), surface)

    def lathe(self, centre: ArrayLike, radii: ArrayLike, heights: ArrayLike, surface: int) -> None:
        """A surface of revolution about the vertical."""
        angles, radius = np.linspace(0, 2 * math.pi, 25), np.asarray(radii)[:, None]
        rings = np.broadcast_arrays(radius * np.cos(angles), np.asarray(heights)[:, None], radius * np.sin(angles))
        self.sheet(np.dstack(rings) + centre, surface)

    def put(self, mesh: Mesh, position: ArrayLike, turn: float, scale: float = 1, like: int | None = None) -> int:
        """Add a mesh. Returns its first surface, which further copies can be made `like`."""
        first = len(self.surfaces) if like is None else like
        if like is None:
            living = any(word in mesh.label for word in ("character", "people", *PLANTS))
            self.surfaces += [Surface("living" if living else "thing", finish) for finish in mesh.finishes]
        matrix = np.eye(8, dtype=np.float32)
        matrix[3:6, 3:6] = rotation(turn + self.turn).T
        matrix[:3, :3] = matrix[3:6, 3:6] * scale
        corners = mesh.corners.reshape(-1, 8) @ matrix
        corners[:, :3] += self.place(position).astype(np.float32)
        self._add(corners.reshape(-1, 3, 8), mesh.parts + first)
        return first

    def _add(self, corners: Array, parts: int | Array) -> None:
        self.corners.append(corners)
        self.parts.append(np.broadcast_to(np.int32(parts), len(corners)))


class Scene(NamedTuple):
    geometry: Geometry
    shoot: Callable[[], Shot]  # draws a camera and lights


PLANTS = ("plant", "tree", "bush", "hedge", "palm", "bamboo", "ficus", "pine", "maple", "yucca", "cactus", "flower")


def rotation(angle: float) -> Array:
    cosine, sine = math.cos(angle), math.sin(angle)
    return np.array([[cosine, 0, sine], [0, 1, 0], [-sine, 0, cosine]])


def matching(meshes: list[Mesh], words: Sequence[str], least: float, most: float) -> list[Mesh]:
    """The meshes of a size whose label holds one of the words. In a small collection, the nearest thing to them."""
    sized = [mesh for mesh in meshes if least < max(mesh.size.tolist()) < most]
    pattern = re.compile("|".join(words))
    return [mesh for mesh in sized if pattern.search(mesh.label)] or sized or meshes


def relief(dice: Dice, size: int) -> Array:
    """Heights whose slopes are about 1 a pixel: rolling, creased, folded or carved."""
    kind, grain = dice.pick(rolling=2, creased=2, folded=2, carved=1), size * dice.log_uniform(0.04, 0.25)
    if kind == "rolling":
        return dice.fractal(size, grain, dice.uniform(0.05, 0.35)) * grain
    if kind == "creased":
        creases = [np.abs(dice.noise(size, grain * k, dice.log_uniform(0.4, 2.5))) * k for k in (2, 1, 0.5)]
        return np.sum(creases, axis=0) * grain / 2
    if kind == "carved":
        return np.tanh(dice.fractal(size, grain, 0.3) * dice.uniform(1.5, 4)) * grain / 2
    phase = dice.noise(size, grain * 2.5, dice.uniform(1, 4)) * dice.uniform(2, 5)
    return np.sin(phase) * (1 + 0.5 * dice.noise(size, grain * 2)) * grain / 2


def terrain(dice: Dice, width: float, depth: float, slope: float, size: int = 96) -> Array:
    """A grid of points about the origin."""
    z, x = np.mgrid[-0.5 : 0.5 : size * 1j, -0.5 : 0.5 : size * 1j]
    return np.dstack([x * width, relief(dice, size) * (slope * width / size), z * depth])


def lump(dice: Dice, size: int) -> Array:
    """A closed shape of about unit radius, between a ball and a box, with a relief on it."""
    polar, around = np.mgrid[0.01 : math.pi - 0.01 : size * 1j, -math.pi : math.pi : size * 1j]
    unit = np.dstack([np.sin(polar) * np.sin(around), np.cos(polar), np.sin(polar) * np.cos(around)])
    power = 2 if dice.chance(0.6) else dice.log_uniform(2, 14)
    radius = (np.abs(unit) ** power).sum(axis=2) ** (-1 / power) * 2 ** (1 / power - 0.5)
    bumps = dice.noise(size, size / dice.uniform(2, 6)) * dice.log_uniform(0.01, 0.2)
    bumps = bumps + relief(dice, size) * (dice.log_uniform(0.1, 2.5) / size)
    seam = np.minimum((math.pi - np.abs(around)) * 3, 1) * np.sin(polar)
    return unit * (radius * np.exp(bumps * seam))[..., None] * dice.rng.uniform(0.7, 1.1, 3)


def bulb(position: ArrayLike, color: ArrayLike, radius: float) -> Light:
    return Light(position, color, (radius, 0.5 * radius, 0), (0, 0.5 * radius, radius))


def sun(direction: ArrayLike, color: Array, spread: float) -> Light:
    """A light so far away that it does not fall off. `spread` is its radius in radians."""
    return bulb(100 * np.asarray(direction) / np.linalg.norm(direction), color * 1e4, 100 * spread)
