"""What an output records of its making, and whether it still holds."""

import dataclasses
import functools
import hashlib
import importlib.metadata
import json
from pathlib import Path
from typing import Any

import numpy as np

from fastintrinsic import models
from fastintrinsic.io.formats.encoded import naming_damage
from fastintrinsic.io.read import read_codes
from fastintrinsic.io.write import read_record
from fastintrinsic.methods.base import Method

_DIFFERENCES = {
    "sha256": "was made from another input",
    "version": "was made by another version",
    "models": "was made with other shipped models",
    "settings": "was made with other settings",
}


def new_record(source: Path, settings: dict[str, Any]) -> dict[str, Any]:
    """Call it in the worker, whose version may not be the caller's."""
    try:
        version = importlib.metadata.version("fastintrinsic")
    except importlib.metadata.PackageNotFoundError:  # a bare copy of the sources
        version = None
    made_by = {"version": version, "models": _shipped_models_digest()}
    return {"input": source.name, "sha256": digest(source), **made_by, "settings": settings}


def plain_settings(options: dict[str, Any]) -> dict[str, Any]:
    """Options as JSON data, with arrays as their checksums."""

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return hashlib.sha256(repr(value.shape).encode() + value.tobytes()).hexdigest()[:16]
        if isinstance(value, Method):
            return value.describe()
        if isinstance(value, np.generic):
            return value.item()
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value) if field.init}

    return json.loads(json.dumps(options, default=plain))


def why_stale(path: Path, record: dict[str, Any]) -> str | None:
    """Why an existing output cannot stand for the one that `record` describes. None if it can."""
    found = read_record(path) if path.is_file() else None
    if found is None:
        return "exists"
    for key, difference in _DIFFERENCES.items():
        if found.get(key) != record[key]:
            return difference
    try:
        _decode(path)  # the record is in the header, which outlasts damage to the pixels
    except ValueError:
        return "is damaged"
    return None


def _decode(path: Path) -> None:
    if path.suffix == ".psd":
        from psd_tools import PSDImage

        with naming_damage():
            PSDImage.open(path).numpy()
    else:
        read_codes(path)


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@functools.cache
def _shipped_models_digest() -> str:
    files = sorted(path for path in Path(models.__file__).parent.rglob("[!.]*.*") if path.suffix not in (".py", ".pyc"))
    return hashlib.sha256("".join(map(digest, files)).encode()).hexdigest()[:16]
