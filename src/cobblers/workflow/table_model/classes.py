"""Find a model's classes among the labels of new rows."""

from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cobblers.base.errors import InputError, listed, quoted
from cobblers.tables import Reading
from cobblers.tables.levels import loosely, match_levels, read_levels
from cobblers.tables.values.cells import verbatim


def class_reading(classes: NDArray[Any]) -> Reading:
    """How to read the labels for a model with these classes. Its levels are in their order."""
    names = verbatim(pl.Series(classes.tolist())).fill_null("")
    return Reading("category", levels=tuple(names), numeric_codes=True)


def match_classes(
    labels: pl.Series, classes: NDArray[Any], notes: list[str]
) -> tuple[NDArray[Any], NDArray[Any], NDArray[np.intp]]:
    """Each row's class, the sorted classes with any new ones, and where the model's are in them."""
    reading, cells = class_reading(classes), verbatim(labels)
    names, distinct = list(reading.levels), cells.unique().sort()
    found = read_levels(distinct, reading).fill_null(distinct)
    # A loose match counts only if it is the only one: two spellings here may be two classes.
    alike = match_levels(found, names, loosely)
    is_respelled = ~found.is_in(names) & alike.is_not_null() & alike.is_unique()
    if is_respelled.any():
        label, name = (quoted(side.filter(is_respelled)[0]) for side in (found, alike))
        notes.append(f"Labels such as {label} are taken for the model's {name}.")
        found = alike.zip_with(is_respelled, found)
    unknown = found.filter(~found.is_in(names)).unique().sort()
    if not found.is_in(names).any():
        raise InputError(
            f"The labels here, {listed(unknown.to_list())}, are not the model's: {listed(names)}."
        )
    values = classes
    if len(unknown):
        notes.append(
            f"The model never saw {listed(unknown.to_list())}, so those rows count as wrong."
        )
        numbers = unknown.cast(pl.Int64, strict=False)
        if classes.dtype.kind in "iuf" and not numbers.has_nulls() and numbers.is_unique().all():
            values = np.append(classes, numbers.to_numpy())
        else:
            values = np.array([*names, *unknown], dtype=object)
    order = np.argsort(values, kind="stable")
    codes = cells.replace_strict(distinct, found.cast(pl.Enum([*names, *unknown])).to_physical())
    return values[codes.to_numpy()], values[order], np.argsort(order)[: len(classes)]
