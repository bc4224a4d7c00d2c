"""Fitted models, and how code outside an estimator's family learns what it holds.

An estimator answers `__cobblers_contents__` with a `Contents`, much as it answers
`__sklearn_tags__`. Exports, diagnostics and the command call `contents` and never test its class.
`storage.parts` gives the same record for scikit-learn's wrappers.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

from numpy.typing import NDArray

from cobblers.columns.schema import Matrix, Schema
from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats
from cobblers.trees.packed import Trees
from cobblers.trees.settings import TreeSettings
from cobblers.trees.structure import TreeStructure
from cobblers.trees.tree_sum import TreeSum


class FittedModel(Protocol):
    """What a tree, bagging or boosting has learned, without the estimator's parameters."""

    @property
    def task(self) -> Task: ...

    def read(self, X: Any, owner: str) -> Any:
        """Check X and put it in the form that the model takes. Errors name `owner`."""

    def predict_table(self, data: Any, n_threads: int) -> Floats:
        """The probabilities or values, [row, class or output], for what `read` gave."""

    def tree_sum(self) -> TreeSum | None:
        """The model as a sum of our trees, or None if it is not one."""


class FittedTree:
    """The simplest fitted model: a tree with what it needs to read input and to name its output."""

    def __init__(self, tree: Trees, schema: Schema, task: Task, settings: TreeSettings) -> None:
        self.tree, self.schema, self.task, self.settings = tree, schema, task, settings
        self._structure: TreeStructure | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return FittedTree, (self.tree, self.schema, self.task, self.settings)

    @property
    def structure(self) -> TreeStructure:
        if self._structure is None:
            criterion, n_levels = self.settings.criterion, self.schema.n_levels
            self._structure = TreeStructure(self.tree, criterion, self.task, n_levels)
        return self._structure

    def read(self, X: Any, owner: str) -> Matrix:
        return self.schema.encode(X, owner)

    def tree_sum(self) -> TreeSum:
        return TreeSum.mean(self.schema, self.task, self.tree, self.tree.values)

    def leaf_values(self, matrix: Matrix) -> Floats:
        """[row, class or output]"""
        return self.tree.values.take(self.tree.value_rows(matrix), axis=0)

    def predict_table(self, data: Matrix, n_threads: int) -> Floats:
        return self.leaf_values(data)

    def predict(self, matrix: Matrix) -> NDArray[Any]:
        # Turn values into predictions for the rows or for the leaves, whichever are fewer.
        if len(self.tree.values) > matrix.shape[0]:
            return self.task.predictions(self.leaf_values(matrix))
        return self.task.predictions(self.tree.values)[self.tree.value_rows(matrix)]


class Contents(NamedTuple):
    """What one fitted estimator holds directly."""

    model: FittedModel | None = None
    schema: Schema | None = None  # by which it reads the caller's table itself
    parts: Sequence[Any] = ()  # the fitted estimators that it hands the caller's table to
    splits_columns: bool = False  # each part gets only some of the columns
    is_wrapper: bool = False  # its answer is made from that of its first part
    keeps_scores: bool = False  # a wrapper whose probabilities or values are its first part's
    title: str | None = None  # for people: what it does, if its parts are worth listing below it
    labels: Sequence[str] | None = None  # for people: the first parts' names, if members have any

    @classmethod
    def wrapping(cls, estimator: Any, title: str) -> "Contents":
        return cls(parts=[estimator], is_wrapper=True, title=title)


def has_contents(estimator: Any) -> bool:
    # The class is asked, because some wrappers forward unknown attributes to what they wrap.
    return hasattr(type(estimator), "__cobblers_contents__")


def contents(estimator: Any) -> Contents:
    """What a fitted estimator of ours holds. Any other object gives an empty record."""
    return estimator.__cobblers_contents__() if has_contents(estimator) else Contents()


def scoring_part(estimator: Any) -> Any:
    """The estimator, without any wrapper that only adds a threshold or intervals to its scores."""
    while (held := contents(estimator)).keeps_scores:
        estimator = held.parts[0]
    return estimator


def as_tree_sum(estimator: Any, caller: str) -> TreeSum:
    """The estimator as a sum of our trees, or an error that says why `caller` cannot use it."""
    estimator = scoring_part(estimator)
    held, kind = contents(estimator), type(estimator)
    if held.model is None and held.schema and held.parts:
        raise ValueError(f"{caller} needs a sum of trees, but this model adds init's predictions.")
    if held.model is None or not (
        isinstance(held.model, FittedTree) or hasattr(held.model, "members")
    ):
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
