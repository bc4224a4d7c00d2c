"""Decide whether the mark in a number such as 2.125 is a decimal mark or a thousands mark."""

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
)

_AMBIGUOUS = r"^[-+(]?[1-9]\d{0,2}[.,]\d{3}[-)]?$"  # a different number under each mark


@dataclass(frozen=True)
class DecimalMarks:
    """The evidence for a file's decimal mark. Only the columns that are being read count."""

    columns: Mapping[str, pl.Series] = field(default_factory=dict)  # that may hold numbers
    separator: str | None = None  # of the file, if it is delimited text
    fixed: DecimalMark | None = None  # by the file's format
    training: Layout | None = None  # if the rows are read for a model

    def resolve(self, cells: pl.Series) -> DecimalMark | None:
        """The decimal mark for a column's ambiguous cells, or None if it has no such cell."""
        ambiguous = cells.filter(cells.str.contains(_AMBIGUOUS))
        if ambiguous.is_empty():
            return None
        if self.fixed:
            return self.fixed
        shown, trained = find_decimal_mark(cells), self._training_mark(cells.name)
        if trained and self._has_training_separator:
            # Rows that now show the other mark come from elsewhere, so neither can be trusted.
            shown = shown or (self._shown_elsewhere if self.separator else None)
            mark = trained if shown in (trained, None) else None
        else:
            mark = shown or self._infer_from_context(ambiguous, trained)
        if mark is None:
            raise InputError(
                f"{quoted(ambiguous[0])} in column {quoted(cells.name)} may hold a decimal mark or "
                "a thousands mark. Pass --decimal point or --decimal comma."
            )
        return mark

    def _infer_from_context(
        self, ambiguous: pl.Series, trained: DecimalMark | None
    ) -> DecimalMark | None:
        has_comma = ambiguous.str.contains(",", literal=True).any()
        # Programs write a comma-separated file with decimal points.
        if self.separator == "," and not has_comma and trained != "comma":
            return "point"
        if mark := self._shown_elsewhere:
            return mark
        if self.training and self.training.decimal and self._has_training_separator:
            return self.training.decimal
        if mark := self._by_training_range(ambiguous):
            return mark
        if trained:
            return trained if has_comma == (trained == "comma") else None
        # Semicolons are the custom of places where 1.234 is over a thousand.
        return None if has_comma or self.separator == ";" else "point"

    def _by_training_range(self, ambiguous: pl.Series) -> DecimalMark | None:
        """The one mark under which the cells are as large as the column's were in training."""
        reading = self.training.readings[ambiguous.name] if self.training else None
        if reading is None or not reading.span or reading.unit == "%":
            return None
        fitting = [
            mark
            for mark in get_args(DecimalMark)
            if all(map(reading.is_plausible, span_of(parse_numbers(ambiguous, mark))))
        ]
        return fitting[0] if len(fitting) == 1 else None

    @property
    def _has_training_separator(self) -> bool:
        """A file with another separator may well come from a place with another mark."""
        return bool(self.training and self.separator in (None, self.training.separator))

    def _training_mark(self, name: str) -> DecimalMark | None:
        return self.training.readings[name].decimal if self.training else None

    @cached_property
    def _shown_elsewhere(self) -> DecimalMark | None:
        """The mark that the columns agree on, leaving out those that are just as in training."""
        marks = {
            mark
            for name, column in self.columns.items()
            if (mark := self._shown_by(column))
            and not (self._has_training_separator and mark == self._training_mark(name))
        }
        return marks.pop() if len(marks) == 1 else None

    def _shown_by(self, column: pl.Series) -> DecimalMark | None:
        if column.dtype != pl.String:
            return "point" if self.separator and has_fractions(column) else None
        cells = as_values(tidy(spread_sample(column))).drop_nulls()
        cells = strip_unit(cells, find_unit(cells))
        return find_decimal_mark(cells) if is_number(cells).all() else None
