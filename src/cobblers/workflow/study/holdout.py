"""The test rows, on which only the final model is scored."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cobblers.base.errors import InputError, quoted
from cobblers.base.text import format_number
from cobblers.selection.copies import find_overlap
from cobblers.tables import ReadOptions, read_batches
from cobblers.workflow.inputs import as_source, has_column
from cobblers.workflow.problem.problem import Problem
from cobblers.workflow.table_model.evaluation import Evaluation, evaluate_table
from cobblers.workflow.table_model.model import TableModel

if TYPE_CHECKING:  # importing it needs Dask
    from cobblers.workflow.cluster.partitioned_table import PartitionedTable


@dataclass(frozen=True, eq=False)
class Holdout:
    data: Any
    reading: ReadOptions
    metric: Any
    weight: str | None
    is_copy: NDArray[np.bool_]  # of a training row, for each test row that has a label

    @classmethod
    def checked(
        cls,
        data: Any,
        problem: Problem,
        reading: ReadOptions,
        metric: Any,
        notes: list[str],
        spread: "PartitionedTable | None" = None,
    ) -> Self:
        """Score constant predictions, so that a fault in these rows shows before any training."""
        weight, layout = problem.weight, problem.layout
        try:
            if weight and not has_column(data, reading, layout, weight):
                notes.append(f"The test rows lack {quoted(weight)}, so they count equally.")
                weight = None
            known = [problem.target, *filter(None, [weight])]
            wanted = list(dict.fromkeys([*problem.features.columns, *known]))
            batches = read_batches(as_source(data), layout, wanted, reading, labelled=True)
            rows = pl.concat(batches, how="vertical_relaxed")
            width = 1 if problem.classes is None else len(problem.classes)
            guess = np.full((rows.height, width), 1 / width)
            guessed = evaluate_table(guess, rows[known], problem.classes, metric, [])
            guessed.summary()
        except ValueError as error:
            raise InputError(f"In the test rows: {error}") from error
        tested = rows.drop_nulls(problem.target).select(problem.features.columns)
        trained, y = spread.rows_to_compare(tested) if spread else (problem.features, problem.y)
        is_copy = find_overlap(trained, tested, np.concatenate([y, guessed.y]))
        return cls(data, reading, metric, weight, is_copy)

    @property
    def n_copies(self) -> int:
        return int(self.is_copy.sum())

    def score(self, model: TableModel, notes: list[str]) -> Evaluation:
        test_notes: list[str] = []
        evaluation = model.evaluate(
            self.data,
            weight=self.weight,
            metric=self.metric,
            reading=self.reading,
            notes=test_notes,
        )
        notes += [f"In the test rows: {note}" for note in test_notes]
        if self.n_copies:
            notes.append(self._describe_overlap(evaluation))
        return evaluation

    def _describe_overlap(self, evaluation: Evaluation) -> str:
        is_new, weights = ~self.is_copy, evaluation.weights
        note = f"{self.n_copies:,} of the {len(is_new):,} test rows repeat a training row."
        if not is_new.any() or (weights is not None and not weights[is_new].any()):
            return note
        others = evaluation.take(is_new)
        name, score = next(iter(others.scores.items()))
        if np.isfinite(score):
            note += f" On the others, {others.labels[name]} is {format_number(score)}."
        return note
