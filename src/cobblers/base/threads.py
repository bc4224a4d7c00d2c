"""Run work that releases the GIL on ordinary threads."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import TypeVar

_MOST_THREADS = 512

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def _pool() -> ThreadPoolExecutor:
    """Threads start when first needed and then wait: waking one is quicker than starting one."""
    return ThreadPoolExecutor(_MOST_THREADS, "cobblers")


if hasattr(os, "register_at_fork"):  # a child has none of its parent's threads
    os.register_at_fork(after_in_child=_pool.cache_clear)


def default_threads() -> int:
    """One for each physical core, or OMP_NUM_THREADS, which joblib sets in its workers."""
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return int(limit) if limit.isdecimal() and int(limit) else _physical_cores()


@cache
def _physical_cores() -> int:
    from joblib import cpu_count  # slow to import, and quick prediction has no need of it

    return int(cpu_count(only_physical_cores=True))


def map_threads(
    function: Callable[[Item], Result], items: Sequence[Item], n_threads: int
) -> list[Result]:
    """The results, in order. After an error or Ctrl-C, no further item is started.

    The calling thread works too, so that this pays even for jobs of a millisecond.
    """
    n_workers = min(n_threads, len(items)) - 1
    if n_workers < 1:
        return [function(item) for item in items]
    results: dict[int, Result] = {}
    places, stopped = iter(range(len(items))), False

    def work() -> None:
        nonlocal stopped
        try:
            for place in places:
                results[place] = function(items[place])
                if stopped:
                    break
        finally:
            stopped = True

    workers = [_pool().submit(work) for _ in range(n_workers)]
    try:
        work()
        # A worker that has not started is cancelled, so nested calls cannot block each other.
        for worker in workers:
            if not worker.cancel():
                _await(worker)
    finally:
        stopped = True
    return [results[place] for place in range(len(items))]


def start_thread(function: Callable[..., Result], *arguments: object) -> Future[Result]:
    return _pool().submit(function, *arguments)


def interruptibly(function: Callable[[], Result], is_long: bool) -> Result:
    """Call compiled code. A long call runs on another thread, so that Ctrl-C can abandon it."""
    if not is_long or threading.current_thread() is not threading.main_thread():
        return function()
    outcome: Future[Result] = Future()

    def work() -> None:
        try:
            outcome.set_result(function())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    return _await(outcome)


def _await(outcome: Future[Result]) -> Result:
    """Wait in short steps, since Polars' signal handler keeps Ctrl-C from ending a long wait."""
    while not outcome.done():
        with suppress(TimeoutError):
            outcome.exception(0.1)
    return outcome.result()


def slices(length: int, size: int) -> list[slice]:
    size = max(size, 1)
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
