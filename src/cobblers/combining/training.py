"""Fit an estimator as the user configured it, on all the training rows or on some of them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import clone, is_regressor
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from cobblers.columns.rows import count_rows, take_rows
from cobblers.columns.targets import read_groups
from cobblers.columns.task import Rows, Task, read_rows
from cobblers.members.fitting import tolerate_new_levels, weight_parameter
from cobblers.members.sampling import draw_counts


@dataclass(frozen=True, eq=False)
class Training:
    """Checked training data, without its rows of zero weight."""

    task: Task
    rows: Rows
    groups: NDArray[Any] | None = None  # for each of `rows`
    # Each member's arguments to `fit`, by name, where metadata routing decides them.
    routed: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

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
        return replace(self, task=task, rows=replace(self.rows, y=codes[None]))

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
    member, arguments = clone(template), {}
    is_routed, weights = name in training.routed, training.rows.weights
    if is_routed:
        given = training.routed[str(name)]
        arguments = {key: _own_part(value, training.rows) for key, value in given.items()}
    elif (keyword := weight_parameter(member)) and (weights != 1).any():
        arguments[keyword] = weights.copy()
    elif weights.min() < weights.max():
        counts = draw_counts(weights, 0).astype(np.intp)
        training, is_fold = training.take(np.repeat(np.arange(len(counts)), counts)), True
    if training.groups is not None and _holds_rows_out(member):
        arguments["groups"] = training.groups
    if is_fold:
        tolerate_new_levels(member)
    task, rows = training.task, training.rows
    if task.classes and is_regressor(member):  # in a stack, it may predict the class number
        task = Task([], task.n_outputs)
    elif training.has_one_class:  # which many estimators refuse
        return DummyClassifier().fit(np.zeros((len(rows), 1)), task.decode(rows.y))
    with config_context(enable_metadata_routing=is_routed):
        member.fit(rows.X, task.decode(rows.y.copy()), **arguments)
    return member


def _holds_rows_out(member: Any) -> bool:
    """Whether it has folds or out-of-bag rows of its own, which must keep groups together too."""
    holds_out = hasattr(member, "cv") or getattr(member, "oob_score", False)
    return bool(holds_out and has_fit_parameter(member, "groups"))


def _own_part(value: Any, rows: Rows) -> Any:
    """Unlike `Rows.own_part`, this also follows a split that keeps the number of rows."""
    is_sequence = isinstance(value, list | tuple) or len(getattr(value, "shape", ())) > 0
    is_by_row = is_sequence and count_rows(value) == rows.n_given
    return take_rows(value, rows.positions) if is_by_row else value
