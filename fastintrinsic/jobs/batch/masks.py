"""Folders that hold a mask for each picture of a batch."""

from collections.abc import Iterable
from pathlib import Path

from fastintrinsic.checks import PathLike
from fastintrinsic.io.folders import image_files
from fastintrinsic.jobs.batch.naming import Item, output_stem

MASK_OPTIONS = "mask", "region", "card"


class MaskFolder:
    """The mask of "a.jpg" is "a", "a.jpg", "a_mask" or "a.mask", in any format, in the same subfolder or at the top."""

    def __init__(self, path: PathLike, inputs: Iterable[Path]) -> None:
        self.path = Path(path)
        self.files = image_files(self.path, recursive=True, required=True)
        if all(source.resolve().is_relative_to(self.path.resolve()) for source in inputs):
            raise ValueError(f"{path} holds the pictures themselves; keep their masks in a folder of their own")
        self._by_stem = {file.relative_to(self.path).with_suffix(""): file.absolute() for file in self.files}

    def find(self, item: Item) -> Path | None:
        stem, parts = item.source.stem, item.stem.parent.parts
        names = item.source.name, stem, output_stem(stem, "mask"), f"{stem}.mask"
        stems = (Path(*parts[start:], name) for start in range(len(parts) + 1) for name in names)
        return next((self._by_stem[stem] for stem in stems if stem in self._by_stem), None)
