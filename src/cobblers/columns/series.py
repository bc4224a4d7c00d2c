"""Read one column of a pandas, Polars or Arrow frame, leaving the work on rows to its library."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.columns.containers import EXACT_INTEGER_LIMIT, series_library
from cobblers.columns.values import (
    Categories,
    Column,
    Quantities,
    declared_categories,
    read_array,
    read_objects,
    read_times,
)


def read_series(series: Any) -> Column:
    """Read a series of any frame library, or a 1-D NumPy array."""
    match series_library(series):
        case "pandas":
            return read_pandas(series)
        case "polars":
            return _read_polars(series)
        case "pyarrow":
            return _read_arrow(series)
        case None:
            return read_array(series)


def one_row_per_code(codes: NDArray[Any], n_codes: int) -> NDArray[np.intp]:
    """Find a row with each code; -1 for a code that no row has."""
    rows = np.full(n_codes + 1, -1)  # the spare entry takes the missing rows
    rows[codes] = np.arange(len(codes))
    return rows[:-1]


def read_pandas(values: Any) -> Column:
    """Read a pandas series or index, or the array inside one."""
    pandas, dtype = sys.modules["pandas"], values.dtype
    if isinstance(dtype, np.dtype):
        return read_array(np.asarray(values))
    array = getattr(values, "array", values)
    if isinstance(dtype, pandas.StringDtype):
        if dtype.storage != "python":
            return _read_arrow_categories(array.__arrow_array__())
        codes, levels = array.factorize()
        return Categories(codes, levels.tolist())
    if isinstance(dtype, pandas.CategoricalDtype):
        return declared_categories(array.codes, _listed(dtype.categories), bool(dtype.ordered))
    if isinstance(dtype, pandas.ArrowDtype):
        return _read_arrow(array.__arrow_array__())
    if isinstance(dtype, pandas.DatetimeTZDtype):
        return read_times(array.tz_convert(None).to_numpy(), dtype.tz)
    if isinstance(dtype, pandas.PeriodDtype):
        return read_times(array.to_timestamp().to_numpy())
    if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):
        zero = dtype.numpy_dtype.type(0)
        return Quantities(array.to_numpy(dtype.numpy_dtype, na_value=zero), array.isna())
    return read_array(np.asarray(array))


def _listed(index: Any) -> list[Any]:
    """For text kept by Arrow, `tolist` spends most of its time on choosing a NumPy type."""
    dtype = index.dtype
    if isinstance(dtype, sys.modules["pandas"].StringDtype) and dtype.storage != "python":
        return list(index.array.__arrow_array__().to_numpy().tolist())
    return list(index.tolist())


def _read_polars(series: Any) -> Column:
    polars, dtype = sys.modules["polars"], series.dtype
    if dtype == polars.String:
        if not hasattr(polars, "Categories"):  # before Polars 1.32
            return _read_polars_categories(series.cast(polars.Categorical))
        # A private set of categories holds just this column's, and leaves the user's alone.
        levels = polars.Categories.random()
        coded = series.cast(polars.Categorical(levels))
        return Categories(_polars_codes(coded), list(levels))
    if dtype == polars.Enum:
        return Categories(_polars_codes(series), dtype.categories.to_list(), ordered=True)
    if dtype == polars.Categorical:
        return _read_polars_categories(series)
    if dtype.is_float():
        return Quantities(series.to_numpy())
    if dtype in (polars.Datetime, polars.Date, polars.Duration):
        return read_times(series.to_numpy(), getattr(dtype, "time_zone", None))
    if dtype.is_decimal() or str(dtype).endswith("Int128"):
        floats = series.cast(polars.String).cast(polars.Float64).to_numpy()
        return _read_decimals(floats, series.to_list)
    if dtype.is_integer() or dtype == polars.Boolean:
        if not series.null_count():
            return Quantities(series.to_numpy())
        return Quantities(series.fill_null(strategy="zero").to_numpy(), series.is_null().to_numpy())
    return read_objects(series.to_list())


def _polars_codes(series: Any) -> NDArray[np.intp]:
    codes = series.to_physical().to_numpy()
    return np.asarray(np.fmax(codes, -1) if series.null_count() else codes, dtype=np.intp)


def _read_polars_categories(series: Any) -> Categories:
    codes = _polars_codes(series)
    # The codes may index categories shared with other columns, so read the levels from rows.
    rows = one_row_per_code(codes, codes.max(initial=-1) + 1)
    used = np.flatnonzero(rows >= 0)
    levels = np.full(len(rows), None)
    levels[used] = series[rows[used]].to_list()
    return Categories(codes, levels.tolist())


def _read_arrow(array: Any) -> Column:
    arrow, dtype = sys.modules["pyarrow"], array.type
    types = arrow.types
    if types.is_dictionary(dtype) or str(dtype) in ("string", "large_string", "string_view"):
        return _read_arrow_categories(array)
    if types.is_timestamp(dtype) or types.is_date(dtype) or types.is_duration(dtype):
        return read_times(np.asarray(array), getattr(dtype, "tz", None))
    if types.is_decimal(dtype):
        floats = np.asarray(array.cast(arrow.string()).cast(arrow.float64()))
        return _read_decimals(floats, array.to_pylist)
    if types.is_integer(dtype) or types.is_boolean(dtype):
        if not array.null_count:
            return Quantities(np.asarray(array))
        zero = arrow.scalar(0).cast(dtype)
        return Quantities(np.asarray(array.fill_null(zero)), np.asarray(array.is_null()))
    if types.is_floating(dtype):
        return Quantities(np.asarray(array))
    return read_objects(array.to_pylist())


def _read_arrow_categories(array: Any) -> Categories:
    array = array.dictionary_encode()
    ordered = array.type.ordered
    if hasattr(array, "chunks"):
        is_whole = array.num_chunks == 1
        array = array.chunk(0) if is_whole else array.unify_dictionaries().combine_chunks()
    codes = array.indices.cast("int64").fill_null(-1) if array.null_count else array.indices
    levels = array.dictionary.to_pylist()
    return declared_categories(codes.to_numpy().astype(np.intp), levels, ordered)


def _read_decimals(floats: NDArray[np.float64], exact_values: Callable[[], list[Any]]) -> Column:
    """Take floats parsed from the digits: direct casts round differently in each library."""
    if (np.abs(floats) >= EXACT_INTEGER_LIMIT).any():
        return read_objects(exact_values())
    return Quantities(floats)
