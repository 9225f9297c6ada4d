"""Working ahead of a stream's reader."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from fastintrinsic.kernels.runtime.ahead import Once, run_ahead

PATIENCE = 60  # seconds, before a test that would hang fails


def test_a_call_is_made_once_however_many_ask():
    once = Once(itertools.count().__next__)
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(lambda _: once.result(), range(50))) == {0}


def test_the_caller_takes_a_later_job_rather_than_wait():
    both = threading.Barrier(2, timeout=PATIENCE)
    assert sorted(run_ahead(iter([both.wait] * 2), 1)) == [0, 1]


def test_a_job_s_error_comes_in_its_turn():
    results = run_ahead((partial(divmod, 6, k) for k in (1, 2, 0, 3)), 3)
    assert [next(results), next(results)] == [(6, 0), (3, 0)]
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_closing_drops_the_jobs_that_have_not_begun():
    begun, closed, workers = threading.Event(), threading.Event(), []

    def slow():
        workers.append(threading.current_thread())
        begun.set()
        closed.wait(PATIENCE)

    def jobs():
        yield from (int, slow)
        begun.wait(PATIENCE)
        yield from itertools.repeat(slow)

    results = run_ahead(jobs(), 3)
    next(results)
    results.close()
    closed.set()
    workers[0].join(PATIENCE)
    assert len(workers) == 1
    assert not workers[0].is_alive()
