"""Which features a node may use, which split it gets, and where that sends each code."""

import math
import sys
from typing import Any

from cobblers.kernels.histogram.search import NO_GAIN, limits_of, search_feature
from cobblers.kernels.histogram.words import gradient_of, hessian_of
from cobblers.kernels.histogram.workspace import NO_NODE, Workspace
from cobblers.kernels.jit import step, u
from cobblers.kernels.layout import Bytes
from cobblers.kernels.random import below
from cobblers.kernels.thresholds import midpoint

_PRECISION = 1e-5  # of a sum on a small table, after rounding to words and to float32
_LARGEST = sys.float_info.max


@step
def choose_features(work: Workspace, node: Any, allowed: Bytes) -> None:
    """Flag those that the interaction constraints allow, or a sample of them."""
    search, settings, order = work.search, work.settings, work.search.feature_order
    is_free = not settings.most_on_path or node.parent == NO_NODE
    for index in range(len(allowed)):
        allowed[index] = is_free
    n_on_path, above = 0, NO_NODE if is_free else node.parent
    while above != NO_NODE:
        index, above = work.nodes[u(above)].feature, work.nodes[u(above)].parent
        search.on_path[u(n_on_path)] = index
        n_on_path, allowed[u(index)] = n_on_path + (allowed[u(index)] == 0), 1
    for group in range(len(search.groups) if 0 < n_on_path < settings.most_on_path else 0):
        members, has_path = search.groups[group], True
        for k in range(n_on_path):
            has_path &= members[u(search.on_path[k])] != 0
        for index in range(len(allowed) if has_path else 0):
            allowed[index] |= members[index]
    if settings.max_features < len(allowed):
        count = 0
        for index in range(len(allowed)):
            order[u(count)], count = index, count + allowed[index]
        for _ in range(count - max(-(-count * settings.max_features // len(allowed)), 1)):
            place, count = below(work.stream, count), count - 1
            allowed[u(order[u(place)])], order[u(place)] = 0, order[u(count)]


@step
def choose_split(work: Workspace, node: Any, side: int) -> bool:
    """Note the node's best feature and its gain. Return whether that is more than rounding."""
    gains, best, index = work.search.gains[u(side)], NO_GAIN, 0
    for gain in gains:
        best = max(best, gain)
    if not best > 0:
        return False
    hessian = hessian_of(node.word)
    value = gradient_of(node.word, work.settings.gradient_bits) / hessian
    error = _PRECISION * abs(value) * math.sqrt(hessian)  # in the root of a gain
    # Of the splits that are tied with the best, the one of the lowest feature and cut is made.
    node.tied_gain = best * (1 - _PRECISION) - min(2 * error * math.sqrt(best), best / 2)
    while gains[u(index)] < node.tied_gain:
        index += 1
    node.feature, node.gain = index, gains[u(index)]
    # Rounding a gradient adds a variance of at most 1, and at most its size. The sizes fit a word.
    variance = min(node.n_rows, 1 << work.settings.gradient_bits - 1) + value * value * node.n_rows
    rounding = error * error + 4 * variance / hessian
    least = work.settings.min_decrease * gain_unit(work)
    return bool(best > rounding and not best < least)


@step
def gain_unit(work: Workspace) -> float:
    """What a fall of 1 in the tree's mean squared error is, as a gain."""
    ratio = work.progress[0].gradient_scale / work.progress[0].hessian_scale
    return float(hessian_of(work.nodes[0].word) * ratio * ratio)


@step
def route_codes(work: Workspace, node: Any) -> int:
    """Find the node's split again, describe it and fill `sides`. Return the left child's word."""
    feature, sides, limits = (
        work.table.features[u(node.feature)],
        work.rows.sides,
        limits_of(work, node),
    )
    _, cut, extra = search_feature(work, node.feature, node, limits, 0, node.tied_gain)
    n_bins, sums = feature.n_bins, work.search.kept[u(node.kept), u(feature.first_slot) :]
    left = work.search.level_sums[0, u(cut)] if feature.by_level else sums[u(cut)] + extra
    # Where the node has no missing value, one goes to the heavier side.
    missing_left = 2 * hessian_of(left) >= hessian_of(node.word)
    if feature.by_level:
        node.missing_left = _route_levels(work, node, cut, extra, missing_left)
        return int(left)
    if sums[u(n_bins - 1)] != node.word:
        missing_left = extra != 0
    cut = _place_threshold(work, node, cut)
    for code in range(n_bins):
        sides[code] = code <= cut
    sides[u(n_bins)] = node.missing_left = missing_left
    return int(left)


@step
def _place_threshold(work: Workspace, node: Any, cut: int) -> int:
    """Put it midway between the node's values on the two sides. Return the last code below it."""
    table, feature = work.table, work.table.features[u(node.feature)]
    first, last = feature.first_slot, feature.n_bins - 1
    sums, lower, upper = (
        work.search.kept[u(node.kept), u(first) :],
        table.lower[u(first) :],
        table.upper[u(first) :],
    )
    above = cut + 1
    while above <= last and sums[u(above)] == sums[u(cut)]:
        above += 1
    if above > last:  # the split parts missing values from all others
        node.threshold = _LARGEST
        return int(last)
    if sums[u(cut)] == 0:
        node.threshold = -_LARGEST
        return -1
    threshold = midpoint(upper[u(cut)], lower[u(above)])
    while cut + 1 < above and lower[u(cut + 1)] <= threshold:
        cut += 1
    # Rows outside the subsample are routed by their codes, so no bin may straddle it.
    node.threshold = (
        threshold if threshold >= upper[u(cut)] else midpoint(upper[u(cut)], lower[u(cut + 1)])
    )
    return cut


@step
def _route_levels(work: Workspace, node: Any, cut: int, n_ordered: int, missing_left: bool) -> bool:
    """Write the set of the levels that do not go with missing values. Return where those go."""
    feature, progress, order = (
        work.table.features[u(node.feature)],
        work.progress[0],
        work.search.level_order[0],
    )
    sides, levels, n_bins = (
        work.rows.sides,
        work.tree.levels[u(progress.n_levels) :],
        feature.n_bins,
    )
    for k in range(n_ordered):
        missing_left = k <= cut if order[k] == n_bins else missing_left
    for code in range(n_bins + 1):
        sides[code] = missing_left
    for k in range(n_ordered):
        sides[u(order[k])] = k <= cut
    size = 0
    for code in range(n_bins):
        levels[u(size + 1)] = work.table.lower[u(feature.first_slot + code)]
        size += sides[code] != missing_left
    levels[0], node.first_level = size, progress.n_levels
    progress.n_levels += size + 1
    return missing_left
