"""The command line. It parses and prints; the library loads only once a command runs."""

import atexit
import os
import sys

import click

from fastintrinsic.cli.evaluate import evaluate
from fastintrinsic.cli.pictures import decompose, delight, demo
from fastintrinsic.cli.recolor import recolor
from fastintrinsic.cli.recombine import recombine
from fastintrinsic.cli.train import train
from fastintrinsic.cli.video import video

INTERRUPTED = 130


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> None:
        try:
            super().invoke(ctx)
        except (ValueError, TypeError, OSError, ImportError, MemoryError, ArithmeticError) as error:
            raise click.ClickException(str(error) or type(error).__name__) from error
        except KeyboardInterrupt:
            click.echo("Interrupted. Finished files are kept.", err=True)
            sys.exit(INTERRUPTED)


@click.group(
    cls=_Commands,
    commands=[demo, decompose, delight, recolor, video, recombine, train, evaluate],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="fastintrinsic")
def main() -> None:
    """Split photographs into reflectance (the paint) and shading (the light)."""


def run() -> None:
    """`main` as a process's whole work. It ends without taking its modules apart, which is slow with Numba loaded."""
    status = None

    @atexit.register  # the first to be registered is the last to run
    def leave() -> None:
        if isinstance(status, int):
            try:
                for stream in filter(None, (sys.stdout, sys.stderr)):
                    stream.flush()
            except OSError:  # such as a pipe whose reader has gone
                os._exit(status or 1)
            os._exit(status)

    try:
        main()
    except SystemExit as ending:
        status = ending.code
        raise
