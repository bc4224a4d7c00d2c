"""Find the rows that are copies of other rows."""

import math
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from cobblers.columns.schema import Schema
from cobblers.columns.targets import read_groups
from cobblers.combining.folds import DEFAULT_FOLDS

_ROWS_PER_COMBINATION = 5  # from here on, rows are equal by necessity and not by being copied


def find_copies(X: Any, y: NDArray[Any]) -> NDArray[Any] | None:
    """Number the rows so that equal ones share a number; None if no row looks like a copy.

    A copy in the training rows lets a model that memorises look good. But where the columns
    allow only a few combinations, new rows will repeat old ones too, and so should the folds.
    """
    try:
        if np.ndim(X[:1] if isinstance(X, list | tuple) else X) == 1:  # such as texts
            matrix: Any = read_groups(X, len(X))[:, None]
        else:
            matrix = Schema.learn(X)[1]
    except (TypeError, ValueError):  # only the estimators need to be able to read X
        return None
    numbers = _number_rows(matrix)
    if numbers.max() + 1 == len(numbers) or numbers.max() < DEFAULT_FOLDS:
        return None
    combinations = 1
    for column in matrix.T:
        combinations *= len(np.unique(column.toarray() if sparse.issparse(column) else column))
        if combinations * _ROWS_PER_COMBINATION > len(numbers):
            return numbers
    return None


def _number_rows(matrix: Any) -> NDArray[np.intp]:
    if sparse.issparse(matrix):
        rows = matrix.tocsr().sorted_indices()
        rows.eliminate_zeros()
        spans = map(slice, rows.indptr[:-1], rows.indptr[1:])
        keys = (rows.indices[span].tobytes() + rows.data[span].tobytes() for span in spans)
    else:
        keys = (row.tobytes() for row in matrix)
    seen: dict[bytes, int] = {}
    return np.array([seen.setdefault(key, len(seen)) for key in keys])


def count_overlap(train: pl.DataFrame, test: pl.DataFrame) -> int:
    """The number of test rows whose features repeat a training row, unless that is natural."""
    if math.prod(column.n_unique() for column in train) * _ROWS_PER_COMBINATION <= len(train):
        return 0
    return len(test.join(train, on=train.columns, how="semi", nulls_equal=True))
