"""The parts of a fitted model that are handed the caller's table, however they are wrapped."""

from collections.abc import Iterator, Sequence
from typing import Any

from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import FeatureUnion, Pipeline

from cobblers.columns.schema import Schema
from cobblers.combining.calibration import TemperedClassifier
from cobblers.combining.clipping import ClippedRegressor
from cobblers.combining.committee import Committee
from cobblers.combining.dynamic import DynamicVotingClassifier, DynamicVotingRegressor
from cobblers.combining.gating import Gate
from cobblers.combining.standardiser import Standardiser
from cobblers.members.ensemble import Ensemble
from cobblers.members.native import NativeMembers
from cobblers.members.numbered import NumberedClassifier
from cobblers.trees.base import TreeEstimator


def input_schemas(model: Any, *, subsets: bool = True) -> Iterator[Schema]:
    """The schemas that read the caller's table, as opposed to what some step has made of it.

    A part that gets only some of the columns numbers them afresh, so match its columns by name,
    or leave such parts out with `subsets=False`.
    """
    for part in input_parts(model, subsets=subsets):
        if isinstance(part, TreeEstimator):
            yield part._fitted.schema
        elif isinstance(part, Standardiser):
            yield part.schema_
        elif isinstance(part, Ensemble):
            members = part._fitted_members()
            if isinstance(members, NativeMembers):
                yield members.schema


def input_parts(model: Any, *, subsets: bool = True) -> Iterator[Any]:
    """The model, and every fitted estimator inside it that is given the columns unchanged."""
    yield model
    for part in _direct_parts(model, subsets):
        yield from input_parts(part, subsets=subsets)


def wrapped_estimator(model: Any) -> Any | None:
    """The one fitted estimator that a wrapper passes X to, or None for any other model."""
    if isinstance(model, FrozenEstimator):  # first, since it has its estimator's attributes too
        return model.estimator
    if isinstance(model, FixedThresholdClassifier):
        return getattr(model, "estimator_", model.estimator)
    if isinstance(
        model,
        ClippedRegressor | NumberedClassifier | TemperedClassifier | TunedThresholdClassifierCV,
    ):
        return model.estimator_
    if isinstance(model, TransformedTargetRegressor):
        return model.regressor_
    return getattr(model, "best_estimator_", None)  # searches have no public base class


def outermost_fitted(model: Any) -> Any:
    """The model, unless it is a threshold that was put around a fitted one and needed no fit."""
    is_bare = isinstance(model, FixedThresholdClassifier) and not hasattr(model, "estimator_")
    return model.estimator if is_bare else model


def applied_steps(pipeline: Pipeline) -> list[Any]:
    """The steps that act in `predict`, which imbalanced-learn's samplers do not."""
    steps = (step for _, step in pipeline.steps if step not in (None, "passthrough"))
    return [step for step in steps if not hasattr(step, "fit_resample")]


def _direct_parts(model: Any, subsets: bool) -> Sequence[Any]:
    if (inner := wrapped_estimator(model)) is not None:
        return [inner]
    if isinstance(model, CalibratedClassifierCV):
        return [fold.estimator for fold in model.calibrated_classifiers_]
    if isinstance(model, Pipeline):
        return applied_steps(model)[:1]
    if isinstance(model, FeatureUnion):
        return [branch for _, branch in model.transformer_list]
    if isinstance(model, ColumnTransformer) and subsets:
        # A branch that was given no columns is never fitted.
        outputs = model.output_indices_
        return [step for name, step, _ in model.transformers_ if outputs[name].stop]
    if isinstance(model, DynamicVotingClassifier | DynamicVotingRegressor):
        judge = model._judge
        reader = judge.classifier if isinstance(judge, Gate) else judge.standardiser
        return [*model.estimators_, reader]
    if isinstance(model, Committee | OneVsRestClassifier):
        return list(model.estimators_)
    if isinstance(model, Ensemble):
        members = model._fitted_members()
        if not isinstance(members, NativeMembers) and (subsets or not members.features):
            return members.estimators
    return []
