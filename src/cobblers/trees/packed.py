"""Fitted trees as flat arrays, which know nothing of how they were trained."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.base.threads import map_threads, slices
from cobblers.columns.schema import Matrix
from cobblers.kernels.layout import (
    NODE,
    RULE_SHIFT,
    TREE_START,
    Floats,
    Ints,
    Longs,
    Packed,
    Records,
)
from cobblers.kernels.walk import (
    BLOCK,
    SMALL_TREE,
    Cells,
    WalkScratch,
    add_leaf_values,
    find_leaves,
)

_CELLS_PER_CALL = 2**20  # of X, copied at once
_WALKS_PER_CALL = 2**20  # so that Ctrl-C is answered


@dataclass(frozen=True, eq=False)
class Trees:
    """One or more trees, in the layout of `kernels.layout.Packed`.

    Only leaves hold statistics; `trees.statistics` works out the rest on demand.
    """

    starts: Records
    nodes: Records
    levels: Ints
    values: Floats  # [value row, class or output]
    variances: Floats | None = None  # by value row; None if all are 0
    recorded: Floats | None = None  # [node, values and impurity], where leaves do not give them

    @classmethod
    def single(
        cls,
        nodes: Records,
        levels: Ints,
        values: Floats,
        variances: Floats | None = None,
        recorded: Floats | None = None,
    ) -> "Trees":
        starts = np.array([(0, 0, 0), (len(nodes), len(values), len(levels))], TREE_START)
        return cls(starts, nodes, levels, values, variances, recorded)

    @classmethod
    def join(cls, parts: Sequence["Trees"], width: int) -> "Trees":
        if len(parts) == 1:
            return parts[0]
        ends = np.concatenate(
            [np.zeros(3, np.int64), *(part.starts.view(np.int64) for part in parts)]
        )
        sizes = np.diff(ends.reshape(-1, 3), axis=0)
        sizes = sizes[sizes[:, 0] > 0]  # the other steps lead back to 0, for the next part
        starts = np.concatenate([np.zeros((1, 3), np.int64), sizes]).cumsum(axis=0)
        variances = [
            np.zeros(len(part.values)) if part.variances is None else part.variances
            for part in (parts if any(part.variances is not None for part in parts) else ())
        ]
        recorded = [part.recorded for part in parts if part.recorded is not None]
        if 0 < len(recorded) < len(parts):
            raise ValueError("warm_start cannot change the members' criterion or monotonic_cst.")
        # As bytes, since NumPy copies records field by field.
        nodes = np.concatenate([np.empty(0, np.uint8), *(p.nodes.view(np.uint8) for p in parts)])
        return cls(
            starts.view(TREE_START)[:, 0],
            nodes.view(NODE),
            np.concatenate([np.empty(0, np.int32), *(part.levels for part in parts)]),
            np.concatenate([np.empty((0, width)), *(part.values for part in parts)]),
            np.concatenate(variances) if variances else None,
            np.concatenate(recorded) if recorded else None,
        )

    def __len__(self) -> int:
        return len(self.starts) - 1

    def part(self, first: int, last: int) -> "Trees":
        """Trees first to last - 1, sharing this one's memory."""
        starts = self.starts[first : last + 1].view(np.int64).reshape(-1, 3)
        nodes, values, levels = map(slice, starts[0].tolist(), starts[-1].tolist())
        return Trees(
            (starts - starts[0]).view(TREE_START)[:, 0],
            self.nodes[nodes],
            self.levels[levels],
            self.values[values],
            None if self.variances is None else self.variances[values],
            None if self.recorded is None else self.recorded[nodes],
        )

    def leaves(self, tree: int, X: Matrix, as_values: bool = False) -> Ints:
        """Each row's leaf in one tree: its node number, or its row of the tree's value table."""
        leaves = np.empty(X.shape[0], np.int32)

        def walk(packed: Packed, cells: Cells, rows: slice, scratch: WalkScratch) -> None:
            find_leaves(packed, 0, cells, as_values, leaves[rows], scratch)

        (self if len(self) == 1 else self.part(tree, tree + 1))._by_blocks(walk, X, 1)
        return leaves

    def value_rows(self, tree: int, X: Matrix) -> Ints:
        return self.leaves(tree, X, as_values=True)

    def add_values(
        self, X: Matrix, values: Floats, columns: Longs, sums: Floats, n_threads: int
    ) -> None:
        """Add to `sums` what each tree's leaf has in `values`, starting at that tree's column."""

        def walk(packed: Packed, cells: Cells, rows: slice, scratch: WalkScratch) -> None:
            add_leaf_values(packed, values, columns, cells, sums[rows], scratch)

        self._by_blocks(walk, X, n_threads)

    def _by_blocks(
        self, walk: Callable[[Packed, Cells, slice, WalkScratch], None], X: Matrix, n_threads: int
    ) -> None:
        """Threads split the rows, never the sum over trees, so their number changes nothing."""
        trees = self
        if not isinstance(X, np.ndarray):
            trees, used = self._renumbered()
            X = X[:, used].tocsr()
        packed = Packed(trees.starts, trees.nodes, trees.levels)

        # Enough small trees repay a copy that puts each feature's values side by side.
        by_column = len(self.nodes) <= SMALL_TREE * len(self) and len(self.nodes) > X.shape[1]

        def run(rows: slice) -> None:
            walk(
                packed,
                _cells(X, rows, by_column),
                rows,
                WalkScratch(*np.empty((3, BLOCK), np.int32)),
            )

        size = min(_CELLS_PER_CALL // max(X.shape[1], 1), _WALKS_PER_CALL // max(len(self), 1))
        map_threads(run, slices(X.shape[0], size), n_threads)

    def _renumbered(self) -> tuple["Trees", NDArray[Any]]:
        """The same trees on only the features that they use, and those features."""
        nodes = self.nodes.copy()
        rules, splits = nodes["rule"], nodes["child"] >= 0
        used, places = np.unique(rules[splits] >> RULE_SHIFT, return_inverse=True)
        rules[splits] = places << RULE_SHIFT | rules[splits] & ((1 << RULE_SHIFT) - 1)
        return replace(self, nodes=nodes), used


def _cells(X: Matrix, rows: slice, by_column: bool) -> Cells:
    first, n_rows = rows.start, rows.stop - rows.start
    if not isinstance(X, np.ndarray):
        X, first = X[rows].toarray(order="F"), 0
    elif not (
        X.flags.aligned and (X.flags.f_contiguous or (X.flags.c_contiguous and not by_column))
    ):
        X, first = np.array(X[rows], order="F"), 0
    row_step, feature_step = (1, len(X)) if X.flags.f_contiguous else (X.shape[1], 1)
    flat = X.ravel("K")[first * row_step :]
    flat.flags.writeable = False  # one compiled version serves read-only input too
    return Cells(flat, row_step, feature_step, n_rows)
