"""The stagewise loop, and when it stops."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Protocol

import numpy as np

from cobblers.base.seeds import derive_seed
from cobblers.boosting.backend import Backend
from cobblers.boosting.protocol import Rounds, StopReason
from cobblers.columns.task import Rows
from cobblers.kernels.layout import TIE


class Stopping(Protocol):
    """A rule that may end boosting before the last round."""

    @property
    def rounds_left(self) -> int:
        """How many rounds may be made before it must look again; none to stop."""

    def watch(self, backend: Backend, latest: Rounds) -> None:
        """Look at new rounds. The first call has those from before a warm start, or none."""

    def best_of(self, rounds: Rounds, reason: StopReason) -> tuple[Rounds, StopReason]:
        """The rounds to keep."""


class EarlyStopping:
    """Tracks the ensemble's error on held-out rows, round by round."""

    def __init__(self, patience: int, n_earlier: int) -> None:
        self._patience = patience
        self._n_earlier = n_earlier  # rounds from before a warm start, which all stay
        self.errors: list[float] = []
        self.best = 0  # how many rounds gave the least error

    @property
    def rounds_left(self) -> int:
        return self.best + self._patience - len(self.errors)

    def watch(self, backend: Backend, latest: Rounds) -> None:
        self.record(backend.validation_errors(latest))

    def record(self, errors: Iterable[float]) -> None:
        for error in errors:
            self.errors.append(error)
            must_stay = len(self.errors) <= max(self._n_earlier, 1)
            if must_stay or error < self.errors[self.best - 1] * (1 - TIE):
                self.best = len(self.errors)

    def best_of(self, rounds: Rounds, reason: StopReason) -> tuple[Rounds, StopReason]:
        if self.best < rounds.n_rounds and reason in ("target_error", "perfect_fit"):
            reason = "early_stopping"  # the rounds that got there are not kept
        return rounds.first(self.best), reason


def boost(
    backend: Backend,
    earlier: Rounds,
    most_rounds: int,
    target_error: float | None,
    stopping: Stopping | None,
    seed: int,
    report: Callable[[int], None],
) -> tuple[Rounds, StopReason]:
    """Carry on from the earlier rounds until a rule says to stop, and return those to keep."""
    target = -np.inf if target_error is None else target_error * (1 + TIE)
    backend.start(earlier)
    new: list[Rounds] = []
    latest, done = earlier, 0
    reason: StopReason | None = None
    while True:
        done += latest.n_rounds
        report(done)
        if stopping:
            stopping.watch(backend, latest)
        if latest.n_rounds and latest.training_errors[-1] <= target:
            reason = "target_error"
        elif stopping and stopping.rounds_left <= 0:
            reason = "early_stopping"
        elif done >= most_rounds:
            reason = reason or "n_estimators"
        if reason:
            rounds = earlier.followed_by(new)
            return stopping.best_of(rounds, reason) if stopping else (rounds, reason)
        limit = min(most_rounds - done, stopping.rounds_left if stopping else most_rounds)
        seeds = map(partial(derive_seed, seed), range(done, most_rounds))
        latest, reason = backend.fit_rounds(seeds, limit, target)
        new.append(latest)


def hold_out(rows: Rows, share: float, by_class: bool, seed: int) -> tuple[Rows, Rows]:
    """Split off a share of the rows, or of each class. Every class keeps a training row."""
    strata = rows.y[0] if by_class else np.zeros(len(rows), np.uint8)
    keys, sizes = np.random.default_rng(seed).random(len(rows)), np.bincount(strata)
    held_sizes = np.diff(np.ceil(sizes.cumsum() * share - TIE), prepend=0).clip(max=sizes - 1)
    # NumPy sorts short integers in linear time.
    order = strata.astype(np.min_scalar_type(len(sizes))).argsort(kind="stable")
    held = np.zeros(len(rows), bool)
    for stratum, count in zip(
        np.split(order, sizes.cumsum()[:-1]), map(int, held_sizes), strict=True
    ):
        if count > 0:
            held[stratum[keys[stratum].argpartition(count)[:count]]] = True
    if not held.any():
        raise ValueError(f"early_stopping cannot spare a validation row out of {len(rows)}.")
    return rows.take(~held), rows.take(held)
