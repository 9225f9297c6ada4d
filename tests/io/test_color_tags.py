"""Each way in which a file can say what its colours mean."""

import io
import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose
from PIL import Image, PngImagePlugin

import fastintrinsic as fi
from fastintrinsic.io.write import default_format

ORANGE = np.zeros((16, 24, 3), np.uint8) + np.uint8([200, 100, 50])
AS_SRGB, AS_P3, AS_ADOBE = (0.578, 0.127, 0.032), (0.679, 0.109, 0.014), (0.769, 0.128, 0.024)
P3 = b"cICP", bytes([12, 13, 0, 1])
SRGB_PROFILE = b"iCCP", b"x\0\0" + zlib.compress(imagecodecs.cms_profile("srgb"))
ADOBE = [
    (b"gAMA", struct.pack(">I", 45455)),
    (b"cHRM", struct.pack(">8I", 31270, 32900, 64000, 33000, 21000, 71000, 15000, 6000)),
]


def png(path, chunks, codes=ORANGE):
    data, extra = imagecodecs.png_encode(codes), io.BytesIO()
    for chunk in chunks:
        PngImagePlugin.putchunk(extra, *chunk)
    path.write_bytes(data[:33] + extra.getvalue() + data[33:])
    return path


def assert_color(path, color, tolerance=3e-3):
    """By its path, and as a Pillow image: fresh, loaded, and from memory."""
    pixels = fi.read_image(path).pixels
    assert_allclose(pixels[4, 4], color, atol=tolerance)
    with Image.open(path) as fresh, Image.open(path) as loaded, Image.open(io.BytesIO(path.read_bytes())) as copy:
        loaded.load()
        for image in fresh, loaded, copy:
            assert (fi.delight(image, strength=0).pixels == pixels).all()


@pytest.mark.parametrize(
    ("chunks", "color"),
    [
        ([P3, SRGB_PROFILE, (b"sRGB", b"\0"), *ADOBE], AS_P3),
        ([SRGB_PROFILE, *ADOBE], AS_SRGB),
        ([(b"sRGB", b"\0"), *ADOBE], AS_SRGB),
        (ADOBE, AS_ADOBE),
        (ADOBE[:1], AS_SRGB),
        ([(b"gAMA", struct.pack(">I", 55556))], (ORANGE[0, 0] / 255) ** 1.8),
    ],
)
def test_png_chunks_in_their_order(tmp_path, chunks, color):
    assert_color(png(tmp_path / "a.png", chunks), color)


@pytest.mark.parametrize(("dtype", "shift"), [(np.uint8, 0), (np.uint16, 8)])
def test_narrow_range_png(tmp_path, dtype, shift):
    codes = np.zeros(ORANGE.shape, dtype) + (np.array([16, 235, 126]) << shift).astype(dtype)
    assert_color(png(tmp_path / "a.png", [(b"cICP", bytes([1, 13, 0, 0]))], codes), (0, 1, 0.216))


@pytest.mark.parametrize(
    ("transfer", "signal", "light"), [(16, 0.5806, 1), (16, 0.7518, 1000 / 203), (18, 0.75, 1), (18, 0.38, 0.1817)]
)
def test_hdr_curves_put_reference_white_at_one(tmp_path, transfer, signal, light):
    gray = np.full(ORANGE.shape, signal)
    chunk = b"cICP", bytes([9, transfer, 0, 1])
    avif = tmp_path / "a.avif"
    codes = np.rint(gray * 4095).astype(np.uint16)
    avif.write_bytes(imagecodecs.avif_encode(codes, level=100, bitspersample=12, primaries=9, transfer=transfer))
    for path in avif, png(tmp_path / "a.png", [chunk], np.rint(gray * 65535).astype(np.uint16)):
        assert_color(path, [light] * 3, 0.005 * light)
        assert default_format(path) == "exr"


def test_avif_keeps_its_primaries_bits_and_alpha(tmp_path):
    codes = np.dstack([np.rint(ORANGE * (1023 / 255)), np.full(ORANGE.shape[:2], 341)]).astype(np.uint16)
    path = tmp_path / "a.avif"
    path.write_bytes(imagecodecs.avif_encode(codes, level=100, bitspersample=10, primaries=12, transfer=13))
    assert_color(path, AS_P3)
    assert_allclose(fi.read_image(path).alpha, 1 / 3, atol=1e-6)


def test_heic_keeps_ten_bits(data):
    assert len(np.unique(fi.read_image(data / "formats/made/rgb10.heic").pixels)) > 500


@pytest.mark.parametrize(("space", "index", "color"), [(0xFFFF, "R03", AS_ADOBE), (1, "R98", AS_SRGB)])
def test_a_camera_marks_adobe_rgb_only_in_exif(tmp_path, space, index, color):
    exif = Image.Exif()
    exif[0x8769] = {0xA001: space, 0xA005: {1: index}}
    Image.fromarray(ORANGE).save(path := tmp_path / "a.jpg", quality=100, exif=exif)
    assert_color(path, color, 0.01)
    fi.write_image(tmp_path / "b.jpg", fi.read_image(path))
    assert_color(tmp_path / "b.jpg", color, 0.02)


@pytest.mark.parametrize(("dtype", "code"), [(np.uint8, 55), (np.uint16, 55 * 257), (np.float32, 0.422)])
def test_tiff_with_white_at_zero(tmp_path, dtype, code):
    tifffile.imwrite(tmp_path / "a.tif", np.full((16, 24), code, dtype), photometric="miniswhite")
    assert_allclose(fi.read_image(tmp_path / "a.tif").pixels, 0.578, atol=1e-3)


def test_lab_tiff(tmp_path):
    Image.fromarray(ORANGE).convert("LAB").save(tmp_path / "a.tif")
    assert_color(tmp_path / "a.tif", AS_SRGB, 0.01)
    codes = np.zeros((3, 16, 24), np.int16)
    codes[2] = -20 * 256  # a blue, whose b* is negative
    codes = codes.view(np.uint16)
    codes[0] = 32768
    tifffile.imwrite(tmp_path / "b.tif", codes, photometric="cielab", planarconfig="separate")
    assert_allclose(fi.read_image(tmp_path / "b.tif").pixels[4, 4], (0.139, 0.187, 0.318), atol=0.005)


def test_an_edited_pillow_image_is_not_read_from_its_file(tmp_path):
    with Image.open(png(tmp_path / "a.png", ADOBE)) as image:
        image.putpixel((0, 0), (0, 0, 0))
        for edited in image, image.crop((0, 0, 9, 9)):
            assert_allclose(fi.delight(edited, strength=0).pixels[[0, 4], [0, 4]], [(0, 0, 0), AS_ADOBE], atol=3e-3)


def test_colours_outside_srgb_pass_through_unchanged(tmp_path):
    green = fi.read_image(png(tmp_path / "a.png", [P3], np.zeros_like(ORANGE) + np.uint8([0, 255, 0])))
    same = fi.delight(green, strength=0)
    assert (np.asarray(same) == green.pixels).all()
    assert same.pixels.min() < -0.2
    assert not np.shares_memory(same.pixels, green.pixels)
    assert (fi.to_srgb(same) == [0, 255, 0]).all()
    for name, depth in ("b.png", None), ("b.tif", 16):
        fi.write_image(tmp_path / name, same, depth=depth)
        assert_allclose(fi.read_image(tmp_path / name).pixels, green.pixels, atol=1e-3)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize(
    ("photometric", "samples", "color"), [("miniswhite", [55], 0.578), ("separated", [55, 155, 205, 0], AS_SRGB)]
)
@pytest.mark.parametrize("extra", [None, "unassalpha", "unspecified"])
def test_a_further_sample_leaves_the_colours_alone(tmp_path, dtype, photometric, samples, color, extra):
    codes = np.tile(np.array(samples + [204] * bool(extra), dtype), (16, 24, 1)) * (np.iinfo(dtype).max // 255)
    tifffile.imwrite(tmp_path / "a.tif", codes.squeeze(), photometric=photometric, extrasamples=extra and [extra])
    image = fi.read_image(tmp_path / "a.tif")
    assert_allclose(image.pixels[4, 4], color, atol=1e-3)
    assert_allclose(1 if image.alpha is None else image.alpha, 0.8 if extra == "unassalpha" else 1, atol=1e-6)


def test_float_lab_is_not_read_as_integers(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.full(ORANGE.shape, 50, np.float32), photometric="cielab")
    with pytest.raises(ValueError, match="Lab"):
        fi.read_image(tmp_path / "a.tif")


def test_an_animated_avif_gives_its_first_frame(tmp_path):
    Image.fromarray(ORANGE).save(
        tmp_path / "a.avif", quality=100, save_all=True, append_images=[Image.fromarray(~ORANGE)]
    )
    assert_color(tmp_path / "a.avif", AS_SRGB, 0.01)
