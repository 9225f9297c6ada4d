"""The promises that every method keeps."""

import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import fastintrinsic as fi
from fastintrinsic.methods.base import WorkingImage
from fastintrinsic.pipeline.tiling import with_margins
from tests import scenes

PHOTO = scenes.photo(scenes.patches((72, 88)))
MASK = scenes.noise((72, 88), 5) > -0.6


def assert_valid(result, shape):
    for layer in result.reflectance, result.shading, result.image:
        assert (layer.shape, layer.dtype) == (shape, np.float32)
        assert np.isfinite(layer).all()
        assert layer.min() >= 0
    assert result.reflectance.max() <= 1
    assert np.abs(result.reflectance * result.shading - result.image).max() <= 1e-5 * result.image.max()


@given(
    shape=st.tuples(st.integers(1, 40), st.integers(1, 70)),
    channels=st.sampled_from([(), (1,), (3,), (4,)]),
    dtype=st.sampled_from(["u1", "u2", ">u2", "f2", "f4", ">f4", "f8"]),
    content=st.sampled_from(["noise", "black", "white", "sparse", "wild"]),
    options=st.fixed_dictionaries({"tileable": st.booleans(), "shading": st.sampled_from(["gray", "color"])}),
    seed=st.integers(0, 99),
)
def test_any_shape_type_and_content(method, shape, channels, dtype, content, options, seed):
    rng = np.random.default_rng(seed)
    noise = rng.random(shape + channels)
    values = {"black": 0 * noise, "white": noise**0, "sparse": noise * (noise > 0.97), "wild": noise**30}.get(
        content, noise
    )
    if channels == (4,):
        values[..., 3] = noise[..., 3] > 0.3
        values[0, 0, 3] = 1
    image = (values * (np.iinfo(dtype).max if "u" in dtype else 1)).astype(dtype)
    result = fi.decompose(image, method=method, linear=None if "u" in dtype else True, **options)
    assert_valid(result, shape + (3,) * (channels > (1,)))


@pytest.mark.parametrize("shape", [(3, 4000), (4000, 1), (1, 600_000)])
def test_slivers_keep_their_size(rng, method, shape):
    assert_valid(fi.decompose(rng.integers(256, size=shape, dtype=np.uint8), method=method), shape)


def test_a_tiling_strip_gets_margins_of_its_own_size():
    strip = WorkingImage(np.ones((3, 1, 700_001), np.float32))
    assert with_margins(strip, 32)[0].planes.size < 3.1 * strip.planes.size


def test_a_mask_from_a_one_bit_pillow_picture_is_like_any_other():
    stored = (MASK * np.uint8(255)).view(bool)
    assert (fi.decompose(PHOTO, mask=stored).shading == fi.decompose(PHOTO, mask=MASK).shading).all()


def test_a_result_shares_no_memory_with_its_input():
    image, mask = fi.Image(np.float32(scenes.patches()), np.ones((192, 192), np.float32)), np.tri(192, dtype=bool)
    for result in fi.decompose(image, mask=mask), fi.decompose(image.pixels, mask=mask, linear=True):
        arrays = [array for array in (result.image, result.mask, result.alpha) if array is not None]
        assert not any(np.shares_memory(mine, given) for mine in arrays for given in (image.pixels, image.alpha, mask))


@pytest.mark.parametrize("gain", [2, 1e-12, 1e12])
def test_exposure_goes_to_the_shading(method, gain):
    plain = fi.decompose(PHOTO, method=method)
    exposed = fi.decompose(plain.image * gain, method=method, linear=True)
    assert np.abs(exposed.reflectance - plain.reflectance).mean() < 1e-3
    assert np.mean(exposed.shading / plain.shading) == pytest.approx(gain, rel=1e-3)


def test_reflectance_has_the_stated_scale_and_shading_can_be_grey(method):
    result = fi.decompose(PHOTO, method=method, **({"shading": "gray"} if method == "network" else {}))
    assert np.percentile(result.reflectance.max(axis=2), 99) == pytest.approx(0.9, abs=0.005)
    assert (np.ptp(result.shading, axis=2) == 0).all()


def test_memory_layout_does_not_matter_and_the_input_is_not_modified(method):
    linear = fi.decompose(PHOTO, method=method).image - np.float32(0.02)
    expected, frozen = fi.decompose(linear.copy(), method=method, linear=True), linear.copy()
    frozen.flags.writeable = False
    for variant in (
        linear,
        frozen,
        np.asfortranarray(linear),
        np.repeat(linear, 2, 1)[:, ::2],
        linear.astype(">f8"),
        fi.Image(linear),
    ):
        assert (fi.decompose(variant, method=method, linear=True).reflectance == expected.reflectance).all()
    assert linear.min() < 0
    assert (linear == frozen).all()


@pytest.mark.parametrize("masked", [False, True])
def test_threads_do_not_change_the_result(method, masked):
    image = np.tile(PHOTO, (9, 10, 1))
    one, two = (
        fi.decompose(image, method=method, mask=np.tile(MASK, (9, 10)) if masked else None, threads=n) for n in (1, 2)
    )
    assert (one.reflectance == two.reflectance).all()


@pytest.mark.parametrize("repeats", [1, 10])
def test_what_lies_outside_the_mask_changes_nothing_inside(method, repeats):
    image, mask = np.tile(PHOTO, (repeats, repeats, 1)), np.tile(MASK, (repeats, repeats))
    black, white = (
        fi.decompose(np.where(mask[..., None], image, np.uint8(ground)), method=method, mask=mask)
        for ground in (0, 255)
    )
    cut = fi.decompose(np.dstack([image, mask * np.uint8(255)]), method=method)
    spoilt = fi.decompose(np.where(mask[..., None], black.image, np.nan), method=method, mask=mask, linear=True)
    for other in white, cut, spoilt:
        assert (other.reflectance == black.reflectance).all()
        assert_valid(other, image.shape)
    assert (black.reflectance[~mask] == 1).all()
    assert (cut.alpha == mask).all()


def test_shading_runs_smoothly_through_black(method):
    image = PHOTO.copy()
    image[30:42, 30:50] = 0
    result = fi.decompose(image, method=method)
    assert (result.reflectance[30:42, 30:50] == 0).all()
    assert result.shading[30:42, 30:50].min() > 0.7 * result.shading[29:43, [29, 50]].min()


def test_a_tiling_picture_gives_tiling_layers(method):
    shape = 128, 128
    image = scenes.photo(scenes.mottled(shape, seed=5), 0.6 * np.exp(0.3 * scenes.noise(shape, 10)))
    result = fi.decompose(image, method=method, tileable=True)
    logs = np.log([result.shading, result.image])
    for axis in 1, 2:
        shading, picture = np.abs(np.roll(logs, -1, axis) - logs).mean(axis=(3 - axis, 3))
        assert shading[-1] / picture[-1] < (shading / picture)[:-1].max()
    rolled = fi.decompose(np.roll(image, (48, 64), (0, 1)), method=method, tileable=True)
    assert scenes.spread(rolled.shading, np.roll(result.shading, (48, 64), (0, 1))) < 0.03


def test_coloured_shading_takes_a_shadow_s_tint():
    sun = scenes.shadow(softness=3)[..., None]
    paint = scenes.mottled()
    image = scenes.photo(paint, sun * [0.85, 0.8, 0.7] + [0.14, 0.2, 0.33])
    gray, color = (np.log(fi.decompose(image, shading=kind).reflectance / paint) for kind in ("gray", "color"))
    assert (color[..., 0] - color[..., 2]).std() < 0.4 * (gray[..., 0] - gray[..., 2]).std()


@pytest.mark.parametrize(
    "mode", ["1", "L", "LA", "P", "PA", "RGB", "RGBA", "RGBX", "RGBa", "CMYK", "YCbCr", "HSV", "LAB", "I;16", "I", "F"]
)
def test_pillow_images_in_any_mode(mode):
    picture = Image.fromarray(PHOTO)
    picture = (
        Image.fromarray(PHOTO[..., 0] * np.uint16(257))
        if mode == "I;16"
        else picture.convert("RGBA" if mode == "RGBa" else "RGB").convert(mode)
    )
    result = fi.decompose(picture, linear=True if mode == "F" else None)
    assert_valid(result, (72, 88) if mode in ("1", "L", "LA", "I;16", "I", "F") else (72, 88, 3))
    if result.image.ndim == 3 and "P" not in mode:
        assert np.abs(fi.to_srgb(result.image) - PHOTO.astype(int)).mean() < 2


def test_results_preview_and_pickle():
    result = pickle.loads(pickle.dumps(fi.decompose(PHOTO)))
    assert (result.preview()[:, :88] == PHOTO).all()
    assert result.preview().shape == (72, 3 * 88, 3)
    assert result._repr_png_().startswith(b"\x89PNG")
    assert result.evidence().maps["final"][1].shape == (72, 87)


@pytest.mark.parametrize(
    ("image", "options", "cause"),
    [
        (PHOTO / 255, {}, "linear=False"),
        (PHOTO * 1.0, {"linear": False}, "divide 0..255"),
        (np.where(MASK, np.nan, 0.5), {"linear": True}, "NaN"),
        (np.where(MASK, np.inf, 0.5), {"linear": False, "mask": MASK}, "infinity"),
        (np.moveaxis(PHOTO, 2, 0), {}, "channels-first"),
        (PHOTO.astype(int), {}, "signed"),
        (PHOTO[:0], {}, "shape"),
        (PHOTO, {"mask": MASK & False}, "empty"),
        (PHOTO, {"mask": MASK.T}, "same size"),
        (np.dstack([PHOTO, 0 * PHOTO[..., 0]]), {}, "alpha"),
        (PHOTO, {"method": "best"}, "choose from"),
        (PHOTO, {"shading": "grey"}, '"gray" or "color"'),
        (PHOTO, {"threads": 0}, "threads"),
        (np.broadcast_to(np.uint8(0), (30000, 30000)), {}, "too large"),
    ],
)
def test_bad_input_is_named(image, options, cause):
    with pytest.raises(ValueError, match=cause):
        fi.decompose(image, **options)
