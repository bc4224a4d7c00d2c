"""Choose how many members each ensemble gets: out of bag, or by early stopping."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from sklearn.base import clone

from cobblers.bagging.base import Bagged
from cobblers.combining.folds import Split
from cobblers.combining.pool import run_jobs
from cobblers.combining.standardiser import Standardiser
from cobblers.combining.training import Training
from cobblers.kernels.layout import Floats
from cobblers.workflow.candidates.candidate import Candidate

_MOST_ROWS_FOR_BAGS = 5000  # the members that bagging needs hardly depend on the number of rows
# Bagged ensembles stop where their members would have searched this many cells between them.
_MOST_CELLS, _FEWEST_BAGS, _MOST_BAGS = 2 * 10**8, 50, 300
_ENOUGH_VALIDATION_ROWS = 1500  # folds are watched until they have this many between them
_ROUNDS_OF_TREES = {"n_estimators": 1500, "n_iter_no_change": 40}
_ROUNDS_OF_OTHERS = {"n_estimators": 100, "n_iter_no_change": 10}
_MOST_POINTS = 60


@dataclass(frozen=True, eq=False)
class Curve:
    """The error rate, or 1 - R2, at some sizes up to the chosen one."""

    sizes: NDArray[np.intp]
    errors: Floats
    basis: str  # "out of bag" or "held out"


def choose_sizes(
    candidates: Mapping[str, Candidate],
    training: Training,
    splits: Sequence[Split],
    seed: int,
    n_jobs: int | None,
    verbose: bool,
) -> tuple[dict[str, int], dict[str, Curve]]:
    """The size and the curve of each candidate whose size is open."""
    watched = list(splits[::-1])  # in time order, the last has the most training rows
    n_watched = np.searchsorted(np.cumsum([len(t) for _, t in watched]), _ENOUGH_VALIDATION_ROWS)
    jobs: list[tuple[str, Any]] = []
    for name, own in reversed([*candidates.items()]):  # boosting takes longest
        if own.needs_size and isinstance(own.core, Bagged):
            jobs.append((name, partial(_settle, own, training, seed)))
        elif own.needs_size:
            jobs += [
                (name, partial(_stop_early, own, training, s)) for s in watched[: n_watched + 1]
            ]
    if not jobs:
        return {}, {}
    cores = [own.core for own in candidates.values() if own.needs_size]
    n_workers = min(effective_n_jobs(n_jobs), len(jobs))
    results = run_jobs([job for _, job in jobs], cores, n_workers, verbose, "Choosing sizes")
    sizes, curves = {}, {}
    for name in candidates:
        if runs := [run for (own, _), run in zip(jobs, results, strict=True) if own == name]:
            sizes[name] = round(float(np.mean(list(map(len, runs)))))
            points = np.unique(np.geomspace(1, sizes[name], _MOST_POINTS).round().astype(np.intp))
            errors = np.mean([run[np.minimum(points, len(run)) - 1] for run in runs], axis=0)
            is_bagged = isinstance(candidates[name].core, Bagged)
            curves[name] = Curve(points, errors, "out of bag" if is_bagged else "held out")
    return sizes, curves


def _settle(candidate: Candidate, training: Training, seed: int) -> Floats:
    """The out-of-bag error after each member, until more would hardly change the predictions."""
    chosen = np.random.default_rng(seed).permutation(len(training.rows))[:_MOST_ROWS_FOR_BAGS]
    sample = training.take(np.sort(chosen))
    rows, groups = sample.rows, sample.groups
    X = Standardiser().fit_transform(rows.X) if candidate.is_standardised else rows.X
    model = clone(candidate.core).set_params(n_estimators="auto", bootstrap=True, oob_score=True)
    n_rows, n_features = training.rows.X.shape
    searched = math.sqrt(n_features) if model.max_features == "sqrt" else n_features
    model.auto_limit = np.clip(_MOST_CELLS // (n_rows * searched), _FEWEST_BAGS, _MOST_BAGS)
    model.fit(X, training.task.decode(rows.y), rows.weights, groups=groups)
    return np.asarray(1 - model.oob_curve_)


def _stop_early(candidate: Candidate, training: Training, split: Split) -> Floats:
    """The error on the split's test rows after each round, up to the best round."""
    task, train, test = training.task, training.rows.take(split[0]), split[1]
    if task.classes:
        test = test[np.isin(training.rows.y[0, test], train.y[0])]
    held = training.rows.take(test if len(test) else split[0])
    X, X_val, y_val = train.X, held.X, task.decode(held.y)
    if candidate.is_standardised:
        standardiser = Standardiser().fit(X)
        X, X_val = standardiser.transform(X), standardiser.transform(X_val)
    rounds = _ROUNDS_OF_OTHERS if candidate.is_standardised else _ROUNDS_OF_TREES
    model = clone(candidate.core).set_params(early_stopping=True, **rounds)
    if candidate.has_own_patience:
        model.set_params(n_iter_no_change=candidate.core.n_iter_no_change)
    model.fit(
        X,
        task.decode(train.y),
        train.weights,
        X_val=X_val,
        y_val=y_val,
        sample_weight_val=held.weights,
    )
    unit = 1.0 if task.classes else training.rows.y.var()
    misses = (
        stage != y_val if task.classes else (stage - y_val) ** 2
        for stage in model.staged_predict(X_val)
    )
    return np.array([np.average(own, weights=held.weights) / unit for own in misses])
