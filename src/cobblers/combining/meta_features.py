"""The meta-learner's input: the members' predictions, and perhaps X beside them."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse

from cobblers.columns.containers import as_array, frame_library
from cobblers.columns.header import Header
from cobblers.kernels.layout import Floats


def meta_features(
    predictions: Floats, names: Sequence[str], X: Any, *, passthrough: bool, as_frame: bool
) -> Any:
    """With `as_frame`, a frame X gives one of the same library, whose columns keep their types."""
    library = frame_library(X)
    if library is None or not as_frame:
        return _beside(predictions, X) if passthrough else predictions
    module = sys.modules[library]
    labels = [str(label) for label in Header.of(X).labels or ()] if passthrough else []
    columns = dict(zip(distinct_from(labels, names), predictions.T, strict=True))
    if library == "pandas":
        frame = module.DataFrame(columns, index=X.index)
        return module.concat([frame, X.set_axis(labels, axis=1)], axis=1) if passthrough else frame
    if passthrough:
        columns |= dict(
            zip(labels, X.get_columns() if library == "polars" else X.columns, strict=True)
        )
    return module.DataFrame(columns) if library == "polars" else module.table(columns)


def distinct_from(taken: Sequence[str], names: Sequence[str]) -> list[str]:
    """Add underscores to the names that are taken, as they can be in a stack within a stack."""
    used, result = set(taken), []
    for name in names:
        unused = name
        while unused in used:
            unused += "_"
        used.add(unused)
        result.append(unused)
    return result


def _beside(predictions: Floats, X: Any) -> Any:
    if sparse.issparse(X):
        return sparse.hstack([predictions, X], format=X.format)
    features = as_array(X, "X")
    if features.ndim != 2:
        raise ValueError(f"passthrough needs a 2D X, but it has shape {features.shape}.")
    is_text = features.dtype.kind in "US"  # which would turn the predictions into text too
    return np.hstack([predictions, features.astype(object) if is_text else features])
