"""Leave out a spreadsheet's last row of totals, if the numbers bear its heading out."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl

from cobblers.workflow.reading.numbers import parse_numbers
from cobblers.workflow.reading.source import Batch, Source

_HEADING = re.compile(r"((grand )?totals?|sum|summe|gesamt|合计|总计):?", re.IGNORECASE)


def without_totals(source: Source, notes: list[str]) -> Source:
    """The same source, which adds to `notes` when it comes to such a row."""

    @cache
    def row_of_totals() -> int | None:
        row = _last_row_if_sum(source)
        if row:
            notes.append(f"Row {row} sums up the rest and is left out.")
        return row

    def batches(keep_text: Collection[int]) -> Iterator[Batch]:
        for batch in source.batches(keep_text):
            # The heading comes first, so that only a file that has one is read twice.
            row = _ends_in_heading(batch) and row_of_totals()
            yield batch.where(batch.row_numbers != row) if row else batch

    return replace(source, batches=batches)


def _ends_in_heading(batch: Batch) -> bool:
    end = batch.end_of_data()
    cells = batch.cells[:, :2].row(end - 1) if end else ()
    return any(isinstance(cell, str) and _HEADING.fullmatch(cell.strip()) for cell in cells)


def _last_row_if_sum(source: Source) -> int | None:
    sums, counts, last = np.zeros((3, source.width))
    row = None
    for batch in source.batches(()):
        if end := batch.end_of_data():
            columns = [_numbers(column, source) for column in batch.cells[:end]]
            sums += [float(column.sum()) for column in columns]
            counts += [column.count() for column in columns]
            last = np.array([column[-1] or 0.0 for column in columns])
            row = batch.row_numbers[end - 1] if _ends_in_heading(batch) else None
    is_sum = np.isclose(sums - last, last, rtol=1e-3, atol=0) & (last != 0) & (counts > 2)
    return row if is_sum.any() else None


def _numbers(column: pl.Series, source: Source) -> pl.Series:
    if column.dtype == pl.String:
        column = parse_numbers(column.str.replace_all(r"[\s\p{Sc}]", ""), source.decimal or "point")
    if not column.dtype.is_numeric():
        return pl.zeros(len(column), eager=True)
    return column.cast(pl.Float64).fill_nan(None)
