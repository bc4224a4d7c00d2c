"""What the ensemble methods ask of a learner and of the members that it makes."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, Self

from numpy.typing import NDArray

from cobblers.columns.header import Header
from cobblers.kernels.layout import Floats, Ints


class Response(NamedTuple):
    """A member's answers. Rows that it treats alike, such as a leaf's, form a group."""

    table: Floats  # [group, class or output]
    groups: Ints  # [row]

    @property
    def by_row(self) -> Floats:
        return self.table[self.groups]


class Needs(NamedTuple):
    """What an ensemble method wants of its learner."""

    soft: bool = False  # a classifier's probabilities, and not just its class
    sizes_by_weight: bool = False  # a tree may estimate the size of a leaf from its weight
    n_threads: int = 1


class Members(Protocol):
    """Fitted members, in order."""

    @property
    def header(self) -> Header: ...

    @property
    def estimators(self) -> list[Any]: ...

    def __len__(self) -> int: ...

    def first(self, count: int) -> Self: ...

    def followed_by(self, others: Sequence[Self]) -> Self: ...

    def read(self, X: Any, owner: str) -> Any:
        """Check X, and put it in the form that `respond` takes."""

    def respond(self, index: int, data: Any) -> Response: ...

    def importances(self) -> Floats:
        """A row of feature importances for each member."""


class Learner(Protocol):
    """An estimator prepared for one X, which is then asked for member after member."""

    @property
    def nobody(self) -> Members:
        """No members yet."""

    @property
    def data(self) -> Any:
        """X, as `Members.read` gives it."""

    def fit(
        self, y: NDArray[Any], weights: Floats | None, seed: int, counts: Floats | None = None
    ) -> tuple[Members, Response]:
        """Fit one member, and answer for every row of X.

        Each row is used `counts` times (by default once), with its weight each time.
        """
