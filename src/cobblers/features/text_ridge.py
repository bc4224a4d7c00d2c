"""Fit ridge regression to a column's n-grams, on all rows and on every inner fold at once."""

from collections.abc import Callable

import numpy as np
import polars as pl
from scipy import sparse

from cobblers.combining.folds import Split
from cobblers.features.ngrams import TextModel, ngram_blocks, text_lengths
from cobblers.kernels.layout import Floats, Longs

N_FOLDS = 5
# It is fixed, so that the scores of models that were fitted on different rows are on one scale.
PENALTY = 1.0
_FEWEST_BUCKETS, _MOST_BUCKETS = 2**16, 2**20
_TOLERANCE, _MOST_STEPS = 0.01, 50


def fit_text(
    texts: pl.Series, targets: Floats, weights: Floats, splits: list[Split], is_category: bool
) -> tuple[TextModel, Floats, Longs]:
    """The model of all rows, the out-of-fold scores, and each row's level.

    `targets` and the scores are [score, row]. A score is a departure from the training mean.
    """
    # Many classes get fewer buckets, which bounds the size of the model.
    n_buckets = max(_MOST_BUCKETS >> (len(targets) - 1).bit_length(), _FEWEST_BUCKETS)
    blocks = list(ngram_blocks(texts, n_buckets))
    n_uses = np.bincount(np.concatenate([block.buckets for block in blocks]), minlength=n_buckets)
    idf = 1 + np.log((1 + len(texts)) / (1 + np.maximum(n_uses, 1)))
    matrix = sparse.vstack(
        [
            sparse.csr_array(
                (block.tf_idf(idf[block.buckets]), block.buckets, block.starts),
                shape=(len(block.keys), n_buckets),
            )
            for block in blocks
        ],
        format="csr",
    )
    # Most n-grams are in one row only. They add only to the diagonal of the Gram matrix.
    shared = matrix[:, np.flatnonzero(n_uses > 1)]
    diagonal = (1 - shared.power(2).sum(axis=1))[:, None]

    def gram(vectors: Floats) -> Floats:
        return np.asarray(shared @ (shared.T @ vectors) + diagonal * vectors)

    by_fit = np.zeros((len(texts), len(splits) + 1))  # [row, fit]; the last fit is of all rows
    by_fit[:, -1] = weights
    for fit, (train, _) in enumerate(splits):
        by_fit[train, fit] = weights[train]
    used = np.flatnonzero(n_uses)
    scores, slopes = np.zeros(targets.shape), np.zeros((len(targets), len(used) + 1))
    for score, target in enumerate(targets):
        duals = _dual_ridge(gram, target, by_fit)
        answers = gram(duals)
        for fit, (_, test) in enumerate(splits):
            scores[score, test] = answers[test, fit]
        slopes[score, :-1] = (matrix.T @ duals[:, -1])[used]
    keys = np.concatenate([block.keys for block in blocks])
    lengths = text_lengths(texts)[weights > 0]
    model = TextModel(
        n_buckets,
        used.astype(np.int32),
        np.append(idf[used], 1 + np.log((1 + len(texts)) / 2)),
        slopes,
        np.unique(keys if is_category else keys[:0]),
        int(lengths.min()),
        int(lengths.max()),
    )
    return model, scores, model.levels_of(keys)


def _dual_ridge(gram: Callable[[Floats], Floats], target: Floats, weights: Floats) -> Floats:
    """Each row's coefficient in each fit, by conjugate gradients. `weights` is [row, fit]."""
    roots = np.sqrt(weights)
    residuals = roots * (target[:, None] - target @ weights / weights.sum(axis=0))
    solutions, directions = np.zeros_like(residuals), residuals.copy()
    squares = _dots(residuals, residuals)
    goals = _TOLERANCE**2 * squares
    for _ in range(_MOST_STEPS):
        if not (is_open := squares > goals).any():
            break
        images = roots * gram(roots * directions) + PENALTY * directions
        steps = is_open * squares / np.where(is_open, _dots(directions, images), 1)
        solutions += steps * directions
        residuals -= steps * images
        earlier, squares = squares, _dots(residuals, residuals)
        directions = residuals + is_open * squares / np.where(is_open, earlier, 1) * directions
    return np.asarray(roots * solutions)


def _dots(left: Floats, right: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->j", left, right))
