"""Held-out rows, and what the chosen model predicts for them once some cells are changed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from joblib import effective_n_jobs
from numpy.typing import NDArray

from cobblers.base.threads import map_threads, slices
from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats
from cobblers.members.probabilities import as_probabilities, probability_method
from cobblers.members.responses import response_table
from cobblers.workflow.report_data.columns import holds_levels
from cobblers.workflow.results import FoldModel, StudyResults

_FEWEST_PREDICTIONS, _MOST_PREDICTIONS, _MOST_CELLS = 16_000, 40_000, 2_500_000
_CELLS_OF_A_CATEGORY = 8  # since some members give each level a column
_ROWS_IN_A_CALL = 5000

# By column, the values that replace a sample's own.
Change = Mapping[str, pl.Series]


def affordable_predictions(study: StudyResults) -> int:
    """The rows that a panel may predict. It grows with the table, as the time to fit does."""
    features = study.problem.features
    width = sum(_CELLS_OF_A_CATEGORY if holds_levels(column) else 1 for column in features)
    return min(
        max(features.height // 2, _FEWEST_PREDICTIONS), _MOST_PREDICTIONS, _MOST_CELLS // width
    )


@dataclass(frozen=True, eq=False)
class HeldOutSample:
    """Some of one fold's test rows, with the model that did not see them."""

    study: StudyResults
    fold: FoldModel
    rows: NDArray[np.intp]  # places in the problem
    weights: Floats  # of the fold's rows that each stands for

    @classmethod
    def draw(
        cls, study: StudyResults, fold: FoldModel, size: int, random: np.random.Generator
    ) -> Self:
        """About `size` rows. Rare classes get more than their share, and less weight for it."""
        problem, rows = study.problem, random.permutation(fold.rows)
        y = np.zeros(len(rows), np.intp) if problem.classes is None else problem.coded_y[rows]
        counts = np.bincount(y)
        quotas = np.maximum(counts / len(y), 1 / (2 * len(counts))) * size
        quotas = np.minimum(np.ceil(quotas), counts)
        places = pl.DataFrame({"y": y}).select(pl.int_range(pl.len()).over("y")).to_series()
        is_kept = places.to_numpy() < quotas[y]
        rows, y = rows[is_kept], y[is_kept]
        weights = counts[y] / quotas[y] * (1 if problem.weights is None else problem.weights[rows])
        return cls(study, fold, rows, weights)

    def shuffled(self, names: Sequence[str], random: np.random.Generator) -> Change:
        """These columns' values from other rows of the fold."""
        weights, pool = self.study.problem.weights, self.fold.rows
        shares = None if weights is None else weights[pool] / weights[pool].sum()
        donors = pl.Series(random.choice(pool, len(self.rows), p=shares))
        return {name: self.study.problem.features[name].gather(donors) for name in names}

    def predict(self, changes: Sequence[Change]) -> Floats:
        """[change, row, class or value]. The changes share calls, since each has a fixed cost."""
        problem, model = self.study.problem, self.fold.estimator
        task = Task([] if problem.classes is None else [problem.classes])
        method = probability_method(model, task)
        X = problem.features[np.tile(self.rows, len(changes))]
        changed = {name: X[name].clone() for change in changes for name in change}
        for place, change in enumerate(changes):
            start, end = place * len(self.rows), (place + 1) * len(self.rows)
            for name, values in change.items():
                changed[name] = changed[name][:start].append(values).append(changed[name][end:])
        X = pl.DataFrame([changed.get(column.name, column).rechunk() for column in X])

        def answer(part: slice) -> Any:
            return as_probabilities(response_table(model, method, X[part], task), method)

        parts, n_threads = slices(X.height, _ROWS_IN_A_CALL), effective_n_jobs(self.study.n_jobs)
        table = np.vstack(map_threads(answer, parts, n_threads))
        return table.reshape(len(changes), len(self.rows), -1)
