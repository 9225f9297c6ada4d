"""Pictures that repeat: they are decomposed with their opposite borders laid around them."""

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.methods.base import Maps, WorkingImage

MARGIN_PIXELS = 1 << 18  # beside a thin strip, the margins shrink to hold about this many


def with_margins(picture: WorkingImage, margin: int) -> tuple[WorkingImage, tuple[int, int]]:
    """The larger picture, and its margins above and to the left."""
    height, width = picture.planes.shape[1:]
    top, left = (min(margin, max(side, MARGIN_PIXELS // other)) for side, other in ((height, width), (width, height)))
    margins = (top, top), (left, left)
    mask = None if picture.mask is None else np.pad(picture.mask, margins, "wrap")
    return WorkingImage(np.pad(picture.planes, ((0, 0), *margins), "wrap"), mask, picture.jpeg), (top, left)


def middle_maps(maps: Maps, margins: tuple[int, int]) -> Maps:
    """The maps of a picture `with_margins`, cut to the derivatives of the picture itself and those that wrap."""
    top, left = margins
    return {
        name: (
            vertical[top : len(vertical) + 1 - top, left:-left].copy(),
            horizontal[top:-top, left : horizontal.shape[1] + 1 - left].copy(),
        )
        for name, (vertical, horizontal) in maps.items()
    }


def blend_ends(planes: Array, margins: tuple[int, int]) -> Array:
    """Log shading that tiles, from that of a picture `with_margins`.

    The two estimates of what lies near a border differ by a slow drift, which is spread over the whole picture,
    and by a little more, across which one fades into the other.
    """
    for axis, margin in enumerate(margins, 1):
        planes = np.moveaxis(planes, axis, 0)
        length = len(planes) - 2 * margin
        reach = min(margin, length // 2)
        if reach:
            drift = (planes[length:] - planes[: 2 * margin]).mean(axis=(0, 2))
            planes -= (np.arange(len(planes), dtype=np.float32)[:, None] * (drift / length))[..., None]
            first, second = (planes[start - reach : start + reach] for start in (margin, margin + length))
            share = np.sin((np.arange(2 * reach, dtype=np.float32) + 0.5) * (np.pi / (4 * reach))) ** 2
            first[:] = second[:] = second + (first - second) * share[:, None, None]
        planes = np.moveaxis(planes[margin : margin + length], 0, axis)
    return np.ascontiguousarray(planes)
