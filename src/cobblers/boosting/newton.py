"""LogitBoost and L2Boost: each member regresses on a Newton step of the loss."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cobblers.base.seeds import derive_seed
from cobblers.base.threads import map_threads
from cobblers.boosting.additive import Additive
from cobblers.boosting.protocol import BoostingState, Rounds, StopReason
from cobblers.columns.task import NUMBER, Rows
from cobblers.kernels.boost.newton import (
    LEAST,
    Gradients,
    add_member,
    log_loss_gradients,
    squared_error_gradients,
)
from cobblers.kernels.layout import Floats, aligned
from cobblers.kernels.simd import WIDTH
from cobblers.members.protocol import Learner, LearnerOptions, Members, Response


@dataclass(frozen=True, eq=False)
class Newton(Additive):
    """Log loss where there are classes, and squared loss where there are none."""

    n_classes: int
    learning_rate: float
    subsample: float
    sizes_by_weight: bool

    member_task = NUMBER

    @property
    def needs(self) -> LearnerOptions:
        return LearnerOptions(sizes_by_weight=self.sizes_by_weight)

    @property
    def per_round(self) -> int:
        return len(self.baseline)

    def votes(self, table: Floats, alphas: Floats) -> Floats:
        return table * alphas[:, None]

    def draw_rows(self, n_rows: int, seed: int) -> Floats:
        """1 for each row of a round's subsample, and 0 for the others."""
        counts, random = np.zeros(n_rows), np.random.default_rng(derive_seed(seed, "rows"))
        counts[random.choice(n_rows, max(int(self.subsample * n_rows), 1), replace=False)] = 1
        return counts

    def start(self, rows: Rows) -> BoostingState:
        return NewtonState(self, rows)


class NewtonState:
    def __init__(self, method: Newton, rows: Rows) -> None:
        self._method, self._n_rows = method, len(rows)
        n_padded = -(-len(rows) // WIDTH) * WIDTH
        y, prior = aligned(2, n_padded)
        y[: len(rows)], prior[: len(rows)] = rows.y[0], rows.weights / rows.weights.mean()
        scores, steps, weights = aligned(3, method.per_round, n_padded)
        scores[:, : len(rows)], weights[:] = method.baseline[:, None], prior
        self._slope = Gradients(y, prior, scores, steps, weights)
        self._loss = self._aim()

    def row_weights(self) -> Floats:
        pulls = np.abs(self._slope.steps * self._slope.weights).sum(axis=0)
        weights: Floats = np.maximum(pulls, LEAST * self._slope.prior)[: self._n_rows]
        return weights

    def add_round(self, responses: Sequence[Response], alphas: Floats) -> float:
        for column, (table, groups) in enumerate(responses):
            add_member(self._slope, column, table.flatten(), groups, alphas[column])
        self._loss = self._aim()
        return self._loss

    def smooth_error(self) -> float:
        return self._loss

    def newton_step(self, column: int) -> tuple[Floats, Floats]:
        """What a column's next member is fitted to, and with which weights."""
        slope = self._slope
        return slope.steps[column, : self._n_rows], slope.weights[column, : self._n_rows]

    def fit_rounds(
        self, learner: Learner, seed: int, limit: int, target_error: float
    ) -> tuple[Rounds, StopReason | None]:
        method, slope = self._method, self._slope
        counts = method.draw_rows(self._n_rows, seed) if method.subsample < 1 else None

        def fit(column: int) -> tuple[Members, float]:
            steps, weights = self.newton_step(column)
            member, answer = learner.fit(steps[None], weights, derive_seed(seed, column), counts)
            answers = answer.table.flatten()
            return member, add_member(
                slope, column, answers, answer.leaf_index, method.learning_rate
            )

        fits = map_threads(fit, range(method.per_round), learner.n_threads)
        members, errors = zip(*fits, strict=True)
        self._loss = self._aim()
        if not (math.isfinite(self._loss) or np.isfinite(slope.scores).all()):
            raise ValueError(f"Boosting diverges with learning_rate={method.learning_rate}.")
        alphas = [method.learning_rate] * method.per_round
        return Rounds.one(members, errors, alphas, self._loss), None

    def _aim(self) -> float:
        """Work out the next steps, and return the mean loss."""
        aim = log_loss_gradients if self._method.n_classes else squared_error_gradients
        return aim(self._slope) / self._n_rows
