"""The albedo of flat things: pages, ground, painted walls and graphics. They need no path tracer."""

import math

import numpy as np
from PIL import Image

from fastintrinsic.checks import Array
from fastintrinsic.training.scenes.dice import USUAL_SIZE, Dice, resized, soften
from fastintrinsic.training.scenes.marks import blobs, coat, drawing, handwriting, painted, scrawl, text, turned
from fastintrinsic.training.scenes.materials import LINEAR, SIDE, Materials


def _column(color: Array) -> Array:
    return color[:, None, None]


def texture(dice: Dice, materials: Materials, size: int, use: str) -> Array:
    """A material in perspective. Two copies of its map are mixed, so that it need not repeat."""
    picture = materials.maps[materials.choose(dice, use)]
    span, tilt = dice.log_uniform(0.6, 2.2) * size / SIDE, dice.uniform(0.55, 1) if dice.chance(0.5) else 1
    repeats = int(1.5 * span / tilt) + 3
    sheet, centre = Image.fromarray(np.tile(picture, (repeats, repeats, 1))), SIDE * repeats / 2
    heading = dice.angle() if dice.chance(0.5) else dice.normal(0.03)
    turn = np.array([[math.cos(heading), math.sin(heading)], [-math.sin(heading), math.cos(heading)]])
    quad = np.array([[-1 / tilt, -1], [-1, 1], [1, 1], [1 / tilt, -1]]) @ turn * (span * SIDE / 2) + centre

    def copy() -> Array:
        corners = (quad + dice.rng.uniform(-0.5, 0.5, 2) * SIDE).ravel().tolist()
        shown = sheet.transform((size, size), Image.Transform.QUAD, corners, Image.Resampling.BILINEAR)
        return LINEAR.take(np.moveaxis(np.asarray(shown), 2, 0))

    albedo = copy()
    if use == "ground" and dice.chance(0.4):
        albedo += (copy() - albedo) * np.clip(0.5 + 2 * dice.noise(size, size / 4), 0, 1)
    mean = albedo.mean(axis=(1, 2), keepdims=True) + 0.005
    level = _column(dice.paint()) if dice.chance(0.15) else mean * _column(dice.light(0, 0.07))
    return np.minimum(level * ((albedo + 0.005) / mean) ** dice.log_uniform(0.7, 1.7), 0.95)


def mottled(dice: Dice, albedo: Array, most: float) -> Array:
    """With grain, or with faint stains."""
    size = albedo.shape[-1]
    field = dice.fractal(size, dice.log_uniform(1.3, 14), dice.uniform(0.8, 1.5))
    tint = 1 + dice.rng.normal(0, dice.log_uniform(0.02, 0.25), (3, 1, 1)).astype(np.float32)
    return albedo * np.exp(field * (dice.log_uniform(most / 12, most) / field.std()) * tint)


def _weathered(dice: Dice, albedo: Array) -> Array:
    size = albedo.shape[-1]
    if dice.chance(0.6):
        albedo = mottled(dice, albedo, 0.5)
    if dice.chance(0.4):  # broad wear and damp
        albedo = albedo * np.exp(dice.fractal(size, size / dice.uniform(2, 6), 0.7) * dice.uniform(0.02, 0.14))
    if dice.chance(0.4):  # dirt, oil and moss have ragged outlines
        stain = blobs(dice, size, dice.log_uniform(5, size / 2.5), dice.uniform(0.7, 2.6), dice.uniform(0.55, 1))
        stain = soften(stain, dice.uniform(0, 1.5)) * np.clip(1 + dice.noise(size, 3) * dice.uniform(0, 0.4), 0, 1)
        albedo = albedo * (1 - stain * (1 - _column(dice.light(0.15, 0.12)) * dice.uniform(0.15, 0.8)))
    if dice.chance(0.25):  # leaves and pebbles
        litter = blobs(dice, size, dice.uniform(1.5, 5), dice.uniform(0.3, 2.2), 0.3)
        albedo = albedo + (_column(dice.paint(earth=3, white=1, black=1, gray=1)) - albedo) * litter
    if dice.chance(0.2):  # cracks
        crack = np.exp(-np.abs(dice.fractal(size, size / dice.uniform(1, 4), 0.4)) * dice.log_uniform(15, 60))
        albedo = albedo * (1 - crack * dice.uniform(0.4, 0.9))
    return albedo


def ground(dice: Dice, materials: Materials, size: int) -> Array:
    albedo = _paving(dice, materials, size)
    y, x = np.ogrid[:size, :size]
    for _ in range(dice.choice([0, 0, 1, 1, 1, 2])):
        heading, ragged = dice.angle(), dice.fractal(size, 20, 0.6) * dice.log_uniform(0.05, 4)
        along = (x - size / 2) * math.cos(heading) + (y - size / 2) * math.sin(heading) + dice.normal(size / 4)
        beyond = np.minimum(along + ragged, size * dice.log_uniform(0.03, 4) - along).clip(0, 1).astype(np.float32)
        albedo = albedo + (_paving(dice, materials, size) - albedo) * beyond
    return painted(dice, _weathered(dice, albedo), dice.choice([0, 0, 0, 0, 0, 0, 1, 1]))


def _paving(dice: Dice, materials: Materials, size: int) -> Array:
    """One material of the ground: smooth and pale like concrete, rough and dark like turf, or as it was scanned."""
    albedo = texture(dice, materials, size, dice.pick(ground=8, facade=2, floor=1, any=1))
    mean = albedo.mean(axis=(1, 2), keepdims=True)
    if dice.chance(0.25):
        return (albedo / mean) ** dice.uniform(0.1, 0.7) * _column(dice.light(0.1, 0.14)) * dice.uniform(0.25, 0.6)
    if dice.chance(0.35):
        blades = dice.noise(size, dice.log_uniform(1, 4), dice.log_uniform(0.5, 1.5)) * dice.uniform(0.2, 0.8)
        green = _column(np.array([dice.uniform(0.55, 1), 1, dice.uniform(0.12, 0.5)], np.float32))
        albedo = (albedo / mean * green * dice.log_uniform(0.025, 0.2) if dice.chance(0.6) else albedo) * np.exp(blades)
    return albedo


def wall(dice: Dice, materials: Materials, size: int) -> Array:
    plain = np.broadcast_to(_column(dice.paint()), (3, size, size))
    albedo = texture(dice, materials, size, dice.pick(facade=2, cloth=1)) if dice.chance(0.4) else plain
    albedo = _weathered(dice, albedo) if dice.chance(0.7) else albedo
    if dice.chance(0.42):
        return painted(dice, albedo, dice.count(1, 4))
    grain = (albedo / albedo.mean(axis=(1, 2), keepdims=True)) ** min(1, dice.uniform(0, 1.5))
    paint = _column(dice.paint(black=6, vivid=2, white=1, gray=2) * dice.light(-0.05, 0.15)) * grain
    cover = scrawl(dice, size) if dice.chance(0.58) else handwriting(dice, size)
    return painted(dice, albedo + (paint - albedo) * cover, dice.count(0, 1))


def patchwork(dice: Dice, size: int) -> Array:
    """Patches in a few colours, each of which comes back elsewhere, as on printed cloth."""
    grain, count = size * dice.log_uniform(0.06, 0.35), dice.count(3, 5)
    colors = np.stack([dice.paint(vivid=6, white=1.5, earth=1, black=0.7, pastel=1) for _ in range(count)], 1)
    albedo = soften(colors[:, np.argmax([dice.noise(size, grain) for _ in range(count)], axis=0)], 0.5)
    return mottled(dice, albedo, 0.4) if dice.chance(0.6) else albedo


def sky(dice: Dice, size: int) -> Array:
    """From overcast to deep blue or a sunset, with haze towards the horizon. A sky counts as paint."""
    hue = np.array([-1, -0.4, 0], np.float32) if dice.chance(0.8) else np.array([0, -0.3, -0.7], np.float32)
    depth = dice.uniform(0, 1.5) if dice.chance(0.6) else dice.uniform(1.5, 4)
    clear = _column(np.exp(hue * depth)) * dice.uniform(0.45, 1)
    haze = np.linspace(0, dice.uniform(0, 1.2) / max(1, depth), size, dtype=np.float32)[:, None]
    clouds = dice.fractal(size, size * dice.uniform(0.1, 0.35), 0.45) * dice.uniform(0, 1) + dice.uniform(-1.2, 0.3)
    cover = np.minimum(clouds.clip(0) + haze, 1)
    if dice.chance(0.2):  # a storm, with a few clouds in the sun
        gloom = clear**0.5 * dice.log_uniform(0.1, 0.4) * np.exp(dice.fractal(size, size / 3, 0.5) * 0.2)
        return gloom + (_column(dice.light(0.05, 0.08)) * 0.85 - gloom) * cover**2
    if dice.chance(0.35):  # clouds that are darker than the sky
        return 0.85 * clear ** (1 + cover * dice.uniform(-0.7, 0.5)) * (1 - cover * dice.uniform(0.2, 0.7))
    return 0.85 * (clear + (1 - clear) * cover)


def marked(dice: Dice, albedo: Array) -> Array:
    """With the markings of an animal or a fruit: patches of another tone, whose edges are soft or grainy."""
    size = albedo.shape[-1]
    grain = dice.noise(size, dice.uniform(1, 3), dice.log_uniform(0.3, 3)) * dice.uniform(0, 0.3)
    field = dice.fractal(size, size * dice.log_uniform(0.1, 0.5), 0.25) - dice.uniform(-0.3, 1.2)
    cover = np.clip(field * dice.log_uniform(1.5, 25) + grain * 2, 0, 1)
    color = _column(dice.paint(black=4, white=4, earth=3, vivid=2))
    return (albedo + (color - albedo) * cover) * np.exp(grain)


def dabbed(dice: Dice, albedo: Array) -> Array:
    """With a few features in a deeper tone of the same paint, such as brows, a nose, a beard, knots or bruises."""
    size = albedo.shape[-1]
    cover, (y, x) = np.zeros((size, size), np.float32), np.ogrid[:size, :size]
    large = dice.chance(0.25)
    for _ in range(dice.count(1, 2 if large else 6)):
        (row, column), heading = dice.rng.uniform(0.15, 0.85, 2) * size, dice.angle()
        length = size * (dice.uniform(0.12, 0.4) if large else dice.log_uniform(0.02, 0.14))
        along = (x - column) * math.cos(heading) + (y - row) * math.sin(heading)
        across = (
            (y - row) * math.cos(heading) - (x - column) * math.sin(heading) + along**2 * dice.normal(0.15) / length
        )
        width = max(0.8, length * dice.log_uniform(0.4 if large else 0.1, 1))
        cover = np.maximum(cover, ((1 - np.hypot(along / length, across / width)) * width + 0.5).clip(0, 1), dtype="f4")
    deeper = ((albedo + 0.01) / (albedo.max(axis=0) + 0.01)) ** dice.uniform(-0.3, 0.5)
    return albedo * (1 - soften(cover, dice.uniform(0, 1)) * (1 - deeper * dice.log_uniform(0.06, 0.45)))


def graphic(dice: Dice, size: int) -> Array:
    """Clean areas of colour, as in a drawing, a chart or a micrograph."""
    albedo = np.broadcast_to(_column(dice.paint(white=4, pastel=2, gray=1, black=1, vivid=2)), (3, size, size))
    for _ in range(dice.count(1, 5)):
        albedo = albedo + (_column(dice.paint()) - albedo) * coat(dice, size)
    return albedo


def page(dice: Dice, materials: Materials, size: int, picture: Array) -> Array:
    """Columns of text with boxes, charts and parts of `picture`, perhaps lying on a desk."""
    paper = _column(dice.paint(white=5, pastel=2, vivid=0.5, earth=0.4))
    paper = paper * (dice.uniform(0.6, 0.88) / paper.max())
    ink = _column(dice.paint(black=8, vivid=1, gray=0.5))
    printed = text(dice, size, max(2.2, dice.log_uniform(2.5, 17) * size / USUAL_SIZE))
    albedo = np.broadcast_to(paper, (3, size, size)).copy()
    margin, gutter = int(size * dice.uniform(0.01, 0.14)), max(1, size // 60)
    columns = np.linspace(margin, size - margin, dice.choice([2, 2, 3, 3, 4])).astype(int)
    for left, right in zip(columns[:-1] + gutter, columns[1:] - gutter, strict=True):
        top = int(size * dice.uniform(0.01, 0.14))
        while top < size * 0.9:
            height = min(size - top, int(size * dice.log_uniform(0.06, 0.5)))
            block = np.s_[..., top : top + height, left:right]
            kind = dice.pick(text=8, blank=1.3, box=1.2, picture=2.2, chart=1.2, heading=0.7)
            if kind == "box":
                albedo[block] = _column(dice.paint(gray=3, black=1, pastel=2, vivid=1.5))
            elif kind == "picture":
                albedo[block] = (resized(picture, max(height, right - left)) * 0.8 + 0.03)[:, :height, : right - left]
            elif kind == "chart":
                side = max(height, right - left, 16)
                albedo[block] = painted(dice, paper + np.zeros((side, side), np.float32), 2)[:, :height, : right - left]
            if kind in ("text", "heading") or (kind == "box" and dice.chance(0.4)):
                cover = text(dice, size, size * dice.uniform(0.04, 0.2)) if kind == "heading" else printed
                albedo[block] += (ink - albedo[block]) * cover[block]
            if kind == "text" and dice.chance(0.27):  # on a tinted panel, or highlighted
                albedo[block] *= _column(dice.paint(pastel=2, vivid=1, gray=1)) ** dice.uniform(0.3, 1)
            top += height + int(size * dice.log_uniform(0.004, 0.05))
    if dice.chance(0.15):  # one large figure, perhaps on an empty sheet
        figure = drawing(dice, size, dice.pick(boxes=3, spots=1, lines=1))
        albedo += (paper - albedo) * (1 if dice.chance(0.3) else np.minimum(soften(figure, 3) * 9, 1))
        albedo *= 1 - figure * (1 - _column(dice.paint(gray=5, black=1, pastel=1)))
    inside = np.ones((size, size), np.float32)
    if dice.chance(0.35):
        edges = (dice.rng.uniform(-0.1, 0.33, 4) * size).astype(int).clip(0)
        inside = np.pad(inside[edges[0] : size - edges[1], edges[2] : size - edges[3]], edges.reshape(2, 2))
    degrees = dice.normal(dice.choice([0, 1, 1, 7, 20]))
    *planes, inside = (turned(plane, degrees) for plane in (*(albedo * inside), inside))
    desk = paper if dice.chance(0.5) and inside.mean() > 0.9 else _column(dice.paint(black=3, gray=1.5, earth=1))
    desk = texture(dice, materials, size, "any") if dice.chance(0.15) else desk * (0.3 if dice.chance(0.15) else 1)
    return np.array(planes) + desk * (1 - inside)
