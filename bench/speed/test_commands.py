"""Whole commands, each in a process of its own."""

import re
from functools import partial

import numpy as np
import pytest
from PIL import Image

import fastintrinsic as fi
from bench.photos import object_mask, photo
from bench.speed import inputs
from bench.speed.clock import best, seconds
from bench.speed.processes import command, peak_bytes, python
from fastintrinsic.kernels.runtime.threads import thread_count

DECODE_AND_WRITE = """
import cv2, numpy as np, sys
from concurrent.futures import ThreadPoolExecutor
cv2.imread(sys.argv[1])
def write(name):
    cv2.imwrite(f"{sys.argv[2]}/plain_{name}.png", np.load(f"{sys.argv[2]}/{name}.npy"))
list(ThreadPoolExecutor(2).map(write, ["reflectance", "shading"]))
"""
# FFmpeg's libraries, with no change of colour space and no other work between decoding and encoding.
TRANSCODE = """
import av, sys
source, *outputs = av.open(sys.argv[1]), *(av.open(f"{sys.argv[2]}/ffmpeg_{k}.mp4", "w") for k in (0, 1))
video = source.streams.video[0]
decoder = video.codec_context
decoder.thread_type, decoder.thread_count = "AUTO", int(sys.argv[3])
options, size = {"crf": "16", "preset": "veryfast"}, {"width": decoder.width, "height": decoder.height}
streams = [output.add_stream("libx264", video.average_rate, options=options, **size) for output in outputs]
for stream in streams:
    stream.codec_context.thread_type, stream.codec_context.thread_count = "FRAME", int(sys.argv[3])
for frame in source.decode(video):
    frame.pict_type = 0
    for stream in streams:
        stream.container.mux(stream.encode(frame))
for stream in streams:
    stream.container.mux(stream.encode())
    stream.container.close()
"""
SIZES = "256x256", "12 MP"


@pytest.fixture(scope="module")
def imports():
    return {"importing Numba and SciPy": best(partial(python, "-c", "import numba, scipy.fft"))}


@pytest.fixture
def run(race):
    """Times the command of these words."""

    def timed(detail, size, words, peers=None, warm=False):
        ours = partial(command, *words, "--overwrite")
        race(f"`fastintrinsic {words[0]}`{detail}", size, ours, peers, threaded=False, traced=False, warm=warm)

    return timed


def test_help(race, imports):
    race("`--help`", "", partial(command, "--help"), imports, threaded=False, traced=False)


def test_demo(run, imports, tmp_path):
    run("", "", ["demo", "-o", tmp_path], imports)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("job", ["decompose", "delight"])
def test_one_file(run, imports, tmp_path, job, size):
    source, rivals = inputs.jpeg(tmp_path, size), imports if size == "256x256" else {}
    if (job, size) == ("decompose", "12 MP"):
        import cv2

        paths = fi.decompose(source).save(tmp_path, "known").paths
        for name, path in zip(("reflectance", "shading"), paths, strict=True):
            np.save(tmp_path / f"{name}.npy", cv2.imread(str(path), cv2.IMREAD_UNCHANGED))
        script = partial(python, "-c", DECODE_AND_WRITE, source, tmp_path)
        rivals = {"OpenCV decoding it and writing the same two files": script}
    run("", size, [job, source, "-o", tmp_path], rivals)


@pytest.mark.parametrize("size", SIZES)
def test_recolor(run, tmp_path, size):
    Image.fromarray(object_mask(size)).save(region := tmp_path / "region.png")
    words = "recolor", inputs.jpeg(tmp_path, size), "--region", region, "--color", "#3cb371", "-o", tmp_path / "b.png"
    run("", size, words)


@pytest.mark.parametrize("size", SIZES)
def test_recombine(run, tmp_path, size):
    run("", size, ["recombine", *fi.decompose(photo(size)).save(tmp_path, "a").paths, "-o", tmp_path / "b.png"])


def x264_settings(path):
    """As the encoder notes them in the file, except how it shares out the cores."""
    settings = re.search(rb"x264 - core.*? options: ([^\0]*)", path.read_bytes())[1].split()
    return {setting for setting in settings if b"threads" not in setting}


@pytest.mark.parametrize(("size", "count"), [("256x256", 10), ("1080p", 60)])
def test_video(run, tmp_path, size, count):
    source = inputs.movie(tmp_path, size, count)
    theirs = partial(python, "-c", TRANSCODE, source, tmp_path, thread_count(None))
    rivals = {"FFmpeg decoding it and encoding it twice": min(seconds(theirs) for _ in range(2))}
    run(f", {count} frames of a pan", size, ["video", source, "-o", tmp_path], rivals)
    assert x264_settings(tmp_path / "a_shading.mp4") == x264_settings(tmp_path / "ffmpeg_0.mp4")


def test_recombine_video(run, tmp_path):
    layers = [inputs.movie(tmp_path, "1080p", 30)] * 2
    run(", 30 frames", "1080p", ["recombine", *layers, "--gain", 1, "-o", tmp_path / "b.mp4"])


@pytest.mark.parametrize(("size", "count"), [("256x256", 1), ("512x512", 4)])
def test_evaluate(run, tmp_path, size, count):
    words = "evaluate", inputs.ground_truth(tmp_path, size, count), "-o", tmp_path / "out"
    run(", 6 methods", f"{count} of {size}", words, warm=count > 1)


@pytest.mark.parametrize(("job", "count"), [("decompose", 60), ("delight", 20)])
def test_batch(run, tmp_path, job, count):
    """The ideal is one thread's time for a tenth of the files, times ten, over the number of cores."""
    (tmp_path / "in").mkdir()
    paths = [tmp_path / f"in/{k}.jpg" for k in range(count)]
    for k, path in enumerate(paths):
        Image.fromarray(np.roll(photo("1000x1000"), 5 * k, 1)).save(path, quality=92)

    def plain(path):
        result = getattr(fi, job)(path, threads=1)
        if job == "decompose":
            result.save(tmp_path, path.stem, threads=1)
        else:
            fi.write_image(tmp_path / f"{path.stem}.png", result, threads=1)

    plain(paths[1])
    ideal = sum(seconds(partial(plain, path)) for path in paths[::10]) * 10 / thread_count(None)
    words = job, tmp_path / "in", "-o", tmp_path / "out"
    run(f" of a folder, which is `{job}_files`", f"{count} of 1000x1000", words, {"the ideal": ideal}, warm=True)


def test_first_run(benchmark, tmp_path):
    benchmark.extra_info.update(work="first run ever, tappen", size="256x256")
    arguments = "decompose", inputs.jpeg(tmp_path, "256x256"), "--method", "tappen", "-o", tmp_path
    benchmark.pedantic(command, arguments, {"NUMBA_CACHE_DIR": str(tmp_path / "cache")})


def test_first_call(benchmark, tmp_path):
    benchmark.extra_info.update(work="first call ever of `decompose`, in Python", size="256x256")
    code = "import sys, fastintrinsic as fi; fi.decompose(sys.argv[1])"
    benchmark.pedantic(python, ("-c", code, inputs.jpeg(tmp_path, "256x256")), {"NUMBA_CACHE_DIR": str(tmp_path)})


def test_memory(benchmark, tmp_path):
    memory = benchmark.pedantic(peak_bytes, ("decompose", inputs.jpeg(tmp_path, (8200, 12200)), "-o", tmp_path))
    benchmark.extra_info.update(work="`fastintrinsic decompose`, whole process", size="100 MP", memory=memory)
