"""The network's training loop, on samples of noise."""

import numpy as np
import pytest

import fastintrinsic as fi
from fastintrinsic.training.scenes.camera import ImageWithTruth
from fastintrinsic.training.schedule import Schedule

pytestmark = pytest.mark.usefixtures("train_extra")


def noise(dice, size):
    planes = dice.rng.uniform(0.1, 1, (7, size, size)).astype(np.float32)
    return ImageWithTruth(planes[:3], planes[3:6], planes[6])


def trained(make, samples, checkpoint, threads=1):
    """The checkpoint that a run leaves. Batch statistics are learnt throughout."""
    import torch

    from fastintrinsic.training.network.export import from_graph
    from fastintrinsic.training.network.loop import fit

    model = fi.shipped_model("network")
    fit(
        from_graph(model.graph),
        make,
        model.trees,
        Schedule(samples, 1e-4, ((1, 32),), 0.5, 1),
        checkpoint,
        0,
        False,
        threads,
    )
    return torch.load(checkpoint)


def steps(state):
    return int(state["optimiser"]["adam"]["state"][0]["step"])


def test_more_threads_take_as_many_steps_on_the_same_samples(tmp_path):
    def run(threads):
        drawn = set()

        def make(dice, size):
            drawn.add(dice.uniform(0, 1))
            return noise(dice, size)

        return steps(trained(make, 64, tmp_path / f"{threads}.pt", threads)), drawn

    assert run(1) == run(4)


def test_an_interrupted_run_goes_on_from_its_last_step(tmp_path):
    calls = []

    def make(dice, size):
        calls.append(size)
        if len(calls) == 40:
            raise KeyboardInterrupt
        return noise(dice, size)

    with pytest.raises(KeyboardInterrupt):
        trained(make, 64, tmp_path / "network.pt")
    before = len(calls)
    assert steps(trained(make, 64, tmp_path / "network.pt")) == 2
    assert len(calls) - before == 32  # the scenes of one step


@pytest.mark.parametrize("layer", ["image", "shading"])
def test_a_sample_that_is_not_finite_does_not_spoil_the_network(tmp_path, layer):
    def make(dice, size):
        photo = noise(dice, size)
        return photo._replace(**{layer: getattr(photo, layer) * dice.choice([1, np.nan])})

    state = trained(make, 32, tmp_path / "network.pt")
    assert all(weights.isfinite().all() for weights in state["network"].values())


def test_the_truth_outside_a_mask_does_not_count():
    import torch

    from fastintrinsic.training.network.export import from_graph
    from fastintrinsic.training.network.loss import loss

    network = from_graph(fi.shipped_model("network").graph).eval()
    batch = torch.rand(8, 9, 32, 32, generator=torch.Generator().manual_seed(0))
    batch[:, [4, 8], :, :13] = 0
    other = batch.clone()
    other[:, 5:8, :, :13] += 3
    with torch.no_grad():
        assert float(loss(network, other)[0]) == pytest.approx(float(loss(network, batch)[0]), rel=1e-5)
