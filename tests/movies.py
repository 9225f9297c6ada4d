"""Small video files, made and read by PyAV directly."""

from fractions import Fraction

import av
import numpy as np

TICK = Fraction(1, 30_000)


def write_movie(path, frames, times=None, pixels="yuv420p", matrix="ITU709", sound=None, turn=None, **tags):
    with av.open(f"file:{path}", "w", options={"movflags": "faststart"} if path.suffix == ".mp4" else {}) as box:
        stream = box.add_stream("libx264", 30, options={"crf": "8", "preset": "ultrafast"})
        codec = stream.codec_context
        codec.height, codec.width, codec.pix_fmt = *frames[0].shape[:2], pixels
        stream.time_base = codec.time_base = TICK
        for name, value in ({"colorspace": 1} | tags).items():
            setattr(codec, name, value)
        if turn:
            stream.set_display_rotation(*turn[:1], hflip=turn[1])
        track = sound and box.add_stream(sound, 48_000, layout="mono")
        for picture, time in zip(frames, np.arange(len(frames)) / 30 if times is None else times, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), "rgb24")
            frame = frame.reformat(format=pixels, dst_colorspace=matrix)
            frame.pts, frame.time_base = round(time / TICK), TICK
            box.mux(stream.encode(frame))
        box.mux(stream.encode())
        if track:
            tone = np.sin(np.arange(1600 * len(frames), dtype=np.float32) / 20)[None] / 2
            samples = av.AudioFrame.from_ndarray(tone, "flt", "mono")
            samples.sample_rate, samples.pts = 48_000, 0
            box.mux(track.encode(samples) + track.encode())
    return path


def decoded(path, kind="video"):
    with av.open(f"file:{path}") as box:
        return list(box.decode(**{kind: 0}))
