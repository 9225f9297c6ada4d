"""The light on a page, read from its bare paper and carried across its ink and pictures."""

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.imaging.pyramid import blur, fill_outside, weighted
from fastintrinsic.methods.base import WorkingImage
from fastintrinsic.pipeline.edits.planes import dilate, erode, logarithm, spread, without_ink

LEAST_EDGE, SURE_EDGE = 0.1, 0.35  # a printed edge's log step in 5 pixels
SHARPNESS = 0.55  # its share of the step in 25, where a penumbra goes on
SAME_PAPER = 0.06  # in log brightness or log chromaticity
SHADOW_TINT = 0.25  # how much log chromaticity may change with log brightness
DEEPEST_SHADOW = np.log(12)
LEAST_SHADOW = 0.015  # of the picture's area
GAP = 9  # pixels: paper does not leak into a picture through a break in its edge that is narrower
INK = 0.25  # log depth under the paper


def paper_light(picture: WorkingImage, log_shading: Array) -> Array:
    """Three planes: the log colour that bare paper would have at each pixel."""
    logs, inside = logarithm(blur(picture.planes, 0.6)), picture.inside
    ground = without_ink(logs)
    inked = (ground - logs).mean(axis=0) > INK
    paper = _bare_paper(ground, inked, log_shading.mean(axis=0), inside)
    # A hard shadow's edge lies between paper and paper, and is no darker than the darker side.
    level = ground.mean(axis=0)
    darker_side = erode(np.where(paper, level, np.inf), 13)
    paper |= erode(dilate(paper, 11), 11) & (level > darker_side - SAME_PAPER) & inside
    light = fill_outside(weighted(ground, paper))
    # The closing rides on the top of the noise. Pixels that are close under it give the paper's own level.
    below = logs - light
    bare = paper & (below.mean(axis=0) > -2 * SAME_PAPER)
    light = blur(light, 0.8)
    return light + spread(logs - light, bare, 4) if bare.any() else light


def _bare_paper(ground: Array, inked: Array, log_shading: Array, inside: Array) -> Array:
    """Sharp edges cut the inkless picture into areas. The largest bright one is paper, and so are those like it."""
    from scipy import ndimage

    near, far = (_contrast(ground, size) for size in (5, 25))
    edges = near > np.clip(SHARPNESS * far, LEAST_EDGE, SURE_EDGE)
    recolored = _contrast(ground - ground.mean(axis=0), 5)
    edges |= recolored > SAME_PAPER + SHADOW_TINT * near
    edges = ndimage.binary_dilation(edges, iterations=GAP // 2, mask=near > 0.8 * LEAST_EDGE)  # hysteresis
    areas, count = ndimage.label(inside & ~dilate(edges, GAP), output=np.intp)
    if not count:
        return inside.copy()
    sizes = np.bincount(areas.ravel(), minlength=count + 1)

    def means(plane: Array) -> Array:
        return np.bincount(areas.ravel(), plane.ravel(), count + 1) / np.maximum(sizes, 1)

    ink = means(inked)
    # Print counts too, or a bright desk around a small page would win.
    likeness = sizes * np.exp(means(ground.min(axis=0))) * (0.01 + np.minimum(ink, 0.05))
    is_paper = np.arange(count + 1) == 1 + likeness[1:].argmax()
    planes = np.concatenate([ground, log_shading[None]])
    boxes = np.array([False, *(_is_box(areas, k, box) for k, box in enumerate(ndimage.find_objects(areas), 1))])
    candidates = (sizes > LEAST_SHADOW * areas.size) & ~boxes
    for _ in range(3):
        paper, known = is_paper[areas], is_paper.sum()
        deficits = np.array([means(plane) for plane in spread(planes, paper, 1) - planes])
        depth = deficits[:3].mean(axis=0)
        tint = np.abs(deficits[:3] - depth).max(axis=0)
        # A shadow, unlike a printed box, tends to come in from outside the paper, to hold print, and to be shading.
        signs = [means(_reaching_the_border(~paper)) > 0.5, ink > 0.02, deficits[3] / (depth + 1e-9) > 0.6]
        shadow = (np.sum(signs, axis=0) >= 2) & candidates & (abs(depth) < DEEPEST_SHADOW)
        is_paper |= (abs(depth) < SAME_PAPER) & (tint < SAME_PAPER)
        is_paper |= shadow & (tint < SAME_PAPER / 2 + SHADOW_TINT * abs(depth))
        is_paper[0] = False
        if is_paper.sum() == known:
            break
    paper = ndimage.binary_dilation(is_paper[areas], iterations=GAP // 2, mask=~edges)
    return _uncolored(ground, paper & inside)


def _contrast(planes: Array, size: int) -> Array:
    """The widest range of any plane within each window."""
    return (dilate(planes, size) - erode(planes, size)).max(axis=0)


def _reaching_the_border(cover: Array) -> Array:
    from scipy import ndimage

    parts = ndimage.label(np.pad(cover, 1, constant_values=True))[0]
    return parts[1:-1, 1:-1] == parts[0, 0]


def _is_box(areas: Array, label: int, box: tuple[slice, slice]) -> bool:
    """Whether an area is an upright rectangle, which no shadow is unless the picture's borders cut it so."""
    cut = sum((side.start == 0) + (side.stop == length) for side, length in zip(box, areas.shape, strict=True))
    area = areas[box] == label
    between = np.maximum.accumulate(area, axis=1) & np.maximum.accumulate(area[:, ::-1], axis=1)[:, ::-1]
    return cut <= 1 and bool(between.mean() > 0.88)


def _uncolored(ground: Array, paper: Array) -> Array:
    """The paper without soft-edged colour, such as a highlighter's, which no edge has cut off."""
    change = ground - np.array([np.median(plane[paper]) for plane in ground])[:, None, None]
    level = change.mean(axis=0)
    plain = paper & (np.abs(change - level).max(axis=0) < 2 * SAME_PAPER + SHADOW_TINT * np.abs(level))
    return plain if plain.any() else paper
