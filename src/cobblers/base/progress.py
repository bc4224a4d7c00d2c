"""The progress bar behind `verbose`, and deadlines, which are checked whenever a fit reports."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from math import inf
from time import perf_counter

_deadline = ContextVar("deadline", default=inf)


class DeadlineError(Exception):
    """A fit was abandoned because its time ran out."""


@contextmanager
def deadline(end: float) -> Iterator[None]:
    """Abandon this thread's fits once `perf_counter` passes `end`."""
    token = _deadline.set(end)
    try:
        check_deadline()
        yield
    finally:
        _deadline.reset(token)


def check_deadline(_: int = 0) -> None:
    if perf_counter() > _deadline.get():
        raise DeadlineError


@contextmanager
def progress(label: str, total: int | None, shown: bool) -> Iterator[Callable[[int], None]]:
    """Yield a function that takes the number of steps done so far."""
    if not shown:
        yield check_deadline
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console, start = Console(stderr=True), perf_counter()
    if not (console.is_terminal or console.is_jupyter):  # a log gets a line, once it is done
        steps = [0]
        yield steps.append
        seconds = perf_counter() - start
        print(f"{label}: {max(steps)}/{total or '?'} in {seconds:.1f} s", file=sys.stderr)
        return
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, redirect_stdout=False) as bar:
        task = bar.add_task(label, total=total)
        yield lambda done: bar.update(task, completed=done)
