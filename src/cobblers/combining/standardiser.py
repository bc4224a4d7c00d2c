"""Any table as numbers on one scale, for distances and linear models."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin

from cobblers.columns.schema import Matrix, Schema


class Standardiser(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[misc, call-arg]
    """Numbers get unit variance, with the mean for a missing one; each level gets a column.

    A sparse matrix is scaled by each column's largest magnitude instead, and stays sparse.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        self.schema_, matrix = Schema.learn(X)
        if isinstance(matrix, np.ndarray):
            known = np.ma.masked_invalid(matrix.astype(np.float64))
            self.centre_, spread = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
            # A constant column can have a spread of a few rounding errors.
            spread[np.ma.ptp(known, axis=0).filled(0) == 0] = 0
        else:
            self.centre_ = np.zeros(matrix.shape[1])
            spread = np.nan_to_num(abs(matrix).max(axis=0).toarray().ravel())
        self.scale_ = np.where(spread > 0, spread, 1.0)
        return self

    def transform(self, X: Any) -> Matrix:
        matrix, n_levels = self.schema_.encode(X), self.schema_.n_levels
        if sparse.issparse(matrix) and not (self.centre_.any() or n_levels.any()):
            scaled = sparse.csr_array(matrix @ sparse.diags_array(1 / self.scale_))
            scaled.data = np.nan_to_num(scaled.data)
            return scaled
        dense = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
        numbers = np.nan_to_num((dense - self.centre_) / self.scale_)[:, n_levels == 0]
        levels = [dense[:, [j]] == np.arange(n_levels[j]) for j in np.flatnonzero(n_levels)]
        return np.hstack([numbers, *levels], dtype=np.float64)
