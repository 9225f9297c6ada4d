"""This tree against the first release, which is unpacked from git and run in processes of its own."""

import multiprocessing
import subprocess
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from types import SimpleNamespace

import pytest

from bench.speed import inputs, workloads
from bench.speed.clock import seconds
from bench.speed.processes import RELEASE, command, peak_bytes, time_in, unpack_release

PEER = "the first release"
CALLS = [
    ("`decompose`, the default method", "1080p", "decompose", {}),
    ("`decompose`, the default method", "12 MP", "decompose", {}),
    ("`decompose`, boosted", "1080p", "decompose", {"method": "boosted"}),
    ("`decompose`, boosted, both working at 960x540", "1080p", "boosted", {"max_pixels": 960 * 540}),
    ("`decompose` with `tileable`", "1080p", "decompose", {"tileable": True}),
    ("`delight`", "1080p", "delight", {}),
    ("`recolor`, a third of the picture", "1080p", "recolor", {}),
    ("`decompose_sequence`, 8 frames", "1080p", "sequence", {}),
]


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """Its `tree`, the seconds of its `first_run`, which fills its cache, and a function to `run` a workload."""
    tree = tmp_path_factory.mktemp("release")
    try:
        unpack_release(tree)
    except OSError, subprocess.CalledProcessError:
        pytest.skip(f"git cannot find commit {RELEASE}; use a clone with the whole history")
    first_run = seconds(partial(command, "decompose", inputs.jpeg(tree, "256x256"), "-o", tree / "out", tree=tree))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:

        def run(workload, *arguments, **options):
            return process.submit(time_in, tree, workload, arguments, options).result()

        yield SimpleNamespace(tree=tree, first_run=first_run, run=run)


@pytest.fixture
def plain_race(race):
    return partial(race, threaded=False, traced=False)


@pytest.mark.parametrize(("work", "size", "workload", "options"), CALLS, ids=[f"{c[0]}, {c[1]}" for c in CALLS])
def test_call(plain_race, release, work, size, workload, options):
    ours = getattr(workloads, workload)(size, **options)
    plain_race(work, size, ours, {PEER: release.run(workload, size, **options)[0]})


@pytest.mark.parametrize("kind", ["object mask", "weights 1e-4 to 1"])
def test_integrate(plain_race, release, kind):
    arguments = "1080p", kind == "object mask"
    ours, (time, theirs) = workloads.integrate(*arguments), release.run("integrate", *arguments)
    exact = ours(tolerance=2e-5)
    new, old = ((found - exact).std() / exact.std() for found in (ours(), theirs))
    plain_race(f"`integrate`, {kind}, to an error of {new:.0e}", "1080p", ours, {f"{PEER}, to {old:.0e}": time})


def test_propagate(plain_race, release):
    field = inputs.field("256x256")
    plain_race(
        "`propagate`, 200 sweeps", "256x256", workloads.propagate(field), {PEER: release.run("propagate", field)[0]}
    )


@pytest.mark.parametrize("shot", workloads.SHOTS)
def test_frames(plain_race, release, shot):
    stills = {f"{PEER}, as stills": workloads.FRAMES * release.run("decompose", "1080p")[0]}
    plain_race(
        f"`decompose_video`, {workloads.FRAMES} frames of {shot}", "1080p", workloads.video("1080p", shot), stills
    )


def test_video(plain_race, release, tmp_path):
    ours = partial(command, "video", tmp_path / "a.mp4", "-o", tmp_path, "--overwrite")
    theirs = partial(ours, tree=release.tree)
    inputs.movie(tmp_path, "1080p", 3)
    theirs()  # these compile, and each is then timed once
    ours()
    inputs.movie(tmp_path, "1080p", 30)
    plain_race("`fastintrinsic video`, 30 frames of a pan", "1080p", ours, {PEER: seconds(theirs)}, warm=True)


def test_large_file(plain_race, benchmark, release, tmp_path):
    run = partial(command, "decompose", inputs.jpeg(tmp_path, "12 MP"), "--overwrite", "-o")
    # The release skips outputs that are up to date, even with --overwrite, so each of its runs gets a new folder.
    theirs = min(seconds(partial(run, tmp_path / name, tree=release.tree)) for name in ("warm-up", "old"))
    plain_race("`fastintrinsic decompose`", "12 MP", partial(run, tmp_path / "new"), {PEER: theirs})
    new, old = (sum(path.stat().st_size for path in (tmp_path / name).iterdir()) for name in ("new", "old"))
    benchmark.extra_info["work"] += f", with files {new / old:.2f}x as large"


def test_first_run(plain_race, release, tmp_path):
    source, cache = inputs.jpeg(tmp_path, "256x256"), str(tmp_path / "cache")
    ours = partial(command, "decompose", source, "-o", tmp_path, NUMBA_CACHE_DIR=cache)
    plain_race("first run ever, the default method", "256x256", ours, {PEER: release.first_run}, warm=True)


def test_memory(plain_race, benchmark, release, tmp_path):
    run, peaks = (
        partial(peak_bytes, "decompose", inputs.jpeg(tmp_path, (4000, 6000)), "--overwrite", "-o", tmp_path),
        [],
    )
    theirs = seconds(lambda: peaks.append(run(tree=release.tree)))
    plain_race(
        "`fastintrinsic decompose`, whole process", "24 MP", lambda: peaks.append(run()), {PEER: theirs}, warm=True
    )
    benchmark.extra_info.update(memory=peaks[1], peer_memory=peaks[0])
