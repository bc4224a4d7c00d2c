"""Grow classification trees by the Gini impurity, depth first."""

import numpy as np

from cobblers.kernels.grow.gini.kept import count_kept, labels_present
from cobblers.kernels.grow.gini.partition import partition
from cobblers.kernels.grow.gini.search_bins import search_bins
from cobblers.kernels.grow.gini.search_ranks import search_every_rank, search_random_cuts
from cobblers.kernels.grow.gini.vectors import is_narrow
from cobblers.kernels.grow.gini.workspace import (
    MOST_COUNT,
    GiniScratch,
    Sums,
    as_sample,
    label_of,
    row_of,
)
from cobblers.kernels.grow.hints import never_unroll, pick
from cobblers.kernels.grow.leaves import class_leaf
from cobblers.kernels.grow.progress import (
    DONE,
    PAUSED,
    WORK_PER_CALL,
    current_tree,
    finish_tree,
    start_features,
    weight_scale,
)
from cobblers.kernels.grow.search import next_feature, split_two_rows
from cobblers.kernels.grow.search_vectors import is_constant
from cobblers.kernels.grow.workspace import (
    BATCH,
    GrowerSettings,
    GrowerState,
    GrowerTable,
    GrowRequest,
    NodeSummary,
    SettingsRecord,
    StateRecord,
    TreeBuffers,
)
from cobblers.kernels.jit import kernel, step, u
from cobblers.kernels.layout import GRID, NO_SPLIT, Floats, Longs, Stream
from cobblers.kernels.random import below
from cobblers.kernels.simd import WIDTH

_HUGE = 1e300


@step
def _start_tree(
    table: GrowerTable,
    request: GrowRequest,
    sums: Sums,
    scratch: GiniScratch,
    settings: GrowerSettings,
    state: GrowerState,
) -> None:
    weights, labels, samples = request.weights[state.tree], request.outputs[0], scratch.samples[0]
    n_rows, total = 0, 0.0
    for row in request.order:
        weight = weights[u(row)]
        count = int(weight) if is_narrow(sums.cells) else 0
        samples[u(n_rows)] = as_sample(row, int(labels[u(row)]), count)
        n_rows, total = n_rows + (weight > 0), total + weight
    if not is_narrow(sums.cells):
        scale = weight_scale(total)
        for row in range(len(weights)):  # as in `round_weights`
            sums.weights[row] = max((weights[row] * scale + 1.0) - 1.0, GRID) / GRID
    start_features(request, scratch.features, scratch.constant, settings, state)
    for label in range(settings.n_classes):
        scratch.pure_value[label] = -1
    state.n_nodes, state.n_values, state.n_levels, state.n_open = 1, 0, 0, 1
    root = scratch.waiting[0]
    root.node, root.first, root.last, root.depth = 0, 0, n_rows, 0
    root.is_kept = (settings.n_kept > 0) & (n_rows >= settings.keep_from)
    if root.is_kept:
        count_kept(table, samples[:n_rows], 0, sums.cells, sums.weights, settings)


@step
def _find_split(
    table: GrowerTable,
    samples: Longs,
    first: int,
    kept: int,
    sums: Sums,
    scratch: GiniScratch,
    settings: GrowerSettings,
    stream: Stream,
) -> None:
    """Draw features as `grow.search.find_split` does, and leave the same split in `best`."""
    features, batch, best, n_rows = scratch.features, scratch.batch, scratch.best[0], len(samples)
    node, n_features = NodeSummary(first, n_rows, 0, 0, 0.0, 0.0, 0.0), len(features)
    if (n_rows == 2) & settings.resampled & settings.shuffle:
        rows = row_of(samples[0]), row_of(samples[1])
        if split_two_rows(table, rows, node, features, best, settings, stream):
            return
    is_small, max_features = n_rows <= settings.few_rows, min(settings.max_features, n_features)
    rotates = max_features == n_features
    turn = below(stream, n_features) if rotates and settings.shuffle else 0
    present = 0b11  # a node that is searched has two classes
    if (settings.n_classes > 2) & (not is_small) & (not settings.random_cuts):
        present = labels_present(samples)
    best.gain, best.to_beat, best.threshold, drawn = NO_SPLIT, NO_SPLIT, np.nan, 0
    # Drawing stops at a perfect split, and goes on past `max_features` until there is any.
    while drawn < n_features and best.to_beat < (0.0 if drawn < max_features else -_HUGE):
        size, most = 0, WIDTH if is_small | settings.random_cuts else BATCH
        limit, most = (max_features, most) if drawn < max_features else (n_features, 1)
        while size < most and drawn < limit:
            batch[0, u(size)] = feature = next_feature(features, drawn, rotates, turn, stream)
            size, drawn = size + (not is_constant(scratch.constant, feature, node)), drawn + 1
        if not size:
            continue
        if settings.random_cuts:
            search_random_cuts(table, samples, node, size, sums, scratch, stream)
        elif is_small:
            for start in range(0, size, BATCH):
                some = batch[0][u(start) :]
                search_every_rank(
                    table, samples, node, some, min(size - start, BATCH), sums, scratch
                )
        else:
            search_bins(table, samples, node, kept, present, size, sums, scratch, settings)


@step
def _open_child(
    index: int,
    first: int,
    last: int,
    depth: int,
    is_kept: bool,
    are_counts: bool,
    tree: TreeBuffers,
    scratch: GiniScratch,
    state: GrowerState,
) -> None:
    """Write the node as a pure leaf of one or two rows, as most are. If not so, stack it."""
    samples, leaf = scratch.samples[u(depth & 1)], tree.nodes[u(index)]
    one, other, n_rows = samples[u(first)], samples[u(last - 1)], last - first
    label = label_of(one)
    value, entry = scratch.pure_value[u(label)], scratch.waiting[u(state.n_open)]
    leaf.child, leaf.rule, leaf.threshold = ~value, n_rows, one + other * (n_rows > 1) & MOST_COUNT
    entry.node, entry.first, entry.last, entry.depth = index, first, last, depth
    entry.is_kept = is_kept
    is_done = are_counts & (label == label_of(other)) & (value >= 0) & (n_rows <= 2)
    state.n_open += not is_done


@step
def _write_leaf(
    index: int,
    samples: Longs,
    weights: Floats,
    tree: TreeBuffers,
    scratch: GiniScratch,
    state: GrowerState,
) -> None:
    pairs, leaf = scratch.floats, tree.nodes[u(index)]
    for i in range(len(samples)):
        pairs[u(2 * i)], pairs[u(2 * i + 1)] = weights[u(row_of(samples[i]))], label_of(samples[i])
    value, weight = class_leaf(pairs, len(samples), scratch.pure_value, tree, state)
    leaf.child, leaf.rule, leaf.threshold = ~value, len(samples), weight
    for i in range(len(samples) if len(scratch.value_of_row) else 0):
        scratch.value_of_row[u(row_of(samples[i]))] = value


@kernel
def grow_gini(
    table: GrowerTable,
    settings_record: SettingsRecord,
    request: GrowRequest,
    buffers: TreeBuffers,
    state_record: StateRecord,
    sums: Sums,
    scratch: GiniScratch,
) -> int:
    """Start or carry on with the request's tree number `state.tree`, then grow those after it."""
    settings: GrowerSettings = settings_record[0]
    state: GrowerState = state_record[0]
    never_unroll()
    work, are_counts = 0, is_narrow(sums.cells) & (len(scratch.value_of_row) == 0)
    while state.tree < len(request.weights):
        tree, stream = current_tree(buffers, state), request.streams[state.tree]
        if state.n_open == 0:
            _start_tree(table, request, sums, scratch, settings, state)
        while state.n_open:
            if work > WORK_PER_CALL:
                return PAUSED
            state.n_open -= 1
            entry, best = scratch.waiting[u(state.n_open)], scratch.best[0]
            index, first, last, depth = entry.node, entry.first, entry.last, entry.depth
            is_kept = entry.is_kept
            samples, best.gain = scratch.samples[u(depth & 1)][u(first) : u(last)], NO_SPLIT
            work += (len(samples) + 8) * settings.max_features
            may_split = (depth < settings.max_depth) & (len(samples) >= settings.min_split)
            if may_split & (label_of(samples[0]) != label_of(samples[u(len(samples) - 1)])):
                kept = state.n_open if is_kept else -1
                _find_split(table, samples, first, kept, sums, scratch, settings, stream)
            if best.gain == NO_SPLIT:
                _write_leaf(index, samples, request.weights[state.tree], tree, scratch, state)
                continue
            moved, record = scratch.samples[u(~depth & 1)][u(first) :], tree.nodes[u(index)]
            n_left = partition(table, samples, moved, best, record, scratch.orders, sums.left)
            child = record.child = state.n_nodes
            state.n_nodes += 2
            # The smaller child comes off the stack first, which bounds its height.
            is_right, middle = int(2 * n_left < len(samples)), first + n_left
            keeps = is_kept & (max(n_left, len(samples) - n_left) >= settings.keep_from)
            keeps &= (state.n_open + 1 < settings.n_kept) & (depth + 1 < settings.max_depth)
            if keeps:
                smaller = moved[: u(n_left)] if is_right else moved[u(n_left) : u(len(samples))]
                count_kept(table, smaller, state.n_open + 1, sums.cells, sums.weights, settings)
            for _ in range(2):
                start, end = pick(is_right, middle, first), pick(is_right, last, middle)
                _open_child(
                    child + is_right, start, end, depth + 1, keeps, are_counts, tree, scratch, state
                )
                is_right ^= 1
        finish_tree(buffers.starts, state)
    return DONE
