"""How code outside an estimator family learns what a fitted estimator holds.

An estimator answers `__cobblers_contents__` with a `Contents`, much as it answers
`__sklearn_tags__`. Exports, diagnostics and the command call `contents` and never test its class.
`storage.parts` gives the same record for scikit-learn's wrappers.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from cobblers.columns.schema import Schema
from cobblers.columns.task import Task
from cobblers.trees.tree_sum import TreeSum


class FittedModel(Protocol):
    """What a tree, bagging or boosting has learned, without the estimator's parameters."""

    @property
    def task(self) -> Task: ...

    def read(self, X: Any, owner: str) -> Any:
        """Check X and put it in the form that the model takes. Errors name `owner`."""

    def tree_sum(self) -> TreeSum | None:
        """The model as a sum of our trees, or None if it is not one."""


class Contents(NamedTuple):
    """What one fitted estimator holds directly."""

    model: FittedModel | None = None
    schema: Schema | None = None  # by which it reads the caller's table itself
    parts: Sequence[Any] = ()  # the fitted estimators that it hands the caller's table to
    splits_columns: bool = False  # each part gets only some of the columns
    is_wrapper: bool = False  # its answer is made from that of its only part
    title: str | None = None  # for people: what it does, if its parts are worth listing below it
    labels: Sequence[str] = ()  # for people: the names of the first parts, which are its members

    @classmethod
    def wrapping(cls, estimator: Any, title: str) -> "Contents":
        return cls(parts=[estimator], is_wrapper=True, title=title)


def contents(estimator: Any) -> Contents:
    """What a fitted estimator of ours holds. Any other object gives an empty record."""
    # The class is asked, because some wrappers forward unknown attributes to what they wrap.
    method = getattr(type(estimator), "__cobblers_contents__", None)
    return Contents() if method is None else method(estimator)


def as_tree_sum(estimator: Any, caller: str) -> TreeSum:
    """The estimator as a sum of our trees, or an error that says why `caller` cannot use it."""
    held, kind = contents(estimator), type(estimator)
    if held.model is None:
        raise ValueError(
            f"{caller} needs a cobblers tree, forest, bagging or boosting model, not "
            f"{kind.__module__.partition('.')[0]}'s {kind.__name__}. "
            "cobblers.from_sklearn converts scikit-learn's."
        )
    if held.schema is None:
        raise ValueError(
            f"{caller} needs members that are trees, not {type(estimator.estimator_).__name__}."
        )
    if (summed := held.model.tree_sum()) is None:
        raise ValueError(
            f"{caller} needs a sum of trees, but {kind.__name__} takes a weighted median. "
            "L2BoostRegressor is a sum."
        )
    return summed
