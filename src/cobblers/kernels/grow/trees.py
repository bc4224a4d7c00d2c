"""Grow trees: depth first, or best split first where the leaves are limited."""

from typing import Any

import numpy as np

from cobblers.kernels.grow.criteria import NO_SPLIT
from cobblers.kernels.grow.entries import Entries
from cobblers.kernels.grow.histograms import count_codes, count_uncommon, kept_base
from cobblers.kernels.grow.leaves import class_leaf, mean_leaf
from cobblers.kernels.grow.node_sums import GRID, survey
from cobblers.kernels.grow.partition import partition, write_thresholds
from cobblers.kernels.grow.search import draw_next, find_split
from cobblers.kernels.grow.search_vectors import is_constant
from cobblers.kernels.grow.workspace import (
    BATCH,
    Candidates,
    GrowerTable,
    GrowRequest,
    Growth,
    Histograms,
    Search,
    Summary,
    Sums,
    TreeBuffers,
)
from cobblers.kernels.jit import kernel, step, u
from cobblers.kernels.layout import TIE, Ints, Records
from cobblers.kernels.scalars import lowest_bit

DONE, PAUSED, NEEDS_LEVELS = 0, 1, 2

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
def _start(job: GrowRequest, growth: Growth, search: Search, rules: Any) -> None:
    weights, rows, samples = job.weights[rules.tree], growth.rows[0], growth.samples[0]
    n_rows, weight = 0, 0.0
    for row in job.order:
        rows[u(n_rows)], samples[u(2 * n_rows)] = row, weights[u(row)]
        samples[u(2 * n_rows + 1)] = job.outputs[0, u(row)]
        n_rows, weight = n_rows + (weights[u(row)] > 0), weight + weights[u(row)]
    rules.weight_scale = 1.0  # a power of two, so that whole weights stay exact
    while weight * rules.weight_scale > 0.5:
        rules.weight_scale /= 2
    while weight * rules.weight_scale <= 0.25:
        rules.weight_scale *= 2
    weight *= rules.weight_scale
    rules.min_tree_weight = max(rules.min_weight_share * weight * (1 - TIE), GRID)
    rules.min_gain = rules.min_decrease * rules.n_problems * weight * (1 - TIE)
    rules.root_row, rules.free_kept, rules.noise = rows[0], (1 << rules.n_kept) - 1, 0.0
    rules.n_nodes, rules.n_values, rules.n_levels, rules.n_open = 1, 0, 0, 1
    for place in range(len(search.features)):
        search.features[place] = job.features[rules.tree, place]
        search.constant[search.features[place], 1] = 0
    for place in range(len(search.features) if rules.shuffle else 0):
        draw_next(search.features, place, job.streams[rules.tree])
    for label in range(rules.n_classes):
        growth.pure_value[label] = -1
    root = growth.open[0]
    root.first, root.last, root.depth, root.gain = 0, n_rows, 0, _SMALLER
    root.kept = root.sibling_kept = -1
    growth.queue[0] = 0


@step
def _keep_histograms(
    table: GrowerTable,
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
    base, cells, batch = kept_base(histograms, entry.kept), histograms.cells, search.batch
    own = cells[2 * base : 2 * (base + histograms.kept_size)]
    for at in range(len(own)):
        own[at] = 0.0
    size, by_row = 0, node.n_rows < rules.by_row_below
    if len(table.common):
        count_uncommon(table, rows, node, sums, histograms.kept_stride, own)
    for place in range(0 if len(table.common) else len(search.features)):
        feature = search.features[place]
        batch[0, size], batch[1, size] = feature, base + table.first_bins[feature]
        # Out of depth-first order, a note that a feature is constant can be overwritten.
        size += rules.best_first or not is_constant(search.constant, feature, node)
        if size == BATCH or (size and place == len(search.features) - 1):
            count_codes(
                table,
                batch,
                size,
                histograms.kept_stride,
                rows,
                by_row,
                node,
                sums,
                cells,
                histograms.seen,
                False,
            )
            size = 0
    if entry.sibling_kept >= 0:
        siblings = cells[2 * kept_base(histograms, entry.sibling_kept) :]
        for at in range(len(own)):
            siblings[at] -= own[at]


@step
def _open_children(index: int, growth: Growth, nodes: Records, rules: Any) -> None:
    parent, left = growth.open[u(index)], rules.n_nodes
    nodes[u(index)].child = left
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
    table: GrowerTable,
    job: GrowRequest,
    buffers: TreeBuffers,
    growth: Growth,
    sums: Sums,
    histograms: Histograms,
    candidates: Candidates,
    search: Search,
    settings: Records,
    entries: Entries | None,
) -> int:
    """Start or carry on with the job's tree number `settings.tree`, then grow those after it."""
    rules, work = settings[0], 0
    while rules.tree < len(job.weights):
        start, stream = buffers.starts[rules.tree], job.streams[rules.tree]
        tree = TreeBuffers(
            buffers.starts,
            buffers.nodes[start.node :],
            buffers.levels[start.level :],
            buffers.values[start.value :],
            buffers.variances[start.value :],
        )
        if rules.n_open == 0:
            _start(job, growth, search, rules)
        while rules.n_open:
            if work > _WORK_PER_CALL:
                return PAUSED
            if rules.n_levels + len(histograms.bins) >= len(tree.levels):
                return NEEDS_LEVELS
            index = _pop(growth.queue, growth.open, rules)
            entry = growth.open[u(index)]
            first, n_rows = entry.first, entry.last - entry.first
            rows = growth.rows[u(entry.depth & 1)][u(first) : u(entry.last)]
            samples = growth.samples[u(entry.depth & 1)][u(2 * first) :]
            has_room = rules.n_nodes + 1 < 2 * rules.max_leaves
            if has_room and entry.gain >= _LARGER:
                work += (n_rows + 8) * rules.max_features
                entry.gain = NO_SPLIT
                may_split = (entry.depth < rules.max_depth) & (n_rows >= rules.min_split)
                # Samples stay grouped by class, so the first and the last tell if a node is pure.
                may_split &= (rules.n_classes == 0) | (samples[1] != samples[u(2 * n_rows - 1)])
                worth_keeping = may_split & (n_rows >= rules.keep_from)
                fills = (entry.sibling_kept >= 0) | worth_keeping & (entry.kept < 0) & (
                    rules.free_kept != 0
                )
                while may_split | fills:
                    as_root = fills or entry.kept >= 0
                    node = survey(job.outputs, rows, samples, first, as_root, sums, rules)
                    if fills:
                        _keep_histograms(table, rows, node, entry, sums, histograms, search, rules)
                        fills = False
                    if index == 0 and not rules.n_classes:
                        rules.noise = 1e-9 * node.impurity
                    if as_root and not (worth_keeping and node.impurity > rules.noise):
                        _release(entry, rules)
                        continue  # survey again, in the node's own terms
                    if node.impurity > 0:
                        find_split(
                            table,
                            rows,
                            node,
                            entry.kept,
                            sums,
                            histograms,
                            candidates,
                            search,
                            rules,
                            stream,
                            entries,
                        )
                        gain = search.best[0].gain
                        if gain > NO_SPLIT and max(gain, 0.0) >= rules.min_gain:
                            entry.gain = gain
                            partition(
                                table, node, index, search, histograms.seen, growth, tree, rules
                            )
                    break
                if rules.best_first and entry.gain > NO_SPLIT:
                    _push(growth.queue, growth.open, index, rules)
                    continue
            if has_room and entry.gain > NO_SPLIT:
                _open_children(index, growth, tree.nodes, rules)
                continue
            _release(entry, rules)
            if rules.n_classes:
                value, weight = class_leaf(samples, n_rows, growth.pure_value, tree, rules)
            else:
                value, weight = mean_leaf(job.outputs, rows, samples, tree, rules)
            leaf = tree.nodes[u(index)]
            leaf.child, leaf.rule, leaf.threshold = ~value, n_rows, weight
            for i in range(n_rows if len(growth.value_of_row) else 0):
                growth.value_of_row[u(rows[i])] = value
        write_thresholds(table, growth.open, tree.nodes, rules.n_nodes)
        rules.tree += 1
        end = buffers.starts[rules.tree]
        end.node, end.value = start.node + rules.n_nodes, start.value + rules.n_values
        end.level = start.level + rules.n_levels
    return DONE
