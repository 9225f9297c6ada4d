"""Life inside other programs: threads, processes, read-only installs, upgrades."""

import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import fastintrinsic as fi
from fastintrinsic.kernels.runtime import cores, threads
from fastintrinsic.pipeline import decompose as decomposing
from tests import scenes

posix = pytest.mark.skipif(sys.platform != "linux", reason="uses fork, signals or CPU affinity")
BLUR = """
import numpy as np
from fastintrinsic.kernels.imaging.pyramid import halve
print(halve(np.ones((1, 4, 4), "f")).sum())
"""


def python(script, folder=None, **environment):
    return subprocess.run(
        [sys.executable, "-c", script],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=True,
        timeout=200,
    )


@pytest.fixture
def install(tmp_path, monkeypatch):
    """A copy of the package that has never been run."""
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    shutil.copytree(Path(fi.__file__).parent, tmp_path / "fastintrinsic", ignore=shutil.ignore_patterns("__pycache__"))
    return tmp_path


def test_many_threads_at_once(method):
    image = np.tile(scenes.photo(), (2, 2, 1))
    expected = fi.decompose(image, method=method, mask=image[..., 0] > 60).shading
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(lambda _: fi.decompose(image, method=method, mask=image[..., 0] > 60), range(16))
        assert all((result.shading == expected).all() for result in results)


@posix
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_children_of_a_parent_that_used_it(start):
    script = f"""
import multiprocessing, numpy as np, fastintrinsic as fi
image = np.random.default_rng(0).integers(256, size=(400, 400, 3), dtype=np.uint8)
expected = fi.decompose(image).shading
with multiprocessing.get_context("{start}").Pool(2) as pool:
    print(all((result.shading == expected).all() for result in pool.map(fi.decompose, [image] * 2)))
"""
    assert python(script).stdout == "True\n"


@posix
def test_a_fork_waits_for_the_frame_that_is_being_estimated():
    script = """
import os, threading, time
from fastintrinsic.kernels.runtime.ahead import run_ahead
lock, begun = threading.Lock(), threading.Event()
def slow():
    with lock:
        begun.set()
        time.sleep(0.3)
def jobs():
    yield from (int, slow)
    begun.wait()
    yield int
results = run_ahead(jobs(), 2)
next(results)
if not os.fork():
    print(lock.locked(), list(results), flush=True)
    os._exit(0)
os.wait()
print(list(results))
"""
    assert python(script).stdout == "False [None, 0]\n[None, 0]\n"


def test_a_video_goes_on_after_the_main_thread_has_ended():
    script = """
import threading, numpy as np, fastintrinsic as fi
results = fi.decompose_video([np.full((8, 8), 99, np.uint8)] * 7, method="retinex", threads=2)
next(results)
threading.Thread(target=lambda: threading.main_thread().join() or print(len(list(results)))).start()
"""
    assert python(script).stdout == "6\n"


@posix
def test_the_network_s_runtime_starts_without_telemetry(tmp_path):
    script = """
import os, numpy as np, fastintrinsic as fi
before = len(os.listdir("/proc/self/task"))
fi.shipped_model("network").run(np.ones((5, 32, 32), np.float32))
print(len(os.listdir("/proc/self/task")) - before, os.system("printenv ORT_DISABLE_TELEMETRY") != 0)
"""
    assert (
        python(script, HOME=str(tmp_path), XDG_CACHE_HOME=str(tmp_path), OPENBLAS_NUM_THREADS="1").stdout == "0 True\n"
    )
    assert not list(tmp_path.iterdir())


def test_seven_threads_give_one_thread_s_result(method, monkeypatch):
    image = np.tile(scenes.photo(), (4, 5, 1))
    expected = fi.decompose(image, method=method, mask=image[..., 0] > 60, threads=1).shading
    with ThreadPoolExecutor(7) as pool:
        monkeypatch.setattr(threads, "_pool", lambda: pool)
        monkeypatch.setattr(decomposing, "thread_count", lambda _: 7)
        assert (fi.decompose(image, method=method, mask=image[..., 0] > 60).shading == expected).all()


def test_a_processor_without_vector_extensions(tmp_path):
    np.save(tmp_path / "in.npy", scenes.photo())
    script = "import numpy as np, fastintrinsic as fi; np.save('out.npy', fi.decompose(np.load('in.npy')).shading)"
    python(script, tmp_path, NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="")
    assert scenes.spread(np.load(tmp_path / "out.npy"), fi.decompose(scenes.photo()).shading) < 0.005


@posix
def test_affinity_is_honoured_and_no_process_wide_setting_changes(tmp_path, monkeypatch):
    monkeypatch.delenv("OpenImageIO_ROOT", raising=False)  # other tests import it directly
    fi.write_image(tmp_path / "a.jpg", np.tile(scenes.patches(), (3, 3, 1)))
    script = """
import logging, os, threading, numba, numpy as np, PIL.Image
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
def settings():
    return dict(os.environ), np.geterr(), PIL.Image.MAX_IMAGE_PIXELS, numba.config.CACHE_DIR, [*logging.root.handlers]
before = settings()
import fastintrinsic as fi
fi.decompose("a.jpg").save(".", "a")
print(settings() == before, threading.active_count())
"""
    assert python(script, tmp_path).stdout == "True 1\n"


def test_first_runs_together_then_a_cached_run_then_an_upgrade(install):
    with ThreadPoolExecutor(3) as pool:
        first = list(pool.map(lambda _: python(BLUR, install), range(3)))
    assert [run.stdout for run in first] == ["4.0\n"] * 3
    assert any("compiling" in run.stderr for run in first)
    assert python(BLUR, install).stderr == ""
    helpers = install / "fastintrinsic/kernels/runtime/vector.py"
    helpers.write_text(helpers.read_text().replace('"add": ("fadd"', '"add": ("fsub"'))
    assert python(BLUR, install).stdout == "0.0\n"


@pytest.mark.parametrize(
    ("suffix", "damage"),
    [("nbi", lambda data: b""), ("nbc", lambda data: b""), ("nbc", lambda data: data[:900] + bytes(200) + data[1100:])],
    ids=["empty index", "empty code", "changed code"],
)
def test_a_damaged_cache_is_compiled_again(tmp_path, suffix, damage):
    python(BLUR, NUMBA_CACHE_DIR=str(tmp_path))
    for path in tmp_path.rglob(f"*.{suffix}"):
        path.write_bytes(damage(path.read_bytes()))
    again, mended = (python(BLUR, NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert (again.stdout, "compiling" in again.stderr) == ("4.0\n", True)
    assert (mended.stdout, mended.stderr) == ("4.0\n", "")


@pytest.mark.parametrize("name", ["IndexDataCacheFile", "FunctionCache._impl_class.reduce", "Cache._index_key"])
def test_a_rename_in_numba_costs_only_the_cache(tmp_path, name):
    run = python(f"from numba.core import caching; del caching.{name}" + BLUR, NUMBA_CACHE_DIR=str(tmp_path))
    assert run.stdout == "4.0\n"


@pytest.mark.parametrize(
    "change",
    [
        "import numba.core.typed_passes as passes; del passes.NativeLowering",
        "from fastintrinsic.kernels.runtime import compiler; compiler._KernelLibrary._optimize_final_module = None",
        "from fastintrinsic.kernels.runtime import compiler; compiler._OfferToCallers.run_pass = None",
    ],
)
def test_the_stock_compiler_takes_over_from_a_broken_one(tmp_path, change):
    assert python(change + BLUR, NUMBA_CACHE_DIR=str(tmp_path)).stdout == "4.0\n"


def test_this_numba_needs_no_stock_compiler(tmp_path):
    script = "from fastintrinsic.kernels.runtime import compiler; del compiler.Compiler"
    assert python(script + BLUR, NUMBA_CACHE_DIR=str(tmp_path)).stdout == "4.0\n"


@pytest.mark.parametrize(
    ("groups", "files", "quota"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, None),
        ("0::/pod/job", {"pod/cpu.max": "50000 100000", "pod/job/cpu.max": "800000 100000"}, 1),
        ("3:cpu,cpuacct:/docker/1", {"cpu/cpu.cfs_quota_us": "300000", "cpu/cpu.cfs_period_us": "100000"}, 3),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, None),
    ],
)
def test_a_container_s_quota_is_read(tmp_path, groups, files, quota):
    for name, text in {"proc/self/cgroup": groups, **{f"sys/fs/cgroup/{name}": files[name] for name in files}}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert cores.cpu_quota(str(tmp_path)) == quota


@pytest.mark.parametrize(("quota", "variable", "count"), [(None, "", 16), (4, "8", 4), (4, "3", 3), (None, "x", 16)])
def test_the_default_threads_are_the_fewest_that_the_host_allows(monkeypatch, quota, variable, count):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(16), raising=False)
    monkeypatch.setattr(cores, "cpu_quota", lambda: quota)
    monkeypatch.setenv("NUMBA_NUM_THREADS", variable)
    assert (threads.thread_count(None), threads.thread_count(6)) == (count, 6)


def test_with_nowhere_to_keep_a_cache(install):
    # A file in the folder's place stops even the superuser.
    blocked = install / "fastintrinsic/kernels/imaging/__pycache__"
    blocked.touch()
    assert python(BLUR, install, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)).stdout == "4.0\n"


def test_an_interrupted_caller_does_not_leave_its_helpers_waiting():
    script = """
import threading, numpy as np, fastintrinsic as fi
from fastintrinsic.kernels.solver import multigrid
iterate = multigrid.run_steps
def interrupted(seat, *rest):
    if seat[1]:
        return iterate(seat, *rest)
    threading.Event().wait(0.2)
    raise KeyboardInterrupt
multigrid.run_steps = interrupted
try:
    fi.integrate(np.ones((299, 300)), np.ones((300, 299)), mask=np.tri(300))
except KeyboardInterrupt:
    print("stopped")
"""
    assert python(script).stdout == "stopped\n"


def test_the_rehearsal_compiles_only_what_the_command_needs(tmp_path):
    fi.write_image(tmp_path / "a.jpg", np.tile(scenes.patches(), (4, 4, 1)))
    compiled = """
import gc, numba
kernels = [each for each in gc.get_objects() if type(each) is numba.core.registry.CPUDispatcher]
for kernel in kernels:
    for signature in kernel.signatures if kernel.__module__.startswith("fastintrinsic") else ():
        print(kernel.__module__, kernel.__name__, signature)
"""
    rehearsed = python("from fastintrinsic.cli.rehearsal import rehearse; rehearse()" + compiled).stdout
    needed = python("import fastintrinsic as fi; fi.decompose_files('a.jpg', 'out')" + compiled, tmp_path).stdout
    assert rehearsed
    assert set(rehearsed.splitlines()) <= set(needed.splitlines())


@posix
@pytest.mark.parametrize("threads", [1, 2])
def test_a_first_command_shares_its_compiling_and_leaves_no_process_behind(tmp_path, threads):
    script = f"""
import click, gc, os
from fastintrinsic.cli.startup import starting
from fastintrinsic.kernels.runtime import threads
threads.allowed_cores = lambda: 2
def has_child():
    try:
        return os.waitpid(-1, os.WNOHANG) is not None
    except ChildProcessError:
        return False
before = gc.get_threshold()
with click.Context(click.Command("any")):
    with starting({threads}, True):
        print(has_child())
    exec({BLUR!r})
    print(has_child())
print(has_child(), gc.isenabled(), gc.get_threshold() == before)
"""
    run = python(script, NUMBA_CACHE_DIR=str(tmp_path))
    assert run.stdout == f"False\n4.0\n{threads > 1}\nFalse True True\n"


def test_decoding_needs_no_numba():
    assert python("import sys, fastintrinsic.io.decode; print('numba' in sys.modules)").stdout == "False\n"


@pytest.mark.parametrize("entry", ["main", "run"])
def test_a_command_ends_with_its_output_and_status_and_nothing_else(tmp_path, entry):
    Image.fromarray(scenes.photo()).save(tmp_path / "a.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "a.jpg").read_bytes()[:-500])
    fi.decompose_files(tmp_path / "a.jpg", tmp_path / "expected")

    def command(*words):
        script = f"import sys; sys.argv[1:] = {words}; from fastintrinsic import cli; cli.{entry}()"
        return python(script, tmp_path, PYTHONUNBUFFERED="")

    assert command("decompose", "a.jpg", "-q").stderr == ""
    assert (tmp_path / "a_shading.png").read_bytes() == (tmp_path / "expected/a_shading.png").read_bytes()
    assert "a_shading.png" in command("decompose", "a.jpg").stdout
    with pytest.raises(subprocess.CalledProcessError) as failure:
        command("decompose", "cut.jpg", "-q")
    assert failure.value.returncode == 1
    assert "damaged" in failure.value.stderr


def test_help_loads_no_numerical_library():
    script = "import sys; from fastintrinsic.cli import main; main(['--help'], standalone_mode=False); "
    script += "print('numpy' in sys.modules)"
    assert python(script).stdout.endswith("False\n")


@posix
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_a_stopped_batch_leaves_whole_files_and_resumes(tmp_path, stop):
    (tmp_path / "in").mkdir()
    for k in range(24):
        Image.fromarray(np.tile(scenes.photo(), (2, 2, 1))).save(tmp_path / f"in/{k}.jpg")
    command = [sys.executable, "-m", "fastintrinsic", "decompose", "in", "-o", "out", "-q"]
    with subprocess.Popen(
        command, cwd=tmp_path, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as run:
        while run.poll() is None and not list(tmp_path.glob("out/*.png")):
            time.sleep(0.005)
        run.send_signal(getattr(signal, stop))
        assert b"Traceback" not in run.stderr.read()
    done = {path: path.stat().st_ino for path in tmp_path.glob("out/*.png")}
    assert run.returncode != 0
    assert 0 < len(done) < 48
    assert all(fi.read_image(path).pixels.shape == (384, 384, 3) for path in done)
    subprocess.run(command, cwd=tmp_path, check=True)
    assert len(list(tmp_path.glob("out/*.png"))) == 48
    assert all(path.stat().st_ino == inode for path, inode in done.items())
