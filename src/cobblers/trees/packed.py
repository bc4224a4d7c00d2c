"""Fitted trees as flat arrays, which know nothing of how they were trained."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cobblers.base.threads import map_threads, slices
from cobblers.columns.schema import Matrix
from cobblers.kernels.layout import (
    NODE,
    RULE_SHIFT,
    TREE_START,
    VARIANCE,
    Floats,
    Ints,
    Longs,
    Records,
    TreeArrays,
)
from cobblers.kernels.predict.compact import flag_features
from cobblers.kernels.predict.walk import (
    BLOCK,
    SMALL_TREE,
    Cells,
    WalkScratch,
    add_leaf_values,
    find_leaves,
)
from cobblers.kernels.predict.walk_sparse import (
    ROWS_AT_ONCE,
    RowBlock,
    SparseColumns,
    SparseRows,
    count_steps,
    find_sparse_leaves,
    walk_sparse_rows,
)

NO_VARIANCES = np.empty(0, VARIANCE)

_CELLS_PER_CALL = 2**20  # of X, copied at once
_WALKS_PER_CALL = 2**20  # so that Ctrl-C is answered
_WALKS_PER_TREE = 2**15  # the same, where one tree is thousands of levels deep
_FEW_CELLS = 2**14  # a sparse matrix up to this size is simply made dense

# These choose how a sparse matrix is read. Reading an entry of a column costs 1.
_STEP_COST, _FEATURE_COST, _CONVERTING_COST = 2.5, 16, 8
_USUAL_DEPTH, _SAMPLED_ENTRIES = 32, 2**13

Walked: TypeAlias = NDArray[Any] | SparseColumns | SparseRows


@dataclass(frozen=True, eq=False)
class Trees:
    """One or more trees, in the layout of `kernels.layout.TreeArrays`.

    Only leaves hold statistics; `trees.statistics` works out the rest on demand.
    """

    starts: Records
    nodes: Records
    levels: Ints
    values: Floats  # [value row, class or output]
    variances: Records  # VARIANCE, by value row; in a full tree, few leaves have one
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
        return cls(starts, nodes, levels, values, list_variances(variances), recorded)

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
        variances = [NO_VARIANCES]
        for part, first in zip(parts, np.cumsum([0, *map(len, parts)]).tolist(), strict=False):
            if len(part.variances):
                variances.append(_shifted(part.variances, starts[first, 1]))
        recorded = [part.recorded for part in parts if part.recorded is not None]
        assert len(recorded) in (0, len(parts))
        # As bytes, since NumPy copies records field by field.
        nodes = np.concatenate([np.empty(0, np.uint8), *(p.nodes.view(np.uint8) for p in parts)])
        return cls(
            starts.view(TREE_START)[:, 0],
            nodes.view(NODE),
            np.concatenate([np.empty(0, np.int32), *(part.levels for part in parts)]),
            np.concatenate([np.empty((0, width)), *(part.values for part in parts)]),
            np.concatenate([part.view(np.uint8) for part in variances]).view(VARIANCE),
            np.concatenate(recorded) if recorded else None,
        )

    @property
    def arrays(self) -> TreeArrays:
        return TreeArrays(self.starts, self.nodes, self.levels)

    def __len__(self) -> int:
        return len(self.starts) - 1

    def part(self, first: int, last: int) -> "Trees":
        """Trees first to last - 1, sharing this one's memory."""
        starts = self.starts[first : last + 1].view(np.int64).reshape(-1, 3)
        nodes, values, levels = map(slice, starts[0].tolist(), starts[-1].tolist())
        variances = NO_VARIANCES
        if len(self.variances):
            low, high = self.variances["value"].searchsorted([values.start, values.stop])
            variances = _shifted(self.variances[low:high], -values.start)
        return Trees(
            (starts - starts[0]).view(TREE_START)[:, 0],
            self.nodes[nodes],
            self.levels[levels],
            self.values[values],
            variances,
            None if self.recorded is None else self.recorded[nodes],
        )

    def each(self) -> list["Trees"]:
        return [self.part(index, index + 1) for index in range(len(self))]

    def leaves(self, X: Matrix) -> Ints:
        """The node number of each row's leaf, in a single tree."""
        return next(self.each_leaves(X))

    def value_rows(self, X: Matrix) -> Ints:
        """The row of `values` that each row's leaf has, in a single tree."""
        return next(self.each_leaves(X, as_values=True))

    def each_leaves(
        self, X: "Matrix | Walked", as_values: bool = False, n_threads: int = 1
    ) -> Iterator[Ints]:
        """Each tree's `leaves` or `value_rows`, found for as many at once as a call allows."""
        X = self._for_walking(X)
        n_rows = len(X) if isinstance(X, np.ndarray) else X.n_rows
        size = min(_WALKS_PER_CALL // max(n_rows, 1), -(-len(self) // n_threads))

        def find(part: slice) -> Ints:
            trees = self if size == len(self) else self.part(part.start, part.stop)
            leaves = np.zeros((len(trees), n_rows), np.int32)

            def walk(packed: TreeArrays, cells: Cells, rows: slice, scratch: WalkScratch) -> None:
                find_leaves(packed, cells, as_values, leaves, rows.start, scratch)

            if isinstance(X, SparseColumns):
                scratch = np.empty(len(trees.nodes), np.int32)
                find_sparse_leaves(trees.arrays, X, as_values, leaves, scratch)
            elif isinstance(X, SparseRows):
                cells = np.zeros(X.n_features * ROWS_AT_ONCE)
                block = RowBlock(cells, *np.empty((3, ROWS_AT_ONCE), np.int64))
                for rows in slices(n_rows, _WALKS_PER_TREE):
                    walk_sparse_rows(
                        trees.arrays, X, rows.start, rows.stop, as_values, leaves, block
                    )
            else:
                trees._by_blocks(walk, X, 1)
            return leaves

        parts = slices(len(self), size)
        for turn in slices(len(parts), n_threads):
            for leaves in map_threads(find, parts[turn], n_threads):
                yield from leaves

    def add_values(
        self, X: Matrix, values: Floats, columns: Longs, sums: Floats, n_threads: int
    ) -> None:
        """Add to `sums` what each tree's leaf has in `values`, starting at that tree's column."""

        def walk(packed: TreeArrays, cells: Cells, rows: slice, scratch: WalkScratch) -> None:
            add_leaf_values(packed, values, columns, cells, sums[rows], scratch)

        walked = self._for_walking(X)
        if isinstance(walked, np.ndarray):
            self._by_blocks(walk, walked, n_threads)
            return
        found = self.each_leaves(walked, True, n_threads)
        for first, column, rows in zip(self.starts["value"], columns, found, strict=False):
            sums[:, column : column + values.shape[1]] += values[first:].take(rows, axis=0)

    def _for_walking(self, X: "Matrix | Walked") -> Walked:
        """A sparse matrix in the form on which these trees are quickest."""
        if isinstance(X, np.ndarray | SparseColumns | SparseRows):
            return X
        if X.shape[0] * X.shape[1] <= _FEW_CELLS:
            return np.asarray(X.toarray())
        if self._suits_rows(X):
            X = X.tocsr()
            return SparseRows(*_compressed(X), *X.shape)
        return as_sparse_columns(X.tocsc())

    def _suits_rows(self, X: Any) -> bool:
        """Whether walking a sparse matrix's rows is quicker than reading its columns."""
        (n_rows, n_features), is_by_row = X.shape, X.format == "csr"
        if is_by_row and n_rows * len(self) * _USUAL_DEPTH < len(self.nodes):
            return True  # even to count the steps would take longer
        if is_by_row:
            sample = X.indices[:_SAMPLED_ENTRIES]
            sizes, scale = np.bincount(sample, minlength=n_features), X.nnz / max(len(sample), 1)
        else:
            sizes, scale = np.diff(X.indptr), 1
        n_entries, depths = count_steps(self.arrays, sizes.astype(np.int64, copy=False))
        walking = _STEP_COST * n_rows * depths + _FEATURE_COST * n_features
        # From CSR, converting takes about as long as copying the rows for their walks.
        return bool(walking + _CONVERTING_COST * X.nnz * (not is_by_row) < n_entries * scale)

    def _by_blocks(
        self,
        walk: Callable[[TreeArrays, Cells, slice, WalkScratch], None],
        X: NDArray[Any],
        n_threads: int,
    ) -> None:
        """Threads split the rows, never the sum over trees, so their number changes nothing."""
        # Enough small trees repay a copy that puts each feature's values side by side.
        by_column = len(self.nodes) <= SMALL_TREE * len(self) and len(self.nodes) > X.shape[1]

        def run(rows: slice) -> None:
            scratch = WalkScratch(*np.empty((3, BLOCK), np.int32))
            walk(self.arrays, as_cells(X, rows, by_column), rows, scratch)

        size = min(_CELLS_PER_CALL // max(X.shape[1], 1), _WALKS_PER_CALL // max(len(self), 1))
        map_threads(run, slices(X.shape[0], min(size, _WALKS_PER_TREE)), n_threads)

    def used_features(self, n_features: int) -> NDArray[np.intp]:
        used = np.zeros(n_features + 1, np.int64)
        flag_features(self.nodes, used)
        return np.flatnonzero(used[1:])

    def on_features(self, features: NDArray[Any]) -> "Trees":
        """The same trees for X[:, features], which are ascending and include all that are used."""
        nodes = self.nodes.copy()
        rules, splits = nodes["rule"], nodes["child"] >= 0
        places = np.searchsorted(features, rules[splits] >> RULE_SHIFT)
        rules[splits] = places << RULE_SHIFT | rules[splits] & ((1 << RULE_SHIFT) - 1)
        return replace(self, nodes=nodes)


def list_variances(by_value_row: Floats | None) -> Records:
    if by_value_row is None:
        return NO_VARIANCES
    rows = np.flatnonzero(by_value_row > 0)
    listed = np.empty(len(rows), VARIANCE)
    listed["value"], listed["variance"] = rows, by_value_row[rows]
    return listed


def _shifted(variances: Records, shift: int) -> Records:
    moved = variances.view(np.int64).copy()
    moved[::2] += shift
    return moved.view(VARIANCE)


def as_sparse_columns(X: Any) -> SparseColumns:
    """X is in CSC format."""
    return SparseColumns(*_compressed(X), X.shape[0])


def _compressed(X: Any) -> tuple[Longs, Ints, Floats]:
    indices = np.require(X.indices, np.int32, ["C", "A", "W"])
    return X.indptr.astype(np.int64), indices, np.require(X.data, np.float64, ["C", "A", "W"])


def as_cells(X: NDArray[Any], rows: slice, by_column: bool) -> Cells:
    first, n_rows = rows.start, rows.stop - rows.start
    if not (X.flags.aligned and (X.flags.f_contiguous or (X.flags.c_contiguous and not by_column))):
        X, first = np.array(X[rows], order="F"), 0
    row_step, feature_step = (1, len(X)) if X.flags.f_contiguous else (X.shape[1], 1)
    flat = X.ravel("K")[first * row_step :]
    flat.flags.writeable = False  # one compiled version serves read-only input too
    return Cells(flat, row_step, feature_step, n_rows)
