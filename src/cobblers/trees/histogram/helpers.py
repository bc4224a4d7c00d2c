"""The threads that wait inside a kernel for the histogram grower's tasks."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any

from cobblers.base.threads import Item, Result, start_thread
from cobblers.kernels.histogram.grow import help_leader, next_call, post_calls
from cobblers.kernels.histogram.task_board import IS_ACTIVE
from cobblers.kernels.histogram.workspace import Workspace


class Helpers:
    """Inside `with`, they all wait for tasks. They leave soon after its end."""

    def __init__(self, work: Workspace) -> None:
        self._work, self._n_threads = work, work.settings.n_threads
        self._running: list[Future[None] | None] = [None] * (self._n_threads - 1)
        self._call: Callable[[int], None] | None = None
        self._error: BaseException | None = None

    def __enter__(self) -> None:
        try:
            self._work.board[IS_ACTIVE] = 1
            for place, helper in enumerate(self._running):
                if helper is None or helper.done():
                    self._running[place] = start_thread(self._help, place + 1)
        except BaseException:  # or those that have started would wait for ever
            self.__exit__()
            raise

    def __exit__(self, *_: Any) -> None:
        self._work.board[IS_ACTIVE] = 0

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """As `map_threads`, but no thread has to wake, and each takes its usual share of rows."""
        n_tasks = min(self._n_threads, len(items))
        results: list[list[Result]] = [[] for _ in range(n_tasks)]

        def call(task: int) -> None:
            share = items[task * len(items) // n_tasks : (task + 1) * len(items) // n_tasks]
            results[task] = [function(item) for item in share]

        self._call = call
        with self:
            task = post_calls(self._work, n_tasks)
            while task >= 0:
                call(task)
                task = next_call(self._work.board, n_tasks)
        self._call = None
        if self._error:
            raise self._error
        return [result for share in results for result in share]

    def _help(self, thread: int) -> None:
        task = help_leader(self._work, thread, False)
        while task >= 0:
            assert self._call
            try:
                self._call(task)
            except BaseException as error:  # the leader is waiting, and will raise it
                self._error = error
            task = help_leader(self._work, thread, True)
