"""Choose the label, and check that there is something to learn."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cobblers.base.errors import InputError, quoted
from cobblers.tables import Reading, Table
from cobblers.tables.levels import level_values

MAX_CLASSES = 200
FEWEST_ROWS = 4

_LABEL_NAMES = ("target", "label")
_OTHER_TARGET = "Choose another column with --target."


def default_target(names: list[str]) -> str:
    """The one column that is called target or label, a first one called class, or else the last."""
    called_so = [name for name in names if name.lower() in _LABEL_NAMES]
    if len(called_so) == 1:
        return called_so[0]
    # Unless it comes first, a column called class is often a feature, such as a ticket's class.
    return names[0] if names[0].lower() == "class" else names[-1]


def merged_classes(reading: Reading) -> list[str]:
    """A note if the file writes one class in two ways."""
    pairs = [(level, cell) for cell, level in reading.spellings.items() if cell.strip() != level]
    return [f"The labels {' and '.join(map(quoted, pair))} are one class." for pair in pairs[:1]]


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


def with_exact_label(table: Table, name: str, is_asked_for: bool) -> Table:
    """Read words such as N/A as classes, if asked to or if only one class would be left."""
    label = table.frame.get_column(name)
    if not (is_asked_for and label.dtype == pl.String) and label.drop_nulls().n_unique() != 1:
        return table
    classes, reading = table.as_categories(name, is_exact=True)
    layout = table.layout.with_readings({name: reading})
    return replace(table, frame=table.frame.with_columns(classes), layout=layout)


def label_array(label: pl.Series, reading: Reading) -> NDArray[Any]:
    """The label as estimators take it: classes in the user's type, or else floats."""
    return level_values(label, reading) if reading.levels else label.cast(pl.Float64).to_numpy()


def sorted_classes(label: pl.Series, reading: Reading) -> NDArray[Any]:
    return np.sort(level_values(label.unique(), reading))
