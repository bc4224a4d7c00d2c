"""The folds on which a problem is scored."""

import numpy as np

from cobblers.base.errors import InputError, quoted
from cobblers.combining.folds import DEFAULT_FOLDS, Split
from cobblers.combining.training import Training
from cobblers.metrics.scoring import Metric
from cobblers.selection.folds import forward_splits, shared_splits
from cobblers.workflow.problem.problem import Problem

_ROWS_FOR_FEWER_FOLDS, _FEWER_FOLDS = 25_000, 3


def split_problem(
    problem: Problem, training: Training, metric: Metric, seed: int, notes: list[str]
) -> list[Split]:
    n_folds = _FEWER_FOLDS if len(problem.y) > _ROWS_FOR_FEWER_FOLDS else None
    if problem.times is None:
        return shared_splits(n_folds, training, metric, seed)
    splits = forward_splits(problem.times, problem.groups, n_folds or DEFAULT_FOLDS)
    tested = problem.y[np.concatenate([test for _, test in splits])]
    which = "later rows" if problem.groups is None else "later rows of new groups"
    if problem.classes is not None and (tested == tested[0]).all():
        raise InputError(
            f"With --time only the {which} are tested, and all are {quoted(str(tested[0]))}."
        )
    notes.append(f"The scores are from the {which}: {len(tested):,} of {len(problem.y):,}.")
    return splits
