"""Find the true labels, in a file of their own or beside the predictions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cobblers.base.errors import InputError, listed, quoted
from cobblers.tables import Reading
from cobblers.tables.values.numbers import LARGEST_EXACT
from cobblers.workflow.blend_files.files import File, count_ids

_LABEL_NAMES = ("target", "label", "truth", "actual", "y", "y_true")
MOST_CLASSES = 1000


def find_target(target: str | None, truth: File | None, predictions: Sequence[File]) -> str:
    """The name of the labels' column."""
    if target is not None:
        holders = [truth] if truth else predictions
        if found := next(filter(None, (file.column(target) for file in holders)), None):
            return found
        header = holders[0].table.frame.columns
        raise InputError(f"{holders[0]} has no column {quoted(target)}, only {listed(header)}.")
    names = (truth or predictions[0]).frame.columns
    usual = [name for name in names if name.casefold() in _LABEL_NAMES]
    if truth is None:
        if len(usual) == 1 and len(names) > 1:
            return usual[0]
        raise InputError(
            "The labels are needed. Pass --truth FILE, or name their column with --target."
        )
    shared = [name for name in names if any(file.column(name) for file in predictions)]
    for candidates in names, shared, usual:
        if len(candidates) == 1:
            return candidates[0]
    raise InputError(f"Name the labels' column in {truth} with --target: {listed(names)}.")


def label_column(file: File, target: str) -> str | None:
    """A lone column with the labels' name holds predictions, as in a submission."""
    return file.column(target) if file.frame.width > 1 else None


def spell_classes(
    files: list[File], predicted: Sequence[File], holder: File, name: str, task: str | None
) -> tuple[list[File], Reading]:
    """How the labels are written, and the files with that spelling wherever the labels are text.

    Numbers stay numbers for now, since only the members' predictions show if they are classes.
    """
    column = holder.frame[name].drop_nulls()
    if task == "regression" or column.n_unique() > MOST_CLASSES:
        return files, Reading()
    _, reading = holder.table.as_categories(name)
    loses_classes = task == "classification" and column.n_unique() < len(reading.levels)
    if column.dtype.is_numeric() and not loses_classes:
        is_named = (_names_classes(file, name, reading) for file in predicted)
        if reading.numeric_codes or not any(is_named):
            return files, reading
    return [file.with_classes(reading) for file in files], reading


def _names_classes(file: File, target: str, reading: Reading) -> bool:
    """Whether labels such as 2WD and 4WD, which read as numbers, are predicted as they are."""
    members, header = file.without(label_column(file, target)), file.table.frame.columns
    return all(any(level in name for name in header) for level in reading.levels) or any(
        column.dtype == pl.String and column.is_in(reading.levels).all()
        for column in members.with_classes(reading).frame
    )


def read_labels(target: str, truth: File | None, oof: Sequence[File]) -> NDArray[Any]:
    """The labels of files whose rows are in one order. All that have labels must agree."""
    found = [(truth, target)] if truth else []
    found += [(file, name) for file in oof if (name := label_column(file, target))]
    if not found:
        raise InputError(
            f"No out-of-fold file has both predictions and the labels {quoted(target)}. "
            "Pass the labels with --truth FILE."
        )
    for file, name in found:
        file.check_filled([name])
    (first, name), *others = found
    labels = as_array(first.frame[name])
    for file, name in others:
        if (differs := _differ(labels, as_array(file.frame[name]))).any():
            raise InputError(
                f"The labels {quoted(name)} of {file} and {first} differ for "
                f"{count_ids(file.ids.filter(differs))}.\n"
                "If that column holds the predictions, name the file's others with --ignore."
            )
    return labels


def as_array(column: pl.Series) -> NDArray[Any]:
    """Text, integers where all numbers are whole, or else floats."""
    if not column.dtype.is_numeric():
        return column.cast(pl.String).to_numpy()
    numbers = column.cast(pl.Float64).to_numpy()
    is_whole = (numbers == numbers.round()).all() and np.abs(numbers).max() < LARGEST_EXACT
    return numbers.astype(np.int64) if is_whole else numbers


def _differ(first: NDArray[Any], second: NDArray[Any]) -> NDArray[np.bool_]:
    if first.dtype.kind == second.dtype.kind == "f":
        return np.asarray(~np.isclose(first, second, rtol=1e-6, atol=0))  # one may be float32
    return np.asarray(first != second)
