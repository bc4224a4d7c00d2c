"""Seeded tables with the shapes that trouble a tree: ties, rare values, gaps and wide ranges."""

import numpy as np


def messy_matrix(rng, n_rows, n_features, missing=True):
    kinds = [
        lambda: rng.normal(size=n_rows),
        lambda: rng.integers(0, 5, n_rows),
        lambda: rng.random(n_rows) < 0.1,
        lambda: rng.lognormal(0, 4, n_rows) * (rng.random(n_rows) < 0.4),
        lambda: rng.normal(size=n_rows).round(1),
        lambda: np.where(rng.random(n_rows) < 0.7, 0.0, rng.normal(size=n_rows)),
        lambda: np.full(n_rows, 3.0),
    ]
    picks = [0, *rng.integers(len(kinds), size=n_features - 1)]
    X = np.column_stack([kinds[pick]() for pick in rng.permutation(picks)]).astype(float)
    if missing:
        X[rng.random(X.shape) < rng.choice([0, 0, 0.05, 0.6], n_features)] = np.nan
    return X


def noisy_signal(rng, X):
    squashed = np.tanh(np.nan_to_num(X, nan=0.7))
    return squashed @ rng.normal(size=X.shape[1]) + 0.5 * rng.normal(size=len(X))


def noisy_labels(rng, X, n_classes):
    """Every class has rows, and their sizes differ."""
    places = noisy_signal(rng, X).argsort().argsort() / len(X)
    return np.unique((places**0.8 * n_classes).astype(int), return_inverse=True)[1]


def noisy_data(seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(300, 4))
    return X, (X[:, 0] + X[:, 1] + 0.5 * rng.normal(size=300) > 0).astype(int)
