"""Any member's predictions as a table [row, column] that is aligned with the ensemble's classes."""

from typing import Any

import numpy as np
from sklearn.base import is_regressor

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


def answer(member: Any, method: str, X: Any, task: Task) -> Floats:
    """A classifier's `predict` gives class numbers, and two classes have one decision column."""
    if not task.classes or is_regressor(member):
        table = member.predict(X)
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


def _label_probabilities(member: Any, X: Any) -> Any:
    """With several yes-or-no labels, the probability that each one is present."""
    shares = member.predict_proba(X)
    if not isinstance(shares, list):
        return shares
    return np.column_stack(
        [own @ (seen != 0) for own, seen in zip(shares, member.classes_, strict=True)]
    )
