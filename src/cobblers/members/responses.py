"""Any member's predictions as a table [row, column] that is aligned with the ensemble's classes."""

from typing import Any

import numpy as np

from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats
from cobblers.members.aligned import aligned_decisions, aligned_probabilities, class_numbers

# Not a method of the member: its `predict`, as a probability of 1 for that class.
VOTE = "vote"


def default_method(estimator: Any, task: Task) -> str:
    """The method that gives values, or the nearest thing to probabilities."""
    if not task.classes:
        return "predict"
    return "predict_proba" if hasattr(estimator, "predict_proba") else VOTE


def response_table(member: Any, method: str, X: Any, task: Task) -> Floats:
    """The result of a fitted member's `method`, as [row, column].

    A classifier's `predict` gives class numbers, and two classes have one decision column.
    """
    table: Any
    # A stack of classifiers may include a regressor, which predicts the class number.
    if not task.classes or (not hasattr(member, "classes_") and _is_regressor(member)):
        table = np.array(member.predict(X), np.float64)
    elif method in ("predict", VOTE):
        labels = np.asarray(member.predict(X)).reshape(-1, task.n_outputs)
        table = np.column_stack(list(map(class_numbers, task.classes, labels.T)))
        if method == VOTE:
            table = np.eye(task.widths[0])[table[:, 0]]
    elif task.n_outputs > 1:
        is_proba = method == "predict_proba"
        table = _label_probabilities(member, X) if is_proba else member.decision_function(X)
    else:
        align = aligned_probabilities if method == "predict_proba" else aligned_decisions
        table = align(member, X, task.classes[0])
    values = np.asarray(table, np.float64)
    if not np.isfinite(values).all():
        raise ValueError(f"{type(member).__name__} predicted NaN or infinity.")
    return values.reshape(len(values), -1)


def _is_regressor(member: Any) -> bool:
    from sklearn.base import is_regressor  # slow to import, and only a stack gets this far

    return bool(is_regressor(member))


def _label_probabilities(member: Any, X: Any) -> Any:
    """With several yes-or-no labels, the probability that each one is present."""
    probabilities = member.predict_proba(X)
    if not isinstance(probabilities, list):
        return probabilities
    return np.column_stack(
        [label @ (seen != 0) for label, seen in zip(probabilities, member.classes_, strict=True)]
    )
