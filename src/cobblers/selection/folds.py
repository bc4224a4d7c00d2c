"""Folds that are fair to tables as people save them: sorted, with rare classes and with copies."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from cobblers.combining.folds import CV, DEFAULT_FOLDS, Split, make_splits
from cobblers.combining.training import Training
from cobblers.metrics.scoring import Metric


def is_automatic(cv: Any) -> bool:
    return cv is None or (isinstance(cv, Integral) and CV.accepts(cv))


def shared_splits(
    cv: Any,
    training: Training,
    metric: Metric,
    random_state: Any,
    copies: NDArray[Any] | None = None,
) -> list[Split]:
    """The user's splits; or for a number, shuffled folds that keep groups or copies together."""
    rows = training.rows
    if not is_automatic(cv) or len(rows) < 2:
        return make_splits(cv, training)
    # A unit is a set of rows that must stay in one fold.
    units = training.groups if training.groups is not None else copies
    _, units, sizes = np.unique(
        np.arange(len(rows)) if units is None else units, return_inverse=True, return_counts=True
    )
    if len(sizes) < 2:
        raise ValueError("Cross-validation needs at least 2 groups.")
    n_folds, classes = cv or DEFAULT_FOLDS, np.zeros(len(sizes))
    if training.task.classes:
        classes, n_units = _rarest_classes(units, rows.y[0])
        if cv is None and metric.needs_every_class:
            # No number of folds could give each of them a class that only one unit has.
            n_folds = n_units[n_units > 1].min(initial=n_folds)
    # Dealing out by class and then by size gives each fold its share of both.
    order = np.lexsort((check_random_state(random_state).permutation(len(sizes)), -sizes, classes))
    folds = np.empty(len(sizes), np.intp)
    folds[order] = np.arange(len(sizes)) % n_folds
    in_fold = (folds[units] == fold for fold in range(folds.max() + 1))
    return [(np.flatnonzero(~test), np.flatnonzero(test)) for test in in_fold]


def forward_splits(times: NDArray[Any], groups: NDArray[Any] | None, n_folds: int) -> list[Split]:
    """Test on each stretch of the later half, after training on all before it.

    Rows of the same time stay together, and a group that is in training is not tested.
    """
    ordered = np.sort(times)
    cuts = np.unique(ordered[np.linspace(len(times) // 2, len(times), n_folds, False, dtype=int)])
    cuts = np.unique(cuts.clip(ordered[0] + 1))
    splits = []
    for start, stop in zip(cuts, [*cuts[1:], np.inf], strict=True):
        is_past, is_tested = times < start, (times >= start) & (times < stop)
        if groups is not None:
            is_tested &= ~np.isin(groups, groups[is_past])
        if is_tested.any():
            splits.append((np.flatnonzero(is_past), np.flatnonzero(is_tested)))
    if not splits:
        wanted = "a later time" if groups is None else "a later time and a new group"
        raise ValueError(f"No rows have {wanted}, so there is nothing to test on.")
    return splits


def _rarest_classes(units: NDArray[Any], y: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The rarest class in each unit, and the number of units that have each class."""
    n_classes = int(y.max()) + 1
    unit, label = np.divmod(np.unique(units * n_classes + y), n_classes)
    n_units = np.bincount(label)
    order = np.lexsort((n_units[label], unit))
    return label[order][np.unique(unit[order], return_index=True)[1]], n_units
