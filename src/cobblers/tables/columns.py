"""Read a column by its stored reading. A cell that does not fit it is an error."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from cobblers.base.errors import InputError, quoted
from cobblers.tables.decimals import DecimalMarks
from cobblers.tables.levels import read_levels
from cobblers.tables.options import DateOrder, ReadOptions
from cobblers.tables.reading import Reading
from cobblers.tables.values.cells import as_values, blank_where, tidy, verbatim
from cobblers.tables.values.durations import native_seconds, parse_durations
from cobblers.tables.values.numbers import (
    expand_magnitudes,
    find_unit,
    may_be_rounded,
    parse_either,
    parse_numbers,
    strip_unit,
)
from cobblers.tables.values.times import native_times, needs_order, parse_times

PLURALS = {"number": "numbers", "duration": "times of day or durations", "time": "dates"}

_TRUTH_VALUES = {"true": 1.0, "false": 0.0}


@dataclass(frozen=True)
class ColumnReader:
    """Reads the columns of some rows, at fit and for a model alike."""

    options: ReadOptions
    marks: DecimalMarks
    row_numbers: pl.Series | None = None  # in the file, for messages

    def read(self, column: pl.Series, reading: Reading, exact_integers: bool = False) -> pl.Series:
        """Float64, Datetime or String; Int64 with `exact_integers` if floats would lose digits."""
        kind, dtype = reading.kind, column.dtype
        if kind == "text":
            return verbatim(column)
        if kind == "category":
            return read_levels(column, reading, self.options.missing)
        if kind == "time" and dtype in (pl.Date, pl.Datetime):
            return native_times(column)
        if kind != "time" and dtype in (pl.Time, pl.Duration):
            return native_seconds(column)
        if kind == "duration" and dtype.is_numeric():
            return column.cast(pl.Float64).fill_nan(None)
        if kind == "number" and dtype.is_numeric():
            numbers = self._as_numbers(column, column, exact_integers)
            if reading.unit == "%":
                self._refuse_bare_percentages(numbers, reading)
            return numbers
        text = self.prepare(column)
        return self.finish(self.parse(text, reading), text, reading, exact_integers)

    def prepare(self, column: pl.Series) -> pl.Series:
        """The text to parse, with null for each spelling of "no value"."""
        return as_values(tidy(verbatim(column), self.options.missing))

    def parse(self, text: pl.Series, reading: Reading) -> pl.Series:
        """The value of each cell, or null where it has none under this reading."""
        if reading.kind == "duration":
            return parse_durations(text, reading.minutes_first)
        if reading.kind == "time":
            order = self.options.dates or reading.date_order or self.date_order(text)
            return parse_times(text, order or "dmy", reading.first_year)
        bare = strip_unit(expand_magnitudes(text) if reading.abbreviated else text, reading.unit)
        if self.options.decimal:
            numbers = parse_numbers(bare, self.options.decimal)
        else:
            numbers = parse_either(bare, self.marks.resolve(bare) or reading.decimal or "point")
        if numbers.count() < text.count():
            truths = text.str.to_lowercase().replace_strict(_TRUTH_VALUES, default=None)
            numbers = numbers.fill_null(truths)
        if reading.unit != "%":
            return numbers
        has_sign = text.str.ends_with("%").fill_null(False)
        self._refuse_bare_percentages(blank_where(numbers, has_sign), reading)
        # Rounded, so that 1.1% is the very float that a spreadsheet stores for it.
        return (numbers / 100).round_sig_figs(15).zip_with(has_sign, numbers)

    def finish(
        self, values: pl.Series, text: pl.Series, reading: Reading, exact_integers: bool
    ) -> pl.Series:
        """Raise for a cell that `parse` could not read, and apply the missing-value codes."""
        if values.count() < text.count():
            is_stray = text.is_not_null() & values.is_null()
            raise InputError(
                f"{self.first_cell(text, is_stray)}, which should hold {PLURALS[reading.kind]}.\n"
                + remedy(text, is_stray, reading)
            )
        if reading.kind != "number":
            return values
        if exact_integers and may_be_rounded(values):
            integers = text.cast(pl.Int64, strict=False)
            values = integers if integers.count() == text.count() else values
        return self._as_numbers(values, text, exact_integers)

    def date_order(self, text: pl.Series) -> DateOrder | None:
        """The order that the column shows; None if no date depends on it."""
        if not needs_order(text):
            return None
        day_first, month_first = parse_times(text, "dmy", 2000), parse_times(text, "mdy", 2000)
        differs = day_first != month_first
        shows_day = (day_first.is_not_null() & month_first.is_null()).any()
        shows_month = (month_first.is_not_null() & day_first.is_null()).any()
        if shows_day != shows_month:
            return "dmy" if shows_day else "mdy"
        if differs.any() or shows_day:
            cell = self.first_cell(text, differs if differs.any() else day_first.is_null())
            raise InputError(
                f"{cell}, which could start with the day or the month. "
                "Pass --dates dmy or --dates mdy."
            )
        return None

    def first_cell(self, column: pl.Series, where: pl.Series) -> str:
        """The start of a message about the first of some cells."""
        index = where.arg_true()[0]
        row = "A row" if self.row_numbers is None else f"Row {self.row_numbers[index]}"
        return f"{row} has {quoted(verbatim(column)[index])} in column {quoted(column.name)}"

    def _as_numbers(self, values: pl.Series, cells: pl.Series, exact_integers: bool) -> pl.Series:
        numbers = values if values.dtype == pl.Float64 else values.cast(pl.Float64)
        if exact_integers and values.dtype.is_integer() and may_be_rounded(numbers):
            integers = values.cast(pl.Int64, strict=False)
            numbers = integers if integers.count() == values.count() else numbers
        for code in numbers_among(self.options.missing):
            numbers = blank_where(numbers, numbers == code)
        if numbers.dtype == pl.Float64 and not math.isfinite(numbers.sum()):
            if numbers.is_infinite().any():
                cell = self.first_cell(cells, numbers.is_infinite())
                raise InputError(f"{cell}. Numbers must be finite: correct or empty the cell.")
            numbers = numbers.fill_nan(None)
        return numbers

    def _refuse_bare_percentages(self, numbers: pl.Series, reading: Reading) -> None:
        """A spreadsheet stores 12% as 0.12, but a bare 12 is hardly 1200%."""
        largest = max(map(abs, reading.span or [1]))
        # A workbook or a frame stores fractions, so there any value up to 100% is plausible.
        limit = 2 * (largest if self.marks.separator else max(largest, 1))
        if (is_large := numbers.abs() > limit).any():
            raise InputError(
                f"{self.first_cell(numbers, is_large)}, which holds percentages. "
                "Write 12% with its sign, or as 0.12."
            )


def numbers_among(missing: Sequence[str]) -> list[float]:
    """The numbers, such as -999, among the values of --missing."""
    if not missing:
        return []
    return pl.Series(missing).cast(pl.Float64, strict=False).drop_nulls().to_list()


def remedy(text: pl.Series, is_stray: pl.Series, reading: Reading) -> str:
    """What the user can do about cells that do not fit the reading."""
    strays = text.filter(is_stray)
    if strays[0] == text.name:
        return "Delete the row if it repeats the header."
    if reading.kind == "time" and needs_order(strays):
        return "Correct the cell, or give the order of day and month with --dates."
    if reading.kind == "time" and strays.str.contains(r"^\d{5}(\.|$)").all():
        return "If it is a spreadsheet's day number, format the column as dates."
    if reading.kind == "time" and strays.str.contains(r"^-?\d{9,}(\.|$)").all():
        return "If it counts from 1970, as JSON often does, give a date such as 2024-01-31 instead."
    if reading.kind == "number" and find_unit(strays):
        wanted = quoted(reading.unit) if reading.unit else "plain numbers like the others"
        return f"Convert such cells to {wanted} ({len(strays):,} found)."
    if is_stray[0] and len(strays) == 1:
        return "Correct the cell, or delete the row if it holds units or more names."
    return (
        f"Correct such cells ({len(strays):,} found), or pass --missing {quoted(strays[0])} "
        "if it means no value."
    )
