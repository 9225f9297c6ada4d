"""The command that puts the layers back together."""

from pathlib import Path
from typing import Any

import click

from fastintrinsic.cli import options
from fastintrinsic.cli.startup import starting

_LAYER = click.Path(exists=True, path_type=Path)


@click.command()
@click.argument("reflectance", type=_LAYER)
@click.argument("shading", type=_LAYER)
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    required=True,
    help="A picture for two stills. A video file or a folder for two videos or two folders of frames.",
)
@click.option(
    "--gain",
    type=click.FloatRange(0, min_open=True),
    help="What the shading was divided by.  [default: as either layer records it]",
)
@click.option("--depth", type=click.Choice([8, 10, 16]), help="Bits of a channel: 8 or 16, or for a video 8 or 10.")
@options.common
def recombine(reflectance: Path, shading: Path, output: Path, quiet: bool, **rest: Any) -> None:
    """Multiply reflectance and shading back into a picture or a video."""
    with starting(rest["threads"], network=False):
        from fastintrinsic.jobs.recombine import recombine_files

    recombine_files(reflectance, shading, output, progress=not quiet, **rest)
    if not quiet:
        click.echo(click.format_filename(output))
