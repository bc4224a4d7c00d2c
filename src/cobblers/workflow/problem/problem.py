"""Give each column of a table its role: label, feature, weight, group or time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cobblers.base.errors import InputError, quoted
from cobblers.selection.copies import find_copies
from cobblers.tables import (
    Layout,
    Reading,
    ReadOptions,
    Table,
    find_column,
    read_table,
)
from cobblers.tables.values.cells import trim, verbatim
from cobblers.tables.values.levels import level_values
from cobblers.workflow.inputs import as_source, split_lists
from cobblers.workflow.problem.labels import check_label, default_target, merged_classes
from cobblers.workflow.problem.leaks import find_leaks
from cobblers.workflow.problem.screening import (
    can_name_rows,
    has_r_row_names,
    is_named_like_an_id,
    reason_to_drop,
)
from cobblers.workflow.problem.task import holds_classes


@dataclass(frozen=True, eq=False, repr=False)
class Problem:
    """The rows that have a label and a weight, and the columns that are worth learning from."""

    source: str
    path: Path | None
    layout: Layout
    features: pl.DataFrame
    target: str
    y: NDArray[Any]
    classes: NDArray[Any] | None  # sorted; None for regression
    weight: str | None
    weights: NDArray[np.float64] | None
    groups: NDArray[Any] | None  # the user's, or else numbers that join duplicate rows
    times: NDArray[np.intp] | None  # each row's place among the distinct times
    row_numbers: NDArray[Any]  # in the file
    dropped: dict[str, str]  # by column, the reason
    leaks: list[str]
    notes: list[str]

    @property
    def task(self) -> str:
        return "regression" if self.classes is None else "classification"


def pose_problem(
    data: Any,
    target: str | None = None,
    *,
    task: str | None = None,
    categorical: Sequence[str] = (),
    ignore: Sequence[str] = (),
    keep: Sequence[str] = (),
    weight: str | None = None,
    group: str | None = None,
    time: str | None = None,
    reading: ReadOptions | None = None,
) -> Problem:
    """Read a table and decide what is to be learned from what. Columns go by name or position.

    Parameters
    ----------
    data : a path, or a pandas or Polars frame
    target : the label; by default a column called target or label, a first one called class, or
        else the last
    task : "classification" or "regression"; by default inferred from the label
    categorical : columns whose numbers are codes
    ignore, keep : columns to leave out, and columns to use though they look like identifiers;
        these and `categorical` may each be written as "a,b"
    weight : a column of row weights, for fitting and for scoring
    group : rows with the same value here stay in the same fold
    time : each fold is then tested on rows that come after its training rows
    reading : what to do where the file itself is ambiguous
    """
    data, reading = as_source(data), reading or ReadOptions()
    path = data if isinstance(data, Path) else None
    categorical, ignore, keep = split_lists(data, reading, categorical, ignore, keep)
    as_text = [own for own in [*ignore, group] if own and own not in (weight, time)]
    table = read_table(data, reading, categorical=categorical, as_text=as_text)
    target, weight = table.label if target is None else target, weight or table.weight
    roles = _assign_roles(table, target, ignore, weight=weight, group=group, time=time)
    named = {role: name for name, role in roles.items()}
    for role in "weight", "time", *["label"] * (task == "regression"):
        table = _with_numbers(table, named[role]) if role in named else table
    kept = {find_column(table.frame.columns, wanted) for wanted in keep}
    table = _with_exact_label(table, named["label"], named["label"] in kept)
    notes = list(table.notes)
    usable = _usable_rows(table, named, notes)
    columns = {column.name: column for column in table.frame.filter(usable)}
    label, layout = columns[named["label"]], table.layout
    if label.dtype.is_temporal() and table.cells(label.name).dtype == pl.String:
        label = table.as_categories(label.name)[0].filter(usable)  # such as the season 2010-11
    offered = pl.DataFrame([column for name, column in columns.items() if name not in roles])
    classify = holds_classes(label, offered, task, notes) if len(label) else False
    if classify:
        levels, class_reading = table.as_categories(label.name)
        label, layout = levels.filter(usable), layout.with_readings({label.name: class_reading})
        notes += merged_classes(class_reading)
    check_label(label, classify)
    if classify:
        y = level_values(label, class_reading)
        classes = np.sort(level_values(label.unique(), class_reading))
    else:
        y, classes = label.cast(pl.Float64).to_numpy(), None

    dropped = _screen(columns, roles, kept, table.row_name_column, y, classify)
    features = pl.DataFrame([own for n, own in columns.items() if n not in (*dropped, label.name)])
    if (copies := find_copies(features, y)) is not None:
        repeated_ids = _ids_of_copies(features, kept, copies, y, classify)
        features, dropped = features.drop(*repeated_ids), dropped | repeated_ids
    leaks = find_leaks(features, y, classify, notes) if features.width > 1 else []
    if group is None and (ids := list(filter(is_named_like_an_id, features.columns))):
        notes.append(f"If rows with the same {quoted(ids[0])} belong together, see --group.")
    if time is None and (dates := [own.name for own in features if own.dtype.is_temporal()]):
        notes.append(f"The folds ignore the order of {quoted(dates[0])}. To forecast, see --time.")
    groups = _ranks(columns[named["group"]]) if group else copies
    if groups is not None and not group:
        notes.append(
            f"Duplicate rows ({len(y) - groups.max() - 1:,}) stay in their original's fold."
        )
    return Problem(
        table.source,
        path,
        layout.only_for([*features.columns, label.name]),
        features,
        label.name,
        y,
        classes,
        named.get("weight"),
        columns[named["weight"]].cast(pl.Float64).to_numpy() if weight else None,
        groups,
        _ranks(columns[named["time"]]) if time else None,
        table.row_numbers.filter(usable).to_numpy(),
        dropped,
        leaks,
        notes,
    )


def _assign_roles(
    table: Table, target: str | None, ignore: list[str], **special: str | None
) -> dict[str, str]:
    """The role of each column that is no feature."""
    names, roles = table.frame.columns, dict[str, str]()
    wishes = [("label", target), *special.items(), *(("ignored", own) for own in ignore)]
    for role, wanted in wishes:
        if wanted is None:
            continue
        name = find_column(names, str(wanted))
        earlier = roles.setdefault(name, role)
        if earlier != role and (role != "ignored" or earlier == "label"):
            raise InputError(f"The column {quoted(name)} cannot be both {earlier} and {role}.")
    if target is None:
        if not (free := [name for name in names if name not in (*roles, *table.index_columns)]):
            raise InputError("No column is left to be the label.")
        roles[default_target(free)] = "label"
    return roles


def _with_numbers(table: Table, name: str) -> Table:
    """Numerals that were saved as text count as codes, unless their role calls for numbers."""
    column = table.frame.get_column(name)
    if table.layout.readings[name].kind != "category":
        return table
    numbers = column.cast(pl.String).cast(pl.Float64, strict=False)
    if numbers.count() < column.count():
        return table
    layout = table.layout.with_readings({name: Reading()})
    return replace(table, frame=table.frame.with_columns(numbers), layout=layout)


def _with_exact_label(table: Table, name: str, is_asked_for: bool) -> Table:
    """Take each spelling as a class, such as N/A beside ok, if asked or if only one would stay."""
    label = table.frame.get_column(name)
    if not (is_asked_for and label.dtype == pl.String) and label.drop_nulls().n_unique() != 1:
        return table
    classes, reading = table.as_categories(name, is_exact=True)
    layout = table.layout.with_readings({name: reading})
    return replace(table, frame=table.frame.with_columns(classes), layout=layout)


def _usable_rows(table: Table, named: dict[str, str], notes: list[str]) -> pl.Series:
    usable = table.frame[:, table.frame.get_column_index(named["label"])].is_not_null()
    if n_left_out := (~usable).sum():
        words = trim(verbatim(table.cells(named["label"]))).filter(~usable).drop_nulls()
        hint = "".join(
            f" If {quoted(word)} is a class, pass --keep {quoted(named['label'])}."
            for word in words.filter(words != "").head(1)
        )
        notes.append(f"Left out for having no label: {n_left_out:,} of {len(usable):,} rows.{hint}")
    for role in filter(named.__contains__, ["weight", "group", "time"]):
        column = table.frame.get_column(named[role])
        is_text = column.dtype == pl.String
        if role == "group":
            faults, wanted = column.fill_null("") == "", "a value"
        elif role == "time":
            faults, wanted = column.is_null() | is_text, "a date or a number"
        else:
            faults = (column < 0) if column.dtype.is_numeric() else column.is_not_null()
            faults, wanted = faults | column.is_null(), "a number that is not negative"
        if (faults := faults & usable).any():
            raise InputError(
                f"Row {table.row_numbers.filter(faults)[0]} needs {wanted} in "
                f"{quoted(column.name)}, the --{role} column."
            )
        if role == "weight" and (weightless := usable & (column == 0)).any():
            notes.append(f"Left out for having a weight of 0: {weightless.sum():,} rows.")
            usable &= ~weightless
    return usable


def _screen(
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
        # x = 0, 1, 2... is no identifier where it is all that there is.
        useless = {name: why for name, why in useless.items() if why != "identifier"}
    if len(useless) == len(offered):
        reasons = ", ".join(sorted({*useless.values()}))
        others = f": the others are {reasons}" if reasons else " besides the label"
        raise InputError(f"The table has no column to learn from{others}.")
    reasons_by_name = dropped | useless
    return {name: reasons_by_name[name] for name in columns if name in reasons_by_name}


def _ids_of_copies(
    features: pl.DataFrame, kept: set[str], copies: NDArray[Any], y: NDArray[Any], classify: bool
) -> dict[str, str]:
    """The identifiers that repeat only because their rows do, each with its reason."""
    originals = np.unique(copies, return_index=True)[1]
    reasons = {
        column.name: reason
        for column in features[originals]
        if column.name not in kept
        and (reason := reason_to_drop(column, y[originals], classify))
        and reason.startswith("identifier")
    }
    return reasons if len(reasons) < features.width else {}


def _ranks(column: pl.Series) -> NDArray[np.intp]:
    return (column.rank("dense") - 1).to_numpy().astype(np.intp)
