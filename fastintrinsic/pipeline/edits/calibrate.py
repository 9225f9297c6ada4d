"""Physical reflectance and white balance, from a patch whose reflectance is known."""

import numpy as np
from numpy.typing import ArrayLike

from fastintrinsic.checks import Array
from fastintrinsic.kernels.solver.grid import bounding_box
from fastintrinsic.pipeline.edits.regions import Region, as_cover

GRAY_CARD = 0.18


def known_reflectance(reflectance: ArrayLike) -> Array:
    """A card's reflectance, checked, as one value or three."""
    known = np.atleast_1d(reflectance)
    if known.dtype.kind not in "iuf" or known.shape not in ((1,), (3,)) or not ((known > 0) & (known <= 1)).all():
        raise ValueError(
            f"a card's reflectance is linear: one number or three, above 0 and at most 1, not {reflectance!r}"
        )
    return known


def card_gains(paint: Array, mask: Array | None, card: Region, reflectance: ArrayLike) -> Array:
    """The gain for each channel of `paint` that gives the patch `card` this reflectance."""
    known, cover = known_reflectance(reflectance), as_cover(card, paint.shape[:2], "the card's region")
    if paint.ndim == 2 and np.ptp(known):
        raise ValueError("a grey picture's card must have one reflectance, not three")
    cover = cover if mask is None else cover * mask
    if not cover.any():
        raise ValueError("the card's region is empty, or lies outside the mask")
    # The median, because a loosely painted region takes in the card's edge and lettering.
    box = bounding_box(cover)
    found = np.median(np.atleast_3d(paint)[box][cover[box] > cover[box].max() / 2], axis=0)
    if found.min() <= 0:
        raise ValueError("the card is black in at least one channel, so it cannot set the scale")
    return (known[: len(found)] / found).astype(np.float32)
