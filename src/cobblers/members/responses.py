"""Any member's predictions as a table [row, column] that is aligned with the ensemble's classes."""

from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import is_regressor

from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats
from cobblers.members.aligned import aligned_decisions, aligned_probabilities, class_numbers
from cobblers.members.fitting import RELABELLERS, parts

# Not a method of the member: its `predict`, as a probability of 1 for that class.
VOTE = "vote"


def default_method(estimator: Any, task: Task) -> str:
    """The method that gives values, or the nearest thing to probabilities."""
    if not task.classes:
        return "predict"
    return "predict_proba" if hasattr(estimator, "predict_proba") else VOTE


def probability_method(estimator: Any, task: Task) -> str:
    """The method to derive probabilities from. Scores rank the rows better than votes do."""
    method = default_method(estimator, task)
    has_scores = hasattr(estimator, "decision_function") and task.widths[0] > 1
    # One-vs-one scores have a column for each pair of classes, and not for each class.
    by_pair = task.widths[0] > 2 and any(
        getattr(part, "decision_function_shape", None) == "ovo"
        for part in parts(estimator, RELABELLERS)
    )
    return "decision_function" if method == VOTE and has_scores and not by_pair else method


def as_probabilities(table: Floats, method: str) -> Floats:
    """Decision scores go through a softmax. Anything else is returned as it is."""
    if method != "decision_function":
        return table
    return np.asarray(softmax(table * [0, 1] if table.shape[1] == 1 else table, axis=1))


def response_table(member: Any, method: str, X: Any, task: Task) -> Floats:
    """The result of a fitted member's `method`, as [row, column].

    A classifier's `predict` gives class numbers, and two classes have one decision column.
    """
    table: Any
    # A stack of classifiers may include a regressor, which predicts the class number.
    if not task.classes or (not hasattr(member, "classes_") and is_regressor(member)):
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


def _label_probabilities(member: Any, X: Any) -> Any:
    """With several yes-or-no labels, the probability that each one is present."""
    probabilities = member.predict_proba(X)
    if not isinstance(probabilities, list):
        return probabilities
    return np.column_stack(
        [label @ (seen != 0) for label, seen in zip(probabilities, member.classes_, strict=True)]
    )
