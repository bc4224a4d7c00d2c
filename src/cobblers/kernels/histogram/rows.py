"""The passes over one block of rows. Any thread may take any block."""

from typing import Any

from cobblers.kernels.histogram.words import HESSIAN_BITS, TO_WHOLE, pack
from cobblers.kernels.histogram.workspace import (
    NO_NODE,
    ROOT,
    BlockRows,
    Workspace,
)
from cobblers.kernels.jit import step, u
from cobblers.kernels.layout import Ints
from cobblers.kernels.random import STRIDE, mixed, scaled
from cobblers.kernels.scalars import prefetch
from cobblers.kernels.simd import WIDTH, larger, largest, load, ramp, splat, store, total

# With fewer rows, words are so precise that plain rounding does, and equal rows get equal words.
_DITHERED_FROM = 2**14
_GOLDEN = (5**0.5 - 1) / 2  # its multiples' fractions are spread more evenly than random numbers


@step
def measure_block(work: Workspace, block: int) -> None:
    """Note the sums of the absolute gradients and of the Hessians, and the largest Hessian."""
    column, rows = work.progress[0].column, work.rows
    steps, weights = work.targets.steps[column], work.targets.weights[column]
    hessians = work.targets.hessians[column % len(work.targets.hessians)]
    row, end = rows.starts[block], rows.starts[block + 1]
    absolute, summed, heaviest = splat(0.0), splat(0.0), splat(0.0)
    while row < end:
        gradient, hessian = load(steps, row) * load(weights, row), load(hessians, row)
        absolute += larger(gradient, 0.0 - gradient)
        summed, heaviest = summed + hessian, larger(heaviest, hessian)
        row += WIDTH
    sums = rows.sums[block, 0]
    sums[0], sums[1], sums[2] = total(absolute), total(summed), largest(heaviest)


@step
def start_block(work: Workspace, block: int) -> None:
    """Make the rows' words and list the root's rows. Note the sum of the squared gradients."""
    progress, rows, n_rows = work.progress[0], work.rows, len(work.rows.leaf_index)
    steps, weights = work.targets.steps[progress.column], work.targets.weights[progress.column]
    hessians = work.targets.hessians[progress.column % len(work.targets.hessians)]
    start, end = rows.starts[block], rows.starts[block + 1]
    gradient_scale, hessian_scale = progress.gradient_scale, progress.hessian_scale
    one_row, row, squares = 1 << HESSIAN_BITS + work.settings.gradient_bits, start, splat(0.0)
    pitch, phase = _GOLDEN, progress.phase
    if n_rows < _DITHERED_FROM:
        pitch, phase = 0.0, 0.0
    while row < end:
        # An offset in (-1/2, 1/2) makes the rounding of small numbers right on average.
        turns = (ramp() + row) * pitch + phase
        offset = (turns - ((turns + TO_WHOLE) - TO_WHOLE)) * (1 - 2.0**-20)
        gradient = load(steps, row) * load(weights, row) * gradient_scale
        word = pack(gradient + offset, load(hessians, row) * hessian_scale + offset)
        store(rows.words, row, word + one_row)
        squares += gradient * gradient
        row += WIDTH
    rows.sums[block, 0, 0] = total(squares)

    listed, words, middle, summed = rows.lists[0], rows.words, end, 0
    if len(rows.drawn):
        n_drawn = work.settings.n_drawn
        middle = start + n_drawn * end // n_rows - n_drawn * start // n_rows
        summed = _draw_rows(rows, start, middle, end, progress.row_seed)
        _set_range(rows, block + len(rows.totals), ROOT, middle, end)
    else:
        for row in range(start, end):
            listed[u(row)] = row
            summed += words[u(row)]
    rows.totals[block] = summed
    _set_range(rows, block, ROOT, start, middle)


@step
def _draw_rows(rows: BlockRows, start: int, middle: int, end: int, seed: int) -> int:
    """List a sample up to `middle` and the other rows after it. Return the sample's word."""
    listed, words, drawn = rows.lists[0], rows.words, rows.drawn
    front, back, summed = start, end - 1, 0
    state: Any = mixed(u(seed) << u(32) | u(start))
    for row in range(start, end):
        state += u(STRIDE)
        is_drawn = 1 * (scaled(mixed(state), end - row) < middle - front)
        listed[u(front)] = listed[u(back)] = row
        drawn[u(row)] = is_drawn
        front, back, summed = (
            front + is_drawn,
            back + is_drawn - 1,
            summed + (words[u(row)] & -is_drawn),
        )
    return summed


@step
def _set_range(rows: BlockRows, part: int, node: int, start: int, end: int) -> None:
    rows.ranges[u(part), u(node), 0], rows.ranges[u(part), u(node), 1] = start, end


@step
def _move_rows(source: Ints, start: int, end: int, codes: Any, sides: Any, target: Ints) -> int:
    """Rows that go left fill the range from its start, the others from its end. No branch."""
    front, back = start, end - 1
    for place in range(start, end):
        row = source[u(place)]
        goes_left = sides[u(codes[u(row)])]
        target[u(front)] = target[u(back)] = row
        front, back = front + goes_left, back + goes_left - 1
    return front


@step
def partition_block(work: Workspace, block: int) -> None:
    rows, table, index = work.rows, work.table, work.progress[0].node
    node = work.nodes[u(index)]
    source, target = rows.lists[u(node.depth & 1)], rows.lists[u(~node.depth & 1)]
    part, wide_row = block, table.features[u(node.feature)].wide_row
    while part < len(rows.ranges):
        start, end = rows.ranges[u(part), u(index), 0], rows.ranges[u(part), u(index), 1]
        if wide_row < 0:
            middle = _move_rows(source, start, end, table.codes[node.feature], rows.sides, target)
        else:
            middle = _move_rows(source, start, end, table.wide_codes[wide_row], rows.sides, target)
        _set_range(rows, part, node.child, start, middle)
        _set_range(rows, part, node.child + 1, middle, end)
        part += len(rows.totals)


@step
def sum_block(work: Workspace, block: int) -> None:
    """Note each row's leaf, and sum each leaf's weights, weighted steps and weighted squares."""
    rows, progress = work.rows, work.progress[0]
    steps, weights = work.targets.steps[progress.column], work.targets.weights[progress.column]
    leaf_index, sums = rows.leaf_index, rows.sums[block]
    for leaf in range(progress.n_leaves):
        sums[leaf, 0] = sums[leaf, 1] = sums[leaf, 2] = 0.0
    # Leaves visit the block out of order, so it is quicker to fetch all of it first.
    for row in range(rows.starts[block], rows.starts[block + 1], WIDTH):
        prefetch(steps, row)
        prefetch(weights, row)
    for index in range(progress.n_nodes):
        node = work.nodes[index]
        if node.child != NO_NODE:
            continue
        listed, leaf = rows.lists[u(node.depth & 1)], node.leaf
        weight, summed, squares = 0.0, 0.0, 0.0
        for place in range(rows.ranges[u(block), index, 0], rows.ranges[u(block), index, 1]):
            row = u(listed[u(place)])
            leaf_index[row], term = leaf, weights[row] * steps[row]
            weight, summed, squares = (
                weight + weights[row],
                summed + term,
                squares + term * steps[row],
            )
        sums[u(leaf), 0] += weight
        sums[u(leaf), 1] += summed
        sums[u(leaf), 2] += squares
        if len(rows.drawn):
            others = rows.ranges[u(block + len(rows.totals)), index]
            for place in range(others[0], others[1]):
                leaf_index[u(listed[u(place)])] = leaf


@step
def add_block(work: Workspace, block: int) -> None:
    """Add the tree to the scores."""
    rows, progress = work.rows, work.progress[0]
    scores, values, alpha = work.targets.scores[progress.column], work.tree.values, progress.alpha
    for row in range(rows.starts[block], rows.starts[block + 1]):
        scores[u(row)] += values[u(rows.leaf_index[u(row)])] * alpha
