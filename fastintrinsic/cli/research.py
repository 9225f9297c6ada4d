"""Commands that train and score methods."""

from pathlib import Path
from typing import Any

import click

import fastintrinsic as fi
from fastintrinsic.cli import options

_APPLIES_TO = {
    "boosted": {"scenes", "textures"},
    "tappen": {"light_angle", "rounds", "fit_compatibility", "figure"},
    "logistic-retinex": {"light_angle"},
}


@click.command()
@click.argument("folder", required=False, type=options.FOLDER)
@click.option("--method", type=click.Choice(list(_APPLIES_TO)), default="boosted", show_default=True)
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="The model file.  [default: METHOD.json]"
)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--scenes", type=click.IntRange(0), help="boosted: how many scenes to generate.  [default: as shipped]")
@click.option("--textures", flag_value=True, default=None, help="boosted: train the model that `delight` uses.")
@click.option("--light-angle", type=float, help="tappen: where the light in FOLDER comes from.  [default: 90]")
@click.option("--rounds", type=click.IntRange(1), help="tappen: how many stumps.  [default: 10]")
@click.option("--fit-compatibility", flag_value=True, default=None, help="tappen: refit a, b and c.")
@click.option(
    "--figure", type=click.Path(dir_okay=False, path_type=Path), help="tappen: draw the filters in this PNG file."
)
@options.common
def train(
    folder: Path | None,
    method: str,
    output: Path | None,
    seed: int,
    overwrite: bool,
    threads: int | None,
    quiet: bool,
    **rest: Any,
) -> None:
    """Train a model. With no options, this rebuilds the shipped one.

    FOLDER holds your own examples. For boosted: ground truth as `evaluate` takes it, added to the generated
    scenes. For the others: shading/ and reflectance/ folders of pictures, which replace the synthetic ones.
    """
    from fastintrinsic.io.atomic import refuse_existing
    from fastintrinsic.io.write import write_picture

    given = {name: value for name, value in rest.items() if value is not None}
    for name in given.keys() - _APPLIES_TO[method]:
        raise click.UsageError(f"--{name.replace('_', '-')} does not apply to --method {method}")
    output, figure = output or Path(f"{method}.json"), given.pop("figure", None)
    for path in filter(None, (output, figure)):
        refuse_existing(path, overwrite)
        path.parent.mkdir(parents=True, exist_ok=True)
    model: Any
    if method == "logistic-retinex":
        model = fi.train_logistic_retinex(folder, seed=seed, **given)
    else:
        model = (fi.train_boosted if method == "boosted" else fi.train_tappen)(
            folder, seed=seed, progress=not quiet, threads=threads, **given
        )
    model.save(output, overwrite=overwrite)
    if figure:
        write_picture(figure, model.draw(), overwrite)
    if not quiet:
        click.echo(click.format_filename(output))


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
