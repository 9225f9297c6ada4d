import json

import numpy as np
import pytest
from click.testing import CliRunner

import fastintrinsic as fi
from fastintrinsic.cli import main
from fastintrinsic.training import paper
from fastintrinsic.training.scenes.camera import photograph
from fastintrinsic.training.scenes.lighting import normals_of
from fastintrinsic.training.scenes.render import KINDS, render_scene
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


@pytest.mark.parametrize("kind", KINDS)
def test_scenes_are_seeded_and_physical(kind):
    scene, again = (render_scene(np.random.default_rng(3), 128, kind) for _ in range(2))
    assert (scene.image == again.image).all()
    assert 0 < scene.reflectance.min() <= scene.reflectance.max() <= 1
    assert scene.shading.min() > 0
    photo = photograph(np.random.default_rng(0), scene, 96)
    assert photo.image.shape == (96, 96, 3)
    assert np.isfinite(photo.image / photo.shading[..., None]).all()


def test_lamps_light_the_surface_that_they_are_given(rng):
    from fastintrinsic.training.scenes.canvas import Canvas
    from fastintrinsic.training.scenes.lighting import Surface, illuminate

    ridges = np.sin(np.arange(64, dtype=np.float32) / 3)[:, None] * np.ones(64, np.float32)
    shading = illuminate(
        Canvas(rng, 64), Surface(ridges, normals_of(ridges), np.full((3, 64, 64), 0.5, np.float32)), True
    )[1]
    assert np.abs(np.diff(shading, axis=0)).mean() > 3 * np.abs(np.diff(shading, axis=1)).mean()


def test_boosted_training_is_repeatable_and_learns_from_a_user_s_truth(tmp_path):
    fi.write_image(tmp_path / "a_albedo.png", scenes.patches())
    fi.write_image(tmp_path / "a_shading.png", scenes.folds() / 1.2)
    run = CliRunner().invoke(
        main, ["train", str(tmp_path), "--scenes", "6", "--threads", "1", "-o", str(tmp_path / "m.json")]
    )
    assert run.exit_code == 0
    assert fi.train_boosted(tmp_path, scenes=6).to_json() == fi.load_model(tmp_path / "m.json").to_json()
    unseen = scenes.photo(scenes.patches(seed=5), scenes.folds(seed=6))
    assert (
        scenes.spread(fi.decompose(unseen, method=fi.Boosted(tmp_path / "m.json")).shading, scenes.folds(seed=6)) < 0.08
    )


@pytest.mark.parametrize("name", ["boosted", "tappen", "logistic-retinex"])
def test_a_model_survives_its_file_and_damage_is_named(tmp_path, name):
    model, path = fi.shipped_model(name), tmp_path / "m.json"
    model.save(path)
    assert fi.load_model(path).to_json() == model.to_json()
    assert path.stat().st_size < 2e6
    text, fields = path.read_text(), json.loads(path.read_text())
    last = list(fields)[-1]
    for damaged, cause in (
        (text[:-20], "truncated"),
        ("[]", "not a fastintrinsic model"),
        (json.dumps(fields | {"version": 99}), "upgrade"),
        (json.dumps(fields | {last: "x"}), "damaged"),
        (json.dumps(fields | {"kind": []}), "damaged"),
        (
            text.replace('"features":[[', '"features":[[9999')
            .replace('"features":[', '"features":[9999,')
            .replace("k1", "k"),
            "damaged",
        ),
    ):
        path.write_text(damaged)
        with pytest.raises(ValueError, match=cause):
            fi.load_model(path)


def test_a_method_refuses_another_s_model():
    with pytest.raises(TypeError, match="needs a boosted model"):
        fi.Boosted(fi.shipped_model("tappen"))
