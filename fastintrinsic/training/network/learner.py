"""One step of learning from a batch."""

import copy
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from fastintrinsic.training.network.layers import ShadingNetwork
from fastintrinsic.training.network.loss import loss
from fastintrinsic.training.network.optimiser import Optimiser

PARTS = 2  # of a batch. On a CPU, PyTorch picks slower convolutions for fewer than 16 samples
LARGEST_GRADIENT = 2

# It takes a batch, the learning rate, and whether batch statistics are still learnt. It gives the batch's error.
Learn = Callable[[Tensor, float, bool], Tensor]


def _gradients(network: ShadingNetwork, optimiser: Optimiser, batch: Tensor) -> tuple[list[Tensor], Tensor]:
    """Each has its parameter's memory layout, as fused Adam assumes."""
    total, error = loss(network, batch)
    found = torch.autograd.grad(total, optimiser.parameters)
    finite = [
        torch.nan_to_num(gradient, 0, 0, 0, out=torch.empty_like(parameter, requires_grad=False))
        for gradient, parameter in zip(found, optimiser.parameters, strict=True)
    ]
    shrink = (LARGEST_GRADIENT / nn.utils.get_total_norm(finite)).clamp(max=1)
    return [gradient.mul_(shrink) for gradient in finite], error


@contextmanager
def learning(network: ShadingNetwork, optimiser: Optimiser, threads: int) -> Iterator[Learn]:
    """Each of two threads works through a part of the batch, which beats sharing out each layer.

    More threads speed a step up, and do not make it larger: a run would then take fewer steps, and learn less.
    """
    # The copies share the weights, and keep batch statistics of their own.
    copies = [network, *(copy.deepcopy(network, {id(p): p for p in network.parameters()}) for _ in range(PARTS - 1))]

    def learn(batch: Tensor, rate: float, learning_statistics: bool) -> Tensor:
        for own in copies:
            if own.training and not learning_statistics:
                for mine, first in zip(own.buffers(), network.buffers(), strict=True):
                    mine.copy_(first)
            own.train(learning_statistics)
        parts, errors = zip(*pool.map(_gradients, copies, [optimiser] * PARTS, batch.chunk(PARTS)), strict=True)
        gradients = [sum(others, first) for first, *others in zip(*parts, strict=True)]
        optimiser.step(gradients, rate, pool.map)
        return torch.stack(errors).mean()

    before = torch.get_num_threads()
    torch.set_num_threads(max(1, threads // PARTS))
    try:
        with ThreadPoolExecutor(min(threads, PARTS), initializer=torch.set_flush_denormal, initargs=(True,)) as pool:
            yield learn
    finally:
        torch.set_num_threads(before)
