"""What members say of the rows that they never saw."""

from typing import NamedTuple

from cobblers.kernels.adaboost import first_largest
from cobblers.kernels.compiler import kernel, step, u
from cobblers.kernels.layout import RULE_SHIFT, Floats, Ints, Longs, Packed, Records
from cobblers.kernels.walk import Cells, child_of


class Ballot(NamedTuple):
    """The out-of-bag answers so far, by row."""

    sums: Floats  # [row, class or output]
    squares: Floats
    counts: Floats
    losses: Floats  # [row, output]: of the mean answer; 0 where there is none


@step
def _loss(answer: Floats, count: float, truth: float, width: int) -> float:
    """For a sum of `count` answers: 1 for the wrong class, or with no classes the squared error."""
    if width:
        return 1.0 * (first_largest(answer[:width]) != truth)
    return float(answer[0] / count - truth) ** 2


@kernel
def cast_ballots(
    table: Floats, groups: Ints, rows: Longs, y: Floats, widths: Longs, ballot: Ballot
) -> None:
    """Add one member's answers for some rows. `widths` counts each output's classes."""
    for i in range(len(rows)):
        row = u(rows[i])
        answer, sums, squares = table[u(groups[i])], ballot.sums[row], 0.0
        for k in range(len(answer)):
            sums[k] += answer[k]
            squares += answer[k] ** 2
        ballot.squares[row] += squares
        ballot.counts[row] += 1
        at = 0
        for output in range(len(widths)):
            ballot.losses[row, output] = _loss(
                sums[at:], ballot.counts[row], y[output, row], widths[output]
            )
            at += max(widths[output], 1)


@step
def _leaf_loss(
    nodes: Records, leaf: int, values: Floats, y: Floats, row: int, widths: Longs
) -> float:
    answer, at, loss = values[u(~nodes[u(leaf)].child)], 0, 0.0
    for output in range(len(widths)):
        loss += _loss(answer[at:], 1.0, y[output, u(row)], widths[output]) / len(widths)
        at += max(widths[output], 1)
    return loss


@kernel
def add_permuted_losses(
    tree: Packed,
    values: Floats,
    X: Cells,
    y: Floats,
    widths: Longs,
    rows: Longs,
    donors: Longs,
    folds: Longs,
    tried: Longs,
    rises: Floats,
) -> None:
    """Add to rises[fold, feature] how each row's loss changes with its donor's value there.

    Only a feature on the row's own path can matter, and only from the first split that
    sends the donor the other way.
    """
    nodes = tree.nodes
    for i in range(len(rows)):
        own, other, leaf = rows[i] * X.row_step, donors[i] * X.row_step, 0
        while nodes[u(leaf)].child >= 0:
            x = X.flat[u(own + (nodes[u(leaf)].rule >> RULE_SHIFT) * X.feature_step)]
            leaf = child_of(nodes[u(leaf)], tree.levels, x)
        loss, on_path = _leaf_loss(nodes, leaf, values, y, rows[i], widths), 0
        while on_path != leaf:
            node = nodes[u(on_path)]
            feature = node.rule >> RULE_SHIFT
            at = child_of(node, tree.levels, X.flat[u(other + feature * X.feature_step)])
            on_path = child_of(node, tree.levels, X.flat[u(own + feature * X.feature_step)])
            if at == on_path or tried[u(feature)] == i + 1:
                continue
            tried[u(feature)] = i + 1
            while nodes[u(at)].child >= 0:
                asked = nodes[u(at)].rule >> RULE_SHIFT
                x = X.flat[u((other if asked == feature else own) + asked * X.feature_step)]
                at = child_of(nodes[u(at)], tree.levels, x)
            rises[u(folds[i]), u(feature)] += (
                _leaf_loss(nodes, at, values, y, rows[i], widths) - loss
            )
