"""The command that trains models."""

from pathlib import Path
from typing import Any

import click

import fastintrinsic as fi
from fastintrinsic.cli import options
from fastintrinsic.method_names import DEFAULT_METHOD

_SCENES = {"meshes", "materials", "work", "views", "scenes"}
_APPLIES_TO = {
    "network": _SCENES | {"samples", "model"},
    "boosted": _SCENES,
    "tappen": {"light_angle", "rounds", "fit_compatibility", "figure"},
    "logistic-retinex": {"light_angle"},
}


@click.command()
@click.argument("folder", required=False, type=options.FOLDER)
@click.option("--method", type=click.Choice(list(_APPLIES_TO)), default=DEFAULT_METHOD, show_default=True)
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), help="The model file.  [default: METHOD.json]"
)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--meshes", type=options.FOLDER, help="A folder of meshes to render scenes from.")
@click.option("--materials", type=options.FOLDER, help="A folder of tileable albedo maps for those scenes.")
@click.option(
    "--work",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keeps views and checkpoints, so that a run resumes.  [default with --meshes: OUTPUT.work]",
)
@click.option("--views", type=click.IntRange(1), help="How many views to render.  [default: as shipped]")
@click.option("--scenes", type=click.IntRange(0), help="How many photographs the trees see.  [default: as shipped]")
@click.option(
    "--samples", type=click.IntRange(1), help="network: how many it sees.  [default: few with FOLDER, else a full run]"
)
@click.option("--model", type=options.FILE, help="network: go on from this model.")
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
    """Fine-tune the shipped network on FOLDER, or rebuild a model.

    FOLDER holds your own examples. For network and boosted: ground truth as `evaluate` takes it. For the others:
    shading/ and reflectance/ folders of pictures, which replace the synthetic ones. Rebuilding the network needs
    --meshes, and is better with --materials.
    """
    from fastintrinsic.io.atomic import refuse_existing
    from fastintrinsic.io.write import write_picture

    given = {name: value for name, value in rest.items() if value is not None}
    for name in given.keys() - _APPLIES_TO[method]:
        raise click.UsageError(f"--{name.replace('_', '-')} does not apply to --method {method}")
    if "views" in given and "meshes" not in given:
        raise click.UsageError("--views needs --meshes to render them from")
    output, figure = output or Path(f"{method}.json"), given.pop("figure", None)
    for path in filter(None, (output, figure)):
        refuse_existing(path, overwrite)
        path.parent.mkdir(parents=True, exist_ok=True)
    if "meshes" in given:
        given.setdefault("work", output.with_suffix(".work"))
    model: Any
    if method == "logistic-retinex":
        model = fi.train_logistic_retinex(folder, seed=seed, **given)
    else:
        model = getattr(fi, f"train_{method}")(folder, seed=seed, progress=not quiet, threads=threads, **given)
    model.save(output, overwrite=overwrite)
    if figure:
        write_picture(figure, model.draw(), overwrite)
    if not quiet:
        click.echo(click.format_filename(output))
