import dataclasses

import numpy as np
import pytest
from click.testing import CliRunner

import fastintrinsic as fi
from fastintrinsic.cli import main
from fastintrinsic.kernels.trees.forest import NO_FOREST
from fastintrinsic.kernels.trees.shares import Stage
from fastintrinsic.methods.base import WorkingImage
from fastintrinsic.methods.network import network_input
from fastintrinsic.models.boosted import BoostedModel
from fastintrinsic.training import default
from fastintrinsic.training.scenes.camera import ImageWithTruth
from fastintrinsic.training.schedule import FROM_IMAGENET, Schedule
from tests import scenes

pytestmark = pytest.mark.usefixtures("train_extra")
BRIEF = Schedule(192, 1e-3, ((1, 64),), 0.5, 0)


def test_the_shipped_graph_is_what_this_code_exports_and_computes():
    import torch

    from fastintrinsic.training.network.export import from_graph, to_graph

    model = fi.shipped_model("network")
    network = from_graph(model.graph).eval()
    planes = np.moveaxis(np.float32(scenes.patches((96, 160)) * scenes.folds((96, 160))[..., None]), 2, 0).copy()
    inputs = network_input(WorkingImage(planes), model.trees, 1)
    with torch.no_grad():
        expected = network(torch.from_numpy(inputs)[None]).brightness[0, 0].numpy()
    again = type(model)(model.trees, to_graph(network), model.detail, 0)
    np.testing.assert_allclose([model.run(inputs)[0], again.run(inputs)[0]], [expected] * 2, atol=2e-3)
    np.testing.assert_allclose(model.run(inputs), again.run(inputs), atol=2e-3)
    assert b"site-packages" not in model.graph
    assert model.samples == FROM_IMAGENET.samples


def test_the_network_s_solve_is_the_library_s(rng):
    import torch

    from fastintrinsic.training.network.fields import integrate

    dy, dx = rng.normal(size=(11, 20)), rng.normal(size=(12, 19))
    found = integrate(*(torch.tensor(change, dtype=torch.float32)[None, None] for change in (dy, dx)), 1e-6)[
        0, 0
    ].numpy()
    np.testing.assert_allclose(found - found.mean(), fi.integrate(dy, dx), atol=1e-2)


@pytest.mark.parametrize("width", [16, 32, 176])
def test_solving_rows_in_blocks_is_exact(rng, width):
    import torch

    from fastintrinsic.training.network.fields import solve_rows

    x, pulls = rng.normal(size=(1, 2, 3, width)), np.array([0.015, 0.3, 4])
    divergence = np.diff(x, 2, prepend=x[..., :1], append=x[..., -1:]) - pulls[:, None] * x
    found = solve_rows(*(torch.tensor(array, dtype=torch.float32) for array in (divergence, pulls)))
    np.testing.assert_allclose(found, x, atol=2e-4)


def test_fine_tuning_learns_from_a_picture_and_its_albedo_and_a_finished_run_resumes(tmp_path, monkeypatch):
    monkeypatch.setattr(default, "FINE_TUNING", BRIEF)
    stained = np.float32(scenes.paint(scenes.folds((64, 64)) / 1.2, [0.8] * 3, [0] * 3))  # looks like shading
    fi.write_image(tmp_path / "truth/a.png", stained)
    fi.write_image(tmp_path / "truth/a_albedo.png", stained)
    words = ["train", tmp_path / "truth", "--work", tmp_path / "work", "-o", tmp_path / "m.json", "-q"]
    run = CliRunner().invoke(main, list(map(str, words)))
    assert run.exit_code == 0, run.output
    before, after = (
        np.log(fi.decompose(stained, linear=True, method=fi.Network(model)).shading).std()
        for model in (None, tmp_path / "m.json")
    )
    assert after < 0.7 * before

    monkeypatch.setattr(default, "cropped", None)  # no more samples may be drawn
    assert (
        fi.train_network(tmp_path / "truth", work=tmp_path / "work").graph == fi.load_model(tmp_path / "m.json").graph
    )
    with pytest.raises(ValueError, match="another run"):
        fi.train_network(tmp_path / "truth", work=tmp_path / "work", seed=1)


class Cloth:
    """Scenes like `scenes.photo()`. A dozen of the flat training scenes may hold no folds to learn from."""

    def draw(self, dice, size, shares):
        seed, shape = dice.count(100, 10**6), (size, size)
        shading = np.float32([scenes.folds(shape, seed)] * 3)
        albedo = np.moveaxis(np.float32(scenes.patches(shape, seed + 1)), 2, 0)
        return ImageWithTruth(albedo * shading, shading, np.ones(shape, np.float32))


@pytest.mark.parametrize("seed", range(3))
def test_the_last_trees_can_be_fitted_again(seed):
    def error(model):
        return scenes.spread(fi.decompose(scenes.photo(), method=fi.Network(model)).shading, scenes.folds())

    treeless = Stage(NO_FOREST, NO_FOREST, default.DETAIL.pull)
    unfitted = dataclasses.replace(fi.shipped_model("network"), detail=BoostedModel((treeless,)))
    assert error(default.with_detail(unfitted, Cloth(), 12, seed, False, 2)) < min(0.1, 0.8 * error(unfitted))


def test_one_command_rebuilds_a_model_from_meshes(tmp_path, monkeypatch):
    import trimesh

    from fastintrinsic.training.network.encoder import Encoder

    monkeypatch.setattr(Encoder, "load_pretrained", lambda self: None)  # it downloads
    monkeypatch.setattr(default, "FROM_IMAGENET", BRIEF)
    trimesh.creation.box().export(tmp_path / "table.obj")
    words = ["train", "--meshes", tmp_path, "--views", 1, "--scenes", 2, "--samples", 32, "-o", tmp_path / "m.json"]
    run = CliRunner().invoke(main, list(map(str, words)))
    assert run.exit_code == 0, run.output
    assert fi.load_model(tmp_path / "m.json").samples == 32
    assert np.isfinite(fi.decompose(scenes.photo(), method=fi.Network(tmp_path / "m.json")).shading).all()

    (tmp_path / "m.work/network.pt").unlink()
    with pytest.raises(ValueError, match=r"boosted\.json is from another run, which differed in its scenes;"):
        fi.train_network(meshes=tmp_path, work=tmp_path / "m.work", views=1, scenes=3, samples=32)


def test_views_are_not_asked_for_in_vain():
    assert "--views needs --meshes" in CliRunner().invoke(main, ["train", "--method", "boosted", "--views", "5"]).output


def test_rebuilding_asks_for_meshes():
    with pytest.raises(ValueError, match="meshes"):
        fi.train_network()


def test_fine_tuning_refuses_a_setting_that_it_would_ignore(tmp_path):
    with pytest.raises(ValueError, match="scenes is for the trees"):
        fi.train_network(tmp_path, scenes=5)
