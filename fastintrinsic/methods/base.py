"""What a method is given and what it gives back."""

import dataclasses
import hashlib
import os
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.kernels.solver.system import System
from fastintrinsic.models.fields import Model
from fastintrinsic.models.load import load_model

Maps = dict[str, tuple[Array, Array]]


@dataclass(frozen=True, eq=False)
class WorkingImage:
    """What a method is given: (3, H, W) linear planes, divided by their 99th percentile and filled outside the mask."""

    planes: Array
    mask: Array | None = None
    jpeg: bool = False

    @cached_property
    def brightness(self) -> Array:
        return (self.planes[0] + self.planes[1] + self.planes[2]) * np.float32(1 / 3)

    @cached_property
    def inside(self) -> Array:
        return np.ones(self.planes.shape[1:], bool) if self.mask is None else self.mask


@dataclass(frozen=True, eq=False)
class Evidence:
    """A method's judgement of each derivative.

    `maps` holds pairs (vertical, horizontal) of the probability or share of shading, for each cue and as
    "final". `system` is the problem whose solution is log shading.
    """

    system: System
    maps: Maps = field(default_factory=dict)
    light_angle: float | None = None
    norm: str = "l2"
    iterations: int | None = None  # a fixed budget for the solve, which starts from the system's anchor
    tint: Array | None = None  # four planes of any size: offsets, then slopes, of warmth and green on log shading


@dataclass(frozen=True)
class Method:
    """The settings of a method, and the step that sets it apart from the others."""

    margin: ClassVar[int] = 32  # how much of a tileable picture is repeated around it
    blends_tiles: ClassVar[bool] = False  # solve that larger picture and blend its ends, instead of wrapping the solve
    crops: ClassVar[bool] = False  # see only the box around a still picture's mask
    default_shading: ClassVar[str] = "gray"

    def working_size(self, pixels: int) -> int | None:
        """How many pixels the method is to see, at most, of a picture that has this many."""
        return None

    def judge(self, picture: WorkingImage, explain: bool, threads: int) -> Evidence:
        """Targets and weights for the derivatives of log shading, and with `explain`, the maps."""
        raise NotImplementedError

    def describe(self) -> dict[str, Any]:
        """The settings as plain data, with a model as its checksum."""
        settings = {item.name: getattr(self, item.name) for item in dataclasses.fields(self)}
        if isinstance(settings.get("model"), Model):
            settings["model"] = hashlib.sha256(settings["model"].to_json().encode()).hexdigest()[:16]
        return {"name": type(self).__name__.lower(), **settings}


def checked_model(model: Any, *kinds: type[Model]) -> Any:
    """None, or a model of one of `kinds`, which a path may stand for."""
    model = load_model(model) if isinstance(model, str | os.PathLike) else model
    if model is not None and not isinstance(model, kinds):
        names = " or ".join(kind.kind for kind in kinds)
        raise TypeError(f"this method needs a {names} model, not {getattr(model, 'kind', type(model).__name__)}")
    return model
