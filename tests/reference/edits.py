"""The plain twins of the edits' kernels, except recolouring's."""

import numpy as np


def without_lines(paint, light, correction, guide, stride, straighten):
    layers, padded = np.stack([paint - correction, light + correction]), np.pad(guide, 1, "edge")
    slopes = np.stack([padded[2:, 1:-1] - padded[:-2, 1:-1], padded[1:-1, 2:] - padded[1:-1, :-2]]) / 2
    normal = slopes / (np.hypot(*slopes) + 1e-12)

    def at(across, along=0, planes=layers):
        middle, last = np.indices(guide.shape) + across * normal, np.reshape(guide.shape, (2, 1, 1)) - 1
        place = middle + along * np.stack([normal[1], -normal[0]])
        place = np.where(((place > -0.5) & (place < last + 0.5)).all(axis=0), place, middle)
        return planes[..., *np.floor(place + 0.5).clip(0, last).astype(int)]

    rows = np.array([[at(across, along) for along in stride * np.arange(-2, 3)] for across in (-4, 0, 4)])
    bend = correction - np.median([at(0, along, correction) for along in stride * np.arange(-2, 3)], axis=0)
    usual, sides, middle = np.median(rows, axis=1), rows[::2], len(paint) // 2
    in_paint = abs(usual[2] - usual[0])[0, middle] < abs(at(4) - at(-4))[1, middle]
    most = np.maximum(6 * np.hypot(*slopes) - 0.02, 0)
    mean, gap = usual[::2].mean(axis=0), np.maximum(abs(usual[2] - usual[0]) / 2 - 0.1 * most, 0)
    wanted = (layers + straighten * np.stack([bend, -bend]) - usual[1] + usual[1].clip(mean - gap, mean + gap)).clip(
        sides.min(axis=(0, 1)), sides.max(axis=(0, 1))
    )
    shifts = np.array([at(across) - layers for across in (-1.5, 0, 1.5)])[:, ::-1]
    lines = (layers - wanted).clip(shifts.min(axis=0), shifts.max(axis=0))
    return correction + np.where(in_paint, lines[0], -lines[1]).clip(-most, most)


def move_gains(paint, light, mask, gains):
    gains = gains[: paint.shape[2]]
    gains = np.where(mask[..., None], gains / np.maximum((paint * gains).max(axis=2, keepdims=True), 1), 1)
    return paint * gains, light / gains


def likelihoods(samples, palette, reach):
    squares = (samples[:, :, None] - palette[:, None]) ** 2
    weights = (squares[:2].sum(axis=0) + reach**2) ** -1.5
    return np.average(np.exp(-squares[2:].sum(axis=0) / 2), axis=1, weights=weights)


def drape(pixels, corner, cover, light, texture, ceiling):
    out = pixels.copy()
    for y, x in np.ndindex(cover.shape):
        row, column = corner[0] + y, corner[1] + x
        new = np.minimum(texture[row % texture.shape[0], column % texture.shape[1]] * light[y, x], ceiling)
        out[row, column] += cover[y, x] * (new - out[row, column])
    return out
