"""Prepare a table once, then grow any number of trees on it."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.columns.binning import bin_columns
from cobblers.columns.entries import rank_entries
from cobblers.columns.matrix import by_column, is_mostly_empty
from cobblers.columns.schema import Matrix
from cobblers.columns.task import Task
from cobblers.kernels.layout import BinnedColumns, Floats, Ints, Longs
from cobblers.trees.growers.grid import GridGrower
from cobblers.trees.growers.native import Grown, NativeGrower
from cobblers.trees.growers.sklearn_tree import SklearnGrower
from cobblers.trees.monotone import clip_values
from cobblers.trees.packed import Trees
from cobblers.trees.pruning import prune
from cobblers.trees.settings import TreeSettings, check_targets
from cobblers.trees.statistics import statistics

# A sparse matrix with no more cells than this is quicker binned. The stump loop needs bins, and
# its rounds are so quick that they repay more.
_FEW_CELLS, _CELLS_PER_ENTRY, _STUMP_LOOP_CELLS_PER_ENTRY = 2**14, 10, 100


class TreeBuilder:
    """Picks the grower that the settings and the data call for, then prunes and clips its trees.

    With `exact`, every threshold is tried; otherwise large nodes try up to 255 per feature. With
    `track_rows`, the grower says which leaf each row ended up in.
    """

    def __init__(
        self,
        X: Matrix,
        n_levels: Longs,
        settings: TreeSettings,
        task: Task,
        *,
        exact: bool,
        track_rows: bool = False,
        resampled: bool = False,
        n_threads: int = 1,
    ) -> None:
        X = by_column(X)
        self.settings, self._task = settings, task
        self._every_feature = np.arange(X.shape[1], dtype=np.int32)[None]
        self._make_native = partial(
            NativeGrower,
            settings=settings,
            task=task,
            exact=exact,
            track_rows=track_rows,
            resampled=resampled,
        )
        self.stump_columns: BinnedColumns | None = None  # set if the stump loop can take over
        self._grower: GridGrower | SklearnGrower | NativeGrower | None = None
        is_stump = settings == TreeSettings.stump("gini", X.shape[1])
        if settings.n_steps:
            self._grower = GridGrower(X, n_levels, settings.n_steps, task.widths[0])
        elif settings.criterion == "absolute_error":
            self._grower = SklearnGrower(X, n_levels, settings)
        elif suits_entries(X, boosts_stumps=is_stump and track_rows):
            columns, entries = rank_entries(X, by_row=settings.max_depth > 1)
            self._grower = self._make_native(columns, entries=entries)
        elif is_stump:
            self.stump_columns = bin_columns(X, n_levels, n_threads)
        else:
            self._grower = self._make_native(bin_columns(X, n_levels, n_threads))

    def grow(
        self,
        y: NDArray[Any],
        weights: Floats,
        seeds: Sequence[int],
        features: Ints | None = None,
        are_counts: bool = False,
    ) -> Grown:
        """Grow a tree for each seed, on the rows to which its row of `weights` gives any.

        `y` is coded, [output, row]. `features` has each tree's own, if they are not all. With
        `are_counts`, the weights are whole numbers.
        """
        settings, width = self.settings, sum(self._task.widths)
        if self._grower is None:
            assert self.stump_columns is not None
            self._grower = self._make_native(self.stump_columns)
        check_targets(settings.criterion, y)
        if features is None:
            features = self._every_feature.repeat(len(seeds), axis=0)
        if isinstance(self._grower, NativeGrower):
            grown = self._grower.grow(y, weights, seeds, features, are_counts)
        else:
            each = [
                self._grower.grow(y, *own) for own in zip(weights, seeds, features, strict=True)
            ]
            grown = Grown(Trees.join([tree for tree, _ in each], width), each[-1].value_rows)
        if not (settings.ccp_alpha or settings.monotonic_cst):
            return grown
        return Grown(Trees.join([self._finish(tree) for tree in grown.tree.each()], width), None)

    def _finish(self, tree: Trees) -> Trees:
        settings, task = self.settings, self._task
        if settings.ccp_alpha:
            nodes = statistics(tree, settings.criterion, task.n_outputs)
            tree = prune(tree, nodes, settings.ccp_alpha, not task.classes)
        if settings.monotonic_cst and isinstance(self._grower, NativeGrower):
            nodes = statistics(tree, settings.criterion, task.n_outputs)
            tree = clip_values(tree, nodes, settings.monotonic_cst)
        return tree


def suits_entries(X: Matrix, boosts_stumps: bool) -> bool:
    """Whether to search X's entries, and not to bin its cells."""
    per_entry = _STUMP_LOOP_CELLS_PER_ENTRY if boosts_stumps else _CELLS_PER_ENTRY
    return is_mostly_empty(X, _FEW_CELLS, per_entry)
