"""Reach a scheduler, and learn what its workers can do."""

import math
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple
from uuid import uuid4

import dask
from distributed import Client

CONNECT_SECONDS = 5
_SECONDS_FOR_A_WORKER = 60
_KEEP_ALIVE_SECONDS = 0.5

# Python and the libraries take this much, and Dask pauses a worker at 80% of its limit.
_IDLE_BYTES, _USABLE_SHARE = 330 * 2**20, 0.7


class Worker(NamedTuple):
    n_threads: int
    usable_bytes: float  # the memory that data may take


def connect(address: str, timeout: float = CONNECT_SECONDS) -> Any:
    """A Dask client of the scheduler at this address.

    If none answers within `timeout` seconds, it raises a `ConnectionError`.
    """
    if not address.strip():  # Dask would start a cluster of its own
        raise ValueError("The scheduler's address is empty. Give one such as tcp://HOST:8786.")
    try:
        return Client(address, timeout=timeout, set_as_default=False)
    except OSError as error:
        raise ConnectionError(
            f"No Dask scheduler answered at {address} within {timeout:g} seconds. "
            "Check the address, and that `dask scheduler` runs there."
        ) from error


@contextmanager
def keep_alive(client: Any) -> Iterator[None]:
    """Submit an empty task now and then, so that a scheduler with `idle-timeout` stays open.

    It counts only tasks as activity, and neither calls to actors nor work on the driver.
    """
    finished = threading.Event()

    def submit_tasks() -> None:
        while not finished.wait(_KEEP_ALIVE_SECONDS) and client.status == "running":
            client.submit(int, key=f"cobblers-keep-alive-{uuid4().hex}")

    thread = threading.Thread(target=submit_tasks, name="cobblers-keep-alive", daemon=True)
    thread.start()
    try:
        yield
    finally:
        finished.set()
        thread.join()


def live_workers(client: Any) -> dict[str, Worker]:
    """By address. If there are none, as while one restarts, wait for the first."""
    while not (workers := client.scheduler_info(n_workers=-1)["workers"]):
        try:
            client.wait_for_workers(1, timeout=_SECONDS_FOR_A_WORKER)
        except TimeoutError as error:
            raise ConnectionError(
                f"The scheduler has had no worker for {_SECONDS_FOR_A_WORKER} seconds."
            ) from error
    return {
        address: Worker(info["nthreads"], _usable_bytes(info["memory_limit"] or math.inf))
        for address, info in sorted(workers.items())
    }


def lazy(function: Callable[..., Any], *arguments: Any) -> Any:
    """A delayed call, whose arguments Dask leaves as they are."""
    return dask.delayed(function)(*(dask.delayed(value, traverse=False) for value in arguments))


def run_each(
    client: Any, function: Callable[..., Any], calls: Iterable[Iterable[Any]]
) -> list[Any]:
    return list(client.compute([lazy(function, *arguments) for arguments in calls], sync=True))


def as_future(client: Any, value: Any) -> Any:
    """Send a value once. Unlike one that is scattered, it outlives the worker that has it."""
    return client.compute(dask.delayed(value, traverse=False))


def _usable_bytes(limit: float) -> float:
    return max(_USABLE_SHARE * limit - _IDLE_BYTES, limit / 10)
