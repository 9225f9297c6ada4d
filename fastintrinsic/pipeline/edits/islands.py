"""The islands of a texture atlas: each keeps its own material, and its padding follows it."""

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.imaging.resample import shrink_planes
from fastintrinsic.kernels.solver.grid import edges_inside
from fastintrinsic.kernels.solver.parts import label_parts
from fastintrinsic.methods.base import WorkingImage
from fastintrinsic.pipeline.edits.planes import dilate, logarithm, nearest

OUTLIER = 8  # times the picture's peak: a hot pixel or the sun, which has no say in the mean colour
# Islands are one material if they are this close in log chromaticity, log contrast and log brightness.
SAME_COLOR, SAME_GRAIN, SAME_BRIGHTNESS = 0.09, np.log(2), np.log(4)
SAME_GRAY, COLORFUL = np.log(1.5), 0.3  # greys all have one chromaticity, so their brightness must be closer
LARGEST_GAIN = 2
LARGEST_ISLANDS = 256  # that the others are compared with


def level_islands(log_shading: Array, picture: WorkingImage, mask: Array, tileable: bool, threads: int) -> Array:
    """Log shading that keeps each island's mean colour, or evens it with its like, and goes on into the padding.

    `mask` is at full size, where islands that touch at the picture's size are still apart.
    """
    cores = shrink_planes(mask[None].astype(np.float32), picture.inside.shape, threads)[0] > 0.999
    cores |= picture.inside & ~dilate(cores, 5)  # islands too thin to have one
    wy, wx = (edges.astype(np.float32) for edges in edges_inside(cores, tileable))
    islands = label_parts(wy, wx)[0][cores]
    islands = (np.cumsum(np.bincount(islands) > 0) - 1)[islands]
    areas = np.bincount(islands)

    def in_cores(planes: Array) -> Array:
        return planes.reshape(len(planes), -1).compress(cores.ravel(), axis=1)

    def means(planes: Array) -> Array:
        return np.stack([np.bincount(islands, plane) / areas for plane in planes]) + 1e-9

    colors, light = np.minimum(in_cores(picture.planes), OUTLIER), in_cores(log_shading)
    before, after = means(colors), means(colors * np.exp(-light))
    grain = means(in_cores(_grain(logarithm(picture.brightness), cores)[None]))[0]
    shifts = np.log(after / before) if len(light) == 3 else np.log(after.sum(axis=0) / before.sum(axis=0))[None]
    light += (shifts - np.log(_evening_gains(before, grain, areas))).astype(np.float32).take(islands, axis=1)
    rows, columns = nearest(cores)[1]
    return light.take((np.cumsum(cores) - 1).take(rows * cores.shape[1] + columns), axis=1)


def _grain(brightness: Array, cores: Array) -> Array:
    across = np.abs(np.diff(brightness, axis=1)) * edges_inside(cores)[1]
    down = np.abs(np.diff(brightness, axis=0)) * edges_inside(cores)[0]
    return np.pad(across, ((0, 0), (0, 1))) + np.pad(down, ((0, 1), (0, 0)))


def _evening_gains(colors: Array, grain: Array, areas: Array) -> Array:
    """For each island, the gain that takes it to the mean brightness of the islands of its material."""
    logs, brightness = logarithm(colors), colors.mean(axis=0)
    level, contrast = logs.mean(axis=0), np.log(grain + 0.03)
    chroma = (logs - level).T
    reach = np.interp(np.linalg.norm(chroma, axis=1), [COLORFUL / 2, COLORFUL], [SAME_GRAY, SAME_BRIGHTNESS])
    largest = np.argsort(-areas, kind="stable")[:LARGEST_ISLANDS]
    gains = np.empty(len(areas))
    for start in range(0, len(areas), 4096):
        some = slice(start, start + 4096)
        distance = np.maximum.reduce(
            [
                np.linalg.norm(chroma[some, None] - chroma[largest], axis=2) / SAME_COLOR,
                np.abs(contrast[some, None] - contrast[largest]) / SAME_GRAIN,
                np.abs(level[some, None] - level[largest]) / reach[some, None],
            ]
        )
        kinship = areas[largest] * np.clip(5 * (1 - distance), 0, 1)
        gains[some] = (kinship @ brightness[largest] / brightness[some] + 1e-3) / (kinship.sum(axis=1) + 1e-3)
    return gains.clip(1 / LARGEST_GAIN, LARGEST_GAIN)
