"""Part a table into features and class labels, and check that it can be learned from."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cobblers.workflow.errors import InputError, quoted
from cobblers.workflow.header import find_column
from cobblers.workflow.table import Table

MAX_CLASSES = 100
MAX_NUMERIC_CLASSES = 20  # more whole numbers than this are likelier counts than codes


@dataclass(frozen=True)
class Problem:
    """A classification problem. `labels` holds each row's position in `classes`."""

    features: pl.DataFrame
    labels: NDArray[np.intp]
    classes: list[str]
    target: str
    notes: list[str]


def pose_problem(table: Table, target: str | None = None) -> Problem:
    """Take the column `target`, by default the last, as the label of the other columns."""
    names = table.frame.columns
    target = names[-1] if target is None else find_column(names, target)
    notes = list(table.notes)

    is_labelled = table.frame[:, names.index(target)].is_not_null()
    columns = {column.name: column for column in table.frame.filter(is_labelled)}
    label_column = columns.pop(target)
    if unlabelled := table.frame.height - len(label_column):
        notes.append(f"Left out for having no label: {unlabelled:,} of {len(is_labelled):,} rows.")
    if table.row_name_column in columns:
        del columns[table.row_name_column]
        notes.append("Left out the first column: it has no heading and only names the rows.")
    if not columns:
        raise InputError(f"The table has no column to learn from besides {quoted(target)}.")

    levels = label_column.unique().sort()
    _check_classes(levels)
    labels = (label_column.rank("dense") - 1).to_numpy().astype(np.intp)
    if np.count_nonzero(np.bincount(labels) > 1) < 2:
        raise InputError(
            f"The label {quoted(target)} needs at least two classes with two rows each. "
            "Choose another column with --target."
        )
    classes = [level if isinstance(level, str) else str(int(level)) for level in levels]
    return Problem(pl.DataFrame(columns), labels, classes, target, notes)


def _check_classes(levels: pl.Series) -> None:
    name = quoted(levels.name)
    if levels.dtype.is_numeric() and (
        len(levels) > MAX_NUMERIC_CLASSES or (levels != levels.floor()).any()
    ):
        raise InputError(
            f"The label {name} looks continuous ({len(levels):,} different numbers), "
            "and this command predicts classes.\n"
            f"Choose another column with --target, or pass --categorical {name} for classes."
        )
    if len(levels) > MAX_CLASSES:
        raise InputError(
            f"The label {name} has {len(levels):,} classes, and the limit is {MAX_CLASSES}. "
            "Choose another column with --target."
        )
