"""Lets a second thread work on the next jobs of a stream, while the caller has the result of this one."""

import os
import threading
import weakref
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from typing import Any

_busy_locks: weakref.WeakSet[Any] = weakref.WeakSet()  # each stream's thread holds one during a job
_forking = threading.local()


class Once[Outcome]:
    """A call that is made by the first thread to come to it."""

    def __init__(self, function: Callable[[], Outcome]) -> None:
        self._waiting = {0: function}  # only one thread can pop it
        self._future: Future[Outcome] = Future()

    def start(self) -> None:
        """Make the call here, unless a thread has begun to. Its errors are kept for `result`."""
        if function := self._waiting.pop(0, None):
            try:
                self._future.set_result(function())
            except BaseException as error:
                self._future.set_exception(error)
                if not isinstance(error, Exception):
                    raise

    def done(self) -> bool:
        return self._future.done()

    def result(self) -> Outcome:
        self.start()
        return self._future.result()


def run_ahead[Outcome](jobs: Iterator[Callable[[], Outcome]], ahead: int) -> Generator[Outcome]:
    """Each job's result, in order. Two of them may run at once, because the caller takes one rather than wait."""
    pending: deque[Once[Outcome]] = deque()
    pool, busy = ThreadPoolExecutor(1), threading.RLock()
    _busy_locks.add(busy)

    def work(job: Once[Outcome]) -> None:
        with busy:
            job.start()

    def oldest() -> Outcome:
        for job in pending:
            if not pending[0].done():
                job.start()
        return pending.popleft().result()

    try:
        while True:
            try:
                pending.append(Once(next(jobs)))
            except Exception as ending:  # a bad input must not cost the good ones before it
                while pending:
                    yield oldest()
                if isinstance(ending, StopIteration):
                    return
                raise
            with suppress(RuntimeError):  # no thread can start while the interpreter exits
                pool.submit(work, pending[-1])
            if len(pending) > ahead:
                yield oldest()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _pause() -> None:
    """A job may hold a lock of Numba's or ONNX Runtime's, which nothing would ever release in a forked child."""
    _forking.held = ExitStack()
    for lock in list(_busy_locks):
        _forking.held.enter_context(lock)


def _resume() -> None:
    _forking.held.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_pause, after_in_parent=_resume, after_in_child=_resume)
