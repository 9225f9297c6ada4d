"""Whole commands, each in a process of its own."""

import os
import subprocess
import sys
import tempfile
from functools import partial

import numpy as np
import pytest
from PIL import Image

import fastintrinsic as fi
from bench.photos import photo
from fastintrinsic.kernels.runtime.threads import thread_count

IMPORTS = {
    "importing Numba and SciPy": partial(subprocess.run, [sys.executable, "-c", "import numba, scipy.fft"], check=True)
}
DECODE_AND_WRITE = """
import cv2, numpy as np, sys
cv2.imread(sys.argv[1])
for name in "reflectance", "shading":
    cv2.imwrite(f"{sys.argv[2]}/plain_{name}.png", np.load(f"{sys.argv[2]}/{name}.npy"))
"""


def command(*arguments, **environment):
    subprocess.run(
        [sys.executable, "-m", "fastintrinsic", *map(str, arguments)],
        check=True,
        capture_output=True,
        env=os.environ | environment,
    )


def jpeg(folder, size):
    Image.fromarray(photo(size)).save(folder / "a.jpg", quality=92)
    return folder / "a.jpg"


def test_help(race):
    race("`--help`", "", partial(command, "--help"), IMPORTS, threaded=False, traced=False)


@pytest.mark.parametrize("size", ["256x256", "1080p", "12 MP"])
@pytest.mark.parametrize("job", ["decompose", "delight"])
def test_one_file(race, tmp_path, job, size):
    source, rivals = jpeg(tmp_path, size), IMPORTS if size == "256x256" else {}
    if (job, size) == ("decompose", "12 MP"):
        import cv2

        for name, path in zip(
            ("reflectance", "shading"), fi.decompose(source).save(tmp_path, "known").paths, strict=True
        ):
            np.save(tmp_path / f"{name}.npy", cv2.imread(str(path), cv2.IMREAD_UNCHANGED))
        script = partial(subprocess.run, [sys.executable, "-c", DECODE_AND_WRITE, source, tmp_path], check=True)
        rivals = {"OpenCV decoding it and writing the same two files": script}
    race(
        f"`fastintrinsic {job}`",
        size,
        lambda: command(job, source, "-o", tempfile.mkdtemp(dir=tmp_path)),
        rivals,
        threaded=False,
        traced=False,
    )


@pytest.mark.parametrize("method", ["network", "tappen"])
def test_first_run(benchmark, tmp_path, method):
    benchmark.extra_info.update(work=f"first run ever, {method}", size="256x256")
    arguments = "decompose", jpeg(tmp_path, "256x256"), "--method", method, "-o", tmp_path
    benchmark.pedantic(command, arguments, {"NUMBA_CACHE_DIR": str(tmp_path / "cache")})


def test_video(race, tmp_path):
    import av

    with av.open(tmp_path / "a.mp4", "w") as file:
        stream = file.add_stream("libx264", 30, width=1920, height=1080)
        for k in range(30):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(photo((1080, 2100))[:, 4 * k : 4 * k + 1920].copy())))
        file.mux(stream.encode())
    ours = partial(command, "video", tmp_path / "a.mp4", "-o", tmp_path, "--overwrite")
    race("`fastintrinsic video`, 30 frames", "1080p", ours, threaded=False, traced=False)


def test_evaluate(race, tmp_path):
    for k in range(4):
        for name in f"{k}.png", f"{k}_albedo.png":
            fi.write_image(tmp_path / "truth" / name, np.float32(np.roll(photo("512x512"), 9 * k, 1) / 255) ** 2)
    ours = partial(command, "evaluate", tmp_path / "truth", "-o", tmp_path / "out", "--overwrite")
    race("`fastintrinsic evaluate`, 4 pictures, 6 methods", "512x512", ours, threaded=False, traced=False)


def test_batch(benchmark, tmp_path):
    """The ideal is one thread's time for a tenth of the files, times ten, over the number of cores."""
    import time

    (tmp_path / "in").mkdir()
    paths = [tmp_path / f"in/{k}.jpg" for k in range(60)]
    for k, path in enumerate(paths):
        Image.fromarray(np.roll(photo("1000x1000"), 5 * k, 1)).save(path, quality=92)
    fi.decompose(paths[0]).save(tmp_path, "warm")
    start = time.perf_counter()
    for path in paths[::10]:
        fi.decompose(path, threads=1).save(tmp_path / "plain", path.stem, threads=1)
    ideal = (time.perf_counter() - start) * 10 / thread_count(None)
    benchmark.extra_info.update(
        work="`fastintrinsic decompose`, 60 files", size="1000x1000", peer="the ideal", peer_time=ideal
    )
    benchmark.pedantic(command, ("decompose", tmp_path / "in", "-o", tmp_path / "out"))


@pytest.mark.parametrize("megapixels", [24, 100])
def test_memory(benchmark, tmp_path, megapixels):
    source = jpeg(tmp_path, (4000, 6000) if megapixels == 24 else (8200, 12200))
    script = "import re, sys; from fastintrinsic.cli import main; main(sys.argv[1:], standalone_mode=False); "
    script += r"print(re.search(r'VmHWM:\s*(\d+)', open('/proc/self/status').read())[1])"
    arguments = [sys.executable, "-c", script, "decompose", source, "-o", tmp_path, "-q"]
    run = benchmark.pedantic(subprocess.run, (arguments,), {"check": True, "capture_output": True})
    benchmark.extra_info.update(
        work="`fastintrinsic decompose`, whole process", size=f"{megapixels} MP", memory=1024 * int(run.stdout)
    )
