"""Read a delimited file into typed columns, with a record of what was decided on the way."""

import gzip
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from cobblers.workflow.errors import InputError, listed, quoted
from cobblers.workflow.reading.cells import SEPARATORS, split_cells
from cobblers.workflow.reading.header import detect_header, find_column, name_columns
from cobblers.workflow.reading.layout import DECIMAL_MARKS, Layout
from cobblers.workflow.reading.options import DETECT_ALL, ReadOptions
from cobblers.workflow.reading.values import blank_missing, convert_column, find_decimal_mark

_OTHER_FORMATS = {".arff", ".json", ".jsonl", ".ods", ".parquet", ".xls", ".xlsx", ".zip"}


@dataclass(frozen=True)
class Table:
    """Float64 and String columns, with null for a missing value."""

    frame: pl.DataFrame
    source: str
    notes: list[str]
    row_numbers: pl.Series
    layout: Layout
    row_name_column: str | None  # kept in `frame`, so that positions match the file's


def read_table(
    path: Path,
    options: ReadOptions = DETECT_ALL,
    *,
    categorical: Sequence[str] = (),
    as_text: Sequence[str] = (),
) -> Table:
    """Read `path`, or raise an `InputError`."""
    header, encoding = options.header, options.encoding or "utf-8"
    decimal_mark = DECIMAL_MARKS.get(options.decimal or "")
    cells = split_cells(_read_text(path, encoding))
    frame, row_numbers = cells.frame, cells.row_numbers
    if frame.height < 2:
        raise InputError("The table has no data, or a single row.")
    # A separator at the end of each row leaves a column with neither a name nor values.
    while (frame[:, -1] == "").all():
        frame = frame[:, :-1]

    if header is None:
        header = detect_header(frame)
    first_row = frame.row(0) if header else ("",) * frame.width
    names = name_columns(first_row)
    if header:
        frame, row_numbers = frame[1:], row_numbers[1:]
    frame = blank_missing(frame)
    decimal_mark = decimal_mark or find_decimal_mark(frame)

    notes = [f"Skipped above the table: {listed(cells.titles)}."] if cells.titles else []
    kept = {find_column(names, wanted) for wanted in [*categorical, *as_text]}
    texts = [text.alias(name) for text, name in zip(frame, names, strict=True)]
    columns = [
        text if text.name in kept else convert_column(text, row_numbers, decimal_mark, notes)
        for text in texts
    ]
    # pandas and R save row names under a blank heading.
    has_row_names = header and not first_row[0] and texts[0].is_unique().all()
    layout = [f"separated by {SEPARATORS[cells.separator]}", "header" if header else "no header"]
    if decimal_mark == ",":
        layout.append("decimal commas")
    source = f"{path.name} ({', '.join(layout)})"
    frame = pl.DataFrame(columns)
    row_names = names[0] if has_row_names else None
    return Table(frame, source, notes, row_numbers, _layout(frame, header), row_names)


def _layout(frame: pl.DataFrame, header: bool) -> Layout:
    return Layout({c.name: "category" if c.dtype == pl.String else "number" for c in frame}, header)


def read_frame(
    frame: Any, *, categorical: Sequence[str] = (), as_text: Sequence[str] = ()
) -> Table:
    """Read a Polars or pandas table."""
    own = frame if isinstance(frame, pl.DataFrame) else pl.from_pandas(frame)
    kept = {find_column(own.columns, wanted) for wanted in [*categorical, *as_text]}
    own = pl.DataFrame(
        c.cast(pl.Float64 if c.dtype.is_numeric() and c.name not in kept else pl.String)
        for c in own
    )
    rows = pl.int_range(1, own.height + 1, eager=True)
    return Table(own, "a table in memory", [], rows, _layout(own, True), None)


def read_batches(
    data: Any,
    layout: Layout,
    columns: Sequence[str],
    options: ReadOptions = DETECT_ALL,
    *,
    as_text: Sequence[str] = (),
    label: str | None = None,
    notes: list[str] | None = None,
) -> Iterator[pl.DataFrame]:
    """Yield `columns` as `layout` says."""
    words = [name for name in columns if layout.kinds[name] != "number"]
    if isinstance(data, Path):
        frame = read_table(data, options, categorical=words).frame
    else:
        frame = read_frame(data, categorical=words).frame
    kept = [frame[find_column(frame.columns, wanted)].cast(pl.String) for wanted in as_text]
    yield pl.DataFrame(
        [frame[find_column(frame.columns, name)] for name in columns]
        + [column.alias("\0" + column.name) for column in kept]
    )


def _read_text(path: Path, encoding: str) -> str:
    name, suffix = quoted(path.name), path.suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise InputError(f"Cannot read {suffix} files. Save the table in {name} as CSV.")
    opener = gzip.open if suffix == ".gz" else open
    try:
        with opener(path, "rt", encoding=encoding) as file:
            return file.read().removeprefix("\N{BYTE ORDER MARK}")
    except UnicodeError as error:
        raise InputError(
            f"{name} is not {encoding} text. "
            "Name its encoding with --encoding, such as utf-16, cp1252 or gbk."
        ) from error
    except LookupError as error:
        raise InputError(f"There is no text encoding named {quoted(encoding)}.") from error
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {str(path)!r}: {reason}.") from error
