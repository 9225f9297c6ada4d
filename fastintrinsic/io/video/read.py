"""Reading a video file or a folder of frames."""

import dataclasses
import functools
import re
from collections import Counter
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.color import check_size
from fastintrinsic.io.folders import image_files
from fastintrinsic.io.formats.encoded import EncodedImage, Header, split_alpha
from fastintrinsic.io.formats.exif import parse_record
from fastintrinsic.io.read import read_codes
from fastintrinsic.io.transfer import BT601, BT709, BT2020, HDR_TRANSFERS, LUMA, UNSPECIFIED
from fastintrinsic.io.video.clip import DEFAULT_RATE, Clip, TimedFrame, import_av, open_movie_file, planes_of
from fastintrinsic.io.video.ending import is_truncated
from fastintrinsic.kernels.runtime.memory import empty
from fastintrinsic.kernels.video.yuv import read_yuv

_DEEP_WHITE = 255 << 8  # where FFmpeg's scaler puts the white of limited-range video in 16 bits
_FULL_RANGE = 2
_PLANAR = re.compile("yuvj?4(20|22|44)p(1[02]le)?")
# EXIF's orientation, by the signs of the display matrix's top left corner.
_ORIENTATIONS = {
    (-1, 0, 0, 1): 2, (-1, 0, 0, -1): 3, (1, 0, 0, -1): 4, (0, 1, 1, 0): 5, (0, 1, -1, 0): 6, (0, -1, -1, 0): 7,
    (0, -1, 1, 0): 8,
}  # fmt: skip


def open_clip(path: Path, threads: int) -> Clip:
    return _open_folder(path) if path.is_dir() else _open_movie(path, threads)


def retimed(clip: Clip, fps: float) -> Clip:
    """The same frames, evenly spaced at a new rate. The sound would no longer fit, so it goes."""
    # 23.98 and 29.97 stand for 24000/1001 and 30000/1001.
    television = fps % 1 and fps > 1 and abs(fps * 1.001 - round(fps * 1.001)) < 0.006
    rate = Fraction(round(fps * 1.001) * 1000, 1001) if television else Fraction(fps).limit_denominator(1000)

    def frames() -> Generator[TimedFrame]:
        with closing(clip.frames()) as original:
            yield from (frame._replace(start=index, duration=1) for index, frame in enumerate(original))

    return dataclasses.replace(clip, frames=frames, rate=rate, tick=1 / rate, sound=None)


def _open_folder(folder: Path) -> Clip:
    files = image_files(folder, required=True)
    name, count = Counter(file.stem for file in files).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{folder} holds frame {name} in {count} formats; keep one of them")
    first = read_codes(files[0])
    tags, depth = first.header.tags, 8 if first.codes.itemsize == 1 else 10

    def frames() -> Generator[TimedFrame]:
        return (TimedFrame(file, file.stem, index, 1) for index, file in enumerate(files))

    return Clip(folder.resolve().name, frames, len(files), tags.format, tags.floats, tags.record, depth=depth)


@contextmanager
def _video_stream(path: Path) -> Iterator[Any]:
    av = import_av()
    path.open("rb").close()
    try:
        with open_movie_file(path) as container:
            stream = container.streams.best("video")
            if stream is None or stream.codec_context is None or stream.codec_context.format is None:
                raise ValueError(f"{path} holds no video that FFmpeg can decode, or is truncated or damaged")
            yield stream
    except av.FFmpegError as error:
        raise ValueError(f"{path} is not a video, or is truncated or damaged ({error.strerror})") from error


def _open_movie(path: Path, threads: int) -> Clip:
    with _video_stream(path) as stream:
        container, codec = stream.container, stream.codec_context
        check_size(codec.height, codec.width)
        if is_truncated(path, stream):
            raise ValueError(f"{path} is truncated: it stops before its own end")
        rate = stream.guessed_rate or stream.average_rate or DEFAULT_RATE
        comment = next((text for key, text in container.metadata.items() if key.lower() == "comment"), None)
        hdr = codec.color_trc in HDR_TRANSFERS
        return Clip(
            path.stem,
            lambda: _read_ahead(_decode(path, rate, threads)),
            stream.frames or round((container.duration or 0) / import_av().time_base * rate),
            "mp4",
            hdr,
            parse_record(comment),
            rate,
            stream.time_base,
            10 if hdr or _is_deep(codec.format) else 8,
            path if container.streams.audio else None,
        )


def _read_ahead(frames: Generator[TimedFrame]) -> Generator[TimedFrame]:
    """Decode the next frame while the caller works on this one."""
    with closing(frames), ThreadPoolExecutor(1) as pool:
        advance = functools.partial(pool.submit, next, frames, None)
        coming = advance()
        while (frame := coming.result()) is not None:
            coming = advance()
            yield frame


def _decode(path: Path, rate: Fraction, threads: int) -> Generator[TimedFrame]:
    with _video_stream(path) as stream:
        stream.codec_context.thread_type, stream.codec_context.thread_count = "AUTO", threads
        scaler = import_av().video.reformatter.VideoReformatter()
        usual = max(1, round(1 / (rate * stream.time_base)))
        count, start, end = 0, None, 0
        for packet in stream.container.demux(stream):
            frames = packet.decode()
            if packet.is_corrupt or any(frame.is_corrupt for frame in frames):
                raise ValueError(f"{path} is truncated or damaged after frame {count}")
            for frame in frames:
                # A bare stream has no times, and joined ones can run backwards. AVI's are in decoding order.
                time = frame.dts if stream.container.format.name == "avi" else frame.pts
                start = time if time is not None and (start is None or time > start) else end
                count, end = count + 1, start + (frame.duration or usual)
                picture, aspect = _to_rgb(frame, scaler), stream.sample_aspect_ratio or Fraction(1)
                turned = picture.header.orientation > 4
                yield TimedFrame(picture, f"{count:06d}", start, end - start, 1 / aspect if turned else aspect)
    if not count:
        raise ValueError(f"{path} holds no frames")


def _is_deep(format: Any) -> bool:
    return bool(format.components[0].bits > 8)


def _to_rgb(frame: Any, scaler: Any) -> EncodedImage:
    if frame.colorspace == UNSPECIFIED and not frame.format.is_rgb:  # as players guess it
        high_definition = max(frame.width, frame.height) >= 1280 or min(frame.width, frame.height) > 576
        frame.colorspace = BT2020 if frame.color_primaries == BT2020 else BT709 if high_definition else BT601
    matrix, profile = frame.side_data.get("DISPLAYMATRIX"), frame.side_data.get("ICC_PROFILE")
    corner = () if matrix is None else np.rint(np.frombuffer(matrix, np.int32)[[0, 1, 3, 4]] / 65536).tolist()
    codes, levels = _codes(frame, scaler)
    header = Header(
        profile=None if profile is None else bytes(profile),
        cicp=(frame.color_primaries, frame.color_trc),
        levels=levels,
        orientation=_ORIENTATIONS.get(tuple(np.sign(corner)), 1),
    )
    return EncodedImage(header, *split_alpha(codes))


def _codes(frame: Any, scaler: Any) -> tuple[Array, tuple[int, int] | None]:
    """RGB with any alpha, and its `Header.levels`. FFmpeg's scaler, which is much slower, takes the rarer layouts."""
    layout, deep = frame.format, _is_deep(frame.format)
    full = frame.color_range == _FULL_RANGE or layout.name.startswith("yuvj")
    limited = not layout.is_rgb and len(layout.components) > 2 and not full
    in_order = not frame.interlaced_frame and all(plane.line_size > 0 for plane in frame.planes)
    if in_order and _PLANAR.fullmatch(layout.name) and frame.colorspace in LUMA:
        codes = empty((frame.height, frame.width, 3), dtype := np.uint16 if deep else np.uint8)
        bits, halved = layout.components[0].bits, frame.planes[1].width < frame.width
        read_yuv(planes_of(frame, dtype), LUMA[frame.colorspace], bits, limited, halved, codes)
        return codes, None
    if any(component.is_alpha for component in layout.components):
        target = "rgba64le" if deep else "rgba"
    else:
        target = "rgb48le" if deep else "rgb24"
    codes = scaler.reformat(frame, format=target, interpolation=_exact_scaling(), threads=1).to_ndarray()
    return codes, (0, _DEEP_WHITE) if deep and limited else None


def _exact_scaling() -> int:
    """Flags for FFmpeg's scaler, whose fastest path can be two levels too dark."""
    flags = import_av().video.reformatter.Interpolation
    return int(flags.POINT | flags.ACCURATE_RND | flags.FULL_CHR_H_INT)
