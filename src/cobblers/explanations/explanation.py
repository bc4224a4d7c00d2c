"""The result of `explain`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.columns.containers import as_array, frame_column, frame_library, is_sparse
from cobblers.kernels.layout import Floats


@dataclass(frozen=True, eq=False, repr=False)
class Explanation:
    """What each column adds to each row's output, in the shapes that shap uses.

    `base_values + values.sum(axis=1)` is the model's output.

    Attributes
    ----------
    values : ndarray of shape (n_rows, n_columns) or (n_rows, n_columns, n_outputs)
        The contributions. The last axis is there if the model gives several numbers for a row.
    base_values : ndarray of shape (n_rows,) or (n_rows, n_outputs)
        The output when no column is known. It is the same for every row.
    feature_names : list of str
        The columns of X.
    output : str
        What is explained: "prediction", "probability", "score", "log prediction", "vote" or
        "path length".
    output_names : list or None
        The class of each output.
    data : table
        The rows that were explained.
    """

    values: Floats
    base_values: Floats
    feature_names: list[str]
    output: str
    output_names: list[Any] | None
    data: Any

    def to_shap(self) -> Any:
        """The same as a `shap.Explanation`, for shap's plots."""
        try:
            import shap
        except ImportError as error:
            raise ImportError("to_shap needs shap: pip install shap") from error
        has_outputs = self.output_names is not None and self.values.ndim == 3
        return shap.Explanation(
            self.values,
            self.base_values,
            _cells(self.data),
            feature_names=self.feature_names,
            output_names=list(map(str, self.output_names or ())) if has_outputs else None,
        )

    def __repr__(self) -> str:
        n_rows, n_columns = self.values.shape[:2]
        return f"<Explanation of the {self.output}: {n_rows:,} rows by {n_columns:,} columns>"


def _cells(table: Any) -> NDArray[Any]:
    if not frame_library(table):
        return np.asarray(table.toarray()) if is_sparse(table) else as_array(table, "X")
    columns = [np.asarray(frame_column(table, j)) for j in range(table.shape[1])]
    if all(column.dtype.kind in "biuf" for column in columns):
        return np.column_stack(columns)
    # As objects, NumPy's finest times would turn into integers.
    shown = (
        np.datetime_as_string(column, "auto") if column.dtype.kind == "M" else column
        for column in columns
    )
    return np.column_stack([column.astype(object) for column in shown])
