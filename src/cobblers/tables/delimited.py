"""Open a text file whose cells are separated by a character."""

import re
from collections.abc import Collection, Iterator
from functools import partial

import numpy as np
import polars as pl

from cobblers.base.errors import InputError, quoted
from cobblers.tables.dialect import (
    ONE_COLUMN,
    SEPARATORS,
    choose_separator,
    first_records,
    named_separator,
)
from cobblers.tables.formulas import unescape_formulas
from cobblers.tables.grid import Grid, Sample, find_grid, known_names
from cobblers.tables.layout import Layout
from cobblers.tables.numbers import find_decimal_mark, refuse_two_readings, two_readings
from cobblers.tables.options import DecimalMark, ReadOptions
from cobblers.tables.source import Batch, Source
from cobblers.tables.splitting import Splitter
from cobblers.tables.text import TextFile

_ONE_VALUE = re.compile(r"[-+.\w]*\s*")  # rather than a row that failed to split


def open_delimited(
    file: TextFile, head: str, options: ReadOptions, layout: Layout | None
) -> Source:
    """Settle the dialect from `head`, the first lines."""
    if options.separator is None:
        separator = choose_separator(head, known_names(layout))
    else:
        separator = named_separator(options.separator)
    rows = first_records(head, separator)
    is_one_column = layout is None and all(len(record) < 2 for record, _ in rows)
    if is_one_column and not all(_ONE_VALUE.fullmatch("".join(row)) for row, _ in rows[1:]):
        raise InputError(
            "Found no table: most rows need the same number of columns. If they are "
            "not separated by commas, semicolons, tabs, bars or spaces, pass --separator."
        )
    grid = find_grid([record for record, _ in rows], options, layout)
    decimal = options.decimal or _decimal_mark(file, grid.sample, separator, layout)

    traits = [f"separated by {SEPARATORS.get(separator, quoted(separator))}"]
    if separator == ONE_COLUMN:
        traits = ["one column"]
    traits.append("no header" if grid.header is None else "header")
    if decimal == "comma":
        traits.append("decimal commas")
    lines_above = rows[grid.first_row - 1][1] if grid.first_row else 0
    batches = partial(_batches, file, separator, grid, lines_above, decimal)
    header = grid.header and unescape_formulas(pl.Series(grid.header)).to_list()
    return Source(
        traits, header, grid.width, batches, grid.spare_columns, separator, decimal,
        notes=grid.notes,
    )  # fmt: skip


def _decimal_mark(
    file: TextFile, sample: Sample, separator: str, layout: Layout | None
) -> DecimalMark | None:
    if found := find_decimal_mark(sample.text):
        return found
    if layout and layout.decimal and layout.separator == separator:
        return layout.decimal
    # Semicolons are the custom of places where 1.234 is over a thousand, so look further.
    return _later_decimal_mark(file) if separator == ";" else None


def _later_decimal_mark(file: TextFile) -> DecimalMark | None:
    doubtful = pl.Series(dtype=pl.String)
    for block, _ in file.blocks(0):
        if b"." in block or b"," in block:
            text = pl.Series([block.replace(b"\n", b";").decode()])
            cells = text.str.split(";")[0].str.strip_chars('" \r')
            cells = cells.filter(cells.str.contains(r"^[^\p{L}]*[.,]\d"))
            if found := find_decimal_mark(cells):
                return found
            doubtful = doubtful if len(doubtful) else two_readings(cells).head(1)
    refuse_two_readings(doubtful)
    return None


def _batches(
    file: TextFile,
    separator: str,
    grid: Grid,
    lines_above: int,
    decimal: DecimalMark | None,
    keep_text: Collection[int],
) -> Iterator[Batch]:
    sample = grid.sample
    is_plain = sample.plain_columns()
    if decimal == "comma":
        is_plain[:] = False
    numbers = [int(position) for position in np.flatnonzero(is_plain) if position not in keep_text]
    splitter = Splitter(separator, grid.width, numbers, _missing_word(sample, is_plain))
    first_row = grid.first_row + 1
    for block, share_read in file.blocks(lines_above):
        batch, n_rows = splitter.split(block, first_row, share_read)
        first_row += n_rows
        yield batch


def _missing_word(sample: Sample, is_plain: np.ndarray) -> str | None:
    """How this file says "no value" among numbers, if not by an empty cell."""
    among_numbers = pl.Series((~sample.is_present & is_plain).ravel())
    words = sample.raw.filter(among_numbers & (sample.raw != ""))
    return str(words.mode().min()) if len(words) else None
