"""Print and brushwork, as the share of each pixel that is covered."""

import functools
import math

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from fastintrinsic.checks import Array
from fastintrinsic.training.scenes.dice import Dice, soften

SHEET, LINE = 768, 32  # the side of a sheet of text and the height of its lines, in pixels
LETTERS = "eeetttaaooiinnsshrrdlcumwfgypbvk" * 3 + "ABCDEFGHMNRSTW0123456789.,"


@functools.cache
def _sheet(number: int) -> tuple[Image.Image, ...]:
    """Lines of made-up words, and smaller copies of them."""
    dice, sheet = Dice(number), Image.new("L", (SHEET, SHEET))
    font, pen = ImageFont.load_default(dice.count(22, 30)), ImageDraw.Draw(sheet)
    for top in range(0, SHEET, LINE):
        words = " ".join("".join(dice.choice(LETTERS) for _ in range(dice.count(1, 9))) for _ in range(16))
        pen.text((0, top), words, 255, font, stroke_width=(0, 0, 0.5, 1)[number % 4])
    return tuple(sheet.reduce(1 << level) for level in range(4))


def text(dice: Dice, size: int, line: float) -> Array:
    """A square filled with lines of text that are `line` pixels apart."""
    sheet = _sheet(dice.count(0, 7))[min(max(int(math.log2(LINE / line)), 0), 3)]
    side = size * LINE / line * sheet.width / SHEET
    repeats = int(side // sheet.width) + 1
    tiled = Image.fromarray(np.tile(np.asarray(sheet), (repeats, repeats))) if repeats > 1 else sheet
    left, top = dice.uniform(0, tiled.width - side), dice.uniform(0, tiled.width - side)
    shown = tiled.resize((size, size), Image.Resampling.BICUBIC, (left, top, left + side, top + side))
    cover = np.asarray(shown, np.float32) / 255
    return np.clip((cover - 0.5) * max(1, line / LINE) + 0.5, 0, 1)


def turned(cover: Array, degrees: float) -> Array:
    return np.asarray(Image.fromarray(cover).rotate(degrees, Image.Resampling.BILINEAR))


def drawing(dice: Dice, size: int, kind: str) -> Array:
    """Random "strokes", "lines", "boxes", "polygons", "spots", or the "limbs" of a figure that casts a shadow."""
    side, rng = 3 * size, dice.rng
    sheet = Image.new("L", (side, side))
    pen = ImageDraw.Draw(sheet)
    if kind == "strokes":
        width, reach = side * dice.log_uniform(0.004, 0.07), dice.log_uniform(0.2, 1.5)
        for _ in range(dice.count(1, 9)):
            headings = dice.angle() + np.cumsum(np.repeat(rng.normal(0, dice.log_uniform(0.03, 0.6), 6), 4))
            steps = np.column_stack([np.cos(headings), np.sin(headings)]) * side * reach / 24
            pen.line((rng.uniform(0, side, 2) + np.cumsum(steps, 0)).ravel().tolist(), 255, int(width + 1), "curve")
    elif kind == "lines":
        for _ in range(dice.count(1, 4)):
            point, heading = rng.uniform(0, side, 2), dice.angle()
            along = np.array([math.cos(heading), math.sin(heading)]) * side * dice.log_uniform(0.3, 3)
            pen.line([*(point - along), *(point + along)], 255, int(side * dice.log_uniform(0.004, 0.08) + 1))
    elif kind == "boxes":
        for _ in range(dice.count(1, 4)):
            centre, half = rng.uniform(0, side, 2), side * np.exp(rng.uniform(-3.7, -0.9, 2))
            pen.rectangle([*(centre - half), *(centre + half)], 255 * dice.chance(0.75), 255, dice.count(2, 9))
    elif kind == "polygons":
        for _ in range(dice.count(1, 4)):
            angles = np.sort(rng.uniform(0, 2 * math.pi, dice.count(3, 8)))
            spokes = np.column_stack([np.cos(angles), np.sin(angles)]) * rng.uniform(0.5, 1, (len(angles), 1))
            pen.polygon((rng.uniform(0, side, 2) + spokes * side * dice.log_uniform(0.1, 0.7)).ravel().tolist(), 255)
    elif kind == "spots":
        radius, flat = side * dice.log_uniform(0.005, 0.14), 1 if dice.chance(0.5) else dice.log_uniform(0.15, 1)
        for _ in range(1 + int(min(250, (side / radius) ** 2 * dice.log_uniform(0.002, 0.07)))):
            centre, half = rng.uniform(0, side, 2), radius * dice.uniform(0.5, 1.2) * np.array([1, flat])
            pen.ellipse([*(centre - half), *(centre + half)], 255)
    else:
        _limbs(dice, pen, side)
    return np.asarray(sheet.reduce(3), np.float32) / 255


def _limbs(dice: Dice, pen: ImageDraw.ImageDraw, side: int) -> None:
    """Joined, rounded bars that reach in from the border, as an arm, a body or a branch does."""
    heading = dice.angle()
    start = side * (0.5 - 0.65 * np.array([math.cos(heading), math.sin(heading)]))
    joints = [(start, heading + dice.normal(0.3), side * dice.log_uniform(0.05, 0.45))]
    for _ in range(dice.count(1, 7)):
        start, heading, width = joints[-1] if dice.chance(0.6) else dice.choice(joints)
        length = side * (dice.uniform(0.3, 0.6) if len(joints) == 1 else dice.uniform(0.08, 0.3))
        end = start + length * np.array([math.cos(heading), math.sin(heading)])
        pen.line([*start, *end], 255, int(width + 1))
        radius = width / 2 * (dice.uniform(1, 2) if dice.chance(0.25) else 1)
        pen.ellipse([*(end - radius), *(end + radius)], 255)
        joints.append((end, heading + dice.normal(0.8), width * dice.uniform(0.3, 1)))


def blobs(dice: Dice, size: int, grain: float, level: float, roughness: float) -> Array:
    """Where fractal noise is above `level`."""
    field = dice.fractal(size, grain, roughness)
    slope = np.hypot(*np.gradient(field)) + 1e-6
    return np.clip((field - level) / slope + 0.5, 0, 1)


def coat(dice: Dice, size: int) -> Array:
    """Where one coat of paint lies."""
    kind = dice.pick(text=3, strokes=3, lines=1, boxes=2, polygons=1, spots=2, blobs=2, stripes=1, checks=0.5)
    y, x = np.ogrid[:size, :size]
    if kind == "text":
        line = dice.log_uniform(7, size / 1.6)
        cover = text(dice, size, line) * (abs(y - dice.uniform(0, size)) < max(line, size * dice.uniform(0.1, 0.8)))
    elif kind == "blobs":
        cover = blobs(dice, size, size * dice.log_uniform(0.04, 0.4), dice.uniform(-0.2, 1.2), dice.uniform(0, 0.4))
    elif kind in ("stripes", "checks"):
        period, heading = size * dice.log_uniform(0.025, 0.35), dice.angle() * dice.chance(0.5)
        cosine, sine = math.cos(heading), math.sin(heading)
        bend = dice.noise(size, size / 2) * dice.log_uniform(0.1, 8) + dice.uniform(0, period)
        waves = np.sin((x * cosine + y * sine + bend) * (2 * math.pi / period), dtype=np.float32)
        if kind == "checks":
            across = np.sin((y * cosine - x * sine + bend) * (2 * math.pi / period), dtype=np.float32)
            waves = np.sign(waves * across) * np.minimum(abs(waves), abs(across))
        cover = np.clip((waves - dice.uniform(0, 0.9) * (kind == "stripes")) * period / 6 + 0.5, 0, 1)
    else:
        cover = drawing(dice, size, kind)
    if kind in ("text", "boxes", "spots") and dice.chance(0.5):
        cover = turned(cover, dice.normal(25))
    if dice.chance(0.18):  # sprayed
        cover = soften(cover, dice.log_uniform(0.6, 2.2))
        cover = np.clip(cover * (1.25 + (1 - cover) * dice.noise(size, 1.5) * dice.uniform(0, 0.8)), 0, 1)
    if dice.chance(0.2):  # thin or worn
        cover = cover * np.clip(0.92 + dice.fractal(size, dice.log_uniform(2, 25), 0.7) * dice.uniform(0, 0.15), 0, 1)
    return cover


def handwriting(dice: Dice, size: int) -> Array:
    """Rows of letters and scribbles, from a brush or a spray can."""
    side, rng = 2 * size, dice.rng
    sheet, letter = Image.new("L", (side, side)), side * dice.log_uniform(0.09, 0.35)
    pen, width = ImageDraw.Draw(sheet), int(letter * dice.uniform(0.08, 0.22) + 1)
    first_row, slant, legible = dice.uniform(0, 0.35) * side, dice.normal(0.2), dice.choice([0, 0.7, 1])
    font = ImageFont.load_default(letter * 1.25)
    for top in np.arange(first_row, first_row + letter * dice.uniform(1, 6), letter * 1.2):
        for left in np.arange(side * dice.uniform(0, 0.3), side * dice.uniform(0.6, 1), letter * 0.75):
            if dice.chance(legible):
                place = left, top + letter * dice.normal(0.08)
                pen.text(place, dice.choice(LETTERS).upper(), 255, font, stroke_width=max(0, width - letter / 10) / 2)
                continue
            points = (rng.integers(3, size=(dice.count(3, 5), 2)) / 2 + rng.normal(0, 0.08, (1, 2))) * [0.55, 1]
            points[:, 0] += slant * points[:, 1]
            pen.line((points * letter + [left, top]).ravel().tolist(), 255, width, "curve")
    y, x = np.mgrid[:size, :size] + np.stack([dice.noise(size, letter / 3) for _ in range(2)]) * (letter / 40)
    cover = ndimage.map_coordinates(np.asarray(sheet.reduce(2), np.float32) / 255, [y, x], order=1)
    cover = soften(turned(cover, dice.normal(8)), width * dice.log_uniform(0.03, 0.2))
    return np.clip(cover * (dice.uniform(1, 1.4) + (1 - cover) * dice.noise(size, 1.5) * dice.uniform(0, 0.7)), 0, 1)


def scrawl(dice: Dice, size: int) -> Array:
    """A few sweeps of a roller or a spray can. Unlike a branch's shadow, they curl, and keep one width."""
    side = 2 * size
    sheet, width = Image.new("L", (side, side)), side * dice.log_uniform(0.015, 0.09)
    centre, reach = dice.rng.uniform(0.3, 0.7, 2) * side, side * dice.uniform(0.2, 0.6)
    for _ in range(dice.count(1, 6)):
        knots = centre + dice.rng.uniform(-1, 1, (dice.count(3, 6), 2)) * reach
        path = ndimage.gaussian_filter1d(np.repeat(knots, 10, axis=0), 5, axis=0)
        ImageDraw.Draw(sheet).line(path.ravel().tolist(), 255, int(width + 1), "curve")
    return soften(np.asarray(sheet.reduce(2), np.float32) / 255, width * dice.log_uniform(0.015, 0.15))


def painted(dice: Dice, albedo: Array, coats: int, colorful: bool = False) -> Array:
    """(3, size, size) albedo with coats of paint on it. Many are grey or black, and some let its grain through."""
    for _ in range(coats):
        color = dice.paint(white=1.5, gray=1.5, black=2.5, earth=1, vivid=14 if colorful else 3.5, pastel=0.5)[
            :, None, None
        ]
        if dice.chance(0.12):  # a deeper tone of what lies beneath
            color = albedo ** dice.uniform(1, 1.4) * dice.log_uniform(0.15, 0.7)
        elif dice.chance(0.4):
            grain = albedo.mean(axis=0) + 1e-3
            color = color * (grain / soften(grain, 4)) ** min(1, dice.uniform(0.2, 1.4))
        albedo = albedo + (color - albedo) * coat(dice, albedo.shape[-1])
    return albedo
