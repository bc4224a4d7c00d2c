"""Grow trees: depth first, or best split first where the leaves are limited."""

from typing import Any

import numpy as np

from cobblers.kernels.grow.constraints import constrain_children, constrain_search
from cobblers.kernels.grow.histograms import count_codes, count_uncommon, kept_base
from cobblers.kernels.grow.leaves import class_leaf, mean_leaf
from cobblers.kernels.grow.node_sums import summarise
from cobblers.kernels.grow.partition import partition, write_thresholds
from cobblers.kernels.grow.progress import (
    DONE,
    NEEDS_LEVELS,
    PAUSED,
    WORK_PER_CALL,
    current_tree,
    finish_tree,
    start_features,
    weight_scale,
)
from cobblers.kernels.grow.search import find_split
from cobblers.kernels.grow.search_vectors import is_constant
from cobblers.kernels.grow.sparse.search import allow_features, find_sparse_split
from cobblers.kernels.grow.sparse.workspace import Entries
from cobblers.kernels.grow.workspace import (
    BATCH,
    POISSON,
    Constraints,
    GrowerSettings,
    GrowerState,
    GrowerTable,
    GrowingTree,
    GrowRequest,
    Histograms,
    NodeSummary,
    NodeSums,
    SearchScratch,
    SettingsRecord,
    SplitCandidates,
    StateRecord,
    TreeBuffers,
)
from cobblers.kernels.jit import kernel, step, u
from cobblers.kernels.layout import (
    GRID,
    NO_SPLIT,
    TIE,
    Floats,
    Floats2D,
    Ints,
    Nodes,
    Records,
)
from cobblers.kernels.scalars import lowest_bit

# Queue priorities of nodes not yet searched. The smaller sibling must come first.
_LARGER, _SMALLER = 1e308, np.inf

_CANNOT_SPLIT = NodeSummary(0, 0, 0, 0, 0.0, 0.0, 0.0)


@step
def _push(
    queue: Ints, opened: Records, index: int, settings: GrowerSettings, state: GrowerState
) -> None:
    at = state.n_open
    state.n_open += 1
    while settings.best_first and at and opened[queue[(at - 1) >> 1]].gain < opened[index].gain:
        queue[at] = queue[(at - 1) >> 1]
        at = (at - 1) >> 1
    queue[u(at)] = index


@step
def _pop(queue: Ints, opened: Records, settings: GrowerSettings, state: GrowerState) -> int:
    state.n_open -= 1
    last = np.int64(queue[u(state.n_open)])
    if not settings.best_first:
        return int(last)
    top, at = np.int64(queue[0]), 0
    while 2 * at + 1 < state.n_open:
        child = 2 * at + 1
        child += (
            child + 1 < state.n_open and opened[queue[child + 1]].gain > opened[queue[child]].gain
        )
        if opened[queue[child]].gain <= opened[last].gain:
            break
        queue[at], at = queue[child], child
    queue[at] = last
    return int(top)


@step
def _release(entry: Any, state: GrowerState) -> None:
    if entry.kept >= 0:
        state.free_kept |= 1 << entry.kept
        entry.kept = -1


@step
def _start_tree(
    request: GrowRequest,
    growing: GrowingTree,
    search: SearchScratch,
    settings: GrowerSettings,
    state: GrowerState,
) -> None:
    weights, rows, samples = request.weights[state.tree], growing.rows[0], growing.samples[0]
    n_rows, weight = 0, 0.0
    for row in request.order:
        rows[u(n_rows)], samples[u(2 * n_rows)] = row, weights[u(row)]
        samples[u(2 * n_rows + 1)] = request.outputs[0, u(row)]
        n_rows, weight = n_rows + (weights[u(row)] > 0), weight + weights[u(row)]
    state.weight_scale = weight_scale(weight)
    weight *= state.weight_scale
    state.min_weight = max(settings.min_weight_share * weight * (1 - TIE), GRID)
    state.output_scale = request.output_scale
    min_decrease = settings.min_decrease * request.output_scale
    min_decrease *= 1.0 if settings.criterion == POISSON else request.output_scale
    state.min_gain = min_decrease * settings.n_outputs * weight * (1 - TIE)
    state.root_row, state.free_kept, state.noise = rows[0], (1 << settings.n_kept) - 1, 0.0
    state.n_nodes, state.n_values, state.n_levels, state.n_open = 1, 0, 0, 1
    start_features(request, search.features, search.constant, settings, state)
    for label in range(settings.n_classes):
        growing.pure_value[label] = -1
    root = growing.open[0]
    root.first, root.last, root.depth, root.gain = 0, n_rows, 0, _SMALLER
    root.kept = root.sibling_kept = -1
    growing.queue[0] = 0


@step
def _count_kept(
    table: GrowerTable,
    rows: Ints,
    node: NodeSummary,
    entry: Any,
    sums: NodeSums,
    histograms: Histograms,
    search: SearchScratch,
    settings: GrowerSettings,
    state: GrowerState,
) -> None:
    """Count every feature. Subtracting the result from the parent's leaves the sibling's."""
    entry.kept = lowest_bit(state.free_kept)
    state.free_kept &= state.free_kept - 1
    base, cells, batch = kept_base(histograms, entry.kept), histograms.cells, search.batch
    counted = cells[2 * base : 2 * (base + histograms.kept_size)]
    for at in range(len(counted)):
        counted[at] = 0.0
    size, by_row = 0, node.n_rows < settings.by_row_below
    if len(table.common):
        count_uncommon(table, rows, node, sums, histograms.kept_stride, counted)
    for place in range(0 if len(table.common) else len(search.features)):
        feature = search.features[place]
        batch[0, size], batch[1, size] = feature, base + table.first_bins[feature]
        # Out of depth-first order, a note that a feature is constant can be overwritten.
        size += settings.best_first or not is_constant(search.constant, feature, node)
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
        for at in range(len(counted)):
            siblings[at] -= counted[at]


@step
def _open_children(
    index: int, growing: GrowingTree, nodes: Nodes, settings: GrowerSettings, state: GrowerState
) -> None:
    parent, left = growing.open[u(index)], state.n_nodes
    nodes[u(index)].child = left
    state.n_nodes += 2
    growing.open[u(left)].first, growing.open[u(left)].last = parent.first, parent.middle
    growing.open[u(left + 1)].first, growing.open[u(left + 1)].last = parent.middle, parent.last
    right_is_larger = parent.last - parent.middle > parent.middle - parent.first
    larger = growing.open[u(left + right_is_larger)]
    smaller = growing.open[u(left + 1 - right_is_larger)]
    larger.depth = smaller.depth = parent.depth + 1
    worth_keeping = (
        larger.last - larger.first >= settings.keep_from and larger.depth < settings.max_depth
    )
    if not (worth_keeping and state.free_kept):
        _release(parent, state)
    larger.gain, larger.kept, larger.sibling_kept = _LARGER, parent.kept, -1
    smaller.gain, smaller.kept, smaller.sibling_kept = _SMALLER, -1, parent.kept
    _push(growing.queue, growing.open, left + right_is_larger, settings, state)
    _push(growing.queue, growing.open, left + 1 - right_is_larger, settings, state)


@step
def _prepare_node(
    table: GrowerTable,
    outputs: Floats2D,
    rows: Ints,
    samples: Floats,
    entry: Any,
    sums: NodeSums,
    histograms: Histograms,
    search: SearchScratch,
    settings: GrowerSettings,
    state: GrowerState,
) -> NodeSummary:
    """Sum a node's rows, and keep its histograms if it or its sibling will gain by that."""
    may_split = (entry.depth < settings.max_depth) & (len(rows) >= settings.min_split)
    # Samples stay grouped by class, so the first and the last tell if a node is pure.
    may_split &= (settings.n_classes == 0) | (samples[1] != samples[u(2 * len(rows) - 1)])
    worth_keeping = may_split & (len(rows) >= settings.keep_from)
    can_keep = worth_keeping & (entry.kept < 0) & (state.free_kept != 0)
    must_count = can_keep | (entry.sibling_kept >= 0)
    if must_count | (worth_keeping & (entry.kept >= 0)):
        node = summarise(outputs, rows, samples, entry.first, True, sums, settings, state)
        if must_count:
            _count_kept(table, rows, node, entry, sums, histograms, search, settings, state)
        if worth_keeping and node.impurity > state.noise:
            return node
    _release(entry, state)
    if not may_split:
        return _CANNOT_SPLIT
    return summarise(outputs, rows, samples, entry.first, False, sums, settings, state)


@step
def _write_leaf(
    index: int,
    outputs: Floats2D,
    rows: Ints,
    samples: Floats,
    growing: GrowingTree,
    tree: TreeBuffers,
    settings: GrowerSettings,
    state: GrowerState,
) -> None:
    if settings.n_classes:
        value, weight = class_leaf(samples, len(rows), growing.pure_value, tree, state)
    else:
        value, weight = mean_leaf(
            outputs, rows, samples, settings.criterion == POISSON, tree, state
        )
    leaf = tree.nodes[u(index)]
    leaf.child, leaf.rule, leaf.threshold = ~value, len(rows), weight
    for i in range(len(rows) if len(growing.value_of_row) else 0):
        growing.value_of_row[u(rows[i])] = value


@kernel
def grow(
    table: GrowerTable,
    settings_record: SettingsRecord,
    request: GrowRequest,
    buffers: TreeBuffers,
    state_record: StateRecord,
    growing: GrowingTree,
    sums: NodeSums,
    histograms: Histograms,
    candidates: SplitCandidates,
    search: SearchScratch,
    constraints: Constraints,
    entries: Entries | None,
) -> int:
    """Start or carry on with the request's tree number `state.tree`, then grow those after it."""
    settings: GrowerSettings = settings_record[0]
    state: GrowerState = state_record[0]
    work = 0
    while state.tree < len(request.weights):
        tree, stream = current_tree(buffers, state), request.streams[state.tree]
        if state.n_open == 0:
            _start_tree(request, growing, search, settings, state)
        while state.n_open:
            if work > WORK_PER_CALL:
                return PAUSED
            if state.n_levels + len(histograms.bins) >= len(tree.levels):
                return NEEDS_LEVELS
            index = _pop(growing.queue, growing.open, settings, state)
            entry = growing.open[u(index)]
            rows = growing.rows[u(entry.depth & 1)][u(entry.first) : u(entry.last)]
            samples = growing.samples[u(entry.depth & 1)][u(2 * entry.first) :]
            has_room = state.n_nodes + 1 < 2 * settings.max_leaves
            needs_search = has_room and entry.gain >= _LARGER
            if needs_search:
                work += (len(rows) + 8) * (settings.max_features if entries is None else 1)
                entry.gain = NO_SPLIT
                node = _prepare_node(
                    table,
                    request.outputs,
                    rows,
                    samples,
                    entry,
                    sums,
                    histograms,
                    search,
                    settings,
                    state,
                )
                if index == 0 and not settings.n_classes:
                    state.noise = 1e-9 * node.impurity
                if node.impurity > 0:
                    n_features = len(search.features)
                    if len(constraints.paths):
                        n_features = constrain_search(
                            index, constraints, search.features, search.best[0], settings, state
                        )
                    if entries is not None:  # for a dense table, none of this is compiled
                        if index == 0 or len(constraints.groups):
                            allow_features(entries, search.features[:n_features])
                        work += find_sparse_split(
                            table,
                            entries,
                            rows,
                            node,
                            entry.depth,
                            n_features,
                            sums,
                            candidates,
                            search,
                            settings,
                            stream,
                        )
                    else:
                        find_split(
                            table,
                            rows,
                            node,
                            entry.kept,
                            n_features,
                            sums,
                            histograms,
                            candidates,
                            search,
                            settings,
                            stream,
                        )
                    gain = search.best[0].gain
                    if gain > NO_SPLIT and max(gain, 0.0) >= state.min_gain:
                        entry.gain = gain
                        partition(
                            table,
                            node,
                            index,
                            search,
                            histograms.seen,
                            growing,
                            tree,
                            settings,
                            state,
                        )
            if not (has_room and entry.gain > NO_SPLIT):
                _release(entry, state)
                _write_leaf(index, request.outputs, rows, samples, growing, tree, settings, state)
            elif needs_search and settings.best_first:  # it waits until its gain is the highest
                _push(growing.queue, growing.open, index, settings, state)
            else:
                _open_children(index, growing, tree.nodes, settings, state)
                if len(constraints.paths):
                    moved, paths = growing.samples[1 - (entry.depth & 1)], constraints.paths
                    constrain_children(
                        index, tree.nodes, growing.open, moved, table.signs, paths, state
                    )
        write_thresholds(table, growing.open, tree.nodes, state.n_nodes)
        finish_tree(buffers.starts, state)
    return DONE
