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
from cobblers.columns.rows import take_metadata, take_rows
from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats
from cobblers.members.keywords import changes_rows, weight_keyword
from cobblers.members.numbered import NumberedClassifier
from cobblers.members.sampling import draw_counts

# These wrappers recode the labels, so the estimators inside them never see the user's classes.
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
                kept = {label: weight for label, weight in value.items() if label not in absent}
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
    return is_ungrouped and weight_keyword(estimator) is not None


def _groups_of_sample(rows: NDArray[np.intp], groups: NDArray[Any] | None) -> NDArray[Any] | None:
    """What a member's inner folds must keep together: the user's groups, else copies of a row."""
    if groups is not None and len(np.unique(groups[rows])) > 1:
        return np.asarray(groups[rows])
    return rows if 1 < len(np.unique(rows)) < len(rows) else None


def _typed(classes: NDArray[Any]) -> NDArray[Any]:
    """scikit-learn refuses labels that are numbers in an array of objects."""
    is_boxed = classes.dtype == object and isinstance(classes[0], Real | np.bool_)
    return np.array(classes.tolist()) if is_boxed else classes


def _fit_to_labels(
    member: Any,
    X: Any,
    y: NDArray[Any],
    task: Task,
    weights: Floats | None,
    groups: NDArray[Any] | None,
    metadata: Mapping[str, Any],
    classes: NDArray[Any] | None,
) -> Any:
    """Call `fit` with the user's labels, on rows that may lack some of the classes."""
    if len(task.classes) == 1:
        seen = task.classes[0][np.bincount(y[0], minlength=task.widths[0]) > 0]
        if len(seen) == 1:  # many estimators refuse a single class
            return DummyClassifier().fit(np.zeros((y.shape[1], 1)), task.decode(y))
        _keep_classes(member, task.classes[0] if classes is None else classes, seen)
    arguments, is_routed = dict(metadata), bool(metadata)
    if weights is not None:
        arguments["sample_weight" if is_routed else str(weight_keyword(member))] = weights
    # Routing stays off unless the user routed metadata, since no member has requested the weights
    # and groups that the ensemble passes.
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
    """New counts: a sample of the same size, drawn by weight from the one in `counts`."""
    rows = np.repeat(np.arange(len(weights)), 1 if counts is None else counts.astype(np.intp))
    return np.bincount(rows, draw_counts(weights[rows], seed), len(weights)).astype(np.float64)


def fit_member(
    member: Any,
    X: Any,
    y: NDArray[Any],
    task: Task,
    *,
    weights: Floats | None = None,
    counts: Floats | None = None,
    groups: NDArray[Any] | None = None,
    metadata: Mapping[str, Any] | None = None,
    classes: NDArray[Any] | None = None,
    seed: int = 0,
    normalise_weights: bool = False,
) -> Any:
    """Fit a new clone, whose parameters may be changed to suit the rows, and return the model.

    Each row is used `counts` times. If the member takes no weights, rows are drawn by weight from
    `seed`. `classes` are those that its parameters were written for, if not the task's.
    """
    n_rows, metadata, mean_weight = y.shape[1], metadata or {}, 1.0
    if weights is not None and not metadata and weight_keyword(member) is None:
        counts = _resample(weights, counts, seed) if np.ptp(weights) else counts
        weights = None
    if counts is not None:
        if not metadata and counts.max() > 1 and _needs_distinct_rows(member):
            weights = counts if weights is None else counts * weights
            counts, mean_weight = np.minimum(counts, 1), counts[counts > 0].mean()
        rows = np.repeat(np.arange(n_rows), counts.astype(np.intp))
        X, y, groups = take_rows(X, rows), y[:, rows], _groups_of_sample(rows, groups)
        weights = None if weights is None else weights[rows]
        metadata = take_metadata(metadata, rows, n_rows)
        tolerate_new_levels(member)
    if weights is not None and normalise_weights:
        weights = weights / weights.mean() * mean_weight
    return _fit_to_labels(member, X, y, task, weights, groups, metadata, classes)
