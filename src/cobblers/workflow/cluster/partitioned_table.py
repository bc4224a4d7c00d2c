"""The command's work on a Dask cluster: choose on a sample, fit on all rows, and predict."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import clone

from cobblers.bagging.base import Bagged
from cobblers.base.errors import InputError, listed, quoted
from cobblers.distributed.bagging.sampled_bags import spread_quotas
from cobblers.distributed.cluster import as_future, lazy, live_workers, run_each
from cobblers.distributed.fitting import check_estimator, fit_partitions
from cobblers.distributed.partitions import Partition
from cobblers.tables import Layout, Reading, ReadOptions, read_table
from cobblers.tables.formats.partitions import PartFile
from cobblers.tables.values.levels import level_values
from cobblers.tables.writing import write_table
from cobblers.workflow.candidates.candidate import ROWS_PER_LEAF_ROW, Candidate
from cobblers.workflow.candidates.settings import Settings
from cobblers.workflow.candidates.table import Method
from cobblers.workflow.cluster.part_files import (
    common_layout,
    common_reading,
    inspect_part,
    notes_by_file,
    read_part,
    reading_part,
)
from cobblers.workflow.inputs import split_lists
from cobblers.workflow.problem.labels import MAX_CLASSES
from cobblers.workflow.problem.problem import Problem, pose_problem
from cobblers.workflow.problem.screening import can_name_rows
from cobblers.workflow.table_model.model import TableModel

SAMPLE_ROWS, _SAMPLE_CELLS = 100_000, 10**7


@dataclass(frozen=True, eq=False)
class _Roles:
    """What a worker needs to know to turn a file into training rows."""

    layout: Layout
    reading: ReadOptions
    features: list[str]
    target: str
    weight: str | None

    def read(self, path: Path, features: Sequence[str]) -> pl.DataFrame:
        columns = list(dict.fromkeys([*features, self.target, *filter(None, [self.weight])]))
        rows = read_part(path, self.layout, columns, self.reading).drop_nulls(self.target)
        if self.weight is None:
            return rows
        with reading_part(path):
            if rows[self.weight].null_count() or (rows[self.weight] < 0).any():
                raise InputError(f"{quoted(self.weight)} needs numbers that are not negative.")
        return rows.filter(rows[self.weight] > 0)

    def count_rows(self, path: Path) -> int:
        return self.read(path, []).height

    def class_reading(self, path: Path) -> Reading:
        """The label's levels in one file, as they are written there."""
        others = [name for name in self.layout.names if name != self.target]
        with reading_part(path):
            table = read_table(
                PartFile(path), self.reading, categorical=[self.target], as_text=others
            )
        return table.layout.readings[self.target]

    def labels(self, column: pl.Series) -> NDArray[Any]:
        reading = self.layout.readings[self.target]
        return level_values(column, reading) if reading.levels else column.to_numpy()

    def partition(self, path: Path) -> Partition:
        rows = self.read(path, self.features)
        y = self.labels(rows[self.target])
        weights = rows[self.weight].to_numpy() if self.weight else None
        return Partition(rows.select(self.features).to_pandas(), y, weights)

    def equal_rows(self, path: Path, wanted: pl.DataFrame) -> pl.DataFrame:
        """The file's distinct rows that have the same features as a wanted one."""
        rows = self.read(path, self.features)
        return rows.join(wanted, on=self.features, how="semi", nulls_equal=True).unique()


@dataclass(frozen=True, eq=False)
class PartitionedTable:
    """Files on a cluster, and the problem that a sample of their rows poses."""

    client: Any
    paths: list[Path]
    problem: Problem
    n_rows: int
    roles: _Roles

    @classmethod
    def read(
        cls,
        client: Any,
        paths: list[Path],
        target: str | None,
        *,
        reading: ReadOptions,
        seed: int,
        notes: list[str],
        **roles: Any,
    ) -> Self:
        """`roles` are those of `pose_problem`."""
        wishes = (roles.pop(name, ()) for name in ("categorical", "ignore"))
        categorical, ignore = split_lists(
            PartFile(max(paths, key=lambda p: p.stat().st_size)), reading, *wishes
        )
        special = (roles.get("weight"), roles.get("time"))
        as_text = [own for own in [*ignore, roles.get("group")] if own and own not in special]
        inspected = run_each(
            client, inspect_part, [(p, reading, categorical, as_text) for p in paths]
        )
        if not (parts := list(filter(None, inspected))):
            raise InputError("None of the files has any rows.")
        layout, paths = common_layout(parts), [part.path for part in parts]
        sizes = np.array([part.n_rows for part in parts])
        draw = partial(_draw_sample, client, paths, sizes, reading, seed)
        sample, places = draw(layout, layout.names)
        words = [name for name in layout.names if layout.readings[name].kind == "category"]
        indexes = {part.row_name_column for part in parts if part.row_name_column}
        ignore += sorted(name for name in indexes if can_name_rows(sample[name]))
        problem = pose_problem(sample, target, categorical=words, ignore=ignore, **roles)

        own = _Roles(layout, reading, problem.features.columns, problem.target, problem.weight)
        notes = [*notes, *notes_by_file({part.path: part.notes for part in parts})]
        if problem.classes is not None:
            labelled = [part.path for part in parts if part.has(own.target)]
            found = run_each(client, _Roles.class_reading, [(own, path) for path in labelled])
            classes = common_reading(own.target, dict(zip(labelled, found, strict=True)))
            layout = layout.with_readings({own.target: classes})
            own = replace(own, layout=layout)
            labels = draw(layout, [own.target])[0].to_series().gather(problem.row_numbers - 1)
            problem = _with_classes(problem, labels, classes, notes)
        counts = run_each(client, _Roles.count_rows, [(own, path) for path in paths])
        source = f"{len(paths):,} {'file' if len(paths) == 1 else 'files'}"
        if len(problem.y) < sum(counts):
            source = f"a sample of the {sum(counts):,} rows in {source}"
            notes.append(
                f"The columns, the scores and the report are from {len(problem.y):,} rows, drawn "
                f"evenly from all files. The chosen model is then fitted on all {sum(counts):,}."
            )
        if n_left_out := sizes.sum() - sum(counts):
            notes.append(
                f"Left out of all files for having no label or weight: {n_left_out:,} rows."
            )
        problem = replace(
            problem,
            source=source,
            layout=layout.only_for([*own.features, own.target]),
            row_numbers=places[problem.row_numbers - 1] + 1,
            notes=notes + problem.notes,
        )
        return cls(client, paths, problem, sum(counts), own)

    def keep_possible(
        self, candidates: dict[str, Candidate], method: Method, notes: list[str]
    ) -> dict[str, Candidate]:
        """The candidates that can be fitted over partitions."""
        if method in (Method.COMBINATION, Method.STACKING):
            raise InputError(f"--scheduler fits one method, and so not --method {method}.")
        kept, refusals = {}, {}
        for name, own in candidates.items():
            try:
                check_estimator(own.estimator())
                kept[name] = own
            except TypeError:
                refusals[name] = "It fits only boosted or bagged trees, with --learner tree."
            except ValueError as error:
                refusals[name] = str(error)
        if not kept:
            name, reason = refusals.popitem()
            raise InputError(f"--scheduler cannot fit {name}. {reason}")
        if refusals:
            notes.append(f"Not compared, since they need one machine: {listed(list(refusals))}.")
        if len(kept) > 1:
            notes.append("A combination cannot be fitted on a cluster, so it is never chosen.")
        return kept

    def rows_to_compare(self, tested: pl.DataFrame) -> tuple[pl.DataFrame, NDArray[Any]]:
        """The sample and those rows of all files that equal a tested one, with their labels."""
        shared = as_future(self.client, tested)
        jobs = [(self.roles, path, shared) for path in self.paths]
        rows = pl.concat(run_each(self.client, _Roles.equal_rows, jobs))
        features = [self.problem.features, rows.select(self.roles.features)]
        y = np.concatenate([self.problem.y, self.roles.labels(rows[self.roles.target])])
        return pl.concat(features, how="vertical_relaxed"), y

    def refit(self, name: str, estimator: Any, settings: Mapping[str, Any]) -> Any:
        estimator = clone(estimator)
        leaf = [key for key in estimator.get_params() if key.endswith("min_samples_leaf")]
        is_set = any(Settings(settings).has(name, own) for own in ("min_samples_leaf", *leaf))
        if (
            isinstance(estimator, Bagged) and not is_set
        ):  # leaves grow with a bag, as they do locally
            estimator.set_params(**dict.fromkeys(leaf, 1 / ROWS_PER_LEAF_ROW))
        parts = [lazy(_Roles.partition, self.roles, path) for path in self.paths]
        fit_partitions(self.client, estimator, parts, None)
        return estimator


def write_predictions(
    client: Any,
    model: TableModel,
    paths: list[Path],
    output: Path | None,
    *,
    notes: list[str],
    **options: Any,
) -> int:
    """As `TableModel.write_predictions`, with only a few files' answers in memory at once."""
    shared, remarks = as_future(client, model), dict[Path, list[str]]()
    ahead = 2 * sum(worker.n_threads for worker in live_workers(client).values())

    def in_order() -> Iterator[pl.DataFrame]:
        futures = (client.submit(_predict_part, shared, own, options, pure=False) for own in paths)
        waiting = deque(islice(futures, ahead))
        for path in paths:
            answers = waiting.popleft().result()
            waiting.extend(islice(futures, 1))
            if answers:
                frame, remarks[path] = answers
                yield frame
        if not remarks:
            raise InputError("None of the files has any rows.")

    n_rows = write_table(in_order(), output, notes)
    notes += notes_by_file(remarks)
    return n_rows


def _predict_part(
    model: TableModel, path: Path, options: dict[str, Any]
) -> tuple[pl.DataFrame, list[str]] | None:
    notes: list[str] = []
    with reading_part(path):
        return model.predict(PartFile(path), notes=notes, **options), notes
    return None


def _draw_sample(
    client: Any,
    paths: list[Path],
    sizes: NDArray[Any],
    reading: ReadOptions,
    seed: int,
    layout: Layout,
    columns: list[str],
) -> tuple[pl.DataFrame, NDArray[np.intp]]:
    """Rows of each file in proportion to its size, and their places among all rows."""
    size = min(int(sizes.sum()), SAMPLE_ROWS, _SAMPLE_CELLS // len(layout.names))
    quotas, random = (
        spread_quotas(sizes[:, None], np.array([size]), seed),
        np.random.default_rng(seed),
    )
    chosen = [
        np.sort(random.choice(n, k, replace=False)) for n, [k] in zip(sizes, quotas, strict=True)
    ]
    jobs = [
        (path, layout, columns, reading, rows)
        for path, rows in zip(paths, chosen, strict=True)
        if len(rows)
    ]
    places = np.concatenate(chosen) + np.repeat(sizes.cumsum() - sizes, quotas[:, 0])
    return pl.concat(run_each(client, _take_rows, jobs)), places


def _take_rows(
    path: Path, layout: Layout, columns: list[str], reading: ReadOptions, rows: NDArray[Any]
) -> pl.DataFrame:
    return read_part(path, layout, columns, reading)[rows]


def _with_classes(
    problem: Problem, labels: pl.Series, reading: Reading, notes: list[str]
) -> Problem:
    """The sample's problem, with the labels spelled as in all the files."""
    if not 0 < len(reading.levels) <= MAX_CLASSES:
        raise InputError(f"The label {quoted(problem.target)} has more than {MAX_CLASSES} classes.")
    if unseen := sorted(set(reading.levels).difference(labels.unique())):
        notes.append(f"Too rare to be in the sample and its scores, but learned: {listed(unseen)}.")
    classes = np.sort(level_values(labels.unique(), reading))
    return replace(problem, y=level_values(labels, reading), classes=classes)
