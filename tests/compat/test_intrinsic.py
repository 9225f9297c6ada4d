import json

import numpy as np
import pytest

from fastintrinsic.compat import intrinsic, poisson
from tests.reference import planes

CALLS = {
    "retinex": lambda g, **more: intrinsic.retinex(
        image=g["image"].mean(axis=2), mask=g["mask"], threshold=0.1, **more
    ),
    "color_retinex": lambda g, **more: intrinsic.color_retinex(
        g["image"], g["mask"], threshold_gray=1.0, threshold_color=0.075, **more
    ),
    "weiss": lambda g, **more: intrinsic.weiss(
        g["image"].mean(axis=2), multi_images=g["multi_images"], mask=g["mask"], **more
    ),
    "weiss_retinex": lambda g, **more: intrinsic.weiss_retinex(
        g["image"].mean(axis=2), g["multi_images"], g["mask"], 0.1, **more
    ),
}


@pytest.fixture(scope="module")
def golden(data):
    with np.load(data / "golden/mit_code.npz") as file:
        return dict(file)


@pytest.fixture
def benchmark_folder(data, tmp_path, monkeypatch):
    (tmp_path / "data").symlink_to(data / "mit")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", CALLS)
def test_layers_match_the_original(golden, name):
    layers = CALLS[name](golden)
    for found, layer in zip(layers, ("shading", "refl"), strict=True):
        expected = golden[f"{name}/{layer}"]
        assert found.dtype == np.float64
        assert np.linalg.norm(
            found * (found * expected).sum() / (found * found).sum() - expected
        ) < 0.01 * np.linalg.norm(expected)
    score = intrinsic.score_image(golden["true_shading"], golden["true_refl"], *layers, golden["mask"])
    assert score == pytest.approx(golden[f"{name}/score"], rel=0.02)


@pytest.mark.parametrize("name", CALLS)
def test_l1_reaches_the_original_s_objective(golden, name):
    image, mask = golden["image"], golden["mask"]
    if name.startswith("weiss"):
        medians = [np.median(np.diff(np.log(golden["multi_images"].clip(3)), axis=axis), axis=2) for axis in (0, 1)]
        targets = [median * (np.abs(median) > (name == "weiss_retinex") * 0.1) for median in medians]
    else:
        targets = planes.retinex_paint(
            *((image, 3, 1, 0.075) if name == "color_retinex" else (image.mean(2, keepdims=True), 3, 0.1, 1))
        )

    def objective(refl):
        logs = np.log(np.where(mask, refl, np.nan))
        return sum(np.nansum(np.abs(np.diff(logs, axis=axis) - targets[axis])) for axis in (0, 1))

    assert objective(CALLS[name](golden, L1=True)[1]) <= objective(golden[f"{name}_L1/refl"])


def test_solve_matches_the_original(golden):
    found = poisson.solve(
        mask=golden["mask"], **{key: golden[f"solve/{key}"] for key in ("t_y", "t_x", "t_y_weights", "t_x_weights")}
    )
    assert (found - golden["solve/result"]).std() < 0.01 * golden["solve/result"].std()


@pytest.mark.usefixtures("benchmark_folder")
def test_scores_match_the_original(data):
    estimators = {
        "retinex": intrinsic.GrayscaleRetinexEstimator(0.3728),
        "color_retinex": intrinsic.ColorRetinexEstimator(1.0, 0.075),
        "weiss": intrinsic.WeissEstimator(),
        "weiss_retinex": intrinsic.WeissRetinexEstimator(),
    }
    for tag, scores in json.loads((data / "golden/mit_scores.json").read_bytes()).items():
        shading, refl, mask = (intrinsic.load_object(tag, name) for name in ("shading", "reflectance", "mask"))
        for name, expected in scores.items():
            layers = estimators[name].estimate_shading_refl(*estimators[name].get_input(tag))
            assert intrinsic.score_image(shading, refl.mean(axis=2), *layers, mask) == pytest.approx(expected, rel=0.02)


def test_every_choice_builds_its_estimator():
    names = "Baseline", "GrayscaleRetinex", "ColorRetinex", "Weiss", "WeissRetinex"
    kinds = [getattr(intrinsic, f"{name}Estimator") for name in names]
    assert [len([kind(**choice, L1=True) for choice in kind.param_choices()]) for kind in kinds] == [2, 15, 25, 1, 15]


@pytest.mark.parametrize("solve", [poisson.solve, poisson.solve_L1])
def test_gradients_of_integer_pixels_integrate_back(rng, solve):
    image = rng.integers(256, size=(9, 12), dtype=np.uint8)
    assert np.ptp(solve(*poisson.get_gradients(image), np.ones((9, 12), int)) - image) < 1e-2


def test_projections_add_up(rng):
    changes = rng.normal(size=(4, 5, 3))
    np.testing.assert_allclose(intrinsic.project_gray(changes) + intrinsic.project_chromaticity(changes), changes)
    np.testing.assert_allclose(intrinsic.project_chromaticity(changes).sum(axis=2), 0, atol=1e-12)


def test_an_image_from_zero_to_one_is_refused(rng):
    with pytest.raises(ValueError, match="0 to 255"):
        intrinsic.retinex(rng.random((8, 8)), np.ones((8, 8)), 0.1)
