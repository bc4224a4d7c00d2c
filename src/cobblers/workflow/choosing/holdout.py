"""The test rows, on which only the final model is scored."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from cobblers.base.errors import InputError, quoted
from cobblers.tables import ReadOptions, read_batches
from cobblers.workflow.applying.evaluation import Evaluation, evaluate_table
from cobblers.workflow.applying.table_model import TableModel
from cobblers.workflow.posing.naming import as_source, has_column
from cobblers.workflow.posing.problem import Problem


@dataclass(frozen=True, eq=False)
class Holdout:
    data: Any
    reading: ReadOptions
    metric: Any
    weight: str | None

    @classmethod
    def checked(
        cls, data: Any, problem: Problem, reading: ReadOptions, metric: Any, notes: list[str]
    ) -> Self:
        """Score a guess, so that a fault in these rows shows before the work and not after it."""
        weight, layout = problem.weight, problem.layout
        try:
            if weight and not has_column(data, reading, layout, weight):
                notes.append(f"The test rows lack {quoted(weight)}, so they count equally.")
                weight = None
            known = [problem.target, *filter(None, [weight])]
            wanted = list(dict.fromkeys([*problem.features.columns, *known]))
            batches = read_batches(as_source(data), layout, wanted, reading, labelled=True)
            truth = pl.concat(batch[known] for batch in batches)
            width = 1 if problem.classes is None else len(problem.classes)
            guess = np.full((truth.height, width), 1 / width)
            evaluate_table(guess, truth, problem.classes, metric, []).summary()
        except ValueError as error:
            raise InputError(f"In the test rows: {error}") from error
        return cls(data, reading, metric, weight)

    def score(self, model: TableModel, notes: list[str]) -> Evaluation:
        remarks: list[str] = []
        evaluation = model.evaluate(
            self.data, weight=self.weight, metric=self.metric, reading=self.reading, notes=remarks
        )
        notes += [f"In the test rows: {remark}" for remark in remarks]
        return evaluation
