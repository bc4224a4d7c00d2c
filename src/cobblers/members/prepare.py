"""Choose the learner for an estimator."""

import warnings
from typing import Any

from sklearn.base import is_classifier, is_regressor

from cobblers.base.parameters import check_parameters
from cobblers.columns.schema import Schema
from cobblers.columns.task import Task
from cobblers.members.foreign import ForeignLearner
from cobblers.members.native import NativeLearner, NativeMembers, as_native
from cobblers.members.protocol import Learner, LearnerOptions, Members
from cobblers.trees.builder import is_borrowed


def prepare_learner(
    estimator: Any, X: Any, task: Task, options: LearnerOptions, earlier: Members | None
) -> Learner:
    """Prepare for members that answer `task`, and that can follow the `earlier` ones."""
    check_kind(estimator, task)
    learner = _native_learner(estimator, X, task, options, earlier)
    if earlier is not None and isinstance(earlier, NativeMembers) != (learner is not None):
        raise ValueError("warm_start cannot change between trees and other estimators.")
    if earlier is not None and learner is None:
        earlier.read(X, "the warm-started model")
    return learner or ForeignLearner(estimator, X, task, options)


def check_kind(estimator: Any, task: Task) -> None:
    is_other_kind = is_regressor if task.classes else is_classifier
    if hasattr(estimator, "__sklearn_tags__") and is_other_kind(estimator):
        wanted = "classifier" if task.classes else "regressor"
        raise ValueError(f"The estimator must be a {wanted}, which {estimator!r} is not.")


def _native_learner(
    estimator: Any, X: Any, task: Task, options: LearnerOptions, earlier: Members | None
) -> NativeLearner | None:
    tree = as_native(estimator)
    if tree is None:
        return None
    check_parameters(tree, tree.allowed_parameters)
    if isinstance(earlier, NativeMembers):
        schema, matrix = earlier.schema, earlier.schema.encode(X, "the warm-started model")
        if _has_new_levels(schema, X):
            message = "X has levels that the first fit did not; warm_start takes them as missing."
            warnings.warn(message, stacklevel=4)
    else:
        schema, matrix = Schema.learn(X)
    if options.n_features:  # only our own grower can leave out features of a shared table
        if getattr(tree, "monotonic_cst", None) is not None:
            return None
        settings = tree.resolve(matrix.shape[0], schema.n_levels, task)
        if settings.n_steps or is_borrowed(matrix, settings):
            return None
    return NativeLearner(tree, schema, matrix, task, options)


def _has_new_levels(schema: Schema, X: Any) -> bool:
    categories = [column for column, coding in schema.codings.items() if coding.levels]
    fresh = Schema.learn(X)[0] if categories else schema
    return any(not set(fresh.levels(j)) <= set(schema.levels(j)) for j in categories)
