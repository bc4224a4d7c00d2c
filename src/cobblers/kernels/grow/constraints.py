"""Monotone and interaction constraints: what a node's ancestors leave open to it.

A split on a monotone feature must leave its children's means in order and within the node's
bounds. Their midpoint then bounds each side. The search only refuses splits: `trees.monotone`
clips the finished tree's values, so the guarantee does not rest on the rounding here.
"""

import math
from typing import Any

from cobblers.kernels.grow.criteria import left_excess, left_weights
from cobblers.kernels.grow.workspace import (
    Constraints,
    GrowerSettings,
    GrowerState,
    NodeSummary,
    SplitCandidates,
)
from cobblers.kernels.jit import step, u
from cobblers.kernels.layout import RULE_SHIFT, TIE, Floats, Ints, Nodes, Records
from cobblers.kernels.simd import WIDTH, Lanes, larger, load, smaller, store, where


@step
def refuse_unordered(
    candidates: SplitCandidates,
    count: int,
    signs: Lanes,
    totals: Floats,
    node: NodeSummary,
    best: Any,
    settings: GrowerSettings,
) -> None:
    """Strike out the candidates that break the monotone constraint of their lane."""
    left, k = candidates.left, 0
    tie = TIE * math.sqrt(node.impurity / node.weight)
    while k < count:
        # Channel 1 sums the output, or the weight of the second class.
        weight, part = left_weights(left, k, node, settings), load(left, left.shape[1] + k)
        excess = left_excess(part, weight, totals[1], node.weight) / node.weight
        on_left, on_right = excess / weight, excess / (weight - node.weight)  # less the node's mean
        holds = (on_left - on_right) * signs <= tie
        holds &= smaller(on_left, on_right) >= best.least_shift - tie
        holds &= larger(on_left, on_right) <= best.most_shift + tie
        store(candidates.cuts, k, where(holds | (signs == 0.0), load(candidates.cuts, k), -1.0))
        k += WIDTH


@step
def _is_on_path(feature: int, newest: int, paths: Records) -> bool:
    while newest >= 0 and paths[newest].feature != feature:
        newest = paths[newest].newest
    return newest >= 0


@step
def _move_allowed_first(
    features: Ints, newest: int, constraints: Constraints, settings: GrowerSettings
) -> int:
    """Those that share a group with all of a path's features. Return how many they are."""
    paths, count = constraints.paths, 0
    for word in range(len(constraints.groups)):
        groups, shared, n_used, ancestor = constraints.groups[word], -1, 0, newest
        while ancestor >= 0:
            shared &= groups[paths[ancestor].feature]
            n_used, ancestor = n_used + 1, paths[ancestor].newest
        for place in range(count, len(features) if shared else 0):
            feature = features[place]
            if groups[feature] & shared and (
                n_used < settings.most_path_features or _is_on_path(feature, newest, paths)
            ):
                features[place], features[count] = features[count], feature
                count += 1
    return count


@step
def constrain_search(
    index: int,
    constraints: Constraints,
    features: Ints,
    best: Any,
    settings: GrowerSettings,
    state: GrowerState,
) -> int:
    """Give `best` a node's bounds. Return how many of the first `features` it may split on."""
    path = constraints.paths[index]
    best.least_shift, best.most_shift = path.lowest - path.mean, path.highest - path.mean
    if not len(constraints.groups):
        return len(features)
    if path.newest != state.allowed_for:  # most nodes have the features of the one before
        state.allowed_for = path.newest
        state.n_allowed = _move_allowed_first(features, path.newest, constraints, settings)
    return state.n_allowed


@step
def _mean(samples: Floats, first: int, last: int, scale: float) -> float:
    """Of the first output, or of labels 0 and 1."""
    origin, weight, total = samples[u(2 * first + 1)] * scale, 0.0, 0.0
    for i in range(first, last):
        weight += samples[u(2 * i)]
        total += samples[u(2 * i)] * (samples[u(2 * i + 1)] * scale - origin)
    return float(origin + total / weight)


@step
def constrain_children(
    index: int,
    nodes: Nodes,
    opened: Records,
    samples: Floats,
    signs: Floats,
    paths: Records,
    state: GrowerState,
) -> None:
    """Extend a split node's path to its children, whose `samples` these are."""
    path, left = paths[index], nodes[index].child
    path.feature = nodes[index].rule >> RULE_SHIFT
    newest = path.newest if _is_on_path(path.feature, path.newest, paths) else index
    for child in range(left, left + 2):
        below, entry = paths[child], opened[child]
        below.lowest, below.highest, below.newest = path.lowest, path.highest, newest
        if len(signs):
            below.mean = _mean(samples, entry.first, entry.last, state.output_scale)
    if len(signs) and signs[path.feature] != 0:
        middle, falls = (paths[left].mean + paths[left + 1].mean) / 2, signs[path.feature] < 0
        paths[left + falls].highest = paths[left + 1 - falls].lowest = middle
