"""Many files at once, on this machine's cores or on any executor."""

import hashlib
import itertools
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastintrinsic.checks import PathLike, boolean_mask, number
from fastintrinsic.io.atomic import refuse_existing
from fastintrinsic.io.painted import read_mask
from fastintrinsic.io.write import file_format, read_record, write_recorded
from fastintrinsic.jobs.delight import delight, texture_method
from fastintrinsic.jobs.naming import Item, plan
from fastintrinsic.kernels.runtime.threads import thread_count
from fastintrinsic.methods.base import Method
from fastintrinsic.pipeline.decompose import Options, decompose
from fastintrinsic.pipeline.hints import Hints
from fastintrinsic.pipeline.result import layer_images, layer_paths, save_layers
from fastintrinsic.progress import progress_bar

PENDING = 512  # tasks handed to an executor at once
MOST_AT_ONCE = 8  # local files in memory; further cores work within them


class Outcome(NamedTuple):
    """What became of one input: its output files, or the reason why there are none."""

    input: Path
    outputs: tuple[Path, ...]
    error: str | None


@dataclass(frozen=True, eq=False)
class _Job:
    """Everything that a worker needs besides the file."""

    directory: Path
    format: str
    overwrite: bool
    options: dict[str, Any]  # for `decompose` or `delight`
    settings: dict[str, Any]  # the same, as they are recorded
    threads: int

    def outputs(self, item: Item) -> tuple[Path, ...]:
        if "strength" in self.options:
            return (self.directory / f"{item.stem}_delit.{self.format}",)
        return layer_paths(self.directory, str(item.stem), self.format)


def decompose_files(
    paths: PathLike | Iterable[PathLike],
    directory: PathLike,
    *,
    executor: Executor | None = None,
    method: str | Method = "boosted",
    mask: ArrayLike | PathLike | None = None,
    linear: bool | None = None,
    shading: str = "gray",
    tileable: bool = False,
    hints: Hints | None = None,
    format: str = "png",
    overwrite: bool = False,
    progress: bool = False,
    threads: int | None = None,
) -> list[Outcome]:
    """Decompose files and folders into `directory`, going on past those that fail.

    Outputs record their input's checksum and the settings. Those that match are left as they are; others
    are replaced only with `overwrite=True`. With an `executor` (such as Dask's `client.get_executor()`),
    each file is one task of `threads` threads, by default one, and workers must see the same paths.
    """
    options = Options.of(method, shading, tileable, hints)
    return _run(paths, directory, executor, options, {}, mask, linear, format, overwrite, progress, threads)


def delight_files(
    paths: PathLike | Iterable[PathLike],
    directory: PathLike,
    *,
    executor: Executor | None = None,
    strength: float = 1.0,
    method: str | Method | None = None,
    mask: ArrayLike | PathLike | None = None,
    linear: bool | None = None,
    shading: str = "color",
    tileable: bool = False,
    hints: Hints | None = None,
    format: str = "png",
    overwrite: bool = False,
    progress: bool = False,
    threads: int | None = None,
) -> list[Outcome]:
    """Like `decompose_files`, writing `delight`'s result as STEM_delit."""
    options = Options.of(method or texture_method(), shading, tileable, hints)
    extra = {"strength": number("strength", strength, 0, 1)}
    return _run(paths, directory, executor, options, extra, mask, linear, format, overwrite, progress, threads)


def _run(
    paths: Any,
    directory: PathLike,
    executor: Executor | None,
    options: Options,
    extra: dict[str, Any],
    mask: Any,
    linear: bool | None,
    format: str,
    overwrite: bool,
    progress: bool,
    threads: int | None,
) -> list[Outcome]:
    mask_file = [Path(mask)] if isinstance(mask, str | Path) else []
    if mask is not None:
        mask = read_mask(mask) if mask_file else mask
        mask = boolean_mask(mask, np.shape(mask)[:2])
    items = plan(paths, mask_file)
    arguments = {**vars(options), **extra, "mask": mask, "linear": linear}
    cores = thread_count(threads)
    workers = max(1, min(cores, len(items), MOST_AT_ONCE))
    each = -(-cores // workers) if executor is None else threads or 1
    job = _Job(Path(directory).absolute(), file_format(format), overwrite, arguments, _recorded(arguments), each)
    job.directory.mkdir(parents=True, exist_ok=True)

    outcomes: dict[Item, Outcome] = {}
    inputs = {path.resolve() for path in (*mask_file, *(item.source for item in items))}
    for item in items:
        for path in job.outputs(item):
            if path.resolve() in inputs:
                outcomes[item] = Outcome(item.source, (), f"its output {path} is also an input; choose another folder")
    todo = [item for item in items if item not in outcomes]
    with ExitStack() as stack:
        pool = executor or stack.enter_context(ThreadPoolExecutor(workers))
        finished = _as_finished(
            lambda item: pool.submit(_process, item._replace(source=item.source.absolute()), job), todo
        )
        stack.callback(finished.close)  # type: ignore[attr-defined]
        for item, future in progress_bar(finished, "pictures", progress, len(todo)):
            try:
                future.result()
                outcomes[item] = Outcome(
                    item.source, tuple(Path(directory, p.relative_to(job.directory)) for p in job.outputs(item)), None
                )
            except Exception as error:
                outcomes[item] = Outcome(item.source, (), str(error) or type(error).__name__)
    return [outcomes[item] for item in items]


def _as_finished(submit: Callable[[Item], Future[None]], items: Sequence[Item]) -> Iterator[tuple[Item, Future[None]]]:
    waiting = iter(items)
    running: dict[Future[None], Item] = {}
    try:
        while True:
            for item in itertools.islice(waiting, PENDING - len(running)):
                running[submit(item)] = item
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future
    finally:
        for future in running:
            future.cancel()


def _recorded(arguments: dict[str, Any]) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            return hashlib.sha256(repr(value.shape).encode() + value.tobytes()).hexdigest()[:16]
        return (
            value.describe()
            if isinstance(value, Method)
            else value.item()
            if isinstance(value, np.generic)
            else vars(value)
        )

    return json.loads(json.dumps(arguments, default=plain))


def _process(item: Item, job: _Job) -> None:
    if item.source.is_dir():
        raise ValueError("this folder holds no images")
    with item.source.open("rb") as file:
        record = {
            "input": item.source.name,
            "sha256": hashlib.file_digest(file, "sha256").hexdigest(),
            "settings": job.settings,
        }
    paths: Any = job.outputs(item)
    missing = [path for path in paths if not _is_current(path, record)]
    for path in missing:
        refuse_existing(path, job.overwrite)
    if not missing:
        return
    if "strength" in job.options:
        image = delight(item.source, **job.options, threads=job.threads)
        write_recorded(paths[0], image, record, 1, job.overwrite, job.threads)
    else:
        # Only the layers are kept, so that the image's memory is free for encoding them.
        layers = layer_images(decompose(item.source, **job.options, threads=job.threads))
        save_layers(
            layers, tuple(path if path in missing else None for path in paths), record, job.overwrite, job.threads
        )


def _is_current(path: Path, record: dict[str, Any]) -> bool:
    found = read_record(path) if path.is_file() else None
    return found is not None and all(found.get(key) == record[key] for key in ("sha256", "settings"))
