"""Any table as numbers on one scale, for distances and linear models."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from cobblers.columns.codings import Coding
from cobblers.columns.schema import Matrix, Schema
from cobblers.columns.values import kind_of
from cobblers.trees.fitted import Contents

MOST_LEVELS = 64  # or a column of names would grow into a square matrix


class Standardiser(TransformerMixin, BaseEstimator, auto_wrap_output_keys=None):  # type: ignore[misc, call-arg]
    """Numbers get unit variance, with the mean for a missing one; common levels get columns.

    An ordered category counts as a number. A sparse matrix is scaled by each column's largest
    magnitude instead, and stays sparse.
    """

    def fit(self, X: Any, y: Any = None) -> Self:
        self.schema_, matrix = Schema.learn(X)
        if isinstance(matrix, np.ndarray):
            codings = {
                j: _commonest(coding, matrix[:, j]) if coding.n_levels > MOST_LEVELS else coding
                for j, coding in self.schema_.codings.items()
            }
            self.schema_ = replace(self.schema_, codings=codings)
            known = np.ma.masked_invalid(matrix.astype(np.float64))
            # In exact units of each column's own size, squares neither overflow nor vanish.
            units = np.ldexp(0.5, np.frexp(abs(known).max(axis=0).filled(0))[1])
            known = np.ma.masked_array(known.data / units, known.mask)
            self.centre_ = known.mean(axis=0).filled(0) * units
            spread = known.std(axis=0).filled(0) * units
            # A constant column can have a spread of a few rounding errors.
            spread[np.ma.ptp(known, axis=0).filled(0) == 0] = 0
        else:
            self.centre_ = np.zeros(matrix.shape[1])
            spread, entries = np.zeros(matrix.shape[1]), matrix.tocoo()
            np.fmax.at(spread, entries.col, np.abs(entries.data))
        self.scale_ = np.where(spread > 0, spread, 1.0)
        return self

    @property
    def n_features_in_(self) -> int | None:
        return self.schema_.header.n_features

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        if self.schema_.header.names is None:
            raise AttributeError("The columns have no names.")
        return self.schema_.header.names

    def __cobblers_contents__(self) -> Contents:
        check_is_fitted(self)
        return Contents(schema=self.schema_)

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


def _commonest(coding: Coding, codes: NDArray[Any]) -> Coding:
    """The other levels then read as missing."""
    counts = np.bincount(codes[~np.isnan(codes)].astype(np.intp), minlength=len(coding.levels))
    order = np.argsort(-counts, kind="stable").tolist()
    # A coding refuses a kind of value that none of its levels has.
    by_kind = {kind_of(coding.levels[code]): code for code in reversed(order)}
    kept = sorted({*order[:MOST_LEVELS], *by_kind.values()})
    return replace(coding, levels=tuple(coding.levels[code] for code in kept))
