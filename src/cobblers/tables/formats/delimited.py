"""Open a text file whose cells are separated by a character."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cobblers.base.errors import InputError, quoted
from cobblers.tables.formats.dialect import (
    ONE_COLUMN,
    SEPARATORS,
    choose_separator,
    named_separator,
)
from cobblers.tables.formats.grid import Sample, find_grid, known_names
from cobblers.tables.formats.records import records
from cobblers.tables.formats.splitting import Splitter
from cobblers.tables.formats.text import TextFile
from cobblers.tables.formulas import unescape_formulas
from cobblers.tables.layout import Layout
from cobblers.tables.memory import check_width
from cobblers.tables.options import ReadOptions
from cobblers.tables.source import Batch, Source
from cobblers.tables.values.numbers import find_decimal_mark

_ONE_VALUE = re.compile(r"[-+.\w]*\s*")  # rather than a row that failed to split
_FRACTION = r"\.(\d\d?|\d{4,})$|^-?0?\.\d"  # with a point that cannot mark thousands


def open_delimited(
    file: TextFile, head: str, options: ReadOptions, layout: Layout | None
) -> Source:
    """Detect the separator and the header from `head`, the first lines."""
    if options.separator is None:
        separator = choose_separator(head, known_names(layout))
    else:
        separator = named_separator(options.separator)
    rows = []
    for record, line in records(head, separator):  # a fault is reported later, with its row
        check_width(len(record))
        rows.append((record, line))
    is_one_column = layout is None and all(len(record) < 2 for record, _ in rows)
    if is_one_column and not all(_ONE_VALUE.fullmatch("".join(row)) for row, _ in rows[1:]):
        raise InputError(
            "Found no table: most rows need the same number of columns. If they are "
            "not separated by commas, semicolons, tabs, bars or spaces, pass --separator."
        )
    grid = find_grid([record for record, _ in rows], options, layout)

    traits = [f"separated by {SEPARATORS.get(separator, quoted(separator))}"]
    if separator == ONE_COLUMN:
        traits = ["one column"]
    traits.append("no header" if grid.header is None else "header")
    lines_above = rows[grid.first_row - 1][1] if grid.first_row else 0
    is_plain = grid.sample.plain_columns()
    missing_word = _missing_word(grid.sample, is_plain)
    is_plain &= _has_decimal_point(grid.sample, separator, options)
    top_line = head.split("\n")[max(lines_above - 1, 0)]
    is_padded = separator == " " or separator + " " in top_line
    numbers = np.flatnonzero(is_plain).tolist()
    splitter = Splitter(separator, grid.width, numbers, missing_word, is_padded)
    batches = partial(_batches, file, splitter, grid.first_row + 1, lines_above)
    header = grid.header and unescape_formulas(pl.Series(grid.header)).to_list()
    return Source(
        traits, header, grid.width, batches, grid.spare_columns, separator,
        notes=grid.notes, missing_word=missing_word,
    )  # fmt: skip


def _has_decimal_point(sample: Sample, separator: str, options: ReadOptions) -> NDArray[np.bool_]:
    """In which columns 1.234 is surely a fraction, so that they can be parsed while splitting."""
    if options.decimal:
        return np.full(sample.width, options.decimal == "point")
    has_commas = find_decimal_mark(sample.text.filter(sample.text.str.contains(","))) == "comma"
    if separator == "," or not (separator == ";" or has_commas):
        return np.full(sample.width, True)
    return np.asarray(sample.as_grid(sample.text.str.contains(_FRACTION)).any(axis=0))


def _batches(
    file: TextFile, splitter: Splitter, first_row: int, lines_above: int, keep_text: Collection[int]
) -> Iterator[Batch]:
    numbers = [position for position in splitter.numbers if position not in keep_text]
    splitter = replace(splitter, numbers=numbers)
    for block, share_read in file.blocks(lines_above):
        batch, n_rows = splitter.split(block, first_row, share_read)
        first_row += n_rows
        yield batch


def _missing_word(sample: Sample, is_plain: np.ndarray) -> str | None:
    """How this file says "no value" among numbers, if not by an empty cell."""
    among_numbers = pl.Series((~sample.is_present & is_plain).ravel())
    words = sample.raw.filter(among_numbers & (sample.raw != ""))
    return str(words.mode().min()) if len(words) else None
