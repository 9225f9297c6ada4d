"""Lets threads share a sequence of dependent steps inside one kernel, without returning to Python.

Every thread walks all the steps. In each it takes the tasks of its own range, so that rows stay in one
core's cache, and then helps from the far end of the range before. Only running threads hold tasks, so
any number may join at any time, or none but the caller.
"""

import os
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from fastintrinsic.checks import Array
from fastintrinsic.kernels.runtime.jit import helper
from fastintrinsic.kernels.runtime.threads import MAX_BANDS, run_together

Seat = tuple[Array, int, int]  # the shared counters, this thread's number, and how many were asked
_LINE = 8  # counters lie on separate cache lines: finished tasks, then the last step to take each task
_EVERYTHING = 1 << 62  # as every counter, it leaves no task to take and none to wait for
_SPINS = 2000  # before a waiting thread offers its core to others


def run_team(function: Callable[..., None], threads: int, *arguments: Any) -> None:
    """Call the kernel `function(seat, *arguments)` on up to `threads` threads."""
    counters = np.zeros(_LINE * (MAX_BANDS + 1), np.int64)
    run_together(
        lambda member: function((counters, member, threads), *arguments), threads, lambda: counters.fill(_EVERYTHING)
    )


def _counter(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.gep(context.make_array(signature.args[0])(context, builder, values[0]).data, [values[1]])


def _atomic(operation: str) -> Any:
    def define(_: Any, counters: Any, index: Any, value: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return builder.atomic_rmw(operation, _counter(context, builder, signature, values), values[2], "acq_rel")

        return types.int64(counters, types.intp, types.int64), emit

    return intrinsic(define)


_add, _raise_to = _atomic("add"), _atomic("max")


@intrinsic
def _read(_: Any, counters: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load_atomic(_counter(context, builder, signature, values), "acquire", 8)

    return types.int64(counters, types.intp), emit


@intrinsic
def _yield_core(_: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        name = "SwitchToThread" if os.name == "nt" else "sched_yield"
        builder.call(cgutils.get_or_insert_function(builder.module, ir.FunctionType(ir.IntType(32), []), name), [])

    return types.void(), emit


@helper
def next_task(seat: Seat, step: int, count: int, turn: int) -> tuple[int, int]:
    """Take one of a step's `count` tasks, or get -1. Pass `turn=0` first, then the turn that comes back."""
    counters, member, members = seat
    if count == 1:
        return (0 if member == 0 and turn == 0 else -1), 1
    first = count * member // members
    own = count * (member + 1) // members - first
    while turn < count:
        task = first + turn if turn < own else (first + count + own - 1 - turn) % count
        if _raise_to(counters, _LINE * (task + 1), step + 1) <= step:
            return task, turn + 1
        turn = own if turn < own else count
    return -1, turn


@helper
def finish_step(seat: Seat, done: int, everyone: int) -> None:
    """Report `done` tasks, and wait until `everyone` is the number finished since the kernel began."""
    counters, _, _ = seat
    if done:
        _add(counters, 0, done)
    spins = 0
    while _read(counters, 0) < everyone:
        spins += 1
        if spins > _SPINS:
            _yield_core()
