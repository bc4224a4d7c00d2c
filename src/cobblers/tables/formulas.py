"""Keep a spreadsheet from running a cell of a CSV file, in a way that the reader can undo."""

import polars as pl

# A spreadsheet also starts a formula at a sign or an @, but that can run nothing without a call,
# f(), a link to a program, cmd|..., or a reference to another file. East Asian editions accept
# the full-width characters too.
_FORMULA = (
    r"(?s)\s*(?:[=\uff1d]."
    r"|[-+@\uff0d\uff0b\uff20].*(?:[(|!\[\uff08\uff5c\uff01]|'#))"
)


def escape_formulas(cells: pl.Series) -> pl.Series:
    """Put an apostrophe before each formula, and one more before what looks escaped already."""
    return cells.str.replace(f"^('*{_FORMULA})", "'${1}")


def unescape_formulas(cells: pl.Series) -> pl.Series:
    """The inverse of `escape_formulas`."""
    if not cells.str.starts_with("'").any():
        return cells
    return cells.str.replace(f"^'('*{_FORMULA})", "${1}")
