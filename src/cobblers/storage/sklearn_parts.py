"""The one place that knows what scikit-learn's wrappers hold."""

from collections.abc import Iterator
from typing import Any

from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import FeatureUnion, Pipeline

from cobblers.trees.fitted import Contents


def applied_steps(pipeline: Pipeline) -> list[Any]:
    """The steps that act in `predict`, which imbalanced-learn's samplers do not."""
    steps = (step for _, step in pipeline.steps if step not in (None, "passthrough"))
    return [step for step in steps if not hasattr(step, "fit_resample")]


def wrapper_contents(model: Any) -> Contents:
    """What one of scikit-learn's wrappers holds. Any other object gives an empty record."""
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
    if hasattr(model, "best_estimator_"):  # searches share no public class
        return Contents.wrapping(model.best_estimator_, kind)
    return Contents()


def encoded_text_columns(part: Any) -> Iterator[tuple[str, list[str], bool]]:
    """The text columns of an encoder, or of a pipeline's, as (name, levels, None means missing)."""
    steps = applied_steps(part) if isinstance(part, Pipeline) else [part]
    if not steps or isinstance(steps[0], ColumnTransformer):  # its branches come in turn
        return
    names = getattr(steps[0], "feature_names_in_", ())
    encoded = next((step.categories_ for step in steps if hasattr(step, "categories_")), ())
    imputes_none = any(getattr(step, "missing_values", "") is None for step in steps)
    for name, levels in zip(names, encoded, strict=True) if len(names) == len(encoded) else ():
        if words := [level for level in levels if isinstance(level, str)]:
            yield name, words, imputes_none or None in list(levels)
