"""The table of predictions that each member made for rows that it had not seen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from sklearn.base import clone

from cobblers.columns.rows import take_rows
from cobblers.combining.folds import Split, make_splits
from cobblers.combining.pool import run_jobs, single_threaded
from cobblers.combining.training import Training
from cobblers.kernels.layout import Floats
from cobblers.members.aligned import class_numbers
from cobblers.members.numbered import NumberedClassifier
from cobblers.members.responses import default_method, response_table

Named: TypeAlias = Mapping[str, Any]


class Fit(NamedTuple):
    member: Any  # None for a fold whose member is not kept
    tables: list[Floats]  # for the fold's test rows, by method
    seconds: float


@dataclass(frozen=True, eq=False)
class OutOfFold:
    """Rows are those of `training.rows`, which leaves out the user's rows of zero weight."""

    names: list[str]
    training: Training
    splits: list[Split]
    predictions: list[Floats]  # by member, [row, column]: the mean over splits, or NaN
    fold_predictions: list[list[Floats]]  # [member][split], for that split's test rows
    fold_choices: dict[str, list[Floats]]  # likewise by name: `predict`'s class numbers, if asked
    fit_seconds: Floats  # [member, split]
    members: list[Any]  # fitted on all rows, if that was asked for
    fold_members: dict[str, list[Any]]  # by name and split; each is None unless asked for

    @property
    def covered(self) -> NDArray[np.bool_]:
        """The rows that have a prediction from every member."""
        return np.asarray(~np.isnan([table[:, 0] for table in self.predictions]).any(axis=0))

    @property
    def table(self) -> Floats:
        """[row, member, column], where the members' methods give equally many columns."""
        return np.stack(self.predictions, axis=1)


def cross_fit(
    named: Named,
    training: Training,
    cv: Any,
    methods: Sequence[str] | None = None,
    *,
    n_jobs: int | None = None,
    refit: bool = True,
    keep_choices: bool = False,
    keep_fold_members: bool = False,
    verbose: bool = False,
) -> OutOfFold:
    """Fit every estimator on the same folds, and collect its predictions for their test rows.

    `methods` default to values or probabilities. With cv="oob", bagged members need no folds.
    """
    methods = methods or [default_method(member, training.task) for member in named.values()]
    method_of = dict(zip(named, methods, strict=True))
    use_bags = isinstance(cv, str) and cv == "oob"
    bagged = {
        name: clone(member).set_params(oob_score=member.oob_score or True)
        for name, member in named.items()
        if use_bags and _has_out_of_bag(member, method_of[name], training)
    }
    splits = make_splits(None if use_bags else cv, training)
    # The fits on all rows take longest, so they go first.
    wanted: list[tuple[str, int | None]] = [(n, None) for n in named if refit or n in bagged]
    wanted += [(n, fold) for n in named if n not in bagged for fold in range(len(splits))]
    asked = {n: [method_of[n], "predict"] if keep_choices else [method_of[n]] for n in named}
    jobs = [(n, None if fold is None else (splits[fold], asked[n])) for n, fold in wanted]
    results = _fit_all({**named, **bagged}, training, jobs, n_jobs, verbose, keep_fold_members)
    fits = dict(zip(wanted, results, strict=True))

    predictions, by_fold, seconds = [], [], np.zeros((len(named), len(splits)))
    choices, fold_members = {}, {}
    for place, name in enumerate(named):
        if name in bagged:
            predictions.append(_out_of_bag(fits[name, None].member, training))
            tables = [predictions[-1][test] for _, test in splits]
        else:
            folds = [fits[name, fold] for fold in range(len(splits))]
            tables = [fit.tables[0] for fit in folds]
            seconds[place] = [fit.seconds for fit in folds]
            fold_members[name] = [fit.member for fit in folds]
            if keep_choices:
                choices[name] = [fit.tables[1] for fit in folds]
            predictions.append(mean_over_splits(tables, splits, len(training.rows)))
        by_fold.append(tables)
    members = [fits[name, None].member for name in named] if refit else []
    result = OutOfFold(
        list(named), training, splits, predictions, by_fold, choices, seconds, members, fold_members
    )
    if not result.covered.any():
        raise ValueError("No row has a held-out prediction from every member.")
    return result


def fit_members(named: Named, training: Training, n_jobs: int | None, verbose: bool) -> list[Any]:
    """Fit each estimator on all the rows, and on no folds."""
    fits = _fit_all(named, training, [(name, None) for name in named], n_jobs, verbose)
    return [fit.member for fit in fits]


def _fit_all(
    named: Named,
    training: Training,
    wanted: Sequence[tuple[str, tuple[Split, list[str]] | None]],
    n_jobs: int | None,
    verbose: bool,
    keep: bool = False,
) -> list[Fit]:
    n_workers = min(effective_n_jobs(n_jobs), len(wanted))
    templates = {
        n: single_threaded(member) if n_workers > 1 else (member, {}) for n, member in named.items()
    }
    jobs = [partial(_fit, name, *templates[name], training, fold, keep) for name, fold in wanted]
    return run_jobs(jobs, list(named.values()), n_workers, verbose)


def _fit(
    name: str,
    template: Any,
    thread_parameters: Mapping[str, Any],
    training: Training,
    fold: tuple[Split, list[str]] | None,
    keep: bool,
) -> Fit:
    start = perf_counter()
    if fold is None:
        member = training.fit(template, name)
        fitted = member.estimator_ if isinstance(member, NumberedClassifier) else member
        if thread_parameters and isinstance(fitted, type(template)):
            fitted.set_params(**thread_parameters)  # it was held to one thread only while fitting
        return Fit(member, [], perf_counter() - start)
    (train, test), methods = fold
    member = training.take(train).fit(template, name, is_fold=True)
    seconds = perf_counter() - start
    X = take_rows(training.rows.X, test)
    tables = [response_table(member, method, X, training.task) for method in methods]
    return Fit(member if keep else None, tables, seconds)


def mean_over_splits(parts: Sequence[Floats], splits: Sequence[Split], n_rows: int) -> Floats:
    sums, counts = np.zeros((n_rows, parts[0].shape[1])), np.zeros((n_rows, 1))
    for part, (_, test) in zip(parts, splits, strict=True):
        sums[test] += part
        counts[test] += 1
    return sums / np.where(counts > 0, counts, np.nan)


def is_bagged(estimator: Any) -> bool:
    """Whether an estimator, fitted or not, can give each member's out-of-bag predictions."""
    return hasattr(type(estimator), "member_predictions")


def _has_out_of_bag(estimator: Any, method: str, training: Training) -> bool:
    return bool(
        is_bagged(estimator)
        and estimator.bootstrap
        and method == default_method(estimator, training.task)
        and training.task.n_outputs == 1
        and not training.has_one_class
    )


def _out_of_bag(member: Any, training: Training) -> Floats:
    if not training.task.classes:
        return np.asarray(member.oob_prediction_[:, None])
    probabilities, classes = member.oob_decision_function_, training.task.classes[0]
    table = np.zeros((len(probabilities), len(classes)))
    table[:, class_numbers(classes, member.classes_)] = probabilities
    table[np.isnan(probabilities[:, 0])] = np.nan
    return table
