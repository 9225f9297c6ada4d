"""Files for the commands, and the paper's fields."""

import numpy as np
from PIL import Image

import fastintrinsic as fi
from bench.photos import photo
from bench.speed.workloads import pan
from tests import scenes
from tests.reference import planes, tappen


def jpeg(folder, size):
    Image.fromarray(photo(size)).save(folder / "a.jpg", quality=92)
    return folder / "a.jpg"


def movie(folder, size, count):
    import av

    with av.open(folder / "a.mp4", "w") as file:
        stream = file.add_stream("libx264", 30, options={"preset": "veryfast"})
        stream.codec_context.height, stream.codec_context.width = photo(size).shape[:2]
        for frame in pan(size, count):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(frame)))
        file.mux(stream.encode())
    return folder / "a.mp4"


def ground_truth(folder, size, count):
    for k in range(count):
        paint = planes.decode(np.roll(photo(size), 9 * k, 1) / np.float32(255))
        fi.write_image(folder / f"truth/{k}_albedo.png", paint, clip=True)
        fi.write_image(folder / f"truth/{k}.png", paint * scenes.folds(paint.shape[:2], k)[..., None], clip=True)
    return folder / "truth"


def field(size):
    """The log odds and the two compatibilities that the paper's method propagates for a photograph, tiled."""
    small = next(tappen.fields(planes.decode(photo("256x256") / 255), scenes.classifiers()))
    height, width = photo(size)[1:].shape[:2]
    shapes = (height, width), (height - 1, width), (height, width - 1)
    return [
        np.pad(part, [(0, n - m) for n, m in zip(shape, part.shape, strict=True)], "wrap").astype(np.float32)
        for part, shape in zip(small, shapes, strict=True)
    ]
