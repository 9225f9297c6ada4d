import io
import json
import os
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter, ImageOps

import fastintrinsic as fi
from fastintrinsic.io.painted import read_labels, read_mask
from tests import scenes

PHOTO = scenes.photo(scenes.patches((48, 64)))


def test_every_known_answer(data):
    for name, entry in json.loads((data / "formats/manifest.json").read_bytes()).items():
        image = fi.read_image(data / "formats" / name)
        with np.load(data / "formats" / entry["expected"]) as expected:
            error = np.abs(np.atleast_3d(image.pixels) - expected["rgb"])
            assert error.max() <= entry["max_abs"], name
            assert error.mean() <= entry["mean_abs"], name
            assert np.abs((1 if image.alpha is None else image.alpha) - expected.get("alpha", 1)).max() < 1e-3, name


def test_pngsuite_opens(data):
    images = [fi.read_image(path) for path in (data / "formats/pngsuite").glob("*.png")]
    assert len(images) > 100
    assert all(0 <= image.pixels.min() <= image.pixels.max() <= 1.001 for image in images)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation(tmp_path, suffix, orientation):
    picture = Image.fromarray(PHOTO)
    exif = picture.getexif()
    exif[0x0112] = orientation
    picture.save(path := tmp_path / f"a.{suffix}", exif=exif)
    with Image.open(path) as saved:
        assert (fi.decompose(saved).image == fi.read_image(path).pixels).all()
        assert (fi.to_srgb(fi.read_image(path).pixels) == np.asarray(ImageOps.exif_transpose(saved))).all()


@pytest.mark.parametrize("name", ["no extension", "wrong.jpg", "http:<video0>?a=1 [é].tif", os.fsdecode(b"\xff.png")])
def test_names_do_not_matter(tmp_path, name):
    Image.fromarray(PHOTO).save(tmp_path / name, "PNG")
    assert (fi.decompose(tmp_path / name).reflectance == fi.decompose(PHOTO).reflectance).all()


def test_linear_overrides_the_curve_but_not_the_primaries(data):
    plain, wide = (
        fi.read_image(data / "formats/made" / name, linear=True).pixels for name in ("rgb8.png", "icc_p3_rgb8.png")
    )
    with Image.open(data / "formats/made/icc_p3_rgb8.png") as picture:
        codes = np.asarray(picture) / 255
    np.testing.assert_allclose(plain * 255, np.rint(plain * 255), atol=1e-4)
    np.testing.assert_allclose(wide[..., 0], 1.2249 * codes[..., 0] - 0.2249 * codes[..., 1], atol=2e-3)


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "exr", "webp", "gif", "bmp", "ppm", "avif"])
@pytest.mark.parametrize("kept", [0, 0.02, 0.6])
def test_a_truncated_file_is_named(tmp_path, suffix, kept):
    path = tmp_path / f"a.{suffix}"
    fi.write_image(path, PHOTO / 255) if suffix in ("tif", "exr") else Image.fromarray(PHOTO).save(path)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * kept)])
    with pytest.raises(ValueError, match=rf"a\.{suffix}.*truncated"):
        fi.read_image(path)


def test_pillow_s_limit_does_not_hold_for_a_photograph(tmp_path, monkeypatch):
    Image.new("RGB", (40, 30), "white").save(tmp_path / "a.jpg", dpi=(300, 300))
    before = (tmp_path / "a.jpg").read_bytes()
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    image = fi.read_image(tmp_path / "a.jpg")
    assert (image.pixels.shape, image.tags.dpi) == ((30, 40, 3), (300, 300))
    assert (tmp_path / "a.jpg").read_bytes() == before


@pytest.mark.parametrize("format", ["PNG", "JPEG"])
def test_a_huge_picture_is_refused_from_its_header(tmp_path, format):
    Image.new("L", (8, 8)).save(buffer := io.BytesIO(), format)
    content = bytearray(buffer.getvalue())
    if format == "PNG":
        content[16:24] = struct.pack(">II", 30000, 30000)
        content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    else:
        at = content.index(b"\xff\xc0") + 5
        content[at : at + 4] = struct.pack(">HH", 30000, 30000)
    (tmp_path / "huge").write_bytes(content)
    with pytest.raises(ValueError, match="too large"):
        fi.read_image(tmp_path / "huge")


@pytest.mark.parametrize(
    ("mode", "ground", "paint", "suffix"),
    [
        ("1", 0, 1, "png"),
        ("L", 0, 1, "png"),
        ("L", 0, 255, "jpg"),
        ("RGB", "black", "red", "png"),
        ("RGBA", "black", "white", "png"),
        ("RGBA", (0, 0, 0, 0), "black", "png"),
        ("RGBA", (255, 255, 255, 0), "white", "png"),
        ("RGBA", (0, 0, 0, 0), "blue", "tif"),
    ],
)
def test_masks_however_painted(tmp_path, mode, ground, paint, suffix):
    sheet = Image.new(mode, (30, 20), ground)
    ImageDraw.Draw(sheet).rectangle((5, 3, 20, 11), paint)
    sheet.save(path := tmp_path / f"mask.{suffix}")
    assert (read_mask(path) == np.pad(np.ones((9, 16), bool), ((3, 8), (5, 9)))).all()


@pytest.mark.parametrize(("ground", "suffix"), [((0, 0, 0, 0), "png"), ("white", "png"), ("black", "jpg")])
def test_soft_strokes_give_one_label_for_each_colour(tmp_path, ground, suffix):
    sheet = Image.new("RGB" if isinstance(ground, str) else "RGBA", (120, 90), ground)
    for y, color in (15, "red"), (45, "royalblue"), (75, "red"):
        ImageDraw.Draw(sheet).line((10, y, 110, y + 4), color, 9)
    sheet.filter(ImageFilter.GaussianBlur(0.8)).save(path := tmp_path / f"strokes.{suffix}", quality=90)
    labels = read_labels(path)
    assert np.unique(labels).tolist() == [0, 1, 2]
    assert 0 < labels[17, 60] == labels[77, 60] != labels[47, 60] > 0


def test_strokes_on_the_photo_itself_are_refused(tmp_path):
    Image.fromarray(PHOTO).save(tmp_path / "photo.png")
    with pytest.raises(ValueError, match="without the photo"):
        fi.Hints(tmp_path / "photo.png")
