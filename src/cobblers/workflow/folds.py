"""Folds that are fair to tables as people save them: sorted, with rare classes and with copies."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils import check_random_state

from cobblers.columns.schema import Schema
from cobblers.columns.targets import read_groups
from cobblers.combining.folds import CV, DEFAULT_FOLDS, Split, make_splits
from cobblers.combining.training import Training

_ROWS_PER_COMBINATION = 5  # from here on, rows are equal by necessity and not by being copied


def is_automatic(cv: Any) -> bool:
    return cv is None or (isinstance(cv, Integral) and CV.accepts(cv))


def shared_splits(
    cv: Any, training: Training, random_state: Any, copies: NDArray[Any] | None = None
) -> list[Split]:
    """The user's splits; or for a number, shuffled folds that keep groups or copies together."""
    rows = training.rows
    if not is_automatic(cv) or len(rows) < 2:
        return make_splits(cv, training)
    units = training.groups if training.groups is not None else copies
    _, first, units, sizes = np.unique(
        np.arange(len(rows)) if units is None else units,
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    if len(sizes) < 2:
        raise ValueError("Cross-validation needs at least 2 groups.")
    # Dealing out by class and then by size gives each fold its share of both.
    classes = rows.y[0, first] if training.task.classes else np.zeros(len(first))
    order = np.lexsort((check_random_state(random_state).permutation(len(sizes)), -sizes, classes))
    folds = np.empty(len(sizes), np.intp)
    folds[order] = np.arange(len(sizes)) % (cv or DEFAULT_FOLDS)
    in_fold = (folds[units] == fold for fold in range(folds.max() + 1))
    return [(np.flatnonzero(~test), np.flatnonzero(test)) for test in in_fold]


def find_copies(X: Any) -> NDArray[Any] | None:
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
