"""The threshold and the interval that a call of `predict` asks for."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cobblers.base.errors import InputError, quoted
from cobblers.decisions.rules import ClassRule, IntervalRule, no_intervals

_BETWEEN_CLASSES = "|"


class Request(NamedTuple):
    rule: ClassRule | IntervalRule | None  # None leaves the classes to the estimator's `predict`
    level: float | None = None

    @classmethod
    def of(
        cls, estimator: Any, threshold: float | None, level: float | None, notes: list[str] | None
    ) -> "Request":
        """It is checked here, before any row is read."""
        rule, classes = getattr(estimator, "rule_", None), getattr(estimator, "classes_", None)
        if not isinstance(rule, ClassRule | IntervalRule):
            rule = None
        if threshold is not None:
            if classes is None or not hasattr(estimator, "predict_proba"):
                raise InputError(
                    "Only a model with probabilities of two classes takes a threshold."
                )
            if not isinstance(rule, ClassRule):
                rule = ClassRule.of(classes, None, None, None)
                if notes is not None:
                    notes.append(
                        f"The threshold is for the probability of {quoted(str(classes[-1]))}."
                    )
            rule = rule.at(threshold)
        if level is not None:
            if rule is None:
                raise no_intervals()
            (rule.cutoffs if isinstance(rule, ClassRule) else rule.ends)(level)
        return cls(rule, level)


def listed_sets(is_plausible: NDArray[np.bool_], classes: NDArray[Any]) -> pl.Series:
    """Each row's classes as one text, which every kind of file can hold."""
    sets, rows = np.unique(is_plausible, axis=0, return_inverse=True)
    texts = [_BETWEEN_CLASSES.join(map(str, classes[chosen])) for chosen in sets]
    return pl.Series(texts, dtype=pl.String).gather(rows.ravel())
