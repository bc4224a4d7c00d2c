"""Impurities and best splits, by trying every split and summing its rows afresh."""

from itertools import combinations

import numpy as np
from scipy.special import xlogy


def impurity(y, weights, criterion):
    """Impurity times weight, averaged over the columns of y."""
    total = 0.0
    for column in y.T:
        if criterion == "squared_error":
            total += weights @ (column - np.average(column, weights=weights)) ** 2
            continue
        if criterion == "poisson":
            mean = np.average(column, weights=weights)
            total += weights @ xlogy(column, column / mean) if mean else 0.0
            continue
        shares = np.array([weights[column == k].sum() for k in np.unique(column)]) / weights.sum()
        by_name = {
            "gini": 1 - shares @ shares,
            "entropy": -shares @ np.log2(shares),
            "error": 1 - shares.max(),
        }
        total += weights.sum() * by_name[criterion]
    return total / y.shape[1]


def gain(left, y, weights, criterion):
    sides = sum(impurity(y[side], weights[side], criterion) for side in (left, ~left))
    return impurity(y, weights, criterion) - sides


def threshold_splits(column):
    """Every way to part the rows by a threshold, with missing values on either side."""
    missing = np.isnan(column)
    for missing_left in (False, True) if missing.any() else (False,):
        for value in np.unique(column[~missing]):
            left = (column <= value) | (missing & missing_left)
            if not left.all():
                yield left


def set_splits(column):
    codes = np.nan_to_num(column, nan=-1)
    levels = np.unique(codes)
    for size in range(1, len(levels)):
        for chosen in combinations(levels, size):
            yield np.isin(codes, chosen)


def leaves_counts_on_both_sides(left, y):
    return np.array_equal(y[left].any(axis=0), y[~left].any(axis=0))


def best_gain(X, y, weights, criterion, min_leaf=1, min_weight=0.0):
    """None if no split is allowed."""
    gains = [
        gain(left, y, weights, criterion)
        for column in X.T
        for left in threshold_splits(column)
        if min(left.sum(), (~left).sum()) >= min_leaf
        and min(weights[left].sum(), weights[~left].sum()) >= min_weight
        and (criterion != "poisson" or leaves_counts_on_both_sides(left, y))
    ]
    return max(gains, default=None)


def walk(tree, row):
    """The nodes that a coded row visits, read from `tree_` alone."""
    path = [0]
    while tree.children_left[node := path[-1]] >= 0:
        x = row[tree.feature[node]]
        if np.isnan(x):
            left = tree.missing_go_to_left[node]
        elif tree.is_categorical[node]:
            left = x in tree.left_levels(node)
        else:
            left = x <= tree.threshold[node]
        path.append(tree.children_left[node] if left else tree.children_right[node])
    return path
