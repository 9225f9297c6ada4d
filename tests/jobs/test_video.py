import itertools
import subprocess

import numpy as np
import pytest
from click.testing import CliRunner

import fastintrinsic as fi
from fastintrinsic.cli import main
from fastintrinsic.io.movies import movie_writer, read_movie
from tests import scenes

PAINT = scenes.patches((160, 288)) * scenes.mottled((160, 288)).mean(axis=2, keepdims=True) * 2.5
WORLD = PAINT * scenes.folds((160, 288))[..., None]


def film(views, noise=0.008):
    rng = np.random.default_rng(0)
    exposed = [view * (0.8 + 0.15 * np.sin(k / 3)) for k, view in enumerate(views)]
    return [fi.to_srgb(view + noise * np.sqrt(view) * rng.normal(size=view.shape)) for view in exposed]


def both_ways(frames):
    return [
        np.array([result.reflectance.mean(axis=2) for result in results])
        for results in (fi.decompose_video(frames), map(fi.decompose, frames))
    ]


def test_a_still_scene_holds_still():
    steady, separate = both_ways(film([WORLD] * 20))
    assert np.abs(np.diff(steady, axis=0)).mean() < np.abs(np.diff(separate, axis=0)).mean() / 3


def test_a_pan_flickers_less_and_is_no_less_accurate():
    views = [np.s_[:, 3 * k : 3 * k + 192] for k in range(20)]
    steady, separate = both_ways(film([WORLD[view] for view in views]))
    flicker = [np.abs(layers[1:, :, :-3] - layers[:-1, :, 3:]).mean() for layers in (steady, separate)]
    errors = [
        np.mean([scenes.spread(layer, PAINT[view]) for layer, view in zip(layers, views, strict=True)])
        for layers in (steady, separate)
    ]
    assert flicker[0] < flicker[1]
    assert errors[0] <= errors[1]


def test_a_moving_object_leaves_no_trail():
    y, x = np.indices(WORLD.shape[:2])
    views = [
        np.where((np.hypot(y - 80, x - 30 - 14 * k) < 20)[..., None], [0.04, 0.04, 0.05], WORLD) for k in range(14)
    ]
    *_, crossed = fi.decompose_video(film(views))
    *_, clear = fi.decompose_video(film([WORLD] * 14))
    change = scenes.log_gray(crossed.reflectance) - scenes.log_gray(clear.reflectance)
    beside = (change[40:55, 100:185].mean(axis=0) + change[105:120, 100:185].mean(axis=0)) / 2
    assert np.abs(change[70:90, 100:185].mean(axis=0) - beside).max() < 0.04


def test_a_cut_or_a_black_frame_starts_afresh():
    frames = film([WORLD] * 3 + [WORLD[::-1, ::-1], 0 * WORLD, WORLD, WORLD[:90]])
    for frame, result in list(zip(frames, fi.decompose_video(frames), strict=True))[3:]:
        np.testing.assert_allclose(result.reflectance, fi.decompose(frame).reflectance, atol=1e-5)


def test_frames_are_taken_one_at_a_time(method):
    source = (scenes.photo(scenes.patches((32, 32), seed)) for seed in itertools.count())
    for result in itertools.islice(fi.decompose_video(source, method=method, shading="color"), 3):
        np.testing.assert_allclose(result.reflectance * result.shading, result.image, atol=1e-5)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")  # imageio-ffmpeg leaves pipes open
def test_the_command_keeps_frame_rate_and_rotation(tmp_path):
    ffmpeg = pytest.importorskip("imageio_ffmpeg").get_ffmpeg_exe()
    with movie_writer(tmp_path / "flat.mp4", (51, 70), 30000 / 1001, False) as append:
        for frame in film([WORLD[:51, :70]] * 6):
            append(frame)
    source = tmp_path / "-a:b.mp4"
    subprocess.run(
        [ffmpeg, "-v", "error", "-display_rotation", "90", "-i", tmp_path / "flat.mp4", "-c", "copy", source],
        check=True,
    )
    assert CliRunner().invoke(main, ["video", str(source), "-o", str(tmp_path)]).exit_code == 0
    properties, frames = read_movie(tmp_path / "-a:b_reflectance.mp4")
    assert (properties["fps"], [frame.shape for frame in frames]) == (29.97, [(70, 51, 3)] * 6)
    assert "--overwrite" in CliRunner().invoke(main, ["video", str(source), "-o", str(tmp_path)]).output


def test_folders_of_frames_share_one_gain_and_multiply_back(tmp_path):
    frames = [WORLD[:40, :50] * exposure for exposure in (0.3, 0.6, 1)]
    for number, frame in zip((2, 10, 11), frames, strict=True):
        fi.write_image(tmp_path / f"in/{number}.png", frame)
    run = CliRunner().invoke(main, ["video", str(tmp_path / "in"), "-o", str(tmp_path)])
    gain = float(run.stdout.split()[-1].rstrip(")"))
    for number, frame in enumerate(frames, 1):
        reflectance, shading = (
            fi.read_image(tmp_path / f"in_{layer}/{number:06d}.png").pixels for layer in ("reflectance", "shading")
        )
        np.testing.assert_allclose(reflectance * shading * gain, frame, atol=2e-4)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
def test_a_video_that_breaks_off_is_named_and_leaves_no_output(tmp_path):
    ffmpeg, source = pytest.importorskip("imageio_ffmpeg").get_ffmpeg_exe(), tmp_path / "a.mp4"
    subprocess.run(
        [ffmpeg, "-v", "error", "-f", "lavfi", "-i", "testsrc=d=4:s=64x48", "-movflags", "faststart", source],
        check=True,
    )
    source.write_bytes(source.read_bytes()[: source.stat().st_size * 4 // 5])
    run = CliRunner().invoke(main, ["video", str(source), "-o", str(tmp_path)])
    assert (run.exit_code, "truncated" in run.output, list(tmp_path.iterdir())) == (1, True, [source])
