"""The little that a batch must know of one picture's result to fit it to the others."""

from typing import NamedTuple, Self

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.color import Image
from fastintrinsic.kernels.imaging.resample import shrink, shrink_planes

CELLS = 48  # along each side
BORDER = 2  # pixels
DARK = 1e-6


class Survey(NamedTuple):
    """Means of the picture's three channels, of the same without the light, and of the mask: seven planes."""

    cells: Array  # (7, CELLS, CELLS)
    borders: Array  # (4, 7, CELLS): top, bottom, left and right
    carded: bool

    @classmethod
    def of(cls, image: Image, paint: Array, mask: Array | None, carded: bool, threads: int) -> Self:
        used = np.ones(paint.shape[:2], bool) if mask is None else mask
        used = used if image.alpha is None else used & (image.alpha > 0)
        layers = [np.where(used[..., None], np.atleast_3d(layer), 0).clip(0) for layer in (image.pixels, paint)]

        def means(part: tuple[slice, ...], shape: tuple[int, int]) -> Array:
            inside = np.ascontiguousarray(used[part])
            before, after = (shrink(np.ascontiguousarray(a[part]), inside, 1.0, inside.shape, threads) for a in layers)
            sums = shrink_planes(np.concatenate([before[:3], after]), shape, threads)
            sums[:-1] = sums[:-1] / np.maximum(sums[-1], DARK) + DARK
            return sums

        rows = [means(part, (1, CELLS))[:, 0] for part in (np.s_[:BORDER, :], np.s_[-BORDER:, :])]
        columns = [means(part, (CELLS, 1))[..., 0] for part in (np.s_[:, :BORDER], np.s_[:, -BORDER:])]
        step = 1 + max(used.shape) // (16 * CELLS)
        return cls(means(np.s_[::step, ::step], (CELLS, CELLS)), np.stack(rows + columns), carded)
