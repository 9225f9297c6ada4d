"""Builds the pictures in docs/, from our own renders and scikit-image's photographs: `python -m bench.gallery`.

Given a folder of materials and a training run's work folder, it also draws the sheet of training pictures.
"""

import sys
from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image

import fastintrinsic as fi
from bench.accuracy import sunlight
from fastintrinsic.jobs.showcase import showcase
from fastintrinsic.training.default import SHARES
from fastintrinsic.training.scenes.dice import Dice
from fastintrinsic.training.scenes.materials import Materials
from fastintrinsic.training.scenes.mixture import Mixture

FOLDER = Path(__file__).parents[1] / "docs/pictures"
WIDTH = 900


def save(name, *rows):
    """Each row is a list of 8-bit pictures of one height."""
    strips = [Image.fromarray(np.hstack(row)).convert("RGB") for row in rows]
    strips = [strip.resize((WIDTH, strip.height * WIDTH // strip.width), Image.Resampling.LANCZOS) for strip in strips]
    Image.fromarray(np.vstack(strips)).save(FOLDER / f"{name}.jpg", quality=82, optimize=True)


def main():
    FOLDER.mkdir(exist_ok=True)
    photos = {name: getattr(skimage.data, name)() for name in ("astronaut", "coffee", "chelsea", "camera", "gravel")}
    balls = fi.decompose(showcase(), linear=True)
    save("headline", [fi.decompose(photos["coffee"]).preview()])
    save("successes", *([fi.decompose(photos[name]).preview()] for name in ("astronaut", "camera")), [balls.preview()])
    save("failures", [fi.decompose(photos["chelsea"]).preview()])
    save(
        "methods",
        *([fi.decompose(balls.image, linear=True, method=method).preview()] for method in ("tappen", "retinex")),
    )
    Image.fromarray(fi.shipped_model("tappen").draw()).save(FOLDER / "filters.png", optimize=True)

    gravel = (photos["gravel"][..., None] / 255) ** 2.2 * [1, 0.8, 0.55]
    lit = fi.Image(gravel * sunlight((512, 512), 3))
    save("delight", [fi.to_srgb(pixels) for pixels in (lit.pixels, fi.delight(lit).pixels, 0.6 * gravel)])

    frames = [fi.to_srgb(balls.image[:300, 20 * k : 20 * k + 300] * (1 - 0.15 * k)) for k in range(5)]
    save("video", frames, [fi.to_srgb(result.reflectance) for result in fi.decompose_video(frames)])


def training_pictures(materials, work):
    mixture = Mixture.of(Materials.load(Path(materials)), Path(work, "views"))
    shots = [mixture.draw(Dice(0, index), 256, SHARES) for index in range(18)]
    tiles = [fi.to_srgb(np.moveaxis(shot.image * (shot.weight > 0), 0, 2)) for shot in shots]
    save("scenes", tiles[:6], tiles[6:12], tiles[12:])


if __name__ == "__main__":
    main()
    if sys.argv[1:]:
        training_pictures(*sys.argv[1:])
