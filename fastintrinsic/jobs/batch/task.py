"""What a worker does with one file."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.color import Image
from fastintrinsic.io.folders import check_regular
from fastintrinsic.io.painted import read_mask
from fastintrinsic.io.read import as_image
from fastintrinsic.io.write import DEPTHS, default_format
from fastintrinsic.jobs.batch.products import Product
from fastintrinsic.jobs.batch.record import digest, new_record, plain_settings, why_stale
from fastintrinsic.jobs.batch.survey import Survey
from fastintrinsic.pipeline.edits.calibrate import card_gains
from fastintrinsic.pipeline.edits.regions import as_cover

DEFAULT_FORMATS = ("png", "tif", "exr")  # among which the source chooses


@dataclass(frozen=True, eq=False)
class Task:
    """Everything that a worker needs. Calling it writes the outputs, and gives their paths."""

    product: Product
    source: Path
    stem: Path
    format: str | None  # None takes the one that holds what the source holds
    depth: int | None
    options: dict[str, Any]  # for `product.compute`, besides the card and its reflectance
    settings: dict[str, Any]  # the same, as they are recorded
    protected: frozenset[Path]  # names that its outputs might take, but that are inputs
    overwrite: bool
    threads: int
    masks: dict[str, Path]  # more options: the picture's own files, from folders of masks
    gains: Array | None = None  # small planes that fit its paint to the other pictures'

    def __call__(self) -> tuple[Path, ...]:
        check_regular(self.source)
        paths = self.product.paths(self.stem, self.format or self._default_format())
        for path in self.protected.intersection(paths):
            raise ValueError(f"its output {path} is also an input; choose another folder")
        record = new_record(self.source, self.settings | self._own_settings())
        wanted = [path if self._needs_writing(path, record) else None for path in paths]
        if any(wanted):
            images = self.product.images(self._result(self.source)[0])
            self.product.save(images, wanted, record, self.overwrite, self.threads, depth=self.depth)
        return paths

    def survey(self) -> Survey:
        check_regular(self.source)
        image = as_image(self.source, self.options.get("linear"), self.threads)
        result, mask = self._result(image)
        carded = "card" in self.options or "card" in self.masks
        return Survey.of(image, self.product.paint(result), mask, carded, self.threads)

    def _result(self, source: Path | Image) -> tuple[Any, Array | None]:
        """What the product makes of the picture, and the mask that was used."""
        options: dict[str, Any] = {**self.options, **self.masks}
        if "mask" in self.masks:
            options["mask"] = read_mask(self.masks["mask"])
        if isinstance(source, Image):
            options.pop("linear", None)
        card, reflectance = options.pop("card", None), options.pop("card_reflectance", None)
        if card is not None and "mask" in options:  # a card lies beside the object, not on it
            options["mask"] = options["mask"] | (as_cover(card, options["mask"].shape, "card") > 0.5)
        result = self.product.compute(source, **options, threads=self.threads)
        gains = self.gains
        if card is not None:
            opaque = None if result.alpha is None else result.alpha > 0
            gains = card_gains(self.product.paint(result), opaque, card, reflectance)[:, None, None]
        mask = options.get("mask")
        return result if gains is None else self.product.scaled(result, gains, mask, self.threads), mask

    def _own_settings(self) -> dict[str, Any]:
        settings = {name: digest(path) for name, path in self.masks.items()}
        return settings if self.gains is None else settings | plain_settings({"gains": np.round(self.gains, 3)})

    def _default_format(self) -> str:
        format = default_format(self.source)
        return format if self.depth is None or self.depth in DEPTHS[format] else "png"

    def _needs_writing(self, path: Path, record: dict[str, Any]) -> bool:
        if self.overwrite or not os.path.lexists(path):
            return True
        if reason := why_stale(path, record):
            raise FileExistsError(f"{path} {reason}; pass overwrite=True (--overwrite) to replace it")
        return False
