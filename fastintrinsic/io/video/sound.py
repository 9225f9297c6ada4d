"""Carrying a video's sound into a new file."""

import io
from collections.abc import Iterator
from typing import Any

from fastintrinsic.io.video.clip import import_av


class Sound:
    """Copies every audio track of `source` as it is. One that the new container cannot hold becomes AAC."""

    def __init__(self, container: Any, source: Any | None) -> None:
        self._container = container
        tracks = [track for track in source.streams.audio if track.codec_context] if source else []
        self._copies, self._encoders = {}, {}
        for track in tracks:
            if _holds(container.format.name, track):
                self._copies[track.index] = container.add_stream_from_template(track)
            else:
                layout = f"{track.codec_context.layout.nb_channels}c"
                self._encoders[track.index] = container.add_stream("aac", 48_000, layout=layout)
        self._packets: Iterator[Any] = source.demux(tracks) if source and tracks else iter(())

    def copy_until(self, seconds: float) -> None:
        """Keep up with the picture, so that the file is interleaved."""
        for packet in self._packets:
            time = None if packet.dts is None else packet.dts * packet.time_base
            if encoder := self._encoders.get(packet.stream.index):
                for frame in packet.decode():
                    self._container.mux(encoder.encode(frame))
            elif packet.size:
                packet.stream = self._copies[packet.stream.index]
                self._container.mux(packet)
            if time is not None and time > seconds:
                return

    def finish(self) -> None:
        self.copy_until(float("inf"))
        for encoder in self._encoders.values():
            self._container.mux(encoder.encode())


def _holds(format: str, track: Any) -> bool:
    """By trial, because a container can list a codec and still refuse it, as QuickTime's does Opus and FLAC."""
    av = import_av()
    try:
        with av.open(io.BytesIO(), "w", format) as trial:
            trial.add_stream_from_template(track)
            trial.start_encoding()
    except ValueError, av.FFmpegError:
        return False
    return True
