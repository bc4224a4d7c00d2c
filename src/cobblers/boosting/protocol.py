"""What the stagewise loop asks of a boosting method."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from cobblers.boosting.links import Link
from cobblers.columns.header import Header
from cobblers.columns.task import Rows, Task
from cobblers.kernels.layout import Floats
from cobblers.members.protocol import Learner, LearnerOptions, Members, Response

StopReason = Literal[
    "n_estimators",
    "target_error",
    "early_stopping",
    "perfect_fit",
    "no_better_than_chance",
    "one_class",
]


class TargetSummary(NamedTuple):
    """What boosting must know about the training targets before the first round."""

    task: Task
    live: NDArray[np.intp]  # the classes that have any weight; empty for regression
    n_rows: int
    class_totals: Floats  # the weight of each of those
    mean: float  # of a numeric target, weighted
    n_features: int
    rows: Rows | None = None  # if they are in memory, for a baseline such as the median
    mean_weight: float = 1.0  # of a row, as the user gave it

    @classmethod
    def of(cls, task: Task, live: NDArray[np.intp], rows: Rows) -> "TargetSummary":
        y, weights, n_classes = rows.y[0], rows.weights, len(live)
        totals = np.bincount(y, weights, n_classes).astype(float) if n_classes else np.empty(0)
        mean = 0.0 if n_classes else float(np.average(y, weights=weights))
        n_features, mean_weight = Header.of(rows.X).n_features, weights.mean() * rows.weight_unit
        return cls(task, live, len(rows), totals, mean, n_features or 1, rows, float(mean_weight))


class Rounds(NamedTuple):
    """Consecutive rounds. A round has one member, or one for each class."""

    members: Members
    errors: Floats  # [round, member]
    alphas: Floats
    training_errors: Floats  # [round]
    bounds: Floats

    @classmethod
    def none(cls, members: Members, per_round: int) -> "Rounds":
        return cls(
            members, np.empty((0, per_round)), np.empty((0, per_round)), np.empty(0), np.empty(0)
        )

    @classmethod
    def one(
        cls,
        members: Sequence[Members],
        errors: Sequence[float],
        alphas: Sequence[float],
        training_error: float,
        bound: float = np.nan,
    ) -> "Rounds":
        joined = members[0].followed_by(members[1:]) if len(members) > 1 else members[0]
        arrays = (errors, alphas, training_error, bound)
        return cls(joined, *(np.array([value], np.float64) for value in arrays))

    @property
    def n_rounds(self) -> int:
        return len(self.alphas)

    def first(self, count: int) -> "Rounds":
        members = self.members.take(range(count * self.alphas.shape[1]))
        return Rounds(members, *(arrays[:count] for arrays in self[1:]))

    def followed_by(self, others: Sequence["Rounds"]) -> "Rounds":
        members = self.members.followed_by([rounds.members for rounds in others])
        columns = zip(*(rounds[1:] for rounds in (self, *others)), strict=True)
        return Rounds(members, *map(np.concatenate, columns))

    def responses(self, data: Any) -> Iterator[tuple[list[Response], Floats]]:
        """Each round's responses and alphas."""
        responses = self.members.responses(data)
        for alphas in self.alphas:
            yield list(islice(responses, len(alphas))), alphas


class BoostingState(Protocol):
    """The ensemble's scores so far on some labelled rows, and what follows from them."""

    def add_round(self, responses: Sequence[Response], alphas: Floats) -> float:
        """Add a fitted round, and return the ensemble's error."""

    def fit_rounds(
        self, learner: Learner, seeds: Iterator[int], limit: int, target_error: float
    ) -> tuple[Rounds, StopReason | None]:
        """Fit and add a round, or up to `limit` where that is faster. Say why if it must stop.

        `seeds` has one for each coming round.
        """

    def smooth_error(self) -> float:
        """The error that early stopping watches, since an error rate stays flat for too long."""

    def row_weights(self) -> Floats:
        """Each row's weight for the next member, up to a common factor."""


class BoostingMethod(Protocol):
    """A boosting method, as fitted models keep it."""

    @property
    def link(self) -> Link: ...

    @property
    def per_round(self) -> int:
        """How many members a round has."""

    @property
    def member_task(self) -> Task: ...

    @property
    def learner_options(self) -> LearnerOptions: ...

    def start(self, rows: Rows) -> BoostingState: ...

    def scores(self, rounds: Rounds, data: Any, n_threads: int) -> Floats:
        """The ensemble's output, [row, column]."""

    def staged_scores(self, rounds: Rounds, data: Any) -> Iterator[Floats]: ...
