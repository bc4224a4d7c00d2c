"""AdaBoost's formulas, shared by the general loop and the fused loop for stumps.

With two classes the score is one column, F[1] - F[0]; otherwise it is a column per class. Every
variant gives a row the weight exp(-scale * F[its class]) times the user's, where `scale` also
turns scores into probabilities.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobblers.kernels.compiler import kernel, step, u
from cobblers.kernels.lanes import WIDTH, gather, larger, load, splat, store, total, where
from cobblers.kernels.layout import TIE, Floats, Ints

SAMME, M1, SAMME_R, GENTLE = 0, 1, 2, 3

# Why a round ends boosting. A perfect member is kept, and one that is no better than chance is not.
GO_ON, PERFECT, CHANCE = 0, 1, 2

# SAMME.R mixes this much of the uniform distribution into a member's probabilities.
SMOOTHING = 1e-4

# No row's weight falls below this share of the heaviest, so only a perfect member has no error.
LOG_FLOOR = -460.0


class Variant(NamedTuple):
    algorithm: int
    learning_rate: float
    scale: float


class Tally(NamedTuple):
    """The ensemble's standing on the training rows. Rows are padded to whole vectors."""

    n_rows: int
    labels: Ints
    prior: Floats  # the user's weights, summing to 1; 0 in the padding
    log_prior: Floats  # at most 0; empty where all are equal
    scores: Floats  # [column, row]
    top_score: Floats  # for more than two classes
    top_class: Ints
    active: Ints  # scratch, by column


@step
def first_largest(shares: Floats) -> int:
    best = 0
    for k in range(len(shares)):
        best = k if shares[k] > shares[best] else best
    return best


@step
def cast_vote(variant: Variant, shares: Floats, alpha: float, votes: Floats) -> None:
    """What a member adds to the score, given its class probabilities."""
    n_classes = len(shares)
    if variant.algorithm == GENTLE:
        votes[0] = alpha * (shares[1] - shares[0])
    elif variant.algorithm == SAMME_R:
        mean = 0.0
        for k in range(n_classes):
            log_share = math.log(shares[k] * (1 - SMOOTHING) + SMOOTHING / n_classes)
            votes[min(k, len(votes) - 1)] = log_share
            mean += log_share / n_classes
        for k in range(len(votes)):
            votes[k] = alpha * (2 if n_classes == 2 else n_classes - 1) * (votes[k] - mean)
    else:
        choice = first_largest(shares)
        for k in range(len(votes)):
            votes[k] = alpha * (2 * choice - 1 if n_classes == 2 else k == choice)


@kernel
def cast_votes(variant: Variant, shares: Floats, alphas: Floats, votes: Floats) -> None:
    for group in range(len(shares)):
        cast_vote(variant, shares[group], alphas[group], votes[group])


@step
def own_vote(votes: Floats, label: int) -> float:
    return float(votes[0] * (label - 0.5) if len(votes) == 1 else votes[label])


@step
def error_of(shares: Floats, masses: Floats) -> float:
    wrong, whole = 0.0, 0.0
    for group in range(len(shares)):
        choice = first_largest(shares[group])
        for k in range(shares.shape[1]):
            wrong += masses[group, k] * (k != choice)
            whole += masses[group, k]
    return wrong / whole


@step
def judge(
    variant: Variant, shares: Floats, masses: Floats, earlier: float, votes: Floats
) -> tuple[int, float, float, float]:
    """Weigh a member from the weight of each class in each group of rows that it treats alike.

    Fill in its votes. Return the verdict, its error, its alpha, and the log of the factor by
    which it shrinks the exponential loss. `earlier` is the sum of the alphas before it.
    """
    n_groups, n_classes = shares.shape
    error, alpha = error_of(shares, masses), variant.learning_rate
    discrete = variant.algorithm in (SAMME, M1)
    chance = 0.5 if variant.algorithm == M1 else 1 - 1 / n_classes
    if error >= chance * (1 - TIE):
        return CHANCE, error, 0.0, 0.0
    if discrete and error == 0:
        alpha = earlier + alpha * math.log((n_classes - 1) / SMOOTHING)
    elif discrete:
        log_odds = math.log((1 - error) / error)
        alpha *= log_odds / 2 if variant.algorithm == M1 else log_odds + math.log(n_classes - 1)
    elif error == 0:
        alpha += earlier
    for group in range(n_groups):
        cast_vote(variant, shares[group], alpha, votes[group])

    # A wrong row's own score is at most half of all that was handed out.
    half = alpha / 2 if discrete and n_classes > 2 else 0.0
    shrunk, whole = 0.0, 0.0
    for group in range(n_groups):
        for k in range(n_classes):
            if masses[group, k] > 0:
                margin = own_vote(votes[group], k) - half
                shrunk += masses[group, k] * math.exp(min(-variant.scale * margin, 700.0))
                whole += masses[group, k]
    return PERFECT if error == 0 else GO_ON, error, alpha, math.log(shrunk / whole)


@kernel
def judge_member(
    variant: Variant,
    labels: Ints,
    weights: Floats,
    groups: Ints,
    shares: Floats,
    earlier: float,
    masses: Floats,
    votes: Floats,
) -> tuple[int, float, float, float]:
    for row in range(len(weights)):
        masses[u(groups[row]), u(labels[row])] += weights[row]
    return judge(variant, shares, masses, earlier, votes)


@step
def log_weights(tally: Tally, scale: float, weights: Floats) -> None:
    """The logs of the row weights, with the heaviest at 0."""
    highest = -np.inf
    for row in range(tally.n_rows):
        label = tally.labels[row]
        if len(tally.scores) == 1:
            weights[row] = -scale * tally.scores[0, row] * (label - 0.5)
        else:
            weights[row] = -scale * tally.scores[u(label), row]
        if len(tally.log_prior):
            weights[row] += tally.log_prior[row]
        highest = max(highest, weights[row])
    for row in range(tally.n_rows):
        weights[row] = max(weights[row] - highest, LOG_FLOOR)


@kernel
def fill_log_weights(tally: Tally, scale: float, weights: Floats) -> None:
    log_weights(tally, scale, weights)


@step
def add_votes(tally: Tally, groups: NDArray[Any], votes: Floats) -> float:
    """Add each row's group's votes to its score, and return the ensemble's weighted error."""
    n_groups, n_columns = votes.shape
    n_active, lowest = 0, 0.0
    for column in range(n_columns):
        size = 0.0
        for group in range(n_groups):
            size, lowest = size + abs(votes[group, column]), min(lowest, votes[group, column])
        tally.active[n_active] = column
        n_active += size > 0
    # While scores only rise, a class without a vote cannot take the lead.
    afresh = lowest < 0 or n_columns == 1
    if afresh:
        n_active = n_columns
    wrong, row, n_padded = splat(0.0), 0, tally.scores.shape[1]
    weighted = len(tally.log_prior) > 0
    while row < n_padded:
        group = load(groups, row)
        if afresh:
            top, leader = splat(0.0 if n_columns == 1 else -np.inf), splat(0.0)
        else:
            top, leader = load(tally.top_score, row), load(tally.top_class, row)
        for place in range(n_active):
            column = place if afresh else tally.active[place]
            if n_groups == 2:
                vote = where(group > 0.0, votes[1, u(column)], votes[0, u(column)])
            else:
                vote = gather(votes, column, group * n_columns)
            score = load(tally.scores, column * n_padded + row) + vote
            store(tally.scores, column * n_padded + row, score)
            label = column + (n_columns == 1)
            leader = where((score > top) | ((score == top) & (leader > label)), label, leader)
            top = larger(top, score)
        if n_columns > 1:
            store(tally.top_score, row, top)
            store(tally.top_class, row, leader)
        weight = (
            load(tally.prior, row) if weighted or row + WIDTH == n_padded else splat(tally.prior[0])
        )
        wrong += where(leader == load(tally.labels, row), 0.0, weight)
        row += WIDTH
    return float(total(wrong))


@kernel
def add_member_votes(tally: Tally, groups: Ints, votes: Floats) -> float:
    return add_votes(tally, groups, votes)
