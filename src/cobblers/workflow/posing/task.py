"""Tell classification from regression."""

import polars as pl

from cobblers.base.errors import InputError, quoted
from cobblers.workflow.posing.labels import MAX_CLASSES

MAX_NUMERIC_CLASSES = 20  # more whole numbers than this are likelier counts than codes


def holds_classes(
    label: pl.Series, features: pl.DataFrame, task: str | None, notes: list[str]
) -> bool:
    """Whether to classify. Where whole numbers could be either, `notes` gets the decision."""
    name, n_values = quoted(label.name), label.n_unique()
    if task not in (None, "classification", "regression"):
        raise InputError(f"The task must be classification or regression, not {task!r}.")
    if label.dtype.is_temporal():
        raise InputError(f"The label {name} holds dates. Choose another column with --target.")
    if not label.dtype.is_numeric():
        if task == "regression":
            raise InputError(f"Regression needs numbers, but {name} has {quoted(label[0])}.")
        return True
    if task or n_values <= 2:
        return task != "regression"
    if (label != label.floor()).any():
        return False
    classify = n_values <= min(MAX_NUMERIC_CLASSES, len(label) / 2)
    if n_values <= min(MAX_CLASSES, len(label) / 2):
        taken, other = ("classes", "regression") if classify else ("amounts", "classification")
        notes.append(
            f"The label's {n_values} whole numbers are taken as {taken}; see --task {other}."
        )
    return classify
