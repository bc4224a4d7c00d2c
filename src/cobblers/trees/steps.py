"""Any number of stumps as one step function per feature."""

from typing import NamedTuple

import numpy as np

from cobblers.kernels.layout import BY_LEVEL, MISSING_LEFT, NODE, RULE_SHIFT, Floats, Longs
from cobblers.trees.packed import Trees


class Steps(NamedTuple):
    """x adds values[i], where i counts the thresholds below x. A category's x is its code."""

    feature: int
    thresholds: Floats
    values: Floats  # [step, column]
    missing: Floats  # [column]


def are_stumps(trees: Trees) -> bool:
    return bool((np.diff(trees.starts["node"]) <= 3).all())


def fold_stumps(
    trees: Trees, votes: Floats, columns: Longs, width: int
) -> tuple[Floats, list[Steps]]:
    """What the trees without a split add, and the functions of the rest.

    `votes` replaces the trees' value table. Each tree adds from its entry in `columns` on.
    """
    starts = trees.starts[:-1]
    roots = trees.nodes[starts["node"]]
    splits = roots["child"] >= 0
    sides = np.zeros((2, len(trees), width))
    tree_columns = columns[:, None] + np.arange(votes.shape[1])
    for side in (0, 1):
        leaves = trees.nodes["child"][starts["node"] + splits * (1 + side)]
        np.put_along_axis(sides[side], tree_columns, votes[starts["value"] + ~leaves], axis=1)
    features, functions = np.where(splits, roots["rule"] >> RULE_SHIFT, -1), []
    for feature in np.unique(features[splits]).tolist():
        stumps = np.flatnonzero(features == feature)
        rules = roots["rule"][stumps]
        thresholds = roots["threshold"][stumps]
        (left, right) = sides[:, stumps]
        missing_left, by_level = (rules & MISSING_LEFT > 0)[:, None], rules & BY_LEVEL > 0
        with_missing = np.where(missing_left, left, right)
        apart = np.where(missing_left, right, left)
        # A threshold is one jump, and each level of a set is a jump away and a jump back.
        places, jumps = [thresholds[~by_level]], [(right - left)[~by_level]]
        for k in np.flatnonzero(by_level):
            at = starts["level"][stumps[k]] + int(thresholds[k])
            levels = trees.levels[at + 1 :][: trees.levels[at]]
            places += [levels - 0.5, levels + 0.5]
            jumps += [
                np.tile(sign * (apart[k] - with_missing[k]), (len(levels), 1)) for sign in (1, -1)
            ]
        distinct, step_of = np.unique(np.concatenate(places), return_inverse=True)
        changes = np.zeros((len(distinct) + 1, width))
        changes[0] = np.where(by_level[:, None], with_missing, left).sum(axis=0)
        np.add.at(changes, step_of + 1, np.concatenate(jumps))
        functions.append(Steps(feature, distinct, changes.cumsum(axis=0), with_missing.sum(axis=0)))
    return sides[0, ~splits].sum(axis=0), functions


def as_search_tree(steps: Steps) -> Trees:
    """A balanced tree that finds the step, under a root that sets missing values apart."""
    n_steps = len(steps.values)
    # A heap whose leaves, read from left to right, are the steps.
    n_splits, first_of_last_level = n_steps - 1, 2 ** (n_steps - 1).bit_length() - 1
    places = np.arange(2 * n_steps - 1)
    first_step = (places - first_of_last_level) % n_steps
    for depth in reversed(range(n_splits.bit_length())):
        level = places[2**depth - 1 : min(2 ** (depth + 1) - 1, n_splits)]
        first_step[level] = first_step[2 * level + 1]
    nodes = np.zeros(len(places) + 2, NODE)
    nodes[0], nodes[2] = (1, steps.feature << RULE_SHIFT, np.inf), (~n_steps, 0, 0)
    numbers = np.where(places > 0, places + 2, 1)
    splits = places[:n_splits]
    nodes["child"][numbers] = np.where(places < n_splits, 2 * places + 3, ~first_step)
    nodes["rule"][numbers[splits]] = steps.feature << RULE_SHIFT
    nodes["threshold"][numbers[splits]] = steps.thresholds[first_step[2 * splits + 2] - 1]
    return Trees.single(nodes, np.empty(0, np.int32), np.vstack([steps.values, steps.missing]))
