"""Reading model files."""

import functools
import json
from pathlib import Path
from typing import Any

from fastintrinsic.checks import PathLike
from fastintrinsic.models.boosted import BoostedModel
from fastintrinsic.models.fields import FORMAT, VERSION, Model
from fastintrinsic.models.gray import LogisticRetinex, TappenModel
from fastintrinsic.models.network import NetworkModel

MAX_BYTES = 32 << 20
_KINDS: dict[str, Any] = {model.kind: model for model in (NetworkModel, BoostedModel, TappenModel, LogisticRetinex)}


def load_model(path: PathLike) -> Model:
    """The model that `model.save` or `fastintrinsic train` wrote. The file is plain data, and is checked."""
    with Path(path).open("rb") as file:
        text = file.read(MAX_BYTES + 1)
    if len(text) > MAX_BYTES:
        raise ValueError(f"{path} is not a model file: it is larger than {MAX_BYTES >> 20} MB")
    try:
        fields = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is truncated or is not a model file ({error})") from error
    if not isinstance(fields, dict) or fields.get("format") != FORMAT:
        raise ValueError(f"{path} is not a fastintrinsic model file")
    if fields.get("version") != VERSION:
        raise ValueError(f"{path} has format version {fields.get('version')}, not {VERSION}; upgrade fastintrinsic")
    try:
        return _KINDS[fields["kind"]].from_fields(fields)
    except KeyError as error:
        raise ValueError(f"{path} is a damaged model file: {error} is missing or unknown") from error
    except (TypeError, ValueError) as error:
        raise ValueError(f"{path} is a damaged model file: {error}") from error


@functools.cache
def shipped_model(name: str) -> Any:
    """A model that comes with the package: "network", "boosted", "tappen" or "logistic-retinex"."""
    if name not in _KINDS:
        raise ValueError(f"no model is named {name!r}; choose from {', '.join(_KINDS)}")
    return load_model(Path(__file__).with_name(f"{name}.json"))
