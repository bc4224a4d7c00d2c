"""Apply a learned scaling to a table. It is apart from the estimator, which needs scikit-learn."""

from typing import Any

import numpy as np

from cobblers.columns.containers import is_sparse
from cobblers.columns.schema import Matrix, Schema
from cobblers.kernels.layout import Floats


def standardise(X: Any, schema: Schema, centre: Floats, scale: Floats) -> Matrix:
    """The scaled numbers, with 0 where one is missing, followed by one-hot categories."""
    matrix, n_levels = schema.encode(X), schema.n_levels
    if is_sparse(matrix) and not (centre.any() or n_levels.any()):
        from scipy import sparse

        scaled = sparse.csr_array(matrix @ sparse.diags_array(1 / scale))
        scaled.data = np.nan_to_num(scaled.data)
        return scaled
    dense = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
    numbers = np.nan_to_num((dense - centre) / scale)[:, n_levels == 0]
    levels = [dense[:, [j]] == np.arange(n_levels[j]) for j in np.flatnonzero(n_levels)]
    return np.hstack([numbers, *levels], dtype=np.float64)
