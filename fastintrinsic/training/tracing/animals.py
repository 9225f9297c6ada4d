"""Animals and soft toys made of lumps. Their eyes and noses are dark paint, where a hollow would be shade."""

import numpy as np
from numpy.typing import ArrayLike

from fastintrinsic.checks import Array
from fastintrinsic.training.scenes.dice import Dice
from fastintrinsic.training.tracing.geometry import Geometry, lump


def animal(dice: Dice, add: Geometry, scale: float) -> None:
    """Its head, of about the radius `scale`, is at the origin and faces z."""
    coat, dark = add.surface("fur"), add.surface("eye")
    patch = coat if dice.chance(0.65) else add.surface("fur")

    def part(centre: ArrayLike, radii: ArrayLike, surface: int, size: int = 40) -> Array:
        points = lump(dice, size) * np.asarray(radii) + np.asarray(centre)
        add.sheet(points * scale, surface)
        return points.reshape(-1, 3)

    def front(points: Array, x: float, y: float) -> Array:
        """Where a part's surface faces the viewer, at about this place."""
        return points[np.argmax(points[:, 2] - 6 * np.hypot(points[:, 0] - x, points[:, 1] - y))]

    head, body = part((0, 0, 0), 1, coat, 64), part((0, -2.1, -0.7), (1.4, 1.7, 1.6), coat, 64)
    snout = part((0, -0.35, 0.65), (0.52, 0.42, dice.uniform(0.4, 1.1)), coat if dice.chance(0.7) else patch)
    part(front(snout, 0, -0.25), np.array([1.2, 0.9, 0.7]) * dice.uniform(0.1, 0.3), dark, 24)
    if dice.chance(0.5):
        mouth = front(snout, 0, -0.6) - [0, 0.08, 0.35]
        part(mouth, (0.45, dice.uniform(0.05, 0.22), 0.5), dark, 24)
        part(mouth - [0, 0.2, 0], (0.4, 0.12, 0.55), dice.choice([coat, add.surface("thing")]), 24)
    apart, eye = dice.uniform(0.28, 0.5), dice.uniform(0.07, 0.18)
    ear, lift = dice.rng.uniform([0.12, 0.25, 0.12], [0.35, 0.75, 0.4]), dice.uniform(-0.2, 0.9)
    for side in -1, 1:
        part(front(head, side * apart, 0.25), (eye * 1.2, eye, eye * 0.6), dark, 16)
        part((side * (1 - 0.45 * max(lift, 0)), lift, -0.1), ear, patch, 24)
    if dice.chance(0.3):
        add.lathe(np.array([0, -0.95, -0.2]) * scale, np.full(2, scale), [-0.1 * scale, 0.1 * scale], dark)
    tuft = np.array([0.07, dice.uniform(0.1, 0.4), 0.07]) * dice.uniform(0.6, 1.4)
    for _ in range(dice.count(60, 300) * dice.chance(0.5)):
        spot = dice.rng.choice(body if dice.chance(0.7) else head[head[:, 2] < 0.35])
        part(spot, tuft, coat, 7)
