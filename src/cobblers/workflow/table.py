"""Read a delimited file into typed columns, with a record of what was decided on the way."""

import gzip
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from cobblers.workflow.cells import SEPARATORS, split_cells
from cobblers.workflow.errors import InputError, listed, quoted
from cobblers.workflow.header import detect_header, find_column, name_columns
from cobblers.workflow.values import blank_missing, convert_column, find_decimal_mark

_OTHER_FORMATS = {".arff", ".json", ".jsonl", ".ods", ".parquet", ".xls", ".xlsx", ".zip"}


@dataclass(frozen=True)
class Table:
    """Float64 and String columns, with null for a missing value."""

    frame: pl.DataFrame
    source: str
    notes: list[str] = field(default_factory=list)
    row_name_column: str | None = None  # kept in `frame`, so that positions match the file's


def read_table(
    path: Path,
    *,
    header: bool | None = None,
    encoding: str = "utf-8",
    decimal_mark: str | None = None,
    categorical: Sequence[str] = (),
) -> Table:
    """Read `path`, or raise an `InputError`. `header` and `decimal_mark` are detected if None."""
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
    as_text = {find_column(names, wanted) for wanted in categorical}
    texts = [text.alias(name) for text, name in zip(frame, names, strict=True)]
    columns = [
        text if text.name in as_text else convert_column(text, row_numbers, decimal_mark, notes)
        for text in texts
    ]
    # pandas and R save row names under a blank heading.
    has_row_names = header and not first_row[0] and texts[0].is_unique().all()
    layout = [f"separated by {SEPARATORS[cells.separator]}", "header" if header else "no header"]
    if decimal_mark == ",":
        layout.append("decimal commas")
    source = f"{path.name} ({', '.join(layout)})"
    return Table(pl.DataFrame(columns), source, notes, names[0] if has_row_names else None)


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
