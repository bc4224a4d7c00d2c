"""Drive gradient boosting's own grower through many rounds at a time."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Self

import numpy as np

from cobblers.base.seeds import derive_seed
from cobblers.base.threads import Item, Result, map_threads
from cobblers.boosting.protocol import Rounds
from cobblers.kernels.boost.newton import Gradients
from cobblers.kernels.histogram.workspace import NewtonTargets
from cobblers.kernels.layout import Bytes, Floats, Longs
from cobblers.members.native_learner import NativeLearner
from cobblers.members.protocol import Learner
from cobblers.trees.histogram.grower import BoostingGrower, TreeBytes, join_trees
from cobblers.trees.settings import HistogramOptions

_CELLS_PER_BATCH = 2**28  # of rounds, so that progress is reported and scores are checked
_CELLS_WORTH_A_THREAD = 2**14  # in a round
_ROWS_FOR_SHARED_TREES = 2**17  # with fewer, a round's trees each get a thread of their own


class HistogramLoop:
    @classmethod
    def for_learner(cls, learner: Learner, arrays: Gradients, subsample: float) -> Self | None:
        if isinstance(learner, NativeLearner) and learner.histograms:
            return cls(learner, learner.histograms, arrays, subsample)
        return None

    def __init__(
        self, learner: NativeLearner, options: HistogramOptions, arrays: Gradients, subsample: float
    ) -> None:
        settings, table = learner.settings, learner.table
        self._learner, self._n_columns, n_rows = learner, len(arrays.scores), len(table.by_row)
        n_cells = table.codes.size * self._n_columns
        self._most_rounds = _CELLS_PER_BATCH // n_cells + 1
        n_threads = max(min(learner.n_threads, n_cells // _CELLS_WORTH_A_THREAD), 1)
        n_growers = min(n_threads, self._n_columns) if n_rows < _ROWS_FOR_SHARED_TREES else 1
        hessians = arrays.sample_weight[None] if options.first_order else arrays.weights
        targets = NewtonTargets(arrays.scores, arrays.steps, arrays.weights, hessians)
        n_drawn = max(int(subsample * n_rows), 1)
        self._growers = [
            BoostingGrower(table, settings, options, targets, n_drawn, n_threads // n_growers)
            for _ in range(n_growers)
        ]

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Share a pass over the rows among the threads that grow the trees."""
        if len(self._growers) == 1:
            return self._growers[0].helpers.map(function, items)
        return map_threads(function, items, self._learner.n_threads)

    def run(
        self,
        seeds: Iterator[int],
        limit: int,
        target_error: float,
        alpha: float,
        longest_value: float,
        leaf_values: Callable[[int, Longs, int, Bytes | None], Floats] | None,
        end_round: Callable[[Bytes | None], tuple[float, float]],
    ) -> Rounds:
        """The two functions are those of `NewtonState`."""
        fits: list[tuple[TreeBytes, float]] = []
        idle, losses, drawn = list(self._growers), [], None

        def fit(column: int) -> tuple[TreeBytes, float]:
            nonlocal drawn
            grower = idle.pop()
            values, drawn = grower.grow(column, seed, derive_seed(seed, column)), grower.drawn
            if leaf_values:
                values[:] = leaf_values(column, grower.leaf_index, len(values), drawn)
            if longest_value < np.inf:
                values.clip(-longest_value, longest_value, out=values)
            fitted = grower.add_to_scores(alpha)
            idle.append(grower)
            return fitted

        for seed in islice(seeds, min(limit, self._most_rounds)):  # noqa: B007 (`fit` reads it)
            fits += map_threads(fit, range(self._n_columns), len(self._growers))
            losses.append(end_round(drawn))
            if losses[-1][0] <= target_error:
                break
        trees, errors = zip(*fits, strict=True)
        by_round = np.reshape(errors, (-1, self._n_columns))
        members = self._learner.as_members(join_trees(trees))
        return Rounds(
            members, by_round, np.full(by_round.shape, alpha), *np.transpose(losses).copy()
        )
