"""Between PyTorch and the ONNX graph, which keeps the weights' names, so that training can go on from it."""

import io
import warnings

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn
from torch.nn import functional

from fastintrinsic.models.network import INPUT, OUTPUT
from fastintrinsic.training.network.fields import double, halve
from fastintrinsic.training.network.layers import ShadingNetwork

PREFIX, HALF = "network.", ".half"
LEAST_VARIANCE = 0.003  # of log shading. Flatter light says nothing about how its colour follows it


class _Deployed(nn.Module):
    """Gives the planes that `methods/network.py` names."""

    def __init__(self, network: ShadingNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: Tensor) -> Tensor:
        brightness, estimates, odds, _ = self.network(inputs)
        slopes = _tint_slopes(estimates[0])
        offsets = estimates[0][:, 1:] - slopes * estimates[0][:, :1]
        return torch.cat([brightness, double(torch.cat([offsets, slopes, odds], 1))], 1)


def _tint_slopes(estimate: Tensor) -> Tensor:
    """How warmth and green follow the brightness nearby. They then get its sharp edges, and leave no coloured line."""
    estimate = estimate - estimate.mean((2, 3), keepdim=True)  # its level is arbitrary, and would cost precision
    moments = halve(torch.cat([estimate, estimate * estimate[:, :1]], 1))
    means, products = functional.avg_pool2d(moments, 3, 1, 1, count_include_pad=False).split([3, 3], 1)
    variance, shared = (products - means * means[:, :1]).split([1, 2], 1)
    return double(shared / (variance + LEAST_VARIANCE))


def to_graph(network: ShadingNetwork) -> bytes:
    """Large weights are stored in half precision, and widened when the graph is loaded."""
    plain, data = ShadingNetwork(), io.BytesIO()
    plain.load_state_dict(network.state_dict())
    sides = {2: "height", 3: "width"}
    with warnings.catch_warnings(action="ignore"):  # the tracing exporter is deprecated, but is 20 times faster
        torch.onnx.export(
            _Deployed(plain).eval(),
            (torch.rand(1, 5, 64, 96),),  # an odd multiple of 32, so what divides this width divides every other
            data,
            input_names=[INPUT],
            output_names=[OUTPUT],
            dynamic_axes={INPUT: sides, OUTPUT: sides},
            opset_version=17,
            do_constant_folding=False,
            dynamo=False,
        )
    model = onnx.load_from_string(data.getvalue())
    for weight in model.graph.initializer:
        if weight.name.startswith(PREFIX) and len(weight.dims) > 1:
            model.graph.node.insert(
                0, helper.make_node("Cast", [weight.name + HALF], [weight.name], to=weight.data_type)
            )
            weight.CopyFrom(
                numpy_helper.from_array(numpy_helper.to_array(weight).astype(np.float16), weight.name + HALF)
            )
    _tidy(model.graph)
    onnx.helper.strip_doc_string(model)  # these hold the paths of source files
    return bytes(model.SerializeToString())


def _tidy(graph: onnx.GraphProto) -> None:
    """Keep one of each constant and of each repeated step, under short names. ONNX Runtime then loads it sooner."""
    names: dict[str, str] = {}
    seen: dict[bytes, list[str]] = {}
    nodes = []
    for node in graph.node:
        outputs = list(node.output)
        if any(name == OUTPUT or name.startswith(PREFIX) for name in outputs):
            node.input[:] = [names.get(name, name) for name in node.input]
            nodes.append(node)
            continue
        node.name, node.output[:] = "", [""] * len(outputs)
        node.input[:] = [names.get(name, name) for name in node.input]
        if (step := node.SerializeToString()) not in seen:
            node.output[:] = seen[step] = [f"{node.op_type}{len(names) + k}" for k in range(len(outputs))]
            nodes.append(node)
        names.update(zip(outputs, seen[step], strict=True))
    del graph.node[:]
    graph.node.extend(nodes)


def from_imagenet(seed: int) -> ShadingNetwork:
    """An untrained network, but for its encoder."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = ShadingNetwork()
    network.encoder.load_pretrained()
    return network


def from_graph(graph: bytes) -> ShadingNetwork:
    model = onnx.load_from_string(graph).graph
    weights = {weight.name.removesuffix(HALF): numpy_helper.to_array(weight) for weight in model.initializer}
    # The exporter stores equal weights once.
    weights |= {
        n.output[0]: weights[n.input[0]] for n in model.node if n.op_type == "Identity" and n.input[0] in weights
    }
    network = ShadingNetwork()
    names = [name for name in network.state_dict() if not name.endswith("num_batches_tracked")]
    network.load_state_dict({name: torch.tensor(weights[PREFIX + name]) for name in names}, strict=False)
    return network
