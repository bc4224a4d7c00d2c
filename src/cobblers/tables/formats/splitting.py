"""Split a block of delimited text into cells: at Polars' speed wherever that can be trusted."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from cobblers.base.errors import InputError, quoted
from cobblers.tables.formats.dialect import filled
from cobblers.tables.formats.records import MisplacedQuoteError, records
from cobblers.tables.formats.text import count_byte
from cobblers.tables.formulas import unescape_formulas
from cobblers.tables.source import Batch, frame_of, number_rows
from cobblers.tables.values.cells import tidy
from cobblers.tables.values.numbers import is_number

_END_OF_FILE = "\x1a"
# psql and sqlcmd end their output with the number of rows.
_ROW_COUNT = re.compile(rb"(?:\A|(?<=\n))\s*\(\d+ rows?(?: affected)?\)\s*\Z")
_LONGEST_ROW_COUNT = 64
_QUOTING = 'Remove it, or put the cell in quotes and double those inside: "6"" pipe".'


@dataclass(frozen=True)
class Splitter:
    separator: str
    width: int
    numbers: list[int]  # positions that are expected to hold plain numbers
    missing_word: str | None
    is_padded: bool = False  # the file puts a space after its separators

    def split(self, block: bytes, first_row: int, share_read: float) -> tuple[Batch, int]:
        """The rows, and their count with the blank lines.

        A blank line is a row only in a table of one column, where it is the empty cell.
        """
        if footer := _ROW_COUNT.search(block, max(len(block) - _LONGEST_ROW_COUNT, 0)):
            block = block[: footer.start()]
        found = self._split_quickly(block, first_row)
        batch, n_rows = found or self._split_row_by_row(block, first_row)
        cells = batch.cells
        if b"'" in block:
            cells = pl.DataFrame(unescape_formulas(c) if c.dtype == pl.String else c for c in cells)
        return replace(batch, cells=self._cast(cells), share_read=share_read), n_rows

    def _split_quickly(self, block: bytes, first_row: int) -> tuple[Batch, int] | None:
        """None where Polars might not find the cells that `records` would."""
        has_quotes = b'"' in block
        if has_quotes:
            if not (block := self._with_standard_quotes(block)):
                return None
        elif self.separator == " ":
            block = _squeeze_blanks(block)
        n_lines = count_byte(block, "\n") + (not block.endswith(b"\n"))
        if self.width == 1:
            is_bare = not has_quotes and self.separator.encode() not in block
            return _one_cell_a_line(block, first_row) if is_bare else None
        # Polars pads each blank or short line to the full width, whatever memory that takes.
        if n_lines * self.width > len(block) + 1:
            return None
        cells = self._parse(block, self.numbers)
        if cells is None and self.numbers:
            cells = self._parse(block, [])
        if cells is None:
            return None
        if cells.height != n_lines and any(map(self._has_joined_rows, self._spanning_rows(cells))):
            return None
        batch = self._verify(block, Batch(cells, number_rows(first_row, cells.height), 0.0))
        return None if batch is None else (batch, cells.height)

    def _with_standard_quotes(self, block: bytes) -> bytes:
        """The block, or nothing unless each quote opens a cell, closes one or is doubled.

        Polars takes any quote for one of these, except after a blank, so that is removed.
        """
        if self.separator == " " and _has_extra_blanks(block):
            return b""
        codes = np.frombuffer(block, np.uint8)
        quotes = np.flatnonzero(codes == ord('"'))
        # At either end of the block, clipping finds the quote itself.
        before = codes.take(quotes[::2] - 1, mode="clip")
        after = codes.take(quotes[1::2] + 1, mode="clip")
        is_padded = (before == ord(" ")) & (self.separator != " ")
        padding = quotes[::2][is_padded] - 1
        if (codes.take(padding - 1, mode="clip") != ord(self.separator)).any():
            return b""
        edges = f'{self.separator}"\r\n'.encode()
        strays = (before[~is_padded].tobytes() + after.tobytes()).translate(None, edges)
        if strays or len(before) != len(after):
            return b""
        return np.delete(codes, padding).tobytes() if len(padding) else block

    def _spanning_rows(self, cells: pl.DataFrame) -> Iterator[tuple[object, ...]]:
        """The rows with a cell that holds both a line end and a whole row's separators."""
        for text in (column for column in cells if column.dtype == pl.String):
            if (spans_lines := text.str.contains("\n", literal=True)).any():
                n_separators = text.str.count_matches(self.separator, literal=True)
                yield from cells.filter(spans_lines & (n_separators >= self.width - 1)).iter_rows()

    def _parse(self, block: bytes, numbers: list[int]) -> pl.DataFrame | None:
        names, all_text = list(map(str, numbers)), {str(j): pl.String for j in range(self.width)}
        try:
            return pl.read_csv(
                block,
                has_header=False,
                separator=self.separator,
                schema=all_text | dict.fromkeys(names, pl.Float64),
                null_values=dict.fromkeys(names, self.missing_word) if self.missing_word else None,
            )
        except pl.exceptions.PolarsError:
            return None

    def _verify(self, block: bytes, batch: Batch) -> Batch | None:
        """Polars silently pads a short row, so check that the separators add up."""
        cells = batch.cells
        last = cells.to_series(-1)
        may_be_blank = last.dtype == pl.String and last.str.ends_with(" ").any()
        if not last.has_nulls() and not may_be_blank:
            return batch
        if len(suspects := _without_content(cells)):
            lines = _lines(block)
            if len(lines) != cells.height:
                return None
            nothing = f'{self.separator}" \t\r{_END_OF_FILE}'
            empty = suspects.filter(lines.gather(suspects).str.strip_chars(nothing) == "")
            blank = empty.filter(~lines.gather(empty).str.contains(self.separator, literal=True))
            batch = replace(batch, is_empty=_flags(cells.height, empty))
            batch = batch.where(~_flags(cells.height, blank))
        n_separators = count_byte(block, self.separator)
        if b'"' in block:
            texts = (column for column in cells if column.dtype == pl.String)
            n_separators -= sum(
                int(text.str.count_matches(self.separator, literal=True).sum()) for text in texts
            )
        return batch if n_separators == batch.cells.height * (self.width - 1) else None

    def _split_row_by_row(self, block: bytes, first_row: int) -> tuple[Batch, int]:
        """Slower, but copes with padding and any quotes, and can say which row is at fault."""
        rows: list[list[str]] = []
        row_numbers, is_empty = [], []
        row, last_line = first_row - 1, 0
        found = records(block.decode().rstrip(_END_OF_FILE), self.separator, strict=True)
        try:
            for row, (record, line) in enumerate(found, start=first_row):
                spans_lines, last_line = line > last_line + 1, line
                has_content = any(map(str.strip, record))
                if has_content:
                    self._check(record, row, spans_lines)
                elif len(record) < 2 <= self.width:
                    continue
                rows.append(record[: self.width] if has_content else [""] * self.width)
                row_numbers.append(row)
                is_empty.append(not has_content)
        except MisplacedQuoteError as error:
            raise InputError(
                f"Row {row + 1} has a misplaced quote: {_around_quote(str(error))}.\n{_QUOTING}"
            ) from error
        numbers = pl.Series("row", row_numbers, pl.Int64)
        batch = Batch(
            frame_of(rows, self.width), numbers, 0.0, pl.Series(is_empty, dtype=pl.Boolean)
        )
        return batch, row + 1 - first_row

    def _check(self, record: list[str], row: int, spans_lines: bool) -> None:
        is_uneven = len(record) < self.width or bool(filled(record[self.width :]))
        if spans_lines and (is_uneven or self._has_joined_rows(record)):
            cell = next(cell for cell in record if "\n" in cell)
            raise InputError(
                f"Row {row} has a misplaced quote, which takes in the lines after it: "
                f"{quoted(chr(34) + cell)}.\n{_QUOTING}"
            )
        if is_uneven:
            raise InputError(
                f"Row {row} should have {self.width} cells like most rows, not {len(record)}: "
                f"{quoted(self.separator.join(record))}."
            )

    def _has_joined_rows(self, record: Sequence[object]) -> bool:
        """Whether each line of a record would be a row by itself, but for two stray quotes."""
        spanning = "".join(cell for cell in record if isinstance(cell, str) and "\n" in cell)
        # The commas of sentences have a space after them, which those of this file's rows lack.
        n_spaced = spanning.count(self.separator + " ")
        if 2 * n_spaced > spanning.count(self.separator) and not self.is_padded:
            return False
        text = self.separator.join("" if cell is None else str(cell) for cell in record)
        lines = [line for line, _ in records(text.replace('"', ""), self.separator) if line]
        if self.width == 1 or len(lines) < 2 or any(len(line) != self.width for line in lines):
            return False
        cells = tidy(pl.Series([cell for line in lines for cell in line]))
        is_numeric = is_number(cells).to_numpy().reshape(-1, self.width)
        is_word = cells.is_not_null().to_numpy().reshape(-1, self.width) & ~is_numeric
        if is_word[:, self.numbers].any():
            return False
        if is_numeric.all(axis=0).any():
            return True
        # Without a column of numbers to go by, look for what only a cell of text would give: a
        # word under a number, or the commas of sentences.
        is_prose = len(lines) == 2 and self.separator + " " in text
        return not (is_prose or (is_numeric.any(axis=0) & is_word.any(axis=0)).any())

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


def _lines(block: bytes) -> pl.Series:
    lines: pl.Series = pl.Series([block.decode().removesuffix("\n")]).str.split("\n")[0]
    return lines


def _one_cell_a_line(block: bytes, first_row: int) -> tuple[Batch, int] | None:
    if not (block := block.rstrip(_END_OF_FILE.encode())):
        return None
    lines = _lines(block.replace(b"\r\n", b"\n").replace(b"\r", b"\n"))
    cells, rows = lines.str.strip_chars_start(" ").to_frame("0"), number_rows(first_row, len(lines))
    return Batch(cells, rows, 0.0, lines.str.strip_chars() == ""), len(lines)


def _around_quote(line: str) -> str:
    return quoted(line[max(line.index('"') - 10, 0) :])


def _squeeze_blanks(block: bytes) -> bytes:
    """Leave one space between cells and none around a row."""
    if _has_extra_blanks(block):
        return b"".join(b" ".join(line.split()) + b"\n" for line in block.splitlines())
    return block


def _has_extra_blanks(block: bytes) -> bool:
    if block.startswith(b" ") or block.endswith(b" "):
        return True
    is_blank = np.frombuffer(block, np.uint8) <= ord(" ")
    return b"\t" in block or bool((is_blank[1:] & is_blank[:-1]).any())


def _without_content(cells: pl.DataFrame) -> pl.Series:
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
    return rows


def _flags(length: int, rows: pl.Series) -> pl.Series:
    flags = np.zeros(length, bool)
    flags[rows.to_numpy()] = True
    return pl.Series(flags)
