"""An evaluation's scores as a table, as JSON and as a contact sheet."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from fastintrinsic.checks import Array, PathLike
from fastintrinsic.color import to_srgb
from fastintrinsic.io.atomic import refuse_existing, replacing
from fastintrinsic.io.write import write_picture

SIDE, CAPTION = 160, 16
TITLES = {"lmse": "LMSE", "si_mse": "si-MSE", "whdr": "WHDR", "cielab": "CIELAB", "pairs": "pairs %"}
TITLES |= {"even": "even", "lights": "lights", "seconds": "seconds"}
FILES = ("scores.json", "contact_sheet.png")
Panels = dict[str, list[Image.Image]]  # one row of the sheet, by column title


def thumbnails(mask: Array | None, *layers: Array) -> list[Image.Image]:
    """Small sRGB pictures, each scaled to its own white, black outside the mask."""
    pictures = []
    for layer in layers:
        inside = np.ones(layer.shape[:2], bool) if mask is None else mask
        shown = np.nan_to_num(np.where(inside[..., None], np.atleast_3d(layer), 0), posinf=0)
        pictures.append(Image.fromarray(to_srgb(shown / (np.percentile(shown[inside], 99) or 1) * np.ones(3))))
        pictures[-1].thumbnail((SIDE - 2, SIDE - 2))
    return pictures


@dataclass(frozen=True, eq=False)
class Report:
    """`rows` holds each image's scores under each method, and `skipped` says what could not be measured, and why.

    `subsets` holds the rows of parts that are reported on their own, such as MIT's "standard 16".
    """

    protocol: str
    rows: list[dict[str, Any]]
    panels: list[tuple[str, Panels]] = field(repr=False)
    subsets: dict[str, list[dict[str, Any]]]
    skipped: dict[str, str]

    def means(self, subset: str | None = None) -> dict[str, dict[str, float]]:
        """For each method, its mean scores and the number of images behind them: of all, or of one of `subsets`."""
        if subset is not None and subset not in self.subsets:
            raise ValueError(f"this report has no subset {subset!r}; it has {list(self.subsets)}")
        chosen = self.rows if subset is None else self.subsets[subset]
        means = {}
        for method in dict.fromkeys(row["method"] for row in chosen):
            rows = [row for row in chosen if row["method"] == method]
            columns = {key: [row[key] for row in rows if key in row] for key in TITLES}
            means[method] = {key: float(np.mean(values)) for key, values in columns.items() if values}
            means[method]["images"] = len(rows)
        return means

    def table(self) -> str:
        keys = [key for key in TITLES if any(key in row for row in self.rows)]
        means = [
            {**mean, "image": f"mean of {mean['images']}" + (f" ({subset})" if subset else ""), "method": method}
            for subset in (None, *self.subsets)
            for method, mean in self.means(subset).items()
        ]
        lines = [["image", "method", *(TITLES[key] for key in keys), ""]]
        for row in *self.rows, *means:
            settings = " ".join(f"{name}={value:.3g}" for name, value in row.get("settings", {}).items())
            scores = (f"{row[key]:.4f}" if key in row else "-" for key in keys)
            lines.append([row["image"], row["method"], *scores, settings])
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        notes = (f"skipped: {name}: {reason}" for name, reason in self.skipped.items())
        return "\n".join(
            [self.protocol, *notes, *("  ".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in lines)]
        )

    def contact_sheet(self) -> Array:
        """A row for each image: the input, the truth, then each method's reflectance and shading."""
        columns: dict[str, int] = {}
        for _, row in self.panels:
            columns |= {title: max(len(pictures), columns.get(title, 0)) for title, pictures in row.items()}
        lefts = dict(zip(columns, SIDE * np.cumsum([0, *columns.values()]), strict=False))
        sheet = Image.new("RGB", (SIDE * sum(columns.values()), (SIDE + CAPTION) * len(self.panels)), "#202020")
        pen = ImageDraw.Draw(sheet)
        for k, (name, row) in enumerate(self.panels):
            top = k * (SIDE + CAPTION)
            for title, pictures in row.items():
                pen.text(
                    (lefts[title] + 2, top + 1), ascii(name if title == "input" else title)[1:-1], "white", font_size=12
                )
                for j, picture in enumerate(pictures):
                    sheet.paste(picture, (lefts[title] + j * SIDE, top + CAPTION))
        return np.asarray(sheet)

    def save(self, directory: PathLike, *, overwrite: bool = False) -> tuple[Path, Path]:
        scores, sheet = (Path(directory, name) for name in FILES)
        refuse_existing(sheet, overwrite)
        summary = {"protocol": self.protocol, "means": self.means()}
        subsets = {subset: self.means(subset) for subset in self.subsets}
        with replacing(scores, overwrite) as partial:
            partial.write_text(
                json.dumps({**summary, "subsets": subsets, "skipped": self.skipped, "rows": self.rows}, indent=1)
            )
        write_picture(sheet, self.contact_sheet(), overwrite)
        return scores, sheet
