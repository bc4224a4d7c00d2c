"""Send a sparse matrix's rows down fitted trees, looking only at its stored entries.

Trees grown on such data are hundreds of levels deep, and at nearly every level a row has a zero.
So by columns, a row is labelled with the leaf that zeros would take it to, and only an entry can
change that. Where the splits' columns are long, it is quicker to walk a few rows at a time.
"""

from typing import NamedTuple

from cobblers.kernels.jit import kernel, step, u
from cobblers.kernels.layout import RULE_SHIFT, Floats, Ints, Ints2D, Longs, Nodes, TreeArrays
from cobblers.kernels.predict.walk import child_of, goes_right

ROWS_AT_ONCE = 8  # their walks do not wait for each other


class SparseRows(NamedTuple):
    starts: Longs  # [row], and the end
    features: Ints
    values: Floats
    n_rows: int
    n_features: int


class SparseColumns(NamedTuple):
    starts: Longs  # [feature], and the end
    rows: Ints
    values: Floats
    n_rows: int


class RowBlock(NamedTuple):
    """The few rows that are being walked."""

    cells: Floats  # [feature, row]; all 0 between calls
    at: Longs  # [row]: its node among all the trees'
    roots: Longs  # of its tree
    n_done: Longs  # trees


class Spans(NamedTuple):
    """By node, the entries that its parent's split sent there."""

    values: Floats  # [entry]: what to measure, in place of the values that the splits test
    low: Floats
    high: Floats
    counts: Longs


@kernel
def count_steps(trees: TreeArrays, sizes: Longs) -> tuple[int, int]:
    """The entries that `find_sparse_leaves` would read, and the splits on the path of zeros."""
    n_entries, n_splits = 0, 0
    for tree in range(len(trees.starts) - 1):
        nodes = trees.nodes[trees.starts[tree].node : trees.starts[tree + 1].node]
        for node in nodes:
            feature = (node.rule >> RULE_SHIFT) * (node.child >= 0)
            n_entries += sizes[u(feature)] * (node.child >= 0)
        at = 0
        while nodes[u(at)].child >= 0:
            at = child_of(nodes[u(at)], trees.levels[trees.starts[tree].level :], 0.0)
            n_splits += 1
    return n_entries, n_splits


@step
def _descend(
    nodes: Nodes,
    levels: Ints,
    X: SparseColumns,
    labels: Ints,
    zero_leaves: Ints,
    spans: Spans | None,
) -> None:
    """Label each row with its leaf, unless it has a negative label. `zero_leaves` is scratch."""
    for index in range(len(nodes) - 1, -1, -1):
        node = nodes[index]
        zero_leaves[index] = (
            index if node.child < 0 else zero_leaves[u(child_of(node, levels, 0.0))]
        )
    for row in range(len(labels)):
        labels[row] = labels[row] if labels[row] < 0 else zero_leaves[0]
    # Parents come first, so a row that still has a split's label does reach that split.
    for index in range(len(nodes)):
        node, label = nodes[index], zero_leaves[index]
        if node.child < 0:
            continue
        feature = node.rule >> RULE_SHIFT
        for entry in range(u(X.starts[u(feature)]), u(X.starts[u(feature + 1)])):
            if labels[u(X.rows[entry])] == label:
                child = u(child_of(node, levels, X.values[entry]))
                labels[u(X.rows[entry])] = zero_leaves[child]
                if spans is not None:
                    spans.low[child] = min(spans.low[child], spans.values[entry])
                    spans.high[child] = max(spans.high[child], spans.values[entry])
                    spans.counts[child] += 1


@kernel
def find_sparse_leaves(
    trees: TreeArrays, X: SparseColumns, as_values: bool, leaves: Ints2D, zero_leaves: Ints
) -> None:
    """Fill leaves[tree, row], which starts as zeros, as `find_leaves` does."""
    for tree in range(len(leaves)):
        nodes = trees.nodes[trees.starts[tree].node : trees.starts[tree + 1].node]
        found = leaves[tree]
        _descend(nodes, trees.levels[trees.starts[tree].level :], X, found, zero_leaves, None)
        for row in range(len(found) if as_values else 0):
            found[row] = ~nodes[u(found[row])].child


@step
def _copy_rows(X: SparseRows, first: int, n_rows: int, cells: Floats, clears: bool) -> None:
    for i in range(n_rows):
        for entry in range(u(X.starts[first + i]), u(X.starts[first + i + 1])):
            cells[u(X.features[entry] * ROWS_AT_ONCE + i)] = 0.0 if clears else X.values[entry]


@kernel
def walk_sparse_rows(
    trees: TreeArrays,
    X: SparseRows,
    start: int,
    stop: int,
    as_values: bool,
    leaves: Ints2D,
    block: RowBlock,
) -> None:
    """Fill leaves[tree, start:stop]. A sparse matrix has no categories, so no split has a set."""
    cells, at, roots, n_done = block
    for first in range(start, stop, ROWS_AT_ONCE):
        n_rows = n_walking = min(ROWS_AT_ONCE, stop - first)
        _copy_rows(X, first, n_rows, cells, False)
        for i in range(n_rows):
            at[i] = roots[i] = n_done[i] = 0
        while n_walking:  # each row goes on to the next tree by itself
            for i in range(n_rows):
                node = trees.nodes[u(at[i])]
                if node.child >= 0:
                    x = cells[u((node.rule >> RULE_SHIFT) * ROWS_AT_ONCE + i)]
                    at[i] = roots[i] + node.child + goes_right(node, x)
                elif n_done[i] < len(leaves):
                    leaves[u(n_done[i]), u(first + i)] = (
                        ~node.child if as_values else at[i] - roots[i]
                    )
                    n_done[i] += 1
                    if n_done[i] < len(leaves):
                        at[i] = roots[i] = trees.starts[u(n_done[i])].node
                    else:
                        n_walking -= 1
        _copy_rows(X, first, n_rows, cells, True)


@kernel
def fill_spans(
    nodes: Nodes, levels: Ints, X: SparseColumns, labels: Ints, zero_leaves: Ints, spans: Spans
) -> None:
    """Rows with a negative label are left out."""
    _descend(nodes, levels, X, labels, zero_leaves, spans)
