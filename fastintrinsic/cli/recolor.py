"""The command that repaints a region."""

from pathlib import Path
from typing import Any

import click

import fastintrinsic as fi
from fastintrinsic.cli import options


@click.command()
@click.argument("source", metavar="INPUT", type=options.FILE)
@click.option("--region", type=options.FILE, required=True, help="A picture that is white over the object.")
@click.option("--color", required=True, help='"#rrggbb", or R,G,B from 0 to 255, or the file of a texture.')
@click.option("-o", "--output", type=click.Path(dir_okay=False, path_type=Path), required=True, help="The picture.")
@options.method
@options.max_pixels
@options.shading()
@options.picture
@options.common
def recolor(
    source: Path, region: Path, color: str, output: Path, depth: int | None, overwrite: bool, quiet: bool, **rest: Any
) -> None:
    """Give an object another colour or texture, under the same light."""
    from fastintrinsic.io.atomic import refuse_existing

    for given in source, region, Path(color):
        if output.exists() and given.exists() and output.samefile(given):
            raise click.UsageError(f"{output} is also an input; choose another name")
    refuse_existing(output, overwrite)
    codes = color.split(",")
    paint = [int(code) for code in codes] if all(code.strip().isdecimal() for code in codes) and codes[1:] else color
    image = fi.decompose(source, **options.given(**rest)).recolor(region, paint, threads=rest["threads"])
    output.parent.mkdir(parents=True, exist_ok=True)
    fi.write_image(output, image, depth=depth, overwrite=overwrite, threads=rest["threads"])
    if not quiet:
        click.echo(click.format_filename(output))
