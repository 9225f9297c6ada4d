"""Writing files so that a final name never holds a partial one."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def refuse_existing(path: Path, overwrite: bool) -> None:
    if not overwrite and os.path.lexists(path):
        raise FileExistsError(f"{path} exists; pass overwrite=True (--overwrite) to replace it")


@contextmanager
def replacing(path: Path, overwrite: bool) -> Iterator[Path]:
    """A hidden file beside `path` to write, which takes that name if the block succeeds."""
    refuse_existing(path, overwrite)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".fastintrinsic-{secrets.token_hex(8)}.partial")
    try:
        yield partial
        refuse_existing(path, overwrite)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
