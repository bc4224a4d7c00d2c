"""Read a whole table into typed columns, with a record of what was decided on the way."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from cobblers.base.errors import NoRowsError
from cobblers.tables.columns import ColumnReader, needs_text
from cobblers.tables.formats import explain_failures, open_source
from cobblers.tables.layout import Kind, Layout
from cobblers.tables.memory import require_room
from cobblers.tables.names import find_column, name_columns
from cobblers.tables.options import DETECT_ALL, ReadOptions
from cobblers.tables.source import Batch, Source
from cobblers.tables.totals import without_totals

_BYTES_A_TEXT_CELL = 16  # beside its characters


@dataclass(frozen=True)
class Table:
    """Float64, Int64 (where floats would lose digits), String and Datetime; null is missing."""

    frame: pl.DataFrame
    source: str
    notes: list[str]
    row_numbers: pl.Series  # each row's place in the file, as a spreadsheet shows it
    layout: Layout
    row_name_column: str | None  # kept in `frame`, so that positions match the file's


def read_table(
    path: Path,
    options: ReadOptions = DETECT_ALL,
    *,
    categorical: Sequence[str] = (),
    as_text: Sequence[str] = (),
) -> Table:
    """Read a file, or raise an `InputError`. Columns are given by name or position from 1.

    `categorical` columns are read as levels, and `as_text` columns are kept verbatim.
    """
    path = Path(path)
    with explain_failures(path, options):
        source = open_source(path, options)
        title = f"{path.name} ({', '.join(source.traits)})"
        return _read(source, title, options, categorical, as_text)


def read_frame(
    frame: Any,
    options: ReadOptions = DETECT_ALL,
    *,
    categorical: Sequence[str] = (),
    as_text: Sequence[str] = (),
) -> Table:
    """Read a Polars or pandas frame as `read_table` reads a file."""
    return _read(open_source(frame, options), "a table in memory", options, categorical, as_text)


def peek(data: Any, options: ReadOptions | None, layout: Layout | None = None) -> Layout:
    """The names of the columns of a `Path` or a frame, and whether it has a header."""
    options = options or DETECT_ALL
    with explain_failures(data, options):
        source = open_source(data, options, layout)
    names = name_columns(source.header or [""] * source.width)
    return Layout(dict.fromkeys(names, "number"), header=source.header is not None)


def _read(
    source: Source,
    title: str,
    options: ReadOptions,
    categorical: Sequence[str],
    as_text: Sequence[str],
) -> Table:
    header = source.header or [""] * source.width
    names = name_columns(header)
    asked: dict[str, Kind] = {names[position]: kind for position, kind in source.declared.items()}
    asked |= {find_column(names, wanted): "category" for wanted in categorical}
    asked |= {find_column(names, wanted): "text" for wanted in as_text}
    words = {i for i, name in enumerate(names) if asked.get(name) in ("category", "text")}
    notes = list(source.notes)
    columns, row_numbers = _gather(without_totals(source, notes), words)
    # A separator at the end of each row leaves a column with neither a name nor values.
    while len(columns) > source.width - source.spare_columns and _is_empty(columns[-1]):
        columns.pop()

    reader = ColumnReader(options, source.decimal, notes, row_numbers=row_numbers)
    typed, kinds = [], {}
    for name, cells in zip(names, columns, strict=False):
        if name in asked:
            column, kinds[name] = (
                reader.read(cells.alias(name), asked[name], exact_integers=True),
                asked[name],
            )
        else:
            column, kinds[name] = reader.infer(cells.alias(name))
        typed.append(column)
    layout = Layout(
        kinds, source.header is not None, source.separator, source.decimal,
        tuple(options.missing), reader.dates, reader.units,
    )  # fmt: skip
    row_names = _row_name_column(source, typed)
    return Table(pl.DataFrame(typed), title, notes, row_numbers, layout, row_names)


def _gather(source: Source, keep_text: set[int]) -> tuple[list[pl.Series], pl.Series]:
    """All rows that are not empty. Reads again if a column taken for numbers needs its text."""
    batches = _load(source, keep_text)
    if not any(batch.cells.height for batch in batches):
        raise NoRowsError("The table has no data.")
    parts = list(zip(*(batch.cells.get_columns() for batch in batches), strict=True))
    doubtful = {position for position, column in enumerate(parts) if _is_doubtful(column)}
    if doubtful - keep_text:
        del batches, parts
        return _gather(source, keep_text | doubtful)
    columns = pl.concat([batch.cells for batch in batches], rechunk=False).get_columns()
    return columns, pl.concat([batch.row_numbers for batch in batches])


def _load(source: Source, keep_text: Collection[int]) -> list[Batch]:
    batches = []
    n_bytes = 0.0
    for batch in source.batches(keep_text):
        cells = batch.cells
        n_texts = cells.height * cells.dtypes.count(pl.String())
        n_bytes += max(cells.estimated_size(), 8 * cells.height * cells.width)
        n_bytes += _BYTES_A_TEXT_CELL * n_texts
        require_room(n_bytes / batch.share_read)
        batches.append(batch if batch.is_empty is None else batch.where(~batch.is_empty))
    return batches


def _is_doubtful(parts: Sequence[pl.Series]) -> bool:
    dtype = parts[0].dtype
    if any(part.dtype != dtype for part in parts):
        return True
    return dtype == pl.Float64 and any(map(needs_text, parts))


def _is_empty(column: pl.Series) -> bool:
    return column.count() == 0 or (
        column.dtype == pl.String and (column.str.strip_chars() == "").all()
    )


def _row_name_column(source: Source, columns: list[pl.Series]) -> str | None:
    """pandas and R save row names under a blank heading: first, or last in Parquet."""
    for position in (0, len(columns) - 1) if source.header else ():
        column = columns[position]
        is_unnamed = source.header and not source.header[position].strip()
        is_in_place = position == 0 or "Parquet" in source.traits
        if is_unnamed and is_in_place and column.n_unique() == column.count() == len(column):
            return column.name
    return None
