"""A sparse matrix's stored entries, coded as its columns are, for the grower."""

import numpy as np

from cobblers.columns.schema import Matrix
from cobblers.kernels.grow.entries import Entries
from cobblers.kernels.layout import BinnedColumns, Bytes, Ints, Longs
from cobblers.kernels.simd import WIDTH

_MOST_FILLED = 0.2  # in a fuller matrix, reading every cell is as quick


def list_entries(X: Matrix, columns: BinnedColumns) -> Entries | None:
    """The entries, or None if they would not help. `with_scratch` adds a thread's workspace."""
    features, (n_rows, n_features) = columns.features, X.shape
    if isinstance(X, np.ndarray) or X.nnz > _MOST_FILLED * n_rows * n_features:
        return None
    if (features["has_missing"] | features["by_level"]).any():
        return None
    X = X.tocsc().sorted_indices()
    starts, rows = X.indptr.astype(np.int64), X.indices.astype(np.int32)
    entry_columns = np.repeat(np.arange(n_features), np.diff(starts))
    # A column's first zero comes after the entries that leave no gap.
    unbroken = np.bincount(
        entry_columns[rows == np.arange(X.nnz) - starts[entry_columns]], minlength=n_features
    )
    zeros = _look_up(columns, np.arange(n_features), np.minimum(unbroken, n_rows - 1))
    no_scratch = np.empty((4, 0), np.int64)
    return Entries(starts, rows, *_look_up(columns, entry_columns, rows), *zeros, *no_scratch)


def with_scratch(entries: Entries, n_rows: int) -> Entries:
    return entries._replace(
        places=np.full(n_rows, -1, np.int64),
        origin=np.zeros(2, np.int64),
        found=np.empty(WIDTH * n_rows + 1, np.int64),
        found_starts=np.zeros(WIDTH + 1, np.int64),
    )


def _look_up(columns: BinnedColumns, features: Longs, rows: Ints | Longs) -> tuple[Bytes, Ints]:
    """The codes and ranks of some cells."""
    codes, ranked = columns.codes[features, rows], columns.features["ranked"][features]
    ranks, is_ranked = codes.astype(np.int32), ranked >= 0
    ranks[is_ranked] = columns.ranks[ranked[is_ranked], rows[is_ranked]]
    return codes, ranks
