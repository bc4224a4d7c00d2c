"""The parts of a fitted model that are handed the caller's table, however they are wrapped.

Our estimators say what they hold themselves. This is the one place that knows the same of
scikit-learn's wrappers.
"""

from collections.abc import Iterator
from typing import Any

from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import FeatureUnion, Pipeline

from cobblers.columns.schema import Schema
from cobblers.trees.fitted import Contents, contents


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
    is_bare = isinstance(model, FixedThresholdClassifier) and not hasattr(model, "estimator_")
    return model.estimator if is_bare else model


def predicts_likeliest_class(model: Any) -> bool:
    """Whether `predict` is known to follow the probabilities, and so need not be called too."""
    if isinstance(model, FixedThresholdClassifier | TunedThresholdClassifierCV):
        return False
    if isinstance(model, CalibratedClassifierCV) or type(model).__module__.startswith("cobblers."):
        return True
    inner = model[-1] if isinstance(model, Pipeline) else wrapped_estimator(model)
    return inner is not None and predicts_likeliest_class(inner)


def applied_steps(pipeline: Pipeline) -> list[Any]:
    """The steps that act in `predict`, which imbalanced-learn's samplers do not."""
    steps = (step for _, step in pipeline.steps if step not in (None, "passthrough"))
    return [step for step in steps if not hasattr(step, "fit_resample")]


def contents_of(model: Any) -> Contents:
    """What a fitted estimator holds, whether it is ours or one of scikit-learn's wrappers."""
    kind = type(model).__name__
    match model:
        case FrozenEstimator():
            return Contents.wrapping(model.estimator, kind)
        case FixedThresholdClassifier():
            inner = getattr(model, "estimator_", model.estimator)
            return Contents.wrapping(inner, f"With a threshold of {model.threshold}")
        case TunedThresholdClassifierCV():
            title = f"With a threshold of {model.best_threshold_:.4g}"
            return Contents.wrapping(model.estimator_, title)
        case TransformedTargetRegressor():
            return Contents.wrapping(model.regressor_, kind)
        case CalibratedClassifierCV():
            folds = [fold.estimator for fold in model.calibrated_classifiers_]
            return Contents(parts=folds, title=f"Calibrated by the {model.method} method")
        case Pipeline():
            return Contents(parts=applied_steps(model)[:1])
        case FeatureUnion():
            return Contents(parts=[branch for _, branch in model.transformer_list])
        case ColumnTransformer():
            # A branch that was given no columns is never fitted.
            outputs = model.output_indices_
            branches = [step for name, step, _ in model.transformers_ if outputs[name].stop]
            return Contents(parts=branches, splits_columns=True)
        case OneVsRestClassifier():
            return Contents(parts=model.estimators_)
    held = contents(model)
    if not held.is_wrapper and hasattr(model, "best_estimator_"):  # searches share no public class
        return Contents.wrapping(model.best_estimator_, kind)
    return held
