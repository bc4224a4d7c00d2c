"""Write a table batch by batch, so that a spreadsheet or a terminal takes its text as text."""

import gzip
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import polars as pl

from cobblers.base.atomic import replacing
from cobblers.base.errors import InputError, quoted
from cobblers.base.text import escape_controls
from cobblers.tables.formulas import escape_formulas

_OTHER_FORMATS = (
    ".xls", ".xlsm", ".xlsb", ".ods", ".json", ".jsonl", ".feather", ".arrow", ".npy", ".zip",
    ".xlsx.gz", ".parquet.gz",
)  # fmt: skip
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 2**20 - 1, 2**14, 2**15 - 1
_LARGEST_IN_A_SHEET = 10**15 - 1  # Excel keeps 15 digits of a number


def write_table(
    batches: Iterable[pl.DataFrame], path: Path | None, notes: list[str] | None = None
) -> int:
    """Write CSV, or what the name's ending says, wholly or not at all; return the rows written.

    Without a path the CSV goes to standard output. `notes` is told of any cell that was escaped.
    """
    notes = [] if notes is None else notes
    if path is None:
        sys.stdout.flush()
        batches = map(_for_terminal, batches) if sys.stdout.isatty() else batches
        return _write_text(batches, sys.stdout.buffer, ",", notes)
    check_format(path)
    name = path.name.lower()
    with replacing(path) as file:
        if name.endswith(".parquet"):
            return _write_parquet(batches, file)
        if name.endswith(".xlsx"):
            return _write_workbook(batches, file)
        separator = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
        packer = gzip.GzipFile("", "wb", 6, file) if name.endswith(".gz") else nullcontext(file)
        with packer as stream:
            return _write_text(batches, stream, separator, notes)


def check_format(path: Path) -> None:
    if ending := next(filter(path.name.lower().endswith, _OTHER_FORMATS), None):
        raise InputError(f"Cannot write {ending} files. Use .csv, .tsv, .xlsx or .parquet.")


def _write_text(
    batches: Iterable[pl.DataFrame], stream: Any, separator: str, notes: list[str]
) -> int:
    n_rows = n_escaped = 0
    example = ""

    def escaped(cells: pl.Series) -> pl.Series:
        nonlocal n_escaped, example
        safe = escape_formulas(cells)
        if len(changed := cells.filter(safe != cells)):
            n_escaped, example = n_escaped + len(changed), example or changed[0]
        return safe

    names = None
    for batch in map(_with_plain_text, batches):
        is_first = names is None
        names = names or escaped(pl.Series(batch.columns)).to_list()
        columns = [escaped(column) if column.dtype == pl.String else column for column in batch]
        frame = pl.DataFrame(dict(zip(names, columns, strict=True)))
        stream.write(frame.write_csv(include_header=is_first, separator=separator).encode())
        n_rows += batch.height
    stream.flush()
    if n_escaped:
        notes.append(
            f"A spreadsheet could run cells such as {quoted(example)}, so they were written with "
            f"an apostrophe in front ({n_escaped:,} in all). cobblers takes it off when it reads "
            "them; .xlsx and .parquet files need none."
        )
    return n_rows


def _with_plain_text(batch: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame(
        column.cast(pl.String) if column.dtype in (pl.Categorical, pl.Enum) else column
        for column in batch
    )


def _for_terminal(batch: pl.DataFrame) -> pl.DataFrame:
    def escaped(column: pl.Series) -> pl.Series:
        if column.dtype != pl.String or not column.str.contains(r"[\p{C}\p{Zl}\p{Zp}]").any():
            return column
        return pl.Series([text and escape_controls(text) for text in column], dtype=pl.String)

    columns = _with_plain_text(batch)
    return pl.DataFrame({escape_controls(column.name): escaped(column) for column in columns})


@contextmanager
def _spooled(batches: Iterable[pl.DataFrame]) -> Iterator[tuple[list[Path], int]]:
    """Each batch in a temporary file, and the number of rows in all."""
    n_rows, parts = 0, []
    with TemporaryDirectory() as folder:
        for place, batch in enumerate(batches):
            parts.append(Path(folder, f"{place}.arrow"))
            batch.write_ipc(parts[-1])
            n_rows += batch.height
        yield parts, n_rows


def _write_parquet(batches: Iterable[pl.DataFrame], file: BinaryIO) -> int:
    with _spooled(batches) as (parts, n_rows):  # Polars cannot append to a Parquet file
        pl.scan_ipc(parts).sink_parquet(file)
    return n_rows


def _write_workbook(batches: Iterable[pl.DataFrame], file: BinaryIO) -> int:
    import xlsxwriter

    # Cells are slow to write, so the table is known to fit before the first one is.
    with _spooled(_fitting_a_sheet(batches)) as (parts, n_rows), TemporaryDirectory() as folder:
        settings = {
            "constant_memory": True,
            "tmpdir": folder,
            "use_zip64": True,
            "nan_inf_to_errors": True,
            "remove_timezone": True,
            "default_date_format": "yyyy-mm-dd hh:mm:ss",
        }
        book = xlsxwriter.Workbook(file, settings)
        sheet, text_format = book.add_worksheet(), book.add_format({"num_format": "@"})
        sheet.freeze_panes(1, 0)
        for row, cells in enumerate(_header_and_rows(parts)):
            for column, cell in enumerate(cells):
                _write_cell(sheet, row, column, cell, text_format)
        book.close()
    return n_rows


def _fitting_a_sheet(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    n_rows = 0
    for batch in map(_with_plain_text, batches):
        n_rows += batch.height
        texts = [pl.Series(batch.columns), *(c for c in batch if c.dtype == pl.String)]
        is_past = {
            f"{_SHEET_ROWS:,} rows under its header": n_rows > _SHEET_ROWS,
            f"{_SHEET_COLUMNS:,} columns": batch.width > _SHEET_COLUMNS,
            f"{_CELL_CHARACTERS:,} characters in a cell": any(
                (text.str.len_chars() > _CELL_CHARACTERS).any() for text in texts
            ),
        }
        if limit := next(filter(is_past.get, is_past), None):
            raise InputError(
                f"A sheet holds at most {limit}, and this table has more. Write .csv or .parquet."
            )
        yield batch


def _header_and_rows(parts: list[Path]) -> Iterator[Iterable[Any]]:
    for place, part in enumerate(parts):
        batch = pl.read_ipc(part.read_bytes())
        if place == 0:
            yield batch.columns
        yield from batch.iter_rows()


def _write_cell(sheet: Any, row: int, column: int, cell: Any, text_format: Any) -> None:
    if isinstance(cell, int) and abs(cell) > _LARGEST_IN_A_SHEET:
        cell = str(cell)
    if not isinstance(cell, str):
        sheet.write(row, column, cell)
    elif cell.startswith("<r>"):
        # XlsxWriter would copy this into the file as markup, unless it comes in pieces.
        sheet.write_rich_string(row, column, "<", "r", cell[2:], text_format)
    else:
        sheet.write_string(row, column, cell, text_format)
