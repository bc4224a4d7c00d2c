"""Forests and bagging in parallel over members."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import dask
from sklearn.base import is_classifier

from cobblers.bagging.base import AUTO_FIRST, AUTO_STEP
from cobblers.bagging.job import BaggingJob, TrainingData
from cobblers.bagging.model import BaggedModel
from cobblers.base.progress import progress
from cobblers.base.threads import slices
from cobblers.distributed.bagging.sampled_bags import grow_on_samples
from cobblers.distributed.cluster import live_workers
from cobblers.distributed.partitions import Partition, join_partitions
from cobblers.distributed.summary import DatasetSummary, SummaryOptions, summarize

# Beside the table itself: floats, ranks, distinct values and codes; and a growing tree's scratch.
_BYTES_PER_CELL, _BYTES_PER_ROW = 26, 200


def fit_bagging(job: BaggingJob, bag_rows: int | None, client: Any, parts: list[Any]) -> None:
    estimator, seeded = job.estimator, job.seeded()
    options = SummaryOptions(
        is_classifier(estimator),
        estimator.__sklearn_tags__().target_tags.multi_output,
        schema=job.has_tree_members,
    )
    # Bags that are drawn class by class all have the table's own balance.
    class_weight = getattr(estimator, "class_weight", None)
    class_weight = "balanced" if class_weight == "balanced_subsample" else class_weight
    summary = summarize(client, parts, options, class_weight)
    whole, sampled = (bag_rows, bag_rows) if bag_rows else _row_limits(client, summary)
    most = None if estimator.n_estimators == "auto" else estimator.n_estimators
    with progress(type(estimator).__name__, most, bool(estimator.verbose)) as report:
        if sum(summary.sizes) <= whole:
            model, attributes = _grow_on_copies(client, seeded, parts, report)
        else:
            model, attributes = grow_on_samples(
                client, seeded, parts, summary, int(sampled), report
            )
    job.finish(model, attributes)


def _row_limits(client: Any, summary: DatasetSummary) -> tuple[float, float]:
    """The most rows in a table that a worker's threads share, and in a bag for each thread."""
    raw = summary.n_bytes / sum(summary.sizes)
    row = raw + _BYTES_PER_CELL * (summary.schema.header.n_features or 1)
    workers = live_workers(client).values()
    return (
        min(
            worker.usable_bytes / (row + raw + _BYTES_PER_ROW * worker.n_threads)
            for worker in workers
        ),
        min(
            worker.usable_bytes / (row + 3 * raw + _BYTES_PER_ROW) / worker.n_threads
            for worker in workers
        ),
    )


def _grow_on_copies(
    client: Any, job: BaggingJob, parts: list[Any], report: Callable[[int], None]
) -> tuple[BaggedModel, dict[str, Any]]:
    """Each worker gets the whole table, and grows its share of the local model's members."""
    estimator, table, pieces = job.estimator, client.compute(dask.delayed(_whole_table)(parts)), []
    is_auto, done, attributes = estimator.n_estimators == "auto", 0, None
    wanted = AUTO_FIRST if is_auto else estimator.n_estimators
    while attributes is None:
        workers, new = live_workers(client), range(done, wanted)
        shares = slices(len(new), math.ceil(len(new) / len(workers)))
        for (address, worker), share in zip(workers.items(), shares, strict=False):
            arguments = (job, table, new[share], worker.n_threads)
            where = {"workers": [address], "allow_other_workers": True}
            pieces.append(client.submit(BaggingJob.fit_members, *arguments, pure=False, **where))
        attributes = {}
        if is_auto or estimator.oob_score:
            scored = client.submit(BaggingJob.score_out_of_bag, job, table, pieces, pure=False)
            attributes = scored.result()
        done, wanted = wanted, wanted + AUTO_STEP * math.ceil(wanted / 2 / AUTO_STEP)
    model = BaggedModel.join(client.gather(pieces))
    report(done)
    return model.take(range(attributes.get("n_estimators_", done))), attributes


def _whole_table(parts: Sequence[Partition]) -> TrainingData:
    table = join_partitions(parts)
    return table.X, table.y, table.sample_weight
