"""One pass over the partitions, after which all of them agree on columns and classes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import dask
import numpy as np
from dask.sizeof import sizeof
from numpy.typing import NDArray

from cobblers.base.threads import slices
from cobblers.columns.codings import EMPTY, PLAIN, Coding
from cobblers.columns.header import Header
from cobblers.columns.rows import take_rows
from cobblers.columns.schema import Matrix, Schema
from cobblers.columns.targets import Labels, apply_class_weight
from cobblers.columns.task import Rows, Task, read_rows
from cobblers.columns.values import Categories, kind_of
from cobblers.distributed.bins import check_levels
from cobblers.distributed.partitions import Partition
from cobblers.distributed.sketches import ColumnSketch
from cobblers.kernels.layout import Floats, Longs

_MERGED_AT_ONCE, _TURNED_AT_ONCE = 8, 1024


@dataclass(frozen=True)
class Questions:
    classify: bool
    multi_output: bool = False
    schema: bool = True  # other members than trees read their own columns
    sketches: bool = False


@dataclass(frozen=True, eq=False)
class Headcount:
    """One partition's targets. Regression counts as one class."""

    n_given: int
    n_bytes: int
    task: Task
    counts: Longs  # of the rows that have weight, by class
    weights: Floats
    weight_range: Floats  # [least or most, class]
    mean: float  # of a regression target


@dataclass(frozen=True, eq=False)
class Columns:
    schema: Schema
    sketches: dict[int, ColumnSketch]


@dataclass(frozen=True, eq=False)
class Coder:
    """Reads any partition's targets as the whole table's."""

    task: Task
    class_factors: Floats

    def rows(self, part: Partition) -> Rows:
        """Those that have weight."""
        task, rows = _read_targets(part, Questions(bool(self.task.classes)))
        if task.classes:
            y = np.searchsorted(self.task.classes[0], task.classes[0]).astype(np.int32)[rows.y]
            rows = replace(rows, y=y, weights=rows.weights * self.class_factors[y[0]])
        return rows if rows.weights.all() else rows.take(rows.weights > 0)


@dataclass(frozen=True, eq=False)
class Census:
    """The whole table, with class weights applied."""

    coder: Coder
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
        return self.coder.task

    @property
    def n_rows(self) -> int:
        return int(self.counts.sum())


def take_census(client: Any, parts: list[Any], questions: Questions, class_weight: Any) -> Census:
    answers = [dask.delayed(_survey, nout=2)(part, questions) for part in parts]
    merged = [columns for _, columns in answers]
    while len(merged) > 1:  # on the workers, so that the driver's share does not grow
        groups = slices(len(merged), _MERGED_AT_ONCE)
        merged = [dask.delayed(_merge)(merged[own], questions) for own in groups]
    columns, *heads = client.compute([*merged, *(head for head, _ in answers)], sync=True)
    if not any(heads):
        raise ValueError("X has no rows: found 0 sample(s) while a minimum of 1 is required.")
    if columns is None:
        raise ValueError("sample_weight is zero for every row; at least one must be positive.")

    known = [head for head in heads if head]
    task = _common_task([head.task for head in known])
    counts = np.zeros((len(heads), task.widths[0]), np.int64)
    weights, (least, most) = np.zeros(counts.shape), np.full((2, *counts.shape), np.nan)
    for place, head in enumerate(heads):
        if head:
            own = np.searchsorted(task.classes[0], head.task.classes[0]) if task.classes else [0]
            counts[place, own], weights[place, own] = head.counts, head.weights
            least[place, own], most[place, own] = head.weight_range
    totals = weights.sum(axis=0)
    factors = _class_factors(task, totals, class_weight)
    counts *= factors > 0
    scales = np.broadcast_to(factors, counts.shape)[counts > 0]
    return Census(
        Coder(task, factors),
        columns.schema,
        columns.sketches,
        [head.n_given if head else 0 for head in heads],
        sum(head.n_bytes for head in known),
        counts,
        totals * factors,
        bool((least[counts > 0] * scales).min() < (most[counts > 0] * scales).max()),
        math.fsum(head.mean * (head.weights.sum() / totals.sum()) for head in known),
    )


def by_column(matrix: Matrix, rows: NDArray[np.intp]) -> Floats:
    """Some rows as [feature, row], turned in pieces that stay in cache."""
    matrix = matrix if isinstance(matrix, np.ndarray) else matrix.tocsr()
    table = np.empty((matrix.shape[1], len(rows)))
    for own in slices(len(rows), _TURNED_AT_ONCE):
        piece = matrix[rows[own]]
        table[:, own] = (piece if isinstance(piece, np.ndarray) else piece.toarray()).T
    return table


def _read_targets(part: Partition, questions: Questions) -> tuple[Task, Rows]:
    task, rows = read_rows(
        part.X, part.y, None, None, classify=questions.classify, multi_output=questions.multi_output
    )
    return task, replace(rows, weights=part.weights())


def _survey(part: Partition, questions: Questions) -> tuple[Headcount | None, Columns | None]:
    if not len(part):
        return None, None
    task, rows = _read_targets(part, questions)
    kept = np.flatnonzero(rows.weights)
    y, weights, n_classes = rows.y[0, kept], rows.weights[kept], task.widths[0]
    labels = y if task.classes else np.zeros(len(y), np.intp)
    counts = np.bincount(labels, minlength=n_classes)
    by_class = np.split(labels.argsort(kind="stable"), counts.cumsum()[:-1])
    ranges = [(weights[own].min(initial=np.inf), weights[own].max(initial=0)) for own in by_class]
    mean = float(np.average(y, weights=weights)) if len(y) and not task.classes else 0.0
    totals = np.bincount(labels, weights, n_classes).astype(np.float64)
    head = Headcount(len(part), sizeof(part.X), task, counts, totals, np.transpose(ranges), mean)
    if not len(kept):
        return head, None
    X = part.X if len(kept) == len(part) else take_rows(part.X, kept)
    classes = dict(zip(task.classes[0].tolist() if task.classes else [None], by_class, strict=True))
    return head, _survey_columns(X, classes, questions)


def _survey_columns(X: Any, classes: dict[Any, NDArray[np.intp]], questions: Questions) -> Columns:
    if not questions.schema:
        return Columns(Schema(Header.of(X), {}), {})
    schema, matrix = Schema.learn(X)
    if any(coding.ranked is not None for coding in schema.codings.values()):
        # Ranks would need every distinct value of the table in one place.
        unranked = {j: replace(coding, ranked=None) for j, coding in schema.codings.items()}
        schema = Schema(schema.header, unranked)
        matrix = schema.encode(X)
    if not questions.sketches:
        return Columns(schema, {})
    check_levels(schema)
    tables = {label: by_column(matrix, rows) for label, rows in classes.items()}
    sketches = {
        j: ColumnSketch.of({label: table[j] for label, table in tables.items()})
        for j in np.flatnonzero(schema.n_levels == 0).tolist()
    }
    return Columns(schema, sketches)


def _merge(given: Sequence[Columns | None], questions: Questions) -> Columns | None:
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
    coded = {j: own for j, own in codings.items() if own.levels or own.kind != "numbers"}
    schema = Schema(header, coded)
    if questions.sketches:  # here, or the driver would get all of a column of identifiers
        check_levels(schema)
    return Columns(schema, sketches)


def _common_coding(codings: list[Coding], subject: str) -> Coding:
    codings = [own for own in codings if own.kind != "nothing"] or [EMPTY]
    if len(kinds := {"categories" if own.levels else own.kind for own in codings}) > 1:
        raise ValueError(
            f"{subject} holds {' in some partitions and '.join(sorted(kinds))} in others. "
            "Give it one type, with astype."
        )
    first = codings[0]
    if not first.levels or all(each.ordered and each.levels == first.levels for each in codings):
        return first
    every = [level for own in codings for level in own.levels]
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
    # Taken from a rule where there is one, since the quotient need not round back to it.
    if not isinstance(class_weight, str):
        return np.asarray(apply_class_weight(class_weight, one_row_each, None))
    return np.asarray(weighted / np.where(totals > 0, totals, 1))
