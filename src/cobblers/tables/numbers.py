"""Read numbers as people write them: either decimal mark, grouped thousands, a sign or a unit."""

import re

import polars as pl

from cobblers.base.errors import InputError, quoted
from cobblers.tables.options import DecimalMark

LARGEST_EXACT = 2.0**53
LIKE_A_QUANTITY = r"^[-+(<>~]?\p{Sc}? ?[-+]?\d[\d.,' ]*(\p{Sc}|%|\)|°?\p{L}{1,3}| \p{L}+)?$"
ZERO_PADDED = r"^0[0-9]{3,}$"

_MARKS = {"point": (".", ","), "comma": (",", ".")}  # the decimal mark, and the one that groups
_OTHER_GROUP_MARKS = "' \N{RIGHT SINGLE QUOTATION MARK}"
_CURRENCY = r"(?:R|US)?\p{Sc}|(?:USD|EUR|GBP|CHF|CNY|JPY|元)"
_UNITS = "%|°[CF]?|[kcm]m|[km]g|ml|ms|lbs?|oz|ft|km/h|mph|kWh?|[KMGT]B| (?:[mgslLh]|min|in)"
_UNIT = rf"^[-+(]?({_CURRENCY}) ?[-+(]?[\d.]|\d ?({_CURRENCY}|{_UNITS})\)?$"


def parse_numbers(text: pl.Series, decimal: DecimalMark) -> pl.Series:
    """The number in each cell, or null. Thousands may be grouped by the other mark or a space."""
    mark, group = _MARKS[decimal]
    plain = text
    if decimal == "comma":
        plain = text.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
    numbers = plain.cast(pl.Float64, strict=False)
    if numbers.null_count() == text.null_count():
        return numbers
    groups = f"[{group}{_OTHER_GROUP_MARKS}]"
    # Pairs of digits are the Indian way to group; brackets are the accountant's minus.
    whole = rf"[1-9]\d{{0,2}}({groups}\d{{3}})+|[1-9]\d?({groups}\d\d)+{groups}\d{{3}}|\d+"
    text = text.str.replace(r"^\((\d.*)\)$|^(\d.*)-$", "-$1$2")
    is_number = text.str.contains(rf"^[-+]?({whole})([{mark}]\d*)?$").fill_null(False)
    digits = text.str.replace_all(groups, "").str.replace(mark, ".", literal=True)
    return digits.cast(pl.Float64, strict=False).zip_with(is_number, numbers)


def is_number(text: pl.Series) -> pl.Series:
    """Whether each cell is a number under either decimal mark."""
    found = parse_numbers(text, "point").is_not_null()
    if (found | text.is_null()).all():
        return found
    return found | parse_numbers(text, "comma").is_not_null()


def find_decimal_mark(cells: pl.Series) -> DecimalMark | None:
    """Let the cells that are numbers under only one of the marks decide."""
    cells = cells.filter(cells.str.contains(r"^[^\p{L}]*[.,]\d"))
    if cells.is_empty():
        return None
    cells = cells.str.replace_all(r" ?[\p{Sc}%] ?", "")
    lead = parse_numbers(cells, "point").count() - parse_numbers(cells, "comma").count()
    return None if lead == 0 else "point" if lead > 0 else "comma"


def two_readings(cells: pl.Series) -> pl.Series:
    """The cells that are one number under one mark and another under the other."""
    return cells.filter(parse_numbers(cells, "point") != parse_numbers(cells, "comma"))


def refuse_two_readings(cells: pl.Series) -> None:
    if len(doubtful := two_readings(cells)):
        raise InputError(
            f"{quoted(doubtful[0])} may hold a decimal mark or a thousands mark. "
            "Pass --decimal point or --decimal comma."
        )


def read_numbers(text: pl.Series, usual: DecimalMark | None) -> tuple[pl.Series, DecimalMark]:
    """Parse by the file's `usual` mark, unless the column itself shows the other one."""
    mark = usual or "point"
    numbers = parse_numbers(text, mark)
    is_complete = numbers.null_count() == text.null_count()
    if is_complete and (usual or not text.str.contains(",", literal=True).any()):
        return numbers, mark
    other: DecimalMark = "comma" if mark == "point" else "point"
    rival = parse_numbers(text, other)
    if is_complete and rival.null_count() == text.null_count():
        refuse_two_readings(text)
    if rival.count() > numbers.count() and (not usual or rival.count() == text.count()):
        return rival, other
    return numbers, mark


def find_unit(text: pl.Series) -> str | None:
    """The one currency sign, percent sign or unit that most cells carry."""
    found = text.str.extract(_UNIT, 1).fill_null(text.str.extract(_UNIT, 2)).drop_nulls()
    if 2 * len(found) <= text.count() or found.n_unique() > 1:
        return None
    return str(found[0]).strip()


def strip_unit(text: pl.Series, unit: str) -> pl.Series:
    sign = re.escape(unit)
    return text.str.replace(rf"^([-+(]?){sign} ?", "$1").str.replace(rf" ?{sign}(\)?)$", "$1")
