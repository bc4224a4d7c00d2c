"""Seeded problems and settings that vary everything at once."""

import os
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse

from reference.tables import messy_matrix, noisy_labels, noisy_signal

# To hunt with more, set for example COBBLERS_SEEDS=100:600.
SEEDS = range(*map(int, os.environ.get("COBBLERS_SEEDS", "0:6").split(":")))

# Sizes on either side of a vector, a small node, a byte code and a block of rows.
_ROWS = [1, 2, 3, 7, 8, 9, 17, 25, 64, 65, 120, 255, 256, 257, 600, 1100]
_COLUMNS = [1, 1, 2, 3, 4, 5, 8, 9, 17, 65]


class Problem(NamedTuple):
    X: Any
    y: np.ndarray
    weights: np.ndarray | None
    new: Any  # other rows, with gaps and levels that X may lack

    @property
    def row_weights(self):
        return np.ones(len(self.y)) if self.weights is None else self.weights


def pick(rng, *choices):
    return choices[rng.integers(len(choices))]


def draw_problem(rng, classify, least_rows=1):
    n_rows = max(pick(rng, *_ROWS), least_rows)
    numbers = messy_matrix(rng, n_rows + 20, pick(rng, *_COLUMNS))
    if rng.random() < 0.3:  # whole rows tie, with different targets
        numbers = numbers[rng.integers(len(numbers) // 3, size=len(numbers))]
    if classify:
        y = noisy_labels(rng, numbers[:n_rows], pick(rng, 2, 2, 3, 5, 17))
        y = pick(rng, y, 3 - 2 * y, np.char.add("class ", y.astype(str)))
    else:
        y = noisy_signal(rng, numbers[:n_rows])
        y = pick(rng, y, y.round(), y * 1e-30, y * 1e30, y + 1e4)
    weights = pick(
        rng,
        None,
        rng.integers(0, 4, n_rows).astype(float),
        rng.lognormal(size=n_rows),
        rng.lognormal(0, 3, n_rows) * pick(rng, 1e-40, 1e40),
    )
    if weights is not None:
        weights[:least_rows] += weights[:least_rows] == 0
    convert = pick(rng, *[_as_array, _as_sparse, _as_pandas] * 2, _as_polars)
    X = convert(rng, numbers)
    return Problem(X[:n_rows], y, weights, X[n_rows:])


def _as_array(rng, numbers):
    dtype = np.dtype(pick(rng, "f8", "f8", "f4", "f2", ">f8", "i8", "i1", "u2", "?", "O"))
    if dtype.kind in "iub":
        numbers = np.abs(np.nan_to_num(numbers) * 9).clip(max=127).round()
    X = numbers.clip(-6e4, 6e4).astype(dtype, order=pick(rng, "C", "F"))
    X = pick(rng, X, np.repeat(X, 2, axis=1)[::-1, ::2][::-1])
    X.flags.writeable = rng.random() < 0.5
    return X


def _as_sparse(rng, numbers):
    kind = pick(rng, sparse.csr_array, sparse.csc_array, sparse.csr_matrix)
    if rng.random() < 0.7:  # mostly zeros
        numbers = np.tile(np.nan_to_num(numbers), 8)[:, :70]
        numbers *= rng.random(numbers.shape) < rng.choice([0.01, 0.1, 0.1, 0.4], numbers.shape[1])
    X = kind(numbers.astype(pick(rng, "f8", "f4")))
    X.data[::7] = 0  # stored all the same
    return X


def _as_pandas(rng, numbers):
    def column(values):
        ranks = pd.Series(values).rank(method="dense")
        levels = (ranks % pick(rng, 2, 3, 40, 300)).map("L{:.0f}".format, na_action="ignore")
        return pick(
            rng,
            lambda: values * pick(rng, 1, 1e-300, 1e280),
            lambda: ranks.astype("Int64") + pick(rng, 0, 2**62),
            lambda: (ranks % 2).astype("boolean"),
            lambda: pd.to_datetime(ranks + 1.7e9, unit="s"),
            lambda: levels.astype("string"),
            lambda: levels.astype("string").astype("category"),
        )()

    return pd.DataFrame({f"c{j}": column(values) for j, values in enumerate(numbers.T)})


def _as_polars(rng, numbers):
    return pl.from_pandas(_as_pandas(rng, numbers))


def draw_tree_settings(rng, classify):
    """Parameters that trees and forests share."""
    criteria = ["gini", "entropy"] if classify else ["squared_error"]
    return {
        "criterion": pick(rng, *criteria),
        "max_depth": pick(rng, None, None, 1, 2, 5),
        "max_leaf_nodes": pick(rng, None, None, 2, 9),
        "min_samples_leaf": pick(rng, 1, 1, 2, 0.1),
        "min_weight_fraction_leaf": pick(rng, 0.0, 0.0, 0.05),
        "max_features": pick(rng, None, None, 1, "sqrt"),
        "ccp_alpha": pick(rng, 0.0, 0.0, 0.0, 0.01),
    }
