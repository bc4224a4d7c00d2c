"""Which rows each isolation tree gets. They are drawn again from seeds, never stored.

A tree takes a few hundred rows of what may be millions, so the work must not grow with the table,
as it does for a bag, which is a count for every row.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cobblers.base.caches import FieldsOnly
from cobblers.kernels.isolation import draw_rows
from cobblers.kernels.layout import Floats, Longs

_REDRAWS = 8  # of rows that came up twice, before every row is given a turn instead


@dataclass(frozen=True, eq=False)
class Subsampling(FieldsOnly):
    n_rows: int  # that have weight; 0 if scikit-learn drew them
    n_draws: int
    replace: bool
    positions: Longs | None = None  # of those rows among the user's, if they are not all
    weights: Floats | None = None  # if they differ

    def draw(self, seeds: Sequence[int]) -> Longs:
        """[tree, draw]: rows, ascending."""
        rows = np.empty((len(seeds), self.n_draws), np.int64)
        if self.weights is None:
            # The bits are flipped, since the tree draws its splits from the same seed.
            streams = ~np.array(seeds, np.uint64)[:, None].copy()
            draw_rows(streams, self.replace, np.zeros(self.n_rows, np.uint8), rows)
        else:
            rows[:] = [self._draw_by_weight(self.weights, seed) for seed in seeds]
        rows.sort(axis=1)
        return rows

    def given_rows(self, seed: int) -> Longs:
        """One tree's rows as positions among the user's."""
        rows: Longs = self.draw([seed])[0]
        return rows if self.positions is None else self.positions[rows]

    @cached_property
    def _ends(self) -> Floats:
        assert self.weights is not None
        ends = self.weights.cumsum()
        return np.asarray(ends / ends[-1])

    def _draw_by_weight(self, weights: Floats, seed: int) -> Longs:
        random = np.random.default_rng([seed, 1])
        rows = self._ends.searchsorted(random.random(self.n_draws), "right")
        if self.replace:
            return rows
        for _ in range(_REDRAWS):
            rows = np.unique(rows)
            if len(rows) == self.n_draws:
                return rows
            more = self._ends.searchsorted(random.random(self.n_draws - len(rows)), "right")
            rows = np.append(rows, more)
        # Rows come up in the order of exponential waiting times whose rates are their weights.
        with np.errstate(over="ignore"):
            waits = -np.log1p(-random.random(self.n_rows)) / weights
        waits[rows] = -1
        return waits.argpartition(self.n_draws - 1)[: self.n_draws]
