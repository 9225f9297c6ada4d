from unittest import mock

import numpy as np
import pytest
import scipy.optimize
import scipy.sparse
import scipy.sparse.csgraph
from hypothesis import given
from hypothesis import strategies as st

import fastintrinsic as fi
from fastintrinsic.kernels.solver import multigrid, poisson
from fastintrinsic.kernels.solver.grid import derivatives, edges_inside
from fastintrinsic.kernels.solver.parts import centre_parts, label_parts
from fastintrinsic.kernels.solver.solve import solve, solve_roughly
from fastintrinsic.kernels.solver.system import System, Ties
from tests import scenes
from tests.reference import poisson as twin

SHAPE = 101, 127


def noisy_targets(rng, shape, periodic=False, dtype=np.float64):
    image = scenes.noise((shape[0] + 9, shape[1]), 4)[: shape[0]]
    return [(change + rng.normal(0, 0.1, change.shape)).astype(dtype) for change in derivatives(image, periodic)]


def assert_near_direct_solve(dy, dx, **options):
    found, exact = fi.integrate(dy, dx, **options), twin.integrate(dy, dx, **options)
    assert found.dtype == dy.dtype
    assert np.sqrt(np.mean((found - exact) ** 2)) <= 1e-3 * exact.std() + 1e-12


@given(st.integers(1, 50), st.integers(1, 50), st.booleans())
def test_an_image_comes_back_from_its_derivatives(height, width, periodic):
    image = np.random.default_rng(0).random((height, width))
    np.testing.assert_allclose(
        fi.integrate(*derivatives(image, periodic), periodic=periodic), image - image.mean(), atol=1e-10
    )


@given(
    st.integers(1, 70),
    st.integers(1, 70),
    st.sampled_from([0.4, 0.6, 0.9, 1]),
    st.sampled_from([1, 1e-2, 1e-4, 1e-6]),
    st.booleans(),
    st.sampled_from([np.float32, np.float64]),
    st.integers(0, 999),
)
def test_random_masks_and_weights(height, width, density, lightest, periodic, dtype, seed):
    rng = np.random.default_rng(seed)
    dy, dx = noisy_targets(rng, (height, width), periodic, dtype)
    mask = rng.random((height, width)) < density
    mask.flat[0] = True
    weights = [lightest ** rng.random(d.shape) * (rng.random(d.shape) > 0.03) for d in (dy, dx)]
    assert_near_direct_solve(dy, dx, mask=mask, weights=weights, periodic=periodic)


@pytest.mark.parametrize("lightest", [1e-3, 1e-4, 3e-5, 1e-6, 1e-9])
@pytest.mark.parametrize("walls", ["many", "few"])
def test_regions_walled_in_by_light_weights(rng, walls, lightest):
    regions = (scenes.noise(SHAPE, 2) > 0).astype(int)
    if walls == "few":
        regions[:] = 0
        regions[51:54, 33:36] = regions[20:60, 7] = 1
    assert_near_direct_solve(
        *noisy_targets(rng, SHAPE), weights=[np.where(d, lightest, 1) for d in derivatives(regions)]
    )


@pytest.mark.parametrize("kind", ["snake", "islands", "single pixels", "disc", "disc with a tail"])
def test_awkward_masks(rng, kind):
    y, x = np.indices(SHAPE)
    snake = (y % 4 == 1) | ((x == SHAPE[1] - 1) & ((y - 1) % 8 < 4)) | ((x == 61) & ((y - 1) % 8 >= 4))
    masks = {
        "snake": snake & (x >= 61),
        "islands": (y % 3 > 0) & (x % 3 > 0),
        "single pixels": (y + x) % 2 == 0,
        "disc": np.hypot(y - 50, x - 60) < 45,
        "disc with a tail": (x < 58) | (y == 1) | (snake & (x >= 61)),
    }
    assert_near_direct_solve(*noisy_targets(rng, SHAPE), mask=masks[kind])


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (2000, 3), (300, 517)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_rectangle_matches_the_cosine_transform(rng, shape, dtype):
    dy, dx = noisy_targets(rng, shape, dtype=dtype)
    exact = twin.integrate_rectangle(np.float64(dy), np.float64(dx))
    np.testing.assert_allclose(fi.integrate(dy, dx), exact, atol=(1e-3 if dtype is np.float32 else 1e-8) * exact.std())


@pytest.mark.parametrize("lightest", [1, 1e-3])
def test_a_mask_with_gaps_in_its_rows_on_any_number_of_threads(rng, lightest):
    y, x = np.indices((150, 700))
    mask = (y < 30) | ((x % 80 < 21) & (y < x))  # more teeth than a row has runs
    dy, dx = noisy_targets(rng, mask.shape)
    weights = [inside * lightest ** rng.random(inside.shape) for inside in edges_inside(mask)]
    assert_near_direct_solve(dy, dx, weights=weights)
    one, *others = (solve(System(dy, dx, *weights), threads) for threads in (1, 2, 7))
    assert all((found == one).all() for found in others)


def test_over_relaxation_leaves_pixels_without_edges_alone(rng):
    mask = scenes.noise(SHAPE, 3) > 0
    iteration = multigrid.Multigrid(System(*noisy_targets(rng, SHAPE), *edges_inside(mask)), None, 1, (2,))
    iteration.step(0.0, 0.0)
    assert not iteration.solution(1.0, 0.0, np.float32)[~mask].any()


@given(st.integers(1, 40), st.integers(1, 40), st.booleans())
def test_what_was_in_reused_memory_does_not_matter(height, width, pulled):
    rng, shape = np.random.default_rng(0), (height, width)
    targets = noisy_targets(rng, shape)
    pull = {"pull": rng.random(shape), "anchor": rng.random(shape)} if pulled else {}
    system = System(*targets, *(rng.random(d.shape) * (rng.random(d.shape) > 0.3) for d in targets), **pull)
    found = []
    for junk in 0, np.nan:
        with mock.patch.object(multigrid, "empty", lambda size, dtype="f", junk=junk, **_: np.full(size, junk, dtype)):
            found.append(solve_roughly(system, 1, 3))
    assert (found[0] == found[1]).all()


@given(st.integers(1, 20), st.integers(1, 20), st.sampled_from([0.1, 0.5, 0.9]), st.booleans(), st.integers(0, 999))
def test_parts_match_scipy_s(height, width, density, periodic, seed):
    rng = np.random.default_rng(seed)
    values = rng.random((height, width))
    weights = [np.float32(rng.random(d.shape) < density) for d in derivatives(values, periodic)]
    matrix = twin.equations(*weights, None, weights, periodic)[0]
    count, expected = scipy.sparse.csgraph.connected_components(abs(matrix).T @ abs(matrix))
    labels, found = label_parts(*weights)
    assert (found, labels.ravel().tolist()) == (count, expected.tolist())
    centred = values - (np.bincount(expected, values.ravel()) / np.bincount(expected))[labels]
    centre_parts(values, *weights)
    np.testing.assert_allclose(values, centred, atol=1e-12)


@pytest.mark.parametrize("scale", [1e-25, 1e25])
def test_the_scale_of_targets_and_weights_does_not_matter(rng, scale):
    dy, dx = noisy_targets(rng, (20, 30))
    weights = [rng.random(d.shape) + 0.1 for d in (dy, dx)]
    scaled = fi.integrate(dy * scale, dx * scale, weights=[w * scale for w in weights]) / scale
    np.testing.assert_allclose(scaled, fi.integrate(dy, dx, weights=weights), atol=1e-4)


def test_values_outside_the_mask_are_ignored_even_if_not_finite(rng):
    image, mask = rng.random((30, 30)), scenes.noise((30, 30), 3) > -0.5
    spoilt = derivatives(np.where(mask, image, np.nan))
    np.testing.assert_allclose(
        fi.integrate(*spoilt, mask=mask), fi.integrate(*derivatives(image), mask=mask), atol=1e-5
    )
    with pytest.raises(ValueError, match="NaN"):
        fi.integrate(*spoilt)


def test_a_tight_tolerance_is_met_or_refused(rng):
    dy, dx = noisy_targets(rng, (40, 40))
    weights = [1e-3 ** rng.random(d.shape) for d in (dy, dx)]
    exact = twin.integrate(dy, dx, weights=weights)
    assert (fi.integrate(dy, dx, weights=weights, tolerance=1e-9) - exact).std() < 1e-9 * exact.std()
    with pytest.raises(fi.ConvergenceError):
        fi.integrate(dy, dx, weights=weights, tolerance=1e-20)


@pytest.mark.parametrize("periodic", [False, True])
def test_pulls_and_ties_match_a_dense_solve(rng, periodic):
    shape = 13, 18
    dy, dx = noisy_targets(rng, shape, periodic)
    weights = [rng.random(d.shape) * 0.9 + 0.1 for d in (dy, dx)]
    pull, anchor = 0.01 * rng.random(shape), rng.normal(size=shape)
    ties = Ties(np.array([3, 200, 77, 77, 120]), np.array([0, 0, 0, 1, 1]), rng.normal(size=5), 0.7)
    laplacian, source = twin.normal_equations(*twin.equations(dy, dx, None, weights, periodic)[:3])
    same = ties.groups[:, None] == ties.groups
    spread = (np.eye(5) - same / same.sum(axis=1)) @ np.eye(pull.size)[ties.pixels]
    matrix = laplacian + np.diag(pull.ravel()) + ties.weight * spread.T @ spread
    exact = np.linalg.solve(matrix, source + (pull * anchor).ravel() + ties.weight * spread.T @ ties.offsets)
    np.testing.assert_allclose(
        solve(System(dy, dx, *weights, periodic, pull, anchor, ties), 2).ravel(), exact, atol=1e-3
    )


@pytest.mark.parametrize("periodic", [False, True])
def test_l1_comes_close_to_the_linear_programme(rng, periodic):
    dy, dx = noisy_targets(rng, (20, 24), periodic)
    options = {
        "mask": scenes.noise((20, 24), 2) > -1,
        "weights": [rng.random(d.shape) for d in (dy, dx)],
        "periodic": periodic,
    }
    matrix, targets, weights, mask = twin.equations(dy, dx, **options)
    dual = scipy.optimize.linprog(
        -targets, A_eq=matrix.T, b_eq=np.zeros(mask.sum()), bounds=np.column_stack([-weights, weights])
    )
    found = fi.integrate(dy, dx, norm="l1", **options)
    assert weights @ np.abs(matrix @ found[mask] - targets) < -dual.fun * 1.005


def test_l1_settles_on_a_flat_result():
    dy, dx = np.zeros((23, 24)), np.zeros((24, 23))
    dy[10, 12] = 1
    assert np.abs(fi.integrate(dy, dx, norm="l1")).max() < 1e-3


def test_l1_raises_only_for_a_caller_with_a_tolerance_to_loosen(rng, monkeypatch):
    image = rng.integers(0, 256, (24, 24), np.uint8)
    monkeypatch.setattr(poisson, "MAX_REWEIGHTINGS", 3)
    result = fi.decompose(image, method=fi.Retinex(norm="l1"))
    np.testing.assert_allclose(result.reflectance * result.shading, result.image, atol=1e-5)
    with pytest.raises(fi.ConvergenceError, match="looser tolerance"):
        fi.integrate(*noisy_targets(rng, (20, 24), False), norm="l1")


def test_l1_ignores_outliers(rng):
    image = scenes.noise((60, 70), 3)
    dy, dx = (
        d + 20 * (rng.random(d.shape) < 0.005) * np.pad(np.ones(np.subtract(d.shape, 4)), 2) for d in derivatives(image)
    )
    assert (fi.integrate(dy, dx, norm="l1") - image).std() < 1e-3


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"norm": "l3"}, "norm"),
        ({"periodic": True}, "shape"),
        ({"mask": np.zeros((4, 5))}, "empty"),
        ({"mask": np.ones((5, 4))}, "shape"),
        ({"weights": (-np.ones((3, 5)), np.ones((4, 4)))}, "negative"),
        ({"tolerance": 0}, "tolerance"),
    ],
)
def test_bad_input_is_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        fi.integrate(np.ones((3, 5)), np.ones((4, 4)), **options)
