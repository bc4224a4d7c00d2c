"""`explain`, for an estimator or a `TableModel`, and for rows in memory or in a file."""

import os
from dataclasses import replace
from typing import Any

from cobblers.base.parameters import N_JOBS, RANDOM_STATE, check_arguments, integer, one_of
from cobblers.columns.containers import frame_library
from cobblers.columns.header import Header
from cobblers.columns.matrix import as_table
from cobblers.explanations.explainer import AUTO, N_PERMUTATIONS, PREDICTION, SAMPLING, Explainer
from cobblers.explanations.explanation import Explanation
from cobblers.storage.stored_reading import attached_layout
from cobblers.tables import ReadOptions
from cobblers.workflow.table_model.model import TableModel, layout_of

_ALLOWED = {
    "output": one_of(AUTO, PREDICTION),
    "method": one_of(AUTO, SAMPLING),
    "n_permutations": integer(2),
    "random_state": RANDOM_STATE,
    "n_jobs": N_JOBS,
}


def explain(
    model: Any,
    X: Any,
    *,
    background: Any = None,
    output: str = "auto",
    method: str = "auto",
    n_permutations: int = N_PERMUTATIONS,
    random_state: Any = 0,
    n_jobs: int | None = None,
    reading: ReadOptions | None = None,
) -> Explanation:
    """Each row's Shapley values by the columns of X. With the base value they sum to its output.

    Parameters
    ----------
    model : estimator or TableModel
        A fitted model of any library.
    X : table or path
        Whatever the model predicts from, or a file.
    background : a table like X, or None
        Typical rows, of which up to 100 are used, for the parts of a model that are not our trees.
        A model from `fit_table` brings its own.
    output : {"auto", "prediction"}
        "auto" explains a bare booster's raw score. "prediction" explains its probabilities or
        predicted values, as for every other model and every `TableModel`.
    method : {"auto", "sampling"}
        "auto" takes the model apart, and is exact for trees. "sampling" only calls the model.
    n_permutations : int
        The least number of orders of the columns to sample. Each background row gets two or more.
    random_state : int, RandomState or None
        It draws those orders, which are the same for every row.
    n_jobs : int or None
        Threads, by default one for each core. They do not change the result.
    reading : ReadOptions or None
        For a file, or the table of a `TableModel`.
    """
    options: dict[str, Any] = {
        "output": output,
        "method": method,
        "n_permutations": n_permutations,
        "random_state": random_state,
        "n_jobs": n_jobs,
    }
    check_arguments("explain", options, _ALLOWED)
    if isinstance(model, TableModel):
        options["output"] = PREDICTION
    elif _is_path(X) or _is_path(background) or _was_fitted_on_a_file(model, X):
        model = TableModel(model, layout_of(model, "explain's first argument"), None)
    else:
        table = as_table(X)
        return Explainer(model, Header.of(table), background, **options).explanation(table)
    rows = model.read_features(X, reading)
    explainer: Explainer = model.explainer(background, reading, **options)
    explanation = explainer.explanation(model.as_input(rows))
    return replace(explanation, feature_names=rows.columns, data=rows)


def _is_path(data: Any) -> bool:
    return isinstance(data, str | os.PathLike)


def _was_fitted_on_a_file(model: Any, X: Any) -> bool:
    """Then a frame is read as that file was, which gives it the types of the stored background."""
    is_fitted = hasattr(model, "feature_names_in_")
    return bool(is_fitted and frame_library(X) in ("pandas", "polars") and attached_layout(model))
