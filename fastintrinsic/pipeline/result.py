"""The two layers of a picture, and what can be done with them."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastintrinsic.checks import Array, PathLike
from fastintrinsic.color import Image, Tags, to_srgb
from fastintrinsic.io.atomic import refuse_existing
from fastintrinsic.io.read import ImageLike
from fastintrinsic.io.write import INTEGER_FORMATS, file_format, write_recorded
from fastintrinsic.kernels.runtime.threads import map_threads, thread_count
from fastintrinsic.methods.base import Evidence
from fastintrinsic.pipeline.recolor import repaint

LAYERS = ("reflectance", "shading")
NOTEBOOK_WIDTH = 1800


class Saved(NamedTuple):
    """The reflectance and shading files. Their product times `gain` is the image."""

    paths: tuple[Path, Path]
    gain: float


def layer_paths(directory: PathLike, stem: str, format: str) -> tuple[Path, Path]:
    reflectance, shading = (Path(directory, f"{stem}_{layer}.{file_format(format)}") for layer in LAYERS)
    return reflectance, shading


@dataclass(frozen=True, eq=False, repr=False)
class Decomposition:
    """`reflectance * shading == image`: linear float32 arrays of one shape, (H, W) or (H, W, 3).

    Reflectance is scaled so that the 99th percentile of its largest channel is 0.9, and never exceeds 1.
    Outside `mask` it is 1, and shading is the image.
    """

    reflectance: Array
    shading: Array
    image: Array
    alpha: Array | None = None
    mask: Array | None = None
    _explain: Callable[[], Evidence] | None = field(default=None)
    tags: Tags = field(default=Tags(), kw_only=True)

    def __repr__(self) -> str:
        return f"<Decomposition of shape {self.image.shape}>"

    def evidence(self) -> Evidence:
        """Judge the picture again, keeping each cue's map (`.maps`) and the angle used (`.light_angle`)."""
        if self._explain is None:
            raise ValueError("a result made from several frames has no evidence of its own")
        return self._explain()

    def preview(self) -> Array:
        """The image, reflectance and shading side by side, as (H, 3 W, 3) 8-bit sRGB."""
        return self._side_by_side(1)

    def _side_by_side(self, step: int) -> Array:
        image, reflectance, shading = (layer[::step, ::step] for layer in (self.image, self.reflectance, self.shading))
        inside = ... if self.mask is None else self.mask[::step, ::step]

        def white(layer: Array) -> float:
            return (
                float(np.percentile(layer[inside].ravel()[:: 1 + layer.size // 100_000 * 7], 99))
                if layer[inside].size
                else 1
            )

        panels = image / max(white(image), 1), reflectance, shading / (white(shading) or 1)
        codes = np.concatenate([to_srgb(panel) for panel in panels], axis=1)
        return codes if codes.ndim == 3 else np.dstack([codes] * 3)

    def _repr_png_(self) -> bytes:
        import PIL.Image

        data = io.BytesIO()
        PIL.Image.fromarray(self._side_by_side(1 + 3 * max(self.image.shape) // NOTEBOOK_WIDTH)).save(data, "PNG")
        return data.getvalue()

    def save(
        self,
        directory: PathLike,
        stem: str,
        *,
        format: str = "png",
        overwrite: bool = False,
        threads: int | None = None,
    ) -> Saved:
        """Write STEM_reflectance and STEM_shading as "png" (16 bits), "tif", "exr" or "jpg".

        PNG and JPEG cannot hold shading above 1, so it is divided by a gain, which is noted in the files.
        """
        paths = layer_paths(directory, stem, format)
        for path in paths:
            refuse_existing(path, overwrite)
        return Saved(paths, save_layers(layer_images(self), paths, {}, overwrite, thread_count(threads)))

    def recolor(
        self, region: ArrayLike, color: str | ImageLike, *, linear: bool | None = None, threads: int | None = None
    ) -> Image:
        """The picture with `region` repainted, under the same light.

        `region` is (H, W), from 0 to 1; values between blend. `color` is "#rrggbb" or a texture, given as
        `decompose` takes an image, which repeats from the top left corner.
        """
        pixels = repaint(self.image, self.shading, self.mask, region, color, linear, thread_count(threads))
        return Image(pixels, self.alpha)


def layer_images(result: Decomposition) -> tuple[Image, Image]:
    return Image(result.reflectance, result.alpha), Image(result.shading, result.alpha)


def save_layers(
    layers: Sequence[Image],
    paths: Sequence[Path | None],
    record: dict[str, Any],
    overwrite: bool,
    threads: int,
    gain: float | None = None,
) -> float:
    """Write the layers that have a path, side by side. Returns the gain."""
    wanted = {k: path for k, path in enumerate(paths) if path}
    if gain is None:
        gain = (
            max(1.0, float(layers[1].pixels.max()))
            if file_format(wanted[min(wanted)].suffix) in INTEGER_FORMATS
            else 1.0
        )

    def write(k: int) -> None:
        write_recorded(
            wanted[k],
            layers[k],
            {**record, "layer": LAYERS[k], "gain": gain},
            gain if k else 1,
            overwrite,
            (threads + 1) // 2,
        )

    map_threads(write, list(wanted), threads)
    return gain
