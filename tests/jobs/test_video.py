import itertools

import numpy as np
import pytest

import fastintrinsic as fi
from fastintrinsic.models.network import NetworkModel
from fastintrinsic.pipeline.video import keyframes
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


@pytest.mark.parametrize("name", ["network", "boosted"])
def test_a_moving_object_leaves_no_trail(name):
    y, x = np.indices(WORLD.shape[:2])
    views = [
        np.where((np.hypot(y - 80, x - 30 - 14 * k) < 20)[..., None], [0.04, 0.04, 0.05], WORLD) for k in range(14)
    ]
    crossed, clear = (list(fi.decompose_video(film(clip), method=name))[-1] for clip in (views, [WORLD] * 14))
    change = scenes.log_gray(crossed.reflectance) - scenes.log_gray(clear.reflectance)
    beside = (change[40:55, 100:185].mean(axis=0) + change[105:120, 100:185].mean(axis=0)) / 2
    assert np.abs(change[70:90, 100:185].mean(axis=0) - beside).max() < 0.04


def test_the_network_runs_again_only_when_the_picture_needs_it(monkeypatch):
    runs, run = [], NetworkModel.run
    monkeypatch.setattr(NetworkModel, "run", lambda *given: runs.append(1) or run(*given))
    marked = WORLD.copy()
    marked[70:80, 100:110] *= 0.2
    views = [WORLD] * 14 + [marked] * 2 + [WORLD[::-1]]
    counts = [len(runs) for _ in fi.decompose_video(iter(film(views)))]
    assert np.flatnonzero(np.diff(counts, prepend=0)).tolist() == [0, keyframes.MOST_FRAMES, 14, 16]


def test_threads_and_working_ahead_change_nothing():
    large = np.kron(WORLD, np.ones((3, 3, 1)))
    frames = film([large[:, 2 * k : 2 * k + 800] for k in range(4)] + [large[::-1, :800]])
    first, *others = (
        [result.reflectance for result in fi.decompose_video(source, working_pixels=100_000, threads=threads)]
        for source, threads in ((frames, 1), (frames, 2), (iter(frames), 2))
    )
    assert all(np.array_equal(first, other) for other in others)


def test_a_stream_is_not_read_ahead_and_a_bad_frame_costs_no_good_one():
    source = iter(frames := film([WORLD[:64, :64]] * 3))
    next(fi.decompose_video(source, threads=2))
    assert len(list(source)) == 2
    results = fi.decompose_video([*frames, np.zeros(5)], threads=2)
    assert len(list(itertools.islice(results, 3))) == 3
    with pytest.raises(ValueError, match="shape"):
        next(results)


@pytest.mark.parametrize("sized", [False, True])
def test_the_caller_may_write_over_its_frames_and_its_results(sized):
    frames = exposed([1, 1, 0, 1, 0.3, 0.1, 0.3, 1])

    class Camera:
        def __len__(self):
            return len(frames)

        def __iter__(self):
            buffer = frames[0].copy()
            for frame in frames:
                buffer[:] = frame
                yield buffer

    expected = list(fi.decompose_video(frames, working_pixels=4000))
    results = fi.decompose_video(Camera() if sized else iter(Camera()), working_pixels=4000)
    for result, wanted in zip(results, expected, strict=True):
        assert np.array_equal(result.reflectance, wanted.reflectance)
        result.image[:] = result.reflectance[:] = result.shading[:] = 0


def test_a_cut_or_a_black_frame_starts_afresh():
    frames = film([WORLD] * 3 + [WORLD[::-1, ::-1], 0 * WORLD, WORLD, WORLD[:90]])
    for frame, result in list(zip(frames, fi.decompose_video(frames), strict=True))[3:]:
        np.testing.assert_allclose(result.reflectance, fi.decompose(frame).reflectance, atol=1e-5)


def test_frames_are_taken_one_at_a_time(method):
    source = (scenes.photo(scenes.patches((32, 32), seed)) for seed in itertools.count())
    for result in itertools.islice(fi.decompose_video(source, method=method, shading="color"), 3):
        np.testing.assert_allclose(result.reflectance * result.shading, result.image, atol=1e-5)


def exposed(levels, view=WORLD[:96, :128]):
    """Faded as editors do it, on the codes."""
    return [(fi.to_srgb(view) * float(level)).clip(0, 255).astype(np.uint8) for level in levels]


@pytest.mark.parametrize(
    "levels",
    [
        [0, 1, 1],
        np.linspace(0, 1, 13),
        np.linspace(0, 1, 60),
        [1, *np.linspace(1, 0.02, 10), *np.linspace(0.05, 1, 4)],
        [1, 1, 2.5, 1.6, 1],
        [1, 1, 255, 255, 1],
        [255, 4, 2, 1.4, 1],
    ],
)
def test_the_scale_survives_fades_and_flashes(levels):
    frames = exposed([*levels, *[1] * 12])
    *_, last = fi.decompose_video(frames)
    assert last.reflectance.mean() == pytest.approx(fi.decompose(frames[-1]).reflectance.mean(), rel=0.1)


@pytest.mark.parametrize("length", [10, 30])
def test_the_scale_survives_a_dip_to_white(length):
    photo = fi.to_srgb(0.4 * WORLD[:96, :128])
    levels = [1, *np.linspace(1, 0.1, length), *np.linspace(0.1, 1, length), *[1] * 8]
    frames = [(255 + (photo - 255.0) * level).astype(np.uint8) for level in levels]
    means = [result.reflectance.mean() for result in fi.decompose_video(frames, method="retinex")]
    assert means[-1] == pytest.approx(means[0], rel=0.05)


@pytest.mark.parametrize("interruption", [[0, 0], [255], [0.02]])
def test_a_shot_resumes_with_its_own_scale(interruption):
    dim = 0.4 * WORLD[:96, :128]
    with_card = dim.copy()
    with_card[10:30, 10:30] = 0.9
    frames = exposed([1, 1], dim) + exposed([1, 1, *interruption, 1], with_card)
    levels = [np.median(result.reflectance) for result in fi.decompose_video(frames)]
    assert levels[-1] == pytest.approx(levels[3], rel=0.03)
    assert levels[-1] > 1.3 * np.median(fi.decompose(frames[-1]).reflectance)


def test_working_pixels_outranks_the_method():
    frame = fi.to_srgb(WORLD)
    result = next(fi.decompose_video([frame], method=fi.Boosted(max_pixels=4096), working_pixels=frame.size))
    np.testing.assert_allclose(result.reflectance, fi.decompose(frame, method="boosted").reflectance, atol=1e-5)
