"""Open a dict, or a list of dicts, with a key for each column."""

from collections.abc import Iterator, Mapping, Sequence
from difflib import get_close_matches
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from cobblers.base.errors import InputError, NoRowsError, listed, quoted
from cobblers.tables.formats.frames import from_objects, typed_source
from cobblers.tables.layout import Layout
from cobblers.tables.names import match_names, name_columns
from cobblers.tables.source import Source

_NEVER_MISSING = {str, int, bool}
_LIKE_A_MISSPELLING = 0.8


def are_records(data: Any) -> bool:
    return isinstance(data, Mapping | list | tuple)


def open_records(data: Any) -> Source:
    """A key that a record lacks is a missing value there."""
    records = [data] if isinstance(data, Mapping) else data
    for record in records:
        if not isinstance(record, Mapping):
            raise TypeError(f"Each record must be a dict, not {type(record).__name__}.")
    if not records:
        raise NoRowsError("The list has no records.")
    if data is not records and data and all(map(_holds_cells, data.values())):
        raise TypeError("A dict is one record. Give columns as a DataFrame, or a list of dicts.")
    keys = list(dict.fromkeys(chain.from_iterable(records)))
    columns = [[_or_none(record.get(key)) for record in records] for key in keys]
    return _source(list(map(str, keys)), columns, len(records))


def with_absent_keys(
    source: Source, wanted: Sequence[str], layout: Layout, notes: list[str]
) -> Source:
    """Add empty columns for keys that no record has, so that one reads alone as among others."""
    assert source.header is not None
    assert source.objects is not None
    if set(source.header).issuperset(wanted):
        return source
    names = name_columns(source.header)
    found = match_names(names, wanted)
    absent = [name for name in wanted if name not in found]
    if not found or not absent:
        return source
    used = set(found.values())
    unknown = [n for j, n in enumerate(names) if j not in used and n not in layout.readings]
    for key in unknown:
        for name in get_close_matches(key, absent, 1, _LIKE_A_MISSPELLING):
            raise InputError(
                f"No record has {quoted(name)}, but there is {quoted(key)}. "
                f"Correct the key, or give {quoted(name)} as None."
            )
    notes.append(f"Counted as missing, since no record has the key: {listed(absent)}.")
    height = len(source.objects[0])
    columns = [*source.objects, *[[None] * height] * len(absent)]
    return _source([*source.header, *absent], columns, height)


def _source(names: list[str], columns: Sequence[Sequence[Any]], height: int) -> Source:
    def slices(n_rows: int) -> Iterator[pl.DataFrame]:
        typed = (from_objects(cells).alias(str(j)) for j, cells in enumerate(columns))
        return pl.DataFrame(typed).iter_slices(n_rows)

    return typed_source([], names, [], {}, height, slices, columns)


def _holds_cells(value: Any) -> bool:
    return hasattr(value, "__len__") and not isinstance(value, str | bytes)


def _or_none(cell: Any) -> Any:
    """None in place of NaN, and of pandas' NA and NaT."""
    if type(cell) in _NEVER_MISSING:
        return cell
    if isinstance(cell, float | np.floating):
        return cell if cell == cell else None
    return None if type(cell).__name__ in ("NAType", "NaTType") else cell
