import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import fastintrinsic as fi
from fastintrinsic.cli import main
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
