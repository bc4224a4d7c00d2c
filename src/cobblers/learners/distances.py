"""Squared distances between all pairs of rows, as one matrix product."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

CELLS_PER_BLOCK = 2**17  # distances that stay in the cache


def as_queries(rows: NDArray[Any]) -> NDArray[Any]:
    """`as_queries(a) @ as_references(b)` is the squared distances, [row of a, row of b]."""
    return np.column_stack([rows, np.vecdot(rows, rows), np.ones(len(rows), rows.dtype)])


def as_references(rows: NDArray[Any]) -> NDArray[Any]:
    return np.vstack([-2 * rows.T, np.ones(len(rows), rows.dtype), np.vecdot(rows, rows)])
