"""Shapley values from their definition."""

from fractions import Fraction
from itertools import combinations
from math import comb

import numpy as np

from cobblers.kernels.layout import BY_LEVEL, MISSING_LEFT, RULE_SHIFT


def shapley_values(worth, n_players):
    """`worth` maps a set of players to [row, output]. Gives the base, and the values."""
    sets = [frozenset(s) for n in range(n_players + 1) for s in combinations(range(n_players), n)]
    worths = {known: worth(known) for known in sets}
    values = [
        sum(
            (worths[known | {player}] - worths[known]) / n_players / comb(n_players - 1, len(known))
            for known in sets
            if player not in known
        )
        for player in range(n_players)
    ]
    return worths[frozenset()], np.stack(values, axis=1)


def goes_left(tree, at, X):
    _, rule, threshold = tree.nodes[at].tolist()
    x, missing_left = X[:, rule >> RULE_SHIFT], bool(rule & MISSING_LEFT)
    if rule & BY_LEVEL:
        size, *rest = tree.levels[int(threshold) :].tolist()
        return np.isin(x, rest[:size]) != missing_left
    return np.where(np.isnan(x), missing_left, x <= threshold)


def expected_score(summed, X, known):
    """At a split on a feature that is not known, rows go both ways, as the training rows did."""

    def visit(tree, values, at):
        child, rule, threshold = tree.nodes[at].tolist()
        if child < 0:
            return rule if summed.is_reweighted else threshold, values[~child]
        (n_left, left), (n_right, right) = (visit(tree, values, child + side) for side in (0, 1))
        share = n_left / (n_left + n_right)
        if rule >> RULE_SHIFT in known:
            share = goes_left(tree, at, X)[:, None]
        return n_left + n_right, share * left + (1 - share) * right

    scores = np.tile(summed.baseline, (len(X), 1))
    for tree, first, column in zip(
        summed.trees.each(), summed.trees.starts["value"], summed.columns, strict=False
    ):
        means = visit(tree, summed.values[first:], 0)[1]
        scores[:, column : column + summed.values.shape[1]] += means / summed.divisor
    return scores


def expected_output(function, X, background, known):
    """The mean over the background rows, with the known columns taken from each row of X."""
    is_known = np.isin(np.arange(X.shape[1]), list(known))
    outputs = [function(np.where(is_known, X, other)).reshape(len(X), -1) for other in background]
    return np.mean(outputs, axis=0)


def product_value(follows, shares, player):
    """In rationals, a player's value in one leaf of value 1 whose path has no player twice."""
    by_size = [Fraction(1)]  # the sum of the worths of the other players' sets of each size
    for other, (known, unknown) in enumerate(zip(follows, shares, strict=True)):
        if other != player:
            pairs = zip([0, *by_size], [*by_size, 0], strict=True)
            by_size = [known * smaller + unknown * same for smaller, same in pairs]
    n = len(shares)
    mean = sum(worth / (n * comb(n - 1, size)) for size, worth in enumerate(by_size))
    return float((follows[player] - shares[player]) * mean)
