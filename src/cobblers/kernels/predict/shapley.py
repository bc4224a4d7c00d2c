"""Exact Shapley values of trees, by quadrature, with rows in the lanes of vectors.

A player is a feature, or several that are known together. Where a split's player is unknown, a row
goes both ways, in the shares of the training rows. Let each player be known with probability t.
Its Shapley value is the integral over t of the slope of the expected output in its own probability
(Owen, 1972).

At a split with the share r on its right, the row then goes right with probability

    r + surprise * belief(t),     belief(t) = t / (t + (1 - t) z).

z is the product of the shares at the player's earlier splits on the path, and `belief` is the
probability that the player is known, given that the walk came this way. `surprise` is 1 - r if the
row belongs on the right and -r if not; it is 0 if the row left the path at one of those earlier
splits. So the split adds to its player the integral of

    reach(t) * surprise * belief'(t) * (right mean(t) - left mean(t)).

Summed over a player's splits, that is a polynomial of lower degree than a path has players, so
Gauss-Legendre quadrature is exact with half as many points. Every number along the way is a
probability or a mean of leaves, so rounding errors do not multiply with depth.
"""

from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np

from cobblers.kernels.jit import kernel, step, u
from cobblers.kernels.jit.signatures import Array
from cobblers.kernels.layout import (
    BY_LEVEL,
    MISSING_LEFT,
    RULE_SHIFT,
    Floats,
    Floats2D,
    Floats3D,
    Floats4D,
    Ints,
    Longs,
    Longs2D,
    Nodes,
    Records,
    TreeArrays,
)
from cobblers.kernels.predict.walk import child_of
from cobblers.kernels.simd import WIDTH, load, splat, store, where

_LEAST_COVER = 1e-100  # so that a subtree without weight still has shares

SPLIT_SHARES = np.dtype(
    [
        ("right", np.float64),  # r
        ("earlier", np.float64),  # z
        ("depth", np.int32),  # of the path's node just below the player's last split, or 0
        ("player", np.int32),
    ]
)
SplitShares: TypeAlias = Annotated[Records, Array(SPLIT_SHARES)]

ANCESTRY = np.dtype(
    [("cover", np.float64), ("parent", np.int32), ("depth", np.int32), ("n_players", np.int64)]
)
Ancestry: TypeAlias = Annotated[Records, Array(ANCESTRY)]


class Quadratures(NamedTuple):
    """Rules on [0, 1], end to end. A vector can be loaded from any point."""

    points: Floats
    weights: Floats
    spans: Longs2D  # [tree, first point or number of points]


class PathScratch(NamedTuple):
    """All but `constants` have an entry for each depth of the path that is being followed."""

    constants: Floats  # [node]: the value of all leaves below, or NaN if they differ
    nodes: Longs
    stages: Longs  # how many of the node's children have been visited
    on_path: Floats2D  # [depth, row]: 1 if all splits on the parent's player lead here, or 0
    goes_right: Floats2D  # [depth, row]
    surprises: Floats2D  # [depth, row]
    beliefs: Floats2D  # [depth, point]
    slopes: Floats2D  # [depth, point]: of the belief, times the point's weight
    reach: Floats2D  # [depth, vector of rows and point and lane]
    means: Floats2D  # the same, for the left and then the right child at each depth


@kernel
def fill_split_shares(
    trees: TreeArrays,
    by_count: bool,
    players: Longs,
    values: Floats2D,
    shares: SplitShares,
    sizes: Longs2D,
    means: Floats2D,
    ancestry: Ancestry,
) -> None:
    """Also find each tree's mean, and as `sizes` its depth and the most players on a path."""
    for tree in range(len(sizes)):
        start = trees.starts[u(tree)]
        nodes = trees.nodes[start.node : trees.starts[u(tree + 1)].node]
        splits = shares[start.node :]
        for at in range(len(nodes) - 1, -1, -1):
            node, here = nodes[u(at)], ancestry[u(at)]
            if node.child < 0:
                here.cover = max(node.rule, 1) if by_count else max(node.threshold, _LEAST_COVER)
            else:
                here.cover = ancestry[u(node.child)].cover + ancestry[u(node.child + 1)].cover
        ancestry[0].depth = ancestry[0].n_players = 0
        for at in range(len(nodes)):
            node, here, split = nodes[u(at)], ancestry[u(at)], splits[u(at)]
            if node.child < 0:
                sizes[u(tree), 0] = max(sizes[u(tree), 0], here.depth)
                sizes[u(tree), 1] = max(sizes[u(tree), 1], here.n_players)
                share = here.cover / ancestry[0].cover
                for k in range(u(values.shape[1])):
                    means[u(tree), k] += share * values[u(start.value + ~node.child), k]
                continue
            split.player = players[u(node.rule >> RULE_SHIFT)]
            split.right = ancestry[u(node.child + 1)].cover / here.cover
            below = at
            while below and splits[u(ancestry[u(below)].parent)].player != split.player:
                below = ancestry[u(below)].parent
            split.earlier, split.depth = 1.0, ancestry[u(below)].depth
            if below:
                last = u(ancestry[u(below)].parent)
                share = ancestry[u(below)].cover / ancestry[last].cover
                split.earlier = splits[last].earlier * share
            for side in range(2):
                child = ancestry[u(node.child + side)]
                child.parent, child.depth = at, here.depth + 1
                child.n_players = here.n_players + (below == 0)


@step
def _find_constants(nodes: Nodes, values: Floats2D, output: int, constants: Floats) -> None:
    """With many classes, most subtrees are 0 for any one of them, and need no visit."""
    for at in range(len(nodes) - 1, -1, -1):
        child = nodes[u(at)].child
        if child < 0:
            constants[u(at)] = values[u(~child), u(output)]
        else:
            left = constants[u(child)]
            constants[u(at)] = left if left == constants[u(child + 1)] else np.nan


@step
def _test_rows(
    node: Any, levels: Ints, X: Floats3D, block: int, depth: int, scratch: PathScratch
) -> None:
    feature, n_rows = node.rule >> RULE_SHIFT, X.shape[2]
    if node.rule & BY_LEVEL:
        for row in range(u(n_rows)):
            child = child_of(node, levels, X[u(block), u(feature), row])
            scratch.goes_right[u(depth), row] = child - node.child
        return
    first, threshold = (block * X.shape[1] + feature) * n_rows, node.threshold
    if_missing = 0.0 if node.rule & MISSING_LEFT else 1.0
    for row in range(0, n_rows, WIDTH):
        x = load(X, first + row)
        side = where(x > threshold, 1.0, where(x <= threshold, 0.0, if_missing))
        store(scratch.goes_right, depth * n_rows + row, side)


@step
def _enter(split: Any, depth: int, rules: Quadratures, tree: int, scratch: PathScratch) -> None:
    n_rows, right, z = scratch.surprises.shape[1], split.right, split.earlier
    here, earlier = depth * n_rows, split.depth * n_rows
    for row in range(0, n_rows, WIDTH):
        surprise = load(scratch.goes_right, here + row) - right
        store(scratch.surprises, here + row, surprise * load(scratch.on_path, earlier + row))
    first, here = rules.spans[u(tree), 0], depth * scratch.beliefs.shape[1]
    for point in range(0, rules.spans[u(tree), 1], WIDTH):
        t, weight = load(rules.points, first + point), load(rules.weights, first + point)
        inverse = 1.0 / (t + (1.0 - t) * z)
        store(scratch.beliefs, here + point, t * inverse)
        store(scratch.slopes, here + point, weight * z * inverse * inverse)


@step
def _descend(split: Any, side: int, depth: int, n_points: int, scratch: PathScratch) -> None:
    n_rows, size = scratch.surprises.shape[1], scratch.reach.shape[1]
    here, earlier, at = depth * n_rows, split.depth * n_rows, depth * size
    share, sign = (split.right, 1.0) if side else (1.0 - split.right, -1.0)
    for row in range(0, n_rows, WIDTH):
        agrees = load(scratch.goes_right, here + row) == float(side)
        on_path = where(agrees, load(scratch.on_path, earlier + row), 0.0)
        store(scratch.on_path, here + n_rows + row, on_path)
        surprise = load(scratch.surprises, here + row) * sign
        for point in range(u(n_points)):
            chance = share + surprise * scratch.beliefs[u(depth), point]
            store(scratch.reach, at + size, load(scratch.reach, at) * chance)
            at += WIDTH


@step
def _leave(
    split: Any,
    child: int,
    depth: int,
    n_points: int,
    sums: Floats4D,
    first_sum: int,
    scratch: PathScratch,
) -> None:
    """Credit the split's player, and hand the node's means to its parent."""
    n_rows, size, right = scratch.surprises.shape[1], scratch.reach.shape[1], split.right
    low, high = scratch.constants[u(child)], scratch.constants[u(child + 1)]
    side = scratch.stages[u(depth - 1)] - 1 if depth else 0
    own, children, at = (2 * depth + side) * size, (2 * depth + 2) * size, 0
    first_sum += split.player * n_rows
    for row in range(0, n_rows, WIDTH):
        surprise, integral = load(scratch.surprises, depth * n_rows + row), splat(0.0)
        for point in range(u(n_points)):
            left = splat(low) if low == low else load(scratch.means, children + at)
            gap = (
                splat(high) if high == high else load(scratch.means, children + size + at)
            ) - left
            chance = right + surprise * scratch.beliefs[u(depth), point]
            store(scratch.means, own + at, left + chance * gap)
            reach = load(scratch.reach, depth * size + at)
            integral += reach * scratch.slopes[u(depth), point] * gap
            at += WIDTH
        store(sums, first_sum + row, load(sums, first_sum + row) + surprise * integral)


@kernel
def add_shapley_values(
    trees: TreeArrays,
    shares: SplitShares,
    values: Floats2D,
    columns: Longs,
    rules: Quadratures,
    X: Floats3D,
    sums: Floats4D,
    scratch: PathScratch,
) -> None:
    """X is [block, feature, row], and `sums` is [block, output, player, row].

    `on_path` and `reach` must be 1 at depth 0.
    """
    for tree in range(len(columns)):
        start, n_points = trees.starts[u(tree)], rules.spans[u(tree), 1]
        nodes = trees.nodes[start.node : trees.starts[u(tree + 1)].node]
        levels = trees.levels[start.level :]
        for k in range(values.shape[1]):
            _find_constants(nodes, values[start.value :], k, scratch.constants)
            for block in range(len(X) if np.isnan(scratch.constants[0]) else 0):
                output = block * sums.shape[1] + columns[u(tree)] + k
                first_sum = output * sums.shape[2] * sums.shape[3]
                depth = scratch.nodes[0] = scratch.stages[0] = 0
                while depth >= 0:
                    at, stage = scratch.nodes[u(depth)], scratch.stages[u(depth)]
                    node, split = nodes[u(at)], shares[u(start.node + at)]
                    if stage == 0:
                        _test_rows(node, levels, X, block, depth, scratch)
                        _enter(split, depth, rules, tree, scratch)
                    if stage == 2:
                        _leave(split, node.child, depth, n_points, sums, first_sum, scratch)
                        depth -= 1
                        continue
                    scratch.stages[u(depth)] = stage + 1
                    if np.isnan(scratch.constants[u(node.child + stage)]):
                        _descend(split, stage, depth, n_points, scratch)
                        depth += 1
                        scratch.nodes[u(depth)], scratch.stages[u(depth)] = node.child + stage, 0
