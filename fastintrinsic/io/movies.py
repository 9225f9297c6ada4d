"""Video files, through imageio's FFmpeg wrapper."""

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
    reader = _ffmpeg().read_frames(f"file:{path.absolute()}")
    try:
        properties = next(reader)
    except (OSError, IndexError) as error:
        raise ValueError(f"{path} is not a video, or is truncated or damaged") from error
    width, height = properties["size"]
    check_size(height, width)

    def frames() -> Iterator[Array]:
        with closing(reader):
            for data in reader:
                yield np.frombuffer(data, np.uint8).reshape(height, width, 3)

    return properties, frames()


@contextmanager
def movie_writer(path: Path, shape: tuple[int, ...], fps: float, overwrite: bool) -> Iterator[Callable[[Array], None]]:
    """A function that appends an (H, W, 3) 8-bit frame. The H.264 file takes its name once it is whole."""
    height, width = shape[:2]
    # FFmpeg reports rates to two decimals, so 23.98 stands for 24000/1001.
    television = fps % 1 and abs(fps * 1.001 - round(fps * 1.001)) < 0.006
    rate = f"{round(fps * 1.001) * 1000}/1001" if television else repr(fps)
    written = 0

    def append(codes: Array) -> None:
        nonlocal written
        if codes.shape[:2] != (height, width):
            raise ValueError("the frames differ in size, which a video file cannot hold")
        writer.send(np.ascontiguousarray(codes))
        written += 1

    with replacing(path, overwrite) as partial:
        writer = _ffmpeg().write_frames(
            f"file:{partial.absolute()}",
            (width, height),
            pix_fmt_out="yuv444p" if (height | width) & 1 else "yuv420p",
            quality=None,
            codec="libx264",
            macro_block_size=1,
            ffmpeg_log_level="fatal",
            input_params=["-r", rate],
            output_params=[*_ENCODING, "-f", CONTAINERS[path.suffix[1:]]],
        )
        with closing(writer):
            writer.send(None)
            yield append
        # The wrapper does not report a failure while the file is being finished.
        try:
            whole = read_movie(partial)[0]["duration"] >= (written - 1) / fps - 0.01
        except ValueError:
            whole = False
        if not whole:
            raise OSError(f"could not finish {path}; is the disk full?")
