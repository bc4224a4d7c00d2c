"""Where the training rows are kept and members are fitted: the interface, and the local one."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol

from cobblers.boosting.newton import NewtonState
from cobblers.boosting.protocol import (
    BoostingMethod,
    BoostingState,
    Rounds,
    StopReason,
    TargetSummary,
)
from cobblers.columns.task import Rows
from cobblers.kernels.histogram.words import HESSIAN_BITS
from cobblers.kernels.layout import Floats
from cobblers.members.prepare import prepare_learner
from cobblers.members.protocol import Members


class Backend(Protocol):
    """Makes the next members. The estimator decides on the method, and on when to stop."""

    @property
    def baseline_errors(self) -> tuple[float, float]:
        """Gradient boosting's training and held-out losses before any round; NaN if unknown."""

    def prepare(self, method: Any, template: Any, earlier: Members | None) -> Members:
        """Get ready to fit copies of `template`, and return an empty sequence of them."""

    def start(self, earlier: Rounds) -> None:
        """Score the training rows with the rounds from before a warm start, if there are any."""

    def fit_rounds(
        self, seeds: Iterator[int], limit: int, target_error: float
    ) -> tuple[Rounds, StopReason | None]:
        """As `BoostingState.fit_rounds`."""

    def validation_errors(self, latest: Rounds) -> Iterator[float]:
        """Add the latest rounds to the held-out rows' scores, and yield the error after each."""


class BoostingJob(NamedTuple):
    """What an estimator offers to a back end that reads the rows itself."""

    estimator: Any  # for its parameters
    template: Any
    most_rounds: int
    needs_all_rows: str | None  # why partitions of the rows would not do, as a sentence
    held_share: Callable[[int], float]  # of so many rows, for early stopping
    fit: Callable[[Backend, TargetSummary, int], Any]  # the last argument is the seed
    check_targets: Callable[[Rows], None] | None = None


def _is_too_uneven(rows: Rows) -> bool:
    """Whether nine rows in ten round to no weight, and together are too light for dithering."""
    total = rows.weights.sum()
    is_lost = rows.weights < total / 2**HESSIAN_BITS
    return bool(is_lost.sum() > 0.9 * len(rows) and rows.weights[is_lost].sum() < 1e-3 * total)


class LocalBackend:
    def __init__(self, train: Rows, held: Rows | None, owner: str, **options: Any) -> None:
        """`options` are fields of `LearnerOptions`, and `owner` names the estimator in errors."""
        self._train, self._held, self._owner, self._options = train, held, owner, options

    def prepare(self, method: BoostingMethod, template: Any, earlier: Members | None) -> Members:
        options, self._method = method.learner_options._replace(**self._options), method
        # A few very heavy rows would hide the rest from the histograms' rounded sums.
        has_other_grower = options.histograms and not options.histograms.l2_regularization
        if has_other_grower and _is_too_uneven(self._train):
            options = options._replace(histograms=None)
        self._learner = prepare_learner(
            template, self._train.X, method.member_task, options, earlier
        )
        return self._learner.empty_members

    def start(self, earlier: Rounds) -> None:
        self._state = self._method.start(self._train)
        if earlier.n_rounds:
            if (data := self._learner.data) is None:
                data = earlier.members.read(self._train.X, self._owner)
            for responses, alphas in earlier.responses(data):
                self._state.add_round(responses, alphas)
        if self._held is not None:
            self._held_data = self._learner.empty_members.read(self._held.X, self._owner)
            self._held_state = self._method.start(self._held)

    @property
    def baseline_errors(self) -> tuple[float, float]:
        known = [state.baseline_loss for _, state in self.parts() if isinstance(state, NewtonState)]
        training, held, *_ = *known, math.nan, math.nan
        return training, held

    def parts(self) -> list[tuple[Rows, BoostingState]]:
        """The training rows and their state, then the held-out rows and theirs, if any."""
        held = [] if self._held is None else [(self._held, self._held_state)]
        return [(self._train, self._state), *held]

    def fit_rounds(
        self, seeds: Iterator[int], limit: int, target_error: float
    ) -> tuple[Rounds, StopReason | None]:
        return self._state.fit_rounds(self._learner, seeds, limit, target_error)

    def validation_errors(self, latest: Rounds) -> Iterator[float]:
        for responses, alphas in latest.responses(self._held_data):
            self._held_state.add_round(responses, alphas)
            yield self._held_state.smooth_error()

    def final_weights(self, rounds: Rounds, rows: Rows) -> Floats:
        """The weights of all rows, held out or not, after the rounds that the model keeps."""
        if self._held is None:
            return self._state.row_weights()
        state = self._method.start(rows)
        for responses, alphas in rounds.responses(rounds.members.read(rows.X, self._owner)):
            state.add_round(responses, alphas)
        return state.row_weights()
