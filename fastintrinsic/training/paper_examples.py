"""The paper's synthetic training images (section 4.2.2), as grey values from 0 to 1."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy import ndimage

from fastintrinsic.checks import Array

SIZE = 64
SURFACE_BLUR = (2, 3)
ANTIALIASING = 0.5
ROUGHNESS = 0.35  # how much of its displacement each level of a fractal keeps
LIGHT_ELEVATION = np.radians(45)


def _ellipses(rng: Generator, count: int) -> list[tuple[Array, float]]:
    """For each ellipse, 1 less the squared elliptical distance from its centre, and its shorter radius."""
    y, x = np.ogrid[:SIZE, :SIZE]
    shapes = []
    for _ in range(count):
        (centre_y, centre_x), radii, turn = rng.uniform(0, SIZE, 2), rng.uniform(5, 24, 2), rng.uniform(0, np.pi)
        u = (x - centre_x) * np.cos(turn) + (y - centre_y) * np.sin(turn)
        v = (y - centre_y) * np.cos(turn) - (x - centre_x) * np.sin(turn)
        shapes.append((1 - (u / radii[0]) ** 2 - (v / radii[1]) ** 2, float(radii.min())))
    return shapes


def _ellipsoid_surface(rng: Generator) -> Array:
    heights = [np.sqrt(np.maximum(inside, 0)) * radius for inside, radius in _ellipses(rng, int(rng.integers(4, 12)))]
    return ndimage.gaussian_filter(np.max(heights, axis=0), rng.uniform(*SURFACE_BLUR))


def _fractal_surface(rng: Generator) -> Array:
    """Midpoint displacement: each level inserts the means of its neighbours, moved by a smaller amount."""
    surface, spread = np.zeros((2, 2)), SIZE / 4
    while len(surface) <= SIZE:
        finer = ndimage.zoom(surface, (2 * len(surface) - 1) / len(surface), order=1)
        moves = rng.normal(0, spread, finer.shape)
        moves[::2, ::2] = 0
        surface, spread = finer + moves, spread * ROUGHNESS
    return surface[:SIZE, :SIZE]


def _slopes(surface: Array, light_angle: float) -> tuple[Array, Array]:
    """How fast the surface falls towards the light, and its squared slope."""
    down, right = np.gradient(surface)
    return down * np.sin(np.radians(light_angle)) - right * np.cos(np.radians(light_angle)), down**2 + right**2


def _linear_shading(surface: Array, light_angle: float) -> Array:
    facing = _slopes(surface, light_angle)[0]
    return 0.5 + 0.5 * facing / np.abs(facing).max()


def lambertian_ellipsoids(rng: Generator, light_angle: float) -> Array:
    facing, steepness = _slopes(_ellipsoid_surface(rng), light_angle)
    return np.maximum(facing * np.cos(LIGHT_ELEVATION) + np.sin(LIGHT_ELEVATION), 0) / np.sqrt(1 + steepness)


def linear_ellipsoids(rng: Generator, light_angle: float) -> Array:
    return _linear_shading(_ellipsoid_surface(rng), light_angle)


def linear_fractal(rng: Generator, light_angle: float) -> Array:
    return _linear_shading(_fractal_surface(rng), light_angle)


def painted_ellipses(rng: Generator, light_angle: float) -> Array:
    image = np.full((SIZE, SIZE), rng.random())
    for inside, _ in _ellipses(rng, int(rng.integers(4, 12))):
        image[inside > 0] = rng.random()
    return image


def painted_lines(rng: Generator, light_angle: float) -> Array:
    """The darkest parts of an ellipsoid image on white, each line in a random tone."""
    shaded = lambertian_ellipsoids(rng, rng.uniform(0, 360))
    cover = shaded <= np.quantile(shaded, rng.uniform(0.03, 0.12))
    lines, count = ndimage.label(cover)
    return ndimage.gaussian_filter(1 - cover * rng.random(count + 1)[lines], ANTIALIASING)


Recipe = Callable[[Generator, float], Array]
SHADING: dict[Recipe, float] = {lambertian_ellipsoids: 0.63, linear_ellipsoids: 0.185, linear_fractal: 0.185}
REFLECTANCE: dict[Recipe, float] = {painted_ellipses: 0.37, painted_lines: 0.63}


def examples(rng: Generator, recipes: dict[Recipe, float], count: int, light_angle: float) -> list[Array]:
    """`count` images, with the kinds in the paper's proportions, lit from `light_angle` or its opposite."""
    kinds = np.searchsorted(np.cumsum(list(recipes.values())), (np.arange(count) + 0.5) / count)
    return [list(recipes)[kind](rng, light_angle + 180 * rng.integers(2)) for kind in kinds]
