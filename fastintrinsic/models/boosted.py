"""The boosted trees' model: two forests for each scale."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from fastintrinsic.kernels.trees.features import FEATURES
from fastintrinsic.kernels.trees.forest import BINS, DEPTH, MAX_TREES, Forest
from fastintrinsic.kernels.trees.shares import Stage
from fastintrinsic.models.fields import Model, numbers

MAX_STAGES = 5


@dataclass(frozen=True, eq=False, repr=False)
class BoostedModel(Model):
    """Stages from coarse to fine, each at twice the scale of the one before. The last is at full scale."""

    kind = "boosted"
    stages: tuple[Stage, ...]

    def to_fields(self) -> dict[str, Any]:
        def plain(forest: Forest) -> dict[str, Any]:
            return {"features": forest.features, "thresholds": forest.thresholds, "leaves": forest.leaves}

        return {
            "stages": [
                {"share": plain(stage.share), "trust": plain(stage.trust), "pull": stage.pull} for stage in self.stages
            ]
        }

    @classmethod
    def from_fields(cls, fields: Any) -> Self:
        if not 1 <= len(fields["stages"]) <= MAX_STAGES:
            raise ValueError(f"it must have 1 to {MAX_STAGES} stages")
        return cls(
            tuple(
                Stage(_forest(stage["share"]), _forest(stage["trust"]), float(numbers(stage, "pull", (), 1e-6, 1)))
                for stage in fields["stages"]
            )
        )


def _forest(fields: Any) -> Forest:
    features = numbers(fields, "features", (None, DEPTH), 0, FEATURES - 1, np.int64)
    if len(features) > MAX_TREES:
        raise ValueError(f"a forest has over {MAX_TREES} trees")
    thresholds = numbers(fields, "thresholds", features.shape, 0, BINS - 1, np.int8)
    return Forest(features, thresholds, numbers(fields, "leaves", (len(features), 2**DEPTH), -127, 127, np.int8))
