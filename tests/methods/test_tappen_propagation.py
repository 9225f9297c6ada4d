import dataclasses
import json

import numpy as np
import pytest

import fastintrinsic as fi
from fastintrinsic.training import paper
from tests import paper_scenes, scenes


@pytest.mark.parametrize("kind", paper_scenes.KINDS.values())
def test_propagation_helps_with_both_cues_on(kind):
    alone, propagated = (paper_scenes.mean_lmse(kind, fi.Tappen(propagate=on), 12, seed=7) for on in (False, True))
    assert propagated < 0.95 * alone


def test_only_neighbours_can_change_a_label():
    image = scenes.photo(scenes.patches((64, 80)))
    unswept, alone = (fi.decompose(image, method=m) for m in (fi.Tappen(max_iterations=0), fi.Tappen(propagate=False)))
    assert (unswept.shading == alone.shading).all()


def test_a_few_tinted_pixels_do_not_turn_a_whole_crease_into_paint():
    crease = 0.8 - 0.6 * scenes.smooth(np.abs(np.indices((64, 96))[0] - 32) < 4, 1)
    image = crease[..., None] * np.ones(3)
    image[27:38, 10] *= [1.2, 1, 0.8]
    shading = fi.decompose(fi.to_srgb(image), method=fi.Tappen(gray=False)).shading
    assert scenes.share(shading, crease) > 0.9


def test_the_refit_has_the_published_signs_and_about_their_sizes(rng):
    a, b, c = paper.refit_compatibility(rng)
    np.testing.assert_allclose((a, b), (-1.2, 1.62), atol=0.6)
    assert a + c > 0


def test_a_fitted_b_keeps_its_meaning_in_old_and_new_files(tmp_path):
    fitted = dataclasses.replace(fi.shipped_model("tappen"), compatibility=(-1.0, 2.0, 3.0))
    fitted.save(path := tmp_path / "model.json")
    assert fi.load_model(path).compatibility == (-1, 2, 3)
    fields = json.loads(path.read_text())
    del fields["full_gradient"]
    path.write_text(json.dumps(fields))
    assert fi.load_model(path).compatibility == pytest.approx((-1, 0.8, 3))
    assert fi.shipped_model("tappen").compatibility == (-1.2, 1.62, 2.3)
