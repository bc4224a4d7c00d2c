"""One pass over the partitions, after which all of them agree on columns and classes."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import dask
import numpy as np
from dask.sizeof import sizeof
from numpy.typing import NDArray

from cobblers.base.threads import slices
from cobblers.boosting.gradient_boosting.categories import categorical_positions
from cobblers.columns.codings import EMPTY, PLAIN, Coding
from cobblers.columns.header import Header
from cobblers.columns.rows import take_rows
from cobblers.columns.schema import Matrix, Schema
from cobblers.columns.targets import Labels, apply_class_weight
from cobblers.columns.task import Rows, Task, read_rows
from cobblers.columns.values import Categories, kind_of
from cobblers.distributed.bins import check_levels
from cobblers.distributed.cluster import live_workers
from cobblers.distributed.partitions import Partition
from cobblers.distributed.sketches import ColumnSketch
from cobblers.kernels.layout import Floats, Longs

_MERGED_AT_ONCE, _TRANSPOSED_AT_ONCE = 8, 1024


@dataclass(frozen=True)
class SummaryOptions:
    classify: bool
    multi_output: bool = False
    schema: bool = True  # only trees need one; other members read the columns themselves
    sketches: bool = False
    categorical_features: Any = None
    check_targets: Callable[[Rows], None] | None = None


@dataclass(frozen=True, eq=False)
class PartitionSummary:
    """Totals of one partition's targets. Regression counts as one class."""

    n_given: int
    n_bytes: int
    task: Task
    counts: Longs  # of the rows that have weight, by class
    weights: Floats
    weight_range: Floats  # [least or most, class]
    mean: float  # of a regression target


@dataclass(frozen=True, eq=False)
class FeatureSummary:
    schema: Schema
    sketches: dict[int, ColumnSketch]


@dataclass(frozen=True, eq=False)
class TargetEncoder:
    """Numbers a partition's classes as the whole table's, and applies the class weights."""

    task: Task
    class_factors: Floats

    def rows(self, part: Partition) -> Rows:
        """The partition's rows of positive weight."""
        task, rows = _read_targets(part, SummaryOptions(bool(self.task.classes)))
        if task.classes:
            y = np.searchsorted(self.task.classes[0], task.classes[0]).astype(np.int32)[rows.y]
            rows = replace(rows, y=y, weights=rows.weights * self.class_factors[y[0]])
        return rows if rows.weights.all() else rows.take(rows.weights > 0)


@dataclass(frozen=True, eq=False)
class DatasetSummary:
    """The whole table, with class weights applied."""

    encoder: TargetEncoder
    schema: Schema
    sketches: dict[int, ColumnSketch]
    sizes: list[int]  # of the partitions as given
    n_bytes: int
    counts: Longs  # [partition, class]: rows that have weight
    class_weights: Floats
    is_weighted: bool
    mean: float

    @property
    def task(self) -> Task:
        return self.encoder.task

    @property
    def n_rows(self) -> int:
        return int(self.counts.sum())

    @property
    def mean_weight(self) -> float:
        return float(self.class_weights.sum() / self.n_rows)


def summarize(
    client: Any, parts: list[Any], options: SummaryOptions, class_weight: Any
) -> DatasetSummary:
    live_workers(client)  # without any, the first task would wait for ever
    results = [
        dask.delayed(_summarize_partition, nout=2)(part, place, options)
        for place, part in enumerate(parts)
    ]
    merged = [columns for _, columns in results]
    while len(merged) > 1:  # on the workers, so that the driver's share does not grow
        groups = slices(len(merged), _MERGED_AT_ONCE)
        merged = [dask.delayed(_merge)(merged[group], options) for group in groups]
    columns, *partitions = client.compute(
        [*merged, *(partition for partition, _ in results)], sync=True
    )
    if not any(partitions):
        raise ValueError("X has no rows: found 0 sample(s) while a minimum of 1 is required.")
    if columns is None:
        raise ValueError("sample_weight is zero for every row; at least one must be positive.")

    known = [partition for partition in partitions if partition]
    task = _common_task([partition.task for partition in known])
    counts = np.zeros((len(partitions), task.widths[0]), np.int64)
    weights, (least, most) = np.zeros(counts.shape), np.full((2, *counts.shape), np.nan)
    for place, partition in enumerate(partitions):
        if partition:
            labels = (
                np.searchsorted(task.classes[0], partition.task.classes[0]) if task.classes else [0]
            )
            counts[place, labels], weights[place, labels] = partition.counts, partition.weights
            least[place, labels], most[place, labels] = partition.weight_range
    totals = weights.sum(axis=0)
    factors = _class_factors(task, totals, class_weight)
    counts *= factors > 0
    scales = np.broadcast_to(factors, counts.shape)[counts > 0]
    return DatasetSummary(
        TargetEncoder(task, factors),
        columns.schema,
        columns.sketches,
        [partition.n_given if partition else 0 for partition in partitions],
        sum(partition.n_bytes for partition in known),
        counts,
        totals * factors,
        bool((least[counts > 0] * scales).min() < (most[counts > 0] * scales).max()),
        math.fsum(partition.mean * (partition.weights.sum() / totals.sum()) for partition in known),
    )


def transposed_rows(matrix: Matrix, rows: NDArray[np.intp]) -> Floats:
    """Some rows as [feature, row], transposed in pieces that stay in cache."""
    matrix = matrix if isinstance(matrix, np.ndarray) else matrix.tocsr()
    table = np.empty((matrix.shape[1], len(rows)))
    for chunk in slices(len(rows), _TRANSPOSED_AT_ONCE):
        piece = matrix[rows[chunk]]
        table[:, chunk] = (piece if isinstance(piece, np.ndarray) else piece.toarray()).T
    return table


def _read_targets(part: Partition, options: SummaryOptions) -> tuple[Task, Rows]:
    task, rows = read_rows(
        part.X, part.y, None, None, classify=options.classify, multi_output=options.multi_output
    )
    return task, replace(rows, weights=part.weights())


def _summarize_partition(
    part: Partition, place: int, options: SummaryOptions
) -> tuple[PartitionSummary | None, FeatureSummary | None]:
    if not len(part):
        return None, None
    task, rows = _read_targets(part, options)
    kept = np.flatnonzero(rows.weights)
    if options.check_targets:
        try:
            options.check_targets(Rows(None, rows.y[:, kept], rows.weights[kept], kept, len(part)))
        except ValueError as error:
            raise ValueError(f"In partition {place}, {error}") from None
    y, weights, n_classes = rows.y[0, kept], rows.weights[kept], task.widths[0]
    labels = y if task.classes else np.zeros(len(y), np.intp)
    counts = np.bincount(labels, minlength=n_classes)
    by_class = np.split(labels.argsort(kind="stable"), counts.cumsum()[:-1])
    ranges = [
        (weights[inside].min(initial=np.inf), weights[inside].max(initial=0)) for inside in by_class
    ]
    mean = float(np.average(y, weights=weights)) if len(y) and not task.classes else 0.0
    totals = np.bincount(labels, weights, n_classes).astype(np.float64)
    partition = PartitionSummary(
        len(part), sizeof(part.X), task, counts, totals, np.transpose(ranges), mean
    )
    if not len(kept):
        return partition, None
    X = part.X if len(kept) == len(part) else take_rows(part.X, kept)
    classes = dict(zip(task.classes[0].tolist() if task.classes else [None], by_class, strict=True))
    return partition, _summarize_columns(X, classes, options)


def _summarize_columns(
    X: Any, classes: dict[Any, NDArray[np.intp]], options: SummaryOptions
) -> FeatureSummary:
    if not options.schema:
        return FeatureSummary(Schema(Header.of(X), {}), {})
    categorical = categorical_positions(options.categorical_features, Header.of(X))
    schema, matrix = Schema.learn(X, categorical)
    if any(coding.ranked is not None for coding in schema.codings.values()):
        # Ranks would need every distinct value of the table in one place.
        unranked = {j: replace(coding, ranked=None) for j, coding in schema.codings.items()}
        schema = Schema(schema.header, unranked)
        matrix = schema.encode(X)
    if not options.sketches:
        return FeatureSummary(schema, {})
    check_levels(schema)
    tables = {label: transposed_rows(matrix, rows) for label, rows in classes.items()}
    sketches = {
        j: ColumnSketch.of({label: table[j] for label, table in tables.items()})
        for j in np.flatnonzero(schema.n_levels == 0).tolist()
    }
    return FeatureSummary(schema, sketches)


def _merge(
    given: Sequence[FeatureSummary | None], options: SummaryOptions
) -> FeatureSummary | None:
    parts = [part for part in given if part]
    if not parts:
        return None
    header = parts[0].schema.header
    for part in parts:
        header.check(part.schema.header, "the first partition")
    codings = {
        j: _common_coding([part.schema.codings.get(j, PLAIN) for part in parts], header.describe(j))
        for j in sorted({j for part in parts for j in part.schema.codings})
    }
    sketches = {
        j: ColumnSketch.merge([part.sketches[j] for part in parts])
        for j in parts[0].sketches
        if all(j in part.sketches for part in parts)
    }
    coded = {
        j: coding for j, coding in codings.items() if coding.levels or coding.kind != "numbers"
    }
    schema = Schema(header, coded)
    if options.sketches:  # here, or the driver would get all of a column of identifiers
        check_levels(schema)
    return FeatureSummary(schema, sketches)


def _common_coding(codings: list[Coding], subject: str) -> Coding:
    codings = [coding for coding in codings if coding.kind != "nothing"] or [EMPTY]
    if len(kinds := {"categories" if coding.levels else coding.kind for coding in codings}) > 1:
        raise ValueError(
            f"{subject} holds {' in some partitions and '.join(sorted(kinds))} in others. "
            "Give it one type, with astype."
        )
    first = codings[0]
    if not first.levels or all(each.ordered and each.levels == first.levels for each in codings):
        return first
    every = [level for coding in codings for level in coding.levels]
    levels = tuple(Categories(np.arange(len(every)), every).present())
    return Coding(kind_of(levels[0]), levels)


def _common_task(tasks: list[Task]) -> Task:
    by_output = list(zip(*(task.classes for task in tasks), strict=True))
    for output in by_output:
        if len(kinds := {kind_of(classes[0]) for classes in output}) > 1:
            raise ValueError(f"Input y mixes {' and '.join(sorted(kinds))} across partitions.")
    return Task([np.unique(np.concatenate(output)) for output in by_output], tasks[0].n_outputs)


def _class_factors(task: Task, totals: Floats, class_weight: Any) -> Floats:
    if class_weight is None or task.n_outputs > 1:
        return np.ones(len(totals))
    one_row_each = Labels(task.classes, np.arange(len(totals), dtype=np.int32)[None])
    weighted = np.asarray(apply_class_weight(class_weight, one_row_each, totals))
    # Taken from the mapping where there is one, since a quotient could round differently.
    if not isinstance(class_weight, str):
        return np.asarray(apply_class_weight(class_weight, one_row_each, None))
    return np.asarray(weighted / np.where(totals > 0, totals, 1))
