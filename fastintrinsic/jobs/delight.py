"""Taking the light out of a texture, a page or one region."""

import dataclasses

import numpy as np
from numpy.typing import ArrayLike

from fastintrinsic.checks import Array, PathLike, number
from fastintrinsic.color import Image, is_hdr
from fastintrinsic.io.painted import as_mask
from fastintrinsic.io.read import ImageLike, as_image
from fastintrinsic.kernels.imaging.divide import divide_out
from fastintrinsic.kernels.imaging.enlarge import FullShading, all_of, rows_of
from fastintrinsic.kernels.imaging.resample import shrink_planes
from fastintrinsic.kernels.imaging.tones import LARGEST
from fastintrinsic.kernels.runtime.threads import thread_count
from fastintrinsic.method_names import DEFAULT_METHOD
from fastintrinsic.methods.base import Method, WorkingImage
from fastintrinsic.pipeline.close_up import widened
from fastintrinsic.pipeline.decompose import Options, at_full_size, estimate
from fastintrinsic.pipeline.edits.islands import OUTLIER, level_islands
from fastintrinsic.pipeline.edits.page import paper_light
from fastintrinsic.pipeline.edits.regions import Region, as_cover, separate_boxes
from fastintrinsic.pipeline.edits.shadow import cast_shadow
from fastintrinsic.pipeline.full_image import FullImage
from fastintrinsic.pipeline.hints import Hints

MEAN_PIXELS = 1 << 17  # the mean colour is matched on rows that hold about this many
EDIT_PIXELS = 960 * 540  # a page or a shadow is found at this size, if the method sets none
MARGIN, LEAST_MARGIN = 0.25, 24  # of the surroundings of a region: as a share of its size, and in pixels
NO_GAINS = np.ones(3, np.float32)


def delight(
    image: ImageLike,
    *,
    strength: float = 1.0,
    region: Region | None = None,
    page: bool = False,
    tileable: bool = False,
    method: str | Method = DEFAULT_METHOD,
    mask: ArrayLike | PathLike | None = None,
    linear: bool | None = None,
    shading: str = "color",
    hints: Hints | None = None,
    threads: int | None = None,
) -> Image:
    """The picture under even light, with its mean colour and its alpha.

    `strength` runs from 0, the input, to 1. Each island of the mask or alpha keeps its own mean colour, unless it is
    clearly of one material with others. Transparent padding follows its island. Pixels outside `mask` stay as they
    are, and only an HDR picture's pass 1.

    `region`, a mask file or (H, W) from 0 to 1, loosely covers a shadow. That shadow is lifted to match the
    surroundings, and no pixel outside changes. `page=True` makes paper white, and keeps ink and pictures.
    The other arguments are those of `decompose`.
    """
    options, threads = Options.of(method, shading, tileable, hints), thread_count(threads)
    strength, mask = number("strength", strength, 0, 1), as_mask(mask)
    check_job(region is not None, page, tileable)
    if strength == 0:
        return _copy(image, linear, threads)
    if region is not None:
        return _without_shadows(_copy(image, linear, threads), region, mask, strength, options, threads)
    frame = options.framed(FullImage.of(image, mask, linear, threads))
    if page:
        log_shading, gains = _page_light(frame, strength, options, threads), NO_GAINS
        ceiling = 1.0 if strength == 1 else _ceiling(frame)
    else:
        log_shading, ceiling = _uneven_light(frame, strength, options, threads), _ceiling(frame)
        gains = _mean_keeping_gains(frame, log_shading, ceiling, threads)
    changed = None if mask is None else np.ascontiguousarray(mask, bool)
    divide_out(frame.pixels, log_shading, gains, ceiling, changed, frame.pixels, threads)
    return Image(frame.pixels, frame.alpha, tags=frame.tags)


def check_job(region: bool, page: bool, tileable: bool) -> None:
    if sum(map(bool, (region, page, tileable))) > 1:
        raise ValueError("region, page and tileable are different jobs; give only one of them")


def _copy(image: ImageLike, linear: bool | None, threads: int) -> Image:
    source = as_image(image, linear, threads)
    return dataclasses.replace(source, pixels=source.pixels.copy()) if source is image else source


def _ceiling(frame: FullImage) -> float:
    """White, unless the picture already passes it."""

    def passes_white(pixels: Array) -> bool:
        return pixels.max() > 1 if frame.tags.floats else is_hdr(pixels)

    hdr = passes_white(frame.pixels) and (frame.mask is None or passes_white(frame.pixels[frame.mask][None]))
    return LARGEST if hdr else 1.0


def _uneven_light(frame: FullImage, strength: float, options: Options, threads: int) -> FullShading:
    picture = frame.picture_for(options.method, threads)
    log_shading = estimate(frame, picture, options, threads)
    if (mask := frame.shown_mask) is None:
        log_shading -= np.median(log_shading[:, ::7, ::7])
    else:
        log_shading = level_islands(log_shading, picture, mask, options.tileable, threads)
        picture = WorkingImage(picture.planes)  # the padding has its shading already
    log_shading *= strength
    return at_full_size(log_shading, frame, picture, options, threads)


def _mean_keeping_gains(frame: FullImage, log_shading: FullShading, ceiling: float, threads: int) -> Array:
    rows = np.arange(frame.shape[0]) if frame.mask is None else np.flatnonzero(frame.mask.any(axis=1))
    step = (len(rows) * frame.shape[1] // MEAN_PIXELS) | 1
    rows = rows[min(step, len(rows)) // 2 :: step]
    pixels, light = frame.pixels[rows], rows_of(log_shading, rows, threads)
    mask, out, gains = None if frame.mask is None else frame.mask[rows], np.empty_like(pixels), NO_GAINS.copy()
    for _ in range(8):  # the ceiling takes a little off the mean, which the next round puts back
        before, after = divide_out(pixels, light, gains, ceiling, mask, out, threads, OUTLIER * frame.peak)
        shortfall = np.divide(before, after, out=np.ones(3), where=after > 0)
        if np.abs(shortfall - 1).max() < 1e-3:
            break
        gains *= shortfall
    return gains


def _page_light(frame: FullImage, strength: float, options: Options, threads: int) -> FullShading:
    picture = frame.picture_for(options.method, threads, EDIT_PIXELS)
    light = paper_light(picture, estimate(frame, picture, options, threads)) + np.float32(np.log(frame.peak))
    full = at_full_size(_gray_if_asked(light, options), frame, picture, options, threads)
    return full if strength == 1 else strength * all_of(full, threads)


def _gray_if_asked(light: Array, options: Options) -> Array:
    return light if options.shading == "color" else light.mean(axis=0, keepdims=True)


def _without_shadows(
    image: Image, region: Region, mask: ArrayLike | None, strength: float, options: Options, threads: int
) -> Image:
    """Each separate part of the region is treated within its own surroundings, so a small one keeps its detail."""
    whole = FullImage.of(image, mask, None, threads)
    cover, ceiling = as_cover(region, whole.shape), _ceiling(whole)
    if options.hints is not None:
        options.hints.check_shape(whole.shape)
    cover = cover if whole.mask is None else cover * whole.mask
    if np.count_nonzero(cover > 0.5) == (cover.size if whole.mask is None else np.count_nonzero(whole.mask)):
        raise ValueError("the region covers the whole picture, so it has no surroundings to match; leave it out")
    for part in separate_boxes(cover, 2 * LEAST_MARGIN):
        margin = max(LEAST_MARGIN, round(MARGIN * max(side.stop - side.start for side in part)))
        box = widened(part, margin, whole.shape)
        frame = FullImage.of(Image(whole.pixels[box]), None if whole.mask is None else whole.mask[box], None, threads)
        local = dataclasses.replace(options, hints=options.hints and options.hints.cropped(box))
        picture = frame.picture_for(options.method, threads, EDIT_PIXELS)
        drawn = shrink_planes((cover[None, *box] > 0).astype(np.float32), picture.inside.shape, threads)[0] > 0.5
        shadow = cast_shadow(picture, drawn, estimate(frame, picture, local, threads), threads)
        shadow = all_of(at_full_size(_gray_if_asked(shadow, options), frame, picture, options, threads), threads)
        share = np.zeros(cover.shape, np.float32)
        share[part] = strength * cover[part]
        divide_out(frame.pixels, shadow * share[box], NO_GAINS, ceiling, None, frame.pixels, threads)
        np.copyto(np.atleast_3d(image.pixels)[box], frame.pixels, where=share[*box, None] > 0)
    return image
