"""Keep every block in an actor on some worker, and send requests to all of them."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from distributed import Actor, wait

from cobblers.distributed.boosting.blocks import LazyBlock
from cobblers.distributed.boosting.messages import HistogramRequest, Reply, Request, RoundUpdate
from cobblers.distributed.boosting.shard import FitConfig, Shard
from cobblers.distributed.cluster import Worker, live_workers

_SECONDS_BETWEEN_CHECKS, _SECONDS_FOR_A_RESTART = 0.5, 15.0
_MOST_REBUILDS = 4  # for one request


@dataclass(eq=False)
class _ShardHandle:
    address: str
    blocks: list[LazyBlock]
    future: Any
    actor: Any = None


class ActorPool:
    """Actors die with their worker. Their blocks are then coded again, and the rounds replayed."""

    def __init__(
        self, client: Any, config: FitConfig, blocks: list[LazyBlock], row_bytes: int
    ) -> None:
        self._client, self._config, self._unassigned = client, config, blocks
        self._shards: list[_ShardHandle] = []
        self._past: list[RoundUpdate] = []
        self._n_bytes, self._n_workers = row_bytes * sum(block.n_rows for block in blocks), 0

    def ask(self, count: HistogramRequest | None, latest: RoundUpdate | None = None) -> Reply:
        """Add the latest round, then count, in one round trip."""
        self._past += [latest] if latest else []
        request, replies = Request(len(self._past), latest, count), list[Reply]()
        waiting = list(self._shards)
        with self._client.as_current():  # an actor's handle looks its client up
            for _ in range(_MOST_REBUILDS + 1):
                waiting += self._assign_blocks()
                calls = {}
                for shard in waiting:
                    if (call := self._call(shard, request)) is None:
                        self._drop(shard)
                    else:
                        calls[shard] = call
                replies += self._collect(calls)
                if not self._unassigned:
                    return Reply.total(replies)
                waiting = []
        raise ConnectionError(
            f"Workers were lost {_MOST_REBUILDS + 1} times in a row. If their logs show that they "
            "ran out of memory, add workers or use smaller partitions."
        )

    def close(self) -> None:
        if self._client.status == "running":
            self._client.cancel([shard.future for shard in self._shards])
        self._shards = []

    def _assign_blocks(self) -> list[_ShardHandle]:
        """Give the unassigned blocks to the workers that have the fewest rows for their threads."""
        if not self._unassigned:
            return []
        client, workers, loads = self._client, self._workers_with_memory(), Counter[str]()
        for shard in self._shards:
            loads[shard.address] += sum(block.n_rows for block in shard.blocks)
        shares: dict[str, list[int]] = {}
        for place, block in enumerate(self._unassigned):
            address = min(workers, key=lambda name: loads[name] / workers[name].n_threads)
            loads[address] += block.n_rows
            shares.setdefault(address, []).append(place)
        coded, shards = client.compute([lazy.block for lazy in self._unassigned]), []
        for address, places in shares.items():
            arguments = (self._config, _OpaqueRounds(self._past), workers[address].n_threads)
            future = client.submit(
                Shard,
                *arguments,
                *(coded[place] for place in places),
                actor=True,
                workers=[address],
                pure=False,
            )
            shards.append(
                _ShardHandle(address, [self._unassigned[place] for place in places], future)
            )
        self._unassigned, self._shards = [], self._shards + shards
        return shards

    def _workers_with_memory(self) -> dict[str, Worker]:
        """An actor's memory cannot be spilled, so a worker that ran short would be killed."""
        if self._n_workers:  # wait for a restarting worker, which would otherwise get no rows
            with suppress(TimeoutError):
                self._client.wait_for_workers(self._n_workers, timeout=_SECONDS_FOR_A_RESTART)
        workers = live_workers(self._client)
        self._n_workers = len(workers)
        n_threads = sum(worker.n_threads for worker in workers.values())
        available = n_threads * min(
            worker.usable_bytes / worker.n_threads for worker in workers.values()
        )
        if self._n_bytes > available:
            raise ValueError(
                f"Boosting these rows takes about {self._n_bytes / 2**20:,.0f} MiB, and the "
                f"workers have room for {available / 2**20:,.0f} MiB. Add workers or memory."
            )
        return workers

    def _call(self, shard: _ShardHandle, request: Request) -> Any:
        while shard.actor is None:
            try:
                wait(shard.future, _SECONDS_BETWEEN_CHECKS)
            except TimeoutError:
                if self._lost_among([shard]):
                    return None
                continue
            if shard.future.status == "error":
                if self._lost_among([shard]):
                    return None
                shard.future.result()
            shard.actor = Actor(Shard, shard.address, shard.future.key)
        try:
            return shard.actor.answer(request)
        except RuntimeError:  # Dask has heard of the loss
            return None

    def _collect(self, calls: dict[_ShardHandle, Any]) -> Iterator[Reply]:
        """The replies of the workers that are alive. A call to a dead worker may never end."""
        while calls:
            for shard, outcome in self._client.sync(_outcomes, calls).items():
                del calls[shard]
                if isinstance(outcome, Reply):
                    yield outcome
                elif isinstance(outcome, OSError) or self._lost_among([shard]):
                    self._drop(shard)
                else:
                    raise outcome
            for shard in self._lost_among(list(calls)) if calls else ():
                del calls[shard]
                self._drop(shard)

    def _lost_among(self, shards: list[_ShardHandle]) -> list[_ShardHandle]:
        if self._client.status != "running":
            raise ConnectionError("The connection to the Dask scheduler was lost.")
        live = self._client.nthreads()
        return [shard for shard in shards if shard.address not in live]

    def _drop(self, shard: _ShardHandle) -> None:
        self._client.cancel([shard.future])
        self._shards.remove(shard)
        self._unassigned += shard.blocks


class _OpaqueRounds(list[RoundUpdate]):
    """A list that Dask does not search for futures."""


async def _outcomes(calls: dict[_ShardHandle, Any]) -> dict[_ShardHandle, Any]:
    """The results or errors that come before the next check is due."""
    tasks = {asyncio.ensure_future(call): shard for shard, call in calls.items()}
    done, pending = await asyncio.wait(tasks, timeout=_SECONDS_BETWEEN_CHECKS)
    for task in pending:
        task.cancel()  # only the waiting, and not the call
    return {tasks[task]: task.exception() or task.result() for task in done}
