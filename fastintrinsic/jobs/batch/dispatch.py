"""Runs tasks on an executor, so that one which kills its worker takes no other with it."""

import itertools
import uuid
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack
from typing import Any, NamedTuple

PENDING = 512  # tasks handed to an executor at once
Work = Callable[[], Any]


class Failure(NamedTuple):
    reason: str


def dispatch(tasks: Sequence[Work], executor: Executor) -> Generator[tuple[int, Any]]:
    """Each task's index, with its result or a `Failure`, as it finishes.

    When a worker dies or memory runs out, any of the tasks that were under way may be to blame. They are run
    again at the end, one at a time. A pool of processes stays broken, so a new one like it takes over.
    """
    with ExitStack() as stack:
        workers = getattr(executor, "_max_workers", 1)

        def submit(index: int) -> Future[Any]:
            nonlocal executor
            try:
                return executor.submit(_attempt, tasks[index], uuid.uuid4().hex)
            except BrokenProcessPool:
                settings = (getattr(executor, name) for name in ("_mp_context", "_initializer", "_initargs"))
                executor = stack.enter_context(ProcessPoolExecutor(workers, *settings))
                return executor.submit(_attempt, tasks[index], uuid.uuid4().hex)

        suspects = []
        # A pool of processes loses its whole queue with one worker, so it gets a short one.
        pending = 2 * workers if isinstance(executor, ProcessPoolExecutor) else PENDING
        for index, future in _as_finished(submit, range(len(tasks)), pending, stack):
            try:
                result = future.result()
            except Exception:
                suspects.append(index)
            else:
                yield index, result
        for index, future in _as_finished(submit, suspects, 1, stack):
            try:
                result = future.result()
            except Exception as error:
                result = _failure(error)
            yield index, result


def _attempt(task: Work, token: str) -> Any:
    """`token` is new each time, because Dask answers a call that it has seen before from memory."""
    try:
        return task()
    except MemoryError:
        raise
    except Exception as error:
        return _failure(error)


def _failure(error: Exception) -> Failure:
    return Failure(str(error) or type(error).__name__)


def _as_finished(
    submit: Callable[[int], Future[Any]], indices: Iterable[int], pending: int, stack: ExitStack
) -> Iterator[tuple[int, Future[Any]]]:
    waiting = iter(indices)
    running: dict[Future[Any], int] = {}
    stack.callback(lambda: [future.cancel() for future in running])
    while True:
        for index in itertools.islice(waiting, pending - len(running)):
            running[submit(index)] = index
        if not running:
            return
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            yield running.pop(future), future
