"""Calls that are timed in more than one table. They use only names that the first release had too."""

from functools import partial

import numpy as np

import fastintrinsic as fi
from bench.photos import object_mask, photo

FRAMES = 12


def gray(size):
    return photo(size).mean(axis=2, dtype=np.float32) / 255


def derivatives(plane):
    return [np.diff(plane, axis=axis) for axis in (0, 1)]


def pan(size, count):
    """Frames of a camera that moves four pixels in each."""
    height, width = photo(size).shape[:2]
    return (photo((height, width + 4 * count))[:, 4 * k : 4 * k + width].copy() for k in range(count))


def action(size, count):
    """The same, while a large object crosses the picture."""
    for k, frame in enumerate(pan(size, count)):
        shape, paint = (np.roll(part, k * frame.shape[1] // 100, 1) for part in (object_mask(size), photo(size)[::-1]))
        yield np.where(shape[..., None], paint, frame)


SHOTS = {"a pan": pan, "a large moving object": action}


def decompose(size, **options):
    return partial(fi.decompose, photo(size), **options)


def boosted(size, max_pixels):
    return decompose(size, method=fi.Boosted(max_pixels=max_pixels))


def delight(size):
    return partial(fi.delight, photo(size))


def recolor(size, color="#3cb371"):
    return partial(fi.decompose(photo(size)).recolor, object_mask(size), color)


def sequence(size):
    return partial(fi.decompose_sequence, [np.uint8(photo(size) * gain) for gain in np.linspace(0.5, 1, 8)])


def video(size, shot):
    frames = list(SHOTS[shot](size, FRAMES))
    return lambda threads=None: sum(1 for _ in fi.decompose_video(frames, threads=threads))


def stills(size, shot):
    frames = list(SHOTS[shot](size, FRAMES))
    return lambda: sum(1 for _ in map(fi.decompose, frames))


def integrate(size, masked):
    """With an object's mask, or with weights from 1e-4 to 1."""
    changes = derivatives(np.log(gray(size) ** 2.2 + 0.003))
    weights = [np.maximum(1e-4 / (c * c / 4 + 1e-4), 1e-4) for c in changes]
    options = {"mask": object_mask(size)} if masked else {"weights": weights}
    return partial(fi.integrate, *(change * (np.abs(change) < 0.1) for change in changes), **options)


def propagate(field):
    return partial(fi.propagate, *field, tolerance=0)
