"""What a worker does with one file."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fastintrinsic.io.folders import check_regular
from fastintrinsic.io.write import DEPTHS, default_format
from fastintrinsic.jobs.batch.products import Product
from fastintrinsic.jobs.batch.record import new_record, why_stale

DEFAULT_FORMATS = ("png", "tif", "exr")  # among which the source chooses


@dataclass(frozen=True, eq=False)
class Task:
    """Everything that a worker needs. Calling it writes the outputs, and gives their paths."""

    product: Product
    source: Path
    stem: Path
    format: str | None  # None takes the one that holds what the source holds
    depth: int | None
    options: dict[str, Any]  # for `product.compute`
    settings: dict[str, Any]  # the same, as they are recorded
    protected: frozenset[Path]  # names that its outputs might take, but that are inputs
    overwrite: bool
    threads: int

    def __call__(self) -> tuple[Path, ...]:
        check_regular(self.source)
        paths = self.product.paths(self.stem, self.format or self._default_format())
        for path in self.protected.intersection(paths):
            raise ValueError(f"its output {path} is also an input; choose another folder")
        record = new_record(self.source, self.settings)
        wanted = [path if self._needs_writing(path, record) else None for path in paths]
        if any(wanted):
            images = self.product.images(self.product.compute(self.source, **self.options, threads=self.threads))
            self.product.save(images, wanted, record, self.overwrite, self.threads, depth=self.depth)
        return paths

    def _default_format(self) -> str:
        format = default_format(self.source)
        return format if self.depth is None or self.depth in DEPTHS[format] else "png"

    def _needs_writing(self, path: Path, record: dict[str, Any]) -> bool:
        if self.overwrite or not os.path.lexists(path):
            return True
        if reason := why_stale(path, record):
            raise FileExistsError(f"{path} {reason}; pass overwrite=True (--overwrite) to replace it")
        return False
