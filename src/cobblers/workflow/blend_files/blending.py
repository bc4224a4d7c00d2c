"""From files of predictions to their blend."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cobblers.base.errors import InputError, quoted
from cobblers.columns.task import Task
from cobblers.combining import prediction_tables
from cobblers.kernels.layout import Floats
from cobblers.metrics.names import checked_scorer_name
from cobblers.metrics.positive import asked_positive
from cobblers.selection.blending import Blend, blend
from cobblers.selection.lone_columns import find_lone_columns
from cobblers.tables import Reading, ReadOptions
from cobblers.tables.levels import read_levels
from cobblers.workflow.blend_files import sanity_checks
from cobblers.workflow.blend_files.files import File, check_same_ids, count_ids, read_files
from cobblers.workflow.blend_files.labels import (
    MOST_CLASSES,
    find_target,
    label_column,
    read_labels,
    spell_classes,
)
from cobblers.workflow.blend_files.members import Member, find_members, pair
from cobblers.workflow.blend_files.results import blended_table, weights_table

Paths: TypeAlias = Sequence[str | Path]

_FEWEST_ROWS_TO_DETECT_LABELS = 20  # fewer probabilities could all be 0 or 1 by chance


@dataclass(frozen=True, eq=False, repr=False)
class FileBlend:
    """What `blend_files` returns.

    Attributes
    ----------
    blend : Blend
        The methods' scores, and the best method.
    predictions : polars.DataFrame or None
        The blend of the test files, laid out like the first of them.
    weights : polars.DataFrame
        Each member's score, and its weight or coefficient.
    notes : list of str
        What looks wrong with the members.
    rows : int
        The number of out-of-fold rows.
    target : str
        The labels' column.
    id_column : str or None
        As "a,b" for several. None if rows were matched by position.
    sources : dict
        Each member's out-of-fold file, then its test file.
    """

    blend: Blend
    rows: int
    target: str
    id_column: str | None
    sources: dict[str, list[Path]]
    weights: pl.DataFrame
    predictions: pl.DataFrame | None
    notes: list[str]

    @property
    def task(self) -> str:
        return "regression" if self.blend.classes is None else "classification"

    def __repr__(self) -> str:
        return "\n".join([repr(self.blend), *(n for n in self.notes if n not in self.blend.notes)])


def blend_files(
    oof: Paths,
    test: Paths = (),
    *,
    truth: str | Path | None = None,
    target: str | None = None,
    id_column: str | None = None,
    ignore: Sequence[str] = (),
    in_order: bool = False,
    metric: str | None = None,
    task: str | None = None,
    positive: Any = None,
    seed: int = 0,
    reading: ReadOptions | None = None,
) -> FileBlend:
    """Join prediction files by id, check them, and choose and apply the best blend.

    Parameters
    ----------
    oof, test : list of paths
        A file holds one member or several. Partners are found by name, or `in_order`.
    truth : path or None
        The file of labels. Without it, the `oof` files hold them.
    target : str or None
        The labels' column.
    id_column : str or None
        What rows are joined by, or several as "a,b". By default what the files share; without
        any, rows match in order.
    ignore : list of str
        Columns that hold no predictions.
    metric : str or None
        By default log loss or R2, or accuracy if all members give labels.
    task : "classification", "regression" or None
        For labels that could be either.
    positive : label or None
        Of two classes, the one that recall, precision and F1 are about, and lone columns too if
        they predict neither class clearly.
    seed : int
        Seeds the folds.
    reading : ReadOptions or None
        What to do where a file itself is ambiguous.
    """
    if not oof:
        raise InputError("There are no out-of-fold predictions. Pass each file with --oof.")
    paths = [Path(path) for path in (*oof, *test, *([truth] if truth else []))]
    files, id_column = read_files(paths, id_column, target, reading or ReadOptions())
    notes = [f"{file}: {note}" for file in files for note in file.table.notes]
    files = _without_ignored(files, ignore)
    predicted = files[: len(oof) + len(test)]
    target = find_target(target, files[-1] if truth else None, predicted)
    holders = [(files[-1], target)] if truth else [(f, label_column(f, target)) for f in predicted]
    spelling = Reading()
    if found := [(file, name) for file, name in holders if name]:
        files, spelling = spell_classes(files, predicted, *found[0], task)
    truth_file = files.pop() if truth else None
    notes += [] if id_column else ["The files have no ids, so rows were matched by position."]

    # Sorted, so that the folds and the result do not depend on the order of any file's rows.
    oof_files = _joined(files[: len(oof)], files[0].ids.sort())
    ids = oof_files[0].ids
    if truth_file:
        check_same_ids(truth_file, oof_files[0], may_have_more=True)
        if n_spare := len(truth_file.ids) - len(ids):
            notes.append(f"No predictions for {n_spare:,} of the labels in {truth_file}.")
        truth_file = truth_file.in_order_of(ids)
    y = read_labels(target, truth_file, oof_files)

    classes = _possible_classes(y, task, target, spelling)
    members = _members(oof_files, target, classes)
    if len(members) < 2:
        raise InputError(f"A blend needs two members or more, and {oof_files[0]} holds one.")
    table = {name: member.predictions for name, member in members.items()}
    with _in_terms_of_files(ids):
        answers = prediction_tables.read_table(table, y, task)
        kind, stacked, names = answers.task, answers.stacked(), list(table)
    positive = asked_positive(kind.classes[0] if kind.classes else None, positive)
    lone = find_lone_columns(table, answers, positive)
    stacked = lone.in_class_order(stacked, table)
    truth_table = np.eye(kind.widths[0])[answers.y] if kind.classes else answers.y[:, None]
    notes += sanity_checks.too_good(names, stacked, truth_table) + sanity_checks.backwards(
        names, stacked, truth_table
    )
    notes += sanity_checks.near_duplicates(names, stacked)

    sources = {name: [member.file.path] for name, member in members.items()}
    if test:
        test_files = _joined(files[len(oof) :], files[len(oof)].ids)
        partners = pair(members, _members(test_files, target, classes), in_order)
        test_table = {name: member.predictions for name, member in partners.items()}
        with _in_terms_of_files(test_files[0].ids):
            tested = _read_test(table, test_table, kind)
        tested = lone.in_class_order(tested, {name: test_table[name] for name in names})
        notes += sanity_checks.shifted(names, stacked, tested)
        for name, member in partners.items():
            sources[name].append(member.file.path)

    gives_labels = {name: _are_labels(table[name], kind) for name in table}
    scoring = "accuracy" if all(gives_labels.values()) else None
    if metric:
        scoring = checked_scorer_name(metric, kind.classes[0] if kind.classes else None)
    result = blend(table, y, scoring=scoring, task=task, positive=positive, random_state=seed)
    predictions = None
    if test:
        first = {name: m for name, m in partners.items() if m.file.path == test_files[0].path}
        as_labels = all(gives_labels[name] for name in first)
        predictions = blended_table(
            result, test_table, list(first.values()), target, as_labels, spelling, lone.place
        )
    weights, notes = weights_table(result), notes + result.notes
    return FileBlend(result, len(y), target, id_column, sources, weights, predictions, notes)


def _without_ignored(files: list[File], ignore: Sequence[str]) -> list[File]:
    for name in ignore:
        if not any(file.column(name) for file in files):
            raise InputError(f"No file has a column {quoted(name)} to ignore.")
    return [file.without(*map(file.column, ignore)) for file in files]


def _joined(files: Sequence[File], ids: pl.Series) -> list[File]:
    for file in files[1:]:
        check_same_ids(file, files[0])
    return [file.in_order_of(ids) for file in files]


def _members(files: Sequence[File], target: str, classes: list[str]) -> dict[str, Member]:
    return find_members([file.without(label_column(file, target)) for file in files], classes)


def _possible_classes(
    y: NDArray[Any], task: str | None, target: str, spelling: Reading
) -> list[str]:
    """Whole numbers may still turn out to be a numeric target, by what the members predict."""
    is_text, levels = y.dtype.kind == "O", np.unique(y)
    if task == "regression":
        if is_text:
            raise InputError(f"The labels {quoted(target)} are text, but regression needs numbers.")
        return []
    if len(levels) > MOST_CLASSES and (is_text or task):
        raise InputError(f"The labels {quoted(target)} have over {MOST_CLASSES:,} classes.")
    is_numeric = len(levels) > MOST_CLASSES or (y.dtype.kind == "f" and not task)
    return [] if is_numeric else read_levels(pl.Series(levels.tolist()), spelling).to_list()


def _are_labels(predictions: NDArray[Any], kind: Task) -> bool:
    is_flat = bool(kind.classes) and predictions.ndim == 1
    return is_flat and set(np.unique(predictions).tolist()) <= set(kind.classes[0].tolist())


def _read_test(oof: dict[str, Any], test: dict[str, Any], kind: Task) -> Floats:
    """Weights that were learned for probabilities do not suit the labels of a submission."""
    tables = []
    for name, out_of_fold in oof.items():
        given = test[name]
        looks_like_labels = len(given) >= _FEWEST_ROWS_TO_DETECT_LABELS and _are_labels(given, kind)
        if (looks_like_labels or given.dtype.kind == "O") and not _are_labels(out_of_fold, kind):
            raise InputError(
                f"{quoted(name)} has probabilities out of fold, but labels for test, and the two "
                "cannot be mixed. Save its test probabilities."
            )
        labels = prediction_tables.holds_labels(out_of_fold, kind)
        tables.append(prediction_tables.read_member(name, given, kind, len(given), labels).by_row)
    return np.stack(tables, axis=1)


@contextmanager
def _in_terms_of_files(ids: pl.Series) -> Iterator[None]:
    """The checks of prediction tables know neither ids nor the command's options."""
    try:
        yield
    except ValueError as error:
        message = str(error).replace("task='regression'", "--task regression")
        message = message.replace("classes of y", "classes").replace("If y", "If the label")
        message = re.sub(
            r"in row (\d+)\.$", lambda m: f"for {count_ids(ids[[int(m[1])]])}.", message
        )
        raise InputError(message) from error
