"""Decide each column's reading from the training rows. What a file declares is not guessed."""

from dataclasses import dataclass, replace

import polars as pl

from cobblers.base.errors import InputError, quoted
from cobblers.tables.columns import PLURALS, ColumnReader, remedy
from cobblers.tables.levels import learn_levels, loosely, read_levels
from cobblers.tables.reading import Kind, Reading
from cobblers.tables.source import Source
from cobblers.tables.values.cells import SAMPLE_CELLS, spread_sample, trim
from cobblers.tables.values.durations import holds_durations, starts_with_minutes
from cobblers.tables.values.numbers import (
    LIKE_A_QUANTITY,
    ZERO_PADDED,
    expand_magnitudes,
    find_decimal_mark,
    find_unit,
    has_fractions,
    is_abbreviated,
    is_number,
    parse_numbers,
    span_of,
    strip_unit,
)
from cobblers.tables.values.times import (
    first_short_year,
    first_year_for,
    looks_like_period,
    looks_like_time,
    parse_times,
)

_MAY_BE_A_VALUE = r"^\P{L}*\d|^(\p{L}{1,9}\.?,?[- ]+){1,2}\d|^(R|US)\$|^([A-Z]{3} ?|Rs\.?|PT?)\d"
_LIKE_A_CODE = r"^\d[A-Z]+$"  # 2WD and 4WD, which AWD may join
_LIKE_A_SEASON = r"^\d{4}[-/]\d\d$"  # 2012-13, unless every cell could be a month


@dataclass(frozen=True)
class ReadingLearner:
    """Each method returns a column's values and the reading that gives them."""

    source: Source
    reader: ColumnReader
    notes: list[str]

    def learn(
        self, column: pl.Series, position: int, kind: Kind | None
    ) -> tuple[pl.Series, Reading]:
        """`kind` is what the user or the file says that the column holds."""
        dtype = column.dtype
        if kind == "text":
            return self._read(column, Reading("text"))
        if kind == "category" or dtype == pl.Boolean:
            return self.as_categories(column, position)
        if dtype.is_nested() or dtype in (pl.Binary, pl.Object):
            name = quoted(column.name)
            raise InputError(f"Column {name} holds lists or objects. Pass --ignore {name}.")
        if dtype.is_numeric() or dtype == pl.Null:
            has_point = self.source.separator is not None and has_fractions(column)
            numbers, reading = self._read(column, Reading(decimal="point" if has_point else None))
            return numbers, replace(reading, span=span_of(numbers))
        if dtype in (pl.Time, pl.Duration):
            seconds, reading = self._read(column, Reading("duration"))
            return seconds, replace(reading, span=span_of(seconds))
        if dtype in (pl.Date, pl.Datetime):
            times, reading = self._read(column, Reading("time"))
            return times, replace(reading, first_year=first_year_for(times))
        return self._as_values(column, kind) or self._guess_categories(column, position)

    def as_categories(
        self, column: pl.Series, position: int, is_exact: bool = False
    ) -> tuple[pl.Series, Reading]:
        source, missing = self.source, self.reader.options.missing
        is_exact = is_exact or source.is_typed or position in source.declared
        reading = learn_levels(
            column, missing, is_exact=is_exact, na_is_missing=source.missing_word == "NA"
        )
        if "NA" in reading.levels and not is_exact:
            self._note(column, "has 'NA' among codes, so that is a level; see --missing")
        if order := source.orders.get(position):
            in_order = tuple(level for level in order if level)
            reading = replace(reading, levels=in_order, ordered=True)
        return as_declared(read_levels(column, reading, missing), reading), reading

    def _read(self, column: pl.Series, reading: Reading) -> tuple[pl.Series, Reading]:
        return self.reader.read(column, reading, exact_integers=True), reading

    def _as_values(self, column: pl.Series, kind: Kind | None) -> tuple[pl.Series, Reading] | None:
        """Numbers, durations or dates, if the text holds those."""
        sample = self.reader.prepare(spread_sample(column)).drop_nulls()
        if kind is None and len(sample) and not _has_a_value(sample):
            return None
        text = self.reader.prepare(column)
        sample = spread_sample(text)
        is_declared, kind = kind is not None, kind or _kind_of(sample)
        if kind == "time":
            reading, values = self._times(text)
        elif kind == "duration":
            reading = Reading(kind, minutes_first=starts_with_minutes(text))
            values = self.reader.parse(text, reading)
        elif is_abbreviated(sample):
            reading, values = self._numbers(expand_magnitudes(text), find_unit(sample))
            reading = replace(reading, abbreviated=True)
        else:
            reading, values = self._numbers(text, find_unit(sample))
        if not is_declared:
            if self.source.is_typed and _holds_codes(column, text, reading):
                return None
            if text.str.contains(_LIKE_A_CODE).all() and text.count():
                return None
            if values.count() < text.count():
                self._explain_strays(text, values, reading)
                return None
        if kind == "number":
            reading = self._complete_number_reading(text, reading)
            if reading.decimal == "comma" or reading.unit == "%":
                values = self.reader.parse(text, reading)
        values = self.reader.finish(values, text, reading, exact_integers=True)
        return values, replace(reading, span=span_of(values)) if kind != "time" else reading

    def _times(self, text: pl.Series) -> tuple[Reading, pl.Series]:
        order = self.reader.options.dates or self.reader.date_order(text)
        first_year = first_short_year(text)
        times = parse_times(text, order or "dmy", first_year or 2000)
        first_year = first_year or first_year_for(times)
        return Reading("time", date_order=order, first_year=first_year), times

    def _numbers(self, text: pl.Series, unit: str | None) -> tuple[Reading, pl.Series]:
        """The cells that are numbers under the one mark that the column shows."""
        bare = strip_unit(text, unit)
        mark = self.reader.options.decimal or find_decimal_mark(bare)
        return Reading(decimal=mark, unit=unit), parse_numbers(bare, mark or "point")

    def _complete_number_reading(self, text: pl.Series, reading: Reading) -> Reading:
        unit = reading.unit
        mark = reading.decimal or self.reader.marks.resolve(strip_unit(text, unit))
        if unit == "%":
            signed = parse_numbers(strip_unit(text, unit), mark or "point")
            reading = replace(reading, span=span_of(signed.filter(text.str.ends_with("%")) / 100))
            self._note(text, "is read as fractions: 50% is 0.5")
        elif unit:
            self._note(text, f"is read as numbers in {quoted(unit)}")
        elif len(codes := text.filter(text.str.contains(ZERO_PADDED))):
            self._note(text, f"has {quoted(codes[0])}, read as a number; see --categorical")
        if mark == "comma" and self.source.separator == "," and not self.reader.options.decimal:
            self._note(text, "is read with a decimal comma")
        return replace(reading, decimal=mark)

    def _explain_strays(self, text: pl.Series, values: pl.Series, reading: Reading) -> None:
        """Refuse a few faulty cells. Many different ones make the column a category."""
        is_stray = text.is_not_null() & values.is_null()
        strays, present = text.filter(is_stray), values.drop_nulls()
        if present.is_empty() or text.str.contains(_LIKE_A_SEASON).all():
            return
        cell, plural = self.reader.first_cell(text, is_stray), PLURALS[reading.kind]
        # Codes such as ticket numbers also mix the two, but their words are many and varied.
        is_rare = len(present) >= 9 * len(strays) and not _may_be_names(text, reading)
        if is_rare or present.n_unique() > 10 * strays.n_unique():
            raise InputError(
                f"{cell}, which otherwise holds {plural}.\n{remedy(text, is_stray, reading)} "
                f"For categories, pass --categorical {quoted(text.name)}."
            )
        # Nobody takes a column of words for numbers because it has a level such as 4.
        if len(present) >= len(strays) or present.n_unique() >= strays.n_unique():
            self.notes.append(f"{cell}, among {plural}, so the column is read as categories.")

    def _guess_categories(self, column: pl.Series, position: int) -> tuple[pl.Series, Reading]:
        values, reading = self.as_categories(column, position)
        # pandas loads these words as NaN. If no cell is empty, a later NaN must mean that level.
        read_as_nan = [word for word in ("NA", "None") if word in reading.levels]
        if len(read_as_nan) == 1 and not values.has_nulls():
            reading = replace(reading, null_level=read_as_nan[0])
        levels = pl.Series(reading.levels[:SAMPLE_CELLS], dtype=pl.String)
        is_quantity = levels.str.contains(LIKE_A_QUANTITY) & ~levels.str.contains(r"^[-+\d.]+$")
        keys = loosely(levels)
        if 2 * is_quantity.sum() > len(levels):
            example = quoted(levels.filter(is_quantity)[0])
            self._note(column, f"has {example}, but no one unit, so it is read as categories")
        elif len(shared := keys.filter(keys.is_duplicated())):
            first, second, *_ = levels.filter(keys == shared[0])
            self._note(column, f"has {quoted(first)} and {quoted(second)}, kept apart")
        return values, reading

    def _note(self, column: pl.Series, remark: str) -> None:
        if (note := f"Column {quoted(column.name)} {remark}.") not in self.notes:
            self.notes.append(note)


def as_declared(values: pl.Series, reading: Reading) -> pl.Series:
    """Give an ordered category the type by which estimators know its order."""
    return values.cast(pl.Enum(reading.levels), strict=False) if reading.ordered else values


def _has_a_value(sample: pl.Series) -> bool:
    """A test on a few cells, which spares a column of words or ids from being parsed whole."""
    if not sample.str.contains(_MAY_BE_A_VALUE).any():
        return False
    numbers = strip_unit(expand_magnitudes(sample), find_unit(sample))
    return is_number(numbers).any() or _kind_of(sample) != "number"


def _kind_of(sample: pl.Series) -> Kind:
    if 2 * looks_like_time(sample).sum() > len(sample):
        return "time"
    return "duration" if holds_durations(sample) else "number"


def _may_be_names(text: pl.Series, reading: Reading) -> bool:
    """Whether values are of a form that levels have too, such as 4WD, 1:10 or 2020-01."""
    if reading.kind == "time":
        return looks_like_period(text).any()
    return reading.kind == "duration" or bool(reading.unit and reading.unit[0].isalpha())


def _holds_codes(column: pl.Series, text: pl.Series, reading: Reading) -> bool:
    """Whether bare numerals were saved as text on purpose.

    They were not if a word for "no value" forced the column to be text, or if hardly any repeat.
    """
    if reading.kind != "number" or reading.unit or reading.abbreviated:
        return False
    if text.count() == 0:  # it may be NA throughout
        return bool((trim(column) != "").any())
    numerals = text.filter(text.str.contains(r"^[-+]?\d+(\.\d+)?$"))
    if text.str.contains(r"^0\d+$").any():
        return True
    has_missing_word = text.null_count() > (trim(column).is_null() | (column == "")).sum()
    is_formatted = text.str.contains(r"\d[,' ]\d").any()
    return not (has_missing_word or is_formatted or 2 * numerals.n_unique() > len(numerals))
