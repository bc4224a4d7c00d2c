"""Compare estimators, and their combination, on shared folds."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from cobblers.base.errors import listed
from cobblers.base.parameters import ESTIMATOR
from cobblers.columns.task import Task
from cobblers.combining.folds import Split
from cobblers.combining.out_of_fold import OutOfFold, cross_fit, mean_over_splits
from cobblers.combining.training import Training
from cobblers.kernels.layout import Floats
from cobblers.members.fitting import parts
from cobblers.members.probabilities import as_probabilities, probability_method
from cobblers.members.responses import VOTE, response_table
from cobblers.metrics.scoring import Metric
from cobblers.metrics.stand_ins import Predictions
from cobblers.selection.blenders import GeometricMean, Mean, greedy_mean
from cobblers.selection.copies import find_copies
from cobblers.selection.folds import is_automatic, shared_splits
from cobblers.selection.leaderboard import Leaderboard, rank_candidates, score_folds

COMBINATION = "combination"


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Leaderboard):
    """What `compare` returns. Its `oof` and `y` go straight into `blend` and the diagnostics.

    Attributes
    ----------
    entries : list
        The rows, best first. Each has `name`, `score`, `stderr`, `p_value`, `fold_scores` and
        `fit_seconds`. `result[name]` looks one up.
    scoring : str
        The score's name. Higher is better.
    positive : label or None
        The class that a score such as recall is about.
    baseline : float
        The score of guessing from each fold's training rows.
    notes : list of str
        What the user should know about the rows and the scores.
    weights : dict
        Of the combination, learned on all of `oof`.
    oof : dict
        Each estimator's out-of-fold values [row] or probabilities [row, class].
    combined : ndarray
        The same for the combination, with each split's own weights.
    y : ndarray
        The labels of those rows.
    rows : ndarray
        Where those rows are in X: all that have weight and were tested.
    splits : list
        The training and test rows of each fold, as positions in X.
    temperature : float or None
        Set if the combination is a geometric mean, as it may be in `fit_table`.
    """

    weights: dict[str, float]
    oof: dict[str, Floats]
    combined: Floats
    y: NDArray[Any]
    rows: NDArray[np.intp]
    splits: list[Split]
    temperature: float | None = None


def compare(
    estimators: Any,
    X: Any,
    y: Any,
    *,
    scoring: Any = None,
    cv: Any = None,
    groups: Any = None,
    sample_weight: Any = None,
    n_jobs: int | None = None,
    random_state: Any = 0,
    verbose: bool = False,
) -> Comparison:
    """Cross-validate each estimator once, and a weighted mean of them at no further cost.

    In each split, the combination's weights are chosen greedily from the out-of-fold predictions
    for the training rows, and scored on the test rows. An estimator that the scorer refuses is left
    out, with a note.

    Parameters
    ----------
    estimators : dict or list
        Estimators by name, or a list of estimators or of (name, estimator) pairs.
    scoring : str, scorer or None
        A scorer or its name, or a short name such as "auc". By default accuracy or R2.
    cv : int, splitter or list of (train, test) pairs
        A number, by default 5, gives shuffled and stratified folds that keep together each of
        `groups` or else each set of duplicate rows. Anything else is used as it is. The default
        is lower if the score needs every class in every fold and a class is too rare for that.
    sample_weight : array or None
        Weighs the rows in fitting and in scoring.
    random_state : int
        Shuffles the folds. The estimators keep their own.
    """
    named = _by_name(estimators)
    classify = is_classifier(next(iter(named.values())))
    training = Training.read(X, y, sample_weight, groups, classify=classify)
    task, rows = training.task, training.rows
    metric = Metric.of(scoring, task, rows.y[0])
    copies = find_copies(rows.X, rows.y[0]) if is_automatic(cv) and groups is None else None
    splits = shared_splits(cv, training, metric, random_state, copies)
    given_splits = [(rows.positions[train], rows.positions[test]) for train, test in splits]
    methods = [probability_method(member, task) for member in named.values()]
    fits = cross_fit(
        named,
        training,
        given_splits,
        methods,
        n_jobs=n_jobs,
        refit=False,
        keep_choices=classify,
        keep_fold_members=metric.is_custom,
        verbose=verbose,
    )
    by_fold = {
        name: _by_fold(fits, name, method) for name, method in zip(named, methods, strict=True)
    }
    seconds = dict(zip(named, fits.fit_seconds.mean(axis=1).tolist(), strict=True))
    comparison = compare_predictions(by_fold, splits, training, metric, seconds)
    comparison.notes.extend(_notes(named, methods, copies))
    return comparison


def compare_predictions(
    predictions: Mapping[str, Sequence[Predictions]],
    splits: Sequence[Split],
    training: Training,
    metric: Metric,
    seconds: Mapping[str, float],
    uncombined: Collection[str] = (),
    combine: Callable[..., Mean | GeometricMean] = greedy_mean,
) -> Comparison:
    """Rank each model's predictions by split, and a combination of all but the `uncombined`."""
    task, rows, by_fold, seconds = training.task, training.rows, dict(predictions), dict(seconds)
    left_out: list[str] = []
    scores = score_folds(by_fold, splits, training, metric, left_out)
    oof = {
        name: mean_over_splits([fold.table for fold in by_fold[name]], splits, len(rows))
        for name in scores
    }
    members = [name for name in oof if name not in uncombined] or list(oof)
    table = np.stack([oof[name] for name in members], axis=1)
    covered: NDArray[np.bool_] = ~np.isnan(table[:, :, 0].sum(axis=1))

    def weigh(chosen: NDArray[np.intp]) -> Mean | GeometricMean:
        known = chosen[covered[chosen]]
        if len(known) == 0 or len(members) == 1:  # none come before a time series' first split
            return Mean(np.ones(len(members)))
        return combine(table[known], training, known, metric)

    tested = np.flatnonzero(covered)
    rule = weigh(tested)
    weights = dict(zip(members, rule.weights.tolist(), strict=True))
    mixtures = [
        _mixture([by_fold[name][fold] for name in members], weigh(train))
        for fold, (train, _) in enumerate(splits)
    ]
    combined = mean_over_splits([fold.table for fold in mixtures], splits, len(rows))[tested]
    if len(members) > 1:
        by_fold[COMBINATION] = mixtures
        seconds[COMBINATION] = sum(seconds[name] for name in members if weights[name] > 0)
        scores = score_folds({COMBINATION: mixtures}, splits, training, metric, left_out, scores)
    leaderboard = rank_candidates(scores, by_fold, splits, training, metric, seconds)
    columns = slice(None) if task.classes else 0
    return Comparison(
        metric.name,
        leaderboard.entries,
        [*left_out, *leaderboard.notes],
        weights,
        oof={name: answers[tested, columns] for name, answers in oof.items()},
        combined=combined[:, columns],
        y=task.decode(rows.y[:, tested]),
        rows=rows.positions[tested],
        splits=[(rows.positions[train], rows.positions[test]) for train, test in splits],
        positive=metric.positive,
        baseline=leaderboard.baseline,
        temperature=rule.temperature if isinstance(rule, GeometricMean) else None,
    )


def _by_fold(fits: OutOfFold, name: str, method: str) -> list[Predictions]:
    tables, choices = fits.fold_predictions[fits.names.index(name)], fits.fold_choices.get(name)
    return [
        Predictions(
            as_probabilities(tables[fold], method),
            choices[fold][:, 0].astype(np.intp) if choices else None,
            member,
            partial(_table_of, member, method, fits.training.task),
        )
        for fold, member in enumerate(fits.fold_members[name])
    ]


def _table_of(member: Any, method: str, task: Task, X: Any) -> Floats:
    return as_probabilities(response_table(member, method, X, task), method)


def _mixture(members: Sequence[Predictions], rule: Mean | GeometricMean) -> Predictions:
    def mean(tables: list[Floats]) -> Floats:
        return rule.apply(np.stack(tables, axis=1))

    return Predictions(
        mean([member.table for member in members]),
        predict=lambda X: mean([member.predict(X) for member in members if member.predict]),
    )


def _by_name(estimators: Any) -> dict[str, Any]:
    if not isinstance(estimators, Mapping | list | tuple) or not estimators:
        raise ValueError("estimators must be a dict or a list with at least one estimator.")
    named: dict[str, Any] = {}
    for item in estimators.items() if isinstance(estimators, Mapping) else estimators:
        name, member = item if isinstance(item, tuple | list) else (_new_name(item, named), item)
        if str(name) in (*named, COMBINATION):
            raise ValueError(f"The name {name!r} is taken. Give each estimator its own.")
        if not ESTIMATOR.accepts(member):
            raise ValueError(f"{name!r} must be {ESTIMATOR.wording}. Got {member!r} instead.")
        named[str(name)] = member
    if len(set(map(is_classifier, named.values()))) > 1:
        raise ValueError("Give only classifiers or only regressors.")
    return named


def _new_name(estimator: Any, taken: Mapping[str, Any]) -> str:
    kind = type(estimator[-1] if isinstance(estimator, Pipeline) else estimator).__name__
    names = (kind, *(f"{kind} {number + 2}" for number in range(len(taken))))
    return next(name for name in names if name not in taken)


def _has_frozen_part(estimator: Any) -> bool:
    return any(isinstance(part, FrozenEstimator) for part in parts(estimator))


def _notes(named: Mapping[str, Any], methods: list[str], copies: NDArray[Any] | None) -> list[str]:
    notes = []
    if copies is not None:
        n_copies = len(copies) - copies.max() - 1
        notes.append(f"Duplicate rows ({n_copies:,}) were kept in the fold of their original.")
    pairs = zip(named, methods, strict=True)
    if rough := [name for name, method in pairs if method in (VOTE, "decision_function")]:
        notes.append(f"Scores or votes stand in for the probabilities of {listed(rough)}.")
    if frozen := [name for name, member in named.items() if _has_frozen_part(member)]:
        notes.append(f"Frozen, and so flattered if fitted on these rows: {listed(frozen)}.")
    return notes
