"""Grow one tree. The leading thread decides, and shares out each pass over rows or features."""

from typing import Any

import numpy as np

from cobblers.kernels.histogram.counting import clear_features, count_block
from cobblers.kernels.histogram.leaves import (
    bound_children,
    make_monotone,
    prune,
    set_values,
    write_nodes,
)
from cobblers.kernels.histogram.rows import (
    add_block,
    measure_block,
    partition_block,
    start_block,
    sum_block,
)
from cobblers.kernels.histogram.search import search_features
from cobblers.kernels.histogram.splits import choose_features, choose_split, route_codes
from cobblers.kernels.histogram.task_board import (
    IS_ACTIVE,
    claim,
    finish,
    next_task,
    post,
    read,
    spin,
)
from cobblers.kernels.histogram.words import HESSIAN_BITS, gradient_of, hessian_of
from cobblers.kernels.histogram.workspace import (
    ADD_SCORES,
    CALL,
    COUNT,
    COUNT_AND_SEARCH,
    NO_NODE,
    NORMS,
    PARTITION,
    ROOT,
    SEARCH,
    START,
    SUM_LEAVES,
    Workspace,
)
from cobblers.kernels.jit import kernel, shared_step, step, u
from cobblers.kernels.layout import Longs
from cobblers.kernels.scalars import float_bits
from cobblers.kernels.simd import exponent, lane, power_of_two, splat

_HEADROOM = 0.9  # rounding may add a little to a sum
_MOST_L2 = 2.0**40  # in the units of the words; more would overflow float32, and change no split
_IDLE_SPINS = 2**13  # then a helper leaves, if no tree is being grown

# Sharing a pass costs about a microsecond, but otherwise the leader must fetch the rows from the
# helpers' caches. So it pays from few rows for each thread, and only long passes are cut finer.
_ROWS_TO_SHARE, _ROWS_PER_TASK = 128, 2**16
# Counting by rows must repay merging the threads' histograms, unless those are small.
_CELLS_PER_MERGED_SLOT, _FREELY_MERGED_SLOTS = 6, 8192


@shared_step
def _run_task(work: Workspace, task: int, thread: int) -> None:
    progress, search, n_blocks = work.progress[0], work.search, len(work.rows.totals)
    job, n_tasks, n_shares = progress.job, progress.n_tasks, len(search.shares) - 1
    first_block, end_block = task * n_blocks // n_tasks, (task + 1) * n_blocks // n_tasks
    first, end = search.shares[0], search.shares[n_shares]
    by_features = job in (SEARCH, COUNT_AND_SEARCH)
    if by_features:
        first, end = (
            search.shares[task * n_shares // n_tasks],
            search.shares[(task + 1) * n_shares // n_tasks],
        )
        first_block, end_block = 0, n_blocks
    if job == COUNT_AND_SEARCH or (
        job == COUNT and search.last_counted[thread, 0] != progress.n_counts
    ):
        search.last_counted[thread, 0] = progress.n_counts
        clear_features(work, first[0], end[0], thread)
    for block in range(first_block, end_block):
        if job == PARTITION:
            partition_block(work, block)
        elif job in (COUNT, COUNT_AND_SEARCH):
            count_block(work, block, first[1], end[1], search.counted[thread])
        elif job == NORMS:
            measure_block(work, block)
        elif job == START:
            start_block(work, block)
        elif job == SUM_LEAVES:
            sum_block(work, block)
        elif job == ADD_SCORES:
            add_block(work, block)
    if by_features:
        search_features(work, first[0], end[0], thread)


@step
def _run(work: Workspace, job: int, n_tasks: int) -> None:
    progress = work.progress[0]
    progress.job, progress.n_tasks = job, n_tasks
    task = post(work.board, n_tasks)
    while task >= 0:
        _run_task(work, task, 0)
        task = next_task(work.board, n_tasks)


@step
def _count_tasks(work: Workspace, n_rows: int) -> int:
    """Into how many tasks to cut a pass over so many rows."""
    n_threads = work.settings.n_threads
    if n_threads == 1 or n_rows < _ROWS_TO_SHARE * n_threads:
        return 1
    return min(max(n_rows // (_ROWS_PER_TASK * n_threads), 1) * n_threads, len(work.rows.totals))


@step
def _scale_to(bits: int, summed: float) -> float:
    """The largest power of two by which `summed` still fits in so many bits."""
    ratio = min(max(_HEADROOM * (1 << bits) / summed, 2.0**-1020), 2.0**1020)
    return float(lane(power_of_two(exponent(splat(ratio))), 0))


@step
def _start_tree(work: Workspace) -> None:
    """Scale and round the gradients, and make the root."""
    progress, settings, rows = work.progress[0], work.settings, work.rows
    n_tasks, absolute, hessian, heaviest = _count_tasks(work, len(rows.leaf_index)), 0.0, 0.0, 0.0
    _run(work, NORMS, n_tasks)
    for sums in rows.sums:
        absolute, hessian, heaviest = (
            absolute + sums[0, 0],
            hessian + sums[0, 1],
            max(heaviest, sums[0, 2]),
        )
    set_scales(work, absolute, hessian)
    _run(work, START, n_tasks)
    word, squares = 0, 0.0
    for block in range(len(rows.totals)):
        word, squares = word + rows.totals[block], squares + rows.sums[block, 0, 0]
    add_root(work, word, settings.n_drawn, hessian, heaviest, squares)
    if not absolute < np.inf:  # the words mean nothing, and the caller will find the divergence
        progress.min_hessian = 2.0**HESSIAN_BITS


@step
def set_scales(work: Workspace, absolute: float, hessian: float) -> None:
    """From the sums, over all rows, of the absolute gradients and of the Hessians."""
    work.progress[0].gradient_scale = _scale_to(work.settings.gradient_bits - 1, absolute)
    work.progress[0].hessian_scale = _scale_to(HESSIAN_BITS, hessian)
    # These digits differ from tree to tree without a seed, and rounding errors do not reach them.
    work.progress[0].phase = (float_bits(absolute) >> 24) % 2**12 * 2.0**-12


@step
def add_root(
    work: Workspace, word: int, n_rows: int, hessian: float, heaviest: float, squares: float
) -> None:
    """Of the last three, only the sum of the squared gradients has been scaled."""
    progress, settings, scale = work.progress[0], work.settings, work.progress[0].hessian_scale
    progress.l2, progress.noise = min(settings.l2 * scale, _MOST_L2), squares / (hessian * scale)
    least = max(settings.min_hessian * scale, settings.min_hessian_share * hessian_of(word), 1.0)
    progress.min_hessian = np.ceil(min(least, 2.0**HESSIAN_BITS))
    progress.heaviest_row = np.ceil(heaviest * scale)
    progress.n_nodes, progress.n_open, progress.n_levels = 0, 0, 0
    progress.n_free, progress.n_leaves = 0, 1
    work.search.free[0] = 0
    root = _add_node(work, NO_NODE, 0, word, n_rows)
    root.least_value, root.most_value = -np.inf, np.inf


@step
def _add_node(work: Workspace, parent: int, depth: int, word: int, n_rows: int) -> Any:
    progress = work.progress[0]
    node = work.nodes[u(progress.n_nodes)]
    progress.n_nodes += 1
    node.parent, node.child, node.depth, node.word, node.n_rows = (
        parent,
        NO_NODE,
        depth,
        word,
        n_rows,
    )
    node.value = gradient_of(word, work.settings.gradient_bits) / (hessian_of(word) + progress.l2)
    return node


@step
def _take_histogram(work: Workspace) -> int:
    """`free` is a stack. At its bottom is the first row that no node has used yet."""
    free, progress = work.search.free, work.progress[0]
    row = free[u(progress.n_free)]
    free[0] += progress.n_free == 0
    progress.n_free = max(progress.n_free - 1, 0)
    return int(row)


@step
def may_split(work: Workspace, node: Any) -> bool:
    settings, progress = work.settings, work.progress[0]
    has_room = node.depth < settings.max_depth and progress.n_leaves < settings.max_leaves
    is_heavy = hessian_of(node.word) >= 2 * progress.min_hessian
    return bool(has_room and is_heavy and node.n_rows >= settings.min_split)


@step
def _count_and_search(work: Workspace, n_rows: int) -> None:
    """Threads share a large node by rows, and then merge. They share a small one by features."""
    table, shares, n_slots = work.table, work.search.shares, work.search.kept.shape[1]
    work.progress[0].n_counts += 1
    n_cells = n_rows * (shares[len(shares) - 1, 1] + len(table.entries) // len(table.by_row) + 2)
    n_tasks, job = _count_tasks(work, n_rows), COUNT_AND_SEARCH
    n_merged = n_slots * work.settings.n_threads
    if n_tasks > 1 and n_cells >= _CELLS_PER_MERGED_SLOT * (n_merged - _FREELY_MERGED_SLOTS):
        _run(work, COUNT, n_tasks)
        job = SEARCH
    # Whether features are shared depends on the table, so kept histograms stay with one core.
    _run(work, job, len(shares) - 1 if work.search.is_shared else 1)


@step
def _search_nodes(work: Workspace, index: int, sibling: int) -> None:
    """Count the node's rows, search it and its larger sibling, and open those worth splitting."""
    progress, search, nodes = work.progress[0], work.search, work.nodes
    any_may_split = False
    for side in range(2):
        searched, allowed = sibling if side else index, search.allowed[side]
        if searched != NO_NODE and may_split(work, nodes[u(searched)]):
            choose_features(work, nodes[u(searched)], allowed)
            any_may_split = True
        else:
            for feature in range(len(allowed)):
                allowed[feature] = 0
    node = nodes[u(index)]
    node.kept = _take_histogram(work)
    if any_may_split:
        progress.node, progress.sibling = index, sibling
        _count_and_search(work, node.n_rows)
    # The smaller node is opened last, so that depth first it is split first.
    for side in range(int(sibling != NO_NODE), -1, -1):
        searched = sibling if side else index
        if any_may_split and choose_split(work, nodes[u(searched)], side):
            work.open_nodes[u(progress.n_open)] = searched
            progress.n_open += 1
        else:
            progress.n_free += 1
            search.free[u(progress.n_free)] = nodes[u(searched)].kept


@step
def _next_to_split(work: Workspace) -> int:
    progress, opened = work.progress[0], work.open_nodes
    last = progress.n_open = progress.n_open - 1
    best = last
    for k in range(last if work.settings.best_first else 0):
        best = k if work.nodes[u(opened[k])].gain > work.nodes[u(opened[u(best)])].gain else best
    index, opened[u(best)] = opened[u(best)], opened[u(last)]
    return int(index)


@step
def _split(work: Workspace, index: int) -> tuple[int, int]:
    """Give the node children, and return the smaller and the larger."""
    progress, rows, node = work.progress[0], work.rows, work.nodes[u(index)]
    left_word, child, n_left = route_codes(work, node), progress.n_nodes, 0
    node.child, progress.node = child, index
    _run(work, PARTITION, _count_tasks(work, node.n_rows))
    for block in range(len(rows.totals)):
        n_left += rows.ranges[block, u(child), 1] - rows.ranges[block, u(child), 0]
    add_children(work, index, left_word, n_left)
    return (child, child + 1) if 2 * n_left <= node.n_rows else (child + 1, child)


@step
def add_children(work: Workspace, index: int, left_word: int, n_left: int) -> None:
    node = work.nodes[u(index)]
    left = _add_node(work, index, node.depth + 1, left_word, n_left)
    right = _add_node(work, index, node.depth + 1, node.word - left_word, node.n_rows - n_left)
    left.kept = right.kept = node.kept
    bound_children(work, node)
    work.progress[0].n_leaves += 1


@kernel
def grow_tree(work: Workspace, column: int, row_seed: int, seed: int) -> tuple[int, int]:
    """Grow a tree on a column's steps. Return its numbers of leaves and of items in `levels`."""
    progress = work.progress[0]
    progress.column, progress.row_seed, work.stream[0] = column, row_seed, seed
    _start_tree(work)
    smaller, larger = ROOT, NO_NODE
    while True:
        _search_nodes(work, smaller, larger)
        if not progress.n_open or progress.n_leaves == work.settings.max_leaves:
            break
        smaller, larger = _split(work, _next_to_split(work))
    prune(work)
    _run(work, SUM_LEAVES, _count_tasks(work, len(work.rows.leaf_index)))
    set_values(work)
    return progress.n_leaves, progress.n_levels


@kernel
def add_tree(work: Workspace, alpha: float) -> float:
    """Finish the tree with the values that its leaves have now, and add it to the scores.

    Return its weighted mean squared error on the steps.
    """
    if work.settings.has_signs:
        make_monotone(work)
    work.progress[0].alpha = alpha
    _run(work, ADD_SCORES, _count_tasks(work, len(work.rows.leaf_index)))
    return write_nodes(work)


@kernel
def post_calls(work: Workspace, n_tasks: int) -> int:
    """Offer tasks that are done in Python, and return the leader's first."""
    work.progress[0].job = CALL
    return post(work.board, n_tasks)


@kernel
def next_call(board: Longs, n_tasks: int) -> int:
    return next_task(board, n_tasks)


@kernel
def help_leader(work: Workspace, thread: int, has_called: bool) -> int:
    """Take tasks. Return one to be done in Python, or -1 once no more are coming.

    `has_called` says that the task that was returned last is done.
    """
    board, n_spins = work.board, 0
    if has_called:
        finish(board)
    while n_spins < _IDLE_SPINS or read(board, IS_ACTIVE):
        task = claim(board, thread, work.settings.n_threads)
        if task < 0:
            n_spins = spin(n_spins)
        elif work.progress[0].job == CALL:
            return task
        else:
            _run_task(work, task, thread)
            finish(board)
            n_spins = 0
    return -1
