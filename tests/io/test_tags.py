"""EXIF, resolution and GeoTIFF tags pass from a picture to its outputs."""

import io

import numpy as np
import pytest
import tifffile
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

import fastintrinsic as fi
from fastintrinsic.io.write import read_record
from tests import scenes

PHOTO = scenes.photo(scenes.patches((24, 32)))


@pytest.fixture
def scan(tmp_path):
    exif = Image.Exif()
    exif.update(
        {Base.Make: "Maker", Base.Orientation: 6, Base.ImageDescription: "A caption", Base.Artist: "Zoë".encode()}
    )
    exif[IFD.Exif] = {Base.FocalLength: 24.0, Base.MakerNote: b"a hidden preview"}
    exif[IFD.GPSInfo] = {GPS.GPSLatitudeRef: "N", GPS.GPSLatitude: (52.0, 30.0, 1.5)}
    Image.fromarray(PHOTO).save(tmp_path / "scan.jpg", dpi=(300, 150), exif=exif)
    return tmp_path / "scan.jpg"


def assert_kept(exif):
    assert (exif[Base.Make], exif[Base.ImageDescription], exif.get(Base.Orientation, 1)) == ("Maker", "A caption", 1)
    assert exif[Base.Artist].encode("latin-1").decode() == "Zoë"
    assert exif.get_ifd(IFD.Exif) == {Base.FocalLength: 24}
    assert exif.get_ifd(IFD.GPSInfo)[GPS.GPSLatitude] == (52, 30, 1.5)


@pytest.mark.parametrize(("format", "depth"), [("png", 16), ("png", 8), ("jpg", 8), ("tif", 8), ("tif", 16)])
def test_other_programs_find_the_tags_upright(scan, format, depth):
    paths, gain = fi.decompose(scan).save(scan.parent, "a", format=format, depth=depth)
    for path in paths:
        with Image.open(path) as saved:
            assert saved.size == (24, 32)
            assert np.rint(np.array(saved.info["dpi"], float)).tolist() == [150, 300]
            assert_kept(saved.getexif())
        assert read_record(path)["gain"] == gain


@pytest.mark.parametrize("format", ["png", "jpg", "tif", "exr"])
def test_tags_last_through_every_job_and_format(scan, format):
    result = fi.decompose(scan)
    recombined = fi.recombine(*result.save(scan.parent, "a", format=format).paths)
    for image in fi.delight(scan), result.recolor(np.ones((32, 24)), "#808080"), recombined:
        fi.write_image(path := scan.with_name(f"b.{format}"), image, clip=True, overwrite=True)
        tags, exif = fi.read_image(path).tags, Image.Exif()
        exif.load(tags.exif)
        assert_kept(exif)
        assert tags.dpi == (150, 300)


def test_the_old_thumbnail_is_dropped(tmp_path):
    Image.fromarray(PHOTO[:8, :8]).save(thumbnail := io.BytesIO(), "JPEG")

    def directory(following, *entries):
        rows = b"".join(
            np.array([tag, kind], "<u2").tobytes() + np.array(rest, "<u4").tobytes() for tag, kind, *rest in entries
        )
        return bytes([len(entries), 0]) + rows + following.to_bytes(4, "little")

    first = directory(26, (Base.Make, 2, 2, ord("M")))
    second = directory(0, (Base.JpegIFOffset, 4, 1, 56), (Base.JpegIFByteCount, 4, 1, thumbnail.tell()))
    Image.fromarray(PHOTO).save(
        tmp_path / "a.jpg", exif=b"Exif\0\0II*\0\x08\0\0\0" + first + second + thumbnail.getvalue()
    )
    fi.write_image(tmp_path / "b.jpg", fi.delight(tmp_path / "a.jpg"))
    with Image.open(tmp_path / "a.jpg") as before, Image.open(tmp_path / "b.jpg") as after:
        assert before.getexif().get_ifd(IFD.IFD1)
        assert (after.getexif()[Base.Make], after.getexif().get_ifd(IFD.IFD1)) == ("M", {})
        assert thumbnail.getvalue() not in after.info["exif"]


def test_damaged_exif_costs_only_the_tags(tmp_path):
    Image.fromarray(PHOTO).save(tmp_path / "a.png", exif=b"Exif\0\0nonsense")
    assert (fi.to_srgb(fi.read_image(tmp_path / "a.png")) == PHOTO).all()


def test_a_map_stays_a_geotiff(tmp_path):
    place = [
        (33550, "d", 3, (0.05, 0.05, 0)),
        (33922, "d", 6, (0, 0, 0, 5e5, 4e6, 0)),
        (34735, "H", 8, (1, 1, 0, 1, 3072, 0, 1, 32633)),
        (34737, "s", 0, "WGS 84 / UTM zone 33N|"),
    ]
    tifffile.imwrite(tmp_path / "map.tif", PHOTO, extratags=place)
    for path in fi.decompose(tmp_path / "map.tif").save(tmp_path, "a").paths:
        with tifffile.TiffFile(path) as saved:
            assert [saved.pages[0].tags[code].value for code, *_ in place] == [value for *_, value in place]
