"""The command that scores methods."""

from pathlib import Path

import click

import fastintrinsic as fi
from fastintrinsic.cli import options
from fastintrinsic.method_names import METHOD_NAMES


@click.command()
@click.argument("folder", type=options.FOLDER)
@options.output_folder("evaluation")
@click.option(
    "--method",
    "methods",
    multiple=True,
    help='A method to score; repeat for more. "all" takes every one, with each stage of the paper.  '
    f"[default: {', '.join(METHOD_NAMES)}, all-shading, all-reflectance]",
)
@click.option("--model", "models", type=options.FILE, multiple=True, help="Also score this model; repeat for more.")
@click.option("--results", type=options.FOLDER, help="Score another program's NAME_reflectance and NAME_shading files.")
@click.option("-l", "--linear", flag_value=True, default=None, help="Those files are linear, whatever their tags say.")
@click.option("--search", is_flag=True, help="Choose thresholds by the MIT benchmark's hold-one-out search.")
@options.common
def evaluate(
    folder: Path,
    directory: Path,
    methods: tuple[str, ...],
    models: tuple[Path, ...],
    results: Path | None,
    linear: bool | None,
    search: bool,
    overwrite: bool,
    threads: int | None,
    quiet: bool,
) -> None:
    """Score methods against the ground truth in FOLDER."""
    from fastintrinsic.io.atomic import refuse_existing
    from fastintrinsic.jobs.evaluate.entrants import DEFAULT_METHODS, NAMES
    from fastintrinsic.jobs.evaluate.report import FILES

    for name in FILES:
        refuse_existing(directory / name, overwrite)
    names = NAMES if "all" in methods else methods or (() if results or models else DEFAULT_METHODS)
    chosen = [*names, *(options.settings(None, model) for model in models)]
    report = fi.evaluate(
        folder, chosen, results=results, results_linear=linear, search=search, progress=not quiet, threads=threads
    )
    paths = report.save(directory, overwrite=overwrite)
    if not quiet:
        click.echo(click.format_filename(report.table()))
        click.echo(", ".join(map(click.format_filename, paths)))
