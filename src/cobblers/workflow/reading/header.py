"""Decide whether a table's first row holds names, and name the columns."""

import re

import polars as pl

from cobblers.workflow.errors import InputError, listed, quoted
from cobblers.workflow.reading.values import blank_missing, is_number

_SAMPLE_ROWS = 1000
_POLARS_PATTERN = re.compile(r"\*|\^.*\$", re.DOTALL)  # would select columns, not name one


def detect_header(cells: pl.DataFrame) -> bool:
    """Ask each column whether its first cell is unlike the rest, and refuse to break a tie."""
    votes = {_starts_with_name(text) for text in blank_missing(cells.head(_SAMPLE_ROWS))}
    first_row = cells.row(0)
    # pandas writes 0, 1, 2, ... over columns that have no names.
    if cells.width > 2 and first_row == tuple(map(str, range(cells.width))):
        votes.add(True)
    if (True in votes) == (False in votes):
        raise InputError(
            f"Cannot tell whether the first row, {quoted(', '.join(first_row))}, holds names or "
            "data. Pass --header or --no-header."
        )
    return True in votes


def _starts_with_name(text: pl.Series) -> bool | None:
    """None where the column gives no evidence."""
    below = text[1:].drop_nulls()
    if text[0] is None or below.is_empty():
        return None
    if 2 * is_number(below).sum() > len(below):
        return not is_number(text[:1])[0]
    if (below == text[0]).any():
        return False
    return True if below.is_duplicated().all() else None


def name_columns(header: tuple[str, ...]) -> list[str]:
    """Name blank columns by position, and tell repeated names apart."""
    names: dict[str, None] = {}
    for position, cell in enumerate(header, start=1):
        name = cell or f"column {position}"
        while name in names or _POLARS_PATTERN.fullmatch(name):
            name = f"{name} ({position})"
        names[name] = None
    return list(names)


def find_column(names: list[str], wanted: str) -> str:
    """Resolve a name, a position counted from 1, or a name in another letter case."""
    if wanted in names:
        return wanted
    if wanted.isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    alike = [name for name in names if name.casefold() == wanted.strip().casefold()]
    if len(alike) == 1:
        return alike[0]
    raise InputError(
        f"There is no column {quoted(wanted)}. Give a position from 1 to {len(names)} or a name:\n"
        + listed(names)
    )
