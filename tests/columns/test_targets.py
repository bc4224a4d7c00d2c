"""Labels, regression targets and weights from any container."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import compute_sample_weight

from cobblers.columns.targets import apply_class_weight, check_weights, read_labels, read_values


@pytest.mark.parametrize(
    "values", [["b", "a", "b"], [2, 0, 2], [7, -1, 2**62], [2.0, -1.0, 2.0], [True, False, True]]
)
@pytest.mark.parametrize(
    "container",
    [
        list,
        np.array,
        lambda values: np.array(values, dtype=object),
        pd.Series,
        pd.array,
        lambda values: pd.Series(pd.Categorical(values, categories=list(dict.fromkeys(values)))),
        pl.Series,
        pa.array,
    ],
)
def test_labels_equal_numpys_unique(container, values):
    y = container(values)
    classes, codes = np.unique(np.asarray(y), return_inverse=True)
    labels = read_labels(y, 3, multi_output=False)
    assert_array_equal(labels.classes[0], classes, strict=True)
    assert_array_equal(labels.codes, codes[None].astype(np.int32), strict=True)


@pytest.mark.parametrize("make_frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_each_output_has_its_own_classes(make_frame):
    labels = read_labels(make_frame({"a": ["y", "x"], "b": [3, 5]}), 2, multi_output=True)
    assert [classes.tolist() for classes in labels.classes] == [["x", "y"], [3, 5]]
    assert labels.codes.tolist() == [[1, 0], [0, 1]]
    assert labels.codes.flags.c_contiguous


@pytest.mark.parametrize(
    "y", [[[1, 2.5], [3, 4]], np.array([[1, 2.5], [3, 4]]), pl.DataFrame([[1, 3], [2.5, 4.0]])]
)
def test_values_have_a_row_per_output(y):
    values = read_values(y, 2, multi_output=True)
    assert values.tolist() == [[1, 3], [2.5, 4]]
    assert values.flags.c_contiguous


@pytest.mark.parametrize("read", [read_labels, read_values])
def test_a_column_vector_warns(read):
    with pytest.warns(DataConversionWarning, match="A column-vector y"):
        read([[1], [2]], 2, multi_output=False)


@pytest.mark.parametrize("read", [read_labels, read_values])
@pytest.mark.parametrize(
    ("y", "message"),
    [
        (None, "requires y to be passed"),
        ([1, np.nan], "Input y contains NaN.* row 1"),
        ([1, None], "Input y contains NaN"),
        (pd.Series([1, None], dtype="Int64"), "Input y contains NaN"),
        (pl.Series([True, None]), "Input y contains NaN"),
        (np.ma.array([1, 2], mask=[0, 1]), "Input y contains NaN"),
        ([1, np.inf], "Input y contains infinity"),
        ([1, 1j], "Complex data not supported"),
        ([1, "a"], "text"),
        (sparse.csr_array([[1], [0]]), "sparse"),
        ([1, 2, 3], "inconsistent numbers of samples"),
        (np.ones((2, 2)), "1d array"),
        (np.ones((2, 1, 1)), "1d array"),
        (1, "1d array"),
    ],
)
def test_bad_targets_are_refused(read, y, message):
    with pytest.raises(ValueError, match=message):
        read(y, 2, multi_output=False)


@pytest.mark.parametrize(
    ("y", "message"), [([0, 0.5], "Unknown label type: continuous"), (["a", np.nan], "NaN")]
)
def test_bad_labels_are_refused(y, message):
    with pytest.raises(ValueError, match=message):
        read_labels(y, 2, multi_output=False)


def test_weights_are_new_float_arrays():
    given = np.array([0.0, 2.0])
    assert check_weights(None, 2) is None
    assert check_weights(3, 2).tolist() == [3, 3]
    assert not np.shares_memory(check_weights(given, 2), given)
    for container in (list, pd.Series, pl.Series, pa.array):
        assert_array_equal(check_weights(container([0, 2]), 2), given, strict=True)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -1], "negative"),
        ([1, np.nan], "NaN"),
        ([1, np.inf], "infinity"),
        ([1], "shape"),
        ([[1], [1]], "shape"),
        ([0, 0], "zero"),
        (["a", "b"], "numbers"),
    ],
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(ValueError, match=f"sample_weight.*{message}"):
        check_weights(weights, 2)


@pytest.mark.parametrize(
    ("rule", "n_outputs"),
    [("balanced", 1), ("balanced", 2), ({1: 20}, 1), ([{1: 2, 2: 0}, {3: 0.5}], 2)],
)
def test_class_weights_equal_scikit_learns(rule, n_outputs):
    y = np.random.default_rng(0).integers(1, 4, size=(40, n_outputs))
    labels = read_labels(y, 40, multi_output=True)
    assert_allclose(apply_class_weight(rule, labels, None), compute_sample_weight(rule, y))


def test_balancing_uses_weighted_totals_and_ignores_weightless_classes():
    labels = read_labels(list("aabc"), 4, multi_output=False)
    weights = np.array([1.0, 5.0, 2.0, 0.0])
    assert_allclose(apply_class_weight("balanced", labels, weights), [2 / 3, 10 / 3, 4, 0])
    assert apply_class_weight({"b": 3}, labels, weights).tolist() == [1, 5, 6, 0]
    assert apply_class_weight(None, labels, weights).tolist() == [1, 5, 2, 0]


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("even", "'balanced'"),
        ({"a": -1}, "negative"),
        ({"a": np.nan}, "finite"),
        ({"z": 1}, "not a class"),
        ({"a": 0, "b": 0}, "zero"),
        ([{}, {}], "one dict per output"),
    ],
)
def test_bad_class_weights_are_refused(rule, message):
    labels = read_labels(["a", "b"], 2, multi_output=False)
    with pytest.raises(ValueError, match=message):
        apply_class_weight(rule, labels, None)
