"""Writing a video file or a folder of frames. Neither takes its name until it is whole."""

import functools
import re
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from fastintrinsic.checks import READY, Array
from fastintrinsic.color import from_srgb
from fastintrinsic.io.atomic import refuse_existing, replacing
from fastintrinsic.io.folders import image_files
from fastintrinsic.io.formats.exif import record_text
from fastintrinsic.io.profiles import to_srgb_primaries
from fastintrinsic.io.transfer import BT709, BT2020, LUMA, PQ, PQ_PEAK, PRIMARIES, SRGB, to_pq
from fastintrinsic.io.video.clip import Clip, TimedFrame, import_av, open_movie_file, planes_of
from fastintrinsic.io.video.sound import Sound
from fastintrinsic.io.write import read_record
from fastintrinsic.kernels.imaging.tones import apply_table, encode_srgb
from fastintrinsic.kernels.video.yuv import write_yuv

CONTAINERS = {"mp4": "mp4", "mkv": "matroska", "mov": "mov"}
_X264 = {"crf": "16", "preset": "veryfast"}
_MUXING = {"avoid_negative_ts": "disabled"}  # or the sound's lead-in would delay every frame
_LIMITED_RANGE = 1

Append = Callable[[Array, float, TimedFrame], None]


def movie_depth(clip: Clip, depth: int | None) -> int:
    if depth not in (None, 8, 10):
        raise ValueError(f"video files are written with 8 or 10 bits, not {depth!r}")
    return depth or clip.depth


@contextmanager
def movie_writer(
    path: Path, clip: Clip, depth: int, record: dict[str, Any] | None, overwrite: bool, threads: int, pq: bool = False
) -> Iterator[Append]:
    """`append(pixels, gain, frame)`, which adds linear `pixels / gain` at the frame's time, with the clip's sound.

    The file is H.264 with sRGB's curve and primaries, or with `pq`, BT.2100's. Frames are encoded on another
    thread while the caller goes on, so the caller must leave its pixels alone.
    """
    av = import_av()
    with replacing(path, overwrite) as partial, ExitStack() as stack:
        try:
            container = stack.enter_context(
                av.open(f"file:{partial.absolute()}", "w", CONTAINERS[path.suffix[1:].lower()], _MUXING)
            )
            if record is not None:
                container.metadata["comment"] = record_text(record)
            encoder = _Encoder(container, clip, depth, pq, threads)
            sound = Sound(container, clip.sound and stack.enter_context(open_movie_file(clip.sound)))
            pool = stack.enter_context(ThreadPoolExecutor(1))
            pending: list[Future[None]] = []

            def encode(pixels: Array, gain: float, frame: TimedFrame) -> None:
                encoder.encode(pixels, gain, frame)
                sound.copy_until(float(frame.start * clip.tick))

            def append(pixels: Array, gain: float, frame: TimedFrame) -> None:
                pending.append(pool.submit(encode, pixels, gain, frame))
                if len(pending) > 1:
                    pending.pop(0).result()

            yield append
            for future in pending:
                future.result()
            container.mux(encoder.stream.encode())
            sound.finish()
            container.close()
        except av.FFmpegError as error:
            raise OSError(f"FFmpeg could not write {path} ({error.strerror})") from error


class _Encoder:
    def __init__(self, container: Any, clip: Clip, depth: int, pq: bool, threads: int) -> None:
        self.stream = container.add_stream("libx264", clip.rate, options=_X264)
        self._deep, self._pq, self._tick = depth > 8, pq, clip.tick
        self._shape: tuple[int, ...] | None = None
        codec = self.stream.codec_context
        self.stream.time_base = codec.time_base = clip.tick
        codec.thread_type, codec.thread_count = "FRAME", threads
        codec.colorspace = codec.color_primaries = BT2020 if pq else BT709
        codec.color_trc, codec.color_range = PQ if pq else SRGB, _LIMITED_RANGE

    def encode(self, pixels: Array, gain: float, frame: TimedFrame) -> None:
        codec, (height, width) = self.stream.codec_context, pixels.shape[:2]
        if self._shape is None:
            self._shape = height, width
            codec.height, codec.width, codec.sample_aspect_ratio = height, width, frame.pixel_aspect
            codec.pix_fmt = ("yuv444p" if (height | width) & 1 else "yuv420p") + "10le" * self._deep
        if (height, width) != self._shape:
            raise ValueError("the frames differ in size, which a video file cannot hold")
        yuv = import_av().VideoFrame(width, height, codec.pix_fmt)
        dtype, bits = (np.uint16, 10) if self._deep else (np.uint8, 8)
        planes = planes_of(yuv, dtype)
        pixels = np.require(np.atleast_3d(pixels), np.float32, READY)
        if self._pq:
            write_yuv(_pq_signal(pixels, gain), None, LUMA[BT2020], bits, planes)
        else:
            write_yuv(pixels, gain, LUMA[BT709], bits, planes)
        yuv.pts, yuv.duration, yuv.time_base = frame.start, frame.duration, self._tick
        self.stream.container.mux(self.stream.encode(yuv))


def _pq_signal(pixels: Array, gain: float) -> Array:
    to_wide = np.linalg.inv(to_srgb_primaries(PRIMARIES[BT2020])).T.astype(np.float32)
    wide = pixels if pixels.shape[2] == 1 else pixels @ to_wide
    return apply_table(encode_srgb(wide, gain * PQ_PEAK, np.uint16, 1), _pq_table(), 1)


@functools.cache
def _pq_table() -> Array:
    """On sRGB's codes, which are nearly as even to the eye."""
    return to_pq(from_srgb(np.linspace(0, 1, 65536)) * PQ_PEAK).astype(np.float32)


@contextmanager
def frame_folder(folder: Path, overwrite: bool) -> Iterator[Path]:
    """A hidden folder to fill. Its frames then replace all those of an earlier run; other files stay."""
    refuse_existing(folder, overwrite)
    if folder.is_file():
        raise NotADirectoryError(f"{folder} is a file, but the frames need a folder")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(
        ".partial", ".fastintrinsic-", folder if folder.is_dir() else folder.parent
    ) as new:
        yield Path(new)
        folder.mkdir(exist_ok=True)
        frames = sorted(Path(new).iterdir())
        for old in _earlier_frames(folder, frames):
            old.unlink()
        for frame in frames:
            frame.replace(folder / frame.name)


def _earlier_frames(folder: Path, new: list[Path]) -> list[Path]:
    """A frame that was edited or damaged has lost its record, so it is known by being named like the others."""

    def pattern(path: Path) -> str:
        return re.sub(r"\d", "0", path.name)

    records = {path: read_record(path) for path in image_files(folder)}
    ours = {
        path for path, record in records.items() if record is not None and ("frame" in record or path.stem.isdigit())
    }
    patterns = set(map(pattern, [*ours, *new]))
    return [path for path, record in records.items() if path in ours or (record is None and pattern(path) in patterns)]
