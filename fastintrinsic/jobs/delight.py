"""Taking the light out of a texture."""

import numpy as np
from numpy.typing import ArrayLike

from fastintrinsic.checks import Array, number
from fastintrinsic.color import Image, is_hdr
from fastintrinsic.io.read import ImageLike, as_image
from fastintrinsic.kernels.imaging.divide import divide_out
from fastintrinsic.kernels.imaging.tones import LARGEST
from fastintrinsic.kernels.runtime.threads import thread_count
from fastintrinsic.kernels.solver.grid import edges_inside
from fastintrinsic.kernels.solver.parts import label_parts
from fastintrinsic.method_names import DEFAULT_METHOD
from fastintrinsic.methods.base import Method, Picture
from fastintrinsic.pipeline.decompose import Options, at_full_size, estimate
from fastintrinsic.pipeline.frame import Frame
from fastintrinsic.pipeline.hints import Hints

SAME_MATERIAL = 0.16  # islands whose log chromaticities lie about this close are one material
OUTLIER = 8  # times the picture's peak: a hot pixel or the sun, which has no say in the mean colour
LARGEST_ISLANDS = 256  # that the others are compared with


def delight(
    image: ImageLike,
    *,
    strength: float = 1.0,
    tileable: bool = False,
    method: str | Method = DEFAULT_METHOD,
    mask: ArrayLike | None = None,
    linear: bool | None = None,
    shading: str = "color",
    hints: Hints | None = None,
    threads: int | None = None,
) -> Image:
    """The picture under even light, with its mean colour and its alpha.

    `strength` runs from 0, the input, to 1. Separate islands of the mask that have one colour come out
    equally bright. Pixels outside the mask stay as they are, and only an HDR picture's pass 1.
    The other arguments are those of `decompose`.
    """
    options, threads = Options.of(method, shading, tileable, hints), thread_count(threads)
    strength = number("strength", strength, 0, 1)
    if strength == 0:
        source = as_image(image, linear, threads)
        return Image(source.pixels.copy() if source is image else source.pixels, source.alpha, tags=source.tags)
    frame = Frame.of(image, mask, linear, threads)
    picture = frame.picture(options.method.working_pixels, threads)
    log_shading = estimate(frame, picture, options, threads)
    log_shading = strength * _level_islands(
        log_shading - np.median(log_shading[:, picture.inside][:, ::7]), picture, options.tileable
    )
    log_shading = at_full_size(log_shading, frame, picture, options, threads)

    out, gains = np.empty_like(frame.pixels), np.ones(3, np.float32)
    ceiling = _ceiling(frame)
    for _ in range(8):  # the ceiling takes a little off the mean, which the next round puts back
        before, after = divide_out(
            frame.pixels, log_shading, gains, ceiling, frame.mask, out, threads, OUTLIER * frame.peak
        )
        shortfall = np.divide(before, after, out=np.ones(3), where=after > 0)
        if np.abs(shortfall - 1).max() < 1e-3:
            break
        gains *= shortfall
    return Image(out, frame.alpha, tags=frame.tags)


def _ceiling(frame: Frame) -> float:
    """White, unless the picture already passes it."""
    hdr = is_hdr(frame.pixels) and (frame.mask is None or is_hdr(frame.pixels[frame.mask][None]))
    return LARGEST if hdr else 1.0


def _level_islands(log_shading: Array, picture: Picture, tileable: bool) -> Array:
    """Shift each island's shading, so that its reflectance is the mean of the islands of its colour."""
    if picture.mask is None:
        return log_shading
    edges = edges_inside(picture.mask, tileable)
    labels = label_parts(edges[0].astype(np.float32), edges[1].astype(np.float32))[0][picture.mask]
    islands = np.unique(labels, return_inverse=True)[1]
    areas = np.bincount(islands)
    paint = picture.planes[:, picture.mask] * np.exp(-log_shading[:, picture.mask])
    means = np.log(np.column_stack([np.bincount(islands, plane) / areas for plane in paint]) + 1e-4)
    chroma = means - means.mean(axis=1, keepdims=True)
    largest = np.argsort(-areas, kind="stable")[:LARGEST_ISLANDS]
    shifts = np.empty_like(means)
    for start in range(0, len(areas), 4096):
        some = slice(start, start + 4096)
        distance = ((chroma[some, None] - chroma[largest]) ** 2).sum(axis=2) / SAME_MATERIAL**2
        kinship = areas[largest] * np.exp(-(distance**3))
        whole = kinship.sum(axis=1, keepdims=True)
        shifts[some] = (whole * means[some] - kinship @ means[largest]) / (whole + 1e-3)
    log_shading[:, picture.mask] += (shifts if len(log_shading) == 3 else shifts.mean(axis=1, keepdims=True))[islands].T
    return log_shading
