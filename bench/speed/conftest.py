import time
import tracemalloc

import pytest

from fastintrinsic.kernels.runtime import memory

BUDGET = 0.4  # seconds of repeats for each contender


@pytest.fixture
def race(benchmark):
    """Times `ours` under pytest-benchmark, and in the same test, on one thread and each of its peers."""

    def best(function, budget=BUDGET):
        times = []
        while not times or sum(times) < budget or (budget and len(times) < 3 and sum(times) < 1.2):
            start = time.perf_counter()
            function()
            times.append(time.perf_counter() - start)
        return min(times)

    def peak(function):
        memory.spare.clear()
        tracemalloc.start()
        function()
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    def run(work, size, ours, peers=None, *, threaded=True, traced=True):
        """`ours` takes `threads=` if it is `threaded`. `traced` is false for another process. A peer may be a time."""
        first = best(ours, 0)
        first = best(ours, 0) if first < 2 else first
        benchmark.pedantic(ours, rounds=min(200, 2 + int(BUDGET / first)) if traced else 2)
        times = {name: best(peer) if callable(peer) else peer for name, peer in (peers or {}).items()}
        fastest = min(times, key=times.get, default=None)
        benchmark.extra_info.update(
            work=work,
            size=size,
            one_thread=best(lambda: ours(threads=1)) if threaded else None,
            memory=peak(ours) if traced else None,
            peer=fastest,
            peer_time=times.get(fastest),
            peer_memory=peak(peers[fastest])
            if traced and fastest and callable(peers[fastest]) and times[fastest] < 1
            else None,
        )

    return run
