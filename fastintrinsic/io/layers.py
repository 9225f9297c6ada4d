"""Writing a picture's two layers, as two files or as one Photoshop document."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fastintrinsic.checks import Array, PathLike
from fastintrinsic.color import Image
from fastintrinsic.io.atomic import refuse_existing, replacing
from fastintrinsic.io.formats.psd import blend_layers, write_psd
from fastintrinsic.io.write import CODE_TYPES, FLOAT, alpha_codes, bit_depth, file_format, write_recorded
from fastintrinsic.kernels.runtime.threads import map_threads

LAYERS = ("reflectance", "shading")
# Of the gain over nearly all the shading. More would leave that shading under about 20 codes, or 400 of 16 bits.
_WIDEST_RANGE = {8: 150, 10: 600, 16: 2000}


class Saved(NamedTuple):
    """The reflectance and shading files, whose product times `gain` is the image, or the one PSD file."""

    paths: tuple[Path, ...]
    gain: float


def layer_format(name: str) -> str:
    return "psd" if str(name).lower().lstrip(".") == "psd" else file_format(name)


def layer_paths(directory: PathLike, stem: str, format: str) -> tuple[Path, ...]:
    format = layer_format(format)
    return tuple(Path(directory, f"{stem}_{name}.{format}") for name in (["layers"] if format == "psd" else LAYERS))


def save_layers(
    layers: Sequence[Image],
    paths: Sequence[Path | None],
    record: dict[str, Any],
    overwrite: bool,
    threads: int,
    gain: float | None = None,
    depth: int | None = None,
) -> float:
    """Write the layers that have a path, side by side, or both into one PSD file. Returns the gain."""
    wanted = {k: path for k, path in enumerate(paths) if path}
    first = wanted[min(wanted)]
    format = layer_format(first.suffix)
    depth = bit_depth(format, depth)
    if format == "psd":
        _save_document(layers, first, record, CODE_TYPES[depth], overwrite, threads)
        return 1.0
    if gain is None:
        gain = 1.0 if depth == FLOAT else max(1.0, float(layers[1].pixels.max()))
        check_range(layers[1].pixels, gain, depth)

    def write(k: int) -> None:
        noted = {**record, "layer": LAYERS[k], "gain": gain}
        write_recorded(wanted[k], layers[k], noted, gain if k else 1, overwrite, (threads + 1) // 2, depth)

    map_threads(write, list(wanted), threads)
    return gain


def check_range(shading: Array, gain: float, depth: int) -> None:
    """Refuse a gain, as from one hot pixel, that would crush the rest of the shading into a few codes."""
    if gain > _WIDEST_RANGE.get(depth, np.inf) / 10:
        usual = float(np.percentile(shading.ravel()[:: 1 + shading.size // 100_000 * 7], 90))
        if 0 < usual < gain / _WIDEST_RANGE[depth]:
            raise ValueError(
                f"the brightest light is {gain / usual:.3g} times the usual, a range that {depth} bits cannot hold; "
                "use the format exr"
            )


def _save_document(
    layers: Sequence[Image], path: Path, record: dict[str, Any], dtype: type, overwrite: bool, threads: int
) -> None:
    refuse_existing(path, overwrite)
    reflectance, shading = layers
    codes = blend_layers(reflectance.pixels, shading.pixels, dtype, threads)
    alpha = None if reflectance.alpha is None else alpha_codes(reflectance.alpha, dtype)
    with replacing(path, overwrite) as partial:
        write_psd(partial, codes, alpha, reflectance.tags, record)
