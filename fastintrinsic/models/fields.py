"""What every model has in common: a file of plain JSON, whose fields are checked as they are read."""

import json
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from fastintrinsic.checks import Array, PathLike
from fastintrinsic.io.atomic import replacing

FORMAT = "fastintrinsic-model"
VERSION = 1


class Model:
    """A trained model. `load_model` reads one, and `fastintrinsic train` makes one."""

    kind: ClassVar[str]

    def to_fields(self) -> dict[str, Any]:
        raise NotImplementedError

    def to_json(self) -> str:
        fields = {"format": FORMAT, "version": VERSION, "kind": self.kind, **self.to_fields()}
        return json.dumps(fields, separators=(",", ":"), allow_nan=False, default=lambda array: array.tolist())

    def save(self, path: PathLike, *, overwrite: bool = False) -> None:
        with replacing(Path(path), overwrite) as partial:
            partial.write_text(self.to_json() + "\n", encoding="ascii")


def numbers(
    fields: Any, name: str, shape: tuple[int | None, ...], low: float, high: float, dtype: type = np.float64
) -> Array:
    """A field as a non-empty array of `shape` (None is any length) with values from `low` to `high`."""
    array = np.array(fields[name])
    if array.dtype.kind not in ("iuf" if np.dtype(dtype).kind == "f" else "iu") or array.size == 0:
        raise ValueError(f"{name} does not hold numbers of the right kind")
    if array.ndim != len(shape) or any(n not in (None, m) for n, m in zip(shape, array.shape, strict=True)):
        raise ValueError(f"{name} has the wrong shape, {array.shape}")
    if not ((array >= low) & (array <= high)).all():
        raise ValueError(f"{name} has values outside {low:g} to {high:g}")
    return array.astype(dtype)
