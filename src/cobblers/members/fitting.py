"""Fit one copy of any scikit-learn estimator on the user's own rows and labels."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import config_context
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder
from sklearn.utils.validation import has_fit_parameter

from cobblers.base.seeds import derive_seed
from cobblers.columns.rows import take_rows
from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats
from cobblers.members.sampling import draw_counts


def weight_parameter(estimator: Any) -> str | None:
    """The keyword under which `fit` takes row weights: a pipeline's go to its last step."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        inner = weight_parameter(last)
        return inner and f"{name}__{inner}"
    return "sample_weight" if has_fit_parameter(estimator, "sample_weight") else None


def seeded_clone(estimator: Any, seed: int) -> Any:
    member = clone(estimator)
    names = [name for name in member.get_params() if name.split("__")[-1] == "random_state"]
    return member.set_params(**{name: derive_seed(seed, name) for name in names})


def tolerate_new_levels(member: Any) -> None:
    """A sample may lack a level that the table has, which its encoders must not then refuse."""
    for part in member.get_params().values():
        if isinstance(part, OneHotEncoder) and part.handle_unknown == "error":
            part.set_params(handle_unknown="ignore")
        elif isinstance(part, OrdinalEncoder) and part.handle_unknown == "error":
            part.set_params(handle_unknown="use_encoded_value", unknown_value=-1)


def _resample(weights: Floats, counts: Floats | None, seed: int) -> Floats:
    """Draw from the rows that `counts` has, by weight, as many as it has."""
    rows = np.repeat(np.arange(len(weights)), 1 if counts is None else counts.astype(np.intp))
    return np.bincount(rows, draw_counts(weights[rows], seed), len(weights)).astype(np.float64)


def fit_member(
    template: Any,
    X: Any,
    y: NDArray[Any],
    task: Task,
    weights: Floats | None,
    counts: Floats | None,
    seed: int,
    metadata: Mapping[str, Any],
) -> Any:
    """Use each row `counts` times, with weights of mean 1; resample if it takes no weights."""
    keyword, n_rows = "sample_weight" if metadata else weight_parameter(template), y.shape[1]
    if weights is not None and weights.min() == weights.max():
        weights = None
    if weights is not None and keyword is None:
        counts = _resample(weights, counts, seed)
        weights = None
    member, arguments = seeded_clone(template, seed), dict(metadata)
    if counts is not None:
        rows = np.repeat(np.arange(n_rows), counts.astype(np.intp))
        X, y = take_rows(X, rows), y[:, rows]
        if weights is not None:
            weights = weights[rows]
        arguments = {
            name: take_rows(value, rows) if np.shape(value)[:1] == (n_rows,) else value
            for name, value in arguments.items()
        }
        tolerate_new_levels(member)
    if task.classes and y.min() == y.max():  # which many estimators refuse
        return DummyClassifier().fit(np.zeros((y.shape[1], 1)), task.decode(y))
    if weights is not None:
        arguments[str(keyword)] = weights / weights.mean()
    # Without routed metadata, the weights are the ensemble's own, which nobody could have requested.
    with config_context(enable_metadata_routing=bool(metadata)):
        member.fit(X, task.decode(y), **arguments)
    return member
