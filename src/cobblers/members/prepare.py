"""Choose the learner for an estimator."""

from collections.abc import Callable
from typing import Any

from sklearn.base import is_classifier, is_regressor

from cobblers.columns.task import Task
from cobblers.members.encoded import prepare_encoded
from cobblers.members.foreign import ForeignLearner
from cobblers.members.native_learner import prepare_native
from cobblers.members.protocol import Learner, LearnerOptions, Members

# Each takes the arguments of `prepare_learner`, and returns None for an estimator that is not its
# kind. The first that returns a learner is used, and the last takes any estimator.
LEARNERS: tuple[Callable[..., Learner | None], ...] = (
    prepare_native,
    prepare_encoded,
    ForeignLearner,
)


def prepare_learner(
    estimator: Any, X: Any, task: Task, options: LearnerOptions, earlier: Members | None
) -> Learner:
    """The learner for copies of `estimator`. With a warm start, they follow the `earlier` ones."""
    check_kind(estimator, task)
    for prepare in LEARNERS:
        if learner := prepare(estimator, X, task, options, earlier):
            break
    assert learner is not None
    if earlier is not None and type(earlier) is not type(learner.empty_members):
        raise ValueError("warm_start cannot change between trees and other estimators.")
    return learner


def check_kind(estimator: Any, task: Task) -> None:
    is_other_kind = is_regressor if task.classes else is_classifier
    if hasattr(estimator, "__sklearn_tags__") and is_other_kind(estimator):
        wanted = "classifier" if task.classes else "regressor"
        raise ValueError(f"The estimator must be a {wanted}, which {estimator!r} is not.")
