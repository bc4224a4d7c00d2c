"""What members say of the rows that they never saw."""

from typing import NamedTuple

from cobblers.kernels.boost.adaboost import first_largest
from cobblers.kernels.jit import kernel, step, u
from cobblers.kernels.layout import Floats, Ints, Longs


class OutOfBagSums(NamedTuple):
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
def add_out_of_bag_answers(
    table: Floats, groups: Ints, rows: Longs, y: Floats, widths: Longs, ballot: OutOfBagSums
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
