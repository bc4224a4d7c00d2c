"""Split a block of delimited text into cells: at Polars' speed wherever that can be trusted."""

import csv
from dataclasses import dataclass

import numpy as np
import polars as pl

from cobblers.base.errors import InputError, quoted
from cobblers.tables.dialect import filled, records
from cobblers.tables.source import Batch, frame_of, number_rows, text_schema
from cobblers.tables.text import count_byte

_END_OF_FILE = "\x1a"


@dataclass(frozen=True)
class Splitter:
    separator: str
    width: int
    numbers: list[int]  # positions that are expected to hold plain numbers
    missing_word: str | None

    def split(self, block: bytes, first_row: int, share_read: float) -> tuple[Batch, int]:
        """The rows that are not blank lines, and the count of all rows."""
        has_quotes = b'"' in block
        if self.separator == " " and not has_quotes:
            block = _squeeze_blanks(block)
        found = None
        if self.width > 1 and not (has_quotes and self._pads_quotes(block)):
            cells = self._parse(block, self.numbers)
            if cells is None and self.numbers:
                cells = self._parse(block, [])
            if cells is not None:
                found = self._verify(block, cells, has_quotes)
        cells, is_blank, is_empty = found or self._split_row_by_row(block, first_row)
        batch = Batch(self._cast(cells), number_rows(first_row, cells.height), share_read, is_empty)
        # With one column, a blank line is the only way to write an empty cell.
        if is_blank is not None and self.width > 1:
            batch = batch.where(~is_blank)
        return batch, cells.height

    def _pads_quotes(self, block: bytes) -> bool:
        """Polars takes a quote after a blank for part of the text."""
        if self.separator == " ":
            return True
        codes = np.frombuffer(block, np.uint8)
        after_blank = np.flatnonzero((codes[2:] == ord('"')) & (codes[1:-1] == ord(" ")))
        return bool(np.isin(codes[after_blank], list(f"{self.separator} \n".encode())).any())

    def _parse(self, block: bytes, numbers: list[int]) -> pl.DataFrame | None:
        names = list(map(str, numbers))
        try:
            return pl.read_csv(
                block,
                has_header=False,
                separator=self.separator,
                schema=text_schema(self.width) | dict.fromkeys(names, pl.Float64),
                null_values=dict.fromkeys(names, self.missing_word) if self.missing_word else None,
            )
        except pl.exceptions.PolarsError:
            return None

    def _verify(
        self, block: bytes, cells: pl.DataFrame, has_quotes: bool
    ) -> tuple[pl.DataFrame, pl.Series | None, pl.Series | None] | None:
        """Polars pads a short row without a word, so account for every separator."""
        last = cells.to_series(-1)
        may_be_blank = last.dtype == pl.String and last.str.ends_with(" ").any()
        if not last.has_nulls() and not may_be_blank:
            return cells, None, None
        is_blank = is_empty = None
        suspects = _without_content(cells)
        if len(suspects):
            lines = block.removesuffix(b"\n").split(b"\n")
            if len(lines) != cells.height:
                return None
            nothing = f'{self.separator}" \t\r{_END_OF_FILE}'.encode()
            empty = [row for row in suspects if not lines[row].strip(nothing)]
            blank = [row for row in empty if self.separator.encode() not in lines[row]]
            is_empty, is_blank = (_flags(cells.height, rows) for rows in (empty, blank))
        n_rows = cells.height - (0 if is_blank is None else int(is_blank.sum()))
        expected = n_rows * (self.width - 1)
        n_separators = count_byte(block, self.separator)
        if has_quotes:
            texts = (column for column in cells if column.dtype == pl.String)
            n_separators -= sum(
                int(text.str.count_matches(self.separator, literal=True).sum()) for text in texts
            )
        return (cells, is_blank, is_empty) if n_separators == expected else None

    def _split_row_by_row(
        self, block: bytes, first_row: int
    ) -> tuple[pl.DataFrame, pl.Series, pl.Series]:
        """Slower, but copes with padding and can say which row is at fault."""
        rows: list[list[str]] = []
        blank, empty = [], []
        text = block.decode().rstrip(_END_OF_FILE)
        try:
            for record, _ in records(text, self.separator, strict=True):
                if not any(map(str.strip, record)):
                    empty.append(len(rows))
                    if len(record) < 2:
                        blank.append(len(rows))
                    record = [""] * self.width  # noqa: PLW2901
                elif len(record) < self.width or filled(record[self.width :]):
                    raise InputError(
                        f"Row {first_row + len(rows)} should have {self.width} cells like most "
                        f"rows, not {len(record)}: {quoted(self.separator.join(record))}."
                    )
                rows.append(record[: self.width])
        except csv.Error as error:
            row = first_row + len(rows)
            raise InputError(f"Row {row} has a misplaced quote ({error}).") from error
        return frame_of(rows, self.width), _flags(len(rows), blank), _flags(len(rows), empty)

    def _cast(self, cells: pl.DataFrame) -> pl.DataFrame:
        """Where the block was split as text, still deliver the plain columns as numbers."""
        columns = cells.get_columns()
        for position in self.numbers:
            if (text := columns[position]).dtype == pl.String:
                numbers = text.cast(pl.Float64, strict=False)
                left = text.filter(numbers.is_null()).drop_nulls()
                if left.is_empty() or left.is_in(["", self.missing_word or ""]).all():
                    columns[position] = numbers
        return pl.DataFrame(columns)


def _squeeze_blanks(block: bytes) -> bytes:
    """Leave one space between cells and none around a row."""
    if block[:1] == b" " or block[-1:] == b" " or _has_extra_blanks(block):
        return b"".join(b" ".join(line.split()) + b"\n" for line in block.splitlines())
    return block


def _has_extra_blanks(block: bytes) -> bool:
    is_blank = np.frombuffer(block, np.uint8) <= ord(" ")
    return b"\t" in block or bool((is_blank[1:] & is_blank[:-1]).any())


def _without_content(cells: pl.DataFrame) -> list[int]:
    """Rows in which every cell is null or blank."""
    rows = number_rows(0, cells.height)
    for column in sorted(
        cells, key=lambda column: (column.dtype == pl.String, column.null_count())
    ):
        left = column.gather(rows)
        if left.dtype == pl.String:
            rows = rows.filter(left.str.strip_chars(f" \t{_END_OF_FILE}").fill_null("") == "")
        else:
            rows = rows.filter(left.is_null())
        if rows.is_empty():
            break
    return rows.to_list()


def _flags(length: int, rows: list[int]) -> pl.Series:
    flags = np.zeros(length, bool)
    flags[rows] = True
    return pl.Series(flags)
