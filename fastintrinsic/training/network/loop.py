"""The training loop. Two threads each work through a batch of their own, which beats sharing out each layer.

More threads speed a step up, and do not make it larger: a run would then take fewer steps, and learn less.
"""

import copy
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from fastintrinsic.checks import Array
from fastintrinsic.io.atomic import replacing
from fastintrinsic.models.boosted import BoostedModel
from fastintrinsic.progress import can_show
from fastintrinsic.training.network.layers import ShadingNetwork
from fastintrinsic.training.network.loss import loss
from fastintrinsic.training.network.optimiser import Optimiser
from fastintrinsic.training.network.samples import BATCHES, STEP, Maker, Samples
from fastintrinsic.training.schedule import Schedule

WARM_UP = 60  # steps
SAVE_EVERY = 100


def fit(
    network: ShadingNetwork,
    make: Maker,
    trees: BoostedModel,
    schedule: Schedule,
    checkpoint: Path | None,
    seed: int,
    progress: bool,
    threads: int,
) -> None:
    """Train `network` in place, going on from `checkpoint` if that exists."""
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    network.to(device, memory_format=torch.channels_last)
    optimiser, seen = Optimiser(network), 0
    if checkpoint and checkpoint.exists():
        state = torch.load(checkpoint, device)
        network.load_state_dict(state["network"])
        optimiser.load_state_dict(state["optimiser"])
        seen = state["seen"]
    # The copies share the weights, and keep batch statistics of their own.
    copies = [network, *(copy.deepcopy(network, {id(p): p for p in network.parameters()}) for _ in range(BATCHES - 1))]

    def save() -> None:
        if checkpoint:
            with replacing(checkpoint, True) as partial, partial.open("wb") as file:
                torch.save({"network": network.state_dict(), "optimiser": optimiser.state_dict(), "seen": seen}, file)

    def gradients(learner: ShadingNetwork, batch: Array) -> tuple[list[Tensor], float]:
        total, error = loss(learner, torch.from_numpy(batch).to(device))
        found = [gradient.nan_to_num_(0, 0, 0) for gradient in torch.autograd.grad(total, optimiser.parameters)]
        shrink = 1 / max(1, float(nn.utils.get_total_norm(found)) / 2)
        return [gradient.mul_(shrink) for gradient in found], float(error)

    hidden = not can_show(progress)
    bar = tqdm(None, "network", schedule.samples, initial=seen, unit="samples", disable=hidden, mininterval=1)
    try:
        with bar, _workers(threads) as (makers, learners):
            samples = Samples(make, trees, seed, makers)
            errors: list[float] = []
            for step, start in enumerate(range(seen, schedule.samples, STEP), 1):
                done = start / schedule.samples
                _set_mode(copies, done < schedule.settled)
                batches = samples.batches(start, schedule.size_at(done))
                parts, found = zip(*learners.map(gradients, copies, batches), strict=True)
                for parameter, first, *others in zip(optimiser.parameters, *parts, strict=True):
                    parameter.grad = torch.empty_like(parameter).copy_(sum(others, first))
                warmth = min(1, step / min(WARM_UP, 1 + schedule.samples / 1000))
                optimiser.step(schedule.rate_at(done) * warmth, learners.map)
                errors, seen = [*errors[-500:], *found], min(start + STEP, schedule.samples)
                bar.set_postfix_str(f"error {np.mean(errors):.4f}", refresh=False)
                bar.update(seen - start)
                if step % SAVE_EVERY == 0 or seen == schedule.samples:
                    save()
    except KeyboardInterrupt:
        save()  # the workers have stopped. A step that only some layers took does no harm
        raise
    network.cpu()


@torch.no_grad()
def move_halfway(network: ShadingNetwork, start: ShadingNetwork) -> None:
    """Average fine-tuned weights with those they came from. That keeps most of the gain, and undoes most forgetting."""
    for tuned, original in zip(network.parameters(), start.parameters(), strict=True):
        tuned.lerp_(original, 0.5)


def _set_mode(copies: list[ShadingNetwork], learning_statistics: bool) -> None:
    for network in copies:
        if network.training and not learning_statistics:
            for mine, first in zip(network.buffers(), copies[0].buffers(), strict=True):
                mine.copy_(first)
        network.train(learning_statistics)


@contextmanager
def _workers(threads: int) -> Iterator[tuple[ThreadPoolExecutor, ThreadPoolExecutor]]:
    """Threads to make samples, and threads to learn from them. The two take turns."""

    def pool(count: int) -> ThreadPoolExecutor:
        return ThreadPoolExecutor(count, initializer=torch.set_flush_denormal, initargs=(True,))

    before = torch.get_num_threads()
    torch.set_num_threads(max(1, threads // BATCHES))
    try:
        with pool(threads) as makers, pool(min(threads, BATCHES)) as learners:
            yield makers, learners
    finally:
        torch.set_num_threads(before)
