"""scikit-learn's two rules for early stopping. Both keep every round that was made."""

import sys
from collections.abc import Callable, Iterable

from cobblers.boosting.backend import Backend
from cobblers.boosting.protocol import Rounds, StopReason

# From the back end and its latest rounds to a score, higher for better, after each of them.
Measure = Callable[[Backend, Rounds], Iterable[float]]


class _KeepsAll:
    def best_of(self, rounds: Rounds, reason: StopReason) -> tuple[Rounds, StopReason]:
        return rounds, reason


class Plateau(_KeepsAll):
    """Stop when none of the last `patience` scores beats the one before them by `tol`."""

    def __init__(self, measure: Measure, patience: int, tol: float, most_at_once: int) -> None:
        self._measure, self._patience, self._tol = measure, patience, tol
        self._most_at_once, self._n_looks = most_at_once, 0
        self.scores: list[float] = []

    def watch(self, backend: Backend, latest: Rounds) -> None:
        self.scores += self._measure(backend, latest)
        self._n_looks += 1

    @property
    def rounds_left(self) -> int:
        recent = self.scores[-self._patience - 1 :]
        unbeaten = next(
            place
            for place, score in enumerate(recent)
            if not any(later > score + self._tol for later in recent[place + 1 :])
        )
        left = unbeaten + self._patience + 1 - len(recent)
        # A warm start makes at least one round.
        return min(max(left, self._n_looks == 1), self._most_at_once)


class Setback(_KeepsAll):
    """Stop at a held-out loss that beats none of the `patience` before it by `tol`.

    `monitor` sees each new round, and may stop too. Without a patience, it alone decides.
    """

    def __init__(
        self, patience: int | None, tol: float, monitor: Callable[[Rounds], bool] | None
    ) -> None:
        self._patience, self._tol, self._monitor = patience, tol, monitor
        self._losses: list[float] | None = None  # since the start of this fit
        self.rounds_left = sys.maxsize

    def watch(self, backend: Backend, latest: Rounds) -> None:
        losses = list(backend.validation_errors(latest)) if self._patience else []
        is_first = self._losses is None
        self._losses = [] if self._losses is None else self._losses + losses
        if self._patience:
            recent = self._losses[-self._patience - 1 :]
            self.rounds_left = self._patience + 1 - len(recent)
            if not self.rounds_left and recent[-1] + self._tol < max(recent[:-1]):
                self.rounds_left = 1
        if self._monitor:
            must_stop = not is_first and self._monitor(latest)
            self.rounds_left = 0 if must_stop else min(self.rounds_left, 1)
