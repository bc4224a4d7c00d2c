"""Fit one copy of any scikit-learn estimator on the user's own rows and labels."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import takewhile
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.multiclass import OneVsOneClassifier, OneVsRestClassifier, OutputCodeClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder
from sklearn.utils.validation import has_fit_parameter

from cobblers.base.seeds import derive_seed
from cobblers.columns.rows import take_rows
from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats
from cobblers.members.keywords import changes_rows, weight_parameter
from cobblers.members.numbered import NumberedClassifier
from cobblers.members.sampling import draw_counts

# Their parts are fitted to labels of the wrapper's own making.
RELABELLERS = (
    OneVsOneClassifier,
    OneVsRestClassifier,
    OutputCodeClassifier,
    BaggingClassifier,
    StackingClassifier,
    VotingClassifier,
)


def parts(estimator: Any, closed: tuple[type, ...] = ()) -> Iterator[Any]:
    """The estimator and all those inside it, without looking into the `closed` kinds."""
    yield estimator
    if not isinstance(estimator, closed):
        for name, part in estimator.get_params().items():
            if "__" not in name and hasattr(part, "get_params") and not isinstance(part, type):
                yield from parts(part, closed)


def seeded_clone(estimator: Any, seed: int) -> Any:
    member = clone(estimator)
    names = [name for name in member.get_params() if name.split("__")[-1] == "random_state"]
    return member.set_params(**{name: derive_seed(seed, name) for name in names})


def tolerate_new_levels(member: Any) -> None:
    """A sample may lack a level that the table has, which its encoders must not then refuse."""
    for part in parts(member, (FrozenEstimator,)):
        if isinstance(part, OneHotEncoder) and part.handle_unknown == "error":
            part.set_params(handle_unknown="ignore")
        elif isinstance(part, OrdinalEncoder) and part.handle_unknown == "error":
            part.set_params(handle_unknown="use_encoded_value", unknown_value=-1)


def _keep_classes(member: Any, classes: NDArray[Any], seen: NDArray[Any]) -> None:
    """Cut the parameters that name or count `classes` down to those `seen`."""
    present = np.isin(classes, seen)
    if present.all():
        return
    absent = classes[~present].tolist()
    for part in parts(member, (FrozenEstimator, *RELABELLERS)):
        for name, value in part.get_params(deep=False).items():
            if name == "class_weight" and isinstance(value, Mapping):
                kept = {label: own for label, own in value.items() if label not in absent}
                part.set_params(class_weight=kept or None)
            elif name in ("priors", "class_prior") and np.shape(value) == classes.shape:
                priors = np.asarray(value, np.float64)[present]
                part.set_params(**{name: priors / priors.sum() if priors.any() else None})


def _holds_rows_out(estimator: Any) -> bool:
    """Whether it, or a part of it, has folds or out-of-bag rows."""
    return any(
        hasattr(part, "cv")
        or getattr(part, "oob_score", False)
        or getattr(part, "n_estimators", None) == "auto"
        for part in parts(estimator, (FrozenEstimator,))
    )


def _group_takers(estimator: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The estimator, or those of its steps, that must keep groups together, by `fit`'s keyword."""
    if isinstance(estimator, Pipeline):
        for name, step in takewhile(lambda pair: not changes_rows(pair[1]), estimator.steps):
            yield from _group_takers(step, f"{prefix}{name}__")
    elif has_fit_parameter(estimator, "groups") and _holds_rows_out(estimator):
        yield f"{prefix}groups", estimator


def _needs_distinct_rows(estimator: Any) -> bool:
    """Whether its folds would test on copies of training rows, and weights can stand for copies."""
    is_ungrouped = _holds_rows_out(estimator) and not any(_group_takers(estimator))
    return is_ungrouped and weight_parameter(estimator) is not None


def groups_of_sample(rows: NDArray[np.intp], groups: NDArray[Any] | None) -> NDArray[Any] | None:
    """What a member's own folds must keep together: the user's groups, else copies of a row."""
    if groups is not None and len(np.unique(groups[rows])) > 1:
        return np.asarray(groups[rows])
    return rows if 1 < len(np.unique(rows)) < len(rows) else None


def _typed(classes: NDArray[Any]) -> NDArray[Any]:
    """scikit-learn refuses labels that are numbers in an array of objects."""
    is_boxed = classes.dtype == object and isinstance(classes[0], Real | np.bool_)
    return np.array(classes.tolist()) if is_boxed else classes


def fit_clone(
    member: Any,
    X: Any,
    y: NDArray[Any],
    task: Task,
    *,
    weights: Floats | None,
    groups: NDArray[Any] | None,
    metadata: Mapping[str, Any],
    classes: NDArray[Any] | None = None,
) -> Any:
    """Fit `member`, whose parameters may be changed, to rows that may lack some of the classes.

    `classes` are those that its parameters were written for, if not the task's.
    """
    if len(task.classes) == 1:
        seen = task.classes[0][np.bincount(y[0], minlength=task.widths[0]) > 0]
        if len(seen) == 1:  # which many estimators refuse
            return DummyClassifier().fit(np.zeros((y.shape[1], 1)), task.decode(y))
        _keep_classes(member, task.classes[0] if classes is None else classes, seen)
    arguments, is_routed = dict(metadata), bool(metadata)
    if weights is not None:
        arguments["sample_weight" if is_routed else str(weight_parameter(member))] = weights
    # Without routed metadata, all that is passed is the ensemble's own, which nobody requested.
    with config_context(enable_metadata_routing=is_routed):
        for keyword, taker in _group_takers(member) if groups is not None else ():
            if is_routed and taker is not member:
                taker.set_fit_request(groups=True)
            arguments["groups" if is_routed else keyword] = groups
        labels = Task(list(map(_typed, task.classes)), task.n_outputs).decode(y)
        try:
            member.fit(X, labels, **arguments)
        except (ValueError, TypeError):
            # scikit-learn's ensembles give class numbers, and some members take nothing else.
            if len(task.classes) == 1 and seen.tolist() != list(range(len(seen))):
                with suppress(Exception):  # then the labels were not the cause
                    return NumberedClassifier(clone(member)).fit(X, labels, **arguments)
            raise
    return member


def _resample(weights: Floats, counts: Floats | None, seed: int) -> Floats:
    """Draw from the rows that `counts` has, by weight, as many as it has."""
    rows = np.repeat(np.arange(len(weights)), 1 if counts is None else counts.astype(np.intp))
    return np.bincount(rows, draw_counts(weights[rows], seed), len(weights)).astype(np.float64)


def fit_member(
    template: Any,
    X: Any,
    y: NDArray[Any],
    task: Task,
    weights: Floats | None,
    counts: Floats | None,
    seed: int,
    metadata: Mapping[str, Any],
    groups: NDArray[Any] | None = None,
) -> Any:
    """Use each row `counts` times, with weights of mean 1; resample if it takes no weights.

    `groups` has an entry for each row of X.
    """
    n_rows = y.shape[1]
    if weights is not None and not metadata and weight_parameter(template) is None:
        counts = _resample(weights, counts, seed) if np.ptp(weights) else counts
        weights = None
    member, mean_weight = seeded_clone(template, seed), 1.0
    if counts is not None:
        if not metadata and counts.max() > 1 and _needs_distinct_rows(template):
            weights = counts if weights is None else counts * weights
            counts, mean_weight = np.minimum(counts, 1), counts[counts > 0].mean()
        rows = np.repeat(np.arange(n_rows), counts.astype(np.intp))
        X, y, groups = take_rows(X, rows), y[:, rows], groups_of_sample(rows, groups)
        if weights is not None:
            weights = weights[rows]
        metadata = {
            name: take_rows(value, rows) if np.shape(value)[:1] == (n_rows,) else value
            for name, value in metadata.items()
        }
        tolerate_new_levels(member)
    if weights is not None:
        weights = weights / weights.mean() * mean_weight
    return fit_clone(member, X, y, task, weights=weights, groups=groups, metadata=metadata)
