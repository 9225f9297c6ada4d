import time
import tracemalloc

import pytest

from fastintrinsic.kernels import memory

BUDGET = 0.6  # seconds of repeats for each contender


@pytest.fixture
def race(benchmark):
    """Times `ours` under pytest-benchmark, and in the same test, on one thread and each of its peers."""

    def best(function, budget=BUDGET):
        times = []
        while not times or sum(times) < budget or (budget and len(times) < 3 and sum(times) < 2):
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
        """`ours` takes `threads=` if it is `threaded`. `traced` is false where the work is in another process."""
        ours()
        benchmark.pedantic(ours, rounds=min(200, 3 + int(BUDGET / best(ours, 0))) if traced else 3)
        times = {name: best(peer) for name, peer in (peers or {}).items()}
        fastest = min(times, key=times.get, default=None)
        benchmark.extra_info.update(
            work=work,
            size=size,
            one_thread=best(lambda: ours(threads=1)) if threaded else None,
            memory=peak(ours) if traced else None,
            peer=fastest,
            peer_time=times.get(fastest),
            peer_memory=peak(peers[fastest]) if traced and fastest and times[fastest] < 1.5 else None,
        )

    return run
