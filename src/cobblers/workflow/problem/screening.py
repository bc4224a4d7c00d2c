"""Find the columns that a model should not learn from."""

import math
import re
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import chdtrc

from cobblers.base.errors import InputError, quoted
from cobblers.selection.copies import DISTINCT_SHARE, is_serial
from cobblers.tables.values.numbers import holds_whole_numbers
from cobblers.workflow.problem.leaks import FEWEST_ROWS_TO_TEST, as_codes, is_sorted

# These match a name's words, in lower case and joined by spaces.
_ID_NAME = re.compile(
    r"\b(id|uuid|guid)$|^id\b|编号|序号|^(#|no|nr|index|idx|row|key|serial|unnamed 0.*)$"
    r"|^(s|sl|sr|serial|row|record|case|customer|account|order|invoice) ?(no|nr|num|number)$"
    r"|^(row ?(id|index|names?)|index level \d+)$"
)
_COUNTER_NAME = re.compile(
    r"^([ijkn]|ix|ind|(col|column|field|unnamed|v|var|x) ?\d+|\d*|unnamed)$"
    r"|\b(num|number|no|nr|idx|row|serial|seq|sequence|counter|line|obs|observation|record|entry"
    r"|item|case|sample|subject|patient|participant|respondent)$|#"
)
# What pandas and readr call the row names of a file that they read, or a frame's former index.
_SAVED_INDEX_NAME = re.compile(r"Unnamed: 0(\.\d+)*|\.\.\.1|level_0|index")
_TIME_OR_RANK_NAME = re.compile(
    r"\b(year|yr|quarter|month|week|day|date|hour|minute|second|time|period|age|rank|ranking)s?\b"
    r"|年|月|日|排名"
)
_COMPACT_DATE = r"^(1[89]|20)\d\d((0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])?([01]\d|2[0-3])?)?$"
_FEWEST_ROWS_OF_A_LEVEL = 5
_SIGNIFICANCE = 0.001


def reason_to_drop(column: pl.Series, y: NDArray[Any], classify: bool) -> str | None:
    """Why the column can teach nothing about new rows, if that is so."""
    present = column.drop_nulls()
    n_values, n_present = present.n_unique(), len(present)
    if n_values == 0:
        return "empty"
    if n_values == 1:  # if some cells are empty, being empty may predict the label
        return "constant" if n_present == len(column) else None
    is_text = column.dtype == pl.String
    if _SAVED_INDEX_NAME.fullmatch(column.name) and not is_text and can_name_rows(present):
        return "identifier"
    if n_values < DISTINCT_SHARE * n_present or not (is_text or holds_whole_numbers(present)):
        return None
    if is_named_like_an_id(column.name):
        return "identifier"
    if len(column) < FEWEST_ROWS_TO_TEST:
        return None
    if is_text:
        return None if _repeats_predict_label(column, y, classify) else "identifier"
    return "identifier" if _merely_numbers_rows(column, y, classify) else None


def is_named_like_an_id(name: str) -> bool:
    return name != "NO" and _ID_NAME.search(_words(name)) is not None  # NO is nitric oxide


def can_name_rows(column: pl.Series) -> bool:
    """Whether a frame's saved index is mere row names, rather than dates or measurements."""
    return column.dtype == pl.String or (holds_whole_numbers(column) and not _holds_dates(column))


def has_r_row_names(first: pl.Series, names: list[str]) -> bool:
    """Whether the first column is what R calls X on reading row names back, and no coordinate."""
    is_named_so = first.name == "X" and "Y" not in names
    return is_named_so and first.dtype.is_numeric() and is_serial(first.to_numpy())


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[^\w#]+|_+", " ", name).strip().lower()


def _holds_dates(column: pl.Series) -> bool:
    """Whether whole numbers read as 2020, 202001, 20200131 or 2020013123 throughout."""
    digits = column.cast(pl.Int64, strict=False).cast(pl.String)
    return digits.str.contains(_COMPACT_DATE).all()


def _merely_numbers_rows(column: pl.Series, y: NDArray[Any], classify: bool) -> bool:
    """Whether whole numbers count along the rows, perhaps with gaps, and measure nothing."""
    values = column.cast(pl.Float64).to_numpy()
    steps = np.diff(values) * np.sign(values[-1] - values[0])
    if steps.min() != 1 or not is_serial(values):
        return False
    if _TIME_OR_RANK_NAME.search(_words(column.name)) or _holds_dates(column):
        return False
    if _COUNTER_NAME.search(_words(column.name)):
        return True
    # In a file that was sorted by the label, any counter predicts it.
    if is_sorted(y) if classify else (np.diff(y) >= 0).all() or (np.diff(y) <= 0).all():
        return True
    stretches = np.arange(len(y)) // math.isqrt(2 * len(y))
    return not levels_predict_label(stretches, y, classify)


def _repeats_predict_label(text: pl.Series, y: NDArray[Any], classify: bool) -> bool:
    """Whether the label depends on the values that do recur, a missing one included."""
    value = pl.col("value")
    is_common = pl.len().over(value) >= _FEWEST_ROWS_OF_A_LEVEL
    level = pl.when(is_common).then(value.rank("dense").fill_null(0) + 1).otherwise(0)
    levels = text.to_frame("value").select(level).to_series()
    return levels.n_unique() > 1 and levels_predict_label(levels.to_numpy(), y, classify)


def levels_predict_label(levels: NDArray[Any], y: NDArray[Any], classify: bool) -> bool:
    """Pearson's test of independence, with a numeric target cut at its quartiles."""
    labels = y if classify else np.searchsorted(np.quantile(y, [0.25, 0.5, 0.75]), y)
    rows, columns = as_codes(levels), as_codes(labels)
    observed = np.zeros((rows.max() + 1, columns.max() + 1))
    np.add.at(observed, (rows, columns), 1)
    expected = np.outer(observed.sum(axis=1), observed.sum(axis=0)) / len(y)
    chi_squared = ((observed - expected) ** 2 / expected).sum()
    return bool(chdtrc(rows.max() * columns.max(), chi_squared) < _SIGNIFICANCE)


def columns_to_drop(
    columns: dict[str, pl.Series],
    roles: dict[str, str],
    kept: set[str],
    row_names: str | None,
    y: NDArray[Any],
    classify: bool,
) -> dict[str, str]:
    """The columns that are not to be features, each with its reason."""
    if both := sorted(name for name in kept if roles.get(name) == "ignored"):
        raise InputError(f"The column {quoted(both[0])} cannot be both ignored and kept.")
    dropped = {
        name: "as asked" if role == "ignored" else f"gives the {role}"
        for name, role in roles.items()
        if role != "label" and name not in kept
    }
    offered = [name for name in columns if name not in dropped and roles.get(name) != "label"]
    if len(offered) > 1 and has_r_row_names(first := next(iter(columns.values())), list(columns)):
        row_names = first.name
    if row_names and not can_name_rows(columns[row_names]):
        row_names = None
    useless = {
        name: reason
        for name in offered
        if name not in kept
        and (
            reason := "row names"
            if name == row_names
            else reason_to_drop(columns[name], y, classify)
        )
    }
    if len(useless) == len(offered):
        # A counter such as x = 0, 1, 2... is kept if no other feature would be left.
        useless = {
            name: why
            for name, why in useless.items()
            if why != "identifier" or columns[name].dtype == pl.String
        }
    if len(useless) == len(offered):
        reasons = ", ".join(sorted({*useless.values()})).replace("identifier", "identifiers")
        others = f": the others are {reasons}" if reasons else " besides the label"
        raise InputError(f"The table has no column to learn from{others}.")
    reasons_by_name = dropped | useless
    return {name: reasons_by_name[name] for name in columns if name in reasons_by_name}


def ids_of_copies(
    features: pl.DataFrame, kept: set[str], copies: NDArray[Any], y: NDArray[Any], classify: bool
) -> dict[str, str]:
    """The identifiers that repeat only because their rows do, each with its reason."""
    originals = np.unique(copies, return_index=True)[1]
    reasons = {
        column.name: reason
        for column in features[originals]
        if column.name not in kept
        and (reason := reason_to_drop(column, y[originals], classify))
        and reason == "identifier"
    }
    return reasons if len(reasons) < features.width else {}
