"""Choose how many members each ensemble gets: out of bag, or by early stopping."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import clone

from cobblers.combining.folds import Split
from cobblers.combining.pool import run_jobs
from cobblers.combining.standardiser import Standardiser
from cobblers.combining.training import Training
from cobblers.kernels.layout import Floats
from cobblers.report.contents import ErrorCurve
from cobblers.workflow.candidates.candidate import Candidate
from cobblers.workflow.candidates.table import Sizing

_MOST_ROWS_FOR_BAGS = 5000  # the members that bagging needs hardly depend on the number of rows
# The limit on bagged members keeps rows x searched features x members below `_MOST_CELLS`.
_MOST_CELLS, _FEWEST_BAGS, _MOST_BAGS = 2 * 10**8, 50, 300
_ENOUGH_VALIDATION_ROWS = 1500  # early stopping uses folds until they test this many rows in all
_ROUNDS_OF_TREES = {"n_estimators": 1500, "n_iter_no_change": 40}
_ROUNDS_OF_OTHERS = {"n_estimators": 100, "n_iter_no_change": 10}
_MOST_POINTS = 60


def choose_sizes(
    candidates: Mapping[str, Candidate],
    training: Training,
    splits: Sequence[Split],
    seed: int,
    n_jobs: int | None,
    verbose: bool,
) -> tuple[dict[str, int], dict[str, ErrorCurve]]:
    """The size and the curve of each candidate whose size the user has not set."""
    folds = list(splits[::-1])  # in time order, the last has the most training rows
    n_tested = np.cumsum([len(test) for _, test in folds])
    folds = folds[: np.searchsorted(n_tested, _ENOUGH_VALIDATION_ROWS) + 1]
    jobs: list[tuple[str, Any]] = []
    for name, candidate in reversed([*candidates.items()]):  # the slowest start first
        if candidate.sizing is Sizing.OUT_OF_BAG:
            jobs.append((name, partial(_out_of_bag_errors, candidate, training, seed)))
        elif candidate.sizing is Sizing.EARLY_STOPPING:
            jobs += [(name, partial(_held_out_errors, candidate, training, fold)) for fold in folds]
    if not jobs:
        return {}, {}
    models = [candidates[name].model for name, _ in jobs]
    n_workers = min(effective_n_jobs(n_jobs), len(jobs))
    results = run_jobs([job for _, job in jobs], models, n_workers, verbose, "Choosing sizes")
    sizes, curves = {}, {}
    for name in candidates:
        if runs := [run for job, run in zip(jobs, results, strict=True) if job[0] == name]:
            sizes[name] = round(float(np.mean(list(map(len, runs)))))
            points = np.unique(np.geomspace(1, sizes[name], _MOST_POINTS).round().astype(np.intp))
            errors = np.mean([run[np.minimum(points, len(run)) - 1] for run in runs], axis=0)
            curves[name] = ErrorCurve(points, errors, str(candidates[name].sizing))
    return sizes, curves


def _out_of_bag_errors(candidate: Candidate, training: Training, seed: int) -> Floats:
    """The out-of-bag error after each member, until more would hardly change the predictions."""
    chosen = np.random.default_rng(seed).permutation(len(training.rows))[:_MOST_ROWS_FOR_BAGS]
    sample = training.take(np.sort(chosen))
    rows, groups = sample.rows, sample.groups
    X = Standardiser().fit_transform(rows.X) if candidate.is_standardised else rows.X
    model = clone(candidate.model).set_params(n_estimators="auto", bootstrap=True, oob_score=True)
    n_rows, n_features = training.rows.X.shape
    searched = math.sqrt(n_features) if model.max_features == "sqrt" else n_features
    model.auto_limit = np.clip(_MOST_CELLS // (n_rows * searched), _FEWEST_BAGS, _MOST_BAGS)
    model.fit(X, training.task.decode(rows.y), rows.weights, groups=groups)
    return np.asarray(1 - model.oob_curve_)


def _held_out_errors(candidate: Candidate, training: Training, split: Split) -> Floats:
    """The error on the split's test rows after each round, up to the best round."""
    task, train, test = training.task, training.rows.take(split[0]), split[1]
    if task.classes:
        test = test[np.isin(training.rows.y[0, test], train.y[0])]
    held_out = training.rows.take(test if len(test) else split[0])
    X, X_val, y_val = train.X, held_out.X, task.decode(held_out.y)
    if candidate.is_standardised:
        standardiser = Standardiser().fit(X)
        X, X_val = standardiser.transform(X), standardiser.transform(X_val)
    rounds = _ROUNDS_OF_OTHERS if candidate.is_standardised else _ROUNDS_OF_TREES
    model = clone(candidate.model).set_params(early_stopping=True, **rounds)
    if "n_iter_no_change" in candidate.user_params:
        model.set_params(n_iter_no_change=candidate.model.n_iter_no_change)
    model.fit(
        X,
        task.decode(train.y),
        train.weights,
        X_val=X_val,
        y_val=y_val,
        sample_weight_val=held_out.weights,
    )
    variance = 1.0 if task.classes else training.rows.y.var()
    losses = (
        stage != y_val if task.classes else (stage - y_val) ** 2
        for stage in model.staged_predict(X_val)
    )
    return np.array([np.average(loss, weights=held_out.weights) / variance for loss in losses])
