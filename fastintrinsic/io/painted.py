"""Masks and strokes, as people paint them in an editor."""

import os

import numpy as np
from numpy.typing import ArrayLike

from fastintrinsic.checks import Array, PathLike
from fastintrinsic.io.profiles import unit_range
from fastintrinsic.io.read import read_codes

SAME_PAINT = 0.1  # how far a channel may stray within one paint colour
MOST_LABELS = 64
RINGING = 0.06  # how far JPEG takes a mask's black and white from 0 and 1


def read_mask(path: PathLike) -> Array:
    """A painted mask: true where it is light and opaque. On a transparent sheet, any one colour counts."""
    return read_cover(path) > 0.5


def as_mask(mask: ArrayLike | PathLike | None) -> ArrayLike | None:
    """The mask itself, or the one in the file that it names."""
    return read_mask(mask) if isinstance(mask, str | os.PathLike) else mask


def read_cover(path: PathLike) -> Array:
    """The same mask from 0 to 1, with its soft edges."""
    stored = read_codes(path)
    tone = unit_range(stored.codes).mean(axis=2)
    alpha: Array = np.ones((), np.float32) if stored.alpha is None else unit_range(stored.alpha)
    if np.all(alpha >= 0.5):
        darkest, lightest = tone.min(), tone.max()
        cover = (tone - darkest) / (lightest - darkest) if lightest - darkest > 0.1 * lightest else tone > 0
    else:
        painted = tone[alpha >= 0.5]
        black_and_white = np.mean((painted < 0.1) | (painted > 0.9)) > 0.9 if painted.size else False
        cover = np.minimum(alpha, tone) if black_and_white and (painted > 0.9).any() else alpha
    return np.clip((cover - np.float32(RINGING)) / (1 - 2 * RINGING), 0, 1)


def read_labels(path: PathLike) -> Array:
    """Painted strokes as integers: a label for each paint colour, and 0 for the transparent or commonest one.

    Only a stroke's core counts, where it matches its neighbours, so soft brushes and JPEG blur add no labels.
    """
    stored = read_codes(path)
    colors = unit_range(stored.codes)
    if stored.alpha is not None and stored.alpha.min() < stored.alpha.max():
        painted = stored.alpha > stored.alpha.max() / 2
    else:
        ground = np.median(colors[::4, ::4], axis=(0, 1))
        distance = np.abs(colors - ground).max(axis=2)
        if np.mean(distance < SAME_PAINT / 2) < 0.5:
            raise ValueError(
                f"{path}: strokes must lie on a transparent or plain ground; export their layer without the photo"
            )
        painted = distance > SAME_PAINT
    y, x = np.nonzero(painted)
    paints, labels = colors[y, x], np.zeros(painted.shape, np.int32)
    alike = sum(
        (
            np.abs(colors[(y + dy).clip(0, len(colors) - 1), (x + dx).clip(0, colors.shape[1] - 1)] - paints).max(
                axis=1
            )
            < 0.02
        ).astype(int)
        for dy in (-1, 0, 1)
        for dx in (-1, 0, 1)
    )
    free = np.ones(len(paints), bool)
    for label in range(1, MOST_LABELS + 1):
        core = paints[free & (alike >= min(6, np.max(alike, initial=0)))]
        if not len(core):
            return labels
        keys = np.rint(core * 15) @ 16 ** np.arange(core.shape[1])
        paint = np.median(core[keys == np.bincount(keys.astype(int)).argmax()], axis=0)
        matching = free & (np.abs(paints - paint).max(axis=1) < SAME_PAINT)
        labels[y[matching], x[matching]] = label
        free &= ~matching
    raise ValueError(f"{path}: over {MOST_LABELS} paint colours; strokes must be flat colours, without the photo")
