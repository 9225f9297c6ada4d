import numpy as np
import pytest
from click.testing import CliRunner

import fastintrinsic as fi
from fastintrinsic.cli import main
from fastintrinsic.training import paper
from tests import scenes


def test_the_command_rebuilds_the_paper_s_shipped_model(tmp_path):
    arguments = ["train", "--method", "tappen", "-o", str(tmp_path / "m.json"), "--figure", str(tmp_path / "m.png")]
    assert CliRunner().invoke(main, arguments).exit_code == 0
    for rebuilt, shipped in zip(
        fi.load_model(tmp_path / "m.json").classifiers, fi.shipped_model("tappen").classifiers, strict=True
    ):
        assert (rebuilt.features == shipped.features).all()
        np.testing.assert_allclose(rebuilt.thresholds, shipped.thresholds, rtol=1e-6)
    assert (fi.to_srgb(fi.read_image(tmp_path / "m.png").pixels) == fi.shipped_model("tappen").draw()).mean() > 0.99


def test_stumps_beat_the_logistic_baseline_on_fresh_samples():
    fresh = paper.draw_samples(np.random.default_rng(77), 1000, 90)
    stumps, baseline = fi.shipped_model("tappen").classifier(90, 0)[0], fi.shipped_model("logistic-retinex")
    accuracy = np.mean(np.sign(stumps.decision_function(fresh.responses())) == fresh.labels)
    assert accuracy > 0.8
    assert accuracy > 0.08 + np.mean((baseline.k1 * fresh.derivative_sizes() + baseline.k2 > 0) == (fresh.labels < 0))
    assert fi.train_logistic_retinex().k1 == pytest.approx(baseline.k1)


def test_the_refit_finds_that_labels_agree_along_contours(rng):
    a, _, c = paper.refit_compatibility(rng)
    assert a < 0 < a + c


def test_the_paper_s_classifier_learns_from_a_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(paper, "SAMPLES", 300)
    fi.write_image(tmp_path / "shading/a.png", scenes.folds((64, 64)), clip=True)
    fi.write_image(tmp_path / "reflectance/a.png", scenes.paint(scenes.text((64, 80), 30), [0.1] * 3, [0.7] * 3))
    page = scenes.paint(scenes.text((192, 192), 24), [0.2] * 3, [0.8] * 3)
    method = fi.Tappen(model=fi.train_tappen(tmp_path, rounds=5, fit_compatibility=True), color=False, propagate=False)
    assert scenes.share(fi.decompose(scenes.photo(page), method=method).shading, page) < 0.3
