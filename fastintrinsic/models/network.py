"""The default method's model: an ONNX graph, the trees that it corrects, and the trees that add fine detail."""

import base64
import hashlib
import os
import threading
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Self

import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.models.boosted import BoostedModel
from fastintrinsic.models.fields import Model, numbers

ARCHITECTURE = 1  # fixes the meaning of the graph's input and output planes
INPUT, OUTPUT = "picture", "light"


@cache
def _runtime() -> Any:
    """ONNX Runtime, started without its telemetry.

    It stores a device identifier and reports to Microsoft as it is imported, unless this variable is set just then.
    """
    switch = "ORT_DISABLE_TELEMETRY"
    os.putenv(switch, "1")  # not through os.environ, which other threads may be reading
    try:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
    finally:
        os.putenv(switch, os.environ[switch]) if switch in os.environ else os.unsetenv(switch)
    return onnxruntime


@dataclass(frozen=True, eq=False, repr=False)
class NetworkModel(Model):
    kind = "network"
    trees: BoostedModel
    graph: bytes
    detail: BoostedModel  # of one stage
    samples: int  # how many the network has been trained on

    def run(self, planes: Array) -> Array:
        return self._session.run([OUTPUT], {INPUT: planes[None]})[0][0]

    def prepare(self) -> None:
        """Load the graph on another thread, which takes ONNX Runtime a while and does not need the GIL."""

        def load() -> None:
            with suppress(Exception):  # `run` will meet it again
                self._session  # noqa: B018

        _runtime()
        threading.Thread(target=load).start()

    @cached_property
    def _session(self) -> Any:
        """It runs on the caller's thread alone. So it outlives a `fork`, and its sums always have one order."""
        onnxruntime = _runtime()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 3
        return onnxruntime.InferenceSession(self.graph, options, ["CPUExecutionProvider"])

    def __reduce__(self) -> tuple[Any, ...]:
        return NetworkModel, (self.trees, self.graph, self.detail, self.samples)

    def to_fields(self) -> dict[str, Any]:
        return {
            "architecture": ARCHITECTURE,
            "samples": self.samples,
            "trees": self.trees.to_fields(),
            "detail": self.detail.to_fields(),
            "sha256": self._checksum(),
            "graph": base64.b64encode(self.graph).decode(),
        }

    @classmethod
    def from_fields(cls, fields: Any) -> Self:
        if fields["architecture"] != ARCHITECTURE:
            raise ValueError(f"its architecture is {fields['architecture']}, not {ARCHITECTURE}; upgrade fastintrinsic")
        graph = base64.b64decode(fields["graph"], validate=True)
        trees, detail = (BoostedModel.from_fields(fields[name]) for name in ("trees", "detail"))
        if len(detail.stages) != 1:
            raise ValueError("its detail must have one stage")
        model = cls(trees, graph, detail, int(numbers(fields, "samples", (), 0, 2**62, np.int64)))
        if model._checksum() != fields["sha256"]:
            raise ValueError("the network or its trees do not match their checksum")
        return model

    def _checksum(self) -> str:
        total = hashlib.sha256(self.graph)
        for stage in *self.trees.stages, *self.detail.stages:
            total.update(np.array(stage.pull, "<f8").tobytes())
            for forest in stage.share, stage.trust:
                total.update(np.hstack([forest.features, forest.thresholds, forest.leaves]).astype(np.int8).tobytes())
        return total.hexdigest()
