"""Scenes like the paper's figures, lit from the top. Each function gives reflectance and shading."""

import numpy as np

import fastintrinsic as fi
from fastintrinsic.training import paper_examples
from tests import scenes
from tests.reference.planes import decode

SHAPE = 128, 128


def _inked(rng, cover):
    """Coloured or grey paint on a pale ground."""
    ink = rng.uniform(0.05, 0.8, 3) if rng.random() < 0.5 else np.full(3, rng.uniform(0.05, 0.5))
    return scenes.paint(cover, ink, [0.8] * 3)


def pillow(rng):
    strokes = scenes.smooth(np.abs(scenes.noise(SHAPE, 10, rng)) < 0.12, 0.7)
    return _inked(rng, strokes), 0.8 * scenes.folds(SHAPE, rng)


def graffiti(rng):
    letters = scenes.text(SHAPE, int(rng.integers(24, 48)), int(rng.integers(2)))
    return _inked(rng, letters), 0.8 * scenes.lit(4 * scenes.noise(SHAPE, 4, rng))


def toy(rng):
    return scenes.patches(SHAPE, int(rng.integers(1 << 30))), 0.8 * scenes.lit(5 * scenes.noise(SHAPE, 4, rng))


def training_product(rng):
    """One of the paper's reflectance examples times one of its shading examples."""
    paint, light = (
        decode(0.15 + 0.85 * rng.choice(list(recipes), p=list(recipes.values()))(rng, 90))
        for recipes in (paper_examples.REFLECTANCE, paper_examples.SHADING)
    )
    return paint[..., None] * np.ones(3), light


KINDS = {
    "Strokes on soft folds": pillow,
    "Letters on a rough wall": graffiti,
    "Coloured patches on lumps": toy,
    "Products of training examples": training_product,
}


def mean_lmse(kind, method, count, seed):
    rng, errors = np.random.default_rng(seed), []
    for _ in range(count):
        reflectance, shading = kind(rng)
        result = fi.decompose(scenes.photo(reflectance, shading), method=method)
        truth = {"true_reflectance": reflectance, "true_shading": shading}
        errors.append(fi.metrics.lmse(**truth, reflectance=result.reflectance, shading=result.shading))
    return np.mean(errors)
