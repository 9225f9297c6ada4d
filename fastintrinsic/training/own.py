"""A user's ground truth, as training photographs."""

from pathlib import Path

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.io.datasets import Example, gray, open_dataset
from fastintrinsic.methods.base import WorkingImage
from fastintrinsic.pipeline.full_image import FullImage
from fastintrinsic.training.scenes.camera import DEEPEST, ImageWithTruth
from fastintrinsic.training.scenes.dice import Dice, resized

MOST_PIXELS = 1 << 19  # pictures are shrunk to this, like those that the methods are used on
DARK = 0.02  # of the lightest paint. In a darker channel, the picture does not tell the light's colour


def own_photographs(folder: Path) -> list[ImageWithTruth]:
    examples = (load() for load in open_dataset(folder).examples.values())
    photographs = [_photograph(example) for example in examples if example.reflectance is not None]
    if not photographs:
        raise ValueError(f"{folder} holds no albedo, which training needs")
    return photographs


def _photograph(example: Example) -> ImageWithTruth:
    def shrunk(layer: Array) -> WorkingImage:
        return FullImage.of(layer, example.mask, True, 1).picture(MOST_PIXELS, 1)

    assert example.reflectance is not None
    picture, albedo = shrunk(example.image), shrunk(example.reflectance).planes
    level = (picture.brightness + 1e-4) / (albedo.mean(axis=0) + 1e-3)
    tint = (picture.planes + DARK * level) / ((albedo + DARK) * level)
    if example.shading is not None:
        level = shrunk(gray(example.shading)).planes[0]
    shading = (level + DEEPEST * np.percentile(level[picture.inside], 80) + 1e-6) * tint / tint.mean(axis=0)
    return ImageWithTruth(picture.planes, shading.astype(np.float32), picture.inside.astype(np.float32))


def cropped(dice: Dice, photo: ImageWithTruth, size: int) -> ImageWithTruth:
    """Most of a photograph, stretched to a square."""
    height, width = photo.weight.shape
    (top, bottom), (left, right) = (dice.rng.uniform([0, 0.8], [0.2, 1]) * side for side in (height, width))
    planes = resized(np.concatenate([photo.image, photo.shading, photo.weight[None]]), size, (left, top, right, bottom))
    return ImageWithTruth(planes[:3], planes[3:6], (planes[6] > 0.98).astype(np.float32))
