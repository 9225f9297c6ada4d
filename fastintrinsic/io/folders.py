"""Finding the pictures in a folder."""

import re
import stat
from collections import deque
from pathlib import Path

from fastintrinsic.io.formats import raw

_DEVELOPED = r"\.(avif|bmp|exr|gif|hdr|hei[cf]|hif|jfif|jpe?g|jpe|jxl|mpo|p[bfgnp]m|png|tga|tiff?|webp)"
SUFFIX = re.compile("|".join([_DEVELOPED, *map(re.escape, sorted(raw.SUFFIXES))]), re.IGNORECASE)


def image_files(folder: Path, *, recursive: bool = False, required: bool = False) -> list[Path]:
    """Files with an image's extension, hidden ones aside, with "2" before "10". Raises if any is out of reach."""
    if not folder.is_dir():
        raise FileNotFoundError(f"{folder} is not a folder")
    found = search(folder, recursive=recursive)
    for error in filter(None, found.values()):
        raise error
    if required and not found:
        raise ValueError(f"{folder} holds no images")
    return list(found)


def search(folder: Path, *, recursive: bool) -> dict[Path, OSError | None]:
    """What `image_files` finds, with an error beside each picture or folder that cannot be read.

    Links to folders are followed, unless they lead back up or to a folder that is searched anyway.
    """
    found: dict[Path, OSError | None] = {}
    waiting, seen = deque([folder]), set()
    while waiting:
        current = waiting.popleft()
        if (place := current.resolve()) in seen:
            continue
        seen.add(place)
        try:
            entries = sorted(path for path in current.iterdir() if not path.name.startswith("."))
        except OSError as error:
            found[current], entries = error, []
        for path in entries:
            try:
                if not path.is_dir():
                    if SUFFIX.fullmatch(path.suffix):
                        check_regular(path)
                        found[path] = None
                elif recursive and not path.is_symlink():
                    waiting.appendleft(path)  # before any link, so that a folder goes by its own name
                elif recursive and path.resolve() not in (*place.parents, *folder.resolve().parents):
                    waiting.append(path)
            except OSError as error:
                found[path] = error
    return {path: found[path] for path in sorted(found, key=_natural_order)}


def check_regular(path: Path) -> None:
    """Refuse a pipe or a device, which could block a reader for ever."""
    if not stat.S_ISREG(path.stat().st_mode):
        raise OSError(f"{path}: not a regular file")


def _natural_order(path: Path) -> tuple[str, Path]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)), path
