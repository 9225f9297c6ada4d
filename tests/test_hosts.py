"""Life inside other programs: threads, processes and signals."""

import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import fastintrinsic as fi
from fastintrinsic.kernels.runtime import threads
from fastintrinsic.pipeline import decompose as decomposing
from tests import scenes
from tests.processes import posix, python


def test_many_threads_at_once(method):
    image = np.tile(scenes.photo(), (2, 2, 1))
    expected = fi.decompose(image, method=method, mask=image[..., 0] > 60).shading
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(lambda _: fi.decompose(image, method=method, mask=image[..., 0] > 60), range(16))
        assert all((result.shading == expected).all() for result in results)


@posix
@pytest.mark.parametrize("start", ["fork", "spawn", "forkserver"])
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
