"""LogitBoost and L2Boost: each member regresses on a Newton step of the loss."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cobblers.base.seeds import derive_seed
from cobblers.base.threads import map_threads
from cobblers.boosting.additive import Additive
from cobblers.boosting.links import Link
from cobblers.boosting.losses.base import Loss
from cobblers.boosting.partitioned import LeafFit, LeafSums
from cobblers.boosting.protocol import Rounds, StopReason
from cobblers.columns.task import NUMBER, Rows
from cobblers.kernels.boost.newton import MIN_HESSIAN, Gradients, add_member
from cobblers.kernels.layout import Floats, Ints, aligned
from cobblers.kernels.remote.shard_counts import Targets
from cobblers.kernels.simd import WIDTH
from cobblers.members.native import NativeMembers
from cobblers.members.protocol import HistogramOptions, Learner, LearnerOptions, Members, Response


@dataclass(frozen=True, eq=False)
class Newton(Additive):
    """Gradient boosting of any loss, with a member for each column of the score."""

    loss: Loss
    n_classes: int  # 0 for regression
    learning_rate: float
    subsample: float
    sizes_by_weight: bool
    histograms: HistogramOptions | None = None

    member_task = NUMBER
    n_counted_classes = 0
    impurity_scale = 1.0

    @property
    def link(self) -> Link:
        return self.loss.link

    @property
    def learner_options(self) -> LearnerOptions:
        return LearnerOptions(sizes_by_weight=self.sizes_by_weight, histograms=self.histograms)

    @property
    def per_round(self) -> int:
        return len(self.baseline)

    @property
    def state_bytes(self) -> int:
        return 24 * self.per_round

    def votes(self, table: Floats, alphas: Floats) -> Floats:
        return table * alphas[:, None]

    def draw_rows(self, n_rows: int, seed: int) -> Floats | None:
        if self.subsample == 1:
            return None
        counts, random = np.zeros(n_rows), np.random.default_rng(derive_seed(seed, "rows"))
        counts[random.choice(n_rows, max(int(self.subsample * n_rows), 1), replace=False)] = 1
        return counts

    def start(self, rows: Rows) -> "NewtonState":
        return NewtonState(self, rows)

    def fit_leaves(self, sums: LeafSums, earlier_alphas: float) -> LeafFit:
        (weights, totals), unit = sums.totals.T, sums.value_unit
        values, squares = (totals / weights / unit)[:, None], sums.impurities / unit / unit
        return LeafFit(values, squares / weights, squares.sum() / weights.sum(), self.learning_rate)

    def end_round(
        self, fits: list[LeafFit], log_losses: Floats, error: float
    ) -> tuple[float, None]:
        check_finite(error, self.learning_rate)
        return math.nan, None


def check_finite(value: float, learning_rate: float) -> None:
    if not math.isfinite(value):
        raise ValueError(f"Boosting diverges with learning_rate={learning_rate}.")


class NewtonState:
    """Some rows' scores, and the Newton steps that the next members are fitted to."""

    def __init__(self, method: Newton, rows: Rows) -> None:
        self._method, self._n_rows, self._mean_weight = method, len(rows), rows.weights.mean()
        n_padded = -(-len(rows) // WIDTH) * WIDTH
        y, sample_weight = aligned(2, n_padded)
        y[: len(rows)], sample_weight[: len(rows)] = rows.y[0], rows.weights / self._mean_weight
        scores, steps, weights = aligned(3, method.per_round, n_padded)
        scores[:, : len(rows)], weights[:] = method.baseline[:, None], sample_weight
        self._arrays = Gradients(y, sample_weight, scores, steps, weights)
        self._mean_loss = self._update_steps()

    def row_weights(self) -> Floats:
        gradients = np.abs(self._arrays.steps * self._arrays.weights).sum(axis=0)
        weights: Floats = np.maximum(gradients, MIN_HESSIAN * self._arrays.sample_weight)[
            : self._n_rows
        ]
        return weights

    def add_round(self, responses: Sequence[Response], alphas: Floats) -> float:
        for column, (table, leaf_index) in enumerate(responses):
            add_member(self._arrays, column, table.flatten(), leaf_index, alphas[column])
        self._mean_loss = self._update_steps()
        return self._mean_loss

    def smooth_error(self) -> float:
        return self._mean_loss

    def member_targets(self, column: int) -> tuple[Targets, float]:
        steps, weights = self._arrays.steps[column], self._arrays.weights[column]
        targets = Targets(weights[: self._n_rows], np.empty(0, np.int32), steps[: self._n_rows])
        return targets, math.log(self._mean_weight)

    def fit_rounds(
        self, learner: Learner, seeds: Iterator[int], limit: int, target_error: float
    ) -> tuple[Rounds, StopReason | None]:
        method, arrays, seed = self._method, self._arrays, next(seeds)
        counts = method.draw_rows(self._n_rows, seed)

        def fit(column: int) -> tuple[Members, float]:
            (weights, _, steps), _ = self.member_targets(column)
            member, response = learner.fit(steps[None], weights, derive_seed(seed, column), counts)
            table, leaf_index = response
            if method.loss.refits_leaves:
                member, table = self._refit_leaves(member, leaf_index, column, counts)
            error = add_member(arrays, column, table.flatten(), leaf_index, method.learning_rate)
            return member, error

        fits = map_threads(fit, range(method.per_round), learner.n_threads)
        members, errors = zip(*fits, strict=True)
        self._mean_loss = self._update_steps()
        if not math.isfinite(self._mean_loss):  # with huge targets, only the loss may overflow
            check_finite(np.abs(arrays.scores).max(), method.learning_rate)
        alphas = [method.learning_rate] * method.per_round
        return Rounds.one(members, errors, alphas, self._mean_loss), None

    def _refit_leaves(
        self, member: Members, leaf_index: Ints, column: int, counts: Floats | None
    ) -> tuple[Members, Floats]:
        """The same tree with the loss's best value in each leaf, and its table of values."""
        loss, arrays = self._method.loss, self._arrays
        if not isinstance(member, NativeMembers):
            raise ValueError("This loss sets the values of leaves, so estimator must be a tree.")
        rows = np.arange(self._n_rows) if counts is None else np.flatnonzero(counts)
        rows = rows[leaf_index[rows].argsort(kind="stable")]
        leaves, starts = np.unique(leaf_index[rows], return_index=True)
        values, scores = member.trees.values.copy(), arrays.scores[column]
        for leaf, inside in zip(leaves, np.split(rows, starts[1:]), strict=True):
            values[leaf] = loss.leaf_value(
                arrays.y[inside], scores[inside], arrays.sample_weight[inside]
            )
        return replace(member, trees=replace(member.trees, values=values)), values

    def _update_steps(self) -> float:
        """Work out the next Newton steps, and return the mean loss."""
        return self._method.loss.set_newton_steps(self._arrays, self._n_rows) / self._n_rows
