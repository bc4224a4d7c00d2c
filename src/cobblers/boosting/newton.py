"""Gradient boosting: each member regresses on a Newton step of the loss."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from cobblers.base.seeds import derive_seed
from cobblers.base.threads import Item, Result, map_threads, slices
from cobblers.boosting.additive import Additive
from cobblers.boosting.links import Link, LogitLink, LogLink
from cobblers.boosting.losses.base import Loss
from cobblers.boosting.losses.quantile import divide_groups, group_scratch
from cobblers.boosting.partitioned import LeafFit, LeafSums
from cobblers.boosting.protocol import Rounds, StopReason
from cobblers.columns.task import NUMBER, Rows
from cobblers.kernels.boost.newton import MIN_HESSIAN, Gradients, add_member
from cobblers.kernels.boost.quantiles import Groups, group_residuals
from cobblers.kernels.layout import Floats, Ints, Longs, aligned
from cobblers.kernels.remote.shard_counts import Targets
from cobblers.kernels.simd import WIDTH
from cobblers.members.native import NativeMembers
from cobblers.members.protocol import Learner, LearnerOptions, Members, Response
from cobblers.trees.monotone import with_leaf_values
from cobblers.trees.settings import HistogramOptions

if TYPE_CHECKING:
    from cobblers.boosting.histogram_loop import HistogramLoop

# The loss is summed by blocks, whatever the number of threads, so that it does not depend on them.
_ROWS_PER_BLOCK, _ROWS_TO_SHARE = 2**16, 2**14
_TINY = float(np.finfo(np.float64).eps)  # the least probability that is taken from `init`


@dataclass(frozen=True, eq=False)
class Newton(Additive):
    """Gradient boosting of any loss, with a member for each column of the score."""

    loss: Loss
    n_classes: int  # 0 for regression
    learning_rate: float
    subsample: float
    histograms: HistogramOptions | None = None
    tracks_out_of_bag: bool = False  # a round's `bounds` has the loss of the rows it left out
    init: Any = None  # a fitted estimator, whose predictions add to the baseline

    member_task = NUMBER
    n_counted_classes = 0
    impurity_scale = 1.0

    @property
    def link(self) -> Link:
        return self.loss.link

    @property
    def learner_options(self) -> LearnerOptions:
        return LearnerOptions(histograms=self.histograms)

    @property
    def per_round(self) -> int:
        return len(self.baseline)

    @property
    def state_bytes(self) -> int:
        return 24 * self.per_round

    @property
    def longest_leaf_value(self) -> float:
        return self.loss.longest_move / self.learning_rate if self.learning_rate else math.inf

    def init_scores(self, X: Any) -> Floats:
        """The scores, [row, column], at which the link gives the predictions of `init`."""
        if isinstance(self.link, LogitLink):
            shares = np.asarray(self.init.predict_proba(X), np.float64)
            logs: Floats = np.log(shares.clip(_TINY, 1 - _TINY)) / self.link.scale
            is_binary = logs.shape[1] == 2
            return np.diff(logs) if is_binary else logs - logs.mean(axis=1, keepdims=True)
        values = np.asarray(self.init.predict(X), np.float64).reshape(-1, 1)
        is_log = isinstance(self.link, LogLink)
        if (is_wrong := ~np.isfinite(values) | (is_log & (values <= 0))).any():
            wanted = "above 0 for this loss" if is_log else "finite"
            raise ValueError(f"init predicts {values[is_wrong][0]}, but must be {wanted}.")
        return np.log(values) if is_log else values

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
        values = values.clip(-self.longest_leaf_value, self.longest_leaf_value)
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
        y[: len(rows)] = rows.y[0]
        np.divide(rows.weights, self._mean_weight, out=sample_weight[: len(rows)])
        scores, steps, weights = aligned(3, method.per_round, n_padded)
        scores[:, : len(rows)], weights[:] = method.baseline[:, None], sample_weight
        if method.init is not None:
            scores[:, : len(rows)] += method.init_scores(rows.X).T
        self._arrays = Gradients(y, sample_weight, scores, steps, weights)
        # As with the histogram grower's blocks, a power of two divides well among threads.
        n_blocks = 2 ** max(n_padded // _ROWS_PER_BLOCK, n_padded >= _ROWS_TO_SHARE).bit_length()
        self._blocks = slices(n_padded, -(-n_padded // (n_blocks * WIDTH)) * WIDTH)
        self._n_threads = 1
        self._loop: HistogramLoop | None = None
        n_grouped = len(rows) if method.loss.refits_leaves else 0
        self._residuals, self._scratch = group_scratch(n_grouped), group_scratch(n_grouped)
        self.baseline_loss = self._update_steps()

    @property
    def scores(self) -> Floats:
        """[row, column]. It is a view, which the next round changes."""
        return self._arrays.scores[:, : self._n_rows].T

    def row_weights(self) -> Floats:
        gradients = np.abs(self._arrays.steps * self._arrays.weights).sum(axis=0)
        weights: Floats = np.maximum(gradients, MIN_HESSIAN * self._arrays.sample_weight)[
            : self._n_rows
        ]
        return weights

    def add_round(self, responses: Sequence[Response], alphas: Floats) -> float:
        for column, (table, leaf_index) in enumerate(responses):
            add_member(self._arrays, column, table.flatten(), leaf_index, alphas[column])
        return self._update_steps()

    def smooth_error(self) -> float:
        return self._mean_loss

    def member_targets(self, column: int) -> tuple[Targets, float]:
        steps, weights = self._arrays.steps[column], self._arrays.weights[column]
        targets = Targets(weights[: self._n_rows], np.empty(0, np.int32), steps[: self._n_rows])
        return targets, math.log(self._mean_weight)

    def fit_rounds(
        self, learner: Learner, seeds: Iterator[int], limit: int, target_error: float
    ) -> tuple[Rounds, StopReason | None]:
        # Imported here because it brings in scikit-learn, which predicting does not need.
        from cobblers.boosting.histogram_loop import HistogramLoop

        self._n_threads = learner.n_threads
        method, arrays = self._method, self._arrays
        self._loop = self._loop or HistogramLoop.for_learner(learner, arrays, method.subsample)
        if self._loop:
            refit = self.leaf_values if method.loss.refits_leaves else None
            rate, longest = method.learning_rate, method.longest_leaf_value
            rounds = self._loop.run(
                seeds, limit, target_error, rate, longest, refit, self.end_round
            )
            return rounds, None
        seed = next(seeds)
        counts = method.draw_rows(self._n_rows, seed)

        def fit(column: int) -> tuple[Members, float]:
            (weights, _, steps), _ = self.member_targets(column)
            member, response = learner.fit(steps[None], weights, derive_seed(seed, column), counts)
            table, leaf_index = response
            if method.loss.refits_leaves or method.longest_leaf_value < math.inf:
                member, table = self._refit_leaves(member, leaf_index, column, counts)
            error = add_member(arrays, column, table.flatten(), leaf_index, method.learning_rate)
            return member, error

        fits = map_threads(fit, range(method.per_round), learner.n_threads)
        members, errors = zip(*fits, strict=True)
        alphas = [method.learning_rate] * method.per_round
        return Rounds.one(members, errors, alphas, *self.end_round(counts)), None

    def end_round(self, drawn: NDArray[Any] | None) -> tuple[float, float]:
        """Update the steps from the scores, and return the round's training error and bound.

        With `tracks_out_of_bag` they are the mean losses of the rows that were and were not drawn.
        """
        arrays, n_rows, left_out, left_out_loss = self._arrays, self._n_rows, 0.0, math.nan
        self._loss = self._method.loss.for_round(arrays, n_rows, self._scratch)
        if drawn is not None and self._method.tracks_out_of_bag:
            weights = arrays.sample_weight.copy()
            weights[:n_rows] *= drawn[:n_rows] == 0
            if left_out := float(weights.sum()):
                left_out_loss = self._sum_loss(arrays._replace(sample_weight=weights)) / left_out
        error = self._mean_loss = self._sum_loss(arrays) / n_rows
        if not math.isfinite(error):  # with huge targets, only the loss may overflow
            check_finite(np.abs(arrays.scores).max(), self._method.learning_rate)
        if left_out:
            drawn_weight = float((arrays.sample_weight - weights).sum())
            error = (error * n_rows - left_out_loss * left_out) / drawn_weight
        return error, left_out_loss

    def leaf_values(
        self, column: int, leaf_index: Ints | Longs, n_leaves: int, drawn: NDArray[Any] | None
    ) -> Floats:
        """For a loss that refits leaves, the best value for the drawn rows of each leaf."""
        arrays = self._arrays._replace(scores=self._arrays.scores[column : column + 1])
        mask = np.empty(0, np.uint8) if drawn is None else drawn.astype(np.uint8, copy=False)
        residuals = Groups(self._residuals[0], self._residuals[1], np.zeros(n_leaves, np.int64))
        group_residuals(arrays, leaf_index[: self._n_rows], mask, residuals)
        parts = divide_groups(residuals, self._scratch, min(self._n_threads, len(self._blocks)))
        return np.concatenate(self._map(lambda part: self._loss.leaf_values(*part), parts))

    def _refit_leaves(
        self, member: Members, leaf_index: Ints, column: int, counts: Floats | None
    ) -> tuple[Members, Floats]:
        """The same tree with the values that the loss wants, and its table of them."""
        assert isinstance(member, NativeMembers)  # only estimators of trees offer such a loss
        values, longest = member.trees.values, self._method.longest_leaf_value
        if self._loss.refits_leaves:
            values = self.leaf_values(column, leaf_index, len(values), counts)[:, None]
        signs = member.specs[0].settings.monotonic_cst
        tree = with_leaf_values(member.trees, values.clip(-longest, longest), signs)
        return replace(member, trees=tree), tree.values

    def _update_steps(self) -> float:
        """Work out the next Newton steps, and return the mean loss."""
        self._loss = self._method.loss.for_round(self._arrays, self._n_rows, self._scratch)
        self._mean_loss = self._sum_loss(self._arrays) / self._n_rows
        return self._mean_loss

    def _sum_loss(self, arrays: Gradients) -> float:
        """It sets the steps on the way."""

        def sum_block(rows: slice) -> float:
            return self._loss.set_newton_steps(arrays, rows.start, rows.stop)

        return sum(self._map(sum_block, self._blocks))

    def _map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        if self._loop and len(items) > 1:
            return self._loop.map(function, items)
        return map_threads(function, items, self._n_threads)
