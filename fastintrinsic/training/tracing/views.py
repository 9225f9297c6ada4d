"""Renders views into a folder. What is there already is kept, so a stopped run goes on."""

from collections.abc import Callable
from pathlib import Path

import drjit as dr
import numpy as np

from fastintrinsic.checks import Array
from fastintrinsic.progress import progress_bar
from fastintrinsic.training.scenes import flats
from fastintrinsic.training.scenes.dice import Dice, soften
from fastintrinsic.training.scenes.layers import save_view
from fastintrinsic.training.scenes.materials import Materials
from fastintrinsic.training.tracing.dressing import Atlas, dress, redress
from fastintrinsic.training.tracing.geometry import Scene, Shot
from fastintrinsic.training.tracing.meshes import Mesh
from fastintrinsic.training.tracing.outdoors import outdoors
from fastintrinsic.training.tracing.rooms import room
from fastintrinsic.training.tracing.studio import single_object, still_life
from fastintrinsic.training.tracing.tracer import SIZE, Traced, Tracer

BUILDERS: dict[str, Callable[[Dice, list[Mesh]], Scene]] = {
    "room": room,
    "yard": outdoors,
    "still": still_life,
    "object": single_object,
}
ORDER = ["room", "object", "still", "room", "yard"] * 2 + ["room", "still", "yard"]
VIEWS_PER_SCENE = 4  # each has its own camera, lights and materials
TRIES = 12


def render_views(folder: Path, meshes: list[Mesh], materials: Materials, count: int, seed: int, progress: bool) -> None:
    atlas = Atlas(materials, meshes)
    tracer, loaded = Tracer(atlas), None
    for number in progress_bar(range(count), "views", progress):
        index = number // VIEWS_PER_SCENE
        kind = ORDER[index % len(ORDER)]
        path = folder / f"{kind}-{seed}-{number}.npz"
        if path.exists():
            continue
        if loaded != index:
            dice = Dice(seed, index)
            scene, loaded = BUILDERS[kind](dice, meshes), index
            tracer.load(scene.geometry)
        dice.rng = np.random.default_rng([seed, index, 1 + number])
        shot = _open_shot(scene, tracer, kind)
        first = dress(dice, scene.geometry, atlas)
        traced = tracer.trace(shot, (first, redress(dice, scene.geometry, atlas, first)), number)
        save_view(path, *_with_backdrop(dice, traced, shot, kind))
    dr.flush_malloc_cache()  # training may need that memory on a GPU


def _open_shot(scene: Scene, tracer: Tracer, kind: str) -> Shot:
    """A shot that sees enough, and is not blocked by something right before the lens."""
    for _ in range(TRIES):
        shot = scene.shoot()
        distances = tracer.sees(shot)
        if (
            np.percentile(distances.clip(0, 99), 25) > (0.85 if kind == "room" else 0.45)
            and (distances < 99).mean() > 0.25
        ):
            break
    return shot


def _with_backdrop(dice: Dice, traced: Traced, shot: Shot, kind: str) -> tuple[Array, Array, Array]:
    """Albedos, shading, and how well each pixel's truth is known. A sky is paint, under the scene's full light."""
    albedos, shading, cover = traced
    if kind == "object":
        return albedos, shading, cover == 1
    sky = flats.sky(dice, SIZE)
    light = np.percentile(shading[:, ::4, ::4].mean(axis=0), 92) * dice.uniform(0.7, 1.2) * np.ones((3, 1, 1))
    if kind == "room":
        foliage = soften(np.clip(dice.fractal(SIZE, 30, 0.7) * 3 - dice.uniform(0, 4), 0, 1), 0.8)
        sky = np.sqrt(sky) * (1 - foliage * (1 - dice.paint(earth=1, gray=1) * [0.8, 1, 0.7])[:, None, None])
        light = np.reshape(shot.backdrop, (3, 1, 1))
    albedos = albedos * cover + sky * (1 - cover)
    return albedos, shading * cover + light * (1 - cover), np.maximum(cover, 0.15 if kind == "room" else 1)
