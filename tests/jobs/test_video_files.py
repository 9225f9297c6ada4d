"""The `video` command, and what is read from video files."""

from fractions import Fraction

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose

import fastintrinsic as fi
from fastintrinsic.cli import main
from fastintrinsic.io.video.read import open_clip
from fastintrinsic.io.video.write import movie_writer
from tests import scenes

av = pytest.importorskip("av")
from tests.movies import decoded, write_movie  # noqa: E402

WORLD = scenes.patches((48, 64)) * scenes.folds((48, 64))[..., None]
PHOTO = fi.to_srgb(WORLD)
ORANGE = np.zeros_like(PHOTO) + np.uint8([200, 100, 50])


def video(source, *options, status=0):
    run = CliRunner().invoke(main, ["video", str(source), "-o", str(source.parent), *options], catch_exceptions=False)
    assert run.exit_code == status, run.output
    return run.output


def first_image(path):
    return next(fi.decompose_video(path, method="retinex")).image


@pytest.mark.parametrize("format", ["mp4", "mkv", "mov"])
def test_times_pixel_aspect_and_tags(tmp_path, format):
    times = np.array([0, 1, 2, 5, 8, 9, 20]) * 1001 / 30_000
    source = write_movie(tmp_path / "-a:b.mp4", [PHOTO] * 7, times, sample_aspect_ratio=Fraction(32, 27))
    video(source, "--format", format)
    for layer in "reflectance", "shading":
        frames = decoded(path := tmp_path / f"-a:b_{layer}.{format}")
        assert_allclose([frame.time for frame in frames], times, atol=1e-3)
        assert (frames[0].color_trc, frames[0].color_primaries, frames[0].colorspace) == (13, 1, 1)
        with av.open(f"file:{path}") as box:
            assert box.streams.video[0].sample_aspect_ratio == Fraction(32, 27)
    assert "--overwrite" in video(source, "--format", format, status=1)


def test_reordered_frames_in_an_avi_stay_evenly_spaced(tmp_path):
    with av.open(tmp_path / "a.avi", "w") as box:
        stream = box.add_stream("libx264", 25, width=64, height=48)
        for shift in range(12):
            box.mux(stream.encode(av.VideoFrame.from_ndarray(np.roll(PHOTO, shift, 1), "rgb24")))
        box.mux(stream.encode())
    video(tmp_path / "a.avi")
    assert_allclose(np.diff([frame.time for frame in decoded(tmp_path / "a_shading.mp4")]), [0.04] * 11)


def test_fps_sets_an_even_rate(tmp_path):
    video(write_movie(tmp_path / "a.mp4", [PHOTO] * 3, [0, 0.1, 0.5]), "--fps", "23.98")
    assert_allclose([frame.time for frame in decoded(tmp_path / "a_shading.mp4")], np.arange(3) * 1001 / 24_000)


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirrored", [False, True])
def test_frames_come_upright(tmp_path, degrees, mirrored):
    flat = first_image(write_movie(tmp_path / "flat.mp4", [PHOTO]))
    expected = np.rot90(flat, degrees // 90)[:, :: -1 if mirrored else 1]
    assert (first_image(write_movie(tmp_path / "a.mp4", [PHOTO], turn=(degrees, mirrored))) == expected).all()


def test_odd_sizes_and_ten_bits_are_kept(tmp_path):
    video(write_movie(tmp_path / "a.mp4", [PHOTO[:31, :45]] * 2, pixels="yuv444p10le", turn=(90, False)))
    frame = decoded(tmp_path / "a_shading.mp4")[0]
    assert (frame.height, frame.width, frame.format.name) == (45, 31, "yuv444p10le")


@pytest.mark.parametrize(
    ("name", "codec", "format"),
    [("a.mp4", "aac", "mp4"), ("a.mkv", "wavpack", "mp4"), ("a.mkv", "libopus", "mov"), ("a.mkv", "flac", "mov")],
)
def test_the_sound_is_kept(tmp_path, name, codec, format):
    video(write_movie(tmp_path / name, [PHOTO] * 9, sound=codec), "--format", format)
    samples = np.hstack([frame.to_ndarray() for frame in decoded(tmp_path / f"a_reflectance.{format}", "audio")])
    assert samples.size == pytest.approx(9 * 1600, abs=2048)
    assert samples[0, 3000:12000].std() == pytest.approx(0.5 / np.sqrt(2), rel=0.1)


def test_tags_in_an_old_encoding_do_no_harm(tmp_path):
    source = write_movie(tmp_path / "a.mov", [PHOTO] * 3, sound="aac")
    assert b"SoundHandler" in source.read_bytes()
    source.write_bytes(source.read_bytes().replace(b"Handler", "Händler".encode("latin-1")))
    video(source)
    assert len(decoded(tmp_path / "a_reflectance.mp4")) == 3
    assert decoded(tmp_path / "a_reflectance.mp4", "audio")


@pytest.mark.parametrize(
    ("size", "settings", "color"),
    [
        ((48, 64), {}, (0.578, 0.127, 0.032)),
        ((48, 64), {"pixels": "yuv420p10le"}, (0.578, 0.127, 0.032)),
        ((48, 64), {"colorspace": 2, "matrix": "ITU601"}, (0.578, 0.127, 0.032)),
        ((16, 1280), {"colorspace": 2}, (0.578, 0.127, 0.032)),
        ((48, 64), {"color_primaries": 12, "color_trc": 13}, (0.679, 0.109, 0.014)),
    ],
)
def test_colours_follow_the_tags(tmp_path, size, settings, color):
    frame = np.zeros((*size, 3), np.uint8) + ORANGE[0, 0]
    assert_allclose(first_image(write_movie(tmp_path / "a.mp4", [frame], **settings))[8, 8], color, atol=0.012)


@pytest.mark.parametrize("pixels", ["yuv420p", "yuvj420p", "yuv422p", "yuv444p", "yuv420p10le"])
@pytest.mark.parametrize("matrix", [1, 5, 6, 7, 9])
def test_frames_have_the_colours_that_ffmpeg_gives(tmp_path, pixels, matrix):
    path = write_movie(tmp_path / "a.mp4", [ORANGE[:, :54]], pixels=pixels, colorspace=matrix)
    expected = decoded(path)[0].reformat(format="yuv444p16le").to_ndarray(format="rgb48le") / 256
    assert_allclose(fi.to_srgb(first_image(path)), expected, atol=1.3)


@pytest.mark.parametrize("pixels", ["yuv420p", "yuv420p10le"])
def test_colour_edges_stay_in_place(tmp_path, pixels):
    picture = np.where(np.arange(64)[:, None] // 8 % 2, ORANGE, ORANGE[..., ::-1])
    source = write_movie(tmp_path / "a.mp4", [picture], pixels=pixels)
    clip = open_clip(source, 1)
    with movie_writer(tmp_path / "b.mp4", clip, clip.depth, None, False, 1) as append:
        append(first_image(source), 1, *clip.frames())
    before, after = (fi.to_srgb(first_image(path)).astype(int) for path in (source, tmp_path / "b.mp4"))
    assert np.abs(after - before).max() < 12


@pytest.mark.parametrize(("transfer", "code"), [(16, 148), (18, 191)])
def test_hdr_reference_white_is_one(tmp_path, transfer, code):
    tags = {"pixels": "yuv420p10le", "color_trc": transfer, "color_primaries": 9}
    assert_allclose(first_image(write_movie(tmp_path / "a.mp4", [0 * PHOTO + code], **tags)), 1, atol=0.03)


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
@pytest.mark.parametrize("kept", [0.01, 0.5, 0.97])
def test_a_video_that_breaks_off_is_named_and_leaves_no_output(rng, tmp_path, suffix, kept):
    source = write_movie(tmp_path / f"a.{suffix}", rng.integers(256, size=(8, 32, 32, 3), dtype=np.uint8))
    source.write_bytes(source.read_bytes()[: int(source.stat().st_size * kept)])
    assert "truncated" in video(source, status=1)
    assert list(tmp_path.iterdir()) == [source]


@pytest.mark.parametrize(
    ("name", "codec", "pixels", "options"),
    [
        ("a.gif", "gif", "rgb8", {}),
        ("a.apng", "apng", "rgb24", {}),
        ("a.avi", "mjpeg", "yuvj420p", {}),
        ("a.ts", "libx264", "yuv420p", {}),
        ("a.y4m", "rawvideo", "yuv420p", {}),
        ("live.mkv", "libx264", "yuv420p", {"live": "1"}),
    ],
)
def test_other_containers_that_break_off(rng, tmp_path, name, codec, pixels, options):
    with av.open(path := tmp_path / name, "w", options=options) as box:
        stream = box.add_stream(codec, 25, width=32, height=32, pix_fmt=pixels)
        for picture in rng.integers(256, size=(12, 32, 32, 3), dtype=np.uint8):
            box.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        box.mux(stream.encode())
    assert len(list(open_clip(path, 1).frames())) == 12
    with av.open(path) as box:
        between_frames = [packet.pos for packet in box.demux()][8] - 8
    data = path.read_bytes()
    for kept in between_frames, len(data) * 2 // 3 + 1, len(data) - 9:
        path.write_bytes(data[:kept])
        with pytest.raises(ValueError, match="truncated"):
            list(open_clip(path, 1).frames())


@pytest.mark.parametrize(("depth", "layout"), [(8, "yuv420p"), (16, "yuv420p10le")])
def test_deep_frames_make_a_ten_bit_video(tmp_path, depth, layout):
    fi.write_image(tmp_path / "in/1.png", WORLD, depth=depth)
    video(tmp_path / "in", "--format", "mp4")
    assert decoded(tmp_path / "in_shading.mp4")[0].format.name == layout


def test_a_black_first_frame_leaves_room_for_the_shading(tmp_path):
    video(write_movie(tmp_path / "a.mp4", [0 * PHOTO, PHOTO // 8, PHOTO // 2, fi.to_srgb(2 * WORLD)]))
    assert np.mean(decoded(tmp_path / "a_shading.mp4")[-1].to_ndarray(format="rgb24") >= 253) < 0.05


def test_frames_keep_their_names_share_one_gain_and_multiply_back(tmp_path):
    frames = {f"shot.{number}": WORLD * exposure for number, exposure in ((2, 0.3), (10, 0.6), (11, 1))}
    for name, frame in frames.items():
        fi.write_image(tmp_path / f"in/{name}.png", frame)
    gain = float(video(tmp_path / "in").split()[-1].rstrip(")"))
    for name, frame in frames.items():
        reflectance, shading = (
            fi.read_image(tmp_path / f"in_{layer}/{name}.png").pixels for layer in ("reflectance", "shading")
        )
        assert_allclose(reflectance * shading * gain, frame, atol=2e-4)


def test_overwriting_replaces_all_the_old_frames_or_none(tmp_path):
    for number in range(3):
        fi.write_image(tmp_path / f"in/f{number}.exr", 9 * WORLD)
    video(tmp_path / "in")
    (tmp_path / "in_shading/notes.txt").touch()
    (tmp_path / "in/f2.exr").write_bytes(b"damaged")
    video(tmp_path / "in", "--overwrite", status=1)
    assert len(list((tmp_path / "in_shading").iterdir())) == 4
    (tmp_path / "in/f2.exr").unlink()
    video(tmp_path / "in", "--overwrite")
    assert sorted(path.name for path in (tmp_path / "in_shading").iterdir()) == ["f0.exr", "f1.exr", "notes.txt"]
