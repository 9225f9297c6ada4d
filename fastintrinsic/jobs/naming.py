"""Which files a batch reads, and what it calls their outputs."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from fastintrinsic.checks import PathLike
from fastintrinsic.io.folders import image_files
from fastintrinsic.io.write import read_record

OUTPUT_ENDINGS = ("_reflectance", "_shading", "_delit", "_preview")


class Item(NamedTuple):
    source: Path
    stem: Path  # of its outputs, within the output folder


def plan(inputs: PathLike | Iterable[PathLike], ignored: Sequence[Path] = ()) -> list[Item]:
    """Each file once, with folders searched and mirrored. No two items share a stem, in any letter case."""
    paths = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else [Path(path) for path in inputs]
    skipped = {path.resolve() for path in ignored}
    found: dict[Path, Item] = {}
    for path in paths:
        if path.is_dir():
            # A folder's contents go straight into the output folder only if it is the one input.
            top = Path(path.resolve().name if len(paths) > 1 else "")
            files = [
                file
                for file in image_files(path, recursive=True)
                if not _is_output(file) and file.resolve() not in skipped
            ]
            items = [Item(file, top / file.relative_to(path)) for file in files] or [
                Item(path, Path(path.resolve().name or "root"))
            ]
        else:
            items = [Item(path, Path(path.name))]
        for item in items:
            found.setdefault(item.source.parent.resolve() / item.source.name, item)
    return _distinct(found)


def _is_output(path: Path) -> bool:
    return path.stem.endswith(OUTPUT_ENDINGS) and read_record(path) is not None


def _key(stem: Path) -> str:
    """Names that some file systems would take for one have the same key."""
    return unicodedata.normalize("NFC", str(stem)).casefold()


def _distinct(found: dict[Path, Item]) -> list[Item]:
    """Inputs that would share a name keep their extension, then take on their folders, then a number."""
    stems = {place: item.stem.parent / item.stem.stem for place, item in found.items()}

    def clashing() -> list[Path]:
        counts = Counter(map(_key, stems.values()))
        return [place for place, stem in stems.items() if counts[_key(stem)] > 1]

    while shortened := [place for place in clashing() if stems[place] != found[place].stem]:
        stems |= {place: found[place].stem for place in shortened}
    if places := clashing():
        common = os.path.commonpath([place.parent for place in places])
        stems |= {place: place.relative_to(common) for place in places}
    while places := clashing():
        stems |= {place: Path(f"{stems[place]}-{number}") for number, place in enumerate(places, 1)}
    return [Item(item.source, stems[place]) for place, item in found.items()]
