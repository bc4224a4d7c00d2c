"""How, if at all, row weights can be passed to an estimator's `fit`."""

import inspect
from typing import Any

from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_selection import RFE
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

_WEIGHTS = "sample_weight"


def changes_rows(step: Any) -> bool:
    """Whether a pipeline's step drops or adds rows, as imbalanced-learn's samplers do."""
    return hasattr(step, "fit_resample")


def weight_keyword(estimator: Any) -> str | None:
    """The keyword under which `fit` takes row weights: a pipeline's go to its last step."""
    if isinstance(estimator, Pipeline):
        if any(changes_rows(step) for _, step in estimator.steps):
            return None  # they would no longer match the rows
        name, last = estimator.steps[-1]
        inner = weight_keyword(last)
        return inner and f"{name}__{inner}"
    if has_fit_parameter(estimator, _WEIGHTS):
        return _WEIGHTS
    if not _passes_keywords_on(estimator):
        return None
    keywords = [
        weight_keyword(part)
        for name, part in estimator.get_params().items()
        if "__" not in name and hasattr(part, "predict")
    ]
    if len(keywords) == 1 and not _has_named_estimators(estimator):
        return keywords[0]
    return _WEIGHTS if set(keywords) <= {_WEIGHTS} else None


def _passes_keywords_on(estimator: Any) -> bool:
    fit = getattr(estimator, "fit", None)
    if fit is None or inspect.getfullargspec(inspect.unwrap(fit)).varkw is None:
        return False
    if not fit.__module__.startswith("sklearn."):
        return True
    # scikit-learn's other estimators take keywords only under metadata routing.
    is_search = hasattr(estimator, "param_grid") or hasattr(estimator, "param_distributions")
    is_wrapper = isinstance(estimator, TransformedTargetRegressor) or type(estimator) is RFE
    return is_search or is_wrapper or _has_named_estimators(estimator)


def _has_named_estimators(estimator: Any) -> bool:
    return hasattr(estimator, "named_estimators")
