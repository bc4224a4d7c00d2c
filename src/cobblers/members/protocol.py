"""What the ensemble methods ask of a learner and of the members that it makes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from cobblers.columns.header import Header
from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats, Ints
from cobblers.trees.settings import HistogramOptions


class Response(NamedTuple):
    """A member's predictions: a tree's leaf values, and the leaf that each row falls in.

    For other estimators, each class or each row counts as a leaf.
    """

    table: Floats  # [leaf, class or output]
    leaf_index: Ints  # [row]: its row of `table`

    @property
    def by_row(self) -> Floats:
        return self.table.take(self.leaf_index, axis=0)


def as_votes(table: Floats, task: Task) -> Floats:
    """Give all of each output's probability to its likeliest class."""
    return np.hstack([np.eye(part.shape[1])[part.argmax(axis=1)] for part in task.by_output(table)])


def joined_features(parts: Sequence["Members"]) -> tuple[Ints | None, ...]:
    if not any(part.features for part in parts):
        return ()
    return tuple(columns for part in parts for columns in part.features or [None] * len(part))


class LearnerOptions(NamedTuple):
    """What an ensemble method wants of its learner."""

    soft: bool = False  # a classifier's probabilities, and not just its class
    even_weights: bool = False  # a member is given weights even where all are the same
    n_threads: int = 1
    bagging: bool = False  # the method calls `fit_bags`, and never `fit`
    resampled: bool = False  # rows are drawn with replacement
    n_features: int | None = None  # how many each member gets; None for all
    metadata: Mapping[str, Any] | None = None  # routed to the members' `fit`
    histograms: HistogramOptions | None = None  # asks for gradient boosting's own grower
    categorical: tuple[int, ...] = ()  # columns that are categories whatever their dtype


class Bags(NamedTuple):
    """What each of some members is fitted on."""

    counts: Floats  # [member, row]: how often the row was drawn
    weights: Floats | None  # [row] or [member, row]
    features: Ints | None  # [member, place], ascending
    seeds: list[int]
    groups: Ints | None  # [row]: for members that hold rows out themselves


# Draws the bags of the members with these numbers.
BagSampler: TypeAlias = Callable[[range], Bags]


class Members(Protocol):
    """Fitted members, in order."""

    @property
    def header(self) -> Header: ...

    @property
    def task(self) -> Task: ...

    @property
    def estimators(self) -> list[Any]: ...

    @property
    def features(self) -> Sequence[Ints | None]:
        """Each member's columns, or None for all. Empty if all have every column."""

    def __len__(self) -> int: ...

    def take(self, indices: Sequence[int]) -> Self: ...

    def followed_by(self, others: Sequence[Self]) -> Self: ...

    def read(self, X: Any, owner: str) -> Any:
        """Check X, and put it in the form that `respond` takes."""

    def respond(self, index: int, data: Any) -> Response: ...

    def responses(self, data: Any) -> Iterator[Response]:
        """Each member's response, in order."""

    def importances(self) -> Floats:
        """A row of feature importances for each member."""


class Learner(Protocol):
    """An estimator prepared for one X, which is then asked for member after member."""

    n_threads: int

    @property
    def empty_members(self) -> Members:
        """An empty list of this learner's members, for fitted ones to be appended to."""

    @property
    def data(self) -> Any:
        """X, as `Members.read` gives it; None if fitting has no more need of it."""

    def fit(
        self, y: NDArray[Any], weights: Floats | None, seed: int, counts: Floats | None = None
    ) -> tuple[Members, Response]:
        """Fit one member, and predict every row of X.

        Each row is used `counts` times (by default once), with its weight each time.
        """

    def fit_bags(
        self, y: NDArray[Any], draw: BagSampler, wanted: range, report: Callable[[int], None]
    ) -> Members:
        """Fit the wanted members in parallel, reporting how many exist so far."""
