"""Probabilities from any classifier, even one that has only a decision function."""

from typing import Any

from cobblers.base.logistic import softmax
from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats
from cobblers.members.fitting import RELABELLERS, parts
from cobblers.members.responses import VOTE, default_method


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
    return softmax(table * [0, 1] if table.shape[1] == 1 else table)
