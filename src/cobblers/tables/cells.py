"""Clean cells of text, and spell the levels of a category in one way."""

from collections.abc import Sequence
from string import ascii_letters, digits

import polars as pl

MISSING = ["", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>", "\\N"]
# A workbook's failed formulas have no value, so neither have they once it is saved as text.
MISSING += ["#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"]
# These could be the name of a category, but not a number or a date.
_MISSING_VALUE = r"^(?i:na|n/a|n\.a\.|[-+]?nan|nat|null|\.)$"

_BLANKS = " \t\r\n\x1a\xa0\u2009\u200b\u202f\u3000\ufeff"
_FULL_WIDTH_SHIFT = 0xFEE0
# Full-width punctuation is how Chinese is written, so it stays.
_NARROWED = {"\xa0": " "} | {chr(ord(c) + _FULL_WIDTH_SHIFT): c for c in ascii_letters + digits}
_EXCEL_TEXT = r'^="(.*)"$'
_DECIMAL_CODE = r"^[-+]?[0-9]*\.[0-9]+$|^[-+]?[0-9]+\.$|^[-+]?[0-9](\.[0-9]+)?[eE][-+][0-9]+$"
_STRAIGHTENED = {"\N{RIGHT SINGLE QUOTATION MARK}": "'", "\N{EN DASH}": "-", " ": ""}


def blank_where(values: pl.Series, is_missing: pl.Series) -> pl.Series:
    return values.set(is_missing.fill_null(False), None) if is_missing.any() else values


def is_ascii(text: pl.Series) -> bool:
    return bool(text.str.len_bytes().sum() == text.str.len_chars().sum())


def tidy(text: pl.Series, missing: Sequence[str] = ()) -> pl.Series:
    """Trim the cells, and turn each spelling of "no value" into null."""
    text = text.str.strip_chars(_BLANKS)
    if not is_ascii(text):
        text = text.str.normalize("NFC").str.replace_many(_NARROWED)
    if text.str.starts_with('="').any():
        text = text.str.replace(_EXCEL_TEXT, "$1")
    return blank_where(text, text.is_in([*MISSING, *(word.strip() for word in missing)]))


def as_values(text: pl.Series) -> pl.Series:
    """Prepare tidy cells to be read as numbers or dates."""
    if not is_ascii(text):
        text = text.str.normalize("NFKC").str.replace("[\N{MINUS SIGN}\N{EN DASH}]", "-")
    return blank_where(text, text.str.contains(_MISSING_VALUE))


def spell_levels(text: pl.Series, *, decimal_comma: bool = False) -> pl.Series:
    """One spelling for each number and truth value. A cell's neighbours make no difference."""
    if not text.str.contains(r"^[-+.0-9]|^(?i:true|false)$|[\r\n]").any():
        return text
    if decimal_comma:
        text = text.str.replace(r"^([-+]?[0-9]+),([0-9]+)$", "$1.$2")
    shortest = text.cast(pl.Float64, strict=False).cast(pl.String).str.strip_suffix(".0")
    text = shortest.zip_with(text.str.contains(_DECIMAL_CODE).fill_null(False), text)
    # Whole numbers stay text throughout, since a long code would not survive as a float.
    text = text.str.replace(r"^(?:\+|(-))?0*([0-9]+)$", "$1$2").str.replace("^-0$", "0")
    text = text.str.replace("^(?i:true)$", "true").str.replace("^(?i:false)$", "false")
    return text.str.replace_all("\r\n?", "\n")


def rival_spellings(levels: pl.Series) -> list[str]:
    """Two levels that differ only in letter case, spacing, a final period or punctuation."""
    keys = levels.str.normalize("NFKC").str.to_lowercase().str.strip_chars_end(".")
    keys = keys.str.replace_many(_STRAIGHTENED)
    shared = keys.filter(keys.is_duplicated())
    return levels.filter(keys == shared.min()).sort().head(2).to_list() if len(shared) else []
