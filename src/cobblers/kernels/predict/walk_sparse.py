"""Send a sparse matrix's rows down fitted trees, looking only at its stored entries.

Trees grown on such data are hundreds of levels deep, and at nearly every level a row has a zero.
So a row is labelled with the leaf that zeros would take it to, and only an entry can change that.
"""

from typing import NamedTuple

from cobblers.kernels.jit import kernel, step, u
from cobblers.kernels.layout import RULE_SHIFT, Floats, Ints, Ints2D, Longs, Nodes, TreeArrays
from cobblers.kernels.predict.walk import child_of


class SparseColumns(NamedTuple):
    starts: Longs  # [feature], and the end
    rows: Ints
    values: Floats
    n_rows: int


class Spans(NamedTuple):
    """By node, the entries that its parent's split sent there."""

    values: Floats  # [entry]: what to measure, in place of the values that the splits test
    low: Floats
    high: Floats
    counts: Longs


@kernel
def count_steps(trees: TreeArrays, starts: Longs) -> tuple[int, int]:
    """The entries that `find_sparse_leaves` would read, and the splits on the path of zeros."""
    n_entries, n_splits = 0, 0
    for tree in range(len(trees.starts) - 1):
        nodes = trees.nodes[trees.starts[tree].node : trees.starts[tree + 1].node]
        for node in nodes:
            feature = (node.rule >> RULE_SHIFT) * (node.child >= 0)
            n_entries += (starts[u(feature + 1)] - starts[u(feature)]) * (node.child >= 0)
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


@kernel
def fill_spans(
    nodes: Nodes, levels: Ints, X: SparseColumns, labels: Ints, zero_leaves: Ints, spans: Spans
) -> None:
    """Rows with a negative label are left out."""
    _descend(nodes, levels, X, labels, zero_leaves, spans)
