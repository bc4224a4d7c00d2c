"""Check the arrays that scikit-learn's trusted estimators hand to compiled code unchecked.

No public attribute shows these, so they are looked up by name: a release that renames one makes
loading fail, and the tests with it.
"""

from typing import Any

import numpy as np
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC, SVR, NuSVC, NuSVR

from cobblers.storage.model_file.errors import require


def check_compiled_state(estimator: Any) -> None:
    state = vars(estimator)
    is_fitted = any(name.endswith("_") for name in state)
    names = state.get("feature_names_in_", np.empty(0))
    require(isinstance(names, np.ndarray), "feature names are not an array")
    if is_fitted and isinstance(estimator, SVC | NuSVC | SVR | NuSVR):
        _check_support_vectors(state, isinstance(estimator, SVC | NuSVC))
    if is_fitted and isinstance(estimator, KNeighborsClassifier | KNeighborsRegressor):
        _check_neighbours(state)


def _check_support_vectors(state: dict[str, Any], classifies: bool) -> None:
    support, sizes, (n_rows, n_features) = (
        state["support_"],
        state["_n_support"],
        state["shape_fit_"],
    )
    n_classes = len(state["classes_"]) if classifies else 2
    n_pairs, coefficients = n_classes * (n_classes - 1) // 2, state["_dual_coef_"]
    has_vectors = state["kernel"] != "precomputed" and not callable(state["kernel"])
    odds = [state[name].shape for name in ("_probA", "_probB")]
    require(
        "_impl" not in state
        and support.ndim == 1
        and ((support >= 0) & (support < n_rows)).all()
        and sizes.shape == (n_classes,)
        and (not classifies or (sizes.min() >= 0 and sizes.sum() == len(support)))
        and coefficients.shape == (n_classes - 1, len(support))
        and (not state["_sparse"] or coefficients.nnz == (n_classes - 1) * len(support))
        and state["_intercept_"].shape == (n_pairs,)
        and odds in ([(0,)] * 2, [(n_pairs,)] * 2)
        and (not has_vectors or state["support_vectors_"].shape == (len(support), n_features))
        and state["n_features_in_"] == n_features,
        "the arrays of a support vector machine disagree",
    )


def _check_neighbours(state: dict[str, Any]) -> None:
    shape, y = (state["n_samples_fit_"], state["n_features_in_"]), state["_y"]
    is_sound = state["_fit_X"].shape == shape and len(y) == shape[0]
    if state["_tree"] is not None:
        is_sound &= state["_tree"].data.shape == shape
    if "classes_" in state:
        classes = state["classes_"] if y.ndim == 2 else [state["classes_"]]
        for codes, labels in zip(y.reshape(len(y), -1).T, classes, strict=True):
            is_sound &= np.isin(codes, np.arange(len(labels))).all()
    require(is_sound, "the arrays of a nearest-neighbour model disagree")
