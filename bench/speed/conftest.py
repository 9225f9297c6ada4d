import tracemalloc

import pytest

from bench.speed.clock import BUDGET, best, seconds

SLOW = 1.0  # seconds. Work that takes longer is run twice, and a peer that does is not traced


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

    def run(work, size, ours, peers=None, *, threaded=True, traced=True, warm=False):
        """`ours` takes `threads=` if it is `threaded`. `traced` is false for another process. A peer may be a time.

        Long work whose kernels are `warm` already is run only once.
        """
        first = None if warm else seconds(ours)
        first = min(first, seconds(ours)) if first and first < SLOW else first
        benchmark.pedantic(ours, rounds=min(200, 1 + int(BUDGET / first)) if first else 1)
        times = {name: best(peer) if callable(peer) else peer for name, peer in (peers or {}).items()}
        fastest = min(times, key=times.get, default=None)
        benchmark.extra_info.update(
            work=work,
            size=size,
            first=first,
            one_thread=best(lambda: ours(threads=1)) if threaded else None,
            memory=peak(ours) if traced else None,
            peer=fastest,
            peer_time=times.get(fastest),
            peer_memory=peak(peers[fastest])
            if traced and fastest and callable(peers[fastest]) and times[fastest] < SLOW
            else None,
        )

    return run
