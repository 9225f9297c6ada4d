"""Whether a video file stops before its container says that it should. FFmpeg takes an early end for the end."""

import os
import struct
from pathlib import Path
from typing import Any, BinaryIO

_MATROSKA_SEGMENT = 0x08538067
_TRANSPORT_PACKETS = 188, 192, 204
_Y4M_MARK = len(b"FRAME\n")


def is_truncated(path: Path, stream: Any) -> bool:
    size = path.stat().st_size
    with path.open("rb") as file:
        match stream.container.format.name:
            case "matroska,webm":
                return _matroska_end(file, size) > size
            case "avi":
                return _riff_end(file) > size
            case "gif":
                return not _tail(file, size).rstrip(b"\0\r\n ").endswith(b"\0;")
            case "apng":
                return b"IEND" not in _tail(file, size)
            case "mpegts":
                return all(size % packet for packet in _TRANSPORT_PACKETS)
            case "yuv4mpegpipe":
                return bool((size - len(file.readline())) % (next(stream.container.demux()).size + _Y4M_MARK))
    return any(entry.pos + entry.size > size for entry in stream.index_entries)


def _tail(file: BinaryIO, size: int) -> bytes:
    file.seek(max(0, size - 4096))
    return file.read()


def _riff_end(file: BinaryIO) -> int:
    """A large AVI is several RIFF chunks in a row. One that was written to a pipe states no size."""
    end = 0
    while len(start := file.read(8)) == 8 and start.startswith(b"RIFF"):
        (length,) = struct.unpack("<I", start[4:])
        if length == 0xFFFFFFFF:
            break
        end = file.seek(length, os.SEEK_CUR)
    return end


def _matroska_end(file: BinaryIO, size: int) -> int:
    """Where the segment ends. A live recording leaves its size open, so its last element tells."""
    end = 0
    while end < size:
        name, length = _ebml_number(file), _ebml_number(file)
        end = file.seek(length or 0, os.SEEK_CUR)  # into an element of open size, and over any other
        if name == _MATROSKA_SEGMENT and length is not None:
            break
    return end


def _ebml_number(file: BinaryIO) -> int | None:
    """Its leading zeros count its further bytes. All ones, given as None, mean that it was left open."""
    start, data = file.tell(), file.read(8).ljust(8, b"\0")
    count = min(9 - data[0].bit_length(), 8)
    file.seek(start + count)
    ones = (1 << 7 * count) - 1
    number = int.from_bytes(data[:count]) & ones
    return None if number == ones else number
