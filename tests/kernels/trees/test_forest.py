import numpy as np
import pytest

from fastintrinsic.kernels.trees.growth import RIDGE, TreeGrower
from tests.reference import trees as twin


@pytest.mark.parametrize("depth", [1, 3, 6])
def test_trees_match_an_exhaustive_search(rng, depth):
    codes = (rng.integers(8, size=(7, 5000)) * 18).astype(np.int8)
    target = np.sin(codes[0] / 20.0) * (codes[3] > 50) + codes[5] / 90.0 + rng.normal(size=5000)
    slopes = np.column_stack([target, rng.random(5000)]).astype(np.float32)
    grower = TreeGrower(codes, depth, 2)
    grower.grow(slopes[::-1].copy())  # nothing of one tree may stay for the next
    tree = grower.grow(slopes)
    tests, leaves = twin.grow(codes, slopes, depth, RIDGE)
    assert (grower.leaf_of == twin.leaf_of(codes, *zip(*tests, strict=True))).all()
    assert (grower.leaf_of == twin.leaf_of(codes, tree.features, tree.thresholds)).all()
    np.testing.assert_allclose(tree.leaves, leaves, atol=1e-3)


def test_large_inputs_give_the_same_tree_on_any_number_of_threads(rng):
    codes, slopes = rng.integers(128, size=(9, 600_000), dtype=np.int8), rng.random((600_000, 2), np.float32)
    slopes[:, 0] += codes[4] > 90
    one, two = (TreeGrower(codes, 4, threads).grow(slopes) for threads in (1, 2))
    assert (one.features[0], one.thresholds[0]) == (4, 90)
    assert (one.leaves == two.leaves).all()
