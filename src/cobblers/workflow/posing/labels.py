"""Choose the label, tell classes from quantities, and check that there is something to learn."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cobblers.base.errors import InputError, quoted

MAX_CLASSES = 200
FEWEST_ROWS = 4

_LABEL_NAMES = ("target", "label")
_OTHER_TARGET = "Choose another column with --target."


def default_target(names: list[str]) -> str:
    """The one column that is called target or label, or else the last."""
    called_so = [name for name in names if name.lower() in _LABEL_NAMES]
    return called_so[0] if len(called_so) == 1 else names[-1]


def as_labels(label: pl.Series, classify: bool) -> NDArray[Any]:
    """Amounts are floats. Classes are whole numbers where they can be, and else text."""
    if not classify:
        return label.cast(pl.Float64).to_numpy()
    if label.dtype.is_numeric() and ((label == label.floor()) & (label.abs() < 2.0**63)).all():
        return label.cast(pl.Int64).to_numpy()
    text = label.cast(pl.String)
    if label.dtype.is_float():
        text = text.str.strip_suffix(".0")
    return text.to_numpy().astype(str)


def check_label(label: pl.Series, classify: bool) -> None:
    name, n_values = quoted(label.name), label.n_unique()
    if len(label) < FEWEST_ROWS:
        raise InputError(
            f"Only {len(label)} rows have a value of {name}, and at least {FEWEST_ROWS} must."
        )
    if n_values == 1:
        raise InputError(f"The label {name} is the same in every row. {_OTHER_TARGET}")
    if classify and n_values > MAX_CLASSES:
        raise InputError(
            f"The label {name} has {n_values:,} classes, and the limit is {MAX_CLASSES}.\n"
            + _OTHER_TARGET
        )
    if classify and np.count_nonzero(label.unique_counts().to_numpy() > 1) < 2:
        raise InputError(
            f"The label {name} needs at least two classes with two rows each. {_OTHER_TARGET}"
        )
