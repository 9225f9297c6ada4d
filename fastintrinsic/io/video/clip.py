"""A video file or a folder of frames, as the jobs see it."""

from collections.abc import Callable, Generator
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.io.formats.encoded import EncodedImage

DEFAULT_RATE = Fraction(24)


class TimedFrame(NamedTuple):
    """One frame of a clip, with its place in time."""

    picture: EncodedImage | Path
    name: str  # of its file in a folder of frames, without the extension
    start: int  # in the clip's ticks
    duration: int
    pixel_aspect: Fraction = Fraction(1)


@dataclass(frozen=True, eq=False)
class Clip:
    stem: str
    frames: Callable[[], Generator[TimedFrame]]
    count: int  # an estimate, for a video file
    format: str  # the output format that suits it
    hdr: bool
    record: dict[str, Any] | None  # what we noted in it, if it is one of ours
    rate: Fraction = DEFAULT_RATE
    tick: Fraction = 1 / DEFAULT_RATE  # in seconds
    depth: int = 8  # of a video file that keeps its precision
    sound: Path | None = None  # the file that has it


def planes_of(frame: Any, dtype: type) -> tuple[Array, ...]:
    """Views of a PyAV frame's planes, with the padding of their rows."""
    return tuple(np.frombuffer(plane, dtype).reshape(plane.height, -1) for plane in frame.planes)


def import_av() -> Any:
    try:
        import av
    except ImportError as error:
        raise ImportError('video files need PyAV: install the "video" extra') from error
    return av


def open_movie_file(path: Path) -> Any:
    return import_av().open(f"file:{path.absolute()}")
