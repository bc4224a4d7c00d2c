"""Choose the learner for an estimator."""

from typing import Any

from sklearn.base import is_classifier, is_regressor

from cobblers.columns.task import Task
from cobblers.members.foreign import ForeignLearner
from cobblers.members.native import NativeLearner, NativeMembers, as_native
from cobblers.members.protocol import Learner, Members, Needs


def prepare_learner(
    estimator: Any, X: Any, task: Task, needs: Needs, earlier: Members | None
) -> Learner:
    """Prepare for members that answer `task`, and that can follow the `earlier` ones."""
    if hasattr(estimator, "__sklearn_tags__") and (is_regressor if task.classes else is_classifier)(
        estimator
    ):
        wanted = "classifier" if task.classes else "regressor"
        raise ValueError(f"The estimator must be a {wanted}, which {estimator!r} is not.")
    tree = as_native(estimator)
    if earlier is not None and isinstance(earlier, NativeMembers) != (tree is not None):
        raise ValueError("warm_start cannot change between trees and other estimators.")
    if tree is None:
        if earlier is not None:
            earlier.read(X, "the warm-started model")
        return ForeignLearner(estimator, X, task, needs.soft)
    schema = earlier.schema if isinstance(earlier, NativeMembers) else None
    return NativeLearner(tree, X, task, schema, needs)
