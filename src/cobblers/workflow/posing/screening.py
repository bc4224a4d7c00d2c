"""Find the columns that a model should not learn from."""

import re
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cobblers.columns.schema import Schema
from cobblers.trees.estimators import DecisionTreeClassifier, DecisionTreeRegressor

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid)$|^(id[\W_]|(no|nr|index|idx|row|key)\.?$))|[a-z](Id|ID)$|编号|序号"
)
_YEAR_NAME = re.compile(r"(?i:(^|[\W_])(year|yr)$)|年份?$")
_FEWEST_ROWS_TO_TELL = 20
_DISTINCT_SHARE = 0.9  # text that repeats less than this is a name, or free text
# Whole numbers that are measured collide. Where this many pairs should have, they were assigned.
_EXPECTED_COLLISIONS = 9

_MOST_ROWS_TO_PROBE = 4000
_ERROR_OF_A_LEAK = 0.02  # as a share of the error of guessing


def reason_to_drop(column: pl.Series) -> str | None:
    """Why the column can teach nothing about new rows, if that is so."""
    present = column.drop_nulls()
    n_values, n_present = present.n_unique(), len(present)
    if n_values == 0:
        return "empty"
    if n_values == 1:  # where some cells are empty, that itself may tell
        return "constant" if n_present == len(column) else None
    is_text, is_varied = column.dtype == pl.String, n_values >= _DISTINCT_SHARE * n_present
    if not is_varied or not (is_text or _holds_whole_numbers(present)):
        return None
    if is_named_like_an_id(column.name):
        return "identifier"
    if n_present < _FEWEST_ROWS_TO_TELL:
        return None
    if is_text:
        return "identifier or free text"
    if _YEAR_NAME.search(column.name):  # a table of one row a year
        return None
    span = float(np.ptp(present.to_numpy())) + 1
    is_assigned = n_values == n_present and n_present**2 / (2 * span) >= _EXPECTED_COLLISIONS
    return "identifier" if is_assigned else None


def is_named_like_an_id(name: str) -> bool:
    return _ID_NAME.search(name) is not None


def find_leaks(features: pl.DataFrame, y: NDArray[Any], classify: bool) -> list[str]:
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


def find_row_order(features: pl.DataFrame, y: NDArray[Any]) -> list[str]:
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


def _holds_whole_numbers(column: pl.Series) -> bool:
    return column.dtype.is_numeric() and bool((column == column.floor()).all())
