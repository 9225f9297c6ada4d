"""The pointwise and resampling kernels, each against its twin."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from fastintrinsic.kernels.imaging import divide, enlarge, layers, pyramid, resample, retinex, tint, tones
from fastintrinsic.kernels.paper import cues
from fastintrinsic.kernels.video import flicker
from tests.reference import planes as twin
from tests.reference import tappen

shapes = st.tuples(st.integers(1, 21), st.integers(1, 37))


def random(*shape, seed=0):
    return np.random.default_rng(seed).random(shape, np.float32)


@given(shapes, st.floats(0.5, 4))
def test_pyramid(shape, sigma):
    planes = random(2, *shape)
    half = pyramid.halve(planes)
    assert_allclose(half, twin.halve(planes), atol=1e-6)
    assert_allclose(pyramid.double(half, shape), twin.double(half, shape), atol=1e-6)
    assert_allclose(pyramid.blur(planes, sigma), twin.blur(planes, sigma), atol=1e-6)


@given(shapes, shapes)
def test_resampling_planes(shape, other):
    planes = random(2, *shape)
    assert_allclose(resample.shrink_planes(planes, other, 2), twin.shrink(planes, other), atol=1e-5)
    assert_allclose(resample.interpolate(planes, other, 2), twin.interpolate(planes, other), atol=1e-5)


@given(shapes)
def test_tinting(shape):
    level, planes = random(*shape), random(4, *shape, seed=1)
    found = np.tensordot(tint.COLOR_AXES, tint.tinted(level, planes, 2), 1)
    assert_allclose(found, [level, *(planes[:2] + planes[2:] * level)], atol=1e-6)


@given(shapes)
def test_filling_keeps_the_inside_and_stays_in_its_range(shape):
    planes, mask = random(2, *shape), random(*shape, seed=1) < 0.2
    mask.flat[-1] = True
    filled = pyramid.fill_outside(pyramid.weighted(np.where(mask, planes, 99), mask))
    assert_allclose(filled[:, mask], planes[:, mask])
    assert planes[:, mask].min() - 1e-6 <= filled.min() <= filled.max() <= planes[:, mask].max() + 1e-6


@given(shapes)
def test_tones(shape):
    pixels = random(*shape, 3) * 1.4 - 0.2
    assert_allclose(tones.encode_srgb(pixels, 0.5, np.float32, 2), twin.encode(2 * pixels.clip(0)), atol=2e-6)
    assert np.abs(tones.encode_srgb(pixels, 1, np.uint16, 2) - twin.encode(pixels.clip(0, 1)) * 65535).max() < 0.55
    codes, table = (random(*shape, 3) * 256).astype(np.uint8), random(256)
    assert (tones.apply_table(codes, table, 2) == table[codes]).all()
    mixed, matrix = pixels.copy(), random(3, 3)
    tones.apply_matrix(mixed, matrix, 2)
    assert_allclose(mixed, pixels @ matrix.T, atol=1e-6)
    mask = random(*shape, seed=1) < 0.7
    pixels[~mask] = np.nan
    assert tones.clamp(pixels, mask, mixed, 2)
    assert (mixed == np.nan_to_num(pixels).clip(0)).all()
    assert tones.clamp(pixels, None, mixed, 2) == mask.all()


@given(shapes, st.floats(0.1, 1), st.sampled_from([1, 3]), st.booleans())
def test_shrinking_and_enlarging(shape, factor, channels, wrap):
    small = tuple(max(1, round(n * factor)) for n in shape)
    pixels, mask = random(*shape, channels), random(*shape, seed=1) < 0.7
    planes = np.moveaxis(pixels * np.ones(3), 2, 0) / 2
    assert_allclose(resample.shrink(pixels, None, 2, small, 2), twin.shrink(planes, small), atol=1e-6)
    assert_allclose(
        resample.shrink(pixels, mask, 2, small, 2), twin.shrink(np.array([*planes * mask, mask]), small), atol=1e-6
    )
    shading, brightness = random(channels, *small, seed=2), random(*small, seed=3)
    guides = np.log(brightness + 1e-3), np.log(planes.mean(axis=0) + 1e-3)
    expected = np.array([twin.enlarge(plane, *guides, wrap) for plane in shading])
    enlarged, places = enlarge.Enlarged(shading, brightness, pixels, 2, wrap), np.flatnonzero(mask)
    assert_allclose(enlarge.all_of(enlarged, 2), expected, atol=1e-5)
    assert_allclose(enlarge.samples_of(enlarged, places, pixels[mask], 2), expected[:, mask], atol=1e-5)


def test_strips_give_what_the_whole_enlarged_shading_gives():
    pixels, gains = random(301, 500, 3), np.ones(3, np.float32)
    enlarged = enlarge.Enlarged(random(3, 90, 150, seed=1), random(90, 150, seed=2), pixels, 1, False)
    found = []
    for log_shading in enlarged, enlarge.all_of(enlarged, 1):
        divide.divide_out(pixels, log_shading, gains, 1.0, None, out := np.empty_like(pixels), 2)
        found.append([*layers.compose(pixels, log_shading, 0.7, None, 2), out])
    assert np.array_equal(*found)


@given(shapes, st.sampled_from([(1, 1), (3, 1), (3, 3)]))
def test_composing(shape, channels):
    pixels, mask = random(*shape, channels[0]), random(*shape, seed=1) < 0.7
    log_shading = random(channels[1], *shape, seed=2) * 4 - 2
    assert_allclose(
        layers.compose(pixels, log_shading, 0.7, mask, 2), twin.compose(pixels, log_shading, 0.7, mask), rtol=1e-5
    )
    out, gains = np.empty_like(pixels), np.resize(random(channels[0]) + 0.5, 3)
    sums = divide.divide_out(pixels, log_shading, gains, 1.0, mask, out, 2)
    assert_allclose(out, twin.divide_out(pixels, log_shading, gains[: channels[0]], 1, mask), rtol=1e-5)
    assert_allclose(sums, np.array([pixels[mask].sum(axis=0), out[mask].sum(axis=0)]) * np.ones(3), rtol=1e-4)
    average, shifted = random(*shape, seed=3), log_shading.copy()
    still = mask[::2, ::3].copy()
    under = still[np.ix_(*(np.arange(n) * m // n for n, m in zip(shape, still.shape, strict=True)))]
    steady, noise = twin.shift_noise(pixels, 0.3, under, 0.8, 0.25, average)
    layers.compose(pixels, shifted, 1, None, 2, flicker.noise_shifter(pixels, 0.3, still, 0.8, 0.25, average))
    assert_allclose(average, steady, atol=1e-6)
    assert_allclose(shifted, log_shading + noise, atol=1e-5)


@given(st.tuples(st.integers(2, 21), st.integers(2, 37)), st.sampled_from([0, 1]))
def test_cues(shape, axis):
    colors = (0.97 + 0.03 * random(*shape, 3)) * random(*shape, 1, seed=1)
    planes = np.moveaxis(colors, 2, 0).copy()
    assert np.sum(cues.color_changes(planes, axis, 0.01, 2) != tappen.color_changes(colors.astype(float), axis)) <= 1
    for found, expected in zip(
        cues.compatibilities(planes[0], axis, (-1.2, 1.62, 2.3), 2),
        tappen.compatibilities(planes[0], axis),
        strict=True,
    ):
        assert_allclose(found, expected, atol=1e-5)


def test_links_along_a_contour_are_stronger_than_links_across_it():
    horizontal_edge = np.repeat(np.float32([0.2, 0.8]), 4)[:, None] * np.ones(8, np.float32)
    across, along = cues.compatibilities(horizontal_edge, 0, (-1.2, 1.62, 2.3), 1)
    assert along[3].min() > across.max() > 0.5
    along, across = cues.compatibilities(horizontal_edge.T.copy(), 1, (-1.2, 1.62, 2.3), 1)
    assert along[:, 3].min() > across.max() > 0.5


@given(shapes, st.sampled_from([1, 3]))
def test_retinex(shape, channels):
    image = random(*shape, channels)
    logs = retinex.log_planes(np.moveaxis(image, 2, 0).copy(), 0.05, 2)
    paint, light = (retinex.threshold_derivatives(logs, 0.5, 1.2, layer, 2) for layer in (True, False))
    for axis, expected in enumerate(twin.retinex_paint(image, 0.05, 0.5, 1.2)):
        assert_allclose(paint[axis], expected, atol=1e-5)
        assert_allclose(paint[axis] + light[axis], np.diff(logs[0], axis=axis))


def test_a_box_is_shrunk_and_enlarged_as_its_crop_is(rng):
    pixels, mask, box = rng.random((70, 90, 3), np.float32), rng.random((70, 90)) > 0.2, np.s_[9:60, 21:83]
    crop, shading = pixels[box].copy(), rng.random((3, 20, 27), np.float32)
    small = resample.shrink(pixels, mask, 2.0, (20, 27), 1, box)
    assert_allclose(small, resample.shrink(crop, mask[box].copy(), 2.0, (20, 27), 1), atol=1e-6)
    placed = enlarge.all_of(enlarge.Enlarged(shading, small[0], pixels, 2.0, False, box), 1)
    assert_allclose(
        placed[:, *box], enlarge.all_of(enlarge.Enlarged(shading, small[0], crop, 2.0, False), 1), atol=1e-6
    )
    assert 0 <= placed.min() < placed.max() <= 1
