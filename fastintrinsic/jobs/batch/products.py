"""What a batch can make of a picture."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from fastintrinsic.color import Image
from fastintrinsic.io.layers import layer_paths, save_layers
from fastintrinsic.io.write import file_format, write_recorded
from fastintrinsic.jobs.batch.naming import output_stem
from fastintrinsic.jobs.delight import delight
from fastintrinsic.pipeline.decompose import decompose
from fastintrinsic.pipeline.result import layer_images


class Product(NamedTuple):
    compute: Callable[..., Any]  # the public function, which a batch's options go to
    images: Callable[[Any], Sequence[Image]]  # all that is kept of its result while the files are encoded
    paths: Callable[[Path, str], tuple[Path, ...]]  # from a stem and a format
    save: Callable[..., Any]  # as `save_layers`


def _layer_paths(stem: Path, format: str) -> tuple[Path, ...]:
    plain = layer_paths(stem.parent, "", format)
    return tuple(path.with_stem(output_stem(stem.name, path.stem.removeprefix("_"))) for path in plain)


def _delit_images(image: Image) -> Sequence[Image]:
    return [image]


def _delit_paths(stem: Path, format: str) -> tuple[Path, ...]:
    return (stem.parent / f"{output_stem(stem.name, 'delit')}.{file_format(format)}",)


def _save_delit(
    images: Sequence[Image],
    paths: Sequence[Path],
    record: dict[str, Any],
    overwrite: bool,
    threads: int,
    depth: int | None,
) -> None:
    write_recorded(paths[0], images[0], record, 1, overwrite, threads, depth)


LAYERS = Product(decompose, layer_images, _layer_paths, save_layers)
DELIT = Product(delight, _delit_images, _delit_paths, _save_delit)
