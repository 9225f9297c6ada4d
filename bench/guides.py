"""Builds the before-and-after pictures of the guides: `python -m bench.guides`.

The photographs are scikit-image's CC0 and public-domain ones. The light, the card and the page are made up.
"""

from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image, ImageDraw
from scipy import ndimage

import fastintrinsic as fi
from tests import scenes

FOLDER = Path(__file__).parents[1] / "docs/pictures/guides"
WIDTH = 900
Y, X = np.indices((512, 512))
SKY = [0.2, 0.25, 0.36]
MARK = [1, 0, 1]


def save(name, *panels):
    strip = Image.fromarray(np.hstack([fi.to_srgb(panel) for panel in panels]))
    strip = strip.resize((WIDTH, strip.height * WIDTH // strip.width), Image.Resampling.LANCZOS)
    strip.save(FOLDER / f"{name}.jpg", quality=78, optimize=True)


def photograph(name, tint=(1, 1, 1)):
    return np.atleast_3d(fi.delight(getattr(skimage.data, name)(), strength=0).pixels) * tint


def shaded(pixels, shadow, softness):
    return fi.Image(pixels * scenes.paint(scenes.smooth(shadow, softness), SKY, [1, 1, 1]))


def recolor():
    result, sheet = fi.decompose(skimage.data.astronaut()), Image.new("1", (512, 512))
    corners = (0, 330), (40, 235), (150, 190), (225, 240), (300, 215), (370, 270), (365, 345), (290, 400), (275, 512)
    ImageDraw.Draw(sheet).polygon([*corners, (0, 512)], 1)
    red, green, blue = np.moveaxis(result.image, 2, 0)
    suit = ndimage.binary_opening(np.asarray(sheet) & (red > 2.5 * green) & (green > 1.15 * blue), iterations=2)
    suit = scenes.smooth(ndimage.binary_fill_holes(ndimage.binary_closing(suit, iterations=4)), 1).clip(0, 1)
    texture = fi.Image(photograph("grass", (0.6, 1.1, 0.2))[::2, ::2] ** 0.35 * 0.5)
    save("recolor", result.image, *(result.recolor(suit, paint) for paint in ("#2e6fc0", texture)))


def shadows():
    ground = photograph("gravel", (1.3, 1.05, 0.8))
    bumps = 14 * scenes.noise((512, 512), 22)
    photo = shaded(ground, (np.hypot(X - 190, Y - 290) + bumps < 110) | (np.hypot(X - 430, Y - 100) + bumps < 55), 2)
    region = np.hypot(X - 195, Y - 285) < 165
    drawn = np.where(np.abs(scenes.smooth(region, 2) - 0.5)[..., None] < 0.35, MARK, photo.pixels)
    save("shadow", drawn, fi.delight(photo, region=region), ground)


def hints():
    """Two patches that look exactly alike, of which one is a shadow and the other a stain. No model can know which."""
    patch = np.hypot(X - 130, 0.62 * (Y - 300)) + 7 * scenes.noise((512, 512), 22) < 85
    dark = scenes.smooth(patch | np.roll(patch, 252, 1), 1.5)
    photo = fi.Image(photograph("brick", (1.6, 0.9, 0.6)) * scenes.paint(dark, [0.35, 0.37, 0.42], [1, 1, 1]))
    material = (abs(X - 130) < 45) & ((abs(Y - 300) < 6) | (abs(Y - 70) < 6))
    light = np.roll(material, 252, 1)
    results = (fi.decompose(photo, hints=given) for given in (None, fi.Hints(material, light)))
    drawn = np.where(material[..., None], MARK, np.where(light[..., None], [0, 1, 1], photo.pixels))
    save("hints", drawn, *(0.6 * result.reflectance for result in results))


def atlas():
    gravel, cell = photograph("gravel", (1.3, 0.95, 0.6)), Y // 256 * 2 + X // 256
    paints = gravel, 0.55 * gravel, photograph("grass", (0.5, 1, 0.3)), photograph("brick", (0.2, 0.2, 0.2))
    pixels = np.choose(cell[..., None], paints) * scenes.lit(14 * scenes.noise((512, 512), 20))[..., None]
    alpha = np.maximum(abs(Y % 256 - 127.5), abs(X % 256 - 127.5)) < 120
    save("atlas", *(panel * alpha[..., None] for panel in (pixels, fi.delight(fi.Image(pixels, alpha)).pixels)))


def photo_set():
    paint, card = photograph("gravel", (1.2, 0.9, 0.65))[:256, :256], (abs(X - 60) < 36) & (abs(Y - 196) < 30)
    card = card[:256, :256]
    paint[card] = 0.18
    photos = [paint * lamp for lamp in ((1.2, 0.85, 0.45), (0.25, 0.35, 0.5))]
    save("card", *photos, *(fi.decompose(photo, linear=True).calibrate(card, 0.18).reflectance for photo in photos))


def page():
    sheet = scenes.paint(scenes.text((512, 512), 17), [0.04] * 3, [0.85, 0.76, 0.6])
    sheet[95:325, 175:505] = 0.85, 0.76, 0.6
    sheet[110:310, 190:490] *= photograph("coffee")[::2, ::2]
    photo = shaded(sheet * (1 - X / 1500)[..., None], X + 30 * scenes.noise((512, 512), 25) < 0.6 * Y - 40, 9)
    save("page", *(image.pixels[60:400] for image in (photo, fi.delight(photo, page=True))))


def main():
    FOLDER.mkdir(exist_ok=True)
    for build in recolor, shadows, hints, atlas, photo_set, page:
        build()


if __name__ == "__main__":
    main()
