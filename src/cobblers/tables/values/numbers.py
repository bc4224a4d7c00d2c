"""Read numbers as people write them: either decimal mark, grouped thousands, a sign or a unit."""

import re
from typing import cast

import polars as pl

from cobblers.tables.options import DecimalMark
from cobblers.tables.values.cells import rewrite

LARGEST_EXACT = 2.0**53
LIKE_A_QUANTITY = r"^[-+(<>~]?\p{Sc}? ?[-+]?\d[\d.,' ]*(\p{Sc}|%|\)|°?\p{L}{1,3}| \p{L}+)?$"
ZERO_PADDED = r"^0[0-9]{3,}$"

_MARKS = {"point": (".", ","), "comma": (",", ".")}  # the decimal mark, and the one that groups
_OTHER_GROUP_MARKS = "' \N{RIGHT SINGLE QUOTATION MARK}"
_CURRENCY = r"(?:R|US)?\p{Sc}|(?:USD|EUR|GBP|CHF|CNY|JPY|INR|元)|Rs\.?"
# One letter straight after a number is more often part of a code, such as 12B.
_UNIT_NAME = (
    r"%|°[CF]?| \p{L}|\p{Han}|\p{L}{2}[\p{L}/]{0,10}[23]?\.?| ?\p{L}(?:/\p{L}{1,5}|[23])"
    r"|(?i:sq|cu|fl)\.? ?\p{L}{1,6}\.?"
)
_UNIT = rf"^[-+(]?({_CURRENCY}) *(?:[-+(]?[\d.]|-$)|^[^\p{{L}}]*\d ?({_CURRENCY}|{_UNIT_NAME})\)?$"
_PLURAL = r"^([A-Za-z]{2,}?)s?$"  # 1 year and 2 years have one unit, but m and ms are two
# 1,200K is left alone, because its comma could be either mark.
_MAGNITUDES = {
    rf"^([^,]*\d(?:,\d\d?)?){letter}$": f"${{1}}e+{power}"
    for letter, power in {"[Kk]": 3, "M": 6, "B": 9}.items()
}
_MOST_CODES = 20


def parse_numbers(text: pl.Series, decimal: DecimalMark) -> pl.Series:
    """The number in each cell, or null. Thousands may be grouped by the other mark or a space."""
    mark, group = _MARKS[decimal]
    plain = text
    if decimal == "comma":
        plain = text.str.replace(".", "?", literal=True).str.replace(",", ".", literal=True)
    numbers = plain.cast(pl.Float64, strict=False)
    if numbers.null_count() == text.null_count():
        return numbers
    # Pairs of digits are the Indian way to group; brackets are the accountant's minus.
    whole = "|".join(
        rf"[1-9]\d{{0,2}}([{marks}]\d{{3}})+|[1-9]\d?([{marks}]\d\d)+[{marks}]\d{{3}}"
        for marks in (group, _OTHER_GROUP_MARKS)
    )
    text = text.str.replace(r"^\((\d.*)\)$|^(\d.*)-$", "-$1$2")
    is_number = text.str.contains(rf"^[-+]?({whole}|\d+)([{mark}]\d*)?$").fill_null(False)
    digits = text.str.replace_all(f"[{group}{_OTHER_GROUP_MARKS}]", "")
    digits = digits.str.replace(mark, ".", literal=True)
    return digits.cast(pl.Float64, strict=False).zip_with(is_number, numbers)


def parse_either(text: pl.Series, usual: DecimalMark) -> pl.Series:
    """Parse by the usual mark, and by the other one where only that gives a number."""
    numbers = parse_numbers(text, usual)
    if numbers.null_count() == text.null_count():
        return numbers
    return numbers.fill_null(parse_numbers(text, "comma" if usual == "point" else "point"))


def is_number(text: pl.Series) -> pl.Series:
    """Whether each cell is a number under either decimal mark."""
    return parse_either(text, "point").is_not_null()


def find_decimal_mark(cells: pl.Series) -> DecimalMark | None:
    """Let the cells that are numbers under only one of the marks decide."""
    cells = cells.filter(cells.str.contains(r"^[^\p{L}]*[.,]\d"))
    if cells.is_empty():
        return None
    cells = cells.str.replace_all(r" ?[\p{Sc}%] ?", "")
    lead = parse_numbers(cells, "point").count() - parse_numbers(cells, "comma").count()
    return None if lead == 0 else "point" if lead > 0 else "comma"


def find_unit(text: pl.Series) -> str | None:
    """The one currency sign, percent sign or unit that most cells carry."""
    found = text.str.extract(_UNIT, 1).fill_null(text.str.extract(_UNIT, 2))
    found = found.drop_nulls().str.strip_chars()
    n_units = found.str.replace(_PLURAL, "$1").n_unique()
    return None if 2 * len(found) <= text.count() or n_units > 1 else str(found.max())


def strip_unit(text: pl.Series, unit: str | None) -> pl.Series:
    if unit is None:
        return text
    sign = re.escape(unit)
    if re.match(_PLURAL, unit):
        sign = f"{unit.removesuffix('s')}s?"
    bare = text.str.replace(rf"^([-+(]?){sign} *", "$1").str.replace(rf" ?{sign}(\)?)$", "$1")
    # Excel's accounting format writes zero as a dash beside the currency sign.
    if (is_dash := bare == "-").any() and pl.Series([unit]).str.contains(f"^(?:{_CURRENCY})$")[0]:
        return bare.set((is_dash & (text != "-")).fill_null(False), "0")
    return bare


def is_abbreviated(text: pl.Series) -> bool:
    """Whether K, M and B stand for magnitudes, as in 25.67K, and not for codes such as 4K."""
    cells = text.filter(text.str.contains(r"^[-+]?\p{Sc}?[\d.,]+[KkMB]$"))
    thousands = cells.filter(cells.str.contains("[Kk]"))
    return cells.str.contains("[.,]").any() or thousands.n_unique() > _MOST_CODES


def expand_magnitudes(text: pl.Series) -> pl.Series:
    return rewrite(text, _MAGNITUDES)


def span_of(numbers: pl.Series) -> tuple[float, ...]:
    """The least and the greatest number, or nothing if all are missing."""
    extremes = cast(list[float | None], [numbers.min(), numbers.max()])
    return tuple(float(value) for value in extremes if value is not None)


def has_fractions(column: pl.Series) -> bool:
    if not column.dtype.is_float():
        return False
    # Most such columns show one in their first row.
    return bool(len(column) and (column[0] or 0) % 1 > 0) or (column != column.floor()).any()


def holds_whole_numbers(column: pl.Series) -> bool:
    return column.dtype.is_numeric() and not has_fractions(column)


def may_be_rounded(numbers: pl.Series) -> bool:
    """Whether floats that were parsed from text may have lost digits, or are infinite."""
    return any(abs(value) >= LARGEST_EXACT for value in span_of(numbers))
