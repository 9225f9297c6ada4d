"""The path tracer, against light that can be worked out by hand."""

import numpy as np
import pytest

from fastintrinsic.training.scenes.dice import Dice
from fastintrinsic.training.scenes.materials import Materials

pytestmark = pytest.mark.usefixtures("train_extra")


def test_sun_and_sky_light_a_floor_and_a_roof_shades_it():
    from fastintrinsic.training.tracing import dressing
    from fastintrinsic.training.tracing.geometry import Geometry, Shot, sun
    from fastintrinsic.training.tracing.tracer import Tracer

    scene, tracer = Geometry(1), Tracer(dressing.Atlas(Materials.load(None), []))
    scene.box((-50, -1, -50), (50, 0, 50), scene.surface("floor"))
    scene.box((-1, 30, 29), (0, 30.1, 31), scene.surface("wall"))
    rows = np.zeros((2, dressing.COLUMNS), np.float32)
    rows[:, dressing.MAP], rows[:, dressing.COLOR :] = -1, [0.2, 0.4, 0.6] * 2
    tracer.load(scene)
    shot = Shot((0, 2, 0.001), (0, 0, 0), 30, [sun((0, 1, 1), np.full(3, 2), 0.0001)], sky=(0.1, 0.2, 0.3))
    albedos, shading, cover = tracer.trace(shot, (rows, rows), 0)
    assert (cover == 1).all()
    np.testing.assert_allclose(albedos[0].mean(axis=(1, 2)), [0.2, 0.4, 0.6], atol=1e-3)
    darkest, brightest = np.percentile(shading, [20, 80], axis=(1, 2))
    np.testing.assert_allclose(darkest, [0.1, 0.2, 0.3], atol=0.02)
    np.testing.assert_allclose(brightest - darkest, 2 * 0.5**0.5, rtol=0.05)


def test_every_kind_of_view_renders_from_a_folder_of_meshes_and_a_second_run_keeps_them(tmp_path, monkeypatch):
    import trimesh

    from fastintrinsic.training.tracing import views
    from fastintrinsic.training.workplace import prepare_scenes

    (tmp_path / "living room").mkdir()
    trimesh.creation.box((1, 0.7, 0.6)).export(tmp_path / "living room/table.obj")
    trimesh.creation.icosphere(2, 0.2).export(tmp_path / "living room/vase.glb")
    monkeypatch.setattr(views, "VIEWS_PER_SCENE", 1)
    mixture = prepare_scenes(tmp_path / "living room", None, tmp_path, 5, 0, False)
    assert set(mixture.views) == set(views.BUILDERS)
    for kind in mixture.views:
        assert np.isfinite(np.log(mixture.draw(Dice(0), 64, {kind: 1}).shading)).all()
    files = {path: path.stat().st_ino for path in tmp_path.glob("views/*")}
    prepare_scenes(tmp_path / "living room", None, tmp_path, 6, 0, False)
    assert len(list(tmp_path.glob("views/*"))) == 6
    assert all(path.stat().st_ino == inode for path, inode in files.items())

    trimesh.creation.box().export(tmp_path / "living room/stool.ply")
    with pytest.raises(ValueError, match="another run, which differed in its meshes;"):
        prepare_scenes(tmp_path / "living room", None, tmp_path, 6, 0, False)


@pytest.mark.parametrize("name", ["broken.sh3f", "broken.glb", "broken.ply"])
def test_a_damaged_mesh_file_is_named(tmp_path, name):
    from fastintrinsic.training.tracing.meshes import load_meshes

    (tmp_path / "a folder.obj").mkdir()
    (tmp_path / name).write_bytes(b"not a mesh")
    with pytest.raises(ValueError, match=name):
        load_meshes(tmp_path, False)


def test_scenes_are_finite_even_if_the_only_mesh_is_flat(tmp_path):
    import trimesh

    from fastintrinsic.training.tracing.meshes import load_meshes
    from fastintrinsic.training.tracing.views import BUILDERS

    trimesh.creation.box((1, 0, 1)).export(tmp_path / "rug.ply")
    meshes = load_meshes(tmp_path, False)
    for build in BUILDERS.values():
        for seed in range(8):
            scene = build(Dice(seed), meshes)
            assert all(np.isfinite(corners).all() for corners in scene.geometry.corners)
            assert np.isfinite(scene.shoot()[:2]).all()


@pytest.mark.parametrize("seed", range(3))
def test_an_animal_s_eyes_and_nose_show_from_the_front(seed):
    from fastintrinsic.training.tracing import dressing
    from fastintrinsic.training.tracing.animals import animal
    from fastintrinsic.training.tracing.geometry import Geometry, Shot
    from fastintrinsic.training.tracing.tracer import Tracer

    scene, tracer = Geometry(1), Tracer(dressing.Atlas(Materials.load(None), []))
    animal(Dice(seed), scene, 1)
    rows = np.zeros((len(scene.surfaces), dressing.COLUMNS), np.float32)
    rows[:, dressing.MAP] = -1
    rows[:, dressing.COLOR :] = [[0.02 if surface.role == "eye" else 0.8] for surface in scene.surfaces]
    tracer.load(scene)
    albedos, _, cover = tracer.trace(Shot((0, 0, 9), (0, 0, 0), 14, [], sky=(1, 1, 1)), (rows, rows), 0)
    dark = (albedos[0, 0] < 0.1) & (cover == 1)
    left_eye, right_eye, nose = dark[60:120, :120], dark[60:120, 136:], dark[135:190, 108:148]
    assert min(left_eye.sum(), right_eye.sum(), nose.sum()) > 100
