"""Sum the members' predictions for the rows that they were not fitted on."""

from typing import NamedTuple

from cobblers.kernels.class_shares import first_largest
from cobblers.kernels.jit import kernel, step, u
from cobblers.kernels.layout import Floats, Floats2D, Ints, Longs


class OutOfBagSums(NamedTuple):
    """The out-of-bag answers so far, by row."""

    sums: Floats2D  # [row, class or output]
    squares: Floats
    counts: Floats
    losses: Floats2D  # [row, output]: of the mean answer; 0 where there is none


@step
def _loss(answer: Floats, count: float, truth: float, width: int) -> float:
    """For a sum of `count` answers: 1 for the wrong class, or with no classes the squared error."""
    if width:
        return 1.0 * (first_largest(answer[:width]) != truth)
    return float(answer[0] / count - truth) ** 2


@kernel
def add_out_of_bag_answers(
    table: Floats2D, leaf_index: Ints, rows: Longs, y: Floats2D, widths: Longs, totals: OutOfBagSums
) -> None:
    """Add one member's answers for some rows. `widths` counts each output's classes."""
    for i in range(len(rows)):
        row = u(rows[i])
        answer, sums, squares = table[u(leaf_index[i])], totals.sums[row], 0.0
        for k in range(len(answer)):
            sums[k] += answer[k]
            squares += answer[k] ** 2
        totals.squares[row] += squares
        totals.counts[row] += 1
        at = 0
        for output in range(len(widths)):
            totals.losses[row, output] = _loss(
                sums[at:], totals.counts[row], y[output, row], widths[output]
            )
            at += max(widths[output], 1)
