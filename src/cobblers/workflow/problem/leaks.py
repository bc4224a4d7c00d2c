"""Find the columns that give the label away."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cobblers.base.errors import listed
from cobblers.columns.schema import Schema
from cobblers.selection.copies import DISTINCT_SHARE
from cobblers.tables.values.numbers import holds_whole_numbers
from cobblers.trees.estimators import DecisionTreeClassifier, DecisionTreeRegressor

FEWEST_ROWS_TO_TEST = 20
_MOST_ROWS_TO_PROBE = 4000
_ERROR_OF_A_LEAK = 0.02  # a leak's error, at most, as a share of the error of guessing
_MOST_DISORDER = 0.05  # steps against the order, as a share of those in shuffled rows


def find_leaks(
    features: pl.DataFrame,
    y: NDArray[Any],
    classify: bool,
    groups: NDArray[np.intp] | None,
    notes: list[str],
) -> list[str]:
    y = as_codes(y) if classify else y
    if leaks := _find_predictors(features, y, classify, groups):
        notes.append(
            f"{listed(leaks)} alone can give the label away. If that is not known when you "
            "predict, leave it out with --ignore."
        )
    others = (column for column in features if column.name not in leaks)
    if ordered := [column.name for column in others if sorts_label(column, y)]:
        notes.append(
            f"Sorting the rows by {listed(ordered)} sorts the label, and so gives it away. "
            "If that only numbers or dates the rows, leave it out with --ignore."
        )
    return leaks + ordered


def sorts_label(column: pl.Series, y: NDArray[Any]) -> bool:
    """Whether the column could number or date the rows, and the label is sorted in its order."""
    if len(y) < FEWEST_ROWS_TO_TEST or column.dtype == pl.String:
        return False
    if not column.has_nulls() and (column.is_sorted() or column.is_sorted(descending=True)):
        return column.n_unique() > int(np.count_nonzero(y[1:] != y[:-1])) and is_sorted(y)
    # Tied rows would keep the file's order, in which the label may be sorted already.
    head = column.head(_MOST_ROWS_TO_PROBE)  # which rules most columns out quickly
    return (
        head.n_unique() >= DISTINCT_SHARE * len(head)
        and (column.dtype.is_temporal() or holds_whole_numbers(column))
        and column.n_unique() >= DISTINCT_SHARE * len(column)
        and is_sorted(y[column.arg_sort().to_numpy()])
    )


def is_sorted(y: NDArray[Any]) -> bool:
    """Whether each label's rows stand together, or the labels rise or fall in long runs."""
    codes = as_codes(y)
    steps, counts = np.diff(codes), np.bincount(codes)
    n_up, n_down = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    n_down_if_shuffled = (len(y) - counts @ counts / len(y)) / 2
    is_grouped = n_up + n_down + 1 == len(counts) <= len(y) / 2
    return bool(is_grouped or min(n_up, n_down) <= _MOST_DISORDER * n_down_if_shuffled)


def as_codes(values: NDArray[Any] | pl.Series) -> NDArray[np.intp]:
    """Each value's place among the distinct ones. NumPy is slow to sort text."""
    return (pl.Series(values).rank("dense") - 1).to_numpy().astype(np.intp)


def _find_predictors(
    features: pl.DataFrame, y: NDArray[Any], classify: bool, groups: NDArray[np.intp] | None
) -> list[str]:
    """The columns from which alone a tree predicts the label of other rows almost perfectly."""
    if len(y) < FEWEST_ROWS_TO_TEST:
        return []
    rows = np.random.default_rng(0).permutation(len(y))[:_MOST_ROWS_TO_PROBE]
    y = y if classify else y / np.abs(y).max()
    if classify:  # a rare class must be in the sample for a leak of it to show
        counts = np.bincount(y)[y]
        rows = np.union1d(rows, np.argsort(counts, kind="stable")[: _MOST_ROWS_TO_PROBE // 20])
        rows = np.random.default_rng(0).permutation(rows)
    half = len(rows) // 2
    if groups is not None:  # or any fact about a patient would seem to give their label away
        is_tested = np.random.default_rng(0).permutation(groups.max() + 1)[groups[rows]] % 2 == 1
        if not 0 < is_tested.sum() < len(rows):
            return []
        rows, half = rows[np.argsort(is_tested, kind="stable")], int((~is_tested).sum())
    sample, y = features[rows], y[rows]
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
