"""Clean cells of text, and tell which of them hold no value."""

from collections.abc import Mapping, Sequence
from string import ascii_letters, digits

import polars as pl

SAMPLE_CELLS = 2000

MISSING = ["", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "\\N"]
# A workbook's failed formulas have no value, so neither have they once it is saved as text.
MISSING += ["#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"]
# These could be the name of a category, but not a number or a date.
_MISSING_VALUE = r"^(?i:na|n/a|n\.a\.|[-+]?nan|nat|null|none|\.)$"

_BLANKS = " \t\r\n\x1a\xa0\u2009\u200b\u202f\u3000\ufeff"
_FULL_WIDTH_SHIFT = 0xFEE0
# Full-width punctuation is how Chinese is written, so it stays.
_NARROWED = {"\xa0": " "} | {chr(ord(c) + _FULL_WIDTH_SHIFT): c for c in ascii_letters + digits}
_EXCEL_TEXT = r'^="(.*)"$'


def blank_where(values: pl.Series, is_missing: pl.Series) -> pl.Series:
    return values.set(is_missing.fill_null(False), None) if is_missing.any() else values


def is_ascii(text: pl.Series) -> bool:
    return bool(text.str.len_bytes().sum() == text.str.len_chars().sum())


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


def as_given(column: pl.Series) -> pl.Series:
    """A column to be copied to the output, such as ids: in its own type if any file can hold it."""
    dtype = column.dtype
    is_plain = dtype.is_numeric() or dtype in (pl.Boolean, pl.Date, pl.Datetime, pl.Time)
    return column if is_plain else verbatim(column)


def trim(text: pl.Series) -> pl.Series:
    """Remove what a file puts around a cell: padding, and Excel's way to mark text."""
    text = text.str.strip_chars(_BLANKS)
    return text.str.replace(_EXCEL_TEXT, "$1") if text.str.starts_with('="').any() else text


def normalise(text: pl.Series) -> pl.Series:
    """One spelling for characters that Unicode can write in several ways."""
    return text if is_ascii(text) else text.str.normalize("NFC").str.replace_many(_NARROWED)


def tidy(text: pl.Series, missing: Sequence[str] = ()) -> pl.Series:
    """Trim the cells, and turn each spelling of "no value" into null."""
    text = normalise(trim(text))
    return blank_where(text, text.is_in([*MISSING, *(word.strip() for word in missing)]))


def as_values(text: pl.Series) -> pl.Series:
    """Prepare tidy cells to be read as numbers or dates."""
    if not is_ascii(text):
        text = text.str.normalize("NFKC").str.replace("[\N{MINUS SIGN}\N{EN DASH}]", "-")
    return blank_where(text, text.str.contains(_MISSING_VALUE))


def rewrite(text: pl.Series, rules: Mapping[str, str]) -> pl.Series:
    """Replace each pattern in turn. A column that has none of them is searched only once."""
    if text.str.contains("|".join(rules)).any():
        for pattern, replacement in rules.items():
            text = text.str.replace(pattern, replacement)
    return text


def spread_sample(column: pl.Series) -> pl.Series:
    """Enough of the present cells, from all over the column, to tell what it holds."""
    present = column.drop_nulls()
    return present.gather_every(len(present) // SAMPLE_CELLS + 1)
