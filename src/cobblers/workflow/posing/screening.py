"""Find the columns that a model should not learn from."""

import re

import numpy as np
import polars as pl

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uuid|guid)$|^(id[\W_]|(no|nr|index|idx|row|key)\.?$))|[a-z](Id|ID)$|编号|序号"
)
_YEAR_NAME = re.compile(r"(?i:(^|[\W_])(year|yr)$)|年份?$")
_FEWEST_ROWS_TO_TELL = 20
_DISTINCT_SHARE = 0.9  # text that repeats less than this is a name, or free text
# Whole numbers that are measured collide. Where this many pairs should have, they were assigned.
_EXPECTED_COLLISIONS = 9


def reason_to_drop(column: pl.Series) -> str | None:
    """Why the column can teach nothing about new rows, if that is so."""
    present = column.drop_nulls()
    n_values, n_present = present.n_unique(), len(present)
    if n_values == 0:
        return "empty"
    if n_values == 1:  # where some cells are empty, that itself may tell
        return "constant" if n_present == len(column) else None
    is_text, is_varied = column.dtype == pl.String, n_values >= _DISTINCT_SHARE * n_present
    if not is_varied or not (is_text or _holds_whole_numbers(present)):
        return None
    if is_named_like_an_id(column.name):
        return "identifier"
    if n_present < _FEWEST_ROWS_TO_TELL:
        return None
    if is_text:
        return "identifier or free text"
    if _YEAR_NAME.search(column.name):  # a table of one row a year
        return None
    span = float(np.ptp(present.to_numpy())) + 1
    is_assigned = n_values == n_present and n_present**2 / (2 * span) >= _EXPECTED_COLLISIONS
    return "identifier" if is_assigned else None


def is_named_like_an_id(name: str) -> bool:
    return _ID_NAME.search(name) is not None


def _holds_whole_numbers(column: pl.Series) -> bool:
    return column.dtype.is_numeric() and bool((column == column.floor()).all())
