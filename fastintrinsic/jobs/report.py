"""An evaluation's scores as a table, as JSON and as a contact sheet."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from fastintrinsic.checks import Array, PathLike
from fastintrinsic.color import to_srgb
from fastintrinsic.io.atomic import refuse_existing, replacing
from fastintrinsic.io.write import write_picture

SIDE, CAPTION = 160, 16
TITLES = {"lmse": "LMSE", "si_mse": "si-MSE", "whdr": "WHDR", "seconds": "seconds"}
FILES = ("scores.json", "contact_sheet.png")


def thumbnails(mask: Array | None, *layers: Array) -> list[Image.Image]:
    """Small sRGB pictures, each scaled to its own white, black outside the mask."""
    pictures = []
    for layer in layers:
        inside = np.ones(layer.shape[:2], bool) if mask is None else mask
        white = np.percentile(layer[inside], 99) or 1
        pictures.append(
            Image.fromarray(to_srgb(np.where(inside[..., None], np.atleast_3d(layer) / white, 0) * np.ones(3)))
        )
        pictures[-1].thumbnail((SIDE - 2, SIDE - 2))
    return pictures


@dataclass(frozen=True, eq=False)
class Report:
    """`rows` holds each image's scores under each method."""

    protocol: str
    rows: list[dict[str, Any]]
    panels: list[tuple[str, dict[str, list[Image.Image]]]]

    def means(self) -> dict[str, dict[str, float]]:
        """For each method, its mean scores and the number of images behind them."""
        means = {}
        for method in dict.fromkeys(row["method"] for row in self.rows):
            rows = [row for row in self.rows if row["method"] == method]
            means[method] = {key: float(np.mean([row[key] for row in rows])) for key in TITLES if key in rows[0]} | {
                "images": len(rows)
            }
        return means

    def table(self) -> str:
        keys = [key for key in TITLES if key in self.rows[0]]
        means = [
            {**mean, "image": f"mean of {mean['images']}", "method": method} for method, mean in self.means().items()
        ]
        lines = [["image", "method", *(TITLES[key] for key in keys), ""]]
        for row in *self.rows, *means:
            settings = " ".join(f"{name}={value:.3g}" for name, value in row.get("settings", {}).items())
            lines.append([row["image"], row["method"], *(f"{row[key]:.4f}" for key in keys), settings])
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join([self.protocol, *("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)])

    def contact_sheet(self) -> Array:
        """A row for each image: the input, the truth, then each method's reflectance and shading."""
        columns = {title: len(pictures) for _, row in self.panels for title, pictures in row.items()}
        lefts = dict(zip(columns, SIDE * np.cumsum([0, *columns.values()]), strict=False))
        sheet = Image.new("RGB", (SIDE * sum(columns.values()), (SIDE + CAPTION) * len(self.panels)), "#202020")
        pen = ImageDraw.Draw(sheet)
        for k, (name, row) in enumerate(self.panels):
            top = k * (SIDE + CAPTION)
            for title, pictures in row.items():
                pen.text(
                    (lefts[title] + 2, top + 1), ascii(name)[1:-1] if title == "input" else title, "white", font_size=12
                )
                for j, picture in enumerate(pictures):
                    sheet.paste(picture, (lefts[title] + j * SIDE, top + CAPTION))
        return np.asarray(sheet)

    def save(self, directory: PathLike, *, overwrite: bool = False) -> tuple[Path, Path]:
        scores, sheet = (Path(directory, name) for name in FILES)
        refuse_existing(sheet, overwrite)
        with replacing(scores, overwrite) as partial:
            partial.write_text(
                json.dumps({"protocol": self.protocol, "means": self.means(), "rows": self.rows}, indent=1)
            )
        write_picture(sheet, self.contact_sheet(), overwrite)
        return scores, sheet
