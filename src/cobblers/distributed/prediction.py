"""Predict lazily, a partition at a time."""

from copy import deepcopy
from typing import Any

import dask
import dask.array as da
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import is_classifier, is_outlier_detector
from sklearn.utils.validation import check_is_fitted

from cobblers.columns.header import Header
from cobblers.columns.rows import count_rows
from cobblers.distributed.partitions import as_row_blocks

_METHODS = ("predict", "predict_proba", "decision_function", "score_samples")


def predict(model: Any, X: Any, method: str = "predict") -> Any:
    """A lazy result that is partitioned like X: an array, or a series or frame with X's index.

    Parameters
    ----------
    model : estimator
        A fitted model.
    X : Dask array or frame
        The features.
    method : {"predict", "predict_proba", "decision_function", "score_samples"}
        The model's method to call on each partition.
    """
    check_is_fitted(model)
    if not hasattr(model, "predict"):
        raise TypeError(
            f"{type(model).__name__} does not predict. Map its transform over X instead."
        )
    if method not in _METHODS or not hasattr(model, method):
        offered = [name for name in _METHODS if hasattr(model, name)]
        raise ValueError(f"method must be one of {offered} for this model. Got {method!r} instead.")
    X, (columns, dtype) = as_row_blocks(X), _result_form(model, method)
    nothing = np.empty((0,) if columns is None else (0, len(columns)), dtype)
    # It travels once to each worker; as a copy, since it may be fitted again before then.
    shared = dask.delayed(deepcopy(model), traverse=False)
    if isinstance(X, da.Array):
        axes, new_axes = ("i", {}) if columns is None else ("ik", {"k": len(columns)})
        arguments = (X, "ij", shared, None, method, None, nothing, None)
        return da.blockwise(
            _answer, axes, *arguments, new_axes=new_axes, concatenate=True, meta=nothing
        )
    if (names := getattr(model, "feature_names_in_", None)) is not None:
        Header(len(names), tuple(names)).check(X._meta, type(model).__name__)
    meta = _labelled(nothing, X._meta.index, columns)
    return X.map_partitions(_answer_frame, shared, method, nothing, columns, meta=meta)


def _result_form(model: Any, method: str) -> tuple[list[Any] | None, Any]:
    """The result's columns, if it has any, and its dtype."""
    if is_outlier_detector(model) or method == "score_samples":
        return None, np.int64 if method == "predict" else np.float64
    n_outputs, classes = getattr(model, "n_outputs_", 1), getattr(model, "classes_", [])
    if method == "predict":
        labels = np.hstack(classes) if n_outputs > 1 and is_classifier(model) else classes
        dtype = np.asarray(labels).dtype if is_classifier(model) else np.float64
        return list(range(n_outputs)) if n_outputs > 1 else None, dtype
    if n_outputs > 1:
        raise ValueError(f"method={method!r} needs a model with one output.")
    labels = np.asarray(classes).tolist()
    return None if method == "decision_function" and len(labels) == 2 else labels, np.float64


def _answer(X: Any, model: Any, method: str, nothing: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(getattr(model, method)(X)) if count_rows(X) else nothing


def _answer_frame(X: Any, model: Any, method: str, nothing: NDArray[Any], columns: Any) -> Any:
    return _labelled(_answer(X, model, method, nothing), X.index, columns)


def _labelled(answers: NDArray[Any], index: Any, columns: list[Any] | None) -> Any:
    dtype = object if answers.dtype.kind in "OU" else answers.dtype
    if columns is None:
        return pd.Series(answers, index, dtype, "prediction")
    return pd.DataFrame(answers, index, columns, dtype)
