"""Choose the number of neighbours and the smoothing by their leave-one-out loss."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.base.threads import slices
from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats, Longs
from cobblers.learners.base import Trainer
from cobblers.learners.neighbours.function import NeighboursFunction, closeness
from cobblers.learners.neighbours.search import searcher

_COUNTS = (4, 8, 16, 32, 64, 128, 256)
_SMOOTHINGS = 10.0 ** np.arange(2, -4.1, -0.5)
_MOST_SCORED_ROWS = 1000
_ROWS_PER_STEP = 100


class NeighboursTrainer(Trainer):
    def __init__(self, inputs: Floats, task: Task, n_neighbors: int | None) -> None:
        self._task, self._counts = task, _COUNTS if n_neighbors is None else (n_neighbors,)
        # Equal rows become one point, or they could fill a neighbourhood.
        rows = (inputs + 0.0).view(np.dtype((np.void, inputs[0].nbytes)))[:, 0]
        _, firsts, self._point_of_row = np.unique(rows, return_index=True, return_inverse=True)
        self._points = inputs[firsts]

    def fit(
        self, y: NDArray[Any], weights: Floats, seeds: Sequence[int], report: Callable[[int], None]
    ) -> list[NeighboursFunction]:
        return [self._fit(y, row, report) for row in weights]

    def _fit(
        self, y: NDArray[Any], weights: Floats, report: Callable[[int], None]
    ) -> NeighboursFunction:
        rows, is_class = np.flatnonzero(weights), bool(self._task.classes)
        targets = np.eye(self._task.widths[0])[y[rows]] if is_class else y[rows, None]
        weights = weights[rows] / weights[rows].mean()
        used, homes = np.unique(self._point_of_row[rows], return_inverse=True)
        sums = np.column_stack([np.bincount(homes, weights * column) for column in targets.T])
        prior = sums.sum(axis=0) / weights.sum()
        function = NeighboursFunction(
            self._points[used],
            np.asarray(sums, np.float64),
            np.asarray(np.bincount(homes, weights), np.float64),
            np.maximum(prior, 1e-12) if is_class else prior,
            1.0,
            0,
            is_class,
        )
        scored = np.random.default_rng(0).permutation(len(rows))[:_MOST_SCORED_ROWS]
        return self._tuned(function, homes[scored], targets[scored], weights[scored], report)

    def _tuned(
        self,
        function: NeighboursFunction,
        homes: Longs,
        targets: Floats,
        weights: Floats,
        report: Callable[[int], None],
    ) -> NeighboursFunction:
        counts = sorted({min(count, len(function.points) - 1) for count in self._counts})
        search = searcher(function.points, len(homes))
        losses, smoothings = np.zeros((len(counts), len(_SMOOTHINGS))), _SMOOTHINGS[:, None, None]
        for step, part in enumerate(slices(len(homes), _ROWS_PER_STEP), 1):
            truth = targets[part]
            places, squares = search(function.points[homes[part]], counts[-1] + 1)
            # The row's own weight is taken out of its point, which may have other rows too.
            own = (places == homes[part, None]) * weights[part, None]
            for place, count in enumerate(counts):
                factors = closeness(squares[:, : count + 1])
                sums, totals = function.totals(places[:, : count + 1], factors)
                left_out = np.vecdot(factors, own[:, : count + 1])[:, None]
                sums, totals = sums - left_out * truth, totals - left_out
                values = (sums + smoothings * function.prior) / (totals + smoothings)
                errors = (
                    -truth * np.log(values.clip(1e-300))
                    if function.is_logarithm
                    else (values - truth) ** 2
                )
                losses[place] += errors.sum(axis=2) @ weights[part]
            report(step)
        best, smoothing = divmod(int(losses.argmin()), len(_SMOOTHINGS))
        return replace(function, n_neighbors=counts[best], smoothing=float(_SMOOTHINGS[smoothing]))
