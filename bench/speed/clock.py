"""How a time is taken."""

import time

BUDGET = 0.25  # seconds of repeats for each contender


def seconds(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def best(function):
    """The best of the runs that fit in BUDGET, and of three if they fit in three times that."""
    times = [seconds(function)]
    while sum(times) < (3 * BUDGET if len(times) < 3 else BUDGET):
        times.append(seconds(function))
    return min(times)
