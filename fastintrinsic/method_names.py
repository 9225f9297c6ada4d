"""The names of the methods. This module imports no numerical library, so that `--help` can list them."""

from typing import Any

import fastintrinsic

# Each name, with the public class of its settings.
_SETTINGS = {"network": "Network", "boosted": "Boosted", "tappen": "Tappen", "retinex": "Retinex"}
# A model's kind is the name of the method that runs it, except for these.
_METHOD_OF_KIND = {"logistic-retinex": "tappen"}

METHOD_NAMES = tuple(_SETTINGS)
DEFAULT_METHOD = "network"


def settings_class(name: str) -> Any:
    return getattr(fastintrinsic, _SETTINGS[name])


def method_of_model(kind: str) -> str:
    """The name of the method that runs models of this kind."""
    return _METHOD_OF_KIND.get(kind, kind)
