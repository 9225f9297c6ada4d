"""Trains the boosted trees, on generated photographs and any that a user adds."""

from pathlib import Path

from fastintrinsic.checks import PathLike, whole_number
from fastintrinsic.kernels.runtime.threads import thread_count
from fastintrinsic.models.boosted import BoostedModel
from fastintrinsic.training.derivatives import SAMPLES, TrainingPicture
from fastintrinsic.training.own import own_photographs
from fastintrinsic.training.scenes.dice import Dice
from fastintrinsic.training.scenes.mixture import Mixture
from fastintrinsic.training.stages import Plan, each, fit_stages
from fastintrinsic.training.workplace import VIEWS, prepare_scenes, workplace

SCENES, SIZE = 1000, 256
STAGES = Plan(140, 16, 1, 1e-6), Plan(34, 7, 3, 1.2e-3)
# Trees cannot tell where an edge lies, so they learn mostly from things seen close up.
SHARES = {
    "object": 50,
    "still": 18,
    "room": 11,
    "yard": 4,
    "draped": 8,
    "ground": 3,
    "wall": 5,
    "page": 4,
    "graphic": 4,
}


def train_boosted(
    folder: PathLike | None = None,
    *,
    meshes: PathLike | None = None,
    materials: PathLike | None = None,
    work: PathLike | None = None,
    views: int = VIEWS,
    scenes: int | None = None,
    seed: int = 0,
    progress: bool = False,
    threads: int | None = None,
) -> BoostedModel:
    """Train the trees of `method="boosted"` on `scenes` generated photographs.

    `folder` holds ground truth as `evaluate` takes it. Together its pictures count as much as the generated ones.
    The other arguments are those of `train_network`. Without `meshes`, all the generated scenes are flat.
    """
    scenes = SCENES if scenes is None else whole_number("scenes", scenes, 0)
    seed, threads = whole_number("seed", seed, 0), thread_count(threads)
    own = [] if folder is None else own_photographs(Path(folder))
    if not (scenes or own):
        raise ValueError("there is nothing to train on: give a folder, or some scenes")
    each_own = SAMPLES * max(scenes, 1000) // max(len(own), 1)
    pictures = [TrainingPicture.of(photo, max(min(each_own, photo.weight.size // 2), SAMPLES)) for photo in own]
    with workplace(work) as place:
        mixture = prepare_scenes(meshes, materials, place, views, seed, progress)
        return fit_trees(mixture, pictures, scenes, seed, progress, threads)


def fit_trees(
    mixture: Mixture, own: list[TrainingPicture], scenes: int, seed: int, progress: bool, threads: int
) -> BoostedModel:
    def generate(index: int) -> TrainingPicture:
        return TrainingPicture.of(mixture.draw(Dice(seed, index), SIZE, SHARES))

    return fit_stages(own + each(generate, scenes, "scenes", progress, threads), STAGES, seed, progress, threads)
