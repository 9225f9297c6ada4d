"""Users' copies of data sets with ground truth: MIT Intrinsic Images, albedo and shading pairs, and IIW."""

import functools
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.io.folders import image_files
from fastintrinsic.io.painted import read_mask
from fastintrinsic.io.read import read_image

PAINT_NAMES = ("albedo", "reflectance")


@dataclass(frozen=True, eq=False)
class Example:
    """A linear image with true layers or with human judgements."""

    image: Array
    reflectance: Array | None = None
    shading: Array | None = None  # (H, W)
    mask: Array | None = None
    lights: tuple[Path, ...] = ()  # the same view under other lights, linear
    judgements: Any = None


@dataclass(frozen=True, eq=False)
class Dataset:
    kind: str  # "mit", "pairs" or "iiw"
    examples: dict[str, Callable[[], Example]]  # read when asked for


def open_dataset(folder: Path) -> Dataset:
    """Recognise a folder by its files."""
    files = image_files(folder, recursive=True)
    objects = [path.parent for path in files if path.name == "diffuse.png" and path.with_name("mask.png").exists()]
    if objects:
        return Dataset("mit", {place.resolve().name: functools.partial(_mit, place) for place in objects})
    present = set(files)
    pairs = {}
    for path in files:
        name = path.relative_to(folder).as_posix()
        for word in PAINT_NAMES:
            if word in name and (shading := folder / name.replace(word, "shading")) in present:
                stem = name.removesuffix(path.suffix).replace(word, "").strip("_-./") or word
                pairs[stem] = functools.partial(_pair, path, shading)
    if pairs:
        return Dataset("pairs", dict(pairs))
    if photos := [path for path in files if path.with_suffix(".json").exists()]:
        return Dataset(
            "iiw",
            {path.relative_to(folder).with_suffix("").as_posix(): functools.partial(_iiw, path) for path in photos},
        )
    raise ValueError(
        f"{folder} holds no ground truth: expected MIT objects (NAME/diffuse.png, mask.png and so on), "
        "pairs (NAME_albedo.png with NAME_shading.png, or albedo/ and shading/ folders), or IIW photos with their JSON"
    )


def gray(pixels: Array) -> Array:
    return pixels if pixels.ndim == 2 else pixels @ np.full(3, 1 / 3, pixels.dtype)


def _mit(folder: Path) -> Example:
    # The files are linear, though no tag says so.
    image, reflectance, shading = (
        read_image(folder / f"{name}.png", linear=True).pixels for name in ("diffuse", "reflectance", "shading")
    )
    return Example(
        image, reflectance, gray(shading), read_mask(folder / "mask.png"), tuple(sorted(folder.glob("light*.png")))
    )


def _pair(paint: Path, light: Path) -> Example:
    albedo, shading = read_image(paint), gray(read_image(light).pixels).clip(0)
    reflectance = albedo.pixels.clip(0)
    if shading.shape != reflectance.shape[:2]:
        raise ValueError(f"{paint} and {light} differ in size")
    image = reflectance * (shading[..., None] if reflectance.ndim == 3 else shading)
    return Example(image, reflectance, shading, None if albedo.alpha is None else albedo.alpha > 0)


def _iiw(photo: Path) -> Example:
    try:
        judgements = json.loads(photo.with_suffix(".json").read_bytes())
    except ValueError as error:
        raise ValueError(f"{photo.with_suffix('.json')} is not valid JSON ({error})") from error
    return Example(read_image(photo).pixels.clip(0), judgements=judgements)
