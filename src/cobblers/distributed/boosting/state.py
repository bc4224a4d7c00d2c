"""The ensemble's standing on rows that are elsewhere, for the same loop as a local fit."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cobblers.base.seeds import derive_seed
from cobblers.boosting.exponential import Exponential, stop_reason
from cobblers.boosting.loop import Validation
from cobblers.boosting.protocol import Rounds, StopReason
from cobblers.distributed.bins import Bins
from cobblers.distributed.boosting.actor_pool import Crew
from cobblers.distributed.boosting.growing import Grower, Shape
from cobblers.distributed.boosting.messages import ROOT_ONLY, Count, Grid, Reply, Round
from cobblers.distributed.boosting.shard import Brief
from cobblers.distributed.boosting.splits import Splitter
from cobblers.kernels.boost.adaboost import CHANCE, judge_member
from cobblers.kernels.layout import Floats
from cobblers.kernels.remote.shard_counts import Routes
from cobblers.kernels.remote.summed_search import fill_shares
from cobblers.members.native import NativeMembers, TreeSpec
from cobblers.trees.grower import unit_scale
from cobblers.trees.packed import Trees

# A grid aims the sums at 1/16, and serves for as long as they stay exact and precise.
_AIM, _LEAST_WEIGHT, _LEAST_SQUARES, _MOST = 2.0**-4, 2.0**-12, 2.0**-20, 0.45
_NO_ROWS = np.empty(0, np.int32)


class _Member(NamedTuple):
    tree: Trees
    routes: Routes
    error: float
    alpha: float
    verdict: int = 0
    log_shrink: float = 0.0


class RemoteStanding:
    def __init__(
        self,
        crew: Crew,
        brief: Brief,
        bins: Bins,
        empty_members: NativeMembers,
        recipe: TreeSpec,
        most: int,
    ) -> None:
        self._crew, self._brief, self._nobody, self._recipe = crew, brief, empty_members, recipe
        method, settings = brief.method, recipe.settings
        if isinstance(method, Exponential) and method.regresses:
            # The squared error of -1 and +1 is twice Gini impurity, so count them as classes.
            settings = replace(settings, min_impurity_decrease=settings.min_impurity_decrease / 2)
        self._grower = Grower(settings, Splitter(bins, settings, brief.n_classes))
        self._grids, self._log_losses = [Grid()] * method.per_round, np.zeros(method.per_round)
        self._rounds_left, self._alphas = most, 0.0
        self._next_root: Reply | None = None
        self._root_sizes: Floats | None = None  # with classes they never change
        self.held_error = math.nan

    def fit_rounds(
        self, learner: Any, seed: int, limit: int, target_error: float
    ) -> tuple[Rounds, StopReason | None]:
        method = self._brief.method
        members = [self._fit(own, derive_seed(seed, own)) for own in range(method.per_round)]
        trees, routes, errors, alphas, verdicts, shrinks = map(list, zip(*members, strict=True))
        if set(verdicts) == {CHANCE}:
            return Rounds.none(self._nobody, method.per_round), "no_better_than_chance"
        self._rounds_left -= 1
        latest = Round(routes, [tree.values for tree in trees], np.array(alphas))
        reply = self._next_root = self._crew.ask(
            self._root(0) if self._rounds_left else None, latest
        )
        figures = reply.figures
        error = _mean(figures["error"], figures["weight"])
        self.held_error = _mean(figures["held_error"], figures["held_weight"])
        each = [replace(self._nobody, trees=tree, specs=(self._recipe,)) for tree in trees]
        if not isinstance(method, Exponential):
            self._check_finite(error)
            return Rounds.one(each, errors, alphas, error), None
        self._alphas += alphas[0] if method.per_round == 1 else 0.0
        self._log_losses += shrinks
        bound = np.minimum(method.bounds(self._log_losses).sum(), 1.0)
        reason = stop_reason(set(verdicts), error if method.per_round > 1 else 0.0)
        return Rounds.one(each, errors, alphas, error, bound), reason

    def _fit(self, column: int, seed: int) -> _Member:
        cells, grid = self._count_root(column)

        def count(routes: Routes, nodes: list[int]) -> Floats:
            return self._crew.ask(Count(column, grid, routes, nodes, True)).cells

        shape, method = self._grower.grow(cells, count, grid.value_unit, seed), self._brief.method
        if isinstance(method, Exponential):
            return self._judge(method, shape)
        weights, sums = np.transpose([leaf.totals[:2] for leaf in shape.leaves])
        misses = (
            np.array([leaf.impurity for leaf in shape.leaves]) / grid.value_unit / grid.value_unit
        )
        values = (sums / weights / grid.value_unit)[:, None]
        tree = Trees.single(shape.nodes, shape.levels, values, misses / weights)
        return _Member(tree, shape.routes, misses.sum() / weights.sum(), method.learning_rate)

    def _judge(self, method: Exponential, shape: Shape) -> _Member:
        masses = np.array([leaf.totals[: self._brief.n_classes] for leaf in shape.leaves])
        table, variances = masses.copy(), None
        fill_shares(table)
        if method.regresses:
            table, variances = np.diff(table), 4 * table.prod(axis=1)
        votes = np.zeros((len(table), len(method.baseline) // method.per_round))
        verdict, error, alpha, log_shrink = judge_member(
            method.variant,
            _NO_ROWS,
            np.empty(0),
            _NO_ROWS,
            method.shares(table),
            self._alphas,
            masses,
            votes,
        )
        tree = Trees.single(shape.nodes, shape.levels, table, variances)
        return _Member(tree, shape.routes, error, alpha, verdict, log_shrink)

    def _root(self, column: int) -> Count:
        return Count(column, self._grids[column], ROOT_ONLY, [0], self._root_sizes is None)

    def _count_root(self, column: int) -> tuple[Floats, Grid]:
        """The grid comes from the last round's sums. If they have moved far, count again."""
        reply, self._next_root = self._next_root or self._crew.ask(self._root(column)), None
        logs, grid = reply.figures["log_weight"], self._grids[column]
        shares = np.exp(logs - logs.max())
        log_weight = logs.max() + math.log(math.fsum(shares))
        square = _mean(reply.figures["mean_square"], shares)
        self._check_finite(square)
        self._grids[column] = Grid(math.log(_AIM) - log_weight, unit_scale(math.sqrt(square)))
        weight = math.exp(min(log_weight + grid.log_weight_unit, 0))
        squares = weight * square * grid.value_unit * grid.value_unit
        if not (
            _LEAST_WEIGHT < weight < _MOST and (_LEAST_SQUARES < squares < _MOST or not square)
        ):
            reply, grid = self._crew.ask(self._root(column)), self._grids[column]
        cells = reply.cells[0]
        if self._root_sizes is not None:
            return np.concatenate([cells, self._root_sizes]), grid
        self._root_sizes = cells[-1:] if self._brief.n_classes else None
        return cells, grid

    def _check_finite(self, figure: float) -> None:
        if not math.isfinite(figure):
            rate = self._brief.method.learning_rate
            raise ValueError(f"Boosting diverges with learning_rate={rate}.")


class RemoteValidation(Validation):
    """The shards report the error on their held-out rows with each round."""

    def __init__(self, standing: Any, patience: int) -> None:
        super().__init__(standing, None, patience, 0)
        self._remote: RemoteStanding = standing

    def follow(self, rounds: Rounds) -> None:
        if not rounds.n_rounds:
            return
        if math.isnan(self._remote.held_error):
            raise ValueError("early_stopping cannot spare a validation row in any partition.")
        self.record(self._remote.held_error)


def _mean(figures: Floats, weights: Floats) -> float:
    """The same for any order of the blocks."""
    total = math.fsum(weights)
    return math.fsum(figures * (weights / total)) if total else math.nan
