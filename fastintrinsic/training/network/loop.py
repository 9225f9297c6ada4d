"""The training loop, with its checkpoints and its progress bar."""

import time
from contextlib import closing
from pathlib import Path

import torch
from tqdm import tqdm

from fastintrinsic.io.atomic import replacing
from fastintrinsic.models.boosted import BoostedModel
from fastintrinsic.progress import can_show
from fastintrinsic.training.network.layers import ShadingNetwork
from fastintrinsic.training.network.learner import learning
from fastintrinsic.training.network.optimiser import Optimiser
from fastintrinsic.training.network.samples import Maker, Samples
from fastintrinsic.training.schedule import Schedule

WARM_UP = 60  # steps
SAVE_EVERY = 60  # seconds
ERROR_MEMORY = 250  # the steps that the bar's error is a mean of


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

    def save() -> None:
        if checkpoint:
            with replacing(checkpoint, True) as partial, partial.open("wb") as file:
                torch.save({"network": network.state_dict(), "optimiser": optimiser.state_dict(), "seen": seen}, file)

    hidden = not can_show(progress)
    bar = tqdm(None, "network", schedule.samples, initial=seen, unit="samples", disable=hidden, mininterval=1)
    batches = Samples(make, trees, seed).batches(schedule, seen, device, threads)
    error, saved = torch.zeros((), device=device), time.monotonic()
    try:
        with bar, learning(network, optimiser, threads) as learn, closing(batches):
            for step, batch in enumerate(batches, 1):
                done, warmth = seen / schedule.samples, min(1, step / min(WARM_UP, 1 + schedule.samples / 1000))
                found = learn(batch, schedule.rate_at(done) * warmth, done < schedule.settled)
                error.lerp_(found.nan_to_num(), 1 / min(step, ERROR_MEMORY))
                seen = min(seen + len(batch), schedule.samples)
                if bar.update(seen - bar.n):  # only when it is drawn, since reading the error waits for the GPU
                    bar.set_postfix_str(f"error {float(error):.4f}")
                if time.monotonic() > saved + SAVE_EVERY or seen == schedule.samples:
                    save()
                    saved = time.monotonic()
    except KeyboardInterrupt:
        save()  # the workers have stopped. A step that only some layers took does no harm
        raise
    network.cpu()


@torch.no_grad()
def move_halfway(network: ShadingNetwork, start: ShadingNetwork) -> None:
    """Average fine-tuned weights with those they came from. That keeps most of the gain, and undoes most forgetting."""
    for tuned, original in zip(network.parameters(), start.parameters(), strict=True):
        tuned.lerp_(original, 0.5)
