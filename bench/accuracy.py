"""Every accuracy figure in the docs. Most need the external test data."""

import functools
import io
import json
import time

import cv2
import numpy as np
from PIL import Image

import fastintrinsic as fi
from bench import peers
from fastintrinsic.io.datasets import Example, open_dataset
from fastintrinsic.training import paper
from tests import scenes

METHODS = {
    "network": fi.Network(),
    "network, `max_pixels=130_000`": fi.Network(max_pixels=130_000),
    "boosted": fi.Boosted(),
    "boosted, `max_pixels=130_000`": fi.Boosted(max_pixels=130_000),
    "colour Retinex": fi.Retinex(),
    "colour Retinex on PyAMG, the field's reference": "pyamg",
    "grey Retinex": fi.Retinex(color=False),
    "paper: colour cue": fi.Tappen(gray=False, propagate=False),
    "paper: grey cue": fi.Tappen(color=False, propagate=False),
    "paper: logistic Retinex": fi.Tappen(color=False, propagate=False, model=fi.shipped_model("logistic-retinex")),
    "paper: both cues": fi.Tappen(propagate=False),
    "paper: propagation as published": fi.Tappen(as_published=True),
    "paper: with propagation": fi.Tappen(),
    "all shading": None,
    "all reflectance": None,
}


def tiled(path, shape):
    pixels = np.atleast_3d(fi.read_image(path).pixels) * np.ones(3, np.float32)
    return np.pad(pixels, ((0, shape[0]), (0, shape[1]), (0, 0)), "wrap")[: shape[0], : shape[1]]


def textures(data):
    return sorted((data / "textures").glob("*.jpg")) + sorted((data / "textures/small").iterdir())


@functools.cache
def ground_truth(data):
    mit, sintel = ([load() for load in open_dataset(data / name).examples.values()] for name in ("mit", "sintel"))

    def compressed(example):
        Image.fromarray(fi.to_srgb(example.image / example.image.max())).save(
            buffer := io.BytesIO(), "JPEG", quality=90
        )
        with Image.open(buffer) as picture:
            return Example(
                fi.decompose(picture, method="retinex").image, example.reflectance, example.shading, example.mask
            )

    def relit(lights):
        for k, path in enumerate(textures(data)):
            light = lights[k % len(lights)]
            paint = tiled(path, light.shading.shape)
            yield Example(paint * light.shading[..., None], paint, light.shading, light.mask)

    return {
        "MIT": mit,
        "MIT as JPEG": [compressed(example) for example in mit],
        "Sintel": sintel,
        "textures, MIT light": list(relit(mit)),
        "textures, Sintel light": list(relit(sintel)),
    }


def scores(name, examples, methods=METHODS):
    """Mean LMSE, si-MSE and seconds."""
    rows = []
    for example in examples:
        start, layers = time.perf_counter(), [np.ones_like(example.image), example.image]
        if methods[name] == "pyamg":
            layers = peers.color_retinex(example.image * 255, example.mask)[::-1]
        elif methods[name]:
            result = fi.decompose(example.image, method=methods[name], mask=example.mask, linear=True)
            layers = [result.reflectance, result.shading]
        elif name == "all reflectance":
            layers.reverse()
        seconds = time.perf_counter() - start
        given = {"true_reflectance": example.reflectance, "true_shading": example.shading, "mask": example.mask}
        given |= {"reflectance": layers[0], "shading": layers[1]}
        rows.append([fi.metrics.lmse(**given), fi.metrics.si_mse(**given), seconds])
    return np.mean(rows, axis=0)


def working_sizes(data):
    """LMSE and si-MSE on Sintel and MIT, brought to 1080p's pixels. No set is large enough to be shrunk as it is."""

    def mirrored(layer):
        return np.pad(
            np.atleast_3d(layer), ((0, 1080 - layer.shape[0]), (0, 1920 - layer.shape[1]), (0, 0)), "symmetric"
        )

    def enlarged(layer):
        factor = (1920 * 1080 / layer.shape[0] / layer.shape[1]) ** 0.5
        return np.atleast_3d(cv2.resize(np.float32(layer), None, fx=factor, fy=factor))

    sets = ground_truth(data)
    frames = [Example(*map(mirrored, (e.image, e.reflectance, e.shading))) for e in sets["Sintel"]]
    objects = [
        Example(*map(enlarged, (e.image, e.reflectance, e.shading)), enlarged(e.mask)[..., 0] > 0.99)
        for e in sets["MIT"]
    ]
    methods = {
        f"{method.__name__.lower()}, at {size}": method(max_pixels=pixels)
        for method in (fi.Network, fi.Boosted)
        for size, pixels in (("its default size", None), ("960x540", 960 * 540))
    } | {"all shading": None}
    return {name: [scores(name, examples, methods)[:2] for examples in (frames, objects)] for name in methods}


# Each column of the table for real photographs: its folder, and the score.
REAL = {
    "shadows": ("shadows", "cielab"),
    "pages": ("pages", "cielab"),
    "renders": ("renders", "cielab"),
    "rooms": ("rooms", "cielab"),
    "room pairs": ("rooms", "pairs"),
    "even": ("pages", "even"),
    "lights": ("lights", "lights"),
}


def published(data):
    """For each column of REAL, the scores of other authors' own outputs."""
    return json.loads((data / "real/peers.json").read_text())


def real_photographs(data):
    """A row of scores for each method, ours first and then the published ones, on their authors' own outputs."""
    names = ["network", "delight", "boosted", "retinex", "all-reflectance", "all-shading", "close-and-divide"]
    means = {folder: fi.evaluate(data / "real" / folder, names).means() for folder in dict(REAL.values())}
    rows = {f"`{name}`": {column: means[f][name][score] for column, (f, score) in REAL.items()} for name in names}
    for column, theirs in published(data).items():
        for name, score in theirs.items():
            rows.setdefault(name, {})[column] = score
    return rows


def paper_figures():
    """Over five seeds: both classifiers' accuracy on 1,000 fresh samples, and a, b and c."""
    rows = []
    for seed in range(5):
        known, fresh = (
            paper.draw_samples(np.random.default_rng(s), n, 90) for s, n in ((seed, 2200), (100 + seed, 1000))
        )
        stumps, baseline = fi.train_adaboost(known.responses(), known.labels), fi.train_logistic_retinex(seed=seed)
        guesses = stumps.decision_function(fresh.responses()), -baseline.k1 * fresh.derivative_sizes() - baseline.k2
        rows.append(
            [
                *(np.mean(np.sign(g) == fresh.labels) for g in guesses),
                *paper.refit_compatibility(np.random.default_rng(seed)),
            ]
        )
    return np.mean(rows, axis=0)


def light_angle_errors():
    """How far "auto" is off, in degrees, on plain folded surfaces lit from 48 directions."""
    errors = []
    for seed, angle in enumerate(np.arange(48) * 7.5):
        image = fi.to_srgb(0.8 * scenes.lit(5 * scenes.noise((128, 128), 4, seed), angle))
        found = fi.decompose(image, method=fi.Tappen(light_angle="auto")).evidence().light_angle
        errors.append(abs((found - angle + 90) % 180 - 90))
    return np.array(errors)


def sunlight(shape, seed):
    """Rolling ground under a sun, with cast shadows that a tinted sky fills."""
    rng = np.random.default_rng(seed)
    sun = scenes.lit(rng.uniform(2, 7) * scenes.noise(shape, 12, seed), rng.uniform(0, 360), 0)
    sun *= scenes.smooth(scenes.noise(shape, 22, seed + 1) > -0.4, rng.uniform(1, 4))
    sky = np.array([[0.7, 1, 1.5], [0.8, 1, 1.3], [1.3, 1, 0.7]][seed % 3]) * rng.uniform(0.12, 0.3)
    return sun[..., None] + sky


def delighting(data):
    """Mean scale-invariant error and chromaticity error of each way to de-light the textures."""
    ways = {"`delight`": lambda image: fi.delight(image, linear=True).pixels}
    ways['`delight(shading="gray")`'] = lambda image: fi.delight(image, linear=True, shading="gray").pixels
    ways["unchanged"] = lambda image: image
    ways |= {
        f"high-pass, sigma {sigma}": functools.partial(peers.high_pass, sigma=sigma)
        for sigma in (2, 3, 4, 6, 8, 12, 16, 32)
    }
    errors = {name: [] for name in ways}
    for seed, path in enumerate(textures(data)):
        paint = tiled(path, (360, 360))
        image = np.float32(0.7 * paint * sunlight((360, 360), seed))
        for name, way in ways.items():
            found = way(image)
            found = (
                found * paint.mean(axis=(0, 1)) / found.mean(axis=(0, 1), dtype=float)
            )  # the light's overall colour is unknowable
            hues = [layer / (layer.sum(axis=2, keepdims=True) + 1e-6) for layer in (found, paint)]
            errors[name].append([scenes.scaled_error(found, paint), np.linalg.norm(hues[0] - hues[1], axis=2).mean()])
    means = {name: np.mean(rows, axis=0) for name, rows in errors.items()}
    best = min(list(means)[3:], key=lambda name: means[name][0])
    return {name: means[name] for name in (*list(means)[:3], best)}


def hinting(data):
    """si-MSE without and with three dabs, on the hard-shadow scenes of whose step the default misses most."""
    rows, shape = [], (360, 360)
    paints = [tiled(path, shape) for path in textures(data)] + [scenes.patches(shape, seed) for seed in range(7)]
    for seed, paint in enumerate(paints):
        sun = np.rot90(scenes.shadow(shape, 0.4 + seed % 3 * 0.3), seed)
        light = (0.15 + 0.85 * sun) * np.exp(0.1 * scenes.noise(shape, 30, seed))
        # A user dabs one material: here, the places near three points that are closest to the median colour.
        unusual = scenes.smooth(np.abs(scenes.smooth(paint, 3) - np.median(paint, axis=(0, 1))).sum(axis=2), 6)
        strokes = np.zeros(shape, np.uint8)
        for top, left in (20, 200), (200, 10), (250, 60):
            y, x = np.unravel_index(np.rot90(unusual, -seed)[top : top + 90, left : left + 90].argmin(), (90, 90))
            cv2.circle(strokes, (left + x, top + y), 10, 1, -1)
        results = [
            fi.decompose(scenes.photo(paint, 0.8 * light), hints=h) for h in (None, fi.Hints(np.rot90(strokes, seed)))
        ]
        error = scenes.log_gray(results[0].shading) - np.log(light)
        given = {"true_reflectance": paint, "true_shading": light}
        scored = [fi.metrics.si_mse(**given, reflectance=r.reflectance, shading=r.shading) for r in results]
        rows.append([abs(error[sun > 0.5].mean() - error[sun < 0.5].mean()), *scored])
    return np.mean(sorted(rows)[-15:], axis=0)[1:]


def steadiness(data):
    """Flicker and LMSE of `decompose_video` over those of separate calls, on Sintel frames: still, and panned."""
    rng = np.random.default_rng(0)
    ratios = {}
    for name, step, width in ("still", 0, 900), ("pan", 5, 900):
        totals = np.zeros((2, 2))
        for example in ground_truth(data)["Sintel"]:
            views = [np.s_[:, step * k : step * k + width] for k in range(16)]
            light = [example.image[view] * (0.8 + 0.15 * np.sin(k / 3)) for k, view in enumerate(views)]
            frames = [fi.to_srgb(x + 0.008 * np.sqrt(x) * rng.standard_normal(x.shape, np.float32)) for x in light]
            for row, results in zip(
                totals, (list(fi.decompose_video(frames)), list(map(fi.decompose, frames))), strict=True
            ):
                paint = np.array([result.reflectance.mean(axis=2) for result in results])
                row[0] += np.abs(paint[1:, :, : width - step] - paint[:-1, :, step:]).mean() / paint.mean()
                for view, result in zip(views[3::4], results[3::4], strict=True):  # the network's answer is of any age
                    truth = {"true_reflectance": example.reflectance[view], "true_shading": example.shading[view]}
                    row[1] += fi.metrics.lmse(**truth, reflectance=result.reflectance, shading=result.shading)
        ratios[name] = totals[0] / totals[1]
    return ratios


def sequences(data):
    return fi.evaluate(data / "mit", ["weiss", "weiss-retinex"]).means()
