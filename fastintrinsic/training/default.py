"""Trains the default method: the trees, the network that corrects them, and the trees that add its fine detail."""

import dataclasses
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from fastintrinsic.checks import PathLike, whole_number
from fastintrinsic.kernels.runtime.threads import thread_count
from fastintrinsic.methods.base import checked_model
from fastintrinsic.methods.network import guidance
from fastintrinsic.models.boosted import BoostedModel
from fastintrinsic.models.load import load_model, shipped_model
from fastintrinsic.models.network import NetworkModel
from fastintrinsic.training import boosted
from fastintrinsic.training.derivatives import TrainingPicture
from fastintrinsic.training.own import cropped, own_photographs
from fastintrinsic.training.scenes.camera import ImageWithTruth
from fastintrinsic.training.scenes.dice import Dice
from fastintrinsic.training.scenes.mixture import Mixture
from fastintrinsic.training.schedule import CONTINUING, FINE_TUNING, FROM_IMAGENET
from fastintrinsic.training.stages import Plan, each, fit_stages
from fastintrinsic.training.workplace import VIEWS, claim, digest, needing_train_extra, prepare_scenes, workplace

SHARES = {
    "room": 29,
    "yard": 15,
    "still": 14,
    "object": 15,
    "ground": 14,
    "page": 15,
    "wall": 11,
    "graphic": 6,
    "draped": 5,
    "relief": 4,
    "figure": 6,
    "props": 9,
}
DETAIL = Plan(28, 6, 1, 0.01)
DETAIL_SIDES = 96, 128, 128, 160, 192, 256  # of the network's picture, as the last trees meet it in pictures of 256
OWN_SHARE = 0.6  # of the samples in fine-tuning. Generated ones keep the rest of what the network knows


def train_network(
    folder: PathLike | None = None,
    *,
    meshes: PathLike | None = None,
    materials: PathLike | None = None,
    work: PathLike | None = None,
    model: Any = None,
    views: int = VIEWS,
    scenes: int | None = None,
    samples: int | None = None,
    seed: int = 0,
    progress: bool = False,
    threads: int | None = None,
) -> NetworkModel:
    """Rebuild the default method's model or, with a `folder` of ground truth, fine-tune the shipped one.

    `meshes` and `materials` are folders, from which `views` views are path-traced. The trees learn from `scenes`
    photographs, and the network from `samples`. `model` is a model to go on from, or its path. A run that is given
    the same `work` folder again goes on where it stopped. This needs the `train` extra, and uses a GPU if there is one.
    """
    seed, threads, start = whole_number("seed", seed, 0), thread_count(threads), checked_model(model, NetworkModel)
    if folder is not None and scenes is not None:
        raise ValueError("scenes is for the trees, which fine-tuning leaves as they are; set samples instead")
    scenes = boosted.SCENES if scenes is None else whole_number("scenes", scenes, 1)
    schedule = FINE_TUNING if folder is not None else CONTINUING if start else FROM_IMAGENET
    schedule = schedule if samples is None else schedule._replace(samples=whole_number("samples", samples, 1))
    if folder is None and meshes is None:
        raise ValueError("give a folder of ground truth to fine-tune on, or meshes (--meshes) to render scenes from")
    with needing_train_extra():
        from fastintrinsic.training.network.export import from_graph, from_imagenet, to_graph
        from fastintrinsic.training.network.loop import fit, move_halfway

    own = [] if folder is None else own_photographs(Path(folder))
    start = start or (shipped_model("network") if own else None)
    network = from_graph(start.graph) if start else from_imagenet(seed)
    with workplace(work) as place:
        sources = {"seed": seed, "views": views}
        if not start:
            sources["scenes"] = scenes
            claim(place / "boosted.json", **sources)
        data = digest([*(photo.shading.tobytes() for photo in own), start.graph if start else b""])
        claim(place / "network.pt", data=data, samples=schedule.samples, **sources)
        mixture = prepare_scenes(meshes, materials, place, views, seed, progress)
        trees = (
            start.trees
            if start
            else _kept(place, lambda: boosted.fit_trees(mixture, [], scenes, seed, progress, threads))
        )
        seen, make = start.samples if start else 0, functools.partial(_draw, mixture, own)
        fit(network, make, trees, schedule, place / "network.pt", seed + seen, progress, threads)
        if own and start:
            move_halfway(network, from_graph(start.graph))
            return dataclasses.replace(start, graph=to_graph(network), samples=seen + schedule.samples)
        trained = NetworkModel(trees, to_graph(network), BoostedModel(()), seen + schedule.samples)
        return with_detail(trained, mixture, scenes, seed, progress, threads)


def _draw(mixture: Mixture, own: list[ImageWithTruth], dice: Dice, size: int) -> ImageWithTruth:
    mine = own and dice.chance(OWN_SHARE)
    return cropped(dice, dice.choice(own), size) if mine else mixture.draw(dice, size, SHARES, True)


def with_detail(
    model: NetworkModel, mixture: Mixture, scenes: int, seed: int, progress: bool, threads: int
) -> NetworkModel:
    """The model with its last trees fitted to what its network leaves to them."""

    def generate(index: int) -> TrainingPicture:
        photo = mixture.draw(dice := Dice(seed, index, 1), boosted.SIZE, boosted.SHARES)
        guide = guidance(model, photo.picture(), dice.choice(DETAIL_SIDES) ** 2, 1)
        return dataclasses.replace(TrainingPicture.of(photo), guide=np.array(guide[:2], np.float16))

    pictures = each(generate, scenes, "scenes for the detail", progress, threads)
    return dataclasses.replace(model, detail=fit_stages(pictures, [DETAIL], seed, progress, threads))


def _kept(place: Path, train: Callable[[], BoostedModel]) -> Any:
    if not (place / "boosted.json").exists():
        train().save(place / "boosted.json")
    return load_model(place / "boosted.json")
