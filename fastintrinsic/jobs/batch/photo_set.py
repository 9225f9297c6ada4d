"""One scale for pictures that were taken with one exposure, under one light."""

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.jobs.batch.survey import DARK, Survey

WELL_LIT = 50, 90  # percentiles of the light's strength. Shadows lie below them, and highlights above


def shared_gains(surveys: dict[int, Survey], scaled_to_white: bool) -> dict[int, Array]:
    """Gains on each picture's paint, so that its well-lit parts have the same light as the others'.

    That is the light of the pictures with a card, if any. Otherwise it is the median one, or, for paint that was
    `scaled_to_white`, the strongest, so that none passes white.
    """
    lights = {key: light for key, survey in surveys.items() if (light := _light(survey)) is not None}
    if not lights:
        return {}
    if known := [light for key, light in lights.items() if surveys[key].carded]:
        gains = {key: light / np.median(known, axis=0) for key, light in lights.items()}
    else:
        strengths = [light.mean() for light in lights.values()]
        common = max(strengths) if scaled_to_white else np.median(strengths)
        gains = {key: np.full(3, light.mean() / common) for key, light in lights.items()}
    return {key: gain.astype(np.float32).reshape(3, 1, 1) for key, gain in gains.items()}


def _light(survey: Survey) -> Array | None:
    cells = survey.cells.reshape(7, -1)
    cells = cells[:, (cells[-1] > cells[-1].max() / 2) & (cells[:3].max(axis=0) > 2 * DARK)]
    if not cells.size:
        return None
    light = cells[:3] / cells[3:6]
    strength = cells[:3].sum(axis=0) / cells[3:6].sum(axis=0)
    low, high = np.percentile(strength, WELL_LIT, method="nearest")
    return np.median(light[:, (low <= strength) & (strength <= high)], axis=1)
