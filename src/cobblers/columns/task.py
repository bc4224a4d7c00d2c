"""Classification and regression, as far as they differ, and the rows that a fit works on."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.columns.containers import long_text_as_objects
from cobblers.columns.header import Header
from cobblers.columns.rows import count_rows, take_rows
from cobblers.columns.targets import apply_class_weight, check_weights, read_labels, read_values
from cobblers.kernels.layout import Floats


@dataclass(frozen=True, eq=False)
class Task:
    """What is predicted.

    Models predict a table that has a row per input row. Its columns are the outputs or, in
    classification, each output's class probabilities side by side.
    """

    classes: list[NDArray[Any]]  # by output; empty for regression
    n_outputs: int = 1

    @property
    def widths(self) -> list[int]:
        return [len(classes) for classes in self.classes] or [1] * self.n_outputs

    def by_output(self, table: Floats) -> list[Floats]:
        if self.n_outputs == 1:
            return [table]
        return np.split(table, np.cumsum(self.widths)[:-1], axis=1)

    def probabilities(self, table: Floats) -> Any:
        return table if self.n_outputs == 1 else self.by_output(table)

    def predictions(self, table: Floats) -> NDArray[Any]:
        if not self.classes:
            return table[:, 0] if self.n_outputs == 1 else table
        if self.n_outputs == 1:  # in half the time, which shows on a few dozen rows
            return np.asarray(long_text_as_objects(self.classes[0]).take(table.argmax(axis=1)))
        return self.decode([shares.argmax(axis=1) for shares in self.by_output(table)])

    def decode(self, y: Any) -> NDArray[Any]:
        """Turn coded targets, [output, row], into the user's."""
        if self.classes:
            y = [
                long_text_as_objects(classes)[codes]
                for classes, codes in zip(self.classes, y, strict=True)
            ]
        return np.asarray(y[0]) if self.n_outputs == 1 else np.column_stack(y)

    def matches(self, other: "Task") -> bool:
        same_shape = (self.widths, len(self.classes)) == (other.widths, len(other.classes))
        return same_shape and all(map(np.array_equal, self.classes, other.classes))

    def set_fitted_attributes(self, header: Header, estimator: Any) -> None:
        """Set the attributes in which scikit-learn expects to find the inputs and outputs."""
        for name, value in (
            ("n_features_in_", header.n_features),
            ("feature_names_in_", header.names),
        ):
            vars(estimator).pop(name, None)
            if value is not None:
                setattr(estimator, name, value)
        estimator.n_outputs_ = self.n_outputs
        if self.classes:
            single = self.n_outputs == 1
            estimator.classes_ = self.classes[0] if single else self.classes
            estimator.n_classes_ = self.widths[0] if single else np.array(self.widths)


NUMBER = Task([])


@dataclass(frozen=True, eq=False)
class Rows:
    """Labelled rows of positive weight."""

    X: Any  # as the user gave it
    y: NDArray[Any]  # [output, row]: class numbers or values
    weights: Floats
    positions: NDArray[np.intp]  # among the user's rows
    n_given: int
    is_weighted: bool = False  # the user gave weights, even if all are 1
    weight_unit: float = 1.0  # what a weight of 1 here is in the user's terms

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, chosen: NDArray[Any]) -> "Rows":
        y, X = np.ascontiguousarray(self.y[:, chosen]), take_rows(self.X, chosen)
        return replace(
            self, X=X, y=y, weights=self.weights[chosen], positions=self.positions[chosen]
        )

    def unitless(self) -> "Rows":
        """Divide the weights by the smallest, so that their scale cannot change a tie."""
        unit = max(self.weights.min(), self.weights.max() * 2.0**-200)
        if unit == 1:
            return self
        return replace(self, weights=self.weights / unit, weight_unit=self.weight_unit * unit)

    def compact(self) -> "Rows":
        """The rows in less memory, for a fit that needs no positions and copies y and weights."""
        y, weights, is_even = self.y, self.weights, self.weights.min() == self.weights.max()
        return replace(
            self,
            y=y.astype(np.min_scalar_type(y.max())) if y.dtype.kind == "i" else y,
            weights=np.broadcast_to(weights[0], len(self)) if is_even else weights,
            positions=np.broadcast_to(np.intp(self.n_given), len(self)),  # unusable as an index
        )

    def spread(self, values: Floats, fill: float) -> Floats:
        """Put a result for each of these rows in its place among the user's."""
        result = np.full((self.n_given, *values.shape[1:]), fill)
        result[self.positions] = values
        return result


def read_rows(
    X: Any, y: Any, sample_weight: Any, class_weight: Any, *, classify: bool, multi_output: bool
) -> tuple[Task, Rows]:
    """Check the targets and weights, and drop the rows that have no weight."""
    n_rows = count_rows(X)
    if n_rows == 0:
        raise ValueError("X has no rows: found 0 sample(s) while a minimum of 1 is required.")
    weights = check_weights(sample_weight, n_rows)
    coded: NDArray[Any]
    if classify:
        labels = read_labels(y, n_rows, multi_output=multi_output)
        weights = apply_class_weight(class_weight, labels, weights)
        classes, coded = labels.classes, labels.codes
    else:
        classes, coded = [], read_values(y, n_rows, multi_output=multi_output)
    weights = np.ones(n_rows) if weights is None else weights
    rows = Rows(X, coded, weights, np.arange(n_rows), n_rows, sample_weight is not None)
    return Task(classes, len(coded)), rows if rows.weights.all() else rows.take(rows.weights > 0)
