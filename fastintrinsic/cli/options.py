"""Options that several commands share."""

import functools
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import fastintrinsic as fi

Command = Callable[..., Any]
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    return lambda command: functools.reduce(lambda inner, option: option(inner), reversed(options), command)


def _hush(context: click.Context, parameter: click.Parameter, quiet: bool) -> bool:
    if quiet:
        logging.getLogger("fastintrinsic").setLevel(logging.ERROR)
    return quiet


def output_folder(default: str) -> Callable[[Command], Command]:
    kind = click.Path(file_okay=False, path_type=Path)
    return click.option(
        "-o", "--output", "directory", type=kind, default=default, show_default=True, help="Folder for the results."
    )


common = together(
    click.option("--overwrite", is_flag=True, help="Replace existing outputs."),
    click.option("--threads", type=click.IntRange(1), help="Threads to use.  [default: all cores]"),
    click.option("-q", "--quiet", is_flag=True, callback=_hush, help="Print only errors."),
)
method = together(
    click.option(
        "--method",
        type=click.Choice(["boosted", "tappen", "retinex"]),
        help="[default: boosted; for delight, with its model of textures]",
    ),
    click.option("--model", type=FILE, help="A model from `fastintrinsic train`, for boosted or tappen."),
    click.option("--light-angle", help='For tappen: degrees (0 is the right, 90 the top) or "auto".  [default: 90]'),
)
picture = together(
    click.option("-m", "--mask", type=FILE, help="A picture that is white where pixels are to be used."),
    click.option(
        "-l", "--linear", flag_value=True, default=None, help="The inputs are linear, whatever their tags say."
    ),
    click.option("--format", type=click.Choice(["png", "tif", "exr", "jpg"]), default="png", show_default=True),
)


def shading(default: str) -> Callable[[Command], Command]:
    return click.option(
        "--shading",
        type=click.Choice(["gray", "color"]),
        default=default,
        show_default=True,
        help="The light's colour.",
    )


def settings(method: str | None, model: Path | None, light_angle: str | None) -> Any:
    """The settings object that the `method` options describe."""
    if light_angle is not None and method != "tappen":
        raise click.UsageError("--light-angle applies only to --method tappen")
    if method == "retinex":
        if model is not None:
            raise click.UsageError("--model does not apply to --method retinex")
        return fi.Retinex()
    if method != "tappen":
        return fi.Boosted(model=model)
    try:
        angle = light_angle if light_angle == "auto" else float(light_angle or 90)
    except ValueError:
        raise click.UsageError(f'--light-angle must be a number or "auto", not {light_angle!r}') from None
    return fi.Tappen(light_angle=angle, model=model)
