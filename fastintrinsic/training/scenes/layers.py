"""A scene's true layers, and the files that hold rendered views."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.io.atomic import replacing
from fastintrinsic.training.scenes.dice import Dice, resized

_SQUARES = (np.arange(256, dtype=np.float32) / 255) ** 2


class Layers(NamedTuple):
    """Linear (3, size, size) planes whose product is the light that reaches the camera."""

    albedo: Array
    shading: Array
    weight: Array  # from 0 to 1: how well a pixel's truth is known. Pixels of weight 0 are masked out

    def under(self, front: Layers) -> Layers:
        """With `front` laid over it, whose weight is the share of each pixel that it covers."""
        albedo, shading = (back + (near - back) * front.weight for back, near in zip(self[:2], front[:2], strict=True))
        return Layers(albedo, shading, self.weight)


def save_view(path: Path, albedos: Array, shading: Array, weight: Array) -> None:
    with replacing(path, True) as partial, partial.open("wb") as file:
        np.savez(
            file,
            albedos=np.rint(np.sqrt(albedos.clip(1e-3, 1)) * 255).astype(np.uint8),
            shading=np.sqrt(shading.clip(1e-5, 1e4)).astype(np.float16),
            weight=np.rint(weight * 255.0).astype(np.uint8),
        )


def load_view(dice: Dice, path: Path, size: int) -> Layers:
    """A random square of a view, with one of its albedos."""
    with np.load(path) as view:
        albedo, shading, weight = dice.choice(view["albedos"]), view["shading"], view["weight"]
    whole = len(weight)
    side = dice.uniform(min(max(size, 0.6 * whole), 0.9 * whole), whole) if dice.chance(0.7) else whole
    left, top = dice.uniform(0, whole - side), dice.uniform(0, whole - side)
    planes = [*_SQUARES.take(albedo), *np.square(shading, dtype=np.float32), weight * np.float32(1 / 255)]
    square = resized(np.array(planes), size, (left, top, left + side, top + side))
    return Layers(square[:3], square[3:6], square[6] if weight.all() else (square[6] > 0.98).astype(np.float32))
