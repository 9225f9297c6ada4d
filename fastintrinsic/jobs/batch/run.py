"""The public batch functions."""

import inspect
import os
from collections.abc import Iterable
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fastintrinsic.checks import PathLike, boolean_mask, number
from fastintrinsic.io.layers import layer_format
from fastintrinsic.io.painted import read_mask
from fastintrinsic.io.write import bit_depth
from fastintrinsic.jobs.batch.dispatch import Failure, dispatch
from fastintrinsic.jobs.batch.naming import identity, plan
from fastintrinsic.jobs.batch.products import DELIT, LAYERS, Product
from fastintrinsic.jobs.batch.record import plain_settings
from fastintrinsic.jobs.batch.task import DEFAULT_FORMATS, Task
from fastintrinsic.kernels.runtime.threads import thread_count
from fastintrinsic.method_names import DEFAULT_METHOD
from fastintrinsic.pipeline.decompose import Options
from fastintrinsic.progress import progress_bar

MOST_AT_ONCE = 8  # local files in memory; further cores work within them
Paths = PathLike | Iterable[PathLike]


class Outcome(NamedTuple):
    """What became of one input: its output files, or the reason why there are none."""

    input: Path
    outputs: tuple[Path, ...]
    error: str | None


def decompose_files(paths: Paths, directory: PathLike, **options: Any) -> list[Outcome]:
    """Decompose files and folders into `directory`, going on past those that fail.

    It takes the options of `decompose`, where `mask` may be a file, and these:

    - `format` and `depth`: as for `Decomposition.save`. The default is PNG, or a float format for a float file.
    - `overwrite`: make every output again. Without it, one that is whole, and was made from the same input with
      the same settings, version and shipped models, is left as it is, and any other is an error.
    - `companions`: files, such as strokes, that are neither decomposed nor replaced. The mask is one already.
    - `executor`: such as Dask's `client.get_executor()`. Each file is one task of `threads` threads, by
      default one, and workers must see the same paths.
    - `progress`: show a progress bar.
    """
    return _run(LAYERS, paths, Path(directory), **options)


def delight_files(paths: Paths, directory: PathLike, *, strength: float | None = None, **options: Any) -> list[Outcome]:
    """Like `decompose_files`, with the options of `delight`, writing its result as STEM_delit."""
    strength = None if strength is None else number("strength", strength, 0, 1)
    return _run(DELIT, paths, Path(directory), strength=strength, **options)


def _run(
    product: Product,
    paths: Paths,
    directory: Path,
    /,
    *,
    executor: Executor | None = None,
    format: str | None = None,
    depth: int | None = None,
    companions: Iterable[PathLike] = (),
    overwrite: bool = False,
    progress: bool = False,
    threads: int | None = None,
    **given: Any,
) -> list[Outcome]:
    companion_files = [*map(Path, companions), *_files_among(given)]
    options = _checked(product, given)
    settings = plain_settings(_defaults(product) | options | {"depth": depth})
    formats = DEFAULT_FORMATS if format is None else [layer_format(format)]
    product.paths(directory / "any", formats[0])  # these two raise now what each file would
    bit_depth(formats[0], depth)
    items = plan(paths, companion_files)
    inputs = set(map(identity, [*companion_files, *(item.source for item in items)]))
    todo = [item for item in items if not item.problem]
    cores, folder = thread_count(threads), directory.absolute()
    workers = max(1, min(cores, len(todo), MOST_AT_ONCE))
    each = -(-cores // workers) if executor is None else threads or 1

    def task(source: Path, stem: Path) -> Task:
        possible = (path for kind in formats for path in product.paths(stem, kind))
        protected = frozenset(path for path in possible if identity(path) in inputs)
        return Task(product, source, stem, format, depth, options, settings, protected, overwrite, each)

    tasks = [task(item.source.absolute(), folder / item.stem) for item in todo]
    folder.mkdir(parents=True, exist_ok=True)
    outcomes = {item: Outcome(item.source, (), item.problem) for item in items}
    with ExitStack() as stack:
        pool = executor or stack.enter_context(ThreadPoolExecutor(workers))
        finished = stack.enter_context(closing(dispatch(tasks, pool)))
        for index, result in progress_bar(finished, "pictures", progress, len(tasks)):
            item = todo[index]
            if isinstance(result, Failure):
                outcomes[item] = Outcome(item.source, (), result.reason)
            else:
                outcomes[item] = Outcome(item.source, tuple(directory / p.relative_to(folder) for p in result), None)
    return list(outcomes.values())


def _files_among(options: dict[str, Any]) -> list[Path]:
    named = [options.get("mask"), *getattr(options.get("hints"), "files", ())]
    return [Path(value) for value in named if isinstance(value, str | os.PathLike)]


def _defaults(product: Product) -> dict[str, Any]:
    """Recorded too, so that an option that is left out matches the same one spelled out."""
    parameters = inspect.signature(product.compute).parameters.values()
    defaults = {each.name: each.default for each in parameters if each.kind is each.KEYWORD_ONLY}
    return defaults | _checked(product, {"method": defaults["method"]})


def _checked(product: Product, given: dict[str, Any]) -> dict[str, Any]:
    """The options that were given, with the mask read. A bad one fails the call, not each file."""
    inspect.signature(product.compute).bind(None, **given)
    options = {name: value for name, value in given.items() if value is not None}
    method, shading = options.get("method", DEFAULT_METHOD), options.get("shading")
    checked = Options.of(method, shading, False, options.get("hints"))
    if "method" in options:
        options["method"] = checked.method
    if (mask := options.get("mask")) is not None:
        mask = read_mask(mask) if isinstance(mask, str | os.PathLike) else mask
        options["mask"] = boolean_mask(mask, np.shape(mask)[:2])
    return options
