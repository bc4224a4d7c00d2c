"""Find the label, weight, group and time columns, and the rows in which they are usable."""

from dataclasses import replace

import polars as pl

from cobblers.base.errors import InputError, quoted
from cobblers.tables import (
    Reading,
    Table,
    find_column,
)
from cobblers.tables.values.cells import as_given, trim, verbatim
from cobblers.workflow.problem.labels import default_target


def assign_roles(
    table: Table, target: str | None, ignore: list[str], **special: str | None
) -> dict[str, str]:
    """The role of each column that is not a feature."""
    names, roles = table.frame.columns, dict[str, str]()
    requested = [("label", target), *special.items(), *(("ignored", name) for name in ignore)]
    for role, wanted in requested:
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


def with_numbers(table: Table, name: str) -> Table:
    """Numerals that were saved as text count as codes, unless their role calls for numbers."""
    column = table.frame.get_column(name)
    if table.layout.readings[name].kind != "category":
        return table
    numbers = column.cast(pl.String).cast(pl.Float64, strict=False)
    if numbers.count() < column.count():
        return table
    layout = table.layout.with_readings({name: Reading()})
    return replace(table, frame=table.frame.with_columns(numbers), layout=layout)


def usable_rows(table: Table, named: dict[str, str], notes: list[str]) -> pl.Series:
    usable = table.frame.get_column(named["label"]).is_not_null()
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


def read_ids(table: Table, wanted: str, label: str, usable: pl.Series) -> pl.Series:
    """The usable rows' ids as they were given. Files are joined by them, so each must differ."""
    name = find_column(table.frame.columns, wanted)
    if name == label:
        raise InputError(f"{quoted(name)} is the label, so it cannot hold the ids too.")
    ids = as_given(table.cells(name))[: table.frame.height].filter(usable)
    if (is_bad := ids.is_null() | ~ids.is_first_distinct()).any():
        row = table.row_numbers.filter(usable).filter(is_bad)[0]
        raise InputError(f"Row {row} has no id of its own in {quoted(name)}. Each row needs one.")
    return ids.alias(name)
