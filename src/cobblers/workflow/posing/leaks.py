"""Find the columns that give the label away."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cobblers.base.errors import listed
from cobblers.columns.schema import Schema
from cobblers.trees.estimators import DecisionTreeClassifier, DecisionTreeRegressor

_FEWEST_ROWS_TO_TELL = 20
_MOST_ROWS_TO_PROBE = 4000
_ERROR_OF_A_LEAK = 0.02  # as a share of the error of guessing


def find_leaks(
    features: pl.DataFrame, y: NDArray[Any], classify: bool, notes: list[str]
) -> list[str]:
    if leaks := _find_predictors(features, y, classify):
        notes.append(
            f"{listed(leaks)} alone can give the label away. If that is not known when you "
            "predict, leave it out with --ignore."
        )
    if ordered := [name for name in _find_row_order(features, y) if name not in leaks]:
        notes.append(
            f"The rows are sorted by the label and also by {listed(ordered)}, which so gives it "
            "away. If that only numbers or dates the rows, leave it out with --ignore."
        )
    return leaks + ordered


def _find_predictors(features: pl.DataFrame, y: NDArray[Any], classify: bool) -> list[str]:
    """The columns from which alone a tree predicts the label of other rows almost perfectly."""
    if len(y) < _FEWEST_ROWS_TO_TELL:
        return []
    rows = np.random.default_rng(0).permutation(len(y))[:_MOST_ROWS_TO_PROBE]
    y = np.unique(y, return_inverse=True)[1] if classify else y / np.abs(y).max()
    if classify:  # a rare class must be in the sample for a leak of it to show
        counts = np.bincount(y)[y]
        rows = np.union1d(rows, np.argsort(counts, kind="stable")[: _MOST_ROWS_TO_PROBE // 20])
        rows = np.random.default_rng(0).permutation(rows)
    sample, y, half = features[rows], y[rows], len(rows) // 2
    guessed = np.bincount(y).argmax() if classify else y.mean()
    tree = DecisionTreeClassifier() if classify else DecisionTreeRegressor()

    def error(predictions: Any) -> float:
        misses = predictions != y[half:] if classify else (predictions - y[half:]) ** 2
        return float(misses.mean())

    matrix, limit = np.asarray(Schema.learn(sample)[1]), _ERROR_OF_A_LEAK * error(guessed)
    # A full tree on one column gives each value its own answer, so category codes will do.
    return [
        name
        for name, values in zip(features.columns, matrix.T[:, :, None], strict=True)
        if error(tree.fit(values[:half], y[:half]).predict(values[half:])) < limit
    ]


def _find_row_order(features: pl.DataFrame, y: NDArray[Any]) -> list[str]:
    """Where the rows are sorted by the label, the columns that run in step with the rows."""
    n_runs = 1 + np.count_nonzero(y[1:] != y[:-1])
    n_labels = pl.Series(y).n_unique() if 2 * n_runs <= len(y) else None
    is_sorted = n_runs == n_labels or (y[1:] >= y[:-1]).all() or (y[1:] <= y[:-1]).all()
    if len(y) < _FEWEST_ROWS_TO_TELL or not is_sorted:
        return []
    return [
        column.name
        for column in features
        if column.dtype != pl.String
        and not column.has_nulls()
        and (column.is_sorted() or column.is_sorted(descending=True))
        and column.n_unique() >= n_runs
    ]
