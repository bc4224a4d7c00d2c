"""Leave out a spreadsheet's last row if it holds the totals, the means or a source note."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl

from cobblers.tables.options import DecimalMark
from cobblers.tables.source import Batch, Source
from cobblers.tables.values.numbers import parse_either

_CREDIT = r"(data )?(source|note)s?:.+|(quelle|(数据|资料)?来源|备?注)[:\uff1a].+"
_SUMMARY = r"((grand )?totals?|sum|summe|gesamt|合计|总计|average|mean|mittelwert|平均值?):?"
_HEADING = rf"(?i)^\s*({_SUMMARY}|{_CREDIT})\s*$"


def without_totals(source: Source, notes: list[str]) -> Source:
    """The same source, which adds to `notes` when it comes to such a row."""

    @cache
    def row_of_totals() -> int | None:
        row = _last_row_if_sum(source)
        if row:
            notes.append(f"Row {row} only sums up or credits the rest, and is left out.")
        return row

    def batches(keep_text: Collection[int]) -> Iterator[Batch]:
        for batch in source.batches(keep_text):
            # The cheap test comes first, so that only a file with such a heading is read twice.
            row = _ends_in_heading(batch) and row_of_totals()
            yield batch.where(batch.row_numbers != row) if row else batch

    return replace(source, batches=batches)


def _ends_in_heading(batch: Batch) -> bool:
    end = batch.end_of_data()
    cells = batch.cells[:, :2].row(end - 1) if end else ()
    return any(isinstance(cell, str) and re.match(_HEADING, cell) for cell in cells)


def _last_row_if_sum(source: Source) -> int | None:
    decimal: DecimalMark = source.decimal or ("comma" if source.separator == ";" else "point")
    sums, counts, last = np.zeros((3, source.width))
    row, stands_alone, n_headings = None, False, 0
    for batch in source.batches(()):
        if end := batch.end_of_data():
            columns = [_numbers(column, decimal) for column in batch.cells[:end]]
            sums += [float(column.sum()) for column in columns]
            counts += [column.count() for column in columns]
            last = np.array([column[-1] or 0.0 for column in columns])
            row = batch.row_numbers[end - 1] if _ends_in_heading(batch) else None
            cells = [cell for cell in batch.cells.row(end - 1) if cell not in (None, "")]
            stands_alone = len(cells) == 1 < source.width
            texts = (column for column in batch.cells[:, :2] if column.dtype == pl.String)
            n_headings += sum(int(text.str.contains(_HEADING).sum()) for text in texts)
    if n_headings > 1:  # it is a level, as in Good, Average and Poor
        return None
    others, is_known = sums - last, (last != 0) & (counts > 2)
    is_sum = np.isclose(others, last, rtol=1e-3, atol=0) & is_known
    # One value near its column's mean may be chance, so all must be.
    is_mean = np.isclose(others / np.maximum(counts - 1, 1), last, rtol=1e-2, atol=0)[is_known]
    return row if stands_alone or is_sum.any() or (is_known.any() and is_mean.all()) else None


def _numbers(column: pl.Series, decimal: DecimalMark) -> pl.Series:
    if column.dtype == pl.String:
        column = parse_either(column.str.replace_all(r"[\s\p{Sc}]", ""), decimal)
    if not column.dtype.is_numeric():
        return pl.zeros(len(column), eager=True)
    return column.cast(pl.Float64).fill_nan(None)
