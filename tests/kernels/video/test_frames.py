"""The kernels that only video uses, each against its twin."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from fastintrinsic.kernels.imaging import pyramid
from fastintrinsic.kernels.video import motion, steady, yuv
from tests import scenes
from tests.kernels.imaging.test_planes import random, shapes
from tests.reference import planes as twin


@given(shapes, st.sampled_from([0.1, 10]), st.floats(-9, 9))
def test_warp(shape, spread, shift):
    planes, offsets = random(2, *shape), (random(2, *shape, seed=1) - 0.5) * spread + shift
    assert_allclose(motion.warp(planes, offsets), twin.warp(planes, offsets), atol=1e-5)


def test_flow_finds_a_shift():
    world = (0.3 * scenes.noise((200, 260), 2) + 0.5 * scenes.noise((200, 260), 9, 1)).astype(np.float32)
    offsets = motion.flow(np.roll(world, (3, -7), (0, 1)) + 0.2, world)[:, 40:-40, 40:-40]
    assert np.percentile(np.abs(offsets - np.reshape([-3, 7], (2, 1, 1))), 80) < 0.15


@given(shapes, st.sampled_from([1, 3]))
def test_averaging_over_time(shape, count):
    (own, broad, near), past = random(3, count, *shape), 15 * random(count + 1, *shape, seed=1)
    still, trust = random(*shape, seed=2) < 0.5, 0.9 + 0.1 * random(*shape, seed=3)
    assert_allclose(steady.masked_gaps(past, own, still, 2), pyramid.weighted(past[:-1] - own, still))
    found = steady.mix(own, past, (broad, near), still, trust, (0.7, 0.9), 0.3, 2)
    assert_allclose(found, twin.mix(own, past, broad, near, still, trust, 0.7, 0.9, 0.3), atol=1e-5)


@given(shapes, st.sampled_from([1, 2]), st.sampled_from([1, 3]), st.sampled_from([8, 10]), st.sampled_from([None, 2]))
def test_yuv(shape, block, channels, bits, gain):
    pixels = random(block * shape[0], block * shape[1], channels) * 3 - 0.5
    planes = tuple(
        np.zeros((rows, columns + 5), np.uint8 if bits == 8 else np.uint16)
        for rows, columns in (pixels.shape[:2], shape, shape)
    )
    yuv.write_yuv(pixels, gain, (0.2, 0.1), bits, planes)
    signal = (pixels if gain is None else twin.encode(pixels / gain)).clip(0, 1) * np.ones(3)
    for found, expected in zip(planes, twin.yuv(signal, (0.2, 0.1), bits, block == 2), strict=True):
        assert_allclose(found[:, :-5], expected, atol=0.505)
        assert not found[:, -5:].any()


@given(shapes, st.sampled_from([(1, 1), (1, 2), (2, 2)]), st.sampled_from([8, 10]), st.booleans())
def test_reading_yuv(shape, block, bits, limited):
    out = np.zeros((*shape, 3), np.uint8 if bits == 8 else np.uint16)
    luma, *chroma = (random(3, *shape) * 2**bits).astype(out.dtype)
    chroma = [plane[:: block[0], :: block[1]].copy() for plane in chroma]
    yuv.read_yuv((luma, *chroma), (0.2, 0.1), bits, limited, block[1] == 2, out)
    repeated = [np.kron(plane, np.ones(block))[: shape[0], : shape[1]] for plane in chroma]
    assert_allclose(out, twin.rgb(luma, *repeated, (0.2, 0.1), bits, limited) * np.iinfo(out.dtype).max, atol=0.52)
