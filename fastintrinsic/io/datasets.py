"""Users' copies of data sets with ground truth, recognised by the names of their files."""

import functools
import itertools
import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.io.folders import image_files
from fastintrinsic.io.painted import read_mask
from fastintrinsic.io.read import read_image

PAINT_NAMES = ("albedo", "reflectance")
PICTURE_NAMES = ("input", "inputs", "image", "images", "photo", "photos", "rgb", "")
SINTEL_ALBEDO = "albedo_noshadingtextures"
BLACK_PAINT = 0.002  # of the lightest; under darker paint a picture does not tell its shading

# The MIT benchmark's protocol: its objects, and the grids that it searches.
MIT_STANDARD = (
    *("box", "cup1", "cup2", "dinosaur", "panther", "squirrel", "sun", "teabag2"),
    *("deer", "frog1", "frog2", "paper1", "paper2", "raccoon", "teabag1", "turtle"),
)
MIT_THRESHOLDS = np.logspace(-3, 1, 15).tolist()
MIT_COLOR_THRESHOLDS = list(itertools.product(np.logspace(-1.5, 0, 5).tolist(), repeat=2))  # grey, colour


@dataclass(frozen=True, eq=False)
class Example:
    """A linear image with what is known of it: true layers, a reference, human judgements or other lightings."""

    image: Array
    reflectance: Array | None = None
    shading: Array | None = None  # (H, W); None beside a reference, which may still hold some light
    mask: Array | None = None  # where the truth is known
    input_mask: Array | None = None  # what a method is told to use
    lights: tuple[Path, ...] = ()  # the same view under other lights, linear
    judgements: Any = None
    views: dict[str, Path] = field(default_factory=dict)  # by name, the photographs of a scene with no truth


@dataclass(frozen=True, eq=False)
class Dataset:
    kinds: tuple[str, ...]  # of "mit", "pairs", "albedo", "reference", "iiw" and "lights"
    examples: dict[str, Callable[[], Example]]  # read when asked for
    skipped: dict[str, str]  # files that lack a partner, with the reason
    subsets: dict[str, list[str]]  # parts of the set that have means of their own


@dataclass(frozen=True)
class _Found:
    kind: str
    name: str
    path: Path
    load: Callable[[], Example]


def open_dataset(folder: Path) -> Dataset:
    """Recognise a folder by its files."""
    files = image_files(folder, recursive=True)
    for finder in _mit_objects, _truth_files, _iiw_photos:
        found, skipped = finder(folder, files)
        if found:
            break
    found += _lit_scenes(folder, files, {entry.path.parent for entry in found})
    if not found:
        raise ValueError(
            f"{folder} holds no ground truth: expected NAME_albedo.png with NAME.png or NAME_shading.png, "
            "NAME.input.png with NAME.reference.png, MIT objects (NAME/diffuse.png, mask.png and so on), "
            "Sintel's folders, IIW photos with their JSON, or one scene's photos in a folder named lights"
        )
    counts = Counter(entry.name for entry in found)
    named = {
        entry.name if counts[entry.name] == 1 else entry.path.relative_to(folder).as_posix(): entry for entry in found
    }
    kinds = tuple(dict.fromkeys(entry.kind for entry in found))
    return Dataset(kinds, {name: entry.load for name, entry in named.items()}, skipped, _subsets(folder, named))


def gray(pixels: Array) -> Array:
    return pixels if pixels.ndim == 2 else pixels @ np.full(3, 1 / 3, pixels.dtype)


def by_stem(folder: Path, files: Iterable[Path]) -> dict[str, list[Path]]:
    """Files by their path within `folder`, without the extension."""
    index = defaultdict(list)
    for path in files:
        index[_stem(folder, path)].append(path)
    return dict(index)


def only_file(index: dict[str, list[Path]], stems: Iterable[str], suffix: str = "") -> Path | None:
    """The file with the first of `stems` that there is. `suffix` chooses among several formats."""
    for paths in filter(None, map(index.get, stems)):
        paths = [path for path in paths if path.suffix == suffix] or paths
        if len(paths) > 1:
            raise ValueError(f"{paths[0]} and {paths[1]} differ only in their extension; keep one of them")
        return paths[0]
    return None


def read_photo(path: Path) -> Example:
    return Example(read_image(path).pixels.clip(0))


def _stem(folder: Path, path: Path) -> str:
    return path.relative_to(folder).with_suffix("").as_posix()


def _subsets(folder: Path, named: dict[str, _Found]) -> dict[str, list[str]]:
    if named.keys() > set(MIT_STANDARD):
        return {"standard 16": list(MIT_STANDARD)}
    # References in separate folders are separate sets, whose joint mean says little.
    groups = defaultdict(list)
    for name, entry in named.items():
        if entry.kind in ("reference", "lights") and len(parts := entry.path.relative_to(folder).parts) > 1:
            groups[parts[0]].append(name)
    return dict(groups) if len(groups) > 1 else {}


def _mit_objects(folder: Path, files: list[Path]) -> tuple[list[_Found], dict[str, str]]:
    found, skipped = [], {}
    for path in (path for path in files if path.name == "diffuse.png"):
        if path.with_name("mask.png").exists():
            found.append(_Found("mit", path.parent.resolve().name, path, functools.partial(_mit, path.parent)))
        else:
            skipped[_stem(folder, path)] = "it has no mask.png"
    return found, skipped


def _truth_files(folder: Path, files: list[Path]) -> tuple[list[_Found], dict[str, str]]:
    """Each albedo or reference, with the files whose paths have another word in the place of that one."""
    index = by_stem(folder, files)
    # Sintel's other albedo, and its rendered frames, do not match its shading.
    sintel = any(SINTEL_ALBEDO in stem for stem in index)
    found: list[_Found] = []
    skipped: dict[str, str] = {}
    for path in files:
        stem = _stem(folder, path)
        for word in [SINTEL_ALBEDO] if sintel else [*PAINT_NAMES, "reference"]:
            if word not in stem:
                continue
            lit = stem.replace(word, "shading")
            shading = (
                None if word == "reference" else only_file(index, [lit, lit.replace("frame_", "out_")], path.suffix)
            )
            picture = None if sintel else only_file(index, _renamed(stem, word, PICTURE_NAMES), path.suffix)
            if shading or picture:
                kind = "reference" if word == "reference" else "albedo" if picture else "pairs"
                mask = only_file(index, _renamed(stem, word, ["mask", "masks"]), path.suffix)
                load = functools.partial(_with_truth, kind, path, picture, shading, mask)
                found.append(_Found(kind, _renamed(stem, word, [""])[0] or word, path, load))
                skipped.pop(stem, None)
                break
            skipped[stem] = "it has no shading" if sintel else "no picture or shading matches its name"
    return found, skipped


def _renamed(stem: str, word: str, others: Sequence[str]) -> list[str]:
    """`stem` with each of `others` for `word`. An empty one takes a separator with it."""
    without = re.sub(rf"(?<![^/]){word}/|[_.-]{word}|{word}[_.-]?", "", stem).strip("_-./")
    return [stem.replace(word, other) if other else without for other in others]


def _iiw_photos(folder: Path, files: list[Path]) -> tuple[list[_Found], dict[str, str]]:
    judged = {path: path.with_suffix(".json").exists() for path in files}
    found = [_Found("iiw", _stem(folder, path), path, functools.partial(_iiw, path)) for path in files if judged[path]]
    return found, {_stem(folder, path): "it has no JSON file" for path in files if found and not judged[path]}


def _lit_scenes(folder: Path, files: list[Path], taken: set[Path]) -> list[_Found]:
    """A folder named "lights", or each one in it. Only the name tells these from unrelated photographs."""
    scenes: dict[Path, dict[str, Path]] = defaultdict(dict)
    for path in files:
        if path.parent not in taken and "lights" in (*path.absolute().parts[-3:-1], path.parent.resolve().name):
            scenes[path.parent][_stem(folder, path)] = path
    return [
        _Found(
            "lights",
            place.resolve().name if place == folder else place.relative_to(folder).as_posix(),
            min(views.values()),
            functools.partial(_lit_scene, views),
        )
        for place, views in scenes.items()
        if len(views) > 1
    ]


def _mit(folder: Path) -> Example:
    # The files are linear, though no tag says so.
    image, reflectance, shading = (
        read_image(folder / f"{name}.png", linear=True).pixels for name in ("diffuse", "reflectance", "shading")
    )
    mask = read_mask(folder / "mask.png")
    return Example(image, reflectance, gray(shading), mask, mask, tuple(sorted(folder.glob("light*.png"))))


def _with_truth(kind: str, paint: Path, picture: Path | None, light: Path | None, cutout: Path | None) -> Example:
    images = {path: read_image(path) for path in (paint, picture, light) if path}
    pixels = {path: image.pixels.clip(0) for path, image in images.items()}
    masks = [image.alpha > 0 for image in images.values() if image.alpha is not None]
    if cutout:
        masks.append(pixels.setdefault(cutout, read_mask(cutout)))
    reflectance = pixels[paint]
    for path, array in pixels.items():
        if array.shape[:2] != reflectance.shape[:2]:
            raise ValueError(f"{paint} and {path} differ in size")
    mask = np.logical_and.reduce(masks) if masks else None
    if light:
        shading = gray(pixels[light])
        image = pixels[picture] if picture else reflectance * (shading[..., None] if reflectance.ndim == 3 else shading)
        return Example(image, reflectance, shading, mask, mask)
    assert picture
    if kind == "reference":
        return Example(pixels[picture], reflectance, mask=mask)
    tone = gray(reflectance) * (1 if mask is None else mask)
    known = tone > BLACK_PAINT * tone.max(where=np.isfinite(tone), initial=0)
    shading = np.divide(gray(pixels[picture]), tone, out=np.zeros_like(tone), where=known)
    return Example(pixels[picture], reflectance, shading, mask if known.all() else known, mask)


def _iiw(photo: Path) -> Example:
    try:
        judgements = json.loads(photo.with_suffix(".json").read_bytes())
    except ValueError as error:
        raise ValueError(f"{photo.with_suffix('.json')} is not valid JSON ({error})") from error
    return Example(read_photo(photo).image, judgements=judgements)


def _lit_scene(views: dict[str, Path]) -> Example:
    return Example(read_photo(next(iter(views.values()))).image, views=views)
