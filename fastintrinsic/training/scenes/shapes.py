"""Surfaces as heights towards the camera, in pixels."""

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.training.scenes.canvas import Canvas, ramp, soften

Solid = tuple[Array, Array]  # heights, and where the solid is


def relief(canvas: Canvas, bold: bool = False) -> Array:
    """Detail to add to a surface: bumps, folds, creases, fur, carving or facets."""
    kind = canvas.pick(bumps=3, folds=3, creases=2, crumple=2, fur=2, carving=1.5, tiles=1, pebbles=1)
    if bold:
        kind = canvas.pick(bumps=1, folds=2, creases=2, crumple=2, carving=1, tiles=1.5, facets=3)
    steepness = canvas.scale(0.4, 1.5) if bold else canvas.scale(0.08, 0.9)
    if kind == "bumps":
        height = canvas.noise(grain := canvas.scale(3, 70), canvas.scale(2, grain), canvas.uniform(1, 1.8))
    elif kind == "folds":
        height = canvas.streaks(canvas.scale(12, 60))
        height = soften(
            np.abs(height) * (1 if canvas.chance(0.7) else -1) if canvas.chance(0.5) else height, canvas.scale(1, 3)
        )
    elif kind == "creases":
        height = soften(np.abs(canvas.noise(canvas.scale(8, 90))), canvas.scale(0.7, 2.5))
    elif kind == "crumple":
        height = np.zeros_like(canvas.x)
        for _ in range(int(canvas.scale(3, 14))):
            u, v = canvas.axes()
            reach = canvas.scale(15, 120)
            height += np.maximum(
                reach - np.abs(u + 0.3 * v) - np.abs(v) * canvas.uniform(0.31, 0.8), 0
            ) * canvas.uniform(-1, 1)
        height = soften(height, canvas.scale(0.6, 3))
    elif kind == "fur":
        height = soften(canvas.streaks(canvas.scale(2.5, 10)), 0.7)
    elif kind == "carving":
        drawing = canvas.drawing(canvas.pick(strokes=2, polygons=2, dots=1, text=0.3))
        return soften(drawing, width := canvas.scale(1.2, 5)) * width * canvas.uniform(-3, 3)
    elif kind == "facets":
        number, u, v = canvas.cells(canvas.scale(20, 110))
        planes = canvas.rng.normal(0, 1, (4, 2, 1024 if canvas.chance(0.5) else 1)).astype(np.float32)
        height = np.min(
            [0.3 + a.take(number, mode="wrap") * u + b.take(number, mode="wrap") * v for a, b in planes], axis=0
        )
        height = soften(np.minimum(height + 1, (0.5 - np.maximum(np.abs(u), np.abs(v))) * canvas.scale(2, 20)), 0.6)
    elif kind == "tiles":
        _, u, v = canvas.cells(width := canvas.scale(12, 90))
        slope = np.abs(u) + np.abs(v) if canvas.chance(0.3) else np.maximum(np.abs(u), np.abs(v))
        height = soften(np.minimum(0.5 - slope, canvas.scale(0.05, 1)), 0.7) * width
        steepness *= 1.5
    else:
        height = soften(np.sqrt(np.maximum(canvas.noise(canvas.scale(4, 30)) - canvas.uniform(-0.5, 1.5), 0)), 0.8)
    return height * (steepness / (np.diff(height[::4], axis=1).std() + np.diff(height[:, ::4], axis=0).std() + 1e-3))


def solid(canvas: Canvas, centre: tuple[float, float], radius: float) -> Solid:
    """A figure, a block, a cylinder, a rod or a sheet."""
    kind = canvas.pick(figure=4, block=3.5, cylinder=1.5, rod=1, sheet=1.5)
    u, v = canvas.axes(centre)
    if kind == "figure":
        return _figure(canvas, centre, radius)
    if kind == "block":
        return _block(canvas, u, v, radius)
    if kind == "sheet":
        inside = (np.abs(u) < radius * canvas.uniform(0.5, 1)) & (np.abs(v + u * canvas.uniform(-0.3, 0.3)) < radius)
        bend = canvas.noise(2 * radius) * radius * canvas.scale(0.02, 0.25)
        return u * canvas.uniform(-0.5, 0.5) + bend + radius / 3, inside
    width = radius * (canvas.uniform(0.4, 0.9) if kind == "cylinder" else canvas.scale(0.04, 0.25))
    if kind == "rod":
        u = u + canvas.noise(2 * radius) * radius * canvas.scale(0.01, 0.3)
    height = np.sqrt(np.maximum((width + v * (width / radius * canvas.uniform(0, 0.2))) ** 2 - u * u, 0))
    inside = (height > 0) & (np.abs(v + height * canvas.uniform(0, 0.4)) < radius * (1 if kind == "cylinder" else 2))
    return height + (kind == "rod") * radius / 3, inside


def _figure(canvas: Canvas, centre: tuple[float, float], radius: float) -> Solid:
    """Overlapping ellipsoids with their joints smoothed."""
    height = np.zeros_like(canvas.x)
    for part in range(int(canvas.scale(1, 12 if radius > 60 else 4))):
        y, x = (c + canvas.uniform(-0.7, 0.7) * radius * (part > 0) for c in centre)
        u, v = canvas.axes((y, x))
        long = radius * (canvas.uniform(0.2, 0.7) if part else canvas.uniform(0.7, 1))
        short = long * canvas.uniform(0.3 if part else 0.55, 1)
        dome = np.sqrt(np.maximum(1 - (u / long) ** 2 - (v / short) ** 2, 0))
        np.maximum(
            height, dome * short + (dome > 0) * np.float32(radius * canvas.uniform(0, 0.4) * (part > 0)), out=height
        )
    return soften(height, canvas.scale(0.8, 5)), soften((height > 0).astype(np.float32), 2) > 0.7


def _block(canvas: Canvas, u: Array, v: Array, radius: float) -> Solid:
    """A box in any pose: the eye's ray enters its last slab before it leaves the first."""
    normals = np.linalg.qr(canvas.rng.normal(size=(3, 3)))[0].tolist()
    front, back = np.full_like(u, 1e9), np.full_like(u, -1e9)
    for x, y, z in normals:
        z = max(abs(z), 0.08)
        middle, half = (u * x + v * y) / z, radius * canvas.scale(0.25, 0.9) / z
        front, back = np.minimum(front, middle + half), np.maximum(back, middle - half)
    return soften(front, canvas.scale(0.4, 3)) + radius / 2, front > back


def backdrop(canvas: Canvas) -> Array:
    """A plane, or the corner of a room."""
    walls: list[Array] = []
    for _ in range(1 if canvas.chance(0.55) else int(canvas.rng.integers(2, 4))):
        walls.append(canvas.axes()[0] * canvas.uniform(0, 0.9 if walls else 0.5))
    return np.max(walls, axis=0)


def outside_shadow(canvas: Canvas) -> Array:
    """The share of the light that gets past things that are out of view."""
    kind = canvas.pick(edge=2, polygons=3, leaves=1.5, bars=1.5)
    if kind == "edge":
        blocked = ramp(canvas.axes()[0] + canvas.noise(90, 8, 1.2) * canvas.scale(0.5, 30))
    elif kind == "leaves":
        blocked = ramp((canvas.noise(canvas.scale(30, 150), 10) - canvas.uniform(-0.5, 1)) * 20)
    elif kind == "bars":
        blocked = ramp((canvas.streaks(canvas.scale(25, 100)) - canvas.uniform(0, 1)) * 20)
    else:
        blocked = np.zeros_like(canvas.x)
        for _ in range(int(canvas.scale(1, 6))):
            u, v = canvas.axes()
            edges = np.minimum(
                canvas.scale(10, 120) - np.abs(u + v * canvas.uniform(-0.5, 0.5)), canvas.scale(60, 400) - np.abs(v)
            )
            blocked = np.maximum(blocked, ramp(edges))
    near = canvas.scale(0.7, 14)
    distance = ramp(canvas.axes()[0] / canvas.size)
    return 1 - soften(blocked, near) * (1 - distance) - soften(blocked, near * 2) * distance
