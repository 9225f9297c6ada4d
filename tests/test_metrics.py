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


def test_a_mask_outside_every_window_is_an_error(rng):
    given, mask = layers(rng), np.zeros((47, 63), bool)
    mask[42:] = True
    with pytest.raises(fi.metrics.NothingToScore, match="no whole window"):
        fi.metrics.lmse(**given, mask=mask)
    with pytest.raises(ValueError, match="no whole window"):
        intrinsic.score_image(*given.values(), mask)


def test_cielab_distance_forgives_one_gain_for_each_channel_and_what_the_mask_hides():
    reference, mask = np.full((120, 240, 3), 0.184187), np.ones((120, 240), bool)  # L* is 50
    estimate = reference.copy()
    estimate[:, :60] = 1  # 100
    assert fi.metrics.cielab_distance(estimate * [0.5, 2, 3], reference) == pytest.approx(50 / 4, abs=0.03)
    estimate[:, :60] = 1, 0, 0  # L*a*b* is 53.24, 80.09, 67.20
    assert fi.metrics.cielab_distance(estimate, reference) == pytest.approx(104.6 / 4, abs=0.01)
    estimate[:, :60], mask[:, :60] = np.nan, False
    assert fi.metrics.cielab_distance(estimate, reference, mask=mask) == 0
    with pytest.raises(ValueError, match="NaN"):
        fi.metrics.cielab_distance(estimate, reference)
    with pytest.raises(TypeError, match="linear floats"):
        fi.metrics.cielab_distance(reference, fi.to_srgb(reference))


def test_pairs_are_judged_by_their_order_alone(rng):
    reference = np.tile(np.repeat([0.2, 0.8], 80), (120, 1))
    assert fi.metrics.pair_disagreement(5 * reference**2, reference) == 0
    flat = fi.metrics.pair_disagreement(np.ones_like(reference), reference)
    assert 3 < flat == fi.metrics.pair_disagreement(1 - reference, reference) < 10  # those across the edge
    with pytest.raises(fi.metrics.NothingToScore):
        fi.metrics.pair_disagreement(reference, rng.random((120, 160)) ** 8)


def test_light_variation_sees_a_shadow_but_not_the_exposure():
    paint = np.full((80, 160, 3), 0.5)
    shadowed = paint.copy()
    shadowed[:, :40] /= np.e
    assert fi.metrics.light_variation([paint, paint * [1, 2, 3]]) == pytest.approx(0, abs=1e-9)
    assert fi.metrics.light_variation([paint, 2 * paint, shadowed]) == pytest.approx(1 / 4 / 3, rel=1e-3)
