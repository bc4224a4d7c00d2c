"""The inner folds, on which a row's columns are made without its own label."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.combining.folds import Split
from cobblers.kernels.layout import Floats

_STRETCHES = 10


def inner_splits(
    weights: Floats,
    groups: NDArray[Any] | None,
    times: NDArray[Any] | None,
    n_folds: int,
    seed: int,
) -> list[Split]:
    """No row is tested twice. One that no other rows may speak for is not tested at all.

    The folds ignore the label, since balancing them would tie a row's label to the others'.
    """
    units = np.arange(len(weights)) if groups is None else groups
    dealt = np.random.default_rng(seed).permutation(units.max() + 1)[units]
    if times is None:
        masks = [(dealt % n_folds != fold, dealt % n_folds == fold) for fold in range(n_folds)]
    else:
        stretches = np.searchsorted(np.sort(times), times) * _STRETCHES // len(times)
        # Groups are tested half at a time, in case every group has rows in every stretch.
        halves = [True] if groups is None else [dealt % 2 == 0, dealt % 2 == 1]
        tests = [(k, (stretches == k) & half) for k in range(_STRETCHES) for half in halves]
        masks = [((stretches < k) & ~np.isin(units, units[test]), test) for k, test in tests]
    return [
        (np.flatnonzero(train), np.flatnonzero(test))
        for train, test in masks
        if weights[train].any() and test.any()
    ]
