"""The folder in which a training run keeps what it has made so far."""

import hashlib
import json
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from fastintrinsic.checks import PathLike, whole_number
from fastintrinsic.io.atomic import replacing
from fastintrinsic.training.scenes.materials import PATTERNS, Materials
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


def digest(parts: Iterable[bytes]) -> str:
    total = hashlib.sha256()
    for part in parts:
        total.update(part)
    return total.hexdigest()


def claim(product: Path, **sources: Any) -> None:
    """Record what `product` is to be made from, and refuse to go on from one that was made from something else."""
    record = product.with_name(f"{product.stem}.sources.json")
    if product.exists() and record.exists():
        before = json.loads(record.read_text())
        if changed := [name for name in sources | before if before.get(name) != sources.get(name)]:
            raise ValueError(
                f"{product} is from another run, which differed in its {' and '.join(changed)}; "
                "delete it, or choose another work folder"
            )
    with replacing(record, True) as partial:
        partial.write_text(json.dumps(sources))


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
    if meshes is not None:
        with needing_train_extra():
            from fastintrinsic.training.tracing.meshes import load_meshes, mesh_files
            from fastintrinsic.training.tracing.views import render_views

        files = map(Path.read_bytes, mesh_files(Path(meshes)))
        claim(folder, meshes=digest(files), materials=digest([maps.maps[:-PATTERNS].tobytes()]))
        if len(list(folder.glob("*.npz"))) < views:
            render_views(folder, load_meshes(Path(meshes), progress), maps, views, seed, progress)
    return Mixture.of(maps, folder)
