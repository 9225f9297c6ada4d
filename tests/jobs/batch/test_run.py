import importlib.metadata
import multiprocessing
import os
import signal
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import fastintrinsic as fi
from fastintrinsic.cli import main
from fastintrinsic.io.read import read_codes
from fastintrinsic.jobs.batch import record
from tests import scenes

PHOTO = scenes.photo(scenes.patches((40, 48)))


def save(folder, *names):
    for k, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.roll(PHOTO, k, 1)).save(folder / name)
    return [folder / name for name in names]


def stems(folder):
    return sorted(
        path.relative_to(folder).as_posix().removesuffix("_shading.png") for path in folder.rglob("*_shading.png")
    )


def command(*words):
    return CliRunner().invoke(main, list(map(str, words)))


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def stamps(folder):
    return {path: path.stat().st_ino for path in folder.rglob("*.png")}


def test_folders_are_mirrored_and_names_never_collide(tmp_path):
    save(tmp_path / "in", "a.jpg", "a.png", "a.png.png", "B.png", "b.jpg", "c.png", "sub/c.png", ".hidden/d.png")
    assert not any(outcome.error for outcome in fi.decompose_files(tmp_path / "in", tmp_path / "out"))
    assert stems(tmp_path / "out") == ["B.png", "a.jpg", "a.png", "a.png.png", "b.jpg", "c", "sub/c"]
    files = save(tmp_path, "x/a.png", "y/a.png")
    assert len(fi.decompose_files([*files, files[0]], tmp_path / "files")) == 2
    assert stems(tmp_path / "files") == ["x/a.png", "y/a.png"]


def test_a_rerun_does_only_what_is_missing(tmp_path):
    save(tmp_path, "a.png", "b.png")
    fi.decompose_files(tmp_path, tmp_path)
    (tmp_path / "b_shading.png").unlink()
    before = stamps(tmp_path)
    outcomes = fi.decompose_files(tmp_path, tmp_path)
    assert [(outcome.input.name, outcome.error) for outcome in outcomes] == [("a.png", None), ("b.png", None)]
    assert before.items() < stamps(tmp_path).items()


@pytest.mark.parametrize("change", ["input", "method", "mask"])
def test_outputs_of_other_inputs_or_settings_are_kept_unless_told(tmp_path, change):
    inputs, out = save(tmp_path, "a.png"), tmp_path / "out"
    fi.decompose_files(inputs, out)
    options = {"input": {}, "method": {"method": fi.Boosted(max_pixels=999)}, "mask": {"mask": PHOTO[..., 0] > 80}}[
        change
    ]
    if change == "input":
        Image.fromarray(PHOTO[::-1]).save(inputs[0])
    before = stamps(out)
    assert "--overwrite" in fi.decompose_files(inputs, out, **options)[0].error
    assert stamps(out) == before
    assert fi.decompose_files(inputs, out, overwrite=True, **options)[0].error is None
    assert stamps(out) != before


def test_an_input_is_never_replaced(tmp_path):
    content = save(tmp_path, "a.png", "a_shading.png")[1].read_bytes()
    first, second = fi.decompose_files(tmp_path, tmp_path, overwrite=True)
    assert "also an input" in first.error
    assert second.error is None
    assert (tmp_path / "a_shading.png").read_bytes() == content


def test_the_command_goes_on_past_bad_files_and_sums_them_up(tmp_path):
    save(tmp_path, "in/good.png")
    (tmp_path / "in/bad.png").write_bytes(b"not a picture")
    (tmp_path / "empty").mkdir()
    run = CliRunner().invoke(
        main,
        ["decompose", *(str(tmp_path / name) for name in ("in", "gone.png", "empty")), "-o", str(tmp_path / "out")],
    )
    assert run.exit_code == 1
    for words in "bad.png: not an image", "No such file", "holds no images", "3 of 4 inputs failed", "good_shading.png":
        assert words in run.output
    assert stems(tmp_path / "out") == ["in/good"]


def test_a_dask_cluster_finishes_though_a_worker_is_killed(tmp_path):
    distributed = pytest.importorskip("distributed")
    inputs, out = save(tmp_path / "in", *(f"{k}.png" for k in range(60))), tmp_path / "out"
    local = fi.decompose_files(inputs[-1:], tmp_path / "local")[0]
    cluster = distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0", silence_logs=50
    )
    with cluster, distributed.Client(cluster) as client, ThreadPoolExecutor(1) as background:
        victim = next(iter(client.run(os.getpid).values()))
        batch = background.submit(fi.decompose_files, inputs, out, executor=client.get_executor())
        while not (batch.done() or (out.is_dir() and stems(out))):
            time.sleep(0.005)
        assert len(stems(out)) < 60
        os.kill(victim, signal.SIGKILL)
        outcomes = batch.result(timeout=120)
        run = CliRunner().invoke(
            main, ["decompose", str(inputs[0]), "-o", str(tmp_path / "cli"), "--scheduler", cluster.scheduler_address]
        )
    assert [outcome.error for outcome in outcomes] == [None] * 60
    assert outcomes[-1].outputs[1].read_bytes() == local.outputs[1].read_bytes()
    assert (run.exit_code, stems(tmp_path / "cli")) == (0, ["0"])


def test_overwrite_makes_current_outputs_again(tmp_path):
    inputs, out = save(tmp_path, "a.png"), tmp_path / "out"
    fi.delight_files(inputs, out)
    before = stamps(out)
    assert fi.delight_files(inputs, out, overwrite=True)[0].error is None
    assert stamps(out) != before


@pytest.mark.parametrize("format", ["png", "tif", "exr", "jpg", "psd"])
def test_a_damaged_output_does_not_pass_for_current(tmp_path, format):
    inputs, out = save(tmp_path, "a.png"), tmp_path / "out"
    path = fi.decompose_files(inputs, out, format=format)[0].outputs[-1]
    size = path.stat().st_size
    assert fi.decompose_files(inputs, out, format=format)[0].error is None
    os.truncate(path, size * 9 // 10)
    assert "--overwrite" in fi.decompose_files(inputs, out, format=format)[0].error
    assert fi.decompose_files(inputs, out, format=format, overwrite=True)[0].error is None
    assert path.stat().st_size == size


def test_outputs_of_another_version_or_shipped_model_are_not_current(tmp_path, monkeypatch):
    inputs, out = save(tmp_path, "a.png"), tmp_path / "out"
    fi.decompose_files(inputs, out)
    with monkeypatch.context() as patch:
        patch.setattr(importlib.metadata, "version", lambda name: "99")
        assert "another version" in fi.decompose_files(inputs, out)[0].error
    (tmp_path / "models").mkdir()
    (tmp_path / "models/weights.json").write_text("{}")
    monkeypatch.setattr(record.models, "__file__", str(tmp_path / "models/__init__.py"))
    monkeypatch.setattr(record, "_shipped_models_digest", record._shipped_models_digest.__wrapped__)
    assert "other shipped models" in fi.decompose_files(inputs, out)[0].error


def test_the_command_and_the_function_share_their_defaults(tmp_path):
    inputs = save(tmp_path, "a.png")
    for name, function in ("decompose", fi.decompose_files), ("delight", fi.delight_files):
        assert command(name, *inputs, "-o", tmp_path / name).exit_code == 0
        assert function(inputs, tmp_path / name, tileable=False)[0].error is None


@pytest.mark.parametrize(
    "option", [{"method": "best"}, {"shading": "blue"}, {"format": "doc"}, {"strength": 1}, {"depth": 12}]
)
def test_a_bad_option_fails_the_call(tmp_path, option):
    with pytest.raises((ValueError, TypeError), match=r"best|blue|doc|strength|12"):
        fi.decompose_files(save(tmp_path, "a.png"), tmp_path / "out", **option)


@pytest.mark.parametrize("option", ["--same-light", "--same-material", "--mask"])
def test_strokes_and_masks_are_neither_replaced_nor_decomposed(tmp_path, option):
    photo, strokes = *save(tmp_path, "in/a.png"), tmp_path / "in/a_shading.png"
    Image.fromarray(np.pad(np.ones((10, 18), bool), 15)).save(strokes)
    content = strokes.read_bytes()
    assert "also an input" in command("decompose", photo, option, strokes, "-o", photo.parent, "--overwrite").output
    assert strokes.read_bytes() == content
    for inputs in [photo.parent], [photo, strokes]:
        assert command("decompose", *inputs, option, strokes, "-o", tmp_path / "out").exit_code == 0
        assert stems(tmp_path / "out") == ["a"]


@pytest.mark.skipif(os.name != "posix", reason="makes pipes and links")
def test_odd_entries_are_reported_and_the_rest_is_done(tmp_path, monkeypatch):
    save(tmp_path, "in/z.png", "in/locked/a.png", "in/sub/b.png", "elsewhere/c.png", "beside/d.png")
    links = {"loop.png": "loop.png", "up": "..", "sub/back": "..", "alias": "sub", "linked": "../elsewhere"}
    for name, target in links.items():
        (tmp_path / "in" / name).symlink_to(target)
    for name in "in/pipe_shading.png", "named.png":
        os.mkfifo(tmp_path / name)
    iterdir = Path.iterdir

    def refusing(folder):  # permissions do not stop the superuser
        if folder.name == "locked":
            raise PermissionError(13, "Permission denied", str(folder))
        return iterdir(folder)

    monkeypatch.setattr(Path, "iterdir", refusing)
    outcomes = fi.decompose_files([tmp_path / "in", tmp_path / "named.png"], tmp_path / "out")
    failed = [outcome.input.name for outcome in outcomes if outcome.error]
    assert failed == ["locked", "loop.png", "pipe_shading.png", "named.png"]
    assert stems(tmp_path / "out") == ["in/linked/c", "in/sub/b", "in/z"]
    with pytest.raises(PermissionError):
        fi.evaluate(tmp_path / "in")


def test_a_tile_s_or_a_frame_s_number_stays_last(tmp_path):
    inputs = ["rock.1001.png", "rock.1002.png", "rock.1002.jpg", "shot.7.png", "IMG_1001.png", "at 10.15.32.png"]
    save(tmp_path, *inputs)
    for _ in range(2):  # the second run knows its own outputs
        assert [outcome.error for outcome in fi.delight_files(tmp_path, tmp_path)] == [None] * 6
    assert [name for name in names(tmp_path) if name not in inputs] == [
        "IMG_1001_delit.png",
        "at 10.15.32_delit.png",
        "rock.jpg_delit.1002.png",
        "rock.png_delit.1002.png",
        "rock_delit.1001.png",
        "shot_delit.7.png",
    ]
    (outcome,) = fi.decompose_files(tmp_path / inputs[0], tmp_path / "out")
    assert [path.name for path in outcome.outputs] == ["rock_reflectance.1001.png", "rock_shading.1001.png"]


@dataclass(frozen=True)
class Fatal(fi.Retinex):
    """Ends its process on a picture 8 pixels high, as a crash in a decoder would."""

    def judge(self, picture, explain, threads):
        if picture.planes.shape[1] == 8:
            os._exit(1)
        time.sleep(0.02)
        return super().judge(picture, explain, threads)


def with_a_fatal_file(folder):
    inputs = save(folder, *(f"{k}.png" for k in range(8)))
    Image.fromarray(PHOTO[:8]).save(inputs[2])
    return inputs


@pytest.mark.skipif(os.name != "posix", reason="uses fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_file_that_kills_a_pool_of_processes_fails_alone(tmp_path):
    with ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as pool:
        outcomes = fi.decompose_files(with_a_fatal_file(tmp_path), tmp_path / "out", method=Fatal(), executor=pool)
    assert [outcome.input.name for outcome in outcomes if outcome.error] == ["2.png"]


def test_on_dask_a_fatal_file_fails_alone_and_no_failure_is_replayed(tmp_path):
    distributed = pytest.importorskip("distributed")
    inputs = with_a_fatal_file(tmp_path)
    with pytest.importorskip("dask").config.set({"distributed.scheduler.allowed-failures": 0}):
        cluster = distributed.LocalCluster(
            n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address="127.0.0.1:0", silence_logs=50
        )
    with cluster, distributed.Client(cluster) as client:
        executor = client.get_executor()
        outcomes = fi.decompose_files(inputs, tmp_path / "out", method=Fatal(), executor=executor)
        assert [outcome.input.name for outcome in outcomes if outcome.error] == ["2.png"]
        assert fi.decompose_files(tmp_path / "late.png", tmp_path / "out", executor=executor)[0].error
        assert fi.decompose_files(save(tmp_path, "late.png"), tmp_path / "out", executor=executor)[0].error is None


def test_each_file_gets_a_format_that_holds_it(tmp_path):
    save(tmp_path, "in/plain.png")
    bright = 8 * fi.read_image(tmp_path / "in/plain.png").pixels
    fi.write_image(tmp_path / "in/bright.exr", bright)
    assert command("delight", tmp_path / "in", "--strength", 0, "-o", tmp_path / "out").exit_code == 0
    assert names(tmp_path / "out") == ["bright_delit.exr", "plain_delit.png"]
    assert np.allclose(fi.read_image(tmp_path / "out/bright_delit.exr").pixels, bright)
    clipped, small = fi.delight_files(tmp_path / "in", tmp_path / "small", depth=8)
    assert "would clip" in clipped.error
    assert read_codes(small.outputs[0]).codes.dtype == np.uint8
    assert "other settings" in fi.delight_files(tmp_path / "in/plain.png", tmp_path / "small")[0].error


def test_the_command_sets_the_working_size_and_keeps_tags(tmp_path):
    photo, out = tmp_path / "a.jpg", tmp_path / "out"
    Image.fromarray(PHOTO).save(photo, dpi=(600, 600))
    words = "decompose", photo, "-o", out, "--max-pixels", 500
    assert command(*words, "--method", "boosted").exit_code == 0
    expected = fi.decompose(photo, method=fi.Boosted(max_pixels=500)).reflectance
    assert np.allclose(fi.read_image(out / "a_reflectance.png").pixels, expected, atol=1e-4)
    with Image.open(out / "a_reflectance.png") as saved:
        assert saved.info["dpi"] == pytest.approx((600, 600), abs=0.1)
    assert "does not apply" in command(*words, "--method", "retinex").output
