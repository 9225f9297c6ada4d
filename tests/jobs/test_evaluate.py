import json

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import fastintrinsic as fi
from fastintrinsic.cli import main
from fastintrinsic.io.datasets import MIT_STANDARD, open_dataset
from tests import scenes

SHAPE = (40, 48)
PAINT, LIGHT = scenes.patches(SHAPE), scenes.folds(SHAPE) / 1.2
PICTURE = PAINT * np.atleast_3d(LIGHT)


def write(folder, files):
    for name, pixels in files.items():
        fi.write_image(folder / name, pixels)
    return folder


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
    fi.write_image(tmp_path / "1.png", PAINT)
    (tmp_path / "1.json").write_text(json.dumps(judgements | {"intrinsic_comparisons": []}))
    report = fi.evaluate(tmp_path, ["all-reflectance", "all-shading"])
    assert [(row["image"], row["whdr"]) for row in report.rows] == [("7", 0), ("7", 1)]
    assert "skipped: 1: no whdr score" in report.table()


def test_mit_scores_stay_under_their_ceilings(data):
    means = fi.evaluate(data / "mit", ["tappen", "retinex", "retinex-gray", "weiss", "weiss-retinex"]).means()
    assert [mean["images"] for mean in means.values()] == [12, 12, 12, 3, 3]
    assert (np.array([mean["lmse"] for mean in means.values()]) < [0.032, 0.020, 0.030, 0.013, 0.008]).all()


def test_a_folder_without_ground_truth_is_named(tmp_path):
    write(tmp_path, {"a.png": PICTURE, "b.png": PICTURE})
    run = CliRunner().invoke(main, ["evaluate", str(tmp_path), "-o", str(tmp_path / "out")])
    assert (run.exit_code, "no ground truth" in run.output) == (1, True)


def test_every_entrant_keeps_its_own_name_and_score(pairs):
    settings = [fi.Retinex(threshold=0.001), fi.Retinex(threshold=0.9)]
    means = fi.evaluate(pairs, [*settings, settings[0], lambda image: image, lambda image: fi.decompose(image)]).means()
    low, high = "custom-retinex(threshold=0.001)", "custom-retinex(threshold=0.9)"
    assert list(means) == [low, high, f"{low}-2", "custom", "custom-2"]
    alone = [fi.evaluate(pairs, method).means()["custom-retinex"]["lmse"] for method in settings]
    assert [means[low]["lmse"], means[high]["lmse"]] == alone
    assert alone[0] != alone[1]


def test_a_function_may_answer_in_any_form_and_work_in_place(tmp_path):
    def in_place(image):
        image.pixels[:] = PAINT
        return image

    write(tmp_path, {"a.exr": PICTURE, "a_albedo.exr": PAINT})
    methods = {
        "in place": in_place,
        "array": lambda image: 2 * PAINT,
        "pair": lambda image: (PAINT, LIGHT),
        "codes": lambda image: fi.to_srgb(PAINT),
        "result": lambda image: fi.decompose(image, method="retinex"),
        "named": "retinex",
        "wrong": lambda image: image,
    }
    errors = [mean["lmse"] for mean in fi.evaluate(tmp_path, methods).means().values()]
    assert max(errors[:4]) < 1e-4 < errors[6]
    assert errors[4] == errors[5]
    with pytest.raises(ValueError, match="a, with custom: reflectance must have shape"):
        fi.evaluate(tmp_path, lambda image: PAINT[1:])
    with pytest.raises(TypeError, match="must return"):
        fi.evaluate(tmp_path, lambda image: None)


@pytest.mark.parametrize(
    "layout",
    [
        ("a.tif", "a_albedo.exr", "a_mask.png"),
        ("a.input.exr", "a.reflectance.exr", "a.mask.png"),
        ("images/a.exr", "albedo/a.exr", "masks/a.png"),
        ("a/image.exr", "a/albedo.exr", "a/mask.png"),
    ],
)
def test_a_picture_and_its_albedo_are_enough(tmp_path, layout):
    paint, mask = PAINT.copy(), np.tri(*SHAPE, 20)
    paint[:4, :4] = 0
    write(tmp_path, dict(zip(layout, (PICTURE, paint, mask), strict=True)))
    example = open_dataset(tmp_path).examples["a"]()
    assert np.allclose([example.image, example.reflectance], [PICTURE, paint], atol=1e-6)
    assert (example.mask == (mask > 0) & (paint[..., 0] > 0)).all()
    assert np.allclose(example.shading[example.mask], np.squeeze(LIGHT)[example.mask], atol=1e-5)


def test_sintel_as_it_is_downloaded(tmp_path):
    files = {f"training/albedo_noshadingtextures/{scene}/frame_0001.png": PAINT for scene in ("alley_1", "cave_4")}
    files |= {"training/shading/alley_1/out_0001.png": LIGHT, "training/albedo/alley_1/frame_0001.png": PAINT[::-1]}
    report = fi.evaluate(write(tmp_path, files), lambda image: (PAINT, LIGHT))
    assert [(row["image"], row["lmse"] < 1e-6) for row in report.rows] == [("training/alley_1/frame_0001", True)]
    assert list(report.skipped) == ["training/albedo_noshadingtextures/cave_4/frame_0001"]


def mit_object(folder, seed=0, mask=np.ones((24, 24))):  # noqa: B008
    paint, light = scenes.patches((24, 24), seed), scenes.folds((24, 24), seed) / 1.2
    image = paint * np.atleast_3d(light)
    write(folder, {"diffuse.png": image, "reflectance.png": paint, "shading.png": light, "mask.png": mask})


def test_the_full_mit_set_also_gives_the_standard_sixteen(tmp_path):
    for seed, name in enumerate(MIT_STANDARD):
        mit_object(tmp_path / name, seed)
    alone = fi.evaluate(tmp_path, "retinex-gray", search=True).means()["retinex-gray"]
    for seed, name in enumerate(["apple", "pear", "phone", "potato"], 16):
        mit_object(tmp_path / name, seed)
    report = fi.evaluate(tmp_path, "retinex-gray", search=True)
    standard = json.loads(report.save(tmp_path / "out")[0].read_bytes())["subsets"]["standard 16"]["retinex-gray"]
    assert (standard["images"], standard["lmse"]) == (16, alone["lmse"])
    assert "mean of 20  " in report.table()
    assert "mean of 16 (standard 16)" in report.table()


def test_no_example_is_lost_to_its_name_and_none_without_truth_stops_the_run(tmp_path):
    corner = np.zeros((24, 24))
    corner[21:, 21:] = 1
    for name in "day/cup", "night/cup":
        mit_object(tmp_path / name)
    mit_object(tmp_path / "corner", mask=corner)
    mit_object(tmp_path / "empty", mask=0 * corner)
    report = fi.evaluate(tmp_path, "all-shading")
    assert [row["image"] for row in report.rows if "lmse" in row] == ["day/cup/diffuse.png", "night/cup/diffuse.png"]
    assert list(report.skipped) == ["corner", "empty"]
    assert np.isfinite(list(report.means()["all-shading"].values())).all()


def test_references_and_lit_scenes_and_a_batch_s_results_on_them(tmp_path):
    files = {"pages/1.input.png": PICTURE, "pages/1.reference.png": PAINT, "pages/1.mask.png": np.tri(*SHAPE, 20)}
    truth = write(tmp_path / "truth", files | {"lights/0.png": PICTURE, "lights/1.png": PAINT})
    fi.decompose_files(truth, tmp_path / "out", method="retinex", format="exr")
    report = fi.evaluate(truth, ["retinex", "all-reflectance"], results=tmp_path / "out")
    page, lights = report.means("pages"), report.means("lights")
    estimate = fi.decompose(truth / "pages/1.input.png", method="retinex").reflectance  # the mask only scores
    distance = fi.metrics.cielab_distance(estimate, PAINT, mask=np.tri(*SHAPE, 20))
    assert page["retinex"]["cielab"] == pytest.approx(distance, rel=1e-3)
    assert page["all-reflectance"]["even"] == pytest.approx(0, abs=1e-6)
    assert lights["all-reflectance"]["lights"] == pytest.approx(fi.metrics.light_variation([PICTURE, PAINT]), rel=1e-3)
    for means in page, lights:
        assert means["results"] | {"seconds": 0} == pytest.approx(means["retinex"] | {"seconds": 0}, rel=1e-4)
    assert "model-labelled" in report.protocol


def test_doing_nothing_scores_as_an_implementation_on_opencv_does(data):
    for folder, key, score in ("renders", "cielab", 17.3415), ("lights", "lights", 0.2909):
        means = fi.evaluate(data / "real" / folder, "all-reflectance").means()
        assert means["all-reflectance"][key] == pytest.approx(score, rel=1e-3)
    room = (fi.read_image(data / f"real/rooms/1.{name}.jpg").pixels for name in ("input", "reference"))
    assert fi.metrics.pair_disagreement(*room) == pytest.approx(46.658, rel=1e-3)


def test_the_command_finds_each_model_s_method(pairs, tmp_path):
    words = ["evaluate", str(pairs), "-o", str(tmp_path / "out")]
    for name in "tappen", "logistic-retinex":
        fi.shipped_model(name).save(tmp_path / name)
        words += ["--model", str(tmp_path / name)]
    assert CliRunner().invoke(main, words).exit_code == 0
    means = json.loads((tmp_path / "out/scores.json").read_bytes())["means"]
    assert [name.partition("=")[0] for name in means] == ["custom-tappen(model"] * 2
