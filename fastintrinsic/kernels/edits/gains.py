"""Moving a gain for each channel from the shading to the reflectance."""

from fastintrinsic.checks import Array
from fastintrinsic.kernels.imaging.pixels import load_mask, load_pixels, mask_bytes, store_pixels
from fastintrinsic.kernels.runtime.jit import kernel
from fastintrinsic.kernels.runtime.memory import empty
from fastintrinsic.kernels.runtime.simd import LANES, where
from fastintrinsic.kernels.runtime.threads import run_bands


def move_gains(paint: Array, light: Array, mask: Array | None, gains: Array, threads: int) -> tuple[Array, Array]:
    """New (H, W, 1 or 3) layers with the same product, changed only inside the mask, and with no reflectance over 1."""
    new = empty(paint.shape), empty(paint.shape)
    run_bands(_move_gains, paint.shape, threads, paint, light, mask_bytes(mask), gains, *new)
    return new


@kernel
def _move_gains(
    paint: Array, light: Array, mask: Array, gains: Array, new_paint: Array, new_light: Array, start: int, stop: int
) -> None:
    for y in range(start, stop):
        for x in range(0, paint.shape[1], LANES):
            red, green, blue = load_pixels(paint, y, x)
            excess = max(max(red * gains[0], green * gains[1]), max(blue * gains[2], 1))
            r, g, b = gains[0] / excess, gains[1] / excess, gains[2] / excess
            if len(mask):
                inside = load_mask(mask, y, x) > 0
                r, g, b = where(inside, r, 1), where(inside, g, 1), where(inside, b, 1)
            store_pixels(new_paint, y, x, min(red * r, 1), min(green * g, 1), min(blue * b, 1))
            red, green, blue = load_pixels(light, y, x)
            store_pixels(new_light, y, x, red / r, green / g, blue / b)
