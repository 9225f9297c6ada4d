"""Inputs that nothing was tuned on: scikit-image's public-domain and CC0 photographs."""

import functools

import numpy as np
import skimage.data
from PIL import Image

SIZES = {
    "256x256": (256, 256),
    "512x512": (512, 512),
    "960x540": (540, 960),
    "720p": (720, 1280),
    "1080p": (1080, 1920),
    "12 MP": (3000, 4000),
    "1009x1013": (1009, 1013),
    "1000x1000": (1000, 1000),
}
STANDARD = ("256x256", "1080p", "12 MP", "1009x1013")


@functools.cache
def photo(size):
    """8-bit RGB. Large sizes are mosaics, so that they keep a photograph's detail in each pixel."""
    height, width = SIZES.get(size, size)
    astronaut = skimage.data.astronaut()
    if max(height, width) <= 512:
        return np.array(Image.fromarray(astronaut).resize((width, height), Image.Resampling.LANCZOS))
    rows = [
        np.hstack([astronaut[:400], skimage.data.coffee()]),
        np.hstack([skimage.data.chelsea(), skimage.data.rocket()[100:400]]),
    ]
    mosaic = np.vstack([row[:, :1090] for row in rows])
    return np.pad(mosaic, ((0, height), (0, width), (0, 0)), "symmetric")[:height, :width].copy()


def linear(size):
    """On the MIT code's scale of 0 to 255."""
    return 255 * (photo(size) / 255) ** 2.2


def object_mask(size):
    """A horse's silhouette."""
    return np.array(Image.fromarray(~skimage.data.horse()).resize(SIZES[size][::-1]))
