"""LogitBoost and L2Boost: each member regresses on a Newton step of the loss."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cobblers.base.seeds import derive_seed
from cobblers.base.threads import map_threads
from cobblers.boosting.additive import Additive
from cobblers.boosting.protocol import Rounds, Standing, StopReason
from cobblers.columns.task import NUMBER, Rows
from cobblers.kernels.layout import Floats
from cobblers.members.protocol import Learner, Members, Needs, Response

# No row asks for a longer step, so a wrong label's pull is bounded (Friedman et al. 2000).
LONGEST_STEP = 4.0
_LEAST = 1e-100


@dataclass(frozen=True, eq=False)
class Newton(Additive):
    """Log loss where there are classes, and squared loss where there are none."""

    n_classes: int
    learning_rate: float
    subsample: float
    sizes_by_weight: bool

    member_task = NUMBER

    @property
    def needs(self) -> Needs:
        return Needs(sizes_by_weight=self.sizes_by_weight)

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

    def start(self, rows: Rows) -> Standing:
        return Descent(self, rows)


class Descent:
    def __init__(self, method: Newton, rows: Rows) -> None:
        self._method, self._prior = method, rows.weights / rows.weights.mean()
        self._scores = np.repeat(method.baseline[:, None], len(rows), axis=1)
        self._y, self._truth = rows.y, rows.y
        if method.n_classes:
            labels = np.arange(method.n_classes)[-method.per_round :, None]
            self._truth = (rows.y == labels).astype(np.float64)
        self._loss = self._measure()

    def row_weights(self) -> Floats:
        weights: Floats = self._prior * np.maximum(np.abs(self._residuals).sum(axis=0), _LEAST)
        return weights

    def absorb(self, responses: Sequence[Response], alphas: Floats) -> float:
        self._method.add_round(self._scores.T, responses, alphas)
        self._loss = self._measure()
        return self._loss

    def smooth_error(self) -> float:
        return self._loss

    def newton_step(self, column: int) -> tuple[Floats, Floats]:
        steps, weights = self._residuals[column], self._prior
        if self._method.n_classes:
            shares = self._truth[column] - steps
            curvature = np.maximum(shares * (1 - shares), np.abs(steps) / LONGEST_STEP) + _LEAST
            steps, weights = steps / curvature, weights * curvature
        return steps, weights

    def advance(
        self, learner: Learner, seed: int, limit: int, target_error: float
    ) -> tuple[Rounds, StopReason | None]:
        method, counts = self._method, None
        if method.subsample < 1:
            n_rows, random = len(self._prior), np.random.default_rng(derive_seed(seed, "rows"))
            counts = np.zeros(n_rows)
            counts[random.choice(n_rows, max(int(method.subsample * n_rows), 1), replace=False)] = 1

        def fit(column: int) -> tuple[Members, Response, float]:
            steps, weights = self.newton_step(column)
            member, response = learner.fit(steps[None], weights, derive_seed(seed, column), counts)
            misses = steps - response.table[:, 0].take(response.groups)
            return member, response, float((weights * misses * misses).sum() / weights.sum())

        fits = map_threads(fit, range(method.per_round), learner.n_threads)
        members, responses, errors = zip(*fits, strict=True)
        alphas = [method.learning_rate] * method.per_round
        loss = self.absorb(responses, np.array(alphas))
        if not np.isfinite(self._scores).all():
            raise ValueError(f"Boosting diverges with learning_rate={method.learning_rate}.")
        return Rounds.one(members, errors, alphas, loss), None

    def _measure(self) -> float:
        """Update the residuals, and return the mean loss."""
        scores = self._scores
        if not self._method.n_classes:
            self._residuals = self._truth - scores
            return float((self._prior * self._residuals[0] ** 2).mean())
        two_classes = len(scores) == 1  # the first class's score is then 0
        highest = np.maximum(scores[0], 0) if two_classes else scores.max(axis=0)
        odds = np.exp(scores - highest)
        total = odds[0] + np.exp(-highest) if two_classes else odds.sum(axis=0)
        self._residuals = self._truth - odds / total
        losses = np.log(total) + highest - (scores * self._truth).sum(axis=0)
        return float((self._prior * losses).mean())
