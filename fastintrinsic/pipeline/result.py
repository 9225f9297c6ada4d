"""The two layers of a picture, and what can be done with them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from fastintrinsic.checks import READY, Array, PathLike
from fastintrinsic.color import Image, Tags, is_hdr
from fastintrinsic.io.atomic import refuse_existing
from fastintrinsic.io.layers import Saved, layer_paths, save_layers
from fastintrinsic.kernels.edits.gains import move_gains
from fastintrinsic.kernels.runtime.threads import thread_count
from fastintrinsic.methods.base import Evidence
from fastintrinsic.pipeline.edits.calibrate import GRAY_CARD, card_gains
from fastintrinsic.pipeline.edits.recolor import Color, repaint
from fastintrinsic.pipeline.edits.regions import Region
from fastintrinsic.pipeline.preview import notebook_png, side_by_side


@dataclass(frozen=True, eq=False, repr=False)
class Decomposition:
    """`reflectance * shading == image`: linear float32 arrays of one shape, (H, W) or (H, W, 3).

    Reflectance is scaled so that the 99th percentile of its largest channel is 0.9, until `calibrate` sets its scale.
    It never exceeds 1. Outside `mask` it is 1, and shading is the image.
    `tags` are the input file's, which `save` writes.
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
        """Run the method again, keeping each cue's map (`.maps`) and the angle used (`.light_angle`)."""
        if self._explain is None:
            raise ValueError("a result made from several frames has no evidence of its own")
        return self._explain()

    def preview(self) -> Array:
        """The image, reflectance and shading side by side, as (H, 3 W, 3) 8-bit sRGB."""
        return side_by_side(self.image, self.reflectance, self.shading, self.mask)

    def _repr_png_(self) -> bytes:
        return notebook_png(self.image, self.reflectance, self.shading, self.mask)

    def save(
        self,
        directory: PathLike,
        stem: str,
        *,
        format: str | None = None,
        depth: int | None = None,
        overwrite: bool = False,
        threads: int | None = None,
    ) -> Saved:
        """Write STEM_reflectance and STEM_shading as "png", "tif", "exr" or "jpg", or STEM_layers as "psd".

        The default is PNG, or a float format for a float file or an HDR picture. `depth` is 8 or 16 bits.
        Integers cannot hold shading above 1, so it is divided by a gain, which is noted in the files.
        """
        format = format or ("exr" if self.tags.format == "png" and is_hdr(self.image) else self.tags.format)
        paths = layer_paths(directory, stem, format)
        for path in paths:
            refuse_existing(path, overwrite)
        return Saved(paths, save_layers(layer_images(self), paths, {}, overwrite, thread_count(threads), depth=depth))

    def calibrate(
        self, region: Region, reflectance: ArrayLike = GRAY_CARD, *, threads: int | None = None
    ) -> Decomposition:
        """A new result in which the patch `region`, an array or a mask file, has this linear `reflectance`.

        That is a grey level or (r, g, b). One gain for each channel moves between the layers, which still multiply
        back to the image. What would take reflectance past 1 stays in the shading.
        """
        return rescaled(self, card_gains(self.reflectance, self.mask, region, reflectance), threads)

    def recolor(self, region: Region, color: Color, *, linear: bool | None = None, threads: int | None = None) -> Image:
        """The picture with `region` repainted, under the same light.

        `region` is a mask file, or (H, W) from 0 to 1; values between blend. `color` is "#rrggbb" or an 8-bit
        (r, g, b), which the region's main material takes, while its weave, seams and print stay. Or it is a texture,
        given as `decompose` takes an image, which repeats from the top left corner and replaces the print too.
        """
        pixels = repaint(self.image, self.shading, self.mask, region, color, linear, thread_count(threads))
        return Image(pixels, self.alpha, tags=self.tags)


def rescaled(result: Decomposition, gains: Array, threads: int | None) -> Decomposition:
    """The result with its reflectance multiplied by a gain for each channel."""
    paint, light = (
        np.require(np.atleast_3d(layer), np.float32, READY) for layer in (result.reflectance, result.shading)
    )
    moved = move_gains(paint, light, result.mask, np.resize(gains, 3).astype(np.float32), thread_count(threads))
    reflectance, shading = (layer.reshape(result.reflectance.shape) for layer in moved)
    return replace(result, reflectance=reflectance, shading=shading)


def layer_images(result: Decomposition) -> tuple[Image, Image]:
    reflectance, shading = (
        Image(layer, result.alpha, tags=result.tags) for layer in (result.reflectance, result.shading)
    )
    return reflectance, shading
