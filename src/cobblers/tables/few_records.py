"""Read a few records to the values that `ColumnReader` gives, but without its fixed costs.

Each call of Polars takes as long as a forest's prediction. So a column whose cells can mean only
one thing is read here, and any other still goes to `ColumnReader`.
"""

import datetime as dt
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import polars as pl

from cobblers.tables.columns import ColumnReader, numbers_among
from cobblers.tables.decimals import DecimalMarks
from cobblers.tables.formats.frames import from_objects
from cobblers.tables.layout import Layout
from cobblers.tables.options import ReadOptions
from cobblers.tables.reading import Reading
from cobblers.tables.source import number_rows
from cobblers.tables.values.numbers import LARGEST_EXACT
from cobblers.tables.values.times import TIME

MOST_RECORDS = 64

_NUMERALS = {  # by the decimal mark in training; without one, 2.125 may be over a thousand
    "point": re.compile(r"-?[0-9]{1,15}(\.[0-9]+)?"),
    None: re.compile(r"-?[0-9]{1,15}(\.([0-9]{1,2}|[0-9]{4,}))?"),
    "comma": re.compile(r"-?[0-9]{1,15}"),
}
_ISO_TIME = re.compile(  # pandas and JavaScript add a fraction and a Z
    r"[12][0-9]{3}-[0-9]{2}-[0-9]{2}([ T]([01][0-9]|2[0-3])(:[0-5][0-9]){2}(\.[0-9]{1,6})?Z?)?"
)


class _NotPlainError(ValueError):
    """A cell needs the whole reader."""


def read_few_records(
    columns: Mapping[str, Sequence[Any]], layout: Layout, options: ReadOptions
) -> pl.DataFrame:
    """`options` must say no more than `layout` does."""
    read, others = [], {}
    for name, cells in columns.items():
        reading = layout.readings[name]
        try:
            read.append(_read_plain(name, cells, reading, layout.missing))
        except ValueError:
            others[len(read)] = from_objects(cells).alias(name)
            read.append(others[len(read)])
    if others:
        # Text in one column of numbers is evidence for the decimal mark of another.
        numbers = {
            name: from_objects(cells).alias(name)
            for name, cells in columns.items()
            if layout.readings[name].kind == "number" and not _are_numbers(cells)
        }
        rows = number_rows(1, len(read[0]))
        reader = ColumnReader(options, DecimalMarks(numbers, training=layout), rows)
        for position, column in others.items():
            reading = layout.readings[column.name]
            read[position] = reader.read(column, reading, reading.has_long_numbers)
    return pl.DataFrame(read)


def _read_plain(
    name: str, cells: Sequence[Any], reading: Reading, missing: tuple[str, ...]
) -> pl.Series:
    # Cells of several types are converted to a common one first, which can change their meaning.
    is_mixed = len(cells) > 1 and len(set(map(type, cells)) - {type(None)}) > 1
    if reading.kind == "number" and (not is_mixed or _are_numbers(cells)):
        if reading.unit != "%" and not reading.has_long_numbers:
            codes = _missing_numbers(missing)
            numbers = [_number(cell, reading) for cell in cells]
            return pl.Series(name, [None if n in codes else n for n in numbers], pl.Float64)
    elif reading.kind == "category" and not is_mixed:
        return pl.Series(name, [_level(cell, reading, missing) for cell in cells], pl.String)
    elif reading.kind == "time" and not is_mixed:
        ticks = [_microseconds(cell, missing) for cell in cells]
        return pl.Series(name, ticks, pl.Int64).cast(TIME)
    raise _NotPlainError


def _are_numbers(cells: Sequence[Any]) -> bool:
    return set(map(type, cells)) <= {int, float, type(None)}


@lru_cache(16)
def _missing_numbers(missing: tuple[str, ...]) -> frozenset[float]:
    return frozenset(numbers_among(missing))


def _number(cell: Any, reading: Reading) -> float | None:
    if type(cell) is str:
        if not cell:
            return None
        if _NUMERALS[reading.decimal].fullmatch(cell):
            return float(cell)
    elif cell is None:
        return None
    elif isinstance(cell, int | float) and abs(cell) < LARGEST_EXACT:
        return float(cell)
    raise _NotPlainError


def _level(cell: Any, reading: Reading, missing: tuple[str, ...]) -> str | None:
    if cell is None:
        return reading.null_level
    if type(cell) in (int, bool):
        cell = str(cell).lower()
    if type(cell) is str and cell and (level := reading.level_of.get(cell)):
        return level
    if reading.is_plainly_unseen(cell, missing):
        return str(cell)
    raise _NotPlainError


def _microseconds(cell: Any, missing: tuple[str, ...]) -> int | None:
    if cell is None:
        return None
    if type(cell) is str and _ISO_TIME.fullmatch(cell) and cell not in map(str.strip, missing):
        cell = dt.datetime.fromisoformat(cell.removesuffix("Z"))
    elif type(cell) is dt.date:
        cell = dt.datetime.combine(cell, dt.time())
    if type(cell) is not dt.datetime or cell.tzinfo:
        raise _NotPlainError
    return (cell - dt.datetime(1970, 1, 1)) // dt.timedelta(microseconds=1)
