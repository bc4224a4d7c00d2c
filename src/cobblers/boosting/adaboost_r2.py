"""AdaBoost.R2 (Drucker 1997): resample towards the rows with large errors; predict the median."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cobblers.base.seeds import derive_seed
from cobblers.base.threads import map_threads, slices
from cobblers.boosting.links import IdentityLink
from cobblers.boosting.protocol import BoostingState, Rounds, StopReason
from cobblers.columns.rows import count_rows, take_rows
from cobblers.columns.task import NUMBER, Rows
from cobblers.kernels.boost.adaboost import LOG_FLOOR
from cobblers.kernels.boost.median import advance_medians
from cobblers.kernels.layout import Floats
from cobblers.kernels.simd import WIDTH
from cobblers.members.protocol import Learner, LearnerOptions, Response
from cobblers.members.sampling import draw_counts

R2_LOSSES: dict[str, Callable[[Floats], Floats]] = {
    "linear": lambda errors: errors,
    "square": np.square,
    "exponential": lambda errors: -np.expm1(-errors),
}

# A running median costs rows times rounds each round, so errors are measured on this many rows.
MOST_TRACKED_ROWS = 2048
_CELLS_PER_BLOCK = 2**20


@dataclass(frozen=True)
class AdaBoostR2:
    loss: str
    learning_rate: float

    link = IdentityLink()
    per_round = 1
    member_task = NUMBER
    learner_options = LearnerOptions()

    def start(self, rows: Rows) -> BoostingState:
        return Resampling(self, rows)

    def scores(self, rounds: Rounds, data: Any, n_threads: int) -> Floats:
        alphas, n_rows = rounds.alphas[:, 0], count_rows(data)

        def medians(rows: slice) -> Floats:
            block = data if rows == slice(0, n_rows) else take_rows(data, np.r_[rows])
            table = [response.by_row[:, 0] for [response], _ in rounds.responses(block)]
            return RunningMedian(len(table[0]), len(table)).add(table, alphas.tolist())[:, None]

        blocks = slices(n_rows, _CELLS_PER_BLOCK // len(alphas)) or [slice(0, 0)]
        return np.vstack(map_threads(medians, blocks, n_threads))

    def staged_scores(self, rounds: Rounds, data: Any) -> Iterator[Floats]:
        running = RunningMedian(count_rows(data))
        for [response], [alpha] in rounds.responses(data):
            yield running.add([response.by_row[:, 0]], [alpha])[:, None]


class RunningMedian:
    """Each row's weighted median of the members' predictions so far."""

    def __init__(self, n_rows: int, capacity: int = 16) -> None:
        self._n_rows, self._n_vectors = n_rows, -(-n_rows // WIDTH)
        self._tables = np.empty((2, self._n_vectors, capacity, WIDTH))
        self._alphas: list[float] = []

    def add(self, predictions: list[Floats], alphas: list[float]) -> Floats:
        """Take in some more members, and return each row's median."""
        done, padded = len(self._alphas), np.zeros(self._n_vectors * WIDTH)
        self._alphas += alphas
        while len(self._alphas) > self._tables.shape[2]:
            self._tables = np.concatenate([self._tables, self._tables], axis=2)
        for member, column in enumerate(predictions, done):
            padded[: self._n_rows] = column
            self._tables[0, :, member] = padded.reshape(-1, WIDTH)
        advance_medians(self._tables[0], np.array(self._alphas), done, self._tables[1], padded)
        return padded[: self._n_rows]


class Resampling:
    """AdaBoost.R2's state: the row weights by which the next member's rows are drawn."""

    def __init__(self, method: AdaBoostR2, rows: Rows) -> None:
        self._method, self._rows = method, rows
        self._log_weights, self._alpha_sum = np.log(rows.weights), 0.0
        n_tracked = min(len(rows), MOST_TRACKED_ROWS)
        self._tracked = np.arange(n_tracked) * len(rows) // n_tracked
        self._tracked_y, weights = rows.y[0, self._tracked], rows.weights[self._tracked]
        self._tracked_shares, self._median = weights / weights.sum(), RunningMedian(n_tracked)

    def row_weights(self) -> Floats:
        weights: Floats = np.exp(np.maximum(self._log_weights - self._log_weights.max(), LOG_FLOOR))
        return weights

    def add_round(self, responses: Sequence[Response], alphas: Floats) -> float:
        predictions = responses[0].by_row[:, 0]
        return self._add(predictions, self._losses(predictions), alphas[0])

    def smooth_error(self) -> float:
        return self._error

    def fit_rounds(
        self, learner: Learner, seeds: Iterator[int], limit: int, target_error: float
    ) -> tuple[Rounds, StopReason | None]:
        weights, seed = self.row_weights(), next(seeds)
        counts = draw_counts(weights, derive_seed(seed, "rows"))
        member, response = learner.fit(self._rows.y, None, seed, counts)
        predictions = response.table[:, 0].take(response.leaf_index)
        losses = self._losses(predictions)
        error = float((losses * weights).sum() / weights.sum())
        reason: StopReason | None = None
        if not losses.any():
            alpha, reason = self._alpha_sum + 1, "perfect_fit"
        elif error < 0.5:
            alpha = self._method.learning_rate * math.log((1 - error) / error)
        elif self._alpha_sum:
            return Rounds.none(learner.empty_members, 1), "no_better_than_chance"
        else:  # a poor member still predicts better than none
            alpha, reason = 1.0, "no_better_than_chance"
        return Rounds.one([member], [error], [alpha], self._add(predictions, losses, alpha)), reason

    def _losses(self, predictions: Floats) -> Floats:
        errors = np.abs(predictions - self._rows.y[0])
        losses: Floats = R2_LOSSES[self._method.loss](errors / (errors.max() or 1))
        return losses

    def _add(self, predictions: Floats, losses: Floats, alpha: float) -> float:
        self._log_weights += alpha * losses
        self._alpha_sum += alpha
        medians = self._median.add([predictions[self._tracked]], [alpha])
        self._error = float((self._tracked_shares * (medians - self._tracked_y) ** 2).sum())
        return self._error
