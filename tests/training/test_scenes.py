import numpy as np
import pytest
from PIL import Image

from fastintrinsic.training.scenes import props
from fastintrinsic.training.scenes.dice import Dice
from fastintrinsic.training.scenes.layers import Layers, load_view, save_view
from fastintrinsic.training.scenes.materials import PATTERNS, Materials
from fastintrinsic.training.scenes.mixture import Mixture


@pytest.fixture(scope="module")
def mixture():
    return Mixture.of(Materials.load(None), None)


@pytest.mark.parametrize("kind", ["page", "ground", "wall", "graphic", "draped", "relief", "figure", "props"])
def test_flat_photographs_are_seeded_and_have_a_physical_truth(mixture, kind):
    for seed in range(12):
        photo, again = (mixture.draw(Dice(seed), 64, {kind: 1, "room": 9}) for _ in range(2))
        assert (photo.image == again.image).all()
        assert photo.image.shape == photo.shading.shape == (3, 64, 64)
        assert np.isfinite(np.log(photo.shading)).all()
        assert 0 < np.percentile(photo.image / photo.shading, 90) < 1.5


def test_copies_of_a_traced_object_are_set_down_with_their_shadows():
    disc, ones = np.float32(np.hypot(*np.indices((64, 64)) - 32) < 20), np.ones((3, 64, 64), np.float32)
    shadowed = 0
    for seed in range(12):
        things = props.scattered(Dice(seed), Layers(0.5 * ones, 40 * ones, disc))
        covered = np.max([thing.weight for thing in things], axis=0)
        albedo, shading, _ = props.set_down(Dice(seed), Layers(0.3 * ones, ones, ones[0]), things, 0)
        assert covered.max() > 0.99
        assert np.isfinite(np.log(albedo * shading)).all()
        beside = (covered < 0.01) & (np.maximum(covered, np.roll(covered, 2, 1)) > 0.5)
        shadowed += np.median(shading[1][beside]) < 0.7 * np.median(shading[1][covered > 0.99])
    assert shadowed >= 8


def test_a_view_survives_its_file(tmp_path):
    ramp = np.linspace(0.05, 0.9, 3, dtype=np.float32)[:, None, None] * np.ones((3, 32, 32), np.float32)
    save_view(tmp_path / "room-0-0.npz", np.stack([ramp, ramp]), 50 * ramp**3, np.ones((32, 32)))
    albedo, shading, weight = load_view(Dice(0), tmp_path / "room-0-0.npz", 16)
    np.testing.assert_allclose(albedo, ramp[:, :16, :16], rtol=0.02)
    np.testing.assert_allclose(shading, 50 * ramp[:, :16, :16] ** 3, rtol=0.002)
    np.testing.assert_allclose(weight, 1, atol=1e-6)


def test_materials_may_be_stacked_and_are_chosen_by_name(tmp_path):
    Image.new("RGB", (16, 48), "red").save(tmp_path / "Wood049.png")
    materials = Materials.load(tmp_path)
    assert len(materials.maps) == 3 + PATTERNS
    assert list(materials.named["wood"]) == [0, 1, 2]
    (tmp_path / "empty").mkdir()
    with pytest.raises(ValueError, match="no pictures"):
        Materials.load(tmp_path / "empty")
