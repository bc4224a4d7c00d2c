"""Bags that are drawn across all partitions of a table that no worker can hold."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import dask
import numpy as np

from cobblers.bagging.class_draws import favours_a_class
from cobblers.bagging.job import BaggingJob
from cobblers.bagging.model import BaggedModel
from cobblers.base.seeds import derive_seed
from cobblers.base.threads import slices
from cobblers.columns.schema import Schema
from cobblers.columns.task import Rows
from cobblers.distributed.cluster import live_workers
from cobblers.distributed.partitions import Partition, join_rows
from cobblers.distributed.summary import DatasetSummary, TargetEncoder
from cobblers.kernels.layout import Floats, Longs

_RARE_SHARE = 0.05  # of a bag, which is set aside for the classes in equal parts
_BAGS_PER_THREAD = 3  # drawn in one pass over the table


@dataclass(frozen=True, eq=False)
class BagPart:
    """A partition's part of a bag."""

    rows: Rows
    counts: Floats
    n_bytes: int

    def __sizeof__(self) -> int:
        """Dask uses this size to decide what to move or spill."""
        return self.n_bytes


@dataclass(frozen=True, eq=False)
class PartitionSampler:
    job: BaggingJob
    encoder: TargetEncoder
    schema: Schema
    row_bytes: float
    corrections: Floats  # weights by class, which make up for drawing a rare one more often

    def draw(self, part: Partition, quotas: Longs, seeds: list[int]) -> list[BagPart]:
        """`quotas` is [bag, class]."""
        rows, pieces = self.encoder.rows(part), []
        labels = rows.y[0] if self.encoder.task.classes else np.zeros(len(rows), np.intp)
        by_class = [np.flatnonzero(labels == label) for label in range(quotas.shape[1])]
        for bag_quotas, seed in zip(quotas, seeds, strict=True):
            random = np.random.default_rng(seed)
            drawn = [
                random.choice(class_rows, quota, bool(self.job.estimator.bootstrap))
                for class_rows, quota in zip(by_class, bag_quotas, strict=True)
            ]
            chosen, counts = np.unique(np.concatenate(drawn), return_counts=True)
            taken = rows.take(chosen)
            taken = replace(taken, weights=taken.weights * self.corrections[labels[chosen]])
            pieces.append(
                BagPart(taken, counts.astype(np.float64), int(self.row_bytes * len(chosen)))
            )
        return pieces

    def grow(self, index: int, pieces: list[BagPart]) -> BaggedModel:
        each = [piece.rows for piece in pieces]
        X, y = join_rows([rows.X for rows in each]), np.hstack([rows.y for rows in each])
        weights = np.concatenate([rows.weights for rows in each])
        counts = np.concatenate([piece.counts for piece in pieces])
        bag = Rows(X, y, weights, np.arange(len(counts)), len(counts))
        return self.job.fit_to_bag(index, bag, counts, self.schema, self.encoder.task)


def grow_on_samples(
    client: Any,
    job: BaggingJob,
    parts: list[Any],
    summary: DatasetSummary,
    most_rows: int,
    report: Callable[[int], None],
) -> tuple[BaggedModel, dict[str, Any]]:
    estimator = job.estimator
    _check_possible(estimator, summary, most_rows)
    size = min(job.bag_size(summary.n_rows), max(most_rows, 1))
    totals = summary.counts.sum(axis=0)
    per_bag = getattr(estimator, "class_weight", None) == "balanced_subsample"
    by_weight = not (per_bag and estimator.bootstrap) and favours_a_class(
        summary.class_weights, totals
    )
    weighted = np.ceil(summary.class_weights / summary.class_weights.sum() * summary.n_rows)
    quotas = class_quotas(weighted.astype(np.int64) if by_weight else totals, size)
    quotas = quotas if estimator.bootstrap else np.minimum(quotas, totals)
    is_skewed = by_weight or _has_rare_class(totals, size)
    corrections = totals / np.maximum(quotas, 1) if is_skewed else np.ones(len(totals))
    row_bytes = summary.n_bytes / sum(summary.sizes) + 32
    sampler = PartitionSampler(job, summary.encoder, summary.schema, row_bytes, corrections)
    shared, grown = dask.delayed(sampler, traverse=False), []
    n_threads = sum(worker.n_threads for worker in live_workers(client).values())
    for wave in slices(estimator.n_estimators, _BAGS_PER_THREAD * n_threads):
        members = range(wave.start, wave.stop)
        seeds = [derive_seed(estimator.random_state, f"bag {member}") for member in members]
        shares = np.stack([spread_quotas(summary.counts, quotas, seed) for seed in seeds], axis=1)
        drawn = {
            place: dask.delayed(PartitionSampler.draw)(
                shared, part, share, [derive_seed(s, place) for s in seeds]
            )
            for place, (part, share) in enumerate(zip(parts, shares, strict=True))
            if share.any()
        }
        tasks = [
            dask.delayed(PartitionSampler.grow)(
                shared,
                member,
                [pieces[bag] for place, pieces in drawn.items() if shares[place, bag].any()],
            )
            for bag, member in enumerate(members)
        ]
        grown += client.compute(tasks, sync=True)
        report(len(grown))
    return BaggedModel.join(grown), {"bag_rows_": int(quotas.sum())}


def class_quotas(totals: Longs, size: int) -> Longs:
    """Each class's rows in a bag: its share, but enough of a rare one to learn it from."""
    least = _least_rows(totals, size)
    spare, rest = max(size - least.sum(), 0), totals - least
    if not _has_rare_class(totals, size):
        least, spare, rest = 0 * least, size, totals
    ends = np.rint(rest.cumsum() * (spare / max(rest.sum(), 1))).astype(np.int64)
    return np.asarray(least + np.diff(ends, prepend=0))


def spread_quotas(counts: Longs, quotas: Longs, seed: int) -> Longs:
    """[partition, class]: shares in proportion to the counts, rounded up or down at random."""
    offsets = np.random.default_rng(seed).integers(np.maximum(counts.sum(axis=0), 1))
    # In Python's integers, which neither round nor overflow.
    ends = (counts.cumsum(axis=0).astype(object) * quotas + offsets) // np.maximum(
        counts.sum(axis=0), 1
    )
    return np.asarray(np.diff(ends, axis=0, prepend=0), np.int64)


def _least_rows(totals: Longs, size: int) -> Longs:
    return np.asarray(totals.clip(max=max(int(_RARE_SHARE * size / len(totals)), 1)))


def _has_rare_class(totals: Longs, size: int) -> bool:
    return bool((totals * (size / totals.sum()) < _least_rows(totals, size)).any())


def _check_possible(estimator: Any, summary: DatasetSummary, most_rows: int) -> None:
    for option, is_used in {
        f"oob_score={estimator.oob_score!r}": bool(estimator.oob_score),
        "n_estimators='auto'": estimator.n_estimators == "auto",
        "balanced_sampling": getattr(estimator, "balanced_sampling", False),
        "keep_targets": getattr(estimator, "keep_targets", False),
        "A y with several outputs": summary.task.n_outputs > 1,
    }.items():
        if is_used:
            raise ValueError(
                f"{option} needs the whole table on each worker, but it has {sum(summary.sizes):,} "
                f"rows and bag_rows, what a worker can hold, is {most_rows:,}."
            )
