"""Give a column of cells its meaning: numbers, times or categories, or say why it has none."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NoReturn, cast

import polars as pl

from cobblers.base.errors import InputError, quoted
from cobblers.tables.cells import (
    as_values,
    blank_where,
    rival_spellings,
    spell_levels,
    tidy,
)
from cobblers.tables.layout import Kind
from cobblers.tables.numbers import (
    LARGEST_EXACT,
    LIKE_A_QUANTITY,
    ZERO_PADDED,
    find_unit,
    parse_numbers,
    read_numbers,
    strip_unit,
)
from cobblers.tables.options import DateOrder, DecimalMark, ReadOptions
from cobblers.tables.times import TIME, looks_like_time, needs_order, parse_times

_PROBE_CELLS = 2000
_TRUTH_VALUES = {"true": "1", "false": "0"}


def needs_text(column: pl.Series) -> bool:
    """Whether floats parsed from text may have lost digits, or are infinite."""
    extremes = cast(list[float | None], [column.min(), column.max()])
    return any(value is not None and abs(value) >= LARGEST_EXACT for value in extremes)


def verbatim(column: pl.Series) -> pl.Series:
    """A column as the text that a CSV file would hold, with null for an empty cell."""
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Object, pl.Duration):
        cells = [None if cell is None else str(cell) for cell in column.to_list()]
        return pl.Series(column.name, cells, pl.String)
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if column.dtype == pl.Datetime:
        return column.cast(pl.String).str.replace(r"( 00:00:00)?\.0+$", "")
    text = column.cast(pl.String)
    return blank_where(text, text == "")


@dataclass
class ColumnReader:
    """Reads the columns of one table, and remembers what it found out about them."""

    options: ReadOptions
    decimal: DecimalMark | None  # the mark that the file shows
    notes: list[str]
    dates: dict[str, DateOrder] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    row_numbers: pl.Series = field(default_factory=pl.Series)  # of the columns now being read

    def infer(self, column: pl.Series) -> tuple[pl.Series, Kind]:
        """Choose the kind from the cells. A doubtful column adds a note or is refused."""
        dtype = column.dtype
        if dtype.is_numeric() or dtype in (pl.Null, pl.Duration):
            return self._native_numbers(column), "number"
        if dtype in (pl.Date, pl.Datetime):
            return self.read(column, "time"), "time"
        if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
            name = quoted(column.name)
            raise InputError(f"Column {name} holds lists or objects. Pass --ignore {name}.")
        if dtype != pl.String:
            return self._categories(verbatim(column)), "category"

        distinct = _fewer(column)
        levels = tidy(distinct, self.options.missing)
        if self._may_hold_values(levels):
            text = levels if distinct is column else tidy(column, self.options.missing)
            if found := self._infer_values(text):
                return found
        else:
            self._remark_on_words(column, levels.drop_nulls().head(_PROBE_CELLS).unique())
        return self._respell(column, distinct, levels), "category"

    def read(self, column: pl.Series, kind: Kind, *, exact_integers: bool = False) -> pl.Series:
        """Read a column whose kind is settled. A cell that does not fit is an error."""
        if kind == "text":
            return verbatim(column)
        if kind == "category":
            return self._categories(verbatim(column))
        if kind == "number" and (column.dtype.is_numeric() or column.dtype == pl.Duration):
            numbers = self._native_numbers(column)
            self._doubt_percentages(numbers)
            return numbers if exact_integers else numbers.cast(pl.Float64)
        if kind == "time" and column.dtype in (pl.Date, pl.Datetime):
            if getattr(column.dtype, "time_zone", None):
                column = column.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
            return column.cast(TIME)
        text = as_values(tidy(verbatim(column), self.options.missing))
        values = self._times(text) if kind == "time" else self._numbers(text)
        if kind == "number" and values.count() == 0:
            values = text.str.to_lowercase().replace(_TRUTH_VALUES).cast(pl.Float64, strict=False)
        if values.count() < text.count():
            is_stray = text.is_not_null() & values.is_null()
            remedy = self._remedy(text, is_stray)
            if kind == "time" and needs_order(text.filter(is_stray)):
                remedy = "Correct the cell, or give the order of day and month with --dates."
            elif kind == "time" and text.filter(is_stray).str.contains(r"^\d{5}(\.|$)").all():
                remedy = "If it is a spreadsheet's day number, format the column as dates."
            cell = self._first_cell(text, is_stray)
            raise InputError(f"{cell}, which should hold {_plural(kind)}.\n{remedy}")
        return values if kind == "time" else self._finish_numbers(values, text, exact_integers)

    def _may_hold_values(self, levels: pl.Series) -> bool:
        """A quick test that spares most columns of words from being parsed."""
        return levels.count() == 0 or levels.str.contains(r"^\P{L}*\d|^\p{L}{1,9}\.? \d|^R\$").any()

    def _infer_values(self, tidied: pl.Series) -> tuple[pl.Series, Kind] | None:
        text = as_values(tidied)
        probe = text.drop_nulls()
        probe = probe.gather_every(len(probe) // _PROBE_CELLS + 1)
        kind: Kind = "time" if 2 * looks_like_time(probe).sum() > len(probe) else "number"
        if kind == "number" and (unit := find_unit(probe)):
            self.units[text.name] = unit
        values = self._times(text) if kind == "time" else self._numbers(text)
        if values.count() == text.count():
            if unit := self.units.get(text.name):
                reading = "fractions: 50% is 0.5" if unit == "%" else f"numbers in {quoted(unit)}"
                self.notes.append(f"Column {quoted(text.name)} is read as {reading}.")
            elif len(codes := probe.filter(probe.str.contains(ZERO_PADDED))):
                self.notes.append(
                    f"Column {quoted(text.name)} has {quoted(codes[0])}, read as a number. "
                    "If it holds codes, see --categorical."
                )
            return (values if kind == "time" else self._finish_numbers(values, text, True)), kind

        self.units.pop(text.name, None)
        self.dates.pop(text.name, None)
        is_stray = text.is_not_null() & values.is_null()
        strays, present = text.filter(is_stray), values.drop_nulls()
        cell = self._first_cell(text, is_stray)
        if present.is_empty():
            self._remark_on_words(text, probe.unique())
        # Codes such as ticket numbers also mix the two, but their words are many and varied.
        elif len(present) >= 9 * len(strays) or present.n_unique() > 10 * strays.n_unique():
            self._refuse_strays(text, is_stray, kind)
        else:
            self.notes.append(
                f"{cell}, among {_plural(kind)}, so the column is read as categories."
            )
        return None

    def _refuse_strays(self, text: pl.Series, is_stray: pl.Series, kind: Kind) -> NoReturn:
        raise InputError(
            f"{self._first_cell(text, is_stray)}, which otherwise holds {_plural(kind)}.\n"
            f"{self._remedy(text, is_stray)} For categories, pass --categorical "
            f"{quoted(text.name)}."
        )

    def _remedy(self, text: pl.Series, is_stray: pl.Series) -> str:
        strays = text.filter(is_stray)
        if strays[0] == text.name:
            return "Delete the row if it repeats the header."
        if unit := find_unit(strays):
            return f"Remove {quoted(unit)} from such cells ({len(strays):,} found)."
        if is_stray[0] and len(strays) == 1:
            return "Correct the cell, or delete the row if it holds units or more names."
        return (
            f"Correct such cells ({len(strays):,} found), or pass --missing {quoted(strays[0])} "
            "if it means no value."
        )

    def _remark_on_words(self, column: pl.Series, levels: pl.Series) -> None:
        name = quoted(column.name)
        is_numeric = levels.str.contains(LIKE_A_QUANTITY) | levels.str.contains(r"^\d[\d./: -]+$")
        if 2 * is_numeric.sum() > len(levels):
            example = quoted(str(levels.filter(is_numeric).min()))
            self.notes.append(
                f"Column {name} has {example}: not a plain number or date, so it is read as "
                "categories."
            )
        elif spellings := rival_spellings(spell_levels(levels).unique()):
            self.notes.append(
                f"Column {name} has {' and '.join(map(quoted, spellings))}, kept apart."
            )

    def _first_cell(self, column: pl.Series, where: pl.Series) -> str:
        index = where.arg_true()[0]
        cell = quoted(str(column[index]))
        return f"Row {self.row_numbers[index]} has {cell} in column {quoted(column.name)}"

    def _categories(self, text: pl.Series) -> pl.Series:
        distinct = _fewer(text)
        return self._respell(text, distinct, tidy(distinct, self.options.missing))

    def _respell(self, text: pl.Series, distinct: pl.Series, tidied: pl.Series) -> pl.Series:
        levels = spell_levels(tidied, decimal_comma=self.decimal == "comma")
        if self.options.missing:
            levels = tidy(levels, spell_levels(pl.Series(self.options.missing)).to_list())
        if distinct is text:
            return levels
        return text if levels.equals(distinct) else text.replace_strict(distinct, levels)

    def _numbers(self, text: pl.Series) -> pl.Series:
        unit = self.units.get(text.name)
        bare = strip_unit(text, unit) if unit else text
        if self.options.decimal:
            numbers = parse_numbers(bare, self.options.decimal)
        else:
            numbers, mark = read_numbers(bare, self.decimal)
            if mark != (self.decimal or "point"):
                self._note(f"Column {quoted(text.name)} is read with a decimal {mark}.")
        if unit == "%":
            has_sign = text.str.ends_with("%").fill_null(False)
            self._doubt_percentages(numbers.filter(~has_sign))
            # Rounded, so that 1.1% is the very float that a spreadsheet stores for it.
            return (numbers / 100).round_sig_figs(15).zip_with(has_sign, numbers)
        return numbers

    def _doubt_percentages(self, unsigned: pl.Series) -> None:
        if self.units.get(unsigned.name) == "%" and (unsigned.abs() > 1).any():
            self._note(
                f"Column {quoted(unsigned.name)} holds percentages, but some cells lack the % "
                "sign: 12 is read as 1200%. Add the sign if 12% is meant."
            )

    def _note(self, note: str) -> None:
        """Each batch may give the same cause."""
        if note not in self.notes:
            self.notes.append(note)

    def _finish_numbers(self, numbers: pl.Series, text: pl.Series, exact: bool) -> pl.Series:
        if exact and needs_text(numbers):
            integers = text.cast(pl.Int64, strict=False)
            if integers.count() == text.count():
                return self._native_numbers(integers)
        return self._native_numbers(numbers, text)

    def _native_numbers(self, column: pl.Series, text: pl.Series | None = None) -> pl.Series:
        if column.dtype == pl.Duration:
            column = column.dt.total_microseconds() / 1e6
        numbers = column if column.dtype == pl.Float64 else column.cast(pl.Float64)
        if column.dtype.is_integer() and needs_text(numbers):
            integers = column.cast(pl.Int64, strict=False)
            numbers = integers if integers.count() == column.count() else numbers
        elif not math.isfinite(numbers.sum()):
            if numbers.is_infinite().any():
                cell = self._first_cell(numbers if text is None else text, numbers.is_infinite())
                raise InputError(f"{cell}. Numbers must be finite: correct or empty the cell.")
            numbers = numbers.fill_nan(None)
        for code in _numeric_codes(self.options.missing):
            numbers = blank_where(numbers, numbers == code)
        return numbers

    def _times(self, text: pl.Series) -> pl.Series:
        if not needs_order(text):
            return parse_times(text, "dmy")
        order = self.options.dates or self.dates.get(text.name) or self._find_order(text)
        self.dates[text.name] = order
        return parse_times(text, order)

    def _find_order(self, text: pl.Series) -> DateOrder:
        day_first, month_first = parse_times(text, "dmy"), parse_times(text, "mdy")
        is_open = day_first != month_first
        shows_day = (day_first.is_not_null() & month_first.is_null()).any()
        shows_month = (month_first.is_not_null() & day_first.is_null()).any()
        if shows_day != shows_month:
            return "dmy" if shows_day else "mdy"
        if is_open.any() or shows_day:
            cell = self._first_cell(text, is_open if is_open.any() else day_first.is_null())
            raise InputError(
                f"{cell}, which could start with the day or the month. "
                "Pass --dates dmy or --dates mdy."
            )
        return "dmy"


def _fewer(text: pl.Series) -> pl.Series:
    """The distinct cells, which are quicker to work on, or the column if few cells repeat."""
    if len(text) <= _PROBE_CELLS or 4 * text.head(_PROBE_CELLS).n_unique() > 3 * _PROBE_CELLS:
        return text
    return text.unique()


def _numeric_codes(missing: Sequence[str]) -> list[float]:
    if not missing:
        return []
    return pl.Series(missing).cast(pl.Float64, strict=False).drop_nulls().to_list()


def _plural(kind: Kind) -> str:
    return "dates" if kind == "time" else "numbers"
