"""The command that decomposes a video."""

from pathlib import Path
from typing import Any

import click

from fastintrinsic.cli import options
from fastintrinsic.cli.startup import runs_shipped_network, starting


@click.command()
@click.argument("source", type=click.Path(exists=True, path_type=Path))
@options.output_folder(".")
@options.method
@options.shading()
@click.option(
    "--max-pixels",
    "working_pixels",
    type=click.IntRange(1),
    help="Estimate the light of larger frames at this size or less.  [default: 640x360, or a little more]",
)
@click.option("-m", "--mask", type=options.FILE, help="A picture that is white where pixels are to be used.")
@click.option("-l", "--linear", flag_value=True, default=None, help="The frames are linear, whatever their tags say.")
@click.option(
    "--format",
    type=click.Choice(["mp4", "mkv", "mov", "png", "tif", "exr", "jpg"]),
    help="A video format, or a picture format for folders of frames.  "
    "[default: mp4 for a video; png for a folder, or a float format for float frames]",
)
@click.option("--depth", type=click.Choice([8, 10, 16]), help="Bits of a channel: 8 or 10, or for frames 8 or 16.")
@click.option(
    "--fps",
    type=click.FloatRange(0, min_open=True),
    help="Play the frames at this rate.  [default: their own times, or 24]",
)
@options.common
def video(source: Path, directory: Path, quiet: bool, **rest: Any) -> None:
    """Decompose a video file or a folder of frames, steadily."""
    with starting(rest["threads"], runs_shipped_network(rest)):
        from fastintrinsic.jobs.video_files import decompose_video_file

    saved = decompose_video_file(source, directory, progress=not quiet, **options.given(**rest))
    if not quiet:
        click.echo(f"{', '.join(map(click.format_filename, saved.paths))} (gain {saved.gain:.6g})")
