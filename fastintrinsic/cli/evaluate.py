"""The command that scores methods."""

from pathlib import Path
from typing import Any

import click

import fastintrinsic as fi
from fastintrinsic.cli import options


@click.command()
@click.argument("folder", type=options.FOLDER)
@options.output_folder("evaluation")
@click.option(
    "--method",
    "methods",
    multiple=True,
    help='A method to score; repeat for more. "all" takes every one, with each stage of the paper.  '
    "[default: boosted, tappen, retinex, all-shading, all-reflectance]",
)
@click.option("--model", type=options.FILE, help="Also score this model.")
@click.option("--results", type=options.FOLDER, help="Score another program's NAME_reflectance and NAME_shading files.")
@click.option("-l", "--linear", flag_value=True, default=None, help="Those files are linear, whatever their tags say.")
@click.option("--search", is_flag=True, help="Choose thresholds by the MIT benchmark's hold-one-out search.")
@options.common
def evaluate(
    folder: Path,
    directory: Path,
    methods: tuple[str, ...],
    model: Path | None,
    results: Path | None,
    linear: bool | None,
    search: bool,
    overwrite: bool,
    threads: int | None,
    quiet: bool,
) -> None:
    """Score methods on MIT objects, albedo and shading pairs, or IIW photos."""
    from fastintrinsic.io.atomic import refuse_existing
    from fastintrinsic.jobs.evaluate import DEFAULT_METHODS, NAMES
    from fastintrinsic.jobs.report import FILES

    for name in FILES:
        refuse_existing(directory / name, overwrite)
    chosen: list[Any] = list(NAMES if "all" in methods else methods or (() if results or model else DEFAULT_METHODS))
    if model:
        trained = fi.load_model(model)
        chosen.append((fi.Boosted if trained.kind == "boosted" else fi.Tappen)(model=trained))
    report = fi.evaluate(
        folder, chosen, results=results, results_linear=linear, search=search, progress=not quiet, threads=threads
    )
    paths = report.save(directory, overwrite=overwrite)
    if not quiet:
        click.echo(click.format_filename(report.table()))
        click.echo(", ".join(map(click.format_filename, paths)))
