"""The folder in which a training run keeps what it has made so far."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from fastintrinsic.checks import PathLike, whole_number
from fastintrinsic.training.scenes.materials import Materials
from fastintrinsic.training.scenes.mixture import Mixture

VIEWS = 11_200


@contextmanager
def workplace(folder: PathLike | None) -> Iterator[Path]:
    """`folder`, or a temporary one."""
    if folder is None:
        with tempfile.TemporaryDirectory() as temporary:
            yield Path(temporary)
    else:
        Path(folder).mkdir(parents=True, exist_ok=True)
        yield Path(folder)


@contextmanager
def needing_train_extra() -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(f'this needs {error.name}: install the extra, "fastintrinsic[train]"') from error


def prepare_scenes(
    meshes: PathLike | None, materials: PathLike | None, place: Path, views: int, seed: int, progress: bool
) -> Mixture:
    """Render whichever of the views are not yet in `place`."""
    views, folder = whole_number("views", views, 0), place / "views"
    for name, given in ("meshes", meshes), ("materials", materials):
        if given is not None and not Path(given).is_dir():
            raise NotADirectoryError(f"{name} must be a folder, and {given} is not one")
    maps = Materials.load(None if materials is None else Path(materials))
    if meshes is not None and len(list(folder.glob("*.npz"))) < views:
        with needing_train_extra():
            from fastintrinsic.training.tracing.meshes import load_meshes
            from fastintrinsic.training.tracing.views import render_views

        render_views(folder, load_meshes(Path(meshes), progress), maps, views, seed, progress)
    return Mixture.of(maps, folder)
