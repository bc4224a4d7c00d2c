"""The rows that the explaining models learn from: few enough to be quick on any table."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cobblers.kernels.layout import Floats
from cobblers.workflow.report_data.columns import as_numbers, holds_levels
from cobblers.workflow.report_data.stand_ins import explained_features
from cobblers.workflow.results import StudyResults

_MOST_CELLS = 1_000_000
_FEWEST_ROWS = 300
_FEWEST_OF_A_CLASS = 10


@dataclass(frozen=True, eq=False)
class ExplainerRows:
    rows: NDArray[np.intp]  # places in the problem
    X: pl.DataFrame
    y: NDArray[Any]  # class numbers or values
    weights: Floats | None

    @classmethod
    def draw(cls, study: StudyResults, most: int, among: NDArray[np.intp] | None = None) -> Self:
        """About `most` rows, or fewer if the table is wide. No class is lost by chance."""
        problem, y = study.problem, study.problem.coded_y
        rows = np.arange(len(y)) if among is None else among
        size = max(min(most, _MOST_CELLS // problem.features.width), _FEWEST_ROWS)
        if len(rows) > size:
            rows = np.random.default_rng(study.seed).permutation(rows)
            kept = np.arange(len(rows)) < size
            if problem.classes is not None:
                kept |= _place_in_class(y[rows]) < _FEWEST_OF_A_CLASS
            rows = np.sort(rows[kept])
        # As plain floats, a model's thresholds need no decoding to be drawn.
        columns = [
            column if holds_levels(column) else pl.Series(column.name, as_numbers(column))
            for column in explained_features(problem, study.seed)[rows]
        ]
        weights = None if problem.weights is None else problem.weights[rows]
        return cls(rows, pl.DataFrame(columns), y[rows], weights)


def out_of_fold(study: StudyResults, rows: NDArray[np.intp]) -> list[Any]:
    """The chosen model's prediction for each row, or None if no fold tested it."""
    places = np.full(len(study.problem.y), -1)
    places[study.comparison.rows] = np.arange(len(study.comparison.rows))
    predictions = study.validation.predictions[places[rows]].astype(object)
    predictions[places[rows] < 0] = None
    return list(predictions)


def _place_in_class(y: NDArray[Any]) -> NDArray[Any]:
    places = pl.DataFrame({"y": y}).select(pl.int_range(pl.len()).over("y"))
    return places.to_series().to_numpy()
