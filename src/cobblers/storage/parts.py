"""The parts of a fitted model that are handed the caller's table, however they are wrapped.

Our estimators say what they hold themselves. scikit-learn is slow to import, so that waits until
a model of another library turns up.
"""

from collections.abc import Iterator
from typing import Any

from cobblers.columns.schema import Schema
from cobblers.trees.fitted import Contents, contents, has_contents


def input_schemas(model: Any, *, subsets: bool = True) -> Iterator[Schema]:
    """The schemas that read the caller's table, as opposed to what some step has made of it.

    A part that gets only some of the columns numbers them afresh, so match its columns by name,
    or leave such parts out with `subsets=False`.
    """
    schemas = (contents_of(part).schema for part in input_parts(model, subsets=subsets))
    return (schema for schema in schemas if schema is not None)


def input_parts(model: Any, *, subsets: bool = True) -> Iterator[Any]:
    """The model, and every fitted estimator inside it that is given the columns unchanged."""
    yield model
    held = contents_of(model)
    if subsets or not held.splits_columns:
        for part in held.parts:
            yield from input_parts(part, subsets=subsets)


def wrapped_estimator(model: Any) -> Any | None:
    """The one fitted estimator that a wrapper passes X to, or None for any other model."""
    held = contents_of(model)
    return held.parts[0] if held.is_wrapper else None


def outermost_fitted(model: Any) -> Any:
    """The model, unless it is a threshold that was put around a fitted one and needed no fit."""
    if has_contents(model):
        return model
    from sklearn.model_selection import FixedThresholdClassifier

    is_bare = isinstance(model, FixedThresholdClassifier) and not hasattr(model, "estimator_")
    return model.estimator if is_bare else model


def predicts_likeliest_class(model: Any) -> bool:
    """Whether `predict` is known to follow the probabilities, and so need not be called too."""
    if type(model).__module__.startswith("cobblers."):
        return not contents(model).keeps_scores or getattr(model, "threshold", None) is None
    from sklearn.calibration import CalibratedClassifierCV
    from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
    from sklearn.pipeline import Pipeline

    if isinstance(model, FixedThresholdClassifier | TunedThresholdClassifierCV):
        return False
    if isinstance(model, CalibratedClassifierCV):
        return True
    inner = model[-1] if isinstance(model, Pipeline) else wrapped_estimator(model)
    return inner is not None and predicts_likeliest_class(inner)


def contents_of(model: Any) -> Contents:
    """What a fitted estimator holds, whether it is ours or one of scikit-learn's wrappers."""
    if has_contents(model):
        return contents(model)
    from cobblers.storage.sklearn_parts import wrapper_contents

    return wrapper_contents(model)
