"""The colour of the light, as a function of its strength.

A surface is lit by a mixture, such as sun and sky or a lamp and the room, and its shading tells how much
of each it gets. So wherever shading changes and paint does not, chromaticity shows the light's.
"""

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.methods.base import WorkingImage
from fastintrinsic.pipeline.shading import coarse_view

MOST_PIXELS = 10_000
LAGS = (2, 5)
FLOOR = 2e-3
# Log colour directions: warm against cool, and green against magenta, along which lights differ less.
AXES = np.array([[1, 0, -1], [-1, 2, -1]], np.float32) / np.sqrt([[2], [6]], dtype=np.float32)
RIDGES = (3e-4, 1e-3)


def add_tint(log_shading: Array, picture: WorkingImage) -> Array:
    """Three planes of log shading from one. The strongest light counts as white."""
    colors, shading, known = coarse_view(picture, log_shading, MOST_PIXELS)
    logs = np.log(colors + FLOOR)
    darkest, brightest = np.percentile(shading[known], [2, 95]).tolist()
    span = max(brightest - darkest, 1e-3)

    def depth(values: Array) -> Array:
        return np.clip((brightest - values) * (1 / span), 0, 1)

    fields = np.stack(
        [
            depth(shading),
            depth(shading) ** 2,
            *np.einsum("ac,cyx->ayx", AXES, logs),
            shading,
            logs.mean(axis=0) - shading,
        ]
    )
    trust = known * colors.min(axis=0) / (colors.min(axis=0) + 2 * FLOOR)
    cuts = [cut for lag in LAGS for cut in ((np.s_[lag:, :], np.s_[:-lag, :]), (np.s_[:, lag:], np.s_[:, :-lag]))]
    changes = np.hstack([(fields[:, *a] - fields[:, *b]).reshape(len(fields), -1) for a, b in cuts])
    weights = np.hstack([(trust[a] * trust[b]).ravel() for a, b in cuts])
    linear, square = (AXES.T @ _fit(changes, weights)).T.astype(np.float32)[..., None, None]
    deep = depth(log_shading)
    return log_shading + deep * (linear + square * deep)


def neutralise(planes: Array, inside: Array) -> None:
    """Take the mean tint out of three planes of log shading, in place. Light counts by how bright it looks."""
    step = 1 + int(inside.size**0.5) // 96
    known = planes[:, ::step, ::step].reshape(3, -1).compress(inside[::step, ::step].ravel(), axis=1)
    known = known if known.size else planes[:, inside]
    level = known.mean(axis=0)
    weights = np.exp((level - level.max()) / 2)
    planes -= ((known - level) * weights).sum(axis=1)[:, None, None] / weights.sum()


def _fit(changes: Array, weights: Array) -> Array:
    """Robust regression of the two chromaticity changes on the two powers of depth, as (axis, power)."""
    inputs, chroma, light, paint = changes[:2], changes[2:4], changes[4], changes[5]
    whole = weights.sum() + 1e-9
    weights = weights * light**2 / (light**2 + paint**2 + 1e-6)
    coefficients = np.zeros((2, 2), np.float32)
    for tolerance in 0.5, 0.3, 0.2, 0.15:  # of chromaticity against shading; what strays further is paint
        misfit = ((chroma - np.einsum("ap,pn", coefficients, inputs)) ** 2).sum(axis=0)
        scaled = inputs * (weights / (whole * (1 + misfit / (0.02 + tolerance * np.abs(light)) ** 2) ** 2))
        moments, targets = np.einsum("pn,qn", scaled, inputs), np.einsum("an,pn", chroma, scaled)
        coefficients = np.array(
            [
                np.linalg.solve(moments + ridge * np.eye(2), target)
                for ridge, target in zip(RIDGES, targets, strict=True)
            ]
        )
    return coefficients
