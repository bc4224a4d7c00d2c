"""AdaBoost for classes: SAMME, M1, SAMME.R and gentle, with any member."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from cobblers.base.seeds import derive_seed
from cobblers.boosting.additive import Additive
from cobblers.boosting.links import Link, LogitLink, OneVsRestLink
from cobblers.boosting.partitioned import LeafFit, LeafSums, PartitionState
from cobblers.boosting.protocol import Rounds, StopReason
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
    add_choices,
    add_member_votes,
    cast_votes,
    fill_log_weights,
    weigh_member,
)
from cobblers.kernels.layout import Floats, aligned
from cobblers.kernels.remote.shard_counts import Targets
from cobblers.kernels.remote.summed_search import fill_shares
from cobblers.kernels.simd import WIDTH
from cobblers.members.balancing import draw_by_weight_from_each, rows_by_class
from cobblers.members.protocol import Learner, LearnerOptions, Members, Response

if TYPE_CHECKING:
    from cobblers.boosting.stumps import StumpLoop

ALGORITHMS = {"SAMME": SAMME, "M1": M1, "SAMME.R": SAMME_R, "gentle": GENTLE}
_REASONS: dict[int, StopReason | None] = {
    GO_ON: None,
    PERFECT: "perfect_fit",
    CHANCE: "no_better_than_chance",
}
_MOST_SAMPLES = 10  # that a round tries, since one member may be no better than chance by bad luck
_YES_OR_NO = Task([np.array([False, True])])


def _round_reason(reasons: set[StopReason | None], error: float) -> StopReason | None:
    """A round ends boosting only if all its members would. `error` is the ensemble's."""
    if len(reasons) > 1 or (reasons == {"perfect_fit"} and error > 0):
        return None
    return next(iter(reasons))


@dataclass(frozen=True, eq=False)
class Exponential(Additive):
    """Stagewise fitting under exponential loss."""

    algorithm: int
    learning_rate: float
    task: Task
    regresses: bool  # gentle members may be regressors, fitted to -1 and +1
    balanced_sampling: bool = False

    @property
    def per_round(self) -> int:
        return len(self.baseline) if self.algorithm == GENTLE else 1

    @property
    def member_task(self) -> Task:
        return NUMBER if self.regresses else _YES_OR_NO if self.per_round > 1 else self.task

    @property
    def learner_options(self) -> LearnerOptions:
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

    @property
    def n_counted_classes(self) -> int:
        return 2 if self.per_round > 1 else self.task.widths[0]

    @property
    def impurity_scale(self) -> float:
        # The squared error of -1 and +1 is twice Gini impurity, so they can be counted as classes.
        return 2.0 if self.regresses else 1.0

    @property
    def state_bytes(self) -> int:
        return (24 if self.per_round > 1 else 8) * len(self.baseline)

    def shares(self, table: Floats) -> Floats:
        """A member's table as class probabilities, which a regressor's is not."""
        return (1 + table.clip(-1, 1) * [-1, 1]) / 2 if self.regresses else table

    def votes(self, table: Floats, alphas: Floats) -> Floats:
        votes = np.empty((len(table), len(self.baseline) // self.per_round))
        cast_votes(self.variant, self.shares(table), alphas, votes)
        return votes

    def brier_score(self, scores: Floats, rows: Rows) -> float:
        residuals = self.link.inverse(scores[:, : len(rows)].T)
        residuals[np.arange(len(rows)), rows.y[0]] -= 1
        return float(np.average((residuals**2).sum(axis=1), weights=rows.weights)) / 2

    def bounds(self, log_losses: Floats) -> Floats:
        bounds: Floats = np.exp(np.minimum(log_losses, 0))
        if self.algorithm == SAMME_R and len(self.baseline) > 1:
            bounds[:] = np.nan  # a wrong row can have a small loss
        return bounds

    def start(self, rows: Rows) -> PartitionState:
        return OneAgainstRest(self, rows) if self.per_round > 1 else Reweighting(self, rows)

    def draw_rows(self, n_rows: int, seed: int) -> None:
        return None

    def fit_leaves(self, sums: LeafSums, earlier_alphas: float) -> LeafFit:
        table, variances = sums.totals.copy(), None
        fill_shares(table)
        if self.regresses:
            table, variances = np.diff(table), 4 * table.prod(axis=1)
        votes = np.zeros((len(table), len(self.baseline) // self.per_round))
        # The class weights in each leaf are known already, so the kernel is given no rows to add.
        no_rows, earlier = np.empty(0, np.int32), earlier_alphas if self.per_round == 1 else 0.0
        verdict, error, alpha, log_shrink = weigh_member(
            self.variant,
            no_rows,
            np.empty(0),
            no_rows,
            self.shares(table),
            earlier,
            sums.totals,
            votes,
        )
        return LeafFit(table, variances, error, alpha, _REASONS[verdict], log_shrink)

    def end_round(
        self, fits: list[LeafFit], log_losses: Floats, error: float
    ) -> tuple[float, StopReason | None]:
        reason = _round_reason({fit.reason for fit in fits}, error if self.per_round > 1 else 0.0)
        return np.minimum(self.bounds(log_losses).sum(), 1.0), reason


class Reweighting:
    """AdaBoost's state: each row's score, from which its weight follows."""

    def __init__(self, method: Exponential, rows: Rows) -> None:
        self.method, self._rows, n_rows = method, rows, len(rows)
        self._y: NDArray[Any] = rows.y * 2.0 - 1 if method.regresses else rows.y
        self._alpha_sum = self._log_loss = 0.0
        self._stumps: StumpLoop | None = None
        self._classes = rows_by_class(rows.y[0]) if method.balanced_sampling else None
        self._tried_stump_loop = False
        n_padded, n_columns = -(-n_rows // WIDTH) * WIDTH, len(method.baseline) // method.per_round
        labels, sample_weight = np.zeros(n_padded, np.int32), aligned(n_padded)
        labels[:n_rows], sample_weight[:n_rows] = rows.y[0], rows.weights / rows.weights.sum()
        self._heaviest = heaviest = rows.weights.max()
        log_sample_weight = (
            np.log(rows.weights / heaviest) if rows.weights.min() < heaviest else np.empty(0)
        )
        scores, top_score = aligned(n_columns, n_padded), aligned(n_padded)
        top_class, active = np.zeros(n_padded, np.int32), np.zeros(n_columns, np.int32)
        self.vote_scores = VoteScores(
            n_rows, labels, sample_weight, log_sample_weight, scores, top_score, top_class, active
        )

    def smooth_error(self) -> float:
        return self.method.brier_score(self.vote_scores.scores, self._rows)

    def row_weights(self) -> Floats:
        return self.member_targets(0)[0].weights

    def member_targets(self, column: int) -> tuple[Targets, float]:
        weights = np.empty(self.vote_scores.n_rows)
        highest = fill_log_weights(self.vote_scores, self.method.scale, weights)
        targets = Targets(np.exp(weights, out=weights), self.vote_scores.labels, np.empty(0))
        return targets, highest + math.log(self._heaviest)

    def add_round(self, responses: Sequence[Response], alphas: Floats) -> float:
        [(table, leaf_index)] = responses
        self._alpha_sum, self._log_loss = self._alpha_sum + alphas[0], np.nan
        votes = self.method.votes(table, np.full(len(table), alphas[0]))
        return self._add(leaf_index, votes)

    def fit_rounds(
        self, learner: Learner, seeds: Iterator[int], limit: int, target_error: float
    ) -> tuple[Rounds, StopReason | None]:
        method = self.method
        self._measure_log_loss()
        if not (self._tried_stump_loop or method.balanced_sampling):
            # Imported here because it brings in scikit-learn, which predicting does not need.
            from cobblers.boosting.stumps import StumpLoop

            self._tried_stump_loop = True
            self._stumps = StumpLoop.for_learner(learner, method.variant, self.vote_scores)
        if self._stumps is None:
            rounds, verdict = self.fit_member(learner, next(seeds), self._alpha_sum)
            rounds = rounds.first(0) if verdict == CHANCE else rounds
        else:
            rounds, verdict = self._stumps.run(limit, self._alpha_sum, target_error)
            rounds = self._with_bounds(rounds)
        return rounds, _REASONS[verdict]

    def fit_member(self, learner: Learner, seed: int, alpha_sum: float) -> tuple[Rounds, int]:
        """One round of the general loop. A member no better than chance gets an alpha of 0."""
        self._measure_log_loss()
        weights = self.row_weights()
        weights /= weights.mean()
        for fitted in self._attempts(learner, weights, seed):
            member, (table, leaf_index) = fitted
            shares = self.method.shares(table)
            masses, votes = (
                np.zeros(shares.shape),
                np.zeros((len(shares), len(self.vote_scores.scores))),
            )
            verdict, error, alpha, shrink = weigh_member(
                self.method.variant,
                self.vote_scores.labels,
                weights,
                leaf_index,
                shares,
                alpha_sum,
                masses,
                votes,
            )
            if verdict != CHANCE:
                break
        rounds = Rounds.one([member], [error], [alpha], self._add(leaf_index, votes), shrink)
        return self._with_bounds(rounds), verdict

    def _attempts(
        self, learner: Learner, weights: Floats, seed: int
    ) -> Iterator[tuple[Members, Response]]:
        """A member fitted to all rows, or one after another to balanced samples."""
        if self._classes is None:
            yield learner.fit(self._y, weights, seed)
            return
        for attempt in range(_MOST_SAMPLES):
            sample_seed = derive_seed(seed, f"sample {attempt}")
            counts, drawn_weights = draw_by_weight_from_each(self._classes, weights, sample_seed)
            yield learner.fit(self._y, drawn_weights, seed, counts)

    def _add(self, leaf_index: NDArray[np.int32], votes: Floats) -> float:
        if self.method.algorithm in (SAMME, M1) and votes.shape[1] > 4 and votes.min() >= 0:
            choices = votes.argmax(axis=1)
            add_choices(self.vote_scores, leaf_index, choices, votes.max())
            votes = np.zeros_like(votes[:1])  # all that is left is to count the error
        padded = np.zeros(len(self.vote_scores.labels), np.int32)
        padded[: len(leaf_index)] = leaf_index
        return add_member_votes(self.vote_scores, padded, votes)

    def _with_bounds(self, rounds: Rounds) -> Rounds:
        """Turn each round's log factor into the exponential loss, which bounds the error."""
        log_losses = np.append(self._log_loss, rounds.bounds).cumsum()
        self._alpha_sum, self._log_loss = self._alpha_sum + rounds.alphas.sum(), log_losses[-1]
        return rounds._replace(bounds=self.method.bounds(log_losses[1:]))

    def _measure_log_loss(self) -> None:
        """Find the loss from the scores, after rounds that were added without their factors."""
        if not math.isnan(self._log_loss):
            return
        vote_scores = self.vote_scores
        if len(vote_scores.scores) == 1:
            margins = vote_scores.scores[0] * (vote_scores.labels - 0.5)
        else:
            margins = (
                vote_scores.scores[vote_scores.labels, np.arange(len(vote_scores.labels))]
                - self._alpha_sum / 2
            )
        exponents = -self.method.scale * margins[: vote_scores.n_rows]
        highest = exponents.max()
        self._log_loss = highest + np.log(
            vote_scores.sample_weight[: vote_scores.n_rows] @ np.exp(exponents - highest)
        )


class OneAgainstRest:
    """Gentle AdaBoost with more than two classes: a two-class ensemble for each."""

    def __init__(self, method: Exponential, rows: Rows) -> None:
        self._method, self._rows = method, rows
        self.parts = [
            Reweighting(method, replace(rows, y=(rows.y == label).astype(np.int32)))
            for label in range(method.per_round)
        ]

    def smooth_error(self) -> float:
        scores = np.vstack([part.vote_scores.scores for part in self.parts])
        return self._method.brier_score(scores, self._rows)

    def row_weights(self) -> Floats:
        each = [part.row_weights() for part in self.parts]
        mean: Floats = np.mean([weights / weights.sum() for weights in each], axis=0)
        return mean

    def member_targets(self, column: int) -> tuple[Targets, float]:
        return self.parts[column].member_targets(0)

    def add_round(self, responses: Sequence[Response], alphas: Floats) -> float:
        for label, part in enumerate(self.parts):
            part.add_round(responses[label : label + 1], alphas[label : label + 1])
        return self._error()

    def fit_rounds(
        self, learner: Learner, seeds: Iterator[int], limit: int, target_error: float
    ) -> tuple[Rounds, StopReason | None]:
        seed = next(seeds)
        fits = [
            part.fit_member(learner, derive_seed(seed, label), 0.0)
            for label, part in enumerate(self.parts)
        ]
        each = fits[0][0].followed_by([rounds for rounds, _ in fits[1:]])
        # A wrong row is wrong in at least one of the two-class problems.
        error, bound = self._error(), min(each.bounds.sum(), 1.0)
        rounds = Rounds.one(
            [each.members], each.errors[:, 0].tolist(), each.alphas[:, 0].tolist(), error, bound
        )
        reason = _round_reason({_REASONS[verdict] for _, verdict in fits}, error)
        return rounds.first(0) if reason == "no_better_than_chance" else rounds, reason

    def _error(self) -> float:
        predicted = np.argmax(
            [part.vote_scores.scores[0, : len(self._rows)] for part in self.parts], axis=0
        )
        return float(np.average(predicted != self._rows.y[0], weights=self._rows.weights))
