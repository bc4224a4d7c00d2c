"""Open a frame in memory, whose columns already have types."""

import datetime as dt
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
import polars as pl

from cobblers.tables.names import name_columns
from cobblers.tables.source import BATCH_CELLS, Batch, Source, number_rows
from cobblers.tables.values.cells import verbatim
from cobblers.tables.values.numbers import has_fractions

# What pandas calls an unnamed index, in Parquet and after a round trip through CSV.
_ROW_NAMES = {"__index_level_0__", "Unnamed: 0"}
# How a column of Python objects is converted if all are of one sort. The first that fits counts.
_CONVERSIONS: dict[Any, Callable[[Any], Any]] = {
    bool | np.bool_: bool,
    Integral: int,
    Real | Decimal: float,
    dt.datetime: lambda time: time.astimezone(dt.UTC) if time.tzinfo else time,
    dt.date | dt.time | dt.timedelta: lambda time: time,
}


def open_frame(frame: Any) -> Source:
    if isinstance(frame, pl.LazyFrame) or not hasattr(frame, "columns"):
        raise TypeError(f"Expected a Polars or pandas DataFrame, not {type(frame).__name__}.")
    names, index = list(map(str, frame.columns)), []
    if isinstance(frame, pl.DataFrame):
        categories = declared_categories(frame.dtypes)
    else:
        levels = [name for name in frame.index.names if name is not None and str(name) not in names]
        columns = [column for _, column in frame.items()]
        columns += [frame.index.get_level_values(name).to_series() for name in levels]
        index = list(map(str, levels))
        categories = {
            position: verbatim(_levels_of(column.dtype)).to_list() if column.cat.ordered else ()
            for position, column in enumerate(columns)
            if column.dtype.name == "category"
        }
        frame = pl.DataFrame(
            _from_pandas(column).alias(str(position)) for position, column in enumerate(columns)
        )
    return typed_source([], names + index, index, categories, frame.height, frame.iter_slices)


def declared_categories(dtypes: Sequence[pl.DataType]) -> dict[int, Sequence[str]]:
    """By position, the order of each category's levels, which is empty if it has none."""
    return {
        position: dtype.categories.to_list() if isinstance(dtype, pl.Enum) else ()
        for position, dtype in enumerate(dtypes)
        if dtype in (pl.Categorical, pl.Enum)
    }


def typed_source(
    traits: list[str],
    names: list[str],
    index: list[str],
    categories: Mapping[int, Sequence[str]],
    height: int,
    slices: Callable[[int], Iterable[pl.DataFrame]],
    objects: Sequence[Sequence[Any]] | None = None,
) -> Source:
    """`slices` goes through the table in frames of at most so many rows."""

    def batches(keep_text: Collection[int]) -> Iterator[Batch]:
        n_read = 0
        for cells in slices(BATCH_CELLS // max(len(names), 1) + 1):
            rows = number_rows(n_read + 1, cells.height)
            n_read += cells.height
            yield Batch(cells, rows, n_read / height)

    header = ["" if name in _ROW_NAMES else name for name in names]
    return Source(
        traits, header, len(names), batches,
        declared=dict.fromkeys(categories, "category"), is_typed=True, orders=categories,
        index=name_columns(index), objects=objects,
    )  # fmt: skip


def _levels_of(dtype: Any) -> pl.Series:
    levels = _from_pandas(dtype.categories.to_series())
    # As a float64, the float32 level 0.1 would be spelled 0.10000000149011612.
    is_narrow = has_fractions(levels) and dtype.categories.dtype.itemsize == 4
    return levels.cast(pl.Float32) if is_narrow else levels


def _from_pandas(column: Any) -> pl.Series:
    dtype = column.dtype
    if dtype.name == "category":
        codes = pl.Series(column.cat.codes.to_numpy(np.int64))
        return _levels_of(dtype).gather(codes.set(codes < 0, None))
    if dtype.name.startswith("period"):
        return _from_pandas(column.dt.to_timestamp())
    if getattr(dtype, "tz", None) is not None:
        column = column.dt.tz_convert(None)
    if dtype.kind in "mM":
        return pl.Series(column.to_numpy(f"{dtype.kind}8[us]"))
    if dtype.kind == "f":
        return pl.Series(column.to_numpy("float64", na_value=float("nan")))
    if dtype.kind in "iub" and not column.hasnans:
        return pl.Series(column.to_numpy())
    return from_objects(column.astype(object).where(column.notna(), None).tolist())


def from_objects(cells: Sequence[Any]) -> pl.Series:
    """Python values, with None for a missing one, in their common type or else as text."""
    types = set(map(type, cells)) - {type(None)}
    if types <= {str}:
        return pl.Series(cells, dtype=pl.String)
    for sort, convert in _CONVERSIONS.items():
        if all(issubclass(found, sort) for found in types):
            values = [None if cell is None else convert(cell) for cell in cells]
            column = pl.Series(values, strict=False)
            if column.null_count() == values.count(None) and column.dtype != pl.Object:
                return column
    return pl.Series([None if cell is None else str(cell) for cell in cells], dtype=pl.String)
