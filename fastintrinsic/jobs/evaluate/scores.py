"""Which measures an example gets, by what is known of it."""

import functools
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from fastintrinsic import metrics
from fastintrinsic.io.datasets import Example, read_photo
from fastintrinsic.jobs.evaluate.entrants import Layers, Runner

PROTOCOLS = {
    "mit": "MIT Intrinsic Images: linear diffuse.png under its mask; LMSE in 20-pixel windows, on channel means",
    "pairs": "albedo and shading pairs: linear albedo times the channel mean of linear shading; LMSE as for MIT",
    "albedo": "pictures with their albedo: shading without a file is the picture over the albedo; LMSE as for MIT",
    "reference": "photographs with references: CIELAB distance after one gain for each channel, percent of point pairs "
    "ranked otherwise, and the distance when the input is the reference (even); "
    "against a model-labelled reference, as of real rooms, these show agreement with that model, not truth",
    "iiw": "Intrinsic Images in the Wild: WHDR at 10%, on the channel mean of linear reflectance",
    "lights": "one scene under several lights: the mean change of log reflectance, which erasing paint also lowers",
}


class Trial(NamedTuple):
    """One runner on one example."""

    scores: dict[str, float]  # a search minimises the first; empty if no measure had anything to compare
    unscored: list[str]  # why measures are missing


def score(run: Runner, name: str, example: Example) -> tuple[Trial, Layers] | None:
    """The scores and the layers behind them, or None where the runner does not apply."""
    start = time.perf_counter()
    layers = run(next(iter(example.views), name), example)
    seconds = time.perf_counter() - start
    if layers is None:
        return None
    scores, unscored = {}, []
    for key, measure in _measures(run, name, example, layers).items():
        try:
            if (value := measure()) is not None:
                scores[key] = value
        except metrics.NothingToScore as reason:
            unscored.append(f"no {key} score, because {reason}")
    return Trial(scores and scores | {"seconds": seconds}, unscored), layers


def _measures(run: Runner, name: str, example: Example, layers: Layers) -> dict[str, Callable[[], float | None]]:
    truth, mask = example.reflectance, example.mask
    if example.views:
        return {"lights": functools.partial(_lights, run, example, layers)}
    if truth is None:
        return {"whdr": functools.partial(metrics.whdr, layers[0], example.judgements)}
    if example.shading is not None:
        given: dict[str, Any] = {"true_reflectance": truth, "true_shading": example.shading, "mask": mask}
        given |= {"reflectance": layers[0], "shading": layers[1]}
        return {"lmse": functools.partial(metrics.lmse, **given), "si_mse": functools.partial(metrics.si_mse, **given)}

    def even() -> float | None:
        again = run(f"{name}.reference", Example(truth))
        return again and metrics.cielab_distance(again[0], truth, mask=mask)

    return {
        "cielab": functools.partial(metrics.cielab_distance, layers[0], truth, mask=mask),
        "pairs": functools.partial(metrics.pair_disagreement, layers[0], truth, mask=mask),
        "even": even,
    }


def _lights(run: Runner, example: Example, first: Layers) -> float:
    def reflectance(view: str) -> Any:
        if (layers := run(view, read_photo(example.views[view]))) is None:
            raise ValueError(f"there is no result for {view}")
        return layers[0]

    views = enumerate(example.views)
    return metrics.light_variation(reflectance(view) if k else first[0] for k, view in views)
