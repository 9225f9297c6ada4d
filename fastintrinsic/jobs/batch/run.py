"""The public batch functions."""

import dataclasses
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
from fastintrinsic.io.painted import as_mask, read_cover
from fastintrinsic.io.write import bit_depth
from fastintrinsic.jobs.batch.dispatch import Failure, dispatch
from fastintrinsic.jobs.batch.masks import MASK_OPTIONS, MaskFolder
from fastintrinsic.jobs.batch.naming import Item, identity, plan
from fastintrinsic.jobs.batch.photo_set import shared_gains
from fastintrinsic.jobs.batch.products import DELIT, LAYERS, Product
from fastintrinsic.jobs.batch.record import plain_settings
from fastintrinsic.jobs.batch.task import DEFAULT_FORMATS, Task
from fastintrinsic.jobs.batch.udim import seam_gains, tile_sets
from fastintrinsic.jobs.delight import check_job
from fastintrinsic.kernels.runtime.threads import thread_count
from fastintrinsic.method_names import DEFAULT_METHOD
from fastintrinsic.pipeline.decompose import Options
from fastintrinsic.pipeline.edits.calibrate import GRAY_CARD, known_reflectance
from fastintrinsic.pipeline.edits.regions import as_cover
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

    It takes the options of `decompose`, and those below. `mask` and `card` may be files, or folders with a file
    for each picture.

    - `card` and `card_reflectance`: a patch, and its reflectance, by default 0.18. See `Decomposition.calibrate`.
    - `shared_scale`: the pictures have one exposure and one light, so give them one scale. With a folder of cards,
      those pictures that have none take the scale and the white balance of those that have.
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
    """Like `decompose_files`, with the options of `delight`, writing its result as STEM_delit.

    `region` may be a folder too. UDIM tiles (NAME.1001 and so on) whose borders meet are solved together.
    """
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
    shared_scale: bool = False,
    overwrite: bool = False,
    progress: bool = False,
    threads: int | None = None,
    **given: Any,
) -> list[Outcome]:
    paths = [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]
    options = _checked(product, given)
    folders = {name: MaskFolder(options.pop(name), paths) for name in MASK_OPTIONS if _is_folder(options.get(name))}
    companion_files = [*map(Path, companions), *_files_among(given), *(f for m in folders.values() for f in m.files)]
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

    def task(item: Item) -> Task:
        source, stem = item.source.absolute(), folder / item.stem
        masks = {name: mask for name in folders if (mask := folders[name].find(item))}
        for name in sorted(folders.keys() - masks.keys() - ({"card"} if shared_scale else set())):
            raise FileNotFoundError(f"{folders[name].path} holds no {name} named after this picture")
        possible = (path for kind in formats for path in product.paths(stem, kind))
        protected = frozenset(path for path in possible if identity(path) in inputs)
        return Task(product, source, stem, format, depth, options, settings, protected, overwrite, each, masks)

    folder.mkdir(parents=True, exist_ok=True)
    outcomes = {item: Outcome(item.source, (), item.problem) for item in items}
    tasks = {}
    for item in todo:
        try:
            tasks[item] = task(item)
        except FileNotFoundError as error:
            outcomes[item] = Outcome(item.source, (), str(error))
    if "card" in folders and tasks and not any("card" in task.masks for task in tasks.values()):
        raise ValueError(f"{folders['card'].path} holds no card that is named after one of the pictures")
    with ExitStack() as stack:
        pool = executor or stack.enter_context(ThreadPoolExecutor(workers))
        todo = list(tasks)
        fitted = _fitted_together(list(tasks.values()), shared_scale, pool, progress)
        finished = stack.enter_context(closing(dispatch(fitted, pool)))
        for index, result in progress_bar(finished, "pictures", progress, len(tasks)):
            item = todo[index]
            if isinstance(result, Failure):
                outcomes[item] = Outcome(item.source, (), result.reason)
            else:
                outcomes[item] = Outcome(item.source, tuple(directory / p.relative_to(folder) for p in result), None)
    return list(outcomes.values())


def _fitted_together(tasks: list[Task], shared_scale: bool, pool: Executor, progress: bool) -> list[Task]:
    """The tasks, with gains for those that depend on others. One whose survey fails will say why when it is run."""
    plain = {k: task.stem for k, task in enumerate(tasks) if task.product is DELIT and _is_plain(task)}
    sets = [] if shared_scale else tile_sets(plain)
    wanted = list(range(len(tasks))) if shared_scale else [k for tiles in sets for k in tiles.values()]
    if not wanted:
        return tasks
    with closing(dispatch([tasks[k].survey for k in wanted], pool)) as finished:
        results = progress_bar(finished, "surveys", progress, len(wanted))
        found = {wanted[index]: survey for index, survey in results if not isinstance(survey, Failure)}
    gains = shared_gains(found, tasks[0].product is LAYERS) if shared_scale else {}
    for tiles in sets:
        surveys = {number: found[k] for number, k in tiles.items() if k in found}
        gains |= {tiles[number]: planes for number, planes in seam_gains(surveys).items()}
    return [dataclasses.replace(task, gains=gains.get(k)) for k, task in enumerate(tasks)]


def _is_plain(task: Task) -> bool:
    options = task.options | task.masks
    special = options.keys() & {"region", "card"} or options.get("page") or options.get("tileable")
    return not special and options.get("strength") != 0


def _is_folder(value: Any) -> bool:
    return isinstance(value, str | os.PathLike) and Path(value).is_dir()


def _files_among(options: dict[str, Any]) -> list[Path]:
    named = [*map(options.get, MASK_OPTIONS), *getattr(options.get("hints"), "files", ())]
    return [Path(value) for value in named if isinstance(value, str | os.PathLike) and not _is_folder(value)]


def _defaults(product: Product) -> dict[str, Any]:
    """Recorded too, so that an option that is left out matches the same one spelled out."""
    parameters = inspect.signature(product.compute).parameters.values()
    defaults = {each.name: each.default for each in parameters if each.kind is each.KEYWORD_ONLY}
    return defaults | _checked(product, {"method": defaults["method"]})


def _checked(product: Product, given: dict[str, Any]) -> dict[str, Any]:
    """The options that were given, with mask files read. A bad one fails the call, not each file."""
    inspect.signature(product.compute).bind(None, **{k: given[k] for k in given.keys() - {"card", "card_reflectance"}})
    options = {name: value for name, value in given.items() if value is not None}
    method, shading = options.get("method", DEFAULT_METHOD), options.get("shading")
    checked = Options.of(method, shading, False, options.get("hints"))
    if "method" in options:
        options["method"] = checked.method
    check_job("region" in options, options.get("page", False), options.get("tileable", False))
    if "card" in options:
        options["card_reflectance"] = known_reflectance(options.get("card_reflectance", GRAY_CARD))
    elif "card_reflectance" in options:
        raise ValueError("card_reflectance (--card-reflectance) needs a card")
    for name in "region", "card":
        if (cover := options.get(name)) is not None and not _is_folder(cover):
            cover = read_cover(cover) if isinstance(cover, str | os.PathLike) else cover
            options[name] = as_cover(cover, np.shape(cover)[:2], name)
    if not _is_folder(options.get("mask")) and (mask := as_mask(options.get("mask"))) is not None:
        options["mask"] = boolean_mask(mask, np.shape(mask)[:2])
    return options
