"""Read `categorical_features`, which makes categories of columns that hold numbers."""

from typing import Any

import numpy as np

from cobblers.columns.header import Header
from cobblers.trees.constraints import column_positions


def categorical_positions(given: Any, header: Header) -> tuple[int, ...]:
    """The columns that a mask, or a list of positions or names, picks."""
    if given is None or isinstance(given, str):
        return ()
    items = list(given)
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != header.n_features:
            raise ValueError(
                f"categorical_features is a mask of {len(items)} values, but X has "
                f"{header.n_features} features."
            )
        return tuple(np.flatnonzero(items).tolist())
    return tuple(sorted(set(column_positions(items, header, "categorical_features"))))
