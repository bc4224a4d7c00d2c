"""The width and column labels seen at fit, and the check that later input matches them."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.base.errors import warn_caller
from cobblers.columns.containers import frame_library

RESHAPE_HINT = (
    "Reshape your data with array.reshape(-1, 1) if it is a single feature, "
    "or array.reshape(1, -1) if it is a single row."
)
_MAX_LISTED_LABELS = 5


@dataclass(frozen=True)
class Header:
    """What can be known of X without converting it.

    `n_features` is None where X has no columns (a list of texts, say), and `labels` is None
    unless X is a frame.
    """

    n_features: int | None
    labels: tuple[Hashable, ...] | None = None

    @classmethod
    def of(cls, X: Any) -> "Header":
        """Describe any input."""
        library = frame_library(X)
        if library is None:
            return cls(_width(X))
        if library == "pandas":
            labels = X.columns.tolist()
        else:
            labels = X.columns if library == "polars" else X.schema.names
        return cls(len(labels), tuple(labels))

    @property
    def names(self) -> NDArray[np.object_] | None:
        """The labels if all are strings, as scikit-learn's `feature_names_in_`."""
        return np.array(self.labels, dtype=object) if self._is_named else None

    @property
    def _is_named(self) -> bool:
        return bool(self.labels) and all(isinstance(label, str) for label in self.labels or ())

    def input_names(self, given: Any) -> NDArray[np.object_]:
        """Check the argument of `get_feature_names_out`, in scikit-learn's words."""
        names, n_features = self.names, self.n_features
        if given is None:
            given = [f"x{column}" for column in range(n_features or 0)] if names is None else names
        elif names is not None and not np.array_equal(names, given):
            raise ValueError("input_features is not equal to feature_names_in_")
        elif n_features not in (None, len(given)):
            raise ValueError(
                f"input_features should have length equal to number of features ({n_features}), "
                f"got {len(given)}"
            )
        return np.asarray(given, dtype=object)

    def describe(self, column: int) -> str:
        """Name a column for the start of an error message."""
        return f"Column {self.labels[column] if self.labels else column!r} of X"

    def check(self, X: Any, owner: str) -> None:
        """Refuse X (or its header) if labels or width differ; warn if only one side has names."""
        given = X if isinstance(X, Header) else Header.of(X)
        if given.labels != self.labels:
            self._check_labels(given, owner)
        if self.n_features in (None, given.n_features):
            return
        expected = f"{owner} is expecting {self.n_features} features as input."
        if given.n_features is None:
            raise ValueError(f"X does not contain any features, but {expected} {RESHAPE_HINT}")
        raise ValueError(f"X has {given.n_features} features, but {expected}")

    def _check_labels(self, given: "Header", owner: str) -> None:
        if self._is_named and given._is_positional:
            message = f"X does not have valid feature names, but {owner} was fitted with"
            warn_caller(f"{message} feature names")
        elif given._is_named and self._is_positional:
            message = f"X has feature names, but {owner} was fitted without"
            warn_caller(f"{message} feature names")
        # Comparing the text too lets a NaN label equal itself.
        elif self.labels and given.labels and repr(self.labels) != repr(given.labels):
            raise ValueError(_describe_mismatch(self.labels, given.labels))

    @property
    def _is_positional(self) -> bool:
        """Whether there are no labels, or just the 0, 1, 2... that pandas gives an array."""
        return self.labels is None or self.labels == tuple(range(len(self.labels)))


def _width(X: Any) -> int | None:
    if isinstance(X, list | tuple):
        if not all(isinstance(row, list | tuple) or getattr(row, "ndim", 0) for row in X):
            return None
        widths = {len(row) if hasattr(row, "__len__") else None for row in X}
        return widths.pop() if len(widths) == 1 else None
    if not hasattr(X, "shape") and hasattr(X, "__array__"):
        X = np.asarray(X)
    shape: Sequence[int] = getattr(X, "shape", ())
    return int(shape[1]) if len(shape) > 1 else None


def _describe_mismatch(fitted: Sequence[Hashable], given: Sequence[Hashable]) -> str:
    """Use scikit-learn's wording, which its estimator checks and users' code match on."""
    lines = []
    for title, labels in (
        ("Feature names unseen at fit time:", set(given) - set(fitted)),
        ("Feature names seen at fit time, yet now missing:", set(fitted) - set(given)),
    ):
        if labels:
            listed = sorted(map(str, labels))
            if len(listed) > _MAX_LISTED_LABELS:
                listed[_MAX_LISTED_LABELS:] = ["..."]
            lines += [title, *(f"- {label}" for label in listed)]
    if not lines and len(given) != len(fitted):
        lines = ["X has duplicate column names."]
    lines = lines or ["Feature names must be in the same order as they were in fit."]
    return "\n".join(
        ["The feature names should match those that were passed during fit.", *lines, ""]
    )
