"""Find the true labels, in a file of their own or beside the predictions."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cobblers.base.errors import InputError, listed, quoted
from cobblers.workflow.prediction_files.files import File, count_ids

_LABEL_NAMES = ("target", "label", "truth", "actual", "y", "y_true")
_LARGEST_CODE = 2**53


def find_target(target: str | None, truth: File | None, predictions: Sequence[File]) -> str:
    """The name of the labels' column."""
    if target is not None:
        holders = [truth] if truth else predictions
        if found := next(filter(None, (file.column(target) for file in holders)), None):
            return found
        raise InputError(
            f"{holders[0]} has no column {quoted(target)}, only {listed(holders[0].header)}."
        )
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
    labels = as_labels(first.frame[name])
    for file, name in others:
        if (differs := _differ(labels, as_labels(file.frame[name]))).any():
            raise InputError(
                f"The labels {quoted(name)} of {file} and {first} differ for "
                f"{count_ids(file.ids.filter(differs))}.\n"
                "If that column holds the predictions, name the file's others with --ignore."
            )
    return labels


def as_labels(column: pl.Series) -> NDArray[Any]:
    """Text, integers where all numbers are whole, or else floats."""
    if not column.dtype.is_numeric():
        return np.array(column.cast(pl.String).to_list())
    numbers = column.cast(pl.Float64).to_numpy()
    is_whole = (numbers == numbers.round()).all() and np.abs(numbers).max() < _LARGEST_CODE
    return numbers.astype(np.int64) if is_whole else numbers


def _differ(first: NDArray[Any], second: NDArray[Any]) -> NDArray[np.bool_]:
    if first.dtype.kind == second.dtype.kind == "f":
        return np.asarray(~np.isclose(first, second, rtol=1e-6, atol=0))  # one may be float32
    return np.asarray(first.astype(str) != second.astype(str))
