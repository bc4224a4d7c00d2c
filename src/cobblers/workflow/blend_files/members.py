"""Find the members in a file's columns, and pair the test members with the out-of-fold ones."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cobblers.base.errors import InputError, listed, quoted
from cobblers.tables import Reading
from cobblers.tables.levels import by_value, read_levels
from cobblers.workflow.blend_files.files import File
from cobblers.workflow.blend_files.headers import SERIES_NAME
from cobblers.workflow.blend_files.labels import as_array
from cobblers.workflow.blend_files.names import member_name, name_files, says_probability

_ROUNDING = 0.02


@dataclass(frozen=True, eq=False)
class Member:
    file: File
    column: str | None  # of values, of labels, or of one of two classes' probability
    class_columns: dict[int, str] = field(default_factory=dict)  # by position among the classes

    @property
    def predictions(self) -> NDArray[Any]:
        """As `cobblers.blend` takes them."""
        frame, columns = self.file.frame, self.class_columns
        if not columns:
            return as_array(frame[self.column or ""])
        table = frame[[columns[place] for place in sorted(columns)]].to_numpy().astype(np.float64)
        if len(columns) > 1:
            return table
        return np.hstack([table, 1 - table] if 0 in columns else [1 - table, table])


def find_members(files: Sequence[File], classes: Sequence[str]) -> dict[str, Member]:
    """A file's only member is named after the file, and one of several after its column."""
    found = []
    for file, file_name in zip(files, name_files([file.path for file in files]), strict=True):
        members = _members_of(file, classes)
        for heading, member in members.items():
            name = file_name if len(members) == 1 else member_name(heading) or heading
            found.append((name, f"{file_name}/{heading}", member))
    uses = Counter(name for name, _, _ in found)
    return {name if uses[name] == 1 else longer: member for name, longer, member in found}


def pair(oof: dict[str, Member], test: dict[str, Member], in_order: bool) -> dict[str, Member]:
    """The test members, under the names of their out-of-fold partners."""
    if in_order:
        if len(oof) != len(test):
            raise InputError(f"There are {len(oof)} out-of-fold members, but {len(test)} for test.")
        return dict(zip(oof, test.values(), strict=True))
    unpaired = {
        "test": [name for name in oof if name not in test],
        "out-of-fold": [name for name in test if name not in oof],
    }
    if found := [
        f"no {kind} predictions for {listed(unpaired[kind])}" for kind in unpaired if unpaired[kind]
    ]:
        raise InputError(
            f"There are {' and '.join(found)}.\n"
            "Name the partners alike, as in a_oof.csv and a_test.csv, or pass --in-order."
        )
    return test


def _members_of(file: File, classes: Sequence[str]) -> dict[str, Member]:
    names = file.frame.columns
    if not names:
        raise InputError(f"{file} has no column of predictions.")
    file.check_filled(names)
    groups = _class_groups(file, classes)
    grouped = {name for columns in groups.values() for name in columns.values()}
    others = [name for name in names if name not in grouped]
    labels = [name for name in others if _holds_labels(file, name, classes)]
    unplaced = [name for name in others if name not in labels]
    # Probabilities that sum to 1 belong to one member, whatever their columns are called.
    if classes and unplaced and _sum_to_one(file, [*grouped, *unplaced]):
        _refuse_classes(file, classes, [p for group in groups.values() for p in group], unplaced)
    for columns in groups.values():
        if len(columns) < len(classes) != 2:
            _refuse_classes(file, classes, list(columns), [])
    if len(groups) == 1 and len(labels) == 1 and not unplaced:  # as `cobblers predict` writes
        return {heading: Member(file, labels[0], group) for heading, group in groups.items()}
    for name in unplaced:
        _check_numbers(file, name, classes)
    members = {heading: Member(file, None, columns) for heading, columns in groups.items()}
    return members | {name: Member(file, name) for name in others}


def _class_groups(file: File, classes: Sequence[str]) -> dict[str, dict[int, str]]:
    """Columns that name a class, grouped by the rest of their names.

    `model_0` and `model_1` could be two members, so a group must also look like probabilities.
    """
    if file.frame.columns == [SERIES_NAME]:  # names no class
        return {}
    groups: dict[str, dict[int, str]] = {}
    plain = by_value(pl.Series(classes, dtype=pl.String)).to_list()  # 1 for the class +1 or 01
    for column in file.frame:
        found = _named_class(column.name, classes) or _named_class(column.name, plain)
        if column.dtype.is_numeric() and found:
            groups.setdefault(found[0], {})[found[1]] = column.name
    return {
        rest: columns
        for rest, columns in groups.items()
        if _sum_to_one(file, list(columns.values()))
        or (
            (not rest or says_probability(rest))
            and _are_probabilities(file, list(columns.values()))
        )
    }


def _named_class(name: str, classes: Sequence[str]) -> tuple[str, int] | None:
    """The rest of the name, and the class with which it ends or begins."""
    longest_first = sorted(enumerate(classes), key=lambda pair: -len(pair[1]))
    for flags in re.NOFLAG, re.IGNORECASE:
        for place, label in longest_first:
            if label.casefold() not in name.casefold():
                continue
            escaped = re.escape(label)
            before = r"|.*[^\d.]" if label.lstrip("-").isdecimal() else r"|.*[\W_]"
            if match := re.fullmatch(
                rf"({before}){escaped}(?:\.0)?|{escaped}([\W_].*)", name, flags
            ):
                return match[1] or match[2] or "", place
    return None


def _are_probabilities(file: File, names: list[str]) -> bool:
    columns = file.frame[names]
    return all(c.dtype.is_numeric() and c.is_between(0, 1 + _ROUNDING).all() for c in columns)


def _sum_to_one(file: File, names: list[str]) -> bool:
    if len(names) < 2 or not _are_probabilities(file, names):
        return False
    return bool(((file.frame[names].sum_horizontal() - 1).abs() <= _ROUNDING).all())


def _holds_labels(file: File, name: str, classes: Sequence[str]) -> bool:
    distinct = file.frame[name].unique()
    if len(distinct) > len(classes):
        return False
    reading = Reading("category", levels=tuple(classes), numeric_codes=distinct.dtype.is_numeric())
    return set(read_levels(distinct, reading)) <= set(classes)


def _check_numbers(file: File, name: str, classes: Sequence[str]) -> None:
    column = file.frame[name]
    if not column.dtype.is_numeric():
        unknown = sorted(set(as_array(column.unique()).tolist()) - set(classes))
        wanted = f"the classes are {listed(list(classes))}" if classes else "the labels are numbers"
        raise InputError(
            f"Column {quoted(name)} of {file} holds {listed(unknown)}, but {wanted}.\n"
            "If it holds no predictions, name it with --id or --ignore."
        )


def _refuse_classes(
    file: File, classes: Sequence[str], present: list[int], unknown: list[str]
) -> NoReturn:
    lacking = [label for place, label in enumerate(classes) if place not in present]
    faults = {"has no column for": lacking, "has columns of no known class,": unknown}
    found = [f"{fault} {listed(names)}" for fault, names in faults.items() if names]
    raise InputError(
        f"The classes differ from the labels': {file} {', and '.join(found)}.\n"
        f"Name a column after each class, such as {quoted(f'probability_{classes[0]}')}."
    )
