"""A picture and its layers side by side."""

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.color import to_srgb

NOTEBOOK_WIDTH = 1800


def side_by_side(image: Array, reflectance: Array, shading: Array, mask: Array | None, step: int = 1) -> Array:
    """Every `step`-th pixel of the three, as (H, 3 W, 3) 8-bit sRGB, with the light scaled to be seen."""
    image, reflectance, shading = (layer[::step, ::step] for layer in (image, reflectance, shading))
    inside = ... if mask is None else mask[::step, ::step]

    def white(layer: Array) -> float:
        values = layer[inside].ravel()[:: 1 + layer.size // 100_000 * 7]
        return float(np.percentile(values, 99)) if values.size else 1

    panels = image / max(white(image), 1), reflectance, shading / (white(shading) or 1)
    codes = np.concatenate([to_srgb(panel) for panel in panels], axis=1)
    return codes if codes.ndim == 3 else np.dstack([codes] * 3)


def notebook_png(image: Array, reflectance: Array, shading: Array, mask: Array | None) -> bytes:
    import imageio.v3 as imageio

    codes = side_by_side(image, reflectance, shading, mask, 1 + 3 * max(image.shape) // NOTEBOOK_WIDTH)
    return imageio.imwrite("<bytes>", codes, plugin="pillow", extension=".png")
