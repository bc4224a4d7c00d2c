"""Rows are counted and picked without changing the container."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from cobblers.columns.rows import count_rows, take_rows

VALUES = [10, 20, 30]
COLUMN = np.array(VALUES)[:, None]


@pytest.mark.parametrize(
    "X",
    [
        VALUES,
        tuple(VALUES),
        COLUMN,
        np.ma.array(COLUMN),
        sparse.csr_matrix(COLUMN),
        sparse.csc_array(COLUMN),
        pd.DataFrame(COLUMN, index=[2, 1, 0]),
        pd.Series(VALUES, index=[2, 1, 0]),
        pl.DataFrame({"a": VALUES}),
        pl.Series(VALUES),
        pa.table({"a": VALUES}),
        pa.array(VALUES),
    ],
    ids=lambda X: type(X).__name__,
)
@pytest.mark.parametrize(
    ("rows", "expected"), [([2, 0, 2], [30, 10, 30]), ([False, True, True], [20, 30])]
)
def test_rows_keep_their_container(X, rows, expected):
    taken = take_rows(X, rows)
    assert count_rows(X) == 3
    assert type(taken) is type(X)
    assert np.ravel(taken.toarray() if sparse.issparse(taken) else taken).tolist() == expected


def test_sparse_formats_without_row_access_become_csr():
    assert take_rows(sparse.coo_matrix(COLUMN), [1]).toarray().tolist() == [[20]]


@pytest.mark.parametrize("X", [None, 3, np.float64(3), "text"])
def test_a_single_value_has_no_rows(X):
    with pytest.raises(ValueError, match="sequence of rows"):
        count_rows(X)
