"""AdaBoost's formulas, shared by the general loop and the fused loop for stumps.

With two classes the score is one column, F[1] - F[0]; otherwise it is a column per class. Every
variant gives a row the weight exp(-scale * F[its class]) times the user's, where `scale` also
turns scores into probabilities.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobblers.kernels.class_shares import first_largest
from cobblers.kernels.jit import kernel, step, u
from cobblers.kernels.layout import TIE, Floats, Floats2D, Ints, Longs
from cobblers.kernels.simd import WIDTH, Lanes, gather, larger, load, splat, store, total, where

SAMME, M1, SAMME_R, GENTLE = 0, 1, 2, 3

# Why a round ends boosting. A perfect member is kept, and one that is no better than chance is not.
GO_ON, PERFECT, CHANCE = 0, 1, 2

# SAMME.R mixes this much of the uniform distribution into a member's probabilities.
SMOOTHING = 0.01

# A perfect member is weighed, on top of all before it, as if this were its error.
_PERFECT_ERROR = 1e-4

# No row's weight falls below this share of the heaviest, so only a perfect member has no error.
LOG_FLOOR = -460.0


class Variant(NamedTuple):
    algorithm: int
    learning_rate: float
    scale: float


class VoteScores(NamedTuple):
    """The ensemble's scores on the training rows. Rows are padded to whole vectors."""

    n_rows: int
    labels: Ints
    sample_weight: Floats  # the user's weights, summing to 1; 0 in the padding
    log_sample_weight: Floats  # at most 0; empty where all are equal
    scores: Floats2D  # [column, row]
    top_score: Floats  # for more than two classes
    top_class: Ints
    active: Ints  # scratch, by column


@step
def is_discrete(variant: Variant) -> bool:
    return (variant.algorithm == SAMME) | (variant.algorithm == M1)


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
def cast_votes(variant: Variant, shares: Floats2D, alphas: Floats, votes: Floats2D) -> None:
    for leaf in range(len(shares)):
        cast_vote(variant, shares[leaf], alphas[leaf], votes[leaf])


@step
def vote_for(votes: Floats, label: int) -> float:
    """The vote for one class. With two classes, each gets half of the difference."""
    return float(votes[0] * (label - 0.5) if len(votes) == 1 else votes[label])


@step
def error_of(shares: Floats, masses: Floats) -> float:
    wrong, whole = 0.0, 0.0
    for leaf in range(len(shares)):
        choice = first_largest(shares[leaf])
        for k in range(shares.shape[1]):
            wrong += masses[leaf, k] * (k != choice)
            whole += masses[leaf, k]
    return wrong / whole


@step
def weigh(
    variant: Variant, shares: Floats, masses: Floats, earlier: float, votes: Floats
) -> tuple[int, float, float, float]:
    """Weigh a member from the weight of each class in each of its leaves.

    Fill in its votes. Return the status, its error, its alpha, and the log of the factor by
    which it shrinks the exponential loss. `earlier` is the sum of the alphas before it.
    """
    n_leaves, n_classes = shares.shape
    error, alpha = error_of(shares, masses), variant.learning_rate
    discrete = is_discrete(variant)
    chance = 0.5 if variant.algorithm == M1 else 1 - 1 / n_classes
    if error >= chance * (1 - TIE):
        return CHANCE, error, 0.0, 0.0
    if discrete and error == 0:
        alpha = earlier + alpha * math.log((n_classes - 1) / _PERFECT_ERROR)
    elif discrete:
        log_odds = math.log((1 - error) / error)
        alpha *= log_odds / 2 if variant.algorithm == M1 else log_odds + math.log(n_classes - 1)
    elif error == 0:
        alpha += earlier
    for leaf in range(n_leaves):
        cast_vote(variant, shares[leaf], alpha, votes[leaf])

    # A misclassified row's true class has at most half of all the votes.
    half = alpha / 2 if discrete and n_classes > 2 else 0.0
    shrunk, whole = 0.0, 0.0
    for leaf in range(n_leaves):
        for k in range(n_classes):
            if masses[leaf, k] > 0:
                margin = vote_for(votes[leaf], k) - half
                shrunk += masses[leaf, k] * math.exp(min(-variant.scale * margin, 700.0))
                whole += masses[leaf, k]
    return PERFECT if error == 0 else GO_ON, error, alpha, math.log(shrunk / whole)


@kernel
def weigh_member(
    variant: Variant,
    labels: Ints,
    weights: Floats,
    leaf_index: Ints,
    shares: Floats2D,
    earlier: float,
    masses: Floats2D,
    votes: Floats2D,
) -> tuple[int, float, float, float]:
    for row in range(len(weights)):
        masses[u(leaf_index[row]), u(labels[row])] += weights[row]
    return weigh(variant, shares, masses, earlier, votes)


@step
def log_weights(ensemble: VoteScores, scale: float, weights: Floats) -> float:
    """The logs of the row weights, with the heaviest at 0. Return what was taken off."""
    highest = -np.inf
    for row in range(ensemble.n_rows):
        label = ensemble.labels[row]
        if len(ensemble.scores) == 1:
            weights[row] = -scale * ensemble.scores[0, row] * (label - 0.5)
        else:
            weights[row] = -scale * ensemble.scores[u(label), row]
        if len(ensemble.log_sample_weight):
            weights[row] += ensemble.log_sample_weight[row]
        highest = max(highest, weights[row])
    for row in range(ensemble.n_rows):
        weights[row] = max(weights[row] - highest, LOG_FLOOR)
    return highest


@kernel
def fill_log_weights(ensemble: VoteScores, scale: float, weights: Floats) -> float:
    return log_weights(ensemble, scale, weights)


@step
def _sample_weights(ensemble: VoteScores, row: int) -> Lanes:
    """Equal weights need not be read, except where the padding begins."""
    if len(ensemble.log_sample_weight) or row + WIDTH > ensemble.n_rows:
        return load(ensemble.sample_weight, row)
    return splat(ensemble.sample_weight[0])


@step
def _votes_of(leaf: Lanes, votes: Floats, column: int) -> Lanes:
    if len(votes) == 2:
        return where(leaf > 0.0, votes[1, u(column)], votes[0, u(column)])
    return gather(votes, column, leaf * votes.shape[1])


@step
def _add_to_one_column(ensemble: VoteScores, leaf_index: NDArray[Any], votes: Floats) -> float:
    wrong, row = splat(0.0), 0
    while row < ensemble.n_rows:
        score = load(ensemble.scores, row) + _votes_of(load(leaf_index, row), votes, 0)
        store(ensemble.scores, row, score)
        wrong += where(
            (score > 0.0) ^ (load(ensemble.labels, row) > 0.0), _sample_weights(ensemble, row), 0.0
        )
        row += WIDTH
    return float(total(wrong))


@step
def _add_to_class_columns(ensemble: VoteScores, leaf_index: NDArray[Any], votes: Floats) -> float:
    n_active, afresh = 0, False
    for column in range(votes.shape[1]):
        ensemble.active[n_active], has_vote = column, False
        for leaf in range(len(votes)):
            has_vote |= votes[leaf, column] != 0
            afresh |= votes[leaf, column] < 0
        n_active += has_vote
    wrong, row, n_padded = splat(0.0), 0, ensemble.scores.shape[1]
    while row < ensemble.n_rows:
        row_leaves, top, top_label = load(leaf_index, row), splat(-np.inf), splat(0.0)
        if not afresh:  # while scores only rise, a class without a vote cannot take the lead
            top, top_label = load(ensemble.top_score, row), load(ensemble.top_class, row)
        for place in range(votes.shape[1] if afresh else n_active):
            label = place if afresh else ensemble.active[place]
            score = load(ensemble.scores, label * n_padded + row) + _votes_of(
                row_leaves, votes, label
            )
            store(ensemble.scores, label * n_padded + row, score)
            top_label = where(
                (score > top) | ((score == top) & (top_label > label)), label, top_label
            )
            top = larger(top, score)
        store(ensemble.top_score, row, top)
        store(ensemble.top_class, row, top_label)
        wrong += where(top_label == load(ensemble.labels, row), 0.0, _sample_weights(ensemble, row))
        row += WIDTH
    return float(total(wrong))


@step
def add_votes(ensemble: VoteScores, leaf_index: NDArray[Any], votes: Floats) -> float:
    """Add the votes of each row's leaf to its score, and return the weighted error."""
    if votes.shape[1] == 1:
        return _add_to_one_column(ensemble, leaf_index, votes)
    return _add_to_class_columns(ensemble, leaf_index, votes)


@kernel
def add_choices(ensemble: VoteScores, leaf_index: Ints, choices: Longs, alpha: float) -> None:
    """Add to each row's score for one class, its leaf's choice. The others need no visit."""
    for row in range(len(leaf_index)):
        label = choices[u(leaf_index[row])]
        score = ensemble.scores[u(label), row] = ensemble.scores[u(label), row] + alpha
        top, top_label = ensemble.top_score[row], ensemble.top_class[row]
        leads = (score > top) | (score == top) & (top_label > label)
        ensemble.top_score[row] = max(top, score)
        ensemble.top_class[row] = top_label + (label - top_label) * leads


@kernel
def add_member_votes(ensemble: VoteScores, leaf_index: Ints, votes: Floats2D) -> float:
    return add_votes(ensemble, leaf_index, votes)
