"""Settle a number such as 2.125, whose mark could be the decimal one or one for thousands."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import get_args

import polars as pl

from cobblers.base.errors import InputError, quoted
from cobblers.tables.layout import Layout
from cobblers.tables.options import DecimalMark
from cobblers.tables.values.cells import as_values, spread_sample, tidy
from cobblers.tables.values.numbers import (
    find_decimal_mark,
    find_unit,
    has_fractions,
    is_number,
    parse_numbers,
    span_of,
    strip_unit,
    two_readings,
)


@dataclass(frozen=True)
class DecimalMarks:
    """What is known about the marks of some rows. Columns that are not read have no say."""

    columns: Mapping[str, pl.Series] = field(default_factory=dict)  # that may hold numbers
    separator: str | None = None  # of the file, if it is delimited text
    fixed: DecimalMark | None = None  # by the file's format
    training: Layout | None = None  # if the rows are read for a model

    def settle(self, cells: pl.Series) -> DecimalMark | None:
        """The mark for the cells of one column that have two readings; None if there are none."""
        doubtful = two_readings(cells)
        if doubtful.is_empty():
            return None
        if self.fixed:
            return self.fixed
        shown, stored = find_decimal_mark(cells), self._stored(cells.name)
        if stored and self._follows_training:
            # Rows that now show the other mark come from elsewhere, so neither can be trusted.
            shown = shown or (self._shown_elsewhere if self.separator else None)
            mark = stored if shown in (stored, None) else None
        else:
            mark = shown or self._without_evidence(doubtful, stored)
        if mark is None:
            raise InputError(
                f"{quoted(doubtful[0])} in column {quoted(cells.name)} may hold a decimal mark or "
                "a thousands mark. Pass --decimal point or --decimal comma."
            )
        return mark

    def _without_evidence(
        self, doubtful: pl.Series, stored: DecimalMark | None
    ) -> DecimalMark | None:
        has_comma = doubtful.str.contains(",", literal=True).any()
        # Programs write a comma-separated file with decimal points.
        if self.separator == "," and not has_comma and stored != "comma":
            return "point"
        if mark := self._shown_elsewhere:
            return mark
        if self.training and self.training.decimal and self._follows_training:
            return self.training.decimal
        if mark := self._by_size(doubtful):
            return mark
        if stored:
            return stored if has_comma == (stored == "comma") else None
        # Semicolons are the custom of places where 1.234 is over a thousand.
        return None if has_comma or self.separator == ";" else "point"

    def _by_size(self, doubtful: pl.Series) -> DecimalMark | None:
        """The one mark under which the cells are as large as the column's were in training."""
        reading = self.training.readings[doubtful.name] if self.training else None
        if reading is None or not reading.span or reading.unit == "%":
            return None
        fitting = [
            mark
            for mark in get_args(DecimalMark)
            if all(map(reading.is_plausible, span_of(parse_numbers(doubtful, mark))))
        ]
        return fitting[0] if len(fitting) == 1 else None

    @property
    def _follows_training(self) -> bool:
        """A file with another separator may well come from a place with another mark."""
        return bool(self.training and self.separator in (None, self.training.separator))

    def _stored(self, name: str) -> DecimalMark | None:
        return self.training.readings[name].decimal if self.training else None

    @cached_property
    def _shown_elsewhere(self) -> DecimalMark | None:
        """The mark that the columns agree on, leaving out those that are just as in training."""
        marks = {
            mark
            for name, column in self.columns.items()
            if (mark := self._shown_by(column))
            and not (self._follows_training and mark == self._stored(name))
        }
        return marks.pop() if len(marks) == 1 else None

    def _shown_by(self, column: pl.Series) -> DecimalMark | None:
        if column.dtype != pl.String:
            return "point" if self.separator and has_fractions(column) else None
        cells = as_values(tidy(spread_sample(column))).drop_nulls()
        cells = strip_unit(cells, find_unit(cells))
        return find_decimal_mark(cells) if is_number(cells).all() else None
