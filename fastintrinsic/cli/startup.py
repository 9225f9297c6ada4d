"""Gives a second core some of a command's start. These touch the whole process, so the library does none of them."""

import atexit
import gc
import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import click


def runs_shipped_network(arguments: dict[str, Any]) -> bool:
    return arguments["method"] in (None, "network") and arguments["model"] is None


@contextmanager
def starting(threads: int | None, network: bool, inputs: Sequence[Path] = ()) -> Iterator[None]:
    """For a block that imports the library. The command will read `inputs`, and with `network` run the shipped one."""
    collecting, fresh = gc.isenabled(), "numba" not in sys.modules
    gc.disable()  # what is imported lives until the end, so looking for garbage in it is wasted
    try:
        from fastintrinsic.kernels.runtime.threads import thread_count

        # Several files already keep the cores busy.
        if len(inputs) == 1 and thread_count(threads) > 1:
            from fastintrinsic.io.decode import decoding_ahead

            click.get_current_context().with_resource(decoding_ahead(inputs[0].absolute()))
        if network and thread_count(threads) > 1:
            from fastintrinsic.models.load import shipped_model

            shipped_model("network").prepare()
            _share_compiling(click.get_current_context().with_resource(ExitStack()))
        yield
        if fresh:  # otherwise another program is calling, whose objects are not ours to keep
            gc.freeze()
            atexit.register(gc.unfreeze)  # or OpenImageIO would report its objects as leaked
    finally:
        if collecting:
            gc.enable()


def _share_compiling(stack: ExitStack) -> None:
    """If a kernel is not in the cache, have another process compile those that will be needed last.

    Nothing waits for that process: whatever it has not finished in time is compiled here as well.
    """

    def start() -> None:
        stack.callback(gc.set_threshold, *gc.get_threshold())
        gc.set_threshold(10_000)  # the compiler makes millions of objects
        with suppress(OSError):
            command = [sys.executable, "-P", "-m", "fastintrinsic.cli.rehearsal"]
            environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
            nowhere = subprocess.DEVNULL
            child = subprocess.Popen(command, stdin=nowhere, stdout=nowhere, stderr=nowhere, env=environment)
            stack.callback(stack.enter_context(child).kill)

    if sys.executable and not getattr(sys, "frozen", False):
        with suppress(ImportError):  # then there is no cache to share
            from fastintrinsic.kernels.runtime.cache import before_compiling

            before_compiling.append(start)
            stack.callback(before_compiling.remove, start)
