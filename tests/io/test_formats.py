"""Files that hold more, or less, than one plain picture."""

import struct

import imagecodecs
import numpy as np
import OpenImageIO
import pytest
import tifffile
from numpy.testing import assert_allclose
from PIL import Image

import fastintrinsic as fi
from tests import scenes

PHOTO = scenes.photo(scenes.patches((48, 64)))
BEAUTY = {"R": 0.6, "G": 0.2, "B": 0.1}


def layer(name, channels=BEAUTY):
    return {f"{name}.{letter}": value for letter, value in channels.items()}


def exr(path, *parts, **fields):
    specs = [OpenImageIO.ImageSpec(6, 4, len(channels), "float") for channels in parts]
    for spec, channels in zip(specs, parts, strict=True):
        spec.channelnames, spec.alpha_channel = tuple(channels), -1
        for name, value in fields.items():
            setattr(spec, name, value) if hasattr(spec, name) else spec.attribute(name, value)
    out = OpenImageIO.ImageOutput.create("exr")
    assert out.open(str(path), specs)
    for index, (spec, channels) in enumerate(zip(specs, parts, strict=True)):
        assert not index or out.open(str(path), spec, "AppendSubimage")
        out.write_image(np.zeros((4, 6, len(channels)), np.float32) + np.float32(list(channels.values())))
    out.close()
    return path


@pytest.mark.parametrize(
    "parts",
    [
        [layer("ViewLayer.AO", dict.fromkeys("RGB", 1)) | layer("ViewLayer.Combined", BEAUTY | {"A": 1})],
        [BEAUTY | layer("diffuse", dict.fromkeys("RGBA", 0.25))],
        [layer("N", dict.fromkeys("XYZ", -1)) | layer("only", {"red": 0.6, "green": 0.2, "blue": 0.1})],
        [layer("AO", dict.fromkeys("RGB", 1)), {"Z": 9}, layer("beauty")],
        [layer("diffuse.color", dict.fromkeys("RGB", 1)) | layer("final")],
        [layer("ViewLayer.Combined", dict.fromkeys("RGB", 1)) | layer("Composite.Combined")],
    ],
)
def test_exr_channels_are_chosen_by_name(tmp_path, parts):
    image = fi.read_image(exr(tmp_path / "a.exr", *parts))
    assert_allclose(image.pixels[1, 1], (0.6, 0.2, 0.1))
    assert image.alpha is None or (image.alpha == 1).all()


def test_an_exr_of_passes_alone_names_them(tmp_path):
    path = exr(tmp_path / "a.exr", layer("diffuse") | layer("specular", dict.fromkeys("RGB", 1)))
    with pytest.raises(ValueError, match=r"diffuse.*specular"):
        fi.read_image(path)
    assert_allclose(fi.read_image(path, layer="diffuse").pixels[1, 1], (0.6, 0.2, 0.1))


def test_an_exr_of_luminance_and_chroma_is_not_taken_for_grey(tmp_path):
    with pytest.raises(ValueError, match="no channels"):
        fi.read_image(exr(tmp_path / "a.exr", {"Y": 0.3, "RY": 1.1, "BY": -0.6}))


def test_exr_display_window(tmp_path):
    region = fi.read_image(exr(tmp_path / "a.exr", BEAUTY, x=2, y=1, full_width=10, full_height=7)).pixels
    assert ((region[..., 0] > 0) == np.pad(np.ones((4, 6), bool), ((1, 2), (2, 2)))).all()
    overscan = fi.read_image(exr(tmp_path / "b.exr", BEAUTY, x=-1, y=-1, full_width=4, full_height=2)).pixels
    assert_allclose(overscan, np.broadcast_to((0.6, 0.2, 0.1), (2, 4, 3)))


@pytest.mark.parametrize(
    ("name", "color"),
    [("lin_ap1_scene", (0.890, 0.149, 0.075)), ("lin_p3d65_scene", (0.690, 0.183, 0.082)), ("data", (0.6, 0.2, 0.1))],
)
def test_exr_colour_space_by_name(tmp_path, name, color):
    assert_allclose(fi.read_image(exr(tmp_path / "a.exr", BEAUTY, colorInteropID=name)).pixels[1, 1], color, atol=1e-3)


@pytest.mark.parametrize("name", ["shot.dng", "renamed.tif"])
def test_camera_raw_is_developed_to_linear_light(tmp_path, name):
    sensor = np.full((64, 96), 4000, np.uint16)
    sensor[:, 48:] *= 4
    with tifffile.TiffWriter(tmp_path / name) as file:
        version = [(50706, "B", 4, (1, 4, 0, 0)), (271, "s", 0, "Maker"), (274, "H", 1, 6)]
        file.write(PHOTO[:12, :16], photometric="rgb", subfiletype=1, subifds=1, metadata=None, extratags=version)
        mosaic = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
        file.write(sensor, photometric="cfa", metadata=None, extratags=mosaic)
    image = fi.read_image(tmp_path / name)
    assert image.pixels.shape == (96, 64, 3)
    assert_allclose(image.pixels[[20, 76], 30], [[4000 / 65535] * 3, [16000 / 65535] * 3], rtol=0.01)
    assert b"Maker" in image.tags.exif


def test_a_raw_file_that_libraw_rejects_is_not_read_as_its_thumbnail(tmp_path):
    tifffile.imwrite(tmp_path / "a.nef", PHOTO)
    with pytest.raises(ValueError, match="camera raw"):
        fi.read_image(tmp_path / "a.nef")


def test_a_tiff_stack_needs_a_page(tmp_path):
    stack = np.stack([PHOTO, PHOTO[::-1]])
    tifffile.imwrite(tmp_path / "stack.tif", stack)
    with pytest.raises(ValueError, match="2 pages"):
        fi.read_image(tmp_path / "stack.tif")
    assert (fi.to_srgb(fi.read_image(tmp_path / "stack.tif", page=1)) == stack[1]).all()
    Image.fromarray(stack[0]).save(tmp_path / "pages.tif", save_all=True, append_images=[Image.fromarray(stack[1])])
    with pytest.raises(ValueError, match="2 pages"):
        fi.decompose(tmp_path / "pages.tif")


def test_overviews_are_not_pages(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(PHOTO[::4, ::4], subfiletype=1, metadata=None)
        file.write(PHOTO, metadata=None)
    assert (fi.to_srgb(fi.decompose(tmp_path / "a.tif").image) == PHOTO).all()


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_with_too_little_data_is_refused_but_padding_is_not(tmp_path, progressive):
    Image.fromarray(PHOTO).save(path := tmp_path / "a.jpg", progressive=progressive)
    data, whole = path.read_bytes(), fi.read_image(path).pixels
    size = data.index(b"\xff\xc2" if progressive else b"\xff\xc0") + 5
    path.write_bytes(data[:size] + struct.pack(">HH", 500, 500) + data[size + 4 :])
    with pytest.raises(ValueError, match="truncated"):
        fi.read_image(path)
    path.write_bytes(data[:-2] + bytes(20) + data[-2:])
    assert (fi.read_image(path).pixels == whole).all()


@pytest.mark.parametrize("codes", [PHOTO, PHOTO[..., 0], np.dstack([PHOTO, PHOTO[..., 0]]), 0 * PHOTO + 90])
def test_jpeg_xl(tmp_path, codes):
    (tmp_path / "a.jxl").write_bytes(imagecodecs.jpegxl_encode(codes, lossless=True))
    found, expected = fi.read_image(tmp_path / "a.jxl"), fi.delight(codes, strength=0)
    assert_allclose(found.pixels, expected.pixels, atol=1e-3)
    assert np.array_equal(found.alpha, expected.alpha)


def test_a_tiny_jpeg_xl_keeps_its_white_and_is_refused_when_cut(tmp_path):
    data = imagecodecs.jpegxl_encode(np.full((8, 8, 3), 1023, np.uint16), lossless=True, bitspersample=10)
    (path := tmp_path / "a.jxl").write_bytes(data)
    assert_allclose(fi.read_image(path).pixels, 1, atol=1e-3)
    path.write_bytes(data[:-2])
    with pytest.raises(ValueError, match="truncated"):
        fi.read_image(path)
