"""The stagewise loop, and when it stops."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from cobblers.base.seeds import derive_seed
from cobblers.boosting.protocol import BoostingState, Rounds, StopReason
from cobblers.columns.task import Rows
from cobblers.kernels.layout import TIE
from cobblers.members.protocol import Learner


class Validation:
    """The ensemble's error on held-out rows, round by round."""

    def __init__(self, standing: BoostingState, data: Any, patience: int, n_earlier: int) -> None:
        self._standing, self._data, self._patience = standing, data, patience
        self._n_earlier = n_earlier  # rounds from before a warm start, which all stay
        self.errors: list[float] = []
        self.best = 0  # how many rounds gave the least error

    @property
    def rounds_left(self) -> int:
        return self.best + self._patience - len(self.errors)

    def follow(self, rounds: Rounds) -> None:
        for responses, alphas in rounds.responses(self._data):
            self._standing.add_round(responses, alphas)
            self.record(self._standing.smooth_error())

    def record(self, error: float) -> None:
        self.errors.append(error)
        must_stay = len(self.errors) <= max(self._n_earlier, 1)
        if must_stay or error < self.errors[self.best - 1] * (1 - TIE):
            self.best = len(self.errors)

    def best_of(self, rounds: Rounds, reason: StopReason) -> tuple[Rounds, StopReason]:
        if self.best < rounds.n_rounds and reason in ("target_error", "perfect_fit"):
            reason = "early_stopping"  # the rounds that got there are not kept
        return rounds.first(self.best), reason


class Limits(NamedTuple):
    n_rounds: int
    target_error: float | None
    validation: Validation | None


def boost(
    standing: BoostingState,
    learner: Learner,
    earlier: Rounds,
    limits: Limits,
    seed: int,
    report: Callable[[int], None],
) -> tuple[Rounds, StopReason]:
    """Carry on from the earlier rounds until a limit is reached, and return all of them."""
    validation = limits.validation
    target = -np.inf if limits.target_error is None else limits.target_error * (1 + TIE)
    for responses, alphas in earlier.responses(learner.data):
        standing.add_round(responses, alphas)
    new: list[Rounds] = []
    latest, done = earlier, 0
    reason: StopReason | None = None
    while True:
        done += latest.n_rounds
        report(done)
        if validation:
            validation.follow(latest)
        if latest.n_rounds and latest.training_errors[-1] <= target:
            reason = "target_error"
        elif validation and validation.rounds_left <= 0:
            reason = "early_stopping"
        elif done >= limits.n_rounds:
            reason = reason or "n_estimators"
        if reason:
            return earlier.followed_by(new), reason
        limit = min(
            limits.n_rounds - done, validation.rounds_left if validation else limits.n_rounds
        )
        latest, reason = standing.fit_rounds(learner, derive_seed(seed, done), limit, target)
        new.append(latest)


def hold_out(rows: Rows, share: float, by_class: bool, seed: int) -> tuple[Rows, Rows]:
    """Split off a share of the rows, or of each class. Every class keeps a training row."""
    strata = rows.y[0] if by_class else np.zeros(len(rows), np.intp)
    order = np.lexsort((np.random.default_rng(seed).random(len(rows)), strata))
    sizes = np.bincount(strata)
    held_sizes = np.diff(np.ceil(sizes.cumsum() * share - TIE), prepend=0).clip(max=sizes - 1)
    place = np.arange(len(rows)) - np.repeat(sizes.cumsum() - sizes, sizes)
    held = np.zeros(len(rows), bool)
    held[order] = place < np.repeat(held_sizes, sizes)
    if not held.any():
        raise ValueError(f"early_stopping cannot spare a validation row out of {len(rows)}.")
    return rows.take(~held), rows.take(held)
