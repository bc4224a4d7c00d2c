"""Every kind of X becomes the same matrix, and every bad X a clear error."""

import datetime as dt
import pickle
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from cobblers.columns.schema import Schema

NAN = np.nan
DAY = 86_400
WIDE = 2**60


def object_column(values):
    return np.array([[value] for value in values], dtype=object)


# Each builds a one-column table from a list in which None is missing.
BUILDERS = {
    "lists": lambda values: [[value] for value in values],
    "objects": object_column,
    "pandas": lambda values: pd.DataFrame({"x": pd.array(values)}),
    "pandas objects": lambda values: pd.DataFrame({"x": pd.Series(values, dtype=object)}),
    "pandas arrow": lambda values: pa.table({"x": values}).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": lambda values: pl.DataFrame({"x": values}),
    "arrow": lambda values: pa.table({"x": values}),
    "arrow batch": lambda values: pa.record_batch({"x": values}),
}


@pytest.fixture(params=BUILDERS)
def build(request):
    return BUILDERS[request.param]


def learn_column(X):
    schema, matrix = Schema.learn(X)
    assert_array_equal(pickle.loads(pickle.dumps(schema)).encode(X), matrix)
    return schema, matrix[:, 0]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0.1, None, 1 + 2**-52], [0.1, NAN, 1 + 2**-52]),
        ([3, None, -1], [3, NAN, -1]),
        ([3, 2**40 + 1], [3, 2**40 + 1]),
        ([True, None, False], [1, NAN, 0]),
        ([True, False], [1, 0]),
        (["b", None, "é", "B", "b", ""], [2, NAN, 3, 1, 2, 0]),
        ([None, "b", "a"], [NAN, 1, 0]),
        ([b"b", None, b"a"], [1, NAN, 0]),
        ([Decimal("0.30"), None, Decimal("-1.15")], [0.3, NAN, -1.15]),
        ([Decimal(WIDE + 1), None, Decimal(WIDE)], [1, NAN, 0]),
        ([WIDE + 1, None, WIDE, -WIDE], [2, NAN, 1, 0]),
        ([WIDE + 1, WIDE], [1, 0]),
        ([WIDE, 5], [WIDE, 5]),
        ([dt.date(1970, 1, 3), None], [2 * DAY, NAN]),
        ([dt.datetime(1970, 1, 2, 0, 0, 1, 500_000), None], [DAY + 1.5, NAN]),
        ([dt.datetime(1970, 1, 2, tzinfo=dt.UTC), None], [DAY, NAN]),
        ([dt.timedelta(days=-1), None], [-DAY, NAN]),
        ([dt.time(1, 0, 1), None], [3601, NAN]),
        ([None, None], [NAN, NAN]),
    ],
    ids=str,
)
def test_every_library_gives_the_same_numbers(build, values, expected):
    _, column = learn_column(build(values))
    assert_array_equal(column, expected)


@pytest.mark.parametrize("n_rows", [50, 25_000])
def test_mixed_frames_agree_across_libraries(n_rows):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "float": rng.normal(size=n_rows).astype(np.float32),
            "text": rng.choice(list("cab"), n_rows),
            "int": rng.integers(2**40, size=n_rows),
            "wide": WIDE + np.arange(n_rows),
            "flag": rng.random(n_rows) < 0.5,
        }
    )
    codes = frame["text"].map({"a": 0, "b": 1, "c": 2})
    expected = frame.assign(text=codes, wide=np.arange(n_rows)).to_numpy(np.float64)
    tables = [frame, pl.from_pandas(frame), pa.table(frame)]
    for table in tables:
        schema, matrix = Schema.learn(table)
        assert matrix.flags.f_contiguous
        assert matrix.dtype == np.float64
        assert_array_equal(matrix, expected)
        assert schema.n_levels.tolist() == [0, 3, 0, 0, 0]
        for other in tables:
            assert_array_equal(schema.encode(other), expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("order", "CF")
def test_float_arrays_are_not_copied(dtype, order):
    X = np.array([[1, NAN, NAN], [1e20, 4, NAN]], dtype=dtype, order=order)
    X.flags.writeable = False
    schema, matrix = Schema.learn(X)
    assert matrix is X
    assert schema.encode(X) is X


@pytest.mark.parametrize("dtype", [bool, "i1", "u2", "i4", "u8", "f2", ">f8", np.longdouble])
def test_other_numeric_arrays_become_exact_floats(dtype):
    X = np.array([[1], [100]]).astype(dtype)
    _, column = learn_column(X)
    assert column.dtype in (np.float32, np.float64)
    assert_array_equal(column, X[:, 0])


class ArrayLike:
    def __array__(self, dtype=None, copy=None):
        return np.array([[1.0], [2.0]])


@pytest.mark.parametrize(
    ("X", "expected"),
    [
        (ArrayLike(), [1, 2]),
        (np.array([["b"], ["a"]]), [1, 0]),
        (np.array([["b"], ["a"]], dtype=np.dtypes.StringDType()), [1, 0]),
        (np.array([["1970-02"], ["NaT"]], dtype="M8[M]"), [31 * DAY, NAN]),
        (np.ma.array([[np.inf], [2]], mask=[[1], [0]]), [NAN, 2]),
        (np.ma.array([["a"], ["b"]], mask=[[1], [0]]), [NAN, 0]),
        (np.ma.array([[1], [2]], mask=True), [NAN, NAN]),
        (np.array([[2**64 - 1], [2**64 - 2]], dtype=np.uint64), [1, 0]),
        ([[10**30 + 1], [10**30], [NAN]], [1, 0, NAN]),
        ([[WIDE + 1, 0.5], [WIDE, 0.5]], [1, 0]),
        ([[10, "a"], [9, "b"]], [10, 9]),
        (object_column([1, 2.5, pd.NA, pd.NaT, NAN]), [1, 2.5, NAN, NAN, NAN]),
        (object_column(["3+", 2, NAN, pd.NA, 1]), [2, 1, NAN, NAN, 0]),
        (pd.DataFrame({"x": pd.arrays.SparseArray([0, 2, NAN], fill_value=0)}), [0, 2, NAN]),
        (pd.DataFrame({"x": pd.array(["b", None, "a"], "string[python]")}), [1, NAN, 0]),
        (pd.DataFrame({"x": pd.cut([15, 1, 7], [0, 5, 10, 20])}), [2, 0, 1]),
        (pd.DataFrame({"x": pd.PeriodIndex(["1970-02", None], freq="M")}), [31 * DAY, NAN]),
        (pd.DataFrame({"x": pd.Categorical(pd.to_datetime(["2001", "2000"]))}), [1, 0]),
        (pl.DataFrame({"x": pl.Series([2**100 + 1, 2**100], dtype=pl.Int128)}), [1, 0]),
        (pl.DataFrame({"x": pl.Series([None], dtype=pl.String)}), [NAN]),
        (pa.table({"x": pa.array([None], pa.string())}), [NAN]),
        (pa.table({"x": pa.array(["b", None, "a"], pa.string_view())}), [1, NAN, 0]),
    ],
)
def test_less_common_inputs(X, expected):
    assert_array_equal(learn_column(X)[1], expected)


@pytest.mark.parametrize(
    "series",
    [
        pd.Series(pd.Categorical(["z", None, "a"], categories=["z", "unused", "a"])),
        pl.Series(["unused", "z", None, "a"], dtype=pl.Categorical)[1:],
        pa.chunked_array([pa.array(part).dictionary_encode() for part in (["z", None], ["a"])]),
        pa.chunked_array([["z", None], ["a"]]),
        pa.array(["z", None, "a"]).dictionary_encode(null_encoding="encode"),
    ],
)
def test_category_dtypes_keep_only_the_values_present_in_sorted_order(series):
    frame = series.to_frame() if hasattr(series, "to_frame") else pa.table({"x": series})
    schema, column = learn_column(frame)
    assert schema.levels(0) == ("a", "z")
    assert_array_equal(column, [1, NAN, 0])


def test_levels_match_by_value_and_unseen_ones_are_missing(build):
    schema, _ = Schema.learn(build(["a", "b", "c"]))
    assert_array_equal(schema.encode(build(["c", "new", None, "a"]))[:, 0], [2, NAN, NAN, 0])


def test_numeric_categories_and_plain_numbers_stand_in_for_each_other():
    categories = pd.DataFrame({0: pd.Categorical([30, 10])})
    X = np.array([[10.0], [20.0], [30.0], [NAN]])
    schema, _ = Schema.learn(categories)
    assert_array_equal(schema.encode(X)[:, 0], [0, NAN, 1, NAN])
    assert_array_equal(schema.encode(sparse.csr_array(X))[:, 0], [0, NAN, 1, NAN])
    assert X[0, 0] == 10
    assert_array_equal(Schema.learn(X)[0].encode(categories)[:, 0], [30, 10])


@pytest.mark.parametrize("values", [["a"], [1.5], [dt.date(2020, 1, 1)], [WIDE, WIDE + 1]])
@pytest.mark.parametrize("missing", [None, NAN])
def test_a_column_with_no_values_suits_any_kind(build, values, missing):
    assert np.isnan(Schema.learn(build(values))[0].encode(build([missing]))).all()
    assert Schema.learn(build([missing]))[0].encode(build(values)).shape == (len(values), 1)


def test_datetimes_match_by_instant_in_any_unit_and_zone():
    instants = pd.date_range("2024-03-10 06:59:59.999", periods=3, freq="ms", tz="UTC")
    schema, matrix = Schema.learn(pd.DataFrame({"x": instants}))
    assert (np.diff(matrix[:, 0]) > 0).all()
    for unit in ("ms", "us", "ns"):
        frame = pd.DataFrame({"x": instants.as_unit(unit).tz_convert("America/New_York")})
        for table in (frame, frame.astype(object), pl.from_pandas(frame), pa.table(frame)):
            assert_array_equal(schema.encode(table), matrix)


def test_nanoseconds_are_ranked_and_other_units_fall_into_place():
    start = np.datetime64("2024-01-01", "ns")
    schema, column = learn_column(start + np.array([[1], [0], [-1], [2 * 10**9]]))
    assert_array_equal(column, [2, 1, 0, 3])
    seconds = np.array([["2024-01-01"], ["2024-01-01T00:00:01"], ["3000"], ["NaT"]], "M8[s]")
    np.testing.assert_allclose(schema.encode(seconds)[:, 0], [1, 2.5, 3.5, NAN])
    assert schema.format_threshold(0, 1.5, 2) == "2024-01-01"
    assert schema.format_threshold(0, 0.5, 2) == "2023-12-31 23:59:59.999999999"


def test_unseen_wide_integers_fall_between_their_neighbours():
    low, high = -(2**63) + 1, 2**63 - 9
    schema, _ = Schema.learn(np.array([[low], [high], [high + 4]]))
    new = np.array([[low - 1], [low], [low + 1], [0], [high - 1], [high], [high + 1], [high + 8]])
    ranks = schema.encode(new)[:, 0]
    assert (np.diff(ranks) > 0).all()
    assert_array_equal(ranks[[1, 5, 6]], [0, 1, 1.25])
    assert_array_equal(schema.encode(np.array([[2.0**64], [NAN]]))[:, 0], [2.5, NAN])
    assert schema.format_threshold(0, 1.5, 2) == str(high + 2)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, 2], "1.50"),
        ([-2e-9, -3e-9], "-2.5e-09"),
        ([0.002, 0.006], "0.004"),
        ([0, 2 * WIDE], str(WIDE)),
        ([1e39, 2e39], "1.5e+39"),
        ([dt.date(2024, 1, 1), dt.date(2024, 1, 3)], "2024-01-02"),
        ([dt.date(1960, 1, 1), dt.date(1960, 1, 2)], "1960-01-01 12:00:00"),
        ([dt.datetime(2024, 1, 1, 0, 0, 0, 100_000)] * 2, "2024-01-01 00:00:00.1"),
        ([dt.datetime(2024, 1, 1, tzinfo=dt.UTC)] * 2, "2024-01-01 00:00:00 UTC"),
        ([dt.timedelta(0), dt.timedelta(seconds=-3)], "-0:00:01.5"),
    ],
)
def test_thresholds_read_in_the_users_terms(values, expected):
    schema, column = learn_column(object_column(values))
    assert schema.format_threshold(0, column.mean(), 2) == expected


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "lil", "dok", "dia", "bsr"])
@pytest.mark.parametrize("container", [sparse.csr_matrix, sparse.csr_array])
@pytest.mark.parametrize("dense", [[[0, 2], [3, 0]], [[0, NAN], [0.1, 0]]])
def test_sparse_input_stays_sparse(layout, container, dense):
    _, matrix = Schema.learn(container(np.array(dense)).asformat(layout))
    assert matrix.format == ("csc" if layout == "csc" else "csr")
    assert matrix.dtype == np.float64
    assert_array_equal(matrix.toarray(), dense)


def test_sparse_duplicates_are_summed_on_a_copy():
    X = sparse.csr_array(([1.0, 2.0], np.array([1, 1]), np.array([0, 2])), shape=(1, 2))
    _, matrix = Schema.learn(X)
    assert matrix.data.tolist() == [3]
    assert X.data.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.array([[1, -np.inf]]), "Column 1 of X contains infinity"),
        (sparse.csc_array([[0, np.inf]]), "Column 1 of X contains infinity"),
        (pl.DataFrame({"a": [1], "b": [np.inf]}), "Column 'b' of X contains infinity"),
        (object_column([1, np.inf]), "Column 0 of X contains infinity"),
        ([[10**400]], "Column 0 of X holds an integer too large"),
        (np.array([[1j]]), "Complex data not supported"),
        (sparse.csr_array([[1j]]), "Complex data not supported"),
        (object_column(["a", 1j]), "Column 0 of X holds complex"),
        (pl.DataFrame({"a": [[1]]}), "Column 'a' of X holds a list"),
        (np.empty((0, 3)), "no rows"),
        (pd.DataFrame({"a": []}), "no rows"),
        (np.empty((12, 0)), r"0 feature\(s\) \(shape=\(12, 0\)\) while a minimum of 1"),
        (np.ones(3), "Reshape your data"),
        (pl.Series([1, 2]), "Reshape your data"),
        (np.ones((2, 2, 2)), "got 3D"),
        (None, "got NoneType"),
        (pl.LazyFrame({"a": [1]}), "collect"),
        ([[1, 2], [3]], "same length"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), r"duplicate column names: \['a'\]"),
        (pa.table([[1], [2]], names=["a", "a"]), "duplicate column names"),
    ],
)
def test_bad_training_data_is_refused(X, message):
    with pytest.raises(ValueError, match=message):
        Schema.learn(X)


@pytest.mark.parametrize("first", [1.0, "a"])
def test_an_unusable_object_is_also_a_type_error(first):
    with pytest.raises(TypeError, match=r"argument must be .* string.* number"):
        Schema.learn(object_column([first, {}]))


@pytest.mark.parametrize(
    ("fitted", "given", "message"),
    [
        ([1.5], ["1.5m"], "held numbers at fit, but now holds text: '1.5m'"),
        (["1st"], [1], "held text at fit, but now holds numbers: 1"),
        ([dt.date(2020, 1, 1)], [1], "held datetimes at fit, but now holds numbers"),
        ([1], [dt.timedelta(1)], "held numbers at fit, but now holds durations"),
        ([1.5], [np.inf], "contains infinity"),
        ([WIDE, WIDE + 1], [np.inf], "contains infinity"),
    ],
)
def test_bad_new_data_is_refused(build, fitted, given, message):
    schema, _ = Schema.learn(build(fitted))
    with pytest.raises(ValueError, match=f"Column (0|'x') of X {message}"):
        schema.encode(build(given))


def test_encode_checks_the_header():
    schema, _ = Schema.learn(np.ones((2, 3)))
    with pytest.raises(ValueError, match="X has 2 features, but Tree is expecting 3"):
        schema.encode([[1, 2]], "Tree")


def test_polars_needs_neither_pandas_nor_arrow():
    script = """
import sys
sys.modules["pandas"] = sys.modules["pyarrow"] = None
import datetime, polars
from cobblers.columns.schema import Schema
frame = polars.DataFrame({"a": ["x", None], "b": [1, None], "c": [datetime.date.min, None]})
assert Schema.learn(frame)[0].n_levels.tolist() == [1, 0, 0]
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("n_numbers", [2, 120])
def test_pandas_is_read_the_same_without_its_private_method(n_numbers, monkeypatch):
    numbers = np.arange(3.0 * n_numbers).reshape(3, -1)
    X = pd.DataFrame(numbers).add_prefix("x")
    X["level"] = pd.Categorical(["b", None, "a"])
    X["day"] = pd.to_datetime(["1970-01-02", None, "1970-01-01"])
    X["count"] = pd.array([4, None, 5], "Int8")
    expected = np.hstack([numbers, [[1, 86_400, 4], [np.nan] * 3, [0, 0, 5]]])
    schema, matrix = Schema.learn(X)
    assert_array_equal(matrix, expected)
    monkeypatch.delattr(pd.DataFrame, "_get_column_array", raising=False)
    assert_array_equal(schema.encode(X), expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("step", [1, -2])
def test_an_infinity_is_found_anywhere_in_a_large_array(dtype, order, step):
    X = np.full((1200, 500), np.finfo(dtype).max, dtype, order)[::step]
    X[5] = np.nan
    schema, _ = Schema.learn(X)
    for row, column, value in (0, 0, np.inf), (-1, 499, -np.inf), (530, 77, np.inf):
        X[row, column] = value
        with pytest.raises(ValueError, match=f"Column {column} of X contains infinity"):
            schema.encode(X)
        X[row, column] = 0
