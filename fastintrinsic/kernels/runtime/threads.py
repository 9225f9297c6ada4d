"""The one thread pool that every kernel runs on.

Numba's own `parallel=True` is not safe across `fork` or from several threads. Work that adds up
across rows is cut by the shape of the data, with `bands`, so that results do not depend on the threads.
"""

import functools
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from fastintrinsic.checks import whole_number
from fastintrinsic.kernels.runtime.cores import allowed_cores, default_threads

BAND_PIXELS = 1 << 15  # enough work to hide a call from Python
MAX_BANDS = 64


def thread_count(threads: int | None) -> int:
    """How many threads to use: `threads`, or as many as the host allows."""
    return default_threads() if threads is None else min(whole_number("threads", threads, 1), allowed_cores())


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="fastintrinsic")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def run_together(work: Callable[[int], Any], threads: int, abandon: Callable[[], Any]) -> None:
    """Call `work(0)` here, and `work(1)` and so on on any idle pool threads. The first alone must suffice.

    If this thread fails or is interrupted, `abandon` must make the others return.
    """
    helpers = []
    try:
        with suppress(RuntimeError):  # no thread can start while the interpreter exits
            for member in range(1, threads):
                helpers.append(_pool().submit(work, member))
        work(0)
    except BaseException:
        abandon()
        raise
    finally:
        for started in [helper for helper in helpers if not helper.cancel()]:
            started.result()


def map_threads[Item, Outcome](
    function: Callable[[Item], Outcome], items: Sequence[Item], threads: int
) -> list[Outcome]:
    """`[function(item) for item in items]`, shared among threads.

    Each thread starts on a range of its own, so that neighbouring rows stay in one core's cache from
    call to call, and then helps the others from the far end of theirs.
    """
    count, members = len(items), max(1, min(threads, len(items)))
    outcomes: list[Any] = [None] * count
    waiting = dict.fromkeys(range(count), True)

    def work(member: int) -> None:
        first, last = count * member // members, count * (member + 1) // members
        for index in *range(first, last), *range(first - 1, last - count - 1, -1):
            if waiting.pop(index % count, False):
                outcomes[index] = function(items[index])

    run_together(work, members, waiting.clear)
    return outcomes


def bands(rows: int, columns: int, pixels: int = BAND_PIXELS) -> list[tuple[int, int]]:
    """At most MAX_BANDS ranges of rows, each of at least two rows and about `pixels`."""
    count = max(1, min(rows // 2, rows * columns // pixels, MAX_BANDS))
    count -= count % 2 if count > 1 else 0  # an odd band would leave a core idle at the end
    return [(rows * k // count, rows * (k + 1) // count) for k in range(count)]


def run_bands(function: Callable[..., Any], shape: tuple[int, ...], threads: int, *arguments: Any) -> list[Any]:
    """Call `function(*arguments, start, stop)` on bands of the rows of `shape`, where the cuts change no result.

    Every call from Python passes the GIL between threads, so a small job gets one band for each thread.
    """
    rows, work = shape[0], shape[0] * shape[1] // BAND_PIXELS
    count = max(1, min(rows, work, threads * min(max(work // (16 * threads), 1), 8)))
    if threads == 1 or count == 1:
        return [function(*arguments, 0, rows)]
    return map_threads(
        lambda k: function(*arguments, rows * k // count, rows * (k + 1) // count), range(count), threads
    )
