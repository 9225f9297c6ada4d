"""Finding the pictures in a folder."""

import re
from pathlib import Path

SUFFIX = re.compile(r"\.(avif|bmp|exr|gif|hdr|hei[cf]|jfif|jpe?g|jpe|mpo|p[bfgnp]m|png|tga|tiff?|webp)", re.IGNORECASE)


def image_files(folder: Path, *, recursive: bool = False, required: bool = False) -> list[Path]:
    """Files with an image's extension, hidden ones aside, with "2" before "10"."""
    if not folder.is_dir():
        raise FileNotFoundError(f"{folder} is not a folder")
    paths = [
        path
        for path in folder.glob("**/*" if recursive else "*")
        if SUFFIX.fullmatch(path.suffix)
        and not path.is_dir()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    if required and not paths:
        raise ValueError(f"{folder} holds no images")
    return sorted(paths, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)))
