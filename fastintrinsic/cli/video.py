"""The command that decomposes a video."""

from pathlib import Path
from typing import Any

import click

from fastintrinsic.cli import options


@click.command()
@click.argument("source", type=click.Path(exists=True, path_type=Path))
@options.output_folder(".")
@options.method
@options.shading("gray")
@click.option("-m", "--mask", type=options.FILE, help="A picture that is white where pixels are to be used.")
@click.option("-l", "--linear", flag_value=True, default=None, help="The frames are linear, whatever their tags say.")
@click.option(
    "--format",
    type=click.Choice(["mp4", "mkv", "mov", "png", "tif", "exr", "jpg"]),
    help="A video format, or a picture format for folders of frames.  [default: mp4 for a video, png for a folder]",
)
@click.option(
    "--fps", type=click.FloatRange(0, min_open=True), help="Frame rate of the output.  [default: the input's, or 24]"
)
@options.common
def video(
    source: Path,
    directory: Path,
    method: str | None,
    model: Path | None,
    light_angle: str | None,
    quiet: bool,
    **rest: Any,
) -> None:
    """Decompose a video file or a folder of frames, steadily."""
    from fastintrinsic.jobs.video_files import decompose_video_file

    saved = decompose_video_file(
        source, directory, method=options.settings(method, model, light_angle), progress=not quiet, **rest
    )
    if not quiet:
        click.echo(f"{', '.join(map(click.format_filename, saved.paths))} (gain {saved.gain:.6g})")
