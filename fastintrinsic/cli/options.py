"""Options that several commands share."""

import dataclasses
import functools
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

import fastintrinsic as fi
from fastintrinsic.method_names import DEFAULT_METHOD, METHOD_NAMES, method_of_model, settings_class

Command = Callable[..., Any]
FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
MASKS = click.Path(exists=True, path_type=Path)  # a file, or a folder with one for each picture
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
    click.option("--threads", type=click.IntRange(1), help="Threads to use.  [default: all that the host allows]"),
    click.option("-q", "--quiet", is_flag=True, callback=_hush, help="Print only errors."),
)
method = together(
    click.option("--method", type=click.Choice(METHOD_NAMES), help=f"[default: the model's, or {DEFAULT_METHOD}]"),
    click.option("--model", type=FILE, help="A model from `fastintrinsic train`."),
    click.option("--light-angle", help='For tappen: degrees (0 is the right, 90 the top) or "auto".  [default: 90]'),
)
max_pixels = click.option(
    "--max-pixels",
    type=click.IntRange(1),
    help="Estimate the light of larger pictures at this size. More keeps finer shading, and takes longer.",
)
picture = together(
    click.option(
        "--depth", type=click.Choice([8, 16]), help="Bits of a channel.  [default: 16, or float for tif and exr]"
    ),
    click.option(
        "-l", "--linear", flag_value=True, default=None, help="The inputs are linear, whatever their tags say."
    ),
)


def shading(default: str | None = None) -> Callable[[Command], Command]:
    text = "The light's colour." + ("" if default else "  [default: the method's own]")
    return click.option(
        "--shading", type=click.Choice(["gray", "color"]), default=default, show_default=True, help=text
    )


def given(
    method: str | None, model: Path | None, light_angle: str | None, max_pixels: int | None = None, **rest: Any
) -> dict[str, Any]:
    """A command's options as the library's, without those that the user left out: the library has the defaults."""
    if any(value is not None for value in (method, model, light_angle, max_pixels)):
        rest["method"] = settings(method, model, light_angle, max_pixels)
    return {name: value for name, value in rest.items() if value is not None}


def settings(
    method: str | None, model: Path | None, light_angle: str | None = None, max_pixels: int | None = None
) -> Any:
    """The settings object that the `method` options describe. A model alone chooses its method."""
    trained = None if model is None else fi.load_model(model)
    method = method or (DEFAULT_METHOD if trained is None else method_of_model(trained.kind))
    try:
        angle = light_angle if light_angle is None or light_angle == "auto" else float(light_angle)
    except ValueError:
        raise click.UsageError(f'--light-angle must be a number or "auto", not {light_angle!r}') from None
    values = {"model": trained, "light_angle": angle, "max_pixels": max_pixels}
    values = {name: value for name, value in values.items() if value is not None}
    for name in sorted(values.keys() - {field.name for field in dataclasses.fields(settings_class(method))}):
        raise click.UsageError(f"--{name.replace('_', '-')} does not apply to --method {method}")
    return settings_class(method)(**values)
