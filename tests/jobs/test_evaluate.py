import json

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import fastintrinsic as fi
from fastintrinsic.cli import main
from tests import scenes


@pytest.fixture(params=["{name}_{layer}.png", "{layer}/{name}.png"])
def pairs(tmp_path, request):
    for seed, name in enumerate("abc"):
        for layer, pixels in (
            ("albedo", scenes.patches((60, 60), seed)),
            ("shading", scenes.folds((60, 60), seed) / 1.2),
        ):
            fi.write_image(tmp_path / "truth" / request.param.format(name=name, layer=layer), pixels)
    return tmp_path / "truth"


def test_the_command_prints_and_writes_every_score(pairs, tmp_path):
    run = CliRunner().invoke(main, ["evaluate", str(pairs), "-o", str(tmp_path / "out"), "--method", "all"])
    scores = json.loads((tmp_path / "out/scores.json").read_bytes())
    assert run.exit_code == 0
    assert f"{scores['means']['tappen-fused']['lmse']:.4f}" in run.stdout
    assert scores["protocol"] in run.stdout
    assert {row["image"] for row in scores["rows"]} == set("abc")
    assert fi.read_image(tmp_path / "out/contact_sheet.png").pixels.shape[0] == 3 * 176


def test_another_program_s_results_are_scored(pairs, tmp_path):
    fi.write_image(tmp_path / "theirs/a_reflectance.exr", scenes.patches((60, 60), 0) * 3)
    (row,) = fi.evaluate(pairs, [], results=tmp_path / "theirs").rows
    assert (row["image"], row["method"]) == ("a", "results")
    assert row["lmse"] < 1e-6


def test_hold_one_out_uses_the_best_threshold_of_the_other_images(pairs):
    thresholds = np.logspace(-3, 1, 15)
    errors = [[row["lmse"] for row in fi.evaluate(pairs, [fi.Retinex(t, color=False)]).rows] for t in thresholds]
    first = fi.evaluate(pairs, ["retinex-gray"], search=True).rows[0]
    assert first["settings"]["threshold"] == thresholds[np.array(errors)[:, 1:].sum(axis=1).argmin()]


def test_iiw_photos_get_whdr(tmp_path):
    Image.fromarray(np.repeat(np.uint8([[60, 200]]), 20, axis=1).repeat(20, axis=0)).save(tmp_path / "7.png")
    points = [{"id": k, "x": 0.2 + 0.6 * k, "y": 0.5, "opaque": True} for k in range(2)]
    judgements = {
        "intrinsic_points": points,
        "intrinsic_comparisons": [{"point1": 0, "point2": 1, "darker": "1", "darker_score": 1}],
    }
    (tmp_path / "7.json").write_text(json.dumps(judgements), encoding="utf-8-sig")
    assert [row["whdr"] for row in fi.evaluate(tmp_path, ["all-reflectance", "all-shading"]).rows] == [0, 1]


def test_mit_scores_stay_under_their_ceilings(data):
    means = fi.evaluate(data / "mit", ["tappen", "retinex", "retinex-gray", "weiss", "weiss-retinex"]).means()
    assert [mean["images"] for mean in means.values()] == [12, 12, 12, 3, 3]
    assert (np.array([mean["lmse"] for mean in means.values()]) < [0.032, 0.020, 0.030, 0.013, 0.008]).all()


def test_a_folder_without_ground_truth_is_named(tmp_path):
    run = CliRunner().invoke(main, ["evaluate", str(tmp_path), "-o", str(tmp_path / "out")])
    assert (run.exit_code, "no ground truth" in run.output) == (1, True)
