import numpy as np
import pytest

import fastintrinsic as fi
from fastintrinsic.compat import intrinsic


def layers(rng):
    return {name: rng.random((47, 63)) + 0.1 for name in ("true_reflectance", "true_shading", "reflectance", "shading")}


def test_lmse_is_the_sum_over_windows(rng):
    given, mask = layers(rng), rng.random((47, 63)) < 0.8
    errors = []
    for name in "reflectance", "shading":
        truth, estimate = given[f"true_{name}"] * mask, given[name] * mask
        windows = [np.s_[y : y + 20, x : x + 20] for y in range(0, 28, 10) for x in range(0, 44, 10)]
        misfit = sum(np.linalg.lstsq(estimate[w].reshape(-1, 1), truth[w].ravel())[1][0] for w in windows)
        errors.append(misfit / sum((truth[w] ** 2).sum() for w in windows))
    assert fi.metrics.lmse(**given, mask=mask) == pytest.approx(np.mean(errors))


@pytest.mark.parametrize("metric", [fi.metrics.lmse, fi.metrics.si_mse])
def test_scale_and_channels_do_not_matter(rng, metric):
    given = layers(rng)
    assert metric(**given | {"shading": np.dstack([given["shading"] * 1e-9] * 3)}) == pytest.approx(metric(**given))
    assert metric(**given | {"shading": 3 * given["true_shading"], "reflectance": given["true_reflectance"]}) < 1e-12
    with pytest.raises(ValueError, match="shading must have shape"):
        metric(**given | {"shading": np.ones((3, 3))})


def test_only_si_mse_sees_slow_drift():
    flat = np.ones((20, 400))
    given = {
        "true_reflectance": flat,
        "true_shading": flat,
        "reflectance": flat,
        "shading": flat * np.linspace(1, 3, 400),
    }
    assert fi.metrics.si_mse(**given) == pytest.approx(1 / 26, rel=0.01)
    assert fi.metrics.lmse(**given) < 2e-4


def test_an_estimate_without_energy_gets_no_scale():
    assert intrinsic.ssq_error(np.ones((2, 2)), np.full((2, 2), 1e-4), np.ones((2, 2))) == 4


def test_whdr_weighs_disagreements_and_skips_what_is_unusable():
    points = [{"id": k, "x": k / 3, "y": 0.5, "opaque": k < 3} for k in range(4)]
    comparisons = [
        {"point1": a, "point2": b, "darker": darker, "darker_score": score}
        for a, b, darker, score in [
            (0, 1, "E", 1),
            (0, 2, "1", 2),
            (2, 1, "1", 1),
            (0, 3, "2", 9),
            (0, 1, None, 9),
            (0, 1, "1", None),
        ]
    ]
    reflectance = np.array([[0.5, 0.54, 0.9, 0.9]])
    assert fi.metrics.whdr(reflectance, {"intrinsic_points": points, "intrinsic_comparisons": comparisons}) == 0.25
    with pytest.raises(ValueError, match="format"):
        fi.metrics.whdr(reflectance, {})
