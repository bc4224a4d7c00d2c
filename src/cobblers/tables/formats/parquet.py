"""Open a Parquet file, with the types that Arrow and pandas recorded in it.

PyArrow reads it, because Polars loses the order of a category and refuses an offset such as +05:30.
"""

import re
from base64 import b64decode
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from cobblers.tables.formats.frames import typed_source
from cobblers.tables.source import Source
from cobblers.tables.values.cells import verbatim

_PERIOD = re.compile(r"period\[\d*([A-Za-z]+)(?:-([A-Z]{3}))?\]")
_MONTHS_IN = {"Y": 12, "A": 12, "Q": 3, "M": 1}
_SECONDS_IN = {"D": 86_400, "h": 3600, "H": 3600, "min": 60, "T": 60, "s": 1, "S": 1}
_MONTHS = ["JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC"]
_WEEKDAYS = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"]


def open_parquet(path: Path) -> Source:
    with _opened(path) as file:
        schema, height = file.schema_arrow, file.metadata.num_rows
        metadata = schema.pandas_metadata or {}
        described = metadata.get("columns", [])
        index = [name for name in schema.names if name in metadata.get("index_columns", ())]
        from_pandas = {column.get("field_name"): column for column in described}
        categories: dict[int, Sequence[str]] = {}
        for position, field in enumerate(schema):
            if pa.types.is_dictionary(field.type):
                categories[position] = _order(file, field.name) if field.type.ordered else ()
            elif _is_unordered_category(from_pandas.get(field.name, {})):
                categories[position] = ()
        durations = _categories_of_durations(file)
    pandas_types = [from_pandas.get(name, {}).get("numpy_type", "") for name in schema.names]

    def slices(n_rows: int) -> Iterator[pl.DataFrame]:
        with _opened(path) as file:
            for batch in file.iter_batches(n_rows):
                arrays = (
                    array.cast(durations[name]) if name in durations else array
                    for name, array in zip(schema.names, batch.columns, strict=True)
                )
                pairs = enumerate(zip(arrays, pandas_types, strict=True))
                yield pl.DataFrame(_as_series(*pair).alias(str(place)) for place, pair in pairs)

    return typed_source(["Parquet"], schema.names, index, categories, height, slices)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        with path.open("rb") as stream, pq.ParquetFile(stream) as file:
            yield file
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
        raise OSError("it is damaged or cut short") from error


def _order(file: Any, name: str) -> list[str]:
    chunks = file.read([name]).column(0).chunks
    levels = (verbatim(pl.Series(chunk.dictionary)) for chunk in chunks)
    return list(dict.fromkeys(level for part in levels for level in part))


def _is_unordered_category(described: dict[str, Any]) -> bool:
    """Parquet holds a category of numbers as numbers, which is all that an ordered one needs."""
    return described.get("pandas_type") == "categorical" and not described["metadata"]["ordered"]


def _categories_of_durations(file: Any) -> dict[str, Any]:
    """Their types by name. PyArrow reads them as bare integers, but the file records the unit."""
    stored = (file.metadata.metadata or {}).get(b"ARROW:schema")
    fields = pa.ipc.read_schema(pa.py_buffer(b64decode(stored))) if stored else ()
    return {
        field.name: field.type.value_type
        for field in fields
        if pa.types.is_dictionary(field.type) and pa.types.is_duration(field.type.value_type)
    }


def _as_series(array: Any, pandas_type: str) -> pl.Series:
    if isinstance(array, pa.ExtensionArray):
        array = array.storage
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if pa.types.is_timestamp(array.type) and array.type.tz:
        array = array.view(pa.timestamp(array.type.unit))  # which holds the time in UTC
    column, period = pl.Series(array), _PERIOD.fullmatch(pandas_type)
    return _period_starts(column, period[1], period[2]) if period else column


def _period_starts(ordinals: pl.Series, unit: str, anchor: str | None) -> pl.Series:
    """pandas counts periods from 1970. `anchor` is the month or day with which they end."""
    if unit in _MONTHS_IN:
        shift = _MONTHS.index(anchor or "DEC") - 11
        months = pl.lit(ordinals) * _MONTHS_IN[unit] + shift
        return pl.select(pl.date(1970 + months // 12, months % 12 + 1, 1)).to_series()
    if unit == "W":
        return (7 * ordinals - 10 + _WEEKDAYS.index(anchor or "SUN")).cast(pl.Date)
    if unit in _SECONDS_IN:
        return (ordinals * _SECONDS_IN[unit] * 1000).cast(pl.Datetime("ms"))
    return ordinals  # business days and parts of a second still count in order
