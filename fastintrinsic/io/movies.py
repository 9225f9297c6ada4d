"""Video files, through imageio's FFmpeg. Its own reader and writer do not tell whether FFmpeg succeeded."""

import subprocess
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.color import check_size
from fastintrinsic.io.atomic import replacing

CONTAINERS = {"mp4": "mp4", "mkv": "matroska", "mov": "mov"}
_ENCODING = [
    "-crf",
    "16",
    "-preset",
    "veryfast",
    "-vf",
    "scale=out_color_matrix=bt709",
    "-colorspace",
    "bt709",
    "-color_primaries",
    "bt709",
]


def _ffmpeg() -> Any:
    try:
        import imageio_ffmpeg
    except ImportError as error:
        raise ImportError('video files need FFmpeg: install the "video" extra') from error
    return imageio_ffmpeg


def read_movie(path: Path) -> tuple[dict[str, Any], Iterator[Array]]:
    """A video's properties, such as "fps" and "duration", and its upright 8-bit frames."""
    path.open("rb").close()
    name, damaged = f"file:{path.absolute()}", f"{path} is not a video, or is truncated or damaged"
    try:
        with closing(_ffmpeg().read_frames(name)) as probe:
            properties = next(probe)
    except (OSError, IndexError) as error:
        raise ValueError(damaged) from error
    width, height = properties["size"]
    check_size(height, width)

    def frames() -> Iterator[Array]:
        command = [
            _ffmpeg().get_ffmpeg_exe(),
            "-v",
            "quiet",
            "-xerror",
            "-i",
            name,
            "-f",
            "rawvideo",
            "-pix_fmt",
            "rgb24",
            "-",
        ]
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as decoder:
            assert decoder.stdout
            while len(data := decoder.stdout.read(height * width * 3)) == height * width * 3:
                yield np.frombuffer(data, np.uint8).reshape(height, width, 3)
        if decoder.returncode:
            raise ValueError(damaged)

    return properties, frames()


@contextmanager
def movie_writer(path: Path, shape: tuple[int, ...], fps: float, overwrite: bool) -> Iterator[Callable[[Array], None]]:
    """A function that appends an (H, W, 3) 8-bit frame. The H.264 file takes its name once it is whole."""
    height, width = shape[:2]
    # FFmpeg reports rates to two decimals, so 23.98 stands for 24000/1001.
    television = fps % 1 and abs(fps * 1.001 - round(fps * 1.001)) < 0.006
    rate = f"{round(fps * 1.001) * 1000}/1001" if television else repr(fps)
    source = ["-f", "rawvideo", "-pix_fmt", "rgb24", "-s", f"{width}x{height}", "-r", rate, "-i", "-"]
    target = [
        *_ENCODING,
        "-pix_fmt",
        "yuv444p" if (height | width) & 1 else "yuv420p",
        "-f",
        CONTAINERS[path.suffix[1:]],
    ]

    def append(codes: Array) -> None:
        if codes.shape[:2] != (height, width):
            raise ValueError("the frames differ in size, which a video file cannot hold")
        assert encoder.stdin
        encoder.stdin.write(codes.tobytes())

    with replacing(path, overwrite) as partial:
        command = [_ffmpeg().get_ffmpeg_exe(), "-v", "error", *source, *target, f"file:{partial.absolute()}"]
        with subprocess.Popen(command, stdin=subprocess.PIPE) as encoder:
            yield append
        if encoder.returncode:
            raise OSError(f"FFmpeg could not finish {path}")
