"""Fit an estimator as the user configured it, on all the training rows or on some of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone, is_regressor
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from cobblers.columns.rows import count_rows, take_rows
from cobblers.columns.targets import read_groups
from cobblers.columns.task import Rows, Task, read_rows
from cobblers.members.fitting import (
    fit_clone,
    groups_of_sample,
    tolerate_new_levels,
)
from cobblers.members.keywords import weight_parameter
from cobblers.members.sampling import draw_counts


@dataclass(frozen=True, eq=False)
class Training:
    """Checked training data, without its rows of zero weight."""

    task: Task
    rows: Rows
    groups: NDArray[Any] | None = None  # for each of `rows`
    # Each member's arguments to `fit`, by name, where metadata routing decides them.
    routed: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    given_classes: NDArray[Any] | None = None  # where `task` has forgotten some of them

    @classmethod
    def read(
        cls,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        groups: Any = None,
        *,
        classify: bool,
        multi_output: bool = False,
    ) -> Self:
        task, rows = read_rows(
            X, y, sample_weight, None, classify=classify, multi_output=multi_output
        )
        if groups is not None:
            groups = read_groups(groups, rows.n_given)[rows.positions]
        return cls(task, rows, groups)

    def take(self, chosen: NDArray[Any]) -> Self:
        groups = None if self.groups is None else self.groups[chosen]
        return replace(self, rows=self.rows.take(chosen), groups=groups)

    def with_features(self, X: Any) -> Self:
        return replace(self, rows=replace(self.rows, X=X))

    def without_absent_classes(self) -> Self:
        """Forget the classes whose rows all had zero weight."""
        if len(self.task.classes) != 1:
            return self
        present, codes = np.unique(self.rows.y[0], return_inverse=True)
        task = Task([self.task.classes[0][present]])
        rows = replace(self.rows, y=codes[None])
        return replace(self, task=task, rows=rows, given_classes=self.task.classes[0])

    @property
    def has_one_class(self) -> bool:
        return len(self.task.classes) == 1 and bool(self.rows.y.min() == self.rows.y.max())


def fit_copy(
    template: Any, training: Training, name: str | None = None, *, is_fold: bool = False
) -> Any:
    """A fitted clone. Weights reach it unscaled; if it takes none, rows are drawn by weight."""
    if isinstance(template, FrozenEstimator):
        check_is_fitted(template)
        return template
    member, metadata = clone(template), {}
    weights, own_weights = training.rows.weights, None
    if name in training.routed:
        given = training.routed[str(name)]
        metadata = {key: _own_part(value, training.rows) for key, value in given.items()}
    elif weight_parameter(member) and (training.rows.is_weighted or (weights != 1).any()):
        own_weights = weights.copy()
    elif weights.min() < weights.max():
        drawn = np.repeat(np.arange(len(weights)), draw_counts(weights, 0).astype(np.intp))
        groups = groups_of_sample(drawn, training.groups)
        training, is_fold = replace(training.take(drawn), groups=groups), True
    if is_fold:
        tolerate_new_levels(member)
    task, rows = training.task, training.rows
    if task.classes and is_regressor(member):  # in a stack, it may predict the class number
        task = Task([], task.n_outputs)
    return fit_clone(
        member,
        rows.X,
        rows.y.copy(),
        task,
        weights=own_weights,
        groups=training.groups,
        metadata=metadata,
        classes=training.given_classes,
    )


def _own_part(value: Any, rows: Rows) -> Any:
    """Unlike `Rows.own_part`, this also follows a split that keeps the number of rows."""
    is_sequence = isinstance(value, list | tuple) or len(getattr(value, "shape", ())) > 0
    is_by_row = is_sequence and count_rows(value) == rows.n_given
    return take_rows(value, rows.positions) if is_by_row else value
