"""Prepare a table once, then grow any number of trees on it."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.columns.binning import bin_columns
from cobblers.columns.schema import Matrix
from cobblers.columns.task import Task
from cobblers.kernels.layout import Columns, Floats, Longs
from cobblers.trees.borrowed import BorrowedGrower
from cobblers.trees.grid import GridGrower
from cobblers.trees.grower import Grown, NativeGrower
from cobblers.trees.pruning import prune
from cobblers.trees.settings import TreeSettings
from cobblers.trees.statistics import statistics

# Binning gives every cell a byte. Past this many, it must not dwarf a sparse matrix's own size.
_MOST_SPARSE_CELLS, _MOST_CELLS_PER_ENTRY = 2**26, 50


class Nursery:
    """Picks the grower that the settings and the data call for, and prunes what it grows.

    With `exact`, every threshold is tried; otherwise large nodes try up to 255 per feature.
    """

    def __init__(
        self,
        X: Matrix,
        n_levels: Longs,
        settings: TreeSettings,
        task: Task,
        *,
        exact: bool,
        n_threads: int = 1,
    ) -> None:
        self.settings, self._task, self._exact = settings, task, exact
        self._every_feature = np.arange(X.shape[1], dtype=np.int32)[None]
        self.columns: Columns | None = None
        self._other: GridGrower | BorrowedGrower | None = None
        is_rare = settings.monotonic_cst or settings.criterion in ("absolute_error", "poisson")
        if settings.n_steps:
            self._other = GridGrower(X, n_levels, settings.n_steps, task.widths[0])
        elif is_rare or (_is_too_sparse(X) and settings.criterion != "error"):
            self._other = BorrowedGrower(X, n_levels, settings, task)
        else:
            self.columns = bin_columns(X, n_levels, n_threads)

    @cached_property
    def _native(self) -> NativeGrower:
        """Made on demand, since the stump loop needs only the columns."""
        assert self.columns is not None
        return NativeGrower(self.columns, self.settings, self._task, self._exact, True)

    def grow(self, y: NDArray[Any], weights: Floats, seed: int) -> Grown:
        """Grow a tree on the rows of positive weight. `y` is coded, [output, row]."""
        settings, task = self.settings, self._task
        if self._other:
            grown = self._other.grow(y, weights, seed)
        else:
            grown = self._native.grow(y, weights[None], [seed], self._every_feature)
        if not settings.ccp_alpha:
            return grown
        nodes = statistics(grown.tree, settings.criterion, task.n_outputs)
        return Grown(prune(grown.tree, nodes, settings.ccp_alpha, not task.classes), None)


def _is_too_sparse(X: Matrix) -> bool:
    if isinstance(X, np.ndarray):
        return False
    n_cells = X.shape[0] * X.shape[1]
    is_large = n_cells > max(_MOST_SPARSE_CELLS, _MOST_CELLS_PER_ENTRY * X.nnz)
    return is_large and not np.isnan(X.data).any()
