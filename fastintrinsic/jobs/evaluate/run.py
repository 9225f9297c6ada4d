"""Runs every entrant on every example, and chooses among searched settings."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from fastintrinsic.checks import PathLike
from fastintrinsic.io.datasets import Example, open_dataset
from fastintrinsic.jobs.evaluate.entrants import DEFAULT_METHODS, Contender, Entrant, enter, stored_results
from fastintrinsic.jobs.evaluate.report import Panels, Report, thumbnails
from fastintrinsic.jobs.evaluate.scores import PROTOCOLS, score
from fastintrinsic.progress import progress_bar

SHEET_ROWS = 40
Scored = dict[str, list[dict[str, float]]]  # for each image, the scores of each choice of settings


def evaluate(
    folder: PathLike,
    methods: Contender | Iterable[Contender] | Mapping[str, Contender] = DEFAULT_METHODS,
    *,
    results: PathLike | None = None,
    results_linear: bool | None = None,
    search: bool = False,
    progress: bool = False,
    threads: int | None = None,
) -> Report:
    """Score `methods` on the ground truth in `folder`.

    A method is a name, a settings object or a function; a dictionary gives them names of your own. A function
    takes an `Image`, whose alpha is the mask, and returns a `Decomposition`, a reflectance, or (reflectance, shading).

    `results` adds another program's NAME_reflectance and NAME_shading files; a missing layer is the image
    over the other. `search` scores each image with the thresholds that do best on all the others.
    """
    dataset = open_dataset(Path(folder))
    if search and len(dataset.examples) < 2:
        raise ValueError("hold-one-out search needs at least two images")
    entrants = enter(
        methods, None if results is None else stored_results(Path(results), results_linear), search, threads
    )
    scored: dict[str, Scored] = {method: {} for method in entrants}
    sheet: dict[str, Panels] = {}
    skipped = dict(dataset.skipped)
    for name, load in progress_bar(dataset.examples.items(), "images", progress):
        example = load()
        if example.mask is not None and not example.mask.any():
            skipped[name] = "its mask is empty, or its albedo is black"
            continue
        panels = _given_panels(example) if len(sheet) < SHEET_ROWS else None
        for method, entrant in entrants.items():
            try:
                _run(entrant, method, name, example, scored[method], skipped, panels)
            except ValueError as error:
                raise ValueError(f"{name}, with {method}: {error}") from error
        if panels and any(name in images for images in scored.values()):
            sheet[name] = panels

    rows = _rows(entrants, scored, list(dataset.examples))
    if not rows:
        reason = next(iter(skipped.values()), "no method applies to these images, and no results match their names")
        raise ValueError(f"nothing could be scored: {reason}")
    for row in rows:  # only now is it known which of the searched settings to show
        entrant, name = entrants[row["method"]], row["image"]
        if name in sheet and (choice := entrant.choices.index(row["settings"])):
            example = dataset.examples[name]()
            sheet[name][row["method"]] = thumbnails(example.input_mask, *entrant.runners[choice](name, example) or ())
    settings = "thresholds by hold-one-out search" if search else "default settings"
    protocol = "; ".join([*(PROTOCOLS[kind] for kind in dataset.kinds), settings])
    subsets = {title: _rows(entrants, scored, names) for title, names in dataset.subsets.items()}
    return Report(protocol, rows, list(sheet.items()), subsets, skipped)


def _given_panels(example: Example) -> Panels:
    panels = {"input": thumbnails(example.input_mask, example.image)}
    if truth := [layer for layer in (example.reflectance, example.shading) if layer is not None]:
        panels["truth"] = thumbnails(example.mask, *truth)
    return panels


def _run(
    entrant: Entrant,
    method: str,
    name: str,
    example: Example,
    scored: Scored,
    skipped: dict[str, str],
    panels: Panels | None,
) -> None:
    """Add the entrant's scores on one example to `scored`, and what could not be measured to `skipped`."""
    if not scored:
        entrant.runners[0](name, example)  # so that loading and compiling are not timed
    for runner in entrant.runners:
        if (outcome := score(runner, name, example)) is None:
            return
        (scores, unscored), layers = outcome
        if unscored:
            skipped[name] = "; ".join(unscored)
        if not scores:
            return
        scored.setdefault(name, []).append(scores)
        if panels is not None and runner is entrant.runners[0]:
            panels[method] = thumbnails(example.input_mask, *layers)


def _rows(entrants: dict[str, Entrant], scored: dict[str, Scored], names: list[str]) -> list[dict[str, Any]]:
    rows = []
    for name in names:
        for method, entrant in entrants.items():
            if name in scored[method]:
                choice = _held_out_choice(scored[method], name, names) if len(entrant.choices) > 1 else 0
                scores = scored[method][name][choice]
                rows.append({"image": name, "method": method, **scores, "settings": entrant.choices[choice]})
    return rows


def _held_out_choice(scored: Scored, name: str, names: list[str]) -> int:
    """The choice with the least error summed over the others of `names`, or if there are none, over all others."""
    candidates = scored.keys() - {name}
    others = [other for other in names if other in candidates] or sorted(candidates)
    if not others:
        raise ValueError("hold-one-out search needs at least two images that the method applies to")
    errors = [[next(iter(scores.values())) for scores in scored[other]] for other in others]
    return int(np.argmin(np.sum(errors, axis=0)))
