"""Headers describe any input, and refuse one that differs from the training data."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from cobblers.columns.header import Header

pytestmark = pytest.mark.filterwarnings("error")


def frame(*labels):
    return pd.DataFrame([range(len(labels))], columns=list(labels))


@pytest.mark.parametrize(
    ("X", "n_features", "names"),
    [
        (np.ones((2, 3, 4)), 3, None),
        (sparse.csr_array((2, 3)), 3, None),
        ([[1, 2], [3, 4]], 2, None),
        (["a text", "another"], None, None),
        ([["ragged"], ["token", "lists"]], None, None),
        (pd.Series(["a"]), None, None),
        (frame("a", "b"), 2, ["a", "b"]),
        (frame(1, "b"), 2, None),
        (frame(1.5, np.nan), 2, None),
        (pl.DataFrame({"a": [1]}), 1, ["a"]),
        (pa.table({"a": [1]}), 1, ["a"]),
    ],
)
def test_width_and_names(X, n_features, names):
    header = Header.of(X)
    assert header.n_features == n_features
    assert (None if header.names is None else header.names.tolist()) == names
    header.check(X, "Model")


@pytest.mark.parametrize(
    ("fitted", "given", "message"),
    [
        (np.ones((1, 2)), np.ones((1, 3)), "X has 3 features, but Model is expecting 2 features"),
        (np.ones((1, 2)), np.ones(2), "Reshape your data"),
        (frame("a", "b"), frame("b", "a"), "must be in the same order"),
        (frame(0, 1), frame(1, 0), "must be in the same order"),
        (frame("a", "b"), frame("a"), "yet now missing:\n- b\n"),
        (frame("a"), frame(7), "unseen at fit time:\n- 7\n"),
        (frame("a"), frame(*"abcdefgh"), "- f\n- [.]{3}\n"),
        (frame("a"), frame("a", "a"), "duplicate column names"),
    ],
)
def test_a_different_header_is_refused(fitted, given, message):
    with pytest.raises(ValueError, match=message):
        Header.of(fitted).check(given, "Model")


@pytest.mark.parametrize("unnamed", [np.ones((1, 2)), frame(0, 1)])
def test_names_on_one_side_only_warn(unnamed):
    with pytest.warns(UserWarning, match="X does not have valid feature names, but Model"):
        Header.of(frame("a", "b")).check(unnamed, "Model")
    with pytest.warns(UserWarning, match="X has feature names, but Model was fitted without"):
        Header.of(unnamed).check(frame("a", "b"), "Model")
