"""The figures on propagation in docs/paper.md. Run `python -m bench.paper`."""

import numpy as np

import fastintrinsic as fi
from fastintrinsic.training import paper
from tests import paper_scenes
from tests.reference import gbp

STAGES = {
    "No propagation": fi.Tappen(propagate=False),
    "As published": fi.Tappen(as_published=True),
    "Default": fi.Tappen(),
}


def scene_errors():
    """Mean LMSE of each stage on 40 scenes of each kind."""
    return {
        name: [paper_scenes.mean_lmse(kind, method, 40, seed=2005) for method in STAGES.values()]
        for name, kind in paper_scenes.KINDS.items()
    }


def refits():
    """a, b and c, as means of five seeds."""
    ways = {
        "One fit to all links": lambda rng: paper.draw_links(rng).fit(),
        "a and b from links that touch paint": paper.refit_compatibility,
    }
    return {name: np.mean([fit(np.random.default_rng(s)) for s in range(5)], axis=0) for name, fit in ways.items()}


def marginal_errors():
    """The mean and the worst of each field's largest error, on 100 strongly coupled fields of 9x13."""
    rng = np.random.default_rng(2005)
    fields = [
        (rng.normal(0, spread, (9, 13)), rng.uniform(0.7, 0.95, (8, 13)), rng.uniform(0.7, 0.95, (9, 12)))
        for spread in [0.2, 0.5] * 50
    ]
    rows = {}
    for name, solver in ("`fi.propagate`", fi.propagate), ("Damped parent-to-child messages", gbp.propagate):
        errors = [np.abs(solver(*field) - gbp.exact_marginals(*field)).max() for field in fields]
        rows[name] = np.mean(errors), np.max(errors)
    return rows


def show(columns, rows, digits):
    print("| |", " | ".join(columns), "|\n|" + " --- |" * (len(columns) + 1))
    for name, values in rows.items():
        print(f"| {name} |", " | ".join(f"{value:.{digits}f}" for value in values), "|")
    print()


if __name__ == "__main__":
    show(list(STAGES), scene_errors(), 4)
    show(["a", "b", "c"], refits(), 2)
    show(["Mean", "Worst"], marginal_errors(), 3)
