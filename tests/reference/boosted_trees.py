"""A boosted tree, grown by trying every split of every leaf on the unrounded gradients."""

from dataclasses import dataclass

import numpy as np


@dataclass
class Leaf:
    rows: np.ndarray
    path: tuple = ()
    least: float = -np.inf
    most: float = np.inf


def fit_tree(X, gradients, hessians, *, leaves, depth, min_leaf, l2, signs=None, groups=None):
    """Each row's leaf value. `gradients` are the negative ones, and X is numeric."""

    def value(rows, leaf):
        return np.clip(gradients[rows].sum() / (hessians[rows].sum() + l2), leaf.least, leaf.most)

    def fall(rows, leaf):
        step = value(rows, leaf)
        return step * (2 * gradients[rows].sum() - step * (hessians[rows].sum() + l2))

    def splits(leaf):
        for feature, column in enumerate(X[leaf.rows].T if len(leaf.path) < depth else ()):
            if groups and not any({*leaf.path, feature} <= set(group) for group in groups):
                continue
            sign = signs[feature] if signs else 0
            for missing_left in (False, True):
                for threshold in np.unique(column[~np.isnan(column)]):
                    is_left = (column <= threshold) | (np.isnan(column) & missing_left)
                    left, right = leaf.rows[is_left], leaf.rows[~is_left]
                    if min(len(left), len(right)) < min_leaf:
                        continue
                    if sign * (value(right, leaf) - value(left, leaf)) >= 0:
                        gain = fall(left, leaf) + fall(right, leaf) - fall(leaf.rows, leaf)
                        yield gain, feature, sign, left, right

    def with_best_split(leaf):
        return leaf, max(splits(leaf), key=lambda split: split[0], default=(0,))

    grown = [with_best_split(Leaf(np.arange(len(X))))]
    while len(grown) < leaves and max(split[0] for _, split in grown) > 1e-9:
        leaf, (_, feature, sign, left, right) = grown.pop(np.argmax([s[0] for _, s in grown]))
        middle = (value(left, leaf) + value(right, leaf)) / 2
        for rows, side in (left, -sign), (right, sign):
            bounds = middle if side > 0 else leaf.least, middle if side < 0 else leaf.most
            grown.append(with_best_split(Leaf(rows, (*leaf.path, feature), *bounds)))
    values = np.empty(len(X))
    for leaf, _ in grown:
        values[leaf.rows] = value(leaf.rows, leaf)
    return values
