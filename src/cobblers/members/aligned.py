"""A classifier's output with a column for each of the ensemble's classes, whichever it saw."""

from itertools import count, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.kernels.layout import Floats, Ints


def class_numbers(classes: NDArray[Any], labels: Any) -> Ints:
    labels = np.ravel(labels)
    if object in (classes.dtype, labels.dtype):  # hashing beats a search by Python's comparisons
        places = dict(zip(classes.tolist(), count()))
        numbers = np.fromiter(map(places.get, labels.tolist(), repeat(-1)), np.intp, len(labels))
        unknown = numbers < 0
    else:
        numbers = np.searchsorted(classes, labels).clip(max=len(classes) - 1)
        unknown = classes[numbers] != labels
    if unknown.any():
        raise ValueError(f"A member has the class {labels[unknown][0]!r}, which y does not.")
    return np.asarray(numbers, np.int32)


def aligned_probabilities(member: Any, X: Any, classes: NDArray[Any]) -> Floats:
    probabilities = member.predict_proba(X)
    table = np.zeros((len(probabilities), len(classes)))
    table[:, class_numbers(classes, member.classes_)] = probabilities
    return table


def aligned_decisions(member: Any, X: Any, classes: NDArray[Any]) -> Floats:
    """`decision_function`, in which a class that the member never saw scores below all others."""
    seen = class_numbers(classes, member.classes_)
    if len(seen) == 1:
        scores = np.ones((len(member.predict(X)), 1))
    else:
        scores = np.asarray(member.decision_function(X), np.float64)
    if len(seen) == len(classes) > 1:
        return scores
    if len(classes) == 2:
        return scores[:, 0] * (1 if seen[0] else -1)
    scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    if scores.shape[1] != len(seen):
        raise ValueError(
            f"A sample lacks a class, so {type(member).__name__} needs a decision_function with a "
            "column for each class, such as decision_function_shape='ovr'."
        )
    table = np.repeat(np.minimum(scores.min(axis=1, keepdims=True), 0) - 1, len(classes), axis=1)
    table[:, seen] = scores
    return table
