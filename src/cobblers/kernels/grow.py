"""Grow a tree: depth first, or best split first where the leaves are limited."""

from typing import Any

import numpy as np

from cobblers.kernels.compiler import kernel, step, u
from cobblers.kernels.criteria import NO_SPLIT
from cobblers.kernels.histograms import count_codes, kept_base
from cobblers.kernels.lanes import lowest_bit
from cobblers.kernels.layout import TIE, Columns, Ints, Records
from cobblers.kernels.leaves import make_leaf
from cobblers.kernels.partition import partition
from cobblers.kernels.random import Stream
from cobblers.kernels.search import find_split, is_constant
from cobblers.kernels.survey import GRID, survey
from cobblers.kernels.workspace import (
    BATCH,
    Candidates,
    Growth,
    Histograms,
    Search,
    Summary,
    Sums,
    Target,
)

# Queue priorities of nodes not yet searched. The smaller sibling must come first.
_LARGER, _SMALLER = 1e308, np.inf

# Cells of the table that one call may read, so that Ctrl-C is answered.
_WORK_PER_CALL = 20_000_000


@step
def _push(queue: Ints, opened: Records, index: int, rules: Any) -> None:
    at = rules.n_open
    rules.n_open += 1
    while rules.best_first and at and opened[queue[(at - 1) >> 1]].gain < opened[index].gain:
        queue[at] = queue[(at - 1) >> 1]
        at = (at - 1) >> 1
    queue[u(at)] = index


@step
def _pop(queue: Ints, opened: Records, rules: Any) -> int:
    rules.n_open -= 1
    last = np.int64(queue[u(rules.n_open)])
    if not rules.best_first:
        return int(last)
    top, at = np.int64(queue[0]), 0
    while 2 * at + 1 < rules.n_open:
        child = 2 * at + 1
        child += (
            child + 1 < rules.n_open and opened[queue[child + 1]].gain > opened[queue[child]].gain
        )
        if opened[queue[child]].gain <= opened[last].gain:
            break
        queue[at], at = queue[child], child
    queue[at] = last
    return int(top)


@step
def _release(entry: Any, rules: Any) -> None:
    if entry.kept >= 0:
        rules.free_kept |= 1 << entry.kept
        entry.kept = -1


@step
def _start(target: Target, growth: Growth, search: Search, rules: Any) -> None:
    n_rows, weight = 0, 0.0
    for i in range(len(target.order)):
        row = growth.rows[u(n_rows)] = target.order[i]
        weight += target.weights[u(row)]
        n_rows += target.weights[u(row)] > 0
    rules.weight_scale = 1.0  # a power of two, so that whole weights stay exact
    while weight * rules.weight_scale > 0.5:
        rules.weight_scale /= 2
    while weight * rules.weight_scale <= 0.25:
        rules.weight_scale *= 2
    weight *= rules.weight_scale
    rules.min_weight = max(rules.min_weight_share * weight * (1 - TIE), GRID)
    rules.min_gain = rules.min_decrease * rules.n_problems * weight * (1 - TIE)
    rules.root_row, rules.free_kept, rules.noise = growth.rows[0], (1 << rules.n_kept) - 1, 0.0
    rules.n_nodes, rules.n_values, rules.n_levels, rules.n_open = 1, 0, 0, 1
    for j in range(len(search.features)):
        search.features[j], search.constant[j, 1] = j, 0
    for label in range(rules.n_classes):
        growth.pure_value[label] = -1
    root = growth.open[0]
    root.first, root.last, root.depth, root.gain = 0, n_rows, 0, _SMALLER
    root.kept = root.sibling_kept = -1
    growth.queue[0] = 0


@step
def _keep_histograms(
    columns: Columns,
    rows: Ints,
    node: Summary,
    entry: Any,
    sums: Sums,
    histograms: Histograms,
    search: Search,
    rules: Any,
) -> None:
    """Count every feature. Taking the result from the parent's leaves the sibling's."""
    entry.kept = lowest_bit(rules.free_kept)
    rules.free_kept &= rules.free_kept - 1
    base, cells, batch = kept_base(histograms, np.int64(entry.kept)), histograms.cells, search.batch
    own = cells[2 * base : 2 * (base + histograms.kept_size)]
    for at in range(len(own)):
        own[at] = 0.0
    size = 0
    for j in range(len(columns.features)):
        batch[0, size], batch[1, size] = j, base + columns.features[j].first_bin
        # Out of depth-first order, a note that a feature is constant can be overwritten.
        size += rules.best_first or not is_constant(search.constant, np.int32(j), node)
        if size == BATCH or (size and j == len(columns.features) - 1):
            count_codes(
                columns.codes, batch, size, histograms.kept_stride, rows, node, sums, cells,
                histograms.unread,
            )  # fmt: skip
            size = 0
    if entry.sibling_kept >= 0:
        siblings = cells[2 * kept_base(histograms, np.int64(entry.sibling_kept)) :]
        for at in range(len(own)):
            siblings[at] -= own[at]


@step
def _open_children(index: int, growth: Growth, rules: Any) -> None:
    parent, left = growth.open[u(index)], rules.n_nodes
    growth.nodes[u(index)].child = left
    rules.n_nodes += 2
    growth.open[u(left)].first, growth.open[u(left)].last = parent.first, parent.middle
    growth.open[u(left + 1)].first, growth.open[u(left + 1)].last = parent.middle, parent.last
    right_is_larger = parent.last - parent.middle > parent.middle - parent.first
    larger = growth.open[u(left + right_is_larger)]
    smaller = growth.open[u(left + 1 - right_is_larger)]
    larger.depth = smaller.depth = parent.depth + 1
    worth_keeping = larger.last - larger.first >= rules.keep_from and larger.depth < rules.max_depth
    if not (worth_keeping and rules.free_kept):
        _release(parent, rules)
    larger.gain, larger.kept, larger.sibling_kept = _LARGER, parent.kept, -1
    smaller.gain, smaller.kept, smaller.sibling_kept = _SMALLER, -1, parent.kept
    _push(growth.queue, growth.open, left + right_is_larger, rules)
    _push(growth.queue, growth.open, left + 1 - right_is_larger, rules)


@kernel
def grow(
    columns: Columns,
    target: Target,
    growth: Growth,
    sums: Sums,
    histograms: Histograms,
    candidates: Candidates,
    search: Search,
    settings: Records,
    stream: Stream,
) -> bool:
    """Start a tree, or carry on with an unfinished one. Return whether it is finished.

    It stops early after a bounded amount of work, and when `growth.levels` is nearly full.
    """
    rules, rows, work = settings[0], growth.rows, 0
    if rules.n_open == 0:
        _start(target, growth, search, rules)
    while rules.n_open:
        if work > _WORK_PER_CALL or rules.n_levels + len(histograms.bins) >= len(growth.levels):
            return False
        index = _pop(growth.queue, growth.open, rules)
        entry = growth.open[u(index)]
        has_room = rules.n_nodes + 1 < 2 * rules.max_leaves
        if has_room and entry.gain >= _LARGER:
            first, n_rows = np.int64(entry.first), entry.last - entry.first
            work += n_rows * rules.max_features
            entry.gain = NO_SPLIT
            may_split = entry.depth < rules.max_depth and n_rows >= rules.min_split
            if rules.n_classes:
                last_label = target.labels[u(rows[u(entry.last - 1)])]
                may_split &= target.labels[u(rows[u(first)])] != last_label
            worth_keeping = may_split and n_rows >= rules.keep_from
            fills = entry.sibling_kept >= 0 or (
                worth_keeping and entry.kept < 0 and rules.free_kept != 0
            )
            while may_split or fills:
                as_root = fills or entry.kept >= 0
                node = survey(target, rows, first, n_rows, as_root, sums, rules)
                if fills:
                    _keep_histograms(columns, rows, node, entry, sums, histograms, search, rules)
                    fills = False
                if index == 0 and not rules.n_classes:
                    rules.noise = 1e-9 * node.impurity
                if as_root and not (worth_keeping and node.impurity > rules.noise):
                    _release(entry, rules)
                    continue  # survey again, in the node's own terms
                if node.impurity > 0:
                    split = find_split(
                        columns, rows, node, np.int64(entry.kept), sums, histograms, candidates,
                        search, rules, stream,
                    )  # fmt: skip
                    if split.gain > NO_SPLIT and max(split.gain, 0.0) >= rules.min_gain:
                        entry.gain = split.gain
                        entry.middle = first + partition(
                            columns, node, split, search, histograms.seen, growth,
                            growth.nodes[u(index)], rules,
                        )  # fmt: skip
                break
            if rules.best_first and entry.gain > NO_SPLIT:
                _push(growth.queue, growth.open, index, rules)
                continue
        if has_room and entry.gain > NO_SPLIT:
            _open_children(index, growth, rules)
        else:
            _release(entry, rules)
            make_leaf(target, index, growth, rules)
    return True
