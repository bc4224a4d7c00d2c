"""The folds on which a problem is scored, with the features that are built within each."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from cobblers.base.errors import InputError, quoted
from cobblers.combining.folds import DEFAULT_FOLDS, Split
from cobblers.combining.training import Training
from cobblers.metrics.scoring import Metric
from cobblers.selection.folds import forward_splits, shared_splits
from cobblers.workflow.problem.problem import Problem

_ROWS_FOR_FEWER_FOLDS, _FEWER_FOLDS = 5_000, 3


@dataclass(frozen=True, eq=False)
class Fold:
    """Rows as the candidates see them. The final fit is a fold that has no test rows."""

    train: Training
    test: Training | None
    builder: Any  # the fitted step that made the features, or None

    @classmethod
    def of(cls, problem: Problem, training: Training, split: Split | None, builder: Any) -> Self:
        train, test = (training, None) if split is None else map(training.take, split)
        assert train is not None
        if builder is None:
            return cls(train, test, None)
        builder, rows = clone(builder), train.rows
        times = None if problem.times is None else problem.times[rows.positions]
        X = builder.fit_transform(
            rows.X, train.task.decode(rows.y), rows.weights, train.groups, times
        )
        test = test and test.with_features(builder.transform(test.rows.X))
        return cls(train.with_features(X), test, builder)

    def after_builder(self, model: Any) -> Any:
        """The fitted model as one that takes the problem's own columns."""
        if self.builder is None:
            return model
        return Pipeline([("features", self.builder), ("model", model)])


def split_problem(
    problem: Problem, training: Training, metric: Metric, seed: int, notes: list[str]
) -> list[Split]:
    n_folds = _FEWER_FOLDS if len(problem.y) > _ROWS_FOR_FEWER_FOLDS else None
    if problem.times is None:
        return shared_splits(n_folds, training, metric, seed)
    splits = forward_splits(problem.times, problem.groups, n_folds or DEFAULT_FOLDS)
    tested = problem.y[np.concatenate([test for _, test in splits])]
    which = "later rows"
    if problem.groups is not None:
        which += " of new groups" if problem.group else " that repeat no earlier one"
    if problem.classes is not None and (tested == tested[0]).all():
        raise InputError(
            f"With --time only the {which} are tested, and all are {quoted(str(tested[0]))}."
        )
    notes.append(f"The scores are from the {which}: {len(tested):,} of {len(problem.y):,}.")
    return splits
