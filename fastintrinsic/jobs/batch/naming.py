"""Which files a batch reads, and what it calls their outputs."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Hashable, Iterable
from pathlib import Path
from typing import NamedTuple

from fastintrinsic.checks import PathLike
from fastintrinsic.io.folders import SUFFIX, search
from fastintrinsic.io.write import read_record

_OUTPUT = re.compile(r".*_(reflectance|shading|layers|delit|preview)(\.\d+)?", re.DOTALL)
# A UDIM tile's or a frame's number follows a dot. A camera's "IMG_1001" and a time's "10.15.32" are plain names.
_NUMBERED = re.compile(rf"(?P<name>.+)(?P<number>(?<!\d)\.\d+|\.\d{{3,}})(?P<extension>(?i:{SUFFIX.pattern})?)")


class Item(NamedTuple):
    source: Path
    stem: Path  # of its outputs, within the output folder
    problem: str | None = None  # why it cannot be read


def output_stem(stem: str, ending: str) -> str:
    """The stem of an output: "rock" and "delit" give "rock_delit", and "rock.1001" gives "rock_delit.1001"."""
    parts = _NUMBERED.fullmatch(stem)
    return f"{parts['name']}{parts['extension']}_{ending}{parts['number']}" if parts else f"{stem}_{ending}"


def number_in(stem: str) -> tuple[str, int] | None:
    """The name and the number of a tile or a frame."""
    parts = _NUMBERED.fullmatch(stem)
    return (parts["name"] + parts["extension"], int(parts["number"][1:])) if parts else None


def identity(path: Path) -> Hashable:
    """What all the names of one file share, through links and in any letter case."""
    try:
        status = path.stat()
    except OSError:
        return path.resolve()
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()


def plan(inputs: PathLike | Iterable[PathLike], companions: Iterable[Path] = ()) -> list[Item]:
    """Each file once, with folders searched and mirrored. No two items share a stem, in any letter case.

    `companions`, such as masks and strokes, are left out, unless nothing else is named.
    """
    paths = [Path(inputs)] if isinstance(inputs, str | os.PathLike) else [Path(path) for path in inputs]
    skipped = set(map(identity, companions))
    paths = [path for path in paths if identity(path) not in skipped] or paths
    found: dict[Path, Item] = {}
    for path in paths:
        # A folder's contents go straight into the output folder only if it is the one input.
        items = _folder(path, skipped, len(paths) > 1) if os.path.isdir(path) else [Item(path, Path(path.name))]  # noqa: PTH112
        for item in items:
            found.setdefault(item.source.parent.resolve() / item.source.name, item)
    named = _distinct({place: item for place, item in found.items() if not item.problem})
    return [item._replace(stem=named.get(place, item.stem)) for place, item in found.items()]


def _folder(folder: Path, skipped: set[Hashable], keeps_name: bool) -> list[Item]:
    top = Path(folder.resolve().name if keeps_name else "")
    return [
        Item(path, top / path.relative_to(folder), str(error) if error else None)
        for path, error in search(folder, recursive=True).items()
        if error or not (identity(path) in skipped or _is_output(path))
    ] or [Item(folder, top, "this folder holds no images")]


def _is_output(path: Path) -> bool:
    return bool(_OUTPUT.fullmatch(path.stem)) and read_record(path) is not None


def _key(stem: Path) -> str:
    """Stems whose outputs some file systems would take for one have the same key."""
    return unicodedata.normalize("NFC", str(stem.parent / output_stem(stem.name, ""))).casefold()


def _distinct(found: dict[Path, Item]) -> dict[Path, Path]:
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
    return stems
