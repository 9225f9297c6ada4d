"""Tone curves, resampling and composition."""

import numpy as np
from scipy import ndimage


def encode(linear):
    return np.where(linear < 0.0031308, 12.92 * linear, 1.055 * np.maximum(linear, 0) ** (1 / 2.4) - 0.055)


def decode(encoded):
    return np.where(encoded <= 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)


def halve(planes):
    even = np.pad(planes, [(0, 0), *((0, n % 2) for n in planes.shape[1:])], "edge")
    return (even[:, ::2, ::2] + even[:, 1::2, ::2] + even[:, ::2, 1::2] + even[:, 1::2, 1::2]) / 4


def double(planes, shape):
    return ndimage.zoom(planes, (1, 2, 2), order=1, mode="nearest", grid_mode=True)[:, : shape[0], : shape[1]]


def blur(planes, sigma, radius=None):
    radius = radius or int(2.5 * sigma + 0.5)
    return ndimage.gaussian_filter(planes, sigma, mode="nearest", radius=radius, axes=(1, 2))


def shrink(planes, shape):
    """Area means, by way of a grid that both sizes divide."""
    for axis, length in enumerate(shape, 1):
        planes = np.stack(np.split(np.repeat(planes, length, axis), length, axis), axis).mean(axis + 1)
    return planes


def interpolate(planes, shape):
    factors = 1, *np.divide(shape, planes.shape[1:])
    return ndimage.zoom(planes, factors, order=1, mode="nearest", grid_mode=True)


def enlarge(shading, guide, full_guide, wrap):
    padded = [np.pad(plane, 2, "wrap" if wrap else "edge") for plane in (shading, guide)]
    near, levels = (np.lib.stride_tricks.sliding_window_view(plane, (3, 3)) for plane in padded)
    steps, changes = near - near[..., 1:2, 1:2], levels - levels[..., 1:2, 1:2]
    slope = np.clip((steps * changes).sum((2, 3)) / ((changes**2).sum((2, 3)) + 1e-3), 0, 1)
    places = np.meshgrid(
        *((np.arange(n) + 0.5) * m / n + 0.5 for n, m in zip(full_guide.shape, guide.shape, strict=True)), indexing="ij"
    )
    fits = near[..., 1, 1] - slope * levels[..., 1, 1], slope, near.min((2, 3)), near.max((2, 3))
    offset, slope, lowest, highest = (ndimage.map_coordinates(fit, places, order=1) for fit in fits)
    fitted, span = offset + slope * full_guide, highest - lowest
    return np.clip(fitted, lowest + np.clip(lowest - span - fitted, 0, span), highest)


def compose(pixels, log_shading, scale, mask):
    shading = scale * np.exp(np.moveaxis(log_shading, 0, 2)) * np.ones_like(pixels)
    shading *= np.maximum((pixels / shading).max(axis=2, keepdims=True), 1)
    return np.where(mask[..., None], pixels / shading, 1), np.where(mask[..., None], shading, pixels)


def divide_out(pixels, log_shading, gains, ceiling, mask):
    out = pixels * gains / np.exp(np.moveaxis(log_shading, 0, 2))
    return np.where(mask[..., None], out / np.maximum(out.max(axis=2, keepdims=True) / ceiling, 1), pixels)


def shift_noise(pixels, scale, still, keep, limit, average):
    """The new average, and what is added to log shading."""
    tone = np.sqrt(3 * pixels.mean(axis=2) * scale)
    steady = np.where(still & (np.abs(average - tone) < limit), keep * average + (1 - keep) * tone, tone)
    return steady, 2 * np.log((tone + 0.01) / (steady + 0.01))


def warp(planes, offsets):
    places = np.indices(planes.shape[1:]) + offsets
    return np.array([ndimage.map_coordinates(plane, places, order=1, mode="nearest") for plane in planes])


def retinex_paint(image, floor, gray, color):
    """The derivatives of log brightness that Retinex gives to reflectance, from (H, W, C) pixels."""
    raised = np.maximum(image, floor)
    kept = []
    for axis in 0, 1:
        change = np.diff(np.log(raised), axis=axis)
        mean = change.mean(axis=2, keepdims=True)
        large = (np.abs(mean[..., 0]) > gray) | (np.linalg.norm(change - mean, axis=2) > color)
        kept.append(np.diff(np.log(raised.mean(axis=2)), axis=axis) * large)
    return kept


def yuv(signal, weights, bits, halved):
    """Limited-range planes, before rounding, of (H, W, 3) encoded pixels."""
    red, blue = weights
    luma = signal @ [red, 1 - red - blue, blue]
    chroma = np.array([(signal[..., 2] - luma) / (2 - 2 * blue), (signal[..., 0] - luma) / (2 - 2 * red)])
    chroma = halve(chroma) if halved else chroma
    return [plane * 2 ** (bits - 8) for plane in (16 + 219 * luma, *(128 + 224 * chroma))]


def rgb(luma, cb, cr, weights, bits, limited):
    """RGB from 0 to 1, of planes of one size."""
    red, blue = weights
    to_planes = np.array([[red, 1 - red - blue, blue]] * 3)
    to_planes[1:] = (np.eye(3)[[2, 0]] - to_planes[0]) / [[2 - 2 * blue], [2 - 2 * red]]
    unit = 2.0 ** (bits - 8)
    signal = np.dstack([luma - 16 * unit * limited, cb - 128 * unit, cr - 128 * unit])
    signal /= np.multiply([219, 224, 224], unit) if limited else 2**bits - 1
    return (signal @ np.linalg.inv(to_planes).T).clip(0, 1)


def mix(own, past, broad, near, still, trust, keep, most, shift):
    frames = past[-1] * (trust > 0.95) + 1
    share = np.minimum(1 - 1 / np.maximum(frames - 1, 1), most)
    return [*(own + shift + keep * broad + share * np.where(still, past[:-1] - own - broad, near)), frames]
