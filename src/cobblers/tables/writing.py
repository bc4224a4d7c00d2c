"""Write a table batch by batch, so that a spreadsheet or a terminal takes its text as text."""

import gzip
import sys
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

import polars as pl

from cobblers.base.atomic import replacing
from cobblers.base.errors import InputError
from cobblers.base.tables import plain

_FORMULA = r"^(\s*[-+=@]|[\t\r])"
_HARMLESS = r"^[-+]((\d+\.?\d*|\.\d+)([eE][-+]?\d+)?)?$"  # a number, or a sign alone
_OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".json", ".jsonl", ".feather", ".arrow", ".npy", ".zip")


def write_table(batches: Iterable[pl.DataFrame], path: Path | None) -> int:
    """Write CSV, or what the name's ending says, wholly or not at all; return the rows written.

    Without a path the CSV goes to standard output.
    """
    if path is None:
        sys.stdout.flush()
        return _write_text(map(_printable, batches), sys.stdout.buffer, ",")
    name = path.name.lower()
    if name.endswith(_OTHER_FORMATS):
        raise InputError(f"Cannot write {path.suffix} files. Use .csv, .tsv or .parquet.")
    with replacing(path) as file:
        if name.endswith(".parquet"):
            return _write_parquet(batches, file)
        separator = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
        packer = gzip.GzipFile("", "wb", 6, file) if name.endswith(".gz") else nullcontext(file)
        with packer as stream:
            return _write_text(batches, stream, separator)


def _write_text(batches: Iterable[pl.DataFrame], stream: Any, separator: str) -> int:
    n_rows = 0
    for place, batch in enumerate(batches):
        names = _inert(pl.Series(batch.columns))
        columns = {
            name: _inert(column) if column.dtype == pl.String else column
            for name, column in zip(names, batch, strict=True)
        }
        text = pl.DataFrame(columns).write_csv(include_header=not place, separator=separator)
        stream.write(text.encode())
        n_rows += batch.height
    stream.flush()
    return n_rows


def _write_parquet(batches: Iterable[pl.DataFrame], file: BinaryIO) -> int:
    n_rows, parts = 0, []
    with TemporaryDirectory() as folder:  # Polars cannot append to a Parquet file
        for place, batch in enumerate(batches):
            parts.append(Path(folder, f"{place}.arrow"))
            batch.write_ipc(parts[-1])
            n_rows += batch.height
        pl.scan_ipc(parts).sink_parquet(file)
    return n_rows


def _inert(texts: pl.Series) -> pl.Series:
    """An apostrophe keeps a spreadsheet from running a cell as a formula."""
    is_formula = texts.str.contains(_FORMULA) & ~texts.str.contains(_HARMLESS)
    return ("'" + texts).zip_with(is_formula.fill_null(False), texts)


def _printable(batch: pl.DataFrame) -> pl.DataFrame:
    def escaped(column: pl.Series) -> pl.Series:
        if column.dtype != pl.String or not column.str.contains(r"\p{C}").any():
            return column
        return pl.Series([text and plain(text) for text in column], dtype=pl.String)

    return pl.DataFrame({plain(column.name): escaped(column) for column in batch})
