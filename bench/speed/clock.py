"""How a time is taken."""

import time

BUDGET = 0.25  # seconds of repeats for each contender
SLOW = 3 * BUDGET  # work that takes longer is not repeated


def seconds(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def best(function):
    """The best of the runs that fit in BUDGET, and of three if they fit in SLOW."""
    times = [seconds(function)]
    while sum(times) < (SLOW if len(times) < 3 else BUDGET):
        times.append(seconds(function))
    return min(times)
