"""LogitBoost and L2Boost: each member regresses on a Newton step of the loss."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cobblers.base.seeds import derive_seed
from cobblers.base.threads import map_threads
from cobblers.boosting.additive import Additive
from cobblers.boosting.links import Link
from cobblers.boosting.losses.base import Loss
from cobblers.boosting.protocol import BoostingState, Rounds, StopReason
from cobblers.columns.task import NUMBER, Rows
from cobblers.kernels.boost.newton import LEAST, Gradients, add_member
from cobblers.kernels.layout import Floats, Ints, aligned
from cobblers.kernels.simd import WIDTH
from cobblers.members.native import NativeMembers
from cobblers.members.protocol import Learner, LearnerOptions, Members, Response


@dataclass(frozen=True, eq=False)
class Newton(Additive):
    """Gradient boosting of any loss, with a member for each column of the score."""

    loss: Loss
    n_classes: int  # 0 for regression
    learning_rate: float
    subsample: float
    sizes_by_weight: bool

    member_task = NUMBER

    @property
    def link(self) -> Link:
        return self.loss.link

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
        self._arrays = Gradients(y, prior, scores, steps, weights)
        self._mean_loss = self._update_steps()

    def row_weights(self) -> Floats:
        gradients = np.abs(self._arrays.steps * self._arrays.weights).sum(axis=0)
        weights: Floats = np.maximum(gradients, LEAST * self._arrays.prior)[: self._n_rows]
        return weights

    def add_round(self, responses: Sequence[Response], alphas: Floats) -> float:
        for column, (table, leaf_index) in enumerate(responses):
            add_member(self._arrays, column, table.flatten(), leaf_index, alphas[column])
        self._mean_loss = self._update_steps()
        return self._mean_loss

    def smooth_error(self) -> float:
        return self._mean_loss

    def newton_step(self, column: int) -> tuple[Floats, Floats]:
        """What a column's next member is fitted to, and with which weights."""
        arrays = self._arrays
        return arrays.steps[column, : self._n_rows], arrays.weights[column, : self._n_rows]

    def fit_rounds(
        self, learner: Learner, seed: int, limit: int, target_error: float
    ) -> tuple[Rounds, StopReason | None]:
        method, arrays = self._method, self._arrays
        counts = method.draw_rows(self._n_rows, seed) if method.subsample < 1 else None

        def fit(column: int) -> tuple[Members, float]:
            steps, weights = self.newton_step(column)
            member, response = learner.fit(steps[None], weights, derive_seed(seed, column), counts)
            table, leaf_index = response
            if method.loss.leaf_value:
                member, table = self._refit_leaves(member, leaf_index, column, counts)
            error = add_member(arrays, column, table.flatten(), leaf_index, method.learning_rate)
            return member, error

        fits = map_threads(fit, range(method.per_round), learner.n_threads)
        members, errors = zip(*fits, strict=True)
        self._mean_loss = self._update_steps()
        if not (math.isfinite(self._mean_loss) or np.isfinite(arrays.scores).all()):
            raise ValueError(f"Boosting diverges with learning_rate={method.learning_rate}.")
        alphas = [method.learning_rate] * method.per_round
        return Rounds.one(members, errors, alphas, self._mean_loss), None

    def _refit_leaves(
        self, member: Members, leaf_index: Ints, column: int, counts: Floats | None
    ) -> tuple[Members, Floats]:
        """The same tree with the loss's best value in each leaf, and its table of values."""
        loss, arrays = self._method.loss, self._arrays
        if not (loss.leaf_value and isinstance(member, NativeMembers)):
            raise ValueError("This loss sets the values of leaves, so estimator must be a tree.")
        rows = np.arange(self._n_rows) if counts is None else np.flatnonzero(counts)
        rows = rows[leaf_index[rows].argsort(kind="stable")]
        leaves, starts = np.unique(leaf_index[rows], return_index=True)
        values, scores = member.trees.values.copy(), arrays.scores[column]
        for leaf, inside in zip(leaves, np.split(rows, starts[1:]), strict=True):
            values[leaf] = loss.leaf_value(arrays.y[inside], scores[inside], arrays.prior[inside])
        return replace(member, trees=replace(member.trees, values=values)), values

    def _update_steps(self) -> float:
        """Work out the next Newton steps, and return the mean loss."""
        return self._method.loss.set_newton_steps(self._arrays, self._n_rows) / self._n_rows
