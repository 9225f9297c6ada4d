"""Small tileable albedo maps: a folder's, and printed patterns."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from PIL import Image

from fastintrinsic.checks import Array
from fastintrinsic.color import from_srgb, to_srgb
from fastintrinsic.training.scenes.dice import Dice
from fastintrinsic.training.scenes.marks import painted

SIDE = 128
PATTERNS = 300
LINEAR = from_srgb(np.arange(256) / 255).astype(np.float32)
# The words in a file's name that say where its material is found.
USES = {
    "floor": "woodfloor woodfloor woodfloor planks tiles carpet marble terrazzo travertine tatami concrete",
    "wall": "plaster wallpaper bricks tiles concrete paint siding pattern",
    "facade": "plaster bricks bricks concrete paint siding roofing corrugated rock",
    "ground": "asphalt asphalt concrete concrete grass grass ground gravel paving bricks rock road moss leaves snow",
    "wood": "wood wood wood wood chipboard bamboo",
    "cloth": "fabric fabric carpet pattern",
    "print": "pattern",
    "any": "wood fabric pattern pattern marble plastic granite rock rust cork cardboard bark onyx clay",
}


@dataclass(frozen=True, eq=False)
class Materials:
    maps: Array  # (count, SIDE, SIDE, 3) 8-bit sRGB
    named: dict[str, Array]  # for each word of USES, the maps whose name holds it

    @classmethod
    def load(cls, folder: Path | None) -> Self:
        """A picture is one square map, or several stacked from top to bottom."""
        maps, names = [], []
        suffixes = {suffix for suffix, kind in Image.registered_extensions().items() if kind in Image.OPEN}
        for path in sorted(path for path in folder.rglob("*") if path.suffix.lower() in suffixes) if folder else ():
            with Image.open(path) as picture:
                count = max(1, picture.height // picture.width)
                stack = picture.convert("RGB").resize((SIDE, SIDE * count), Image.Resampling.BOX)
            maps += np.split(np.asarray(stack), count)
            names += [path.stem.lower()] * count
        if folder and not maps:
            raise ValueError(f"{folder} holds no pictures of materials")
        maps += [_pattern(Dice(number)) for number in range(PATTERNS)]
        names += ["pattern"] * PATTERNS
        words = {word for use in USES.values() for word in use.split()}
        return cls(np.array(maps), {word: np.flatnonzero([word in name for name in names]) for word in words})

    def choose(self, dice: Dice, use: str) -> int:
        """The number of a map for one of USES, or of any map if no name fits."""
        fitting = self.named[dice.choice(USES[use].split())]
        return int(dice.rng.choice(fitting)) if len(fitting) else dice.count(0, len(self.maps) - 1)


def _pattern(dice: Dice) -> Array:
    ground = dice.paint()[:, None, None] * np.exp(dice.fractal(SIDE, 9, 0.8) * dice.log_uniform(0.003, 0.2))
    return to_srgb(np.moveaxis(painted(dice, ground, dice.count(1, 4)), 0, 2), threads=1)
