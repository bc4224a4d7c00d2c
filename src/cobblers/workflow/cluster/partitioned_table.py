"""Choose a model on a sample of files that are on a Dask cluster, and fit it on all their rows."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cobblers.base.errors import InputError, listed, quoted
from cobblers.distributed.bagging.sampled_bags import spread_quotas
from cobblers.distributed.cluster import as_future, lazy, run_each
from cobblers.distributed.fitting import plan_fit
from cobblers.tables import Layout, Reading, ReadOptions
from cobblers.tables.formats.partitions import PartFile
from cobblers.workflow.candidates.builders import ROWS_PER_LEAF_ROW
from cobblers.workflow.candidates.candidate import Candidate
from cobblers.workflow.candidates.table import COMBINING_METHODS, Sizing
from cobblers.workflow.cluster.part_files import (
    common_layout,
    common_reading,
    inspect_part,
    notes_by_file,
    read_part,
)
from cobblers.workflow.cluster.part_reader import PartReader
from cobblers.workflow.inputs import split_lists
from cobblers.workflow.problem.labels import MAX_CLASSES, label_array, sorted_classes
from cobblers.workflow.problem.problem import Problem, pose_problem
from cobblers.workflow.problem.screening import can_name_rows

SAMPLE_ROWS, _SAMPLE_CELLS = 100_000, 10**7


@dataclass(frozen=True, eq=False)
class PartitionedTable:
    """Files on a cluster, and the problem that is defined by a sample of their rows."""

    client: Any
    paths: list[Path]
    problem: Problem
    n_rows: int
    reader: PartReader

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
        requested = (roles.pop(name, ()) for name in ("categorical", "ignore"))
        categorical, ignore = split_lists(
            PartFile(max(paths, key=lambda p: p.stat().st_size)), reading, *requested
        )
        special = (roles.get("weight"), roles.get("time"))
        as_text = [name for name in [*ignore, roles.get("group")] if name and name not in special]
        inspected = run_each(
            client, inspect_part, [(p, reading, categorical, as_text) for p in paths]
        )
        if not (parts := list(filter(None, inspected))):
            raise InputError("None of the files has any rows.")
        layout, paths = common_layout(parts), [part.path for part in parts]
        sizes = np.array([part.n_rows for part in parts])
        draw = partial(_draw_sample, client, paths, sizes, reading, seed)
        sample, places = draw(layout, layout.names)
        categories = [name for name in layout.names if layout.readings[name].kind == "category"]
        indexes = {part.row_name_column for part in parts if part.row_name_column}
        ignore += sorted(name for name in indexes if can_name_rows(sample[name]))
        # The cluster's fit builds no columns, so it has no use for the calendar or for free text.
        ignore += filter(None, [roles.get("time")])
        problem = pose_problem(sample, target, categorical=categories, ignore=ignore, **roles)

        reader = PartReader(
            layout, reading, problem.features.columns, problem.target, problem.weight
        )
        notes = [*notes, *notes_by_file({part.path: part.notes for part in parts})]
        if problem.classes is not None:
            labelled = [part.path for part in parts if part.has(reader.target)]
            found = run_each(
                client, PartReader.class_reading, [(reader, path) for path in labelled]
            )
            classes = common_reading(reader.target, dict(zip(labelled, found, strict=True)))
            layout = layout.with_readings({reader.target: classes})
            reader = replace(reader, layout=layout)
            labels = draw(layout, [reader.target])[0].to_series().gather(problem.row_numbers - 1)
            problem = _with_classes(problem, labels, classes, notes)
        counts = run_each(client, PartReader.count_rows, [(reader, path) for path in paths])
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
            layout=layout.only_for([*reader.features, reader.target]),
            row_numbers=places[problem.row_numbers - 1] + 1,
            notes=notes + problem.notes,
        )
        return cls(client, paths, problem, sum(counts), reader)

    def supported(
        self, candidates: dict[str, Candidate], method: str, notes: list[str]
    ) -> dict[str, Candidate]:
        """The candidates that can be fitted over partitions."""
        if method in COMBINING_METHODS:
            raise InputError(f"--scheduler fits one method, and so not --method {method}.")
        kept, refusals = {}, {}
        for name, candidate in candidates.items():
            if candidate.is_standardised or not candidate.spec.on_cluster:
                refusals[name] = "It fits only boosted or bagged trees, with --learner tree."
                continue
            try:
                plan_fit(candidate.estimator())
                kept[name] = candidate
            except (TypeError, ValueError) as error:  # one of the user's settings needs one machine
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
        jobs = [(self.reader, path, shared) for path in self.paths]
        rows = pl.concat(run_each(self.client, PartReader.equal_rows, jobs))
        features = [self.problem.features, rows.select(self.reader.features)]
        y = np.concatenate([self.problem.y, self.reader.labels(rows)])
        return pl.concat(features, how="vertical_relaxed"), y

    def refit(self, candidate: Candidate, n_members: int | None) -> Any:
        estimator = candidate.estimator(n_members)
        leaf = [key for key in estimator.get_params() if key.endswith("min_samples_leaf")]
        is_default = candidate.user_params.isdisjoint(["min_samples_leaf", *leaf])
        if candidate.spec.sizing is Sizing.BAGGED and is_default:
            # The leaf size was set for the sample. As a fraction, it follows the size of a bag.
            estimator.set_params(**dict.fromkeys(leaf, 1 / ROWS_PER_LEAF_ROW))
        parts = [lazy(PartReader.partition, self.reader, path) for path in self.paths]
        plan_fit(estimator)(self.client, parts)
        return estimator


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
    quotas = spread_quotas(sizes[:, None], np.array([size]), seed)
    random = np.random.default_rng(seed)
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
    return replace(problem, y=label_array(labels, reading), classes=sorted_classes(labels, reading))
