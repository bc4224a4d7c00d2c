"""Read and check class labels, regression targets and row weights."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.base.errors import warn_caller
from cobblers.columns.containers import (
    MAX_FIXED_WIDTH_CHARS,
    as_array,
    frame_column,
    frame_library,
    is_sparse,
    long_text_as_objects,
    series_library,
)
from cobblers.columns.rows import take_rows
from cobblers.columns.series import one_row_per_code, read_series
from cobblers.columns.values import (
    ColumnError,
    as_categories,
    as_quantities,
    kinds_in,
    naming,
    parse_numbers,
)

_LARGEST = 1e150  # its square is finite
_MISSING_MESSAGE = "contains NaN or another missing value, first in row {}."
_INFINITY_MESSAGE = "contains infinity or a value too large for float64."


@dataclass(frozen=True, eq=False)
class Labels:
    """The sorted classes of each output, and codes into them of shape (n_outputs, n_rows)."""

    classes: list[NDArray[Any]]
    codes: NDArray[np.int32]


def read_labels(y: Any, n_rows: int, *, multi_output: bool) -> Labels:
    """Read classification targets."""
    outputs = _split_outputs(y, n_rows, multi_output)
    with naming("Input y"):
        classes, codes = zip(*map(_read_classes, outputs), strict=True)
    if isinstance(y, list | tuple) or "polars" in (frame_library(y), series_library(y)):
        classes = tuple(map(_in_usual_dtype, classes))
    return Labels(list(classes), np.stack(codes))


def read_values(y: Any, n_rows: int, *, multi_output: bool) -> NDArray[np.float64]:
    """Read regression targets into a new array of shape (n_outputs, n_rows)."""
    outputs = _split_outputs(y, n_rows, multi_output)
    with naming("Input y"):
        values = np.array([_read_finite_numbers(output) for output in outputs])
    if (size := max(values.max(), -values.min())) and not 1 / _LARGEST <= size <= _LARGEST:
        raise ValueError(f"The largest size in y must be between 1e-150 and 1e150: {size}.")
    return values


def read_groups(groups: Any, n_rows: int) -> NDArray[np.int32]:
    """Number the groups, which may be named by values of any kind."""
    given = groups if series_library(groups) else as_array(groups, "groups")
    if (shape := getattr(given, "shape", (len(given),))) != (n_rows,):
        raise ValueError(f"groups has shape {shape}, but X needs shape {(n_rows,)}.")
    with naming("groups"):
        column = as_categories(read_series(given))
        codes = column.recode(column.present(), -1, np.int32)
        if codes.min() < 0:
            raise ColumnError(_MISSING_MESSAGE.format(codes.argmin()))
    return codes


def check_weights(sample_weight: Any, n_rows: int) -> NDArray[np.float64] | None:
    """Return a new array with one weight per row; None stays None."""
    if sample_weight is None:
        return None
    given = sample_weight
    if not series_library(given):
        given = as_array(given, "sample_weight")
        given = np.full(n_rows, given) if given.ndim == 0 else given
    if (shape := getattr(given, "shape", (len(given),))) != (n_rows,):
        raise ValueError(f"sample_weight has shape {shape}, but X needs shape {(n_rows,)}.")
    with naming("sample_weight"):
        weights = np.array(_read_finite_numbers(given))
    if weights.min(initial=0) < 0:
        row = int(np.argmax(weights < 0))
        raise ValueError(f"sample_weight must not be negative, but is {weights[row]} in row {row}.")
    if not weights.any():
        raise ValueError("sample_weight is zero for every row; at least one must be positive.")
    if not 1 / _LARGEST <= weights.max() <= _LARGEST:
        raise ValueError(
            f"The largest sample_weight must be between 1e-150 and 1e150: {weights.max()}."
        )
    return weights


def apply_class_weight(
    class_weight: Any, labels: Labels, weights: NDArray[np.float64] | None
) -> NDArray[np.float64] | None:
    """Multiply the row weights by the weight of each row's class, in every output."""
    if class_weight is None:
        return weights
    result = np.ones(labels.codes.shape[1]) if weights is None else weights.copy()
    rules = _rule_per_output(class_weight, len(labels.classes))
    for rule, classes, codes in zip(rules, labels.classes, labels.codes, strict=True):
        factors = _balance(codes, weights) if rule == "balanced" else _look_up(rule, classes)
        result *= factors[codes]
    if not result.any():
        raise ValueError("class_weight leaves every row with a weight of zero.")
    return result


def _split_outputs(y: Any, n_rows: int, multi_output: bool) -> list[Any]:
    """Check the shape of y, and return one series or 1-D array per output."""
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None.")
    if is_sparse(y):
        raise ValueError("A sparse y is not supported; convert it with y.toarray().")
    is_frame = frame_library(y)
    if not is_frame and not series_library(y):
        y = as_array(y, "y")
    shape: tuple[int, ...] = y.shape if hasattr(y, "shape") else (len(y),)
    if len(shape) not in (1, 2) or 0 in shape[1:]:
        raise ValueError(f"y should be a 1d array or have a column per output, got shape {shape}.")
    if shape[0] != n_rows:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {n_rows} rows and {shape[0]} rows."
        )
    if n_rows == 0:
        raise ValueError("y has no rows.")
    if len(shape) == 1:
        return [y]
    if not multi_output:
        if shape[1] > 1:
            raise ValueError(f"y should be a 1d array, got an array of shape {shape} instead.")
        from sklearn.exceptions import DataConversionWarning  # slow to import

        warn_caller(
            "A column-vector y was passed when a 1d array was expected. Use y.ravel().",
            DataConversionWarning,
        )
    return [frame_column(y, i) if is_frame else y[:, i] for i in range(shape[1])]


def _read_classes(output: Any) -> tuple[NDArray[Any], NDArray[np.int32]]:
    column = as_categories(read_series(output))
    levels = column.present()
    codes = column.recode(levels, -1, np.int32)
    if codes.min() < 0:
        raise ColumnError(_MISSING_MESSAGE.format(codes.argmin()))
    kinds = kinds_in(levels)
    if len(kinds) > 1:
        raise ColumnError(f"mixes {' and '.join(sorted(kinds))}. Unknown label type: mixed.")
    if kinds == {"numbers"}:
        if levels[0] == -math.inf or levels[-1] == math.inf:
            raise ColumnError(_INFINITY_MESSAGE)
        if fraction := next((level for level in levels if level != int(level)), None):
            raise ColumnError(
                f"holds {fraction}, which is not a class label. Unknown label type: continuous. "
                "Use a regressor for a continuous target."
            )
    if kinds == {"text"} and series_library(output):  # Polars would pad them
        return np.array(levels, object), codes
    # Taking the classes from the user's own rows keeps their values and dtype.
    return long_text_as_objects(
        np.array(take_rows(output, one_row_per_code(codes, len(levels))))
    ), codes


def _in_usual_dtype(classes: NDArray[Any]) -> NDArray[Any]:
    """Labels that were read as objects, as NumPy would have them, unless some are long."""
    if classes.dtype != object:
        return classes
    is_long = any(
        isinstance(text, str | bytes) and len(text) > MAX_FIXED_WIDTH_CHARS for text in classes
    )
    return classes if is_long else np.array(classes.tolist())


def _read_finite_numbers(series: Any) -> NDArray[np.float64]:
    column = parse_numbers(read_series(series))
    quantities = as_quantities(column)
    if quantities is None or quantities.kind != "numbers":
        kinds = kinds_in(as_categories(column).present()) - {"numbers"}
        raise ColumnError(f"must hold numbers, not {' and '.join(sorted(kinds)) or 'times'}.")
    numbers = quantities.to_floats()
    if not np.isfinite(numbers).all():
        missing = np.isnan(numbers)
        raise ColumnError(
            _MISSING_MESSAGE.format(missing.argmax()) if missing.any() else _INFINITY_MESSAGE
        )
    return numbers


def _rule_per_output(class_weight: Any, n_outputs: int) -> list[Any]:
    if isinstance(class_weight, str) and class_weight == "balanced":
        return [class_weight] * n_outputs
    rules = class_weight if isinstance(class_weight, list) else [class_weight]
    if not all(isinstance(rule, Mapping) for rule in rules):
        raise ValueError(
            f"class_weight must be None, 'balanced', a dict or a list of dicts: {class_weight!r}."
        )
    if len(rules) != n_outputs:
        raise ValueError(
            f"class_weight needs one dict per output: y has {n_outputs}, got {len(rules)}."
        )
    return rules


def _balance(codes: NDArray[np.int32], weights: NDArray[np.float64] | None) -> NDArray[np.float64]:
    """Return factors that give every class with any weight the same total."""
    totals = np.bincount(codes, weights).astype(np.float64)
    share = totals.sum() / np.count_nonzero(totals)
    factors: NDArray[np.float64] = share / np.where(totals > 0, totals, np.inf)
    return factors


def _look_up(rule: Mapping[Any, Any], classes: NDArray[Any]) -> NDArray[np.float64]:
    known = set(classes)
    for label, weight in rule.items():
        # A fold may lack a rare class, so a spare key is a slip only if some class has none.
        if label not in known and not known <= rule.keys():
            raise ValueError(f"class_weight names {label!r}, which is not a class of y: {classes}.")
        if not isinstance(weight, Real) or not 0 <= float(weight) < math.inf:
            raise ValueError(
                f"class_weight of {label!r} must be finite and not negative, got {weight!r}."
            )
    return np.array([rule.get(label, 1) for label in classes], dtype=np.float64)
