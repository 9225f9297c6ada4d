"""One step of learning from a batch, on a CPU's threads or on a GPU."""

import copy
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, nn

from fastintrinsic.training.network.layers import ShadingNetwork
from fastintrinsic.training.network.loss import loss
from fastintrinsic.training.network.optimiser import Optimiser

PARTS = 2  # of a batch on a CPU. PyTorch picks slower convolutions for fewer than 16 samples
LARGEST_GRADIENT = 2
REHEARSALS = 3  # steps that a GPU takes before it records one
STREAMS = 8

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
def on_threads(network: ShadingNetwork, optimiser: Optimiser, threads: int) -> Iterator[Learn]:
    """Each of two threads works through a part of the batch, which beats sharing out each layer.

    More threads speed a step up, and do not make it larger: a run would then take fewer steps, and learn less.
    """
    # The copies share the weights, and keep batch statistics of their own.
    copies = [network, *(copy.deepcopy(network, {id(p): p for p in network.parameters()}) for _ in range(PARTS - 1))]

    def learn(batch: Tensor, rate: float, learning_statistics: bool) -> Tensor:
        for learner in copies:
            if learner.training and not learning_statistics:
                for mine, first in zip(learner.buffers(), network.buffers(), strict=True):
                    mine.copy_(first)
            learner.train(learning_statistics)
        parts, errors = zip(*pool.map(_gradients, copies, [optimiser] * PARTS, batch.chunk(PARTS)), strict=True)
        gradients = [sum(others, first) for first, *others in zip(*parts, strict=True)]
        optimiser.step(gradients, torch.tensor(rate), pool.map)
        return torch.stack(errors).mean()

    before = torch.get_num_threads()
    torch.set_num_threads(max(1, threads // PARTS))
    try:
        with ThreadPoolExecutor(min(threads, PARTS), initializer=torch.set_flush_denormal, initargs=(True,)) as pool:
            yield learn
    finally:
        torch.set_num_threads(before)


@contextmanager
def on_gpu(network: ShadingNetwork, optimiser: Optimiser) -> Iterator[Learn]:
    """A step is thousands of small kernels, so it is recorded once for each size, as a CUDA graph, and replayed."""
    recording = None

    def learn(batch: Tensor, rate: float, learning_statistics: bool) -> Tensor:
        nonlocal recording
        if recording is None or recording.batch.shape != batch.shape or network.training != learning_statistics:
            recording = _Recording(network.train(learning_statistics), optimiser, batch)
        return recording.step(batch, rate)

    with torch.backends.cudnn.flags(enabled=True, benchmark=True):
        yield learn


class _Recording:
    def __init__(self, network: ShadingNetwork, optimiser: Optimiser, batch: Tensor) -> None:
        self._network, self._optimiser = network, optimiser
        self.batch, self._rate, self._error = torch.empty_like(batch), batch.new_zeros(()), batch.new_zeros(())
        self._main, *self._streams = (torch.cuda.Stream() for _ in range(1 + STREAMS))
        self._graph, self._steps = torch.cuda.CUDAGraph(), 0

    def step(self, batch: Tensor, rate: float) -> Tensor:
        self.batch.copy_(batch)
        self._rate.fill_(rate)
        self._steps += 1
        if self._steps <= REHEARSALS:  # libraries choose and load their kernels, and Adam makes its state
            with _branching([self._main]), torch.cuda.stream(self._main):
                self._learn()
            return self._error
        if self._steps == REHEARSALS + 1:  # the loader's own thread goes on calling CUDA meanwhile
            with torch.cuda.graph(self._graph, stream=self._main, capture_error_mode="thread_local"):
                self._learn()
        self._graph.replay()
        return self._error

    def _learn(self) -> None:
        gradients, error = _gradients(self._network, self._optimiser, self.batch)
        self._optimiser.step(gradients, self._rate, self._side_by_side)
        self._error.copy_(error)

    def _side_by_side(self, work: Callable[[Any], None], items: Iterable[Any]) -> Iterator[None]:
        with _branching(self._streams):
            for place, item in enumerate(items):
                with torch.cuda.stream(self._streams[place % len(self._streams)]):
                    work(item)
                yield


@contextmanager
def _branching(streams: list[torch.cuda.Stream]) -> Iterator[None]:
    """The streams start after the current one's work so far, and it goes on after theirs."""
    for stream in streams:
        stream.wait_stream(torch.cuda.current_stream())
    try:
        yield
    finally:
        for stream in streams:
            torch.cuda.current_stream().wait_stream(stream)
