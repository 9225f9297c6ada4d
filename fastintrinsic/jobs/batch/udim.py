"""UDIM tiles, de-lit so that they still meet.

Each tile is de-lit alone, at its full resolution. One small solve over all of them then finds the smoothest gains
that make the light which was taken out continuous across their borders.
"""

from collections import defaultdict
from pathlib import Path

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.jobs.batch.naming import number_in
from fastintrinsic.jobs.batch.survey import CELLS, Survey
from fastintrinsic.kernels.solver.grid import edges_inside
from fastintrinsic.kernels.solver.parts import centre_parts
from fastintrinsic.kernels.solver.solve import solve
from fastintrinsic.kernels.solver.system import System
from fastintrinsic.pipeline.edits.planes import nearest

FIRST, ACROSS = 1001, 10  # tiles are numbered to the right, and then upwards
LAST = 1100  # higher numbers are a shot's frames, which often start at 1001 too
LEVELS_MEET, CELLS_MEET = 0.15, 0.3  # log steps across a border that continues: of its mean, and of its median cell
STIFFNESS = 0.05  # within a tile, where a border has 1
TOP, BOTTOM, LEFT, RIGHT = range(4)


def tile_sets(stems: dict[int, Path]) -> list[dict[int, int]]:
    """For each texture with several tiles, the keys of their stems by tile number."""
    sets: dict[Path, dict[int, int]] = defaultdict(dict)
    for key, stem in stems.items():
        if parts := number_in(stem.name):
            sets[stem.parent / parts[0]][parts[1]] = key
    return [tiles for tiles in sets.values() if len(tiles) > 1 and min(tiles) >= FIRST and max(tiles) <= LAST]


def seam_gains(surveys: dict[int, Survey]) -> dict[int, Array]:
    """Three small planes of gains for each tile, by its number. There are none if no border continues."""
    if not surveys:
        return {}
    rows = (max(surveys) - FIRST) // ACROSS + 1
    corners = {n: ((rows - 1 - (n - FIRST) // ACROSS) * CELLS, (n - FIRST) % ACROSS * CELLS) for n in surveys}
    boxes = {number: np.s_[y : y + CELLS, x : x + CELLS] for number, (y, x) in corners.items()}
    cells = np.zeros((7, rows * CELLS, max(x for _, x in corners.values()) + CELLS), np.float32)
    for number, survey in surveys.items():
        cells[:, *boxes[number]] = survey.cells
    used = cells[-1] > 0.99  # a cell that takes in a gutter could join two islands
    wy, wx = (edges * np.float32(STIFFNESS) for edges in edges_inside(used))
    wy[CELLS - 1 :: CELLS], wx[:, CELLS - 1 :: CELLS] = 0, 0
    dy, dx = np.zeros((3, *wy.shape), np.float32), np.zeros((3, *wx.shape), np.float32)
    for number, (y, x) in corners.items():
        ours, (down, across) = surveys[number].borders, boxes[number]
        if above := surveys.get(number + ACROSS):
            dy[:, y - 1, across], wy[y - 1, across] = _seam(above.borders[BOTTOM], ours[TOP])
        if x and (left := surveys.get(number - 1)):
            dx[:, down, x - 1], wx[down, x - 1] = _seam(left.borders[RIGHT], ours[LEFT])
    wy, wx = (weights * edges for weights, edges in zip((wy, wx), edges_inside(used), strict=True))
    if not (wy == 1).any() and not (wx == 1).any():
        return {}
    gains = np.exp(np.stack([solve(System(*targets, wy, wx), 1) for targets in zip(dy, dx, strict=True)]))
    gains *= _part_means(cells[3:6], wy, wx) / np.maximum(_part_means(cells[3:6] * gains, wy, wx), 1e-30)
    return {
        n: np.ascontiguousarray(gains[:, *box][:, *nearest(used[box])[1]])
        for n, box in boxes.items()
        if used[box].any()
    }


def _seam(first: Array, second: Array) -> tuple[Array, Array]:
    """The steps of log gain that undo what de-lighting did to a border, and their weights."""
    shared = (first[-1] > 0.99) & (second[-1] > 0.99)
    steps = np.log(second[:6] / first[:6])
    before = steps[:3, shared]
    meet = shared.any() and np.abs(before.mean(axis=1)).max() < LEVELS_MEET and np.median(np.abs(before)) < CELLS_MEET
    return (steps[:3] - steps[3:]) * (shared & meet), shared & meet


def _part_means(planes: Array, wy: Array, wx: Array) -> Array:
    centred = planes.copy()
    for plane in centred:
        centre_parts(plane, wy, wx)
    return planes - centred
