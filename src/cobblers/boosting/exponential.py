"""AdaBoost for classes: SAMME, M1, SAMME.R and gentle, with any member."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.base.seeds import derive_seed
from cobblers.boosting.additive import Additive
from cobblers.boosting.links import Link, LogitLink, OneVsRestLink
from cobblers.boosting.protocol import BoostingState, Rounds, StopReason
from cobblers.boosting.stumps import StumpLoop
from cobblers.columns.task import NUMBER, Rows, Task
from cobblers.kernels.boost.adaboost import (
    CHANCE,
    GENTLE,
    GO_ON,
    M1,
    PERFECT,
    SAMME,
    SAMME_R,
    Variant,
    VoteScores,
    add_member_votes,
    cast_votes,
    fill_log_weights,
    judge_member,
)
from cobblers.kernels.layout import Floats, aligned
from cobblers.kernels.simd import WIDTH
from cobblers.members.protocol import Learner, LearnerOptions, Response

ALGORITHMS = {"SAMME": SAMME, "M1": M1, "SAMME.R": SAMME_R, "gentle": GENTLE}
_REASONS: dict[int, StopReason | None] = {
    GO_ON: None,
    PERFECT: "perfect_fit",
    CHANCE: "no_better_than_chance",
}
_YES_OR_NO = Task([np.array([False, True])])


def stop_reason(verdicts: set[int], error: float) -> StopReason | None:
    """Whether a round ends boosting, from its members' verdicts and the ensemble's error."""
    if verdicts == {CHANCE}:
        return _REASONS[CHANCE]
    return _REASONS[PERFECT if verdicts == {PERFECT} and error == 0 else GO_ON]


@dataclass(frozen=True, eq=False)
class Exponential(Additive):
    """Stagewise fitting under exponential loss."""

    algorithm: int
    learning_rate: float
    task: Task
    regresses: bool  # gentle members may be regressors, fitted to -1 and +1

    @property
    def per_round(self) -> int:
        return len(self.baseline) if self.algorithm == GENTLE else 1

    @property
    def member_task(self) -> Task:
        return NUMBER if self.regresses else _YES_OR_NO if self.per_round > 1 else self.task

    @property
    def needs(self) -> LearnerOptions:
        return LearnerOptions(soft=self.algorithm in (SAMME_R, GENTLE))

    @property
    def link(self) -> Link:
        return OneVsRestLink(self.scale) if self.per_round > 1 else LogitLink(self.scale)

    @property
    def scale(self) -> float:
        """The factor that turns scores into log odds."""
        if self.algorithm == SAMME_R:
            return 1 / max(self.task.widths[0] - 1, 1)
        return 1.0 if self.algorithm == SAMME else 2.0

    @property
    def variant(self) -> Variant:
        return Variant(self.algorithm, self.learning_rate, self.scale)

    def shares(self, table: Floats) -> Floats:
        return (1 + table.clip(-1, 1) * [-1, 1]) / 2 if self.regresses else table

    def votes(self, table: Floats, alphas: Floats) -> Floats:
        votes = np.empty((len(table), len(self.baseline) // self.per_round))
        cast_votes(self.variant, self.shares(table), alphas, votes)
        return votes

    def brier_score(self, scores: Floats, rows: Rows) -> float:
        misses = self.link.inverse(scores[:, : len(rows)].T)
        misses[np.arange(len(rows)), rows.y[0]] -= 1
        return float(np.average((misses**2).sum(axis=1), weights=rows.weights)) / 2

    def bounds(self, log_losses: Floats) -> Floats:
        bounds: Floats = np.exp(np.minimum(log_losses, 0))
        if self.algorithm == SAMME_R and len(self.baseline) > 1:
            bounds[:] = np.nan  # a wrong row can have a small loss
        return bounds

    def start(self, rows: Rows) -> BoostingState:
        return OneAgainstRest(self, rows) if self.per_round > 1 else Reweighting(self, rows)


class Reweighting:
    """Each row's score, from which its weight follows."""

    def __init__(self, method: Exponential, rows: Rows) -> None:
        self.method, self._rows, n_rows = method, rows, len(rows)
        self._y: NDArray[Any] = rows.y * 2.0 - 1 if method.regresses else rows.y
        self._alphas = self._log_loss = 0.0
        self._stumps: StumpLoop | None = None
        self._looked_for_stumps = False
        n_padded, n_columns = -(-n_rows // WIDTH) * WIDTH, len(method.baseline) // method.per_round
        labels, prior = np.zeros(n_padded, np.int32), aligned(n_padded)
        labels[:n_rows], prior[:n_rows] = rows.y[0], rows.weights / rows.weights.sum()
        heaviest = rows.weights.max()
        log_prior = (
            np.log(rows.weights / heaviest) if rows.weights.min() < heaviest else np.empty(0)
        )
        scores, top_score = aligned(n_columns, n_padded), aligned(n_padded)
        top_class, active = np.zeros(n_padded, np.int32), np.zeros(n_columns, np.int32)
        self.tally = VoteScores(
            n_rows, labels, prior, log_prior, scores, top_score, top_class, active
        )

    def smooth_error(self) -> float:
        return self.method.brier_score(self.tally.scores, self._rows)

    def row_weights(self) -> Floats:
        weights = np.empty(self.tally.n_rows)
        fill_log_weights(self.tally, self.method.scale, weights)
        return np.exp(weights, out=weights)

    def add_round(self, responses: Sequence[Response], alphas: Floats) -> float:
        [(table, groups)] = responses
        self._alphas, self._log_loss = self._alphas + alphas[0], np.nan
        votes = self.method.votes(table, np.full(len(table), alphas[0]))
        return self._add(groups, votes)

    def fit_rounds(
        self, learner: Learner, seed: int, limit: int, target_error: float
    ) -> tuple[Rounds, StopReason | None]:
        method = self.method
        self._measure_log_loss()
        if not self._looked_for_stumps:
            self._looked_for_stumps = True
            self._stumps = StumpLoop.serving(learner, method.variant, self.tally)
        if self._stumps is None:
            rounds, verdict = self.fit_member(learner, seed, self._alphas)
        else:
            rounds, verdict = self._stumps.run(limit, self._alphas, target_error)
            rounds = self._with_bounds(rounds)
        if verdict == CHANCE and self._stumps is None:
            rounds = rounds.first(0)
        return rounds, _REASONS[verdict]

    def fit_member(self, learner: Learner, seed: int, earlier: float) -> tuple[Rounds, int]:
        """One round of the general loop. A member no better than chance gets an alpha of 0."""
        self._measure_log_loss()
        weights = self.row_weights()
        weights /= weights.mean()
        member, (table, groups) = learner.fit(self._y, weights, seed)
        shares = self.method.shares(table)
        masses, votes = np.zeros(shares.shape), np.zeros((len(shares), len(self.tally.scores)))
        verdict, error, alpha, shrink = judge_member(
            self.method.variant, self.tally.labels, weights, groups, shares, earlier, masses, votes
        )
        rounds = Rounds.one([member], [error], [alpha], self._add(groups, votes), shrink)
        return self._with_bounds(rounds), verdict

    def _add(self, groups: NDArray[np.int32], votes: Floats) -> float:
        padded = np.zeros(len(self.tally.labels), np.int32)
        padded[: len(groups)] = groups
        return add_member_votes(self.tally, padded, votes)

    def _with_bounds(self, rounds: Rounds) -> Rounds:
        """Turn each round's log factor into the exponential loss, which bounds the error."""
        log_losses = np.append(self._log_loss, rounds.bounds).cumsum()
        self._alphas, self._log_loss = self._alphas + rounds.alphas.sum(), log_losses[-1]
        return rounds._replace(bounds=self.method.bounds(log_losses[1:]))

    def _measure_log_loss(self) -> None:
        """Find the loss from the scores, if rounds were absorbed without their factors."""
        if not math.isnan(self._log_loss):
            return
        tally = self.tally
        if len(tally.scores) == 1:
            margins = tally.scores[0] * (tally.labels - 0.5)
        else:
            margins = tally.scores[tally.labels, np.arange(len(tally.labels))] - self._alphas / 2
        exponents = -self.method.scale * margins[: tally.n_rows]
        highest = exponents.max()
        self._log_loss = highest + np.log(tally.prior[: tally.n_rows] @ np.exp(exponents - highest))


class OneAgainstRest:
    """Gentle AdaBoost with more than two classes: a two-class ensemble for each."""

    def __init__(self, method: Exponential, rows: Rows) -> None:
        self._method, self._rows = method, rows
        self.parts = [
            Reweighting(method, replace(rows, y=(rows.y == label).astype(np.int32)))
            for label in range(method.per_round)
        ]

    def smooth_error(self) -> float:
        scores = np.vstack([part.tally.scores for part in self.parts])
        return self._method.brier_score(scores, self._rows)

    def row_weights(self) -> Floats:
        each = [part.row_weights() for part in self.parts]
        mean: Floats = np.mean([weights / weights.sum() for weights in each], axis=0)
        return mean

    def add_round(self, responses: Sequence[Response], alphas: Floats) -> float:
        for label, part in enumerate(self.parts):
            part.add_round(responses[label : label + 1], alphas[label : label + 1])
        return self._error()

    def fit_rounds(
        self, learner: Learner, seed: int, limit: int, target_error: float
    ) -> tuple[Rounds, StopReason | None]:
        fits = [
            part.fit_member(learner, derive_seed(seed, label), 0.0)
            for label, part in enumerate(self.parts)
        ]
        each, verdicts = (
            fits[0][0].followed_by([fit[0] for fit in fits[1:]]),
            {fit[1] for fit in fits},
        )
        # A wrong row is wrong in at least one of the two-class problems.
        error, bound = self._error(), min(each.bounds.sum(), 1.0)
        rounds = Rounds.one(
            [each.members], each.errors[:, 0].tolist(), each.alphas[:, 0].tolist(), error, bound
        )
        return rounds.first(0) if verdicts == {CHANCE} else rounds, stop_reason(verdicts, error)

    def _error(self) -> float:
        leaders = np.argmax(
            [part.tally.scores[0, : len(self._rows)] for part in self.parts], axis=0
        )
        return float(np.average(leaders != self._rows.y[0], weights=self._rows.weights))
