"""The training data of an ensemble of different estimators, which fits each as configured."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone, is_regressor
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from cobblers.columns.rows import take_metadata
from cobblers.columns.targets import read_groups
from cobblers.columns.task import Rows, Task, read_rows
from cobblers.members.fitting import fit_member, tolerate_new_levels


@dataclass(frozen=True, eq=False)
class Training:
    """Checked training data, without its rows of zero weight."""

    task: Task
    rows: Rows
    groups: NDArray[Any] | None = None  # for each of `rows`
    # Each member's arguments to `fit`, by name, where metadata routing decides them.
    routed: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    given_classes: NDArray[Any] | None = None  # all classes, if `task` lacks those of no weight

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
        """Drop the classes whose rows all had zero weight."""
        if len(self.task.classes) != 1:
            return self
        present, codes = np.unique(self.rows.y[0], return_inverse=True)
        task = Task([self.task.classes[0][present]])
        rows = replace(self.rows, y=codes[None])
        return replace(self, task=task, rows=rows, given_classes=self.task.classes[0])

    @property
    def has_one_class(self) -> bool:
        return len(self.task.classes) == 1 and bool(self.rows.y.min() == self.rows.y.max())

    def fit(self, template: Any, name: str | None = None, *, is_fold: bool = False) -> Any:
        """A clone of `template` fitted to these rows, with its seed and the weights as given."""
        if isinstance(template, FrozenEstimator):
            check_is_fitted(template)
            return template
        member, task, rows = clone(template), self.task, self.rows
        weights, metadata = None, None
        if name is not None and name in self.routed:
            metadata = take_metadata(self.routed[name], rows.positions, rows.n_given)
        elif rows.is_weighted or (rows.weights != 1).any():
            weights = rows.weights.copy()
        if is_fold:
            tolerate_new_levels(member)
        if task.classes and is_regressor(member):  # in a stack, it may predict the class number
            task = Task([], task.n_outputs)
        return fit_member(
            member,
            rows.X,
            rows.y.copy(),
            task,
            weights=weights,
            groups=self.groups,
            metadata=metadata,
            classes=self.given_classes,
        )
