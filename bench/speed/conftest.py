import compileall
import tracemalloc

import pytest

from bench.speed.clock import SLOW, best, seconds
from bench.speed.processes import ROOT


@pytest.fixture(scope="session", autouse=True)
def bytecode():
    """As an install has it, and the first release too. Under PYTHONDONTWRITEBYTECODE each process would compile it."""
    compileall.compile_dir(ROOT / "fastintrinsic", quiet=1)


def peak(function):
    from fastintrinsic.kernels.runtime import memory

    memory.spare.clear()  # or blocks from earlier calls would go uncounted
    tracemalloc.start()
    function()
    most = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return most


@pytest.fixture
def race(benchmark):
    """Times `ours` under pytest-benchmark, and in the same test, on one thread and each of its peers."""

    def run(work, size, ours, peers=None, *, threaded=True, traced=True, warm=False, serial=False):
        """`ours` takes `threads=` if it is `threaded`. `traced` is false for another process. A peer may be a time.

        Long work whose kernels are `warm` already is run only once. `serial` peers can use only one thread.
        """
        first = [] if warm else [seconds(ours)]  # this one may compile, so the next decides whether to repeat
        benchmark.pedantic(ours)
        second = benchmark.stats["min"]
        time = min([*first, second, best(ours) if second < SLOW and not warm else second])
        times = {name: best(peer) if callable(peer) else peer for name, peer in (peers or {}).items()}
        fastest = min(times, key=times.get, default=None)
        benchmark.extra_info.update(
            work=work,
            size=size,
            time=time,
            serial=serial,
            one_thread=best(lambda: ours(threads=1)) if threaded else None,
            memory=peak(ours) if traced else None,
            peer=fastest,
            peer_time=times.get(fastest),
            peer_memory=peak(peers[fastest])
            if traced and fastest and callable(peers[fastest]) and times[fastest] < SLOW
            else None,
        )

    return run
