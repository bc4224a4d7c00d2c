"""Keep every block in an actor on some worker, and put a question to all of them."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from distributed import Actor, wait

from cobblers.distributed.boosting.blocks import LazyBlock
from cobblers.distributed.boosting.messages import Count, Reply, Request, Round
from cobblers.distributed.boosting.shard import Brief, Shard
from cobblers.distributed.cluster import Worker, live_workers

_SECONDS_BETWEEN_CHECKS, _SECONDS_FOR_A_RESTART = 0.5, 15.0
_MOST_REBUILDS = 4  # for one request


@dataclass(eq=False)
class _Post:
    address: str
    blocks: list[LazyBlock]
    future: Any
    actor: Any = None


class Crew:
    """Actors die with their worker. Their blocks are then coded again, and the rounds replayed."""

    def __init__(self, client: Any, brief: Brief, blocks: list[LazyBlock], row_bytes: int) -> None:
        self._client, self._brief, self._homeless = client, brief, blocks
        self._posts: list[_Post] = []
        self._past: list[Round] = []
        self._n_bytes, self._n_workers = row_bytes * sum(block.n_rows for block in blocks), 0

    def ask(self, count: Count | None, latest: Round | None = None) -> Reply:
        """Add the latest round, then count, in one round trip."""
        self._past += [latest] if latest else []
        request, replies = Request(len(self._past), latest, count), list[Reply]()
        waiting = list(self._posts)
        with self._client.as_current():  # an actor's handle looks its client up
            for _ in range(_MOST_REBUILDS + 1):
                waiting += self._settle()
                calls = {}
                for post in waiting:
                    if (call := self._call(post, request)) is None:
                        self._dismiss(post)
                    else:
                        calls[post] = call
                replies += self._collect(calls)
                if not self._homeless:
                    return Reply.total(replies)
                waiting = []
        raise ConnectionError(
            f"Workers were lost {_MOST_REBUILDS + 1} times in a row. If their logs show that they "
            "ran out of memory, add workers or use smaller partitions."
        )

    def close(self) -> None:
        if self._client.status == "running":
            self._client.cancel([post.future for post in self._posts])
        self._posts = []

    def _settle(self) -> list[_Post]:
        """Give the homeless blocks to the workers that have the fewest rows for their threads."""
        if not self._homeless:
            return []
        client, workers, loads = self._client, self._find_room(), Counter[str]()
        for post in self._posts:
            loads[post.address] += sum(block.n_rows for block in post.blocks)
        shares: dict[str, list[int]] = {}
        for place, block in enumerate(self._homeless):
            address = min(workers, key=lambda name: loads[name] / workers[name].n_threads)
            loads[address] += block.n_rows
            shares.setdefault(address, []).append(place)
        coded, posts = client.compute([lazy.block for lazy in self._homeless]), []
        for address, places in shares.items():
            arguments = (self._brief, _Past(self._past), workers[address].n_threads)
            future = client.submit(
                Shard,
                *arguments,
                *(coded[place] for place in places),
                actor=True,
                workers=[address],
                pure=False,
            )
            posts.append(_Post(address, [self._homeless[place] for place in places], future))
        self._homeless, self._posts = [], self._posts + posts
        return posts

    def _find_room(self) -> dict[str, Worker]:
        """An actor's memory cannot be spilled, so a worker that ran short would be killed."""
        if self._n_workers:  # one that restarts is worth the wait, or it would idle from then on
            with suppress(TimeoutError):
                self._client.wait_for_workers(self._n_workers, timeout=_SECONDS_FOR_A_RESTART)
        workers = live_workers(self._client)
        self._n_workers = len(workers)
        n_threads = sum(worker.n_threads for worker in workers.values())
        room = n_threads * min(worker.room / worker.n_threads for worker in workers.values())
        if self._n_bytes > room:
            raise ValueError(
                f"Boosting these rows takes about {self._n_bytes / 2**20:,.0f} MiB, and the "
                f"workers have room for {room / 2**20:,.0f} MiB. Add workers or memory."
            )
        return workers

    def _call(self, post: _Post, request: Request) -> Any:
        while post.actor is None:
            try:
                wait(post.future, _SECONDS_BETWEEN_CHECKS)
            except TimeoutError:
                if self._lost_among([post]):
                    return None
                continue
            if post.future.status == "error":
                if self._lost_among([post]):
                    return None
                post.future.result()
            post.actor = Actor(Shard, post.address, post.future.key)
        try:
            return post.actor.answer(request)
        except RuntimeError:  # Dask has heard of the loss
            return None

    def _collect(self, calls: dict[_Post, Any]) -> Iterator[Reply]:
        """The replies of those that live. A call to a dead worker may never end."""
        while calls:
            for post, outcome in self._client.sync(_outcomes, calls).items():
                del calls[post]
                if isinstance(outcome, Reply):
                    yield outcome
                elif isinstance(outcome, OSError) or self._lost_among([post]):
                    self._dismiss(post)
                else:
                    raise outcome
            for post in self._lost_among(list(calls)) if calls else ():
                del calls[post]
                self._dismiss(post)

    def _lost_among(self, posts: list[_Post]) -> list[_Post]:
        if self._client.status != "running":
            raise ConnectionError("The connection to the Dask scheduler was lost.")
        live = self._client.nthreads()
        return [post for post in posts if post.address not in live]

    def _dismiss(self, post: _Post) -> None:
        self._client.cancel([post.future])
        self._posts.remove(post)
        self._homeless += post.blocks


class _Past(list[Round]):
    """A list that Dask does not search for futures."""


async def _outcomes(calls: dict[_Post, Any]) -> dict[_Post, Any]:
    """The results or errors that come before the next check is due."""
    tasks = {asyncio.ensure_future(call): post for post, call in calls.items()}
    done, pending = await asyncio.wait(tasks, timeout=_SECONDS_BETWEEN_CHECKS)
    for task in pending:
        task.cancel()  # only the waiting, and not the call
    return {tasks[task]: task.exception() or task.result() for task in done}
