"""The network's training loop, on samples of noise."""

import warnings

import numpy as np
import pytest

import fastintrinsic as fi
from fastintrinsic.training.scenes.camera import ImageWithTruth
from fastintrinsic.training.scenes.dice import Dice
from fastintrinsic.training.schedule import Schedule

pytestmark = pytest.mark.usefixtures("train_extra")


def noise(dice, size):
    planes = dice.rng.uniform(0.1, 1, (7, size, size)).astype(np.float32)
    return ImageWithTruth(planes[:3], planes[3:6], planes[6])


@pytest.fixture
def on_cpu(monkeypatch):
    """On a GPU, other processes make the samples, and a test cannot watch them."""
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)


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
    return torch.load(checkpoint, "cpu")


def steps(state):
    return int(state["optimiser"]["adam"]["state"][0]["step"])


def test_more_threads_take_as_many_steps_on_the_same_samples(tmp_path, on_cpu):
    def run(threads):
        drawn = set()

        def make(dice, size):
            drawn.add(dice.uniform(0, 1))
            return noise(dice, size)

        return steps(trained(make, 64, tmp_path / f"{threads}.pt", threads)), drawn

    assert run(1) == run(4)


def test_an_interrupted_run_goes_on_from_its_last_step(tmp_path, on_cpu):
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


def numbered(dice, size):
    """Its truth is one number, which tells it from other samples."""
    return noise(dice, size)._replace(shading=np.full((3, size, size), dice.uniform(0.1, 1), np.float32))


def test_a_batch_holds_new_samples_and_recent_ones_of_its_size(monkeypatch):
    import torch

    from fastintrinsic.training.network import samples

    monkeypatch.setattr(samples, "FILLING_STEPS", 1)
    monkeypatch.setattr(samples, "KEPT_BYTES", 2 * samples.PLANES * 32**2 * 24)
    source = samples.Samples(numbered, fi.shipped_model("network").trees, 0)
    schedule = Schedule(96, 1, ((0.9, 32), (1, 64)), 0.5, 1, batch=6, fresh=2)
    batches = list(source.batches(schedule, 0, torch.device("cpu"), 1))
    assert [batch.shape for batch in batches] == [(6, 9, 32, 32)] * 15 + [(6, 9, 64, 64)]
    made = batches[0][:, 5, 0, 0].tolist()
    for batch in batches[1:15]:
        numbers = batch[:, 5, 0, 0].tolist()
        assert not set(numbers[:2]) & set(made)
        made += numbers[:2]
        assert set(numbers[2:]) <= set(made[-24:])


def test_samples_are_mirrored_whole_and_only_coloured_pictures_change_their_white_balance():
    import torch

    from fastintrinsic.training.network.samples import _varied

    before = torch.rand(4, 9, 8, 8, generator=torch.Generator().manual_seed(0)) + 0.1
    before[2:, :3] = before[2:, :1]
    after = _varied(Dice(0), before.clone())
    after[::2] = after[::2].flip(3)
    assert torch.equal(after[2:], before[2:])
    assert torch.equal(after[:, 3:], before[:, 3:])
    gains = after[:2, :3] / before[:2, :3]
    assert gains.std((2, 3)).max() < 1e-6 < gains.std(1).min()


def test_the_processes_that_feed_a_gpu_make_the_samples_that_threads_do():
    import torch

    from fastintrinsic.training.network import samples

    source, schedule = (
        samples.Samples(noise, fi.shipped_model("network").trees, 0),
        Schedule(12, 1, ((1, 32),), 0, 1, 4),
    )
    with warnings.catch_warnings(action="ignore"):  # of memory that cannot be pinned without a GPU, and of the fork
        found = list(source._in_processes(samples._orders(schedule, 0), 2))
    assert torch.equal(torch.cat(found), torch.cat(list(source._in_threads(samples._orders(schedule, 0), 1))))


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_a_run_that_a_gpu_began_goes_on_on_a_cpu(tmp_path, monkeypatch):
    import torch

    if not torch.cuda.is_available():
        pytest.skip("needs a CUDA GPU")
    state = trained(noise, 64, tmp_path / "network.pt", 2)
    assert all(weights.isfinite().all() for weights in state["network"].values())
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    assert steps(trained(noise, 96, tmp_path / "network.pt")) == 3
