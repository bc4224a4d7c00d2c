"""Any table as numbers on one scale, for distances and linear models."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from cobblers.columns.codings import Coding
from cobblers.columns.scaling import standardise
from cobblers.columns.schema import Matrix, Schema
from cobblers.columns.values import kind_of
from cobblers.trees.fitted import Contents

MOST_LEVELS = 64  # for one column; a column of names would otherwise become a square matrix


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
            # Dividing by a power of two is exact, and keeps the squares from overflow or underflow.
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
        return standardise(X, self.schema_, self.centre_, self.scale_)


def _commonest(coding: Coding, codes: NDArray[Any]) -> Coding:
    """The coding cut down to its commonest levels. The others then read as missing."""
    counts = np.bincount(codes[~np.isnan(codes)].astype(np.intp), minlength=len(coding.levels))
    order = np.argsort(-counts, kind="stable").tolist()
    # One level of each kind stays, since a coding refuses any kind that it has no level of.
    by_kind = {kind_of(coding.levels[code]): code for code in reversed(order)}
    kept = sorted({*order[:MOST_LEVELS], *by_kind.values()})
    return replace(coding, levels=tuple(coding.levels[code] for code in kept))
