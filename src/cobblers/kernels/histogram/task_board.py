"""Share the tasks of one tree among threads that wait inside a kernel.

The leading thread posts a few tasks and starts on them. Helpers claim any that are still open, so
the leader never waits for a helper that is asleep, only for a task that is under way.
"""

import platform
import sys
from typing import TYPE_CHECKING, Any

from llvmlite import ir

from cobblers.kernels.jit import step
from cobblers.kernels.jit.registry import INT32, INT64, operation
from cobblers.kernels.layout import Longs
from cobblers.kernels.scalars import lowest_bit

if TYPE_CHECKING:
    from cobblers.kernels.jit.codegen import Call

MOST_TASKS = 32

# The items of a board: a bit for each open task; how many are unfinished; how many were posted;
# and whether the leader is in a tree, so that more will come.
OPEN, UNFINISHED, N_TASKS, IS_ACTIVE, BOARD_SIZE = 0, 1, 2, 3, 8

_SPINS_PER_YIELD = 256


def _item(call: "Call") -> Any:
    return call.ir.bitcast(call.address(1), INT64.as_pointer())


def _function(call: "Call", name: str, result: Any, *arguments: Any) -> None:
    module, kind = call.ir.module, ir.FunctionType(result, [value.type for value in arguments])
    call.ir.call(module.globals.get(name) or ir.Function(module, kind, name), arguments)


@operation("int64")
def read(call: "Call") -> Any:
    """read(board, item): also makes visible what its writer had written before."""
    return call.ir.load_atomic(_item(call), "acquire", 8)


@operation("none")
def _write(call: "Call") -> None:
    call.ir.store_atomic(call.scalar(2, "int64"), _item(call), "release", 8)


@operation("int64")
def _fetch_and(call: "Call") -> Any:
    return call.ir.atomic_rmw("and", _item(call), call.scalar(2, "int64"), "acq_rel")


@operation("int64")
def _fetch_add(call: "Call") -> Any:
    return call.ir.atomic_rmw("add", _item(call), call.scalar(2, "int64"), "acq_rel")


@operation("none")
def _pause(call: "Call") -> None:
    """On x86, tell the core that this is a wait, so that its other hardware thread can run."""
    if platform.machine().lower() in ("x86_64", "amd64"):
        _function(call, "llvm.x86.sse2.pause", ir.VoidType())


@operation("none")
def _yield_core(call: "Call") -> None:
    _function(call, "SwitchToThread" if sys.platform == "win32" else "sched_yield", INT32)


@step
def spin(n_spins: int) -> int:
    """Wait a moment. With more threads than cores, the awaited one may need this core."""
    _pause()
    if n_spins % _SPINS_PER_YIELD == _SPINS_PER_YIELD - 1:
        _yield_core()
    return n_spins + 1


@step
def claim(board: Longs, thread: int, n_threads: int) -> int:
    """Take an open task, or return -1. A thread prefers the same ones, whose data it has cached."""
    tasks = read(board, OPEN)
    while tasks:
        preferred = tasks & -1 << read(board, N_TASKS) * thread // n_threads
        task = lowest_bit(preferred if preferred else tasks)
        tasks = _fetch_and(board, OPEN, ~(1 << task))
        if tasks >> task & 1:
            return int(task)
    return -1


@step
def finish(board: Longs) -> None:
    _fetch_add(board, UNFINISHED, -1)


@step
def post(board: Longs, n_tasks: int) -> int:
    """Open all tasks but the first, and return that one for the leader."""
    if n_tasks > 1:
        _write(board, N_TASKS, n_tasks)
        _write(board, UNFINISHED, n_tasks)
        _write(board, OPEN, (1 << n_tasks) - 2)
    return 0


@step
def next_task(board: Longs, n_tasks: int) -> int:
    """The leader has done a task. Return its next one, or -1 once every task is done."""
    if n_tasks == 1:
        return -1
    finish(board)
    task, n_spins = claim(board, 0, 1), 0
    while task < 0 and read(board, UNFINISHED):
        n_spins = spin(n_spins)
    return task
