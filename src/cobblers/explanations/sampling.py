"""Shapley values of any function, from a sample of the orders in which players can join."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from cobblers.base.threads import map_threads, slices
from cobblers.columns.rows import count_rows, take_rows
from cobblers.explanations.hybrids import hybrids_of
from cobblers.kernels.layout import Floats, Longs

_CELLS_PER_CALL = 2**18  # of hybrid rows
_FEWEST_HYBRIDS = 256
_STEPS_PER_PART = 2**16


class SampledShapley:
    """Each walk turns one background row into the row to explain, a player at a time.

    A walk's steps add up to the difference of the two outputs, and all background rows have equally
    many walks, so the values add up exactly. Each order is also walked backwards, which makes the
    values exact where no more than two players interact. All rows get the same walks.
    """

    def __init__(
        self,
        function: Callable[[Any], Floats],
        background: Any,
        players: Longs,
        n_players: int,
        n_permutations: int,
        seed: int,
    ) -> None:
        self._function, self._background = function, background
        self._players, self._n_players = players, n_players
        self._starts = function(background)
        self.base = self._starts.mean(axis=0)
        n_rounds = math.ceil(n_permutations / 2 / len(self._starts))
        self._others = np.tile(np.arange(len(self._starts)), 2 * n_rounds)  # by walk
        ascending = np.tile(np.arange(n_players, dtype=np.int32), (len(self._others) // 2, 1))
        turns = np.random.default_rng(seed).permuted(ascending, axis=1)
        self._turns = np.vstack([turns, n_players - 1 - turns])  # [walk, player]
        self._orders = self._turns.argsort(axis=1)  # [walk, turn]

    def values(self, X: Any, n_threads: int) -> Floats:
        """[row, player, output]"""
        n_rows = count_rows(X)
        parts = slices(n_rows, _STEPS_PER_PART // self._turns.size)

        def walk(rows: slice) -> Floats:
            return self._walk(take_rows(X, np.arange(rows.start, rows.stop)))

        return np.concatenate(map_threads(walk, parts, n_threads))

    def _walk(self, X: Any) -> Floats:
        hybrids, n_walks = hybrids_of(X, self._background), len(self._others)
        players, n_rows = self._players[hybrids.columns], count_rows(X)
        # A player whose cells are the background's changes nothing, and needs no step.
        differs = np.zeros((n_rows, len(self._starts), self._n_players), bool)
        rows, others, columns = hybrids.differing().nonzero()
        differs[rows, others, players[columns]] = True
        rows, walks, turns = differs[:, self._others[:, None], self._orders].nonzero()
        others, joins_at = self._others[walks], self._turns[:, players]

        outputs = np.empty((len(rows), len(self.base)))
        for part in slices(len(rows), max(_CELLS_PER_CALL // (len(players) + 1), _FEWEST_HYBRIDS)):
            is_own = joins_at.take(walks[part], axis=0) <= turns[part, None].astype(np.int32)
            outputs[part] = self._function(hybrids.mix(rows[part], others[part], is_own))
        before = np.roll(outputs, 1, axis=0)
        is_first = np.diff(rows * n_walks + walks, prepend=-1) > 0
        before[is_first] = self._starts[others[is_first]]
        cells, n_cells = rows * self._n_players + self._orders[walks, turns], differs[:, 0].size
        sums = [np.bincount(cells, gains, n_cells) for gains in (outputs - before).T]
        return np.stack(sums, axis=1).reshape(n_rows, self._n_players, -1) / n_walks
