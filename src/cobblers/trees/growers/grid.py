"""The stump of *Machine Learning in Action*, which tries evenly spaced thresholds."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.columns.schema import Matrix
from cobblers.kernels.layout import NODE, RULE_SHIFT, TIE, Floats, Ints, Longs
from cobblers.trees.growers.native import Grown
from cobblers.trees.packed import Trees


class GridGrower:
    def __init__(self, X: Matrix, n_levels: Longs, n_steps: int, n_classes: int) -> None:
        columns = np.asarray(X.T if isinstance(X, np.ndarray) else X.T.toarray(), np.float64)
        if (n_levels > 2).any():
            raise ValueError(
                "A grid of thresholds needs numbers, but X has categories. "
                "StumpClassifier(n_steps=None) takes them."
            )
        low, high = (
            np.nan_to_num(end.reduce(columns, axis=1))[:, None] for end in (np.fmin, np.fmax)
        )
        self._has_missing = np.isnan(columns.sum(axis=1))
        self._thresholds = low + np.arange(-1, n_steps + 1) * ((high - low) / n_steps)
        # A row goes left for every threshold from its cell on; a missing value never does.
        self._cells = np.array(list(map(np.searchsorted, self._thresholds, columns)))
        self._n_classes = n_classes

    def grow(self, y: NDArray[Any], weights: Floats, seed: int, features: Ints) -> Grown:
        n_classes, n_cells = self._n_classes, self._thresholds.shape[1] + 1
        counted = [
            np.bincount(self._cells[j] * n_classes + y[0], weights, n_cells * n_classes)
            for j in features
        ]
        below = np.reshape(counted, (-1, n_cells, n_classes)).cumsum(axis=1)
        left, right = below[:, :-1], below[:, -1:] - below[:, :-1]
        if n_classes == 2:  # first the lower class on the left, then on the right
            correct = left + right[..., ::-1]
        else:
            correct = left.max(axis=2, keepdims=True) + right.max(axis=2, keepdims=True)
        first_best = np.argmax(correct >= correct.max() - TIE * weights.sum())
        place, step, direction = np.unravel_index(first_best, correct.shape)
        feature = features[place]

        masses = np.array([left[place, step], right[place, step]])
        votes = np.array([direction, 1 - direction]) if n_classes == 2 else masses.argmax(axis=1)
        # A side that is empty or tied still votes the way that the direction says.
        clear = (masses.argmax(axis=1) == votes) & masses.any(axis=1)
        values = np.where(clear[:, None], masses, np.eye(n_classes)[votes])
        sides = (self._cells[feature] > step).astype(np.int32)
        counts, side_weights = np.bincount(sides[weights > 0], minlength=2), masses.sum(axis=1)
        root = (
            1,
            int(feature) << RULE_SHIFT
            | int(counts[0] > counts[1] and not self._has_missing[feature]),
            self._thresholds[feature, step],
        )
        nodes = np.array([root, *zip((~0, ~1), counts, side_weights, strict=True)], NODE)
        shares = values / values.sum(axis=1, keepdims=True)
        return Grown(Trees.single(nodes, np.empty(0, np.int32), shares), sides)
