"""Turn whatever the user gave as `cv` into splits of the rows that have weight."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import GroupKFold, PredefinedSplit, StratifiedKFold

from cobblers.base.parameters import NONE, Allowed, integer
from cobblers.combining.training import Training

Split: TypeAlias = tuple[NDArray[np.intp], NDArray[np.intp]]

DEFAULT_FOLDS = 5
_SPLITS = Allowed(
    lambda cv: not isinstance(cv, str) and (hasattr(cv, "split") or isinstance(cv, Iterable)),
    "a splitter or a list of (train, test) pairs",
)
CV = NONE | integer(2) | _SPLITS


def make_splits(cv: Any, training: Training) -> list[Split]:
    """Splits as positions in `training.rows`."""
    task, rows = training.task, training.rows
    if not CV.accepts(cv):
        raise ValueError(f"cv must be {CV.wording}. Got {cv!r} instead.")
    if len(rows) < 2:
        raise ValueError("Out-of-fold predictions need at least 2 rows, but X has 1 sample.")
    if cv is None or isinstance(cv, Integral):
        pairs = _default_splits(int(cv or DEFAULT_FOLDS), training)
    elif hasattr(cv, "split") and not isinstance(cv, PredefinedSplit):
        pairs = cv.split(rows.X, task.decode(rows.y), training.groups)
    else:
        pairs = _among_kept_rows(cv.split() if hasattr(cv, "split") else cv, training)
    splits = [(np.asarray(train), np.asarray(test)) for train, test in pairs]
    splits = [(train, test) for train, test in splits if len(train) and len(test)]
    if not splits:
        raise ValueError("cv gave no split with both training rows and test rows.")
    if any(np.isin(test, train).any() for train, test in splits):
        raise ValueError("cv gave a split whose test rows are also training rows.")
    return splits


def _default_splits(n_folds: int, training: Training) -> Any:
    y, groups = training.rows.y[0], training.groups
    if groups is not None:
        if (n_groups := len(np.unique(groups))) < 2:
            raise ValueError("Out-of-fold predictions need at least 2 groups.")
        return GroupKFold(min(n_folds, n_groups)).split(y, groups=groups)
    stratify = len(training.task.classes) == 1
    if stratify and np.unique(y, return_counts=True)[1].min() >= n_folds:
        return StratifiedKFold(n_folds).split(y, y)
    # Dealing the rows out spreads a rare class, or a sorted target, over all the folds.
    order = (
        np.argsort(y, kind="stable") if stratify else np.random.default_rng(0).permutation(len(y))
    )
    folds = np.empty(len(y), np.intp)
    folds[order] = np.arange(len(y)) % n_folds
    return PredefinedSplit(folds).split()


def _among_kept_rows(pairs: Any, training: Training) -> list[Split]:
    """Renumber splits that the user listed, whose positions count rows of zero weight too."""
    rows = training.rows
    places = np.full(rows.n_given, -1, np.intp)
    places[rows.positions] = np.arange(len(rows))

    def kept(given: Any) -> NDArray[np.intp]:
        positions = places[np.asarray(given)] if len(given) else places[:0]
        return np.asarray(positions[positions >= 0])

    try:
        return [(kept(train), kept(test)) for train, test in pairs]
    except (IndexError, TypeError, ValueError) as error:
        raise ValueError(
            f"cv must hold (train, test) pairs of positions among the {rows.n_given} rows."
        ) from error
