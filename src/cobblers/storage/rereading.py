"""Pass one column of a frame or an array through the reader of tables."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from cobblers.columns.series import read_series
from cobblers.columns.values import Column, Quantities, as_categories
from cobblers.tables import Layout, ReadOptions
from cobblers.tables.columns import ColumnReader
from cobblers.tables.decimals import DecimalMarks
from cobblers.tables.formats.frames import from_objects


def reread(name: str, column: Column, layout: Layout) -> Column:
    """The values that the column would have had in the training file."""
    reading = layout.readings[name]
    reader = ColumnReader(ReadOptions(missing=layout.missing), DecimalMarks(training=layout))
    if isinstance(column, Quantities) and reading.kind != "category":
        if column.kind == "datetimes":
            return column
        numbers = pl.Series(name, column.to_floats())
        # These may have been read before, so a share over 100% is not doubted again.
        return read_series(reader.read(numbers, replace(reading, unit=None)))
    # Only the distinct cells are read.
    categories = as_categories(column)
    distinct = categories.present()
    cells = from_objects([*map(_as_python, distinct), None]).alias(name)
    rows = categories.recode(distinct, len(distinct), np.intp)
    return read_series(reader.read(cells, reading)).take(rows)


def _as_python(value: Any) -> Any:
    is_time = isinstance(value, np.datetime64 | np.timedelta64)
    return value.astype(f"{value.dtype.kind}8[us]").item() if is_time else value
