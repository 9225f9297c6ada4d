"""Commands that turn pictures into pictures."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

import fastintrinsic as fi
from fastintrinsic.cli import options
from fastintrinsic.cli.startup import runs_shipped_network, starting

_batch = options.together(
    click.argument("inputs", nargs=-1, required=True, type=click.Path(path_type=Path)),
    options.output_folder("."),
    options.method,
    options.max_pixels,
    options.shading(),
    options.picture,
    click.option("-m", "--mask", type=options.MASKS, help="White where pixels are to be used: a picture, or a folder."),
    click.option("--card", type=options.MASKS, help="A mask of a grey card, which sets scale and white; or a folder."),
    click.option("--card-reflectance", type=float, help="The card's linear reflectance.  [default: 0.18]"),
    click.option("--shared-scale", is_flag=True, help="The inputs have one exposure and light: give them one scale."),
    click.option("--tileable", flag_value=True, default=None, help="The inputs tile, and so must the results."),
    click.option("--same-material", type=options.FILE, help="Strokes, one colour for each material."),
    click.option("--same-light", type=options.FILE, help="Strokes, one colour for each evenly lit area."),
    click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
    options.common,
)


def _format(*names: str) -> Callable[[options.Command], options.Command]:
    return click.option("--format", type=click.Choice(names), help="[default: png, or a float format for float input]")


@click.command()
@options.output_folder("demo")
@options.common
def demo(directory: Path, overwrite: bool, threads: int | None, quiet: bool) -> None:
    """Render a scene, decompose it, and write the layers and a preview."""
    with starting(threads, network=True):
        from fastintrinsic.jobs.demo import run_demo

    for path in run_demo(directory, overwrite, threads):
        if not quiet:
            click.echo(click.format_filename(path))


@click.command()
@_batch
@_format("png", "tif", "exr", "jpg", "psd")
def decompose(**arguments: Any) -> None:
    """Write STEM_reflectance and STEM_shading for files and folders.

    Without --overwrite, outputs that are up to date are skipped.
    """
    _run_batch("decompose_files", **arguments)


@click.command()
@_batch
@_format("png", "tif", "exr", "jpg")
@click.option("--strength", type=click.FloatRange(0, 1), help="0 leaves the input as it is.  [default: 1]")
@click.option("--region", type=options.MASKS, help="A mask that loosely covers a shadow to remove; or a folder.")
@click.option("--page", flag_value=True, default=None, help="Make paper white, and keep ink and pictures.")
def delight(**arguments: Any) -> None:
    """Take the light out of textures, pages or one region, writing STEM_delit."""
    _run_batch("delight_files", **arguments)


@contextmanager
def _executor(scheduler: str | None) -> Iterator[Any]:
    if scheduler is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError as error:
        raise ImportError('--scheduler needs Dask: install the "dask" extra') from error
    with Client(scheduler, set_as_default=False) as client:
        yield client.get_executor()


def _run_batch(
    name: str,
    inputs: tuple[Path, ...],
    directory: Path,
    same_material: Path | None,
    same_light: Path | None,
    scheduler: str | None,
    quiet: bool,
    **rest: Any,
) -> None:
    local = scheduler is None
    with starting(rest["threads"], local and runs_shipped_network(rest), inputs if local else ()):
        from fastintrinsic.io.write import read_record

        function = getattr(fi, name)

    given = options.given(hints=fi.Hints(same_material, same_light) if same_material or same_light else None, **rest)
    with _executor(scheduler) as executor:
        outcomes = function(inputs, directory, executor=executor, progress=not quiet, **given)
    failures = [outcome for outcome in outcomes if outcome.error]
    for outcome in outcomes:
        if outcome.outputs and not quiet:
            gain = (read_record(outcome.outputs[-1]) or {}).get("gain", 1)
            click.echo(
                ", ".join(map(click.format_filename, outcome.outputs)) + (f" (gain {gain:.6g})" if gain != 1 else "")
            )
    for source, _, error in failures:
        click.echo(click.format_filename(f"{source}: {error.removeprefix(f'{source.absolute()}: ')}"), err=True)
    if failures:
        click.echo(f"{len(failures)} of {len(outcomes)} inputs failed", err=True)
        sys.exit(1)
