"""How boosting scales over Dask workers on this machine, and what more machines should give.

python benchmarks/dask_scaling.py            one worker process against two
python benchmarks/dask_scaling.py memory     a table of three times a worker's memory limit
python benchmarks/dask_scaling.py flights    scores on partitions that are sorted by class
"""

import argparse
import os
import resource
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import pairwise
from time import perf_counter, process_time
from typing import Any
from unittest.mock import patch

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
from distributed import Client, LocalCluster
from distributed.protocol import dumps, to_serialize
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

from cobblers import (
    AdaBoostClassifier,
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    LogitBoostClassifier,
    RandomForestClassifier,
)
from cobblers.distributed import fit, predict
from cobblers.distributed.boosting.actor_pool import ActorPool
from cobblers.distributed.boosting.messages import Request

N_FEATURES, PARTITION_ROWS = 28, 125_000
LINK_BYTES_PER_SECOND, LINK_LATENCY = 1.25e9, 0.0005  # assumed: 10 Gbit/s, there and back


@contextmanager
def local_cluster(n_workers: int, memory_limit: int = 2**32) -> Iterator[Client]:
    with (
        LocalCluster(
            n_workers=n_workers,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            protocol="tcp://",
            dashboard_address="127.0.0.1:0",
            worker_dashboard_address="127.0.0.1:0",
            memory_limit=memory_limit,
        ) as cluster,
        Client(cluster, direct_to_workers=True) as client,
    ):
        yield client


def synthetic(n_rows: int, seed: int = 0) -> tuple[da.Array, da.Array]:
    """Made on the workers, a partition at a time, whenever it is read."""
    chunks = (min(PARTITION_ROWS, n_rows // 2), N_FEATURES)
    X = da.random.default_rng(seed).random((n_rows, N_FEATURES), chunks=chunks)
    return X, X[:, :6].sum(axis=1) + X[:, 6] * X[:, 7] > 3.25


@dataclass
class Trips:
    """A fit's round trips, from the end of the first round on."""

    started: float = 0.0
    driver_started: float = 0.0
    seconds: float = 0.0
    driver_seconds: float = 0.0  # of processor time, which includes the scheduler's
    worker_seconds: float = 0.0
    messages: list[tuple[Any, Any]] = field(default_factory=list)

    def bytes_each_way(self) -> list[int]:
        def size(message: Any) -> int:
            return sum(memoryview(frame).nbytes for frame in dumps({"": to_serialize(message)}))

        return [sum(map(size, way)) for way in zip(*self.messages, strict=True)]


def timed_fit(client: Client, estimator: Any, n_rows: int) -> tuple[float, Trips]:
    trips, ask = Trips(), ActorPool.ask

    def watched(pool: ActorPool, count: Any, latest: Any = None) -> Any:
        reply = ask(pool, count, latest)
        if trips.started and count:
            trips.seconds = perf_counter() - trips.started
            trips.driver_seconds = process_time() - trips.driver_started
            trips.worker_seconds += reply.seconds
            trips.messages.append((Request(0, latest, count), reply))
        elif latest and not trips.started:
            trips.started, trips.driver_started = perf_counter(), process_time()
        return reply

    start = perf_counter()
    with patch.object(ActorPool, "ask", watched):
        fit(clone(estimator), *synthetic(n_rows), client=client)
    return perf_counter() - start, trips


def scaling(n_rows: int, n_rounds: int) -> None:
    stumps, n_timed = AdaBoostClassifier(n_estimators=n_rounds), n_rounds - 2
    print(f"{n_rounds} stumps on {n_rows:,} x {N_FEATURES}; {os.cpu_count()} cores; ms for a round")
    print("workers  fit s  round  in workers (sum)  driver and scheduler  round on 2,000 rows")
    fits, rounds, idle = [], [], []
    for n_workers in 1, 2:
        with local_cluster(n_workers) as client:
            timed_fit(client, AdaBoostClassifier(n_estimators=3), 2000)
            small = timed_fit(client, AdaBoostClassifier(n_estimators=202), 2000)[1]
            seconds, trips = timed_fit(client, stumps, n_rows)
        fits.append(seconds)
        rounds.append(trips.seconds / n_timed)
        idle.append(small)
        print(
            f"{n_workers:7}  {seconds:5.1f}  {1e3 * rounds[-1]:5.1f}  "
            f"{1e3 * trips.worker_seconds / n_timed:16.1f}  "
            f"{1e3 * trips.driver_seconds / n_timed:20.1f}  {1e3 * small.seconds / 200:19.2f}"
        )
    print(f"Two against one: {fits[0] / fits[1]:.2f}x a fit, {rounds[0] / rounds[1]:.2f}x a round")
    sent, received = (size / n_timed for size in trips.bytes_each_way())
    print(f"Bytes in a round, for each worker: {sent:,.0f} to it and {received:,.0f} from it")

    # All of the driver's time is charged to each worker, though a part of it is fixed.
    work = trips.worker_seconds / n_timed / n_rows
    per_worker = idle[1].driver_seconds / 200 / 2 + (sent + received) / LINK_BYTES_PER_SECOND
    fixed = idle[0].seconds / 200 + LINK_LATENCY
    print(
        f"\nEstimate for machines of one core: a round takes {1e9 * work:.1f} ns x rows / machines "
        f"+ {1e3 * fixed:.1f} ms + {1e3 * per_worker:.2f} ms x machines"
    )
    for rows in n_rows, 100 * n_rows:
        times = {n: work * rows / n + fixed + per_worker * n for n in (1, 10, 100)}
        cells = (f"{n}: {1e3 * took:,.0f} ms ({times[1] / took:.1f}x)" for n, took in times.items())
        print(f"{rows:>13,} rows   " + "   ".join(cells))


def peak_mebibytes() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit >> 20


def memory(limit: int) -> None:
    n_rows = -(-3 * limit // (8 * N_FEATURES * PARTITION_ROWS)) * PARTITION_ROWS
    (X, y), (X_new, y_new) = synthetic(n_rows), synthetic(n_rows, seed=1)
    print(f"{n_rows:,} rows, {X.nbytes >> 20:,} MiB; two workers of {limit >> 20:,} MiB each")
    for estimator in (
        AdaBoostClassifier(n_estimators=20),
        RandomForestClassifier(4, min_samples_leaf=100, random_state=0),
    ):
        with local_cluster(2, limit) as client:
            before, start = client.run(os.getpid), perf_counter()
            model = fit(estimator, X, y, client=client)
            fitted = perf_counter()
            accuracy = (predict(model, X_new) == y_new).mean().compute()
            print(
                f"{type(model).__name__}: fit {fitted - start:.0f} s, predict "
                f"{perf_counter() - fitted:.0f} s, accuracy {accuracy:.3f}, bag_rows_ "
                f"{getattr(model, 'bag_rows_', None)}; peak MiB: workers "
                f"{max(client.run(peak_mebibytes).values())}, driver {peak_mebibytes()}; "
                f"workers lost: {len(before.keys() - client.run(os.getpid).keys())}"
            )


def flights() -> None:
    from support.tables import load_tables

    [table] = load_tables(["flights"])
    train, test = table.split(0)
    train = train[np.argsort(table.y[train], kind="stable")]
    rows, X_test = table.frame.assign(y=table.y).iloc[train], table.frame.iloc[test]
    ends = (np.array([0, 0.02, 0.3, 0.3, 0.85, 1]) * len(rows)).astype(int)
    parts = [dask.delayed(rows[start:stop]) for start, stop in pairwise(ends)]
    warnings.filterwarnings("ignore", "Sending large graph")

    def scores(model: Any) -> str:
        auc = roc_auc_score(table.y[test], model.predict_proba(X_test)[:, 1])
        return f"accuracy {model.score(X_test, table.y[test]):.4f}, AUC {auc:.4f}"

    with local_cluster(2) as client:
        for estimator in (
            AdaBoostClassifier(n_estimators=200, random_state=0),
            LogitBoostClassifier(random_state=0),
            GradientBoostingClassifier(random_state=0),
            HistGradientBoostingClassifier(random_state=0),
            RandomForestClassifier(30, min_samples_leaf=5, random_state=0),
        ):
            local = clone(estimator).fit(rows.drop(columns="y"), rows["y"])
            spread = fit(estimator, dd.from_delayed(parts, rows[:0]), "y", client=client)
            print(f"{type(local).__name__}: local {scores(local)}; on Dask {scores(spread)}")
        fit(
            estimator, dd.from_delayed(parts, rows[:0]), "y", client=client, bag_rows=len(rows) // 4
        )
        print(f"The forest with bags of a quarter of the rows: {scores(estimator)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("check", nargs="?", choices=["scaling", "memory", "flights"])
    parser.add_argument("--rows", type=int, default=5_000_000)
    parser.add_argument("--rounds", type=int, default=80)
    parser.add_argument("--limit", type=int, default=1024, help="a worker's memory, in MiB")
    options = parser.parse_args()
    if options.check == "memory":
        memory(options.limit << 20)
    elif options.check == "flights":
        flights()
    else:
        scaling(options.rows, options.rounds)
