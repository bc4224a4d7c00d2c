"""The boosting back end for Dask: actors keep the rows, and the driver grows the trees."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from cobblers.base.seeds import derive_seed
from cobblers.boosting.newton import check_finite
from cobblers.boosting.partitioned import LeafFit, LeafSums, PartitionedMethod
from cobblers.boosting.protocol import Rounds, StopReason
from cobblers.distributed.bins import Bins
from cobblers.distributed.boosting.actor_pool import ActorPool
from cobblers.distributed.boosting.growing import GrownTree, HistogramGrower
from cobblers.distributed.boosting.messages import (
    ROOT_ONLY,
    HistogramRequest,
    Reply,
    RoundUpdate,
    SumScale,
)
from cobblers.distributed.boosting.shard import FitConfig
from cobblers.distributed.boosting.splits import HistogramSplitter
from cobblers.distributed.summary import DatasetSummary
from cobblers.kernels.layout import Floats
from cobblers.kernels.remote.shard_counts import Routes
from cobblers.members.native import NativeMembers, TreeSpec
from cobblers.members.native_learner import as_native
from cobblers.members.prepare import check_kind
from cobblers.members.protocol import Members
from cobblers.trees.growers.native import unit_scale
from cobblers.trees.packed import Trees

# A new scale brings the total weight to 1/16. It is kept while the sums are large enough to be
# precise, and small enough to be exact.
_TARGET_WEIGHT, _LEAST_WEIGHT, _LEAST_SQUARES, _MAX_SUM = 2.0**-4, 2.0**-12, 2.0**-20, 0.45


class DaskBackend:
    baseline_errors = math.nan, math.nan  # the shards report errors only with a round

    def __init__(
        self,
        summary: DatasetSummary,
        bins: Bins,
        open_pool: Callable[[FitConfig], ActorPool],
        max_rounds: int,
    ) -> None:
        self._summary, self._bins, self._open_pool = summary, bins, open_pool
        self._rounds_left, self._alpha_sum, self._held_error = max_rounds, 0.0, math.nan
        self._next_root: Reply | None = None  # comes with the reply that ends a round
        self._root_sizes: Floats | None = None  # row counts, which never change with classes

    def prepare(self, method: PartitionedMethod, template: Any, earlier: Members | None) -> Members:
        task, schema, tree = method.member_task, self._summary.schema, as_native(template)
        check_kind(template, task)
        assert tree is not None  # check_boosting has refused other members
        settings = tree.resolve(self._summary.n_rows, schema, task)
        settings = replace(settings, sizes_by_weight=method.learner_options.sizes_by_weight)
        self._method, self._spec = method, TreeSpec(tree, settings)
        self._no_members = NativeMembers(schema, task, Trees.join([], sum(task.widths)))
        return self._no_members

    def start(self, earlier: Rounds) -> None:
        method, bins, settings = self._method, self._bins, self._spec.settings
        least_decrease = settings.min_impurity_decrease / method.impurity_scale
        settings = replace(settings, min_impurity_decrease=least_decrease)
        splitter = HistogramSplitter(bins, settings, method.n_counted_classes)
        self._grower = HistogramGrower(settings, splitter)
        self._scales, self._log_losses = [SumScale()] * method.per_round, np.zeros(method.per_round)
        config = FitConfig(method, bins.layout.first_bins, settings.max_depth == 1)
        self._pool = self._open_pool(config)

    def fit_rounds(
        self, seeds: Iterator[int], limit: int, target_error: float
    ) -> tuple[Rounds, StopReason | None]:
        method, seed = self._method, next(seeds)
        grown = [
            self._grow(column, derive_seed(seed, column)) for column in range(method.per_round)
        ]
        fits = [fit for _, fit in grown]
        if all(fit.reason == "no_better_than_chance" for fit in fits):
            return Rounds.none(self._no_members, method.per_round), "no_better_than_chance"
        routes, alphas = [tree.routes for tree, _ in grown], [fit.alpha for fit in fits]
        error = self._add_round(RoundUpdate(routes, [fit.values for fit in fits], np.array(alphas)))
        self._alpha_sum += sum(alphas)
        self._log_losses += [fit.log_shrink for fit in fits]
        bound, reason = method.end_round(fits, self._log_losses, error)
        members = [self._as_member(tree, fit) for tree, fit in grown]
        return Rounds.one(members, [fit.error for fit in fits], alphas, error, bound), reason

    def validation_errors(self, latest: Rounds) -> Iterator[float]:
        if latest.n_rounds:  # the shards reported the error when they added this round
            if math.isnan(self._held_error):
                raise ValueError("early_stopping cannot spare a validation row in any partition.")
            yield self._held_error

    def _add_round(self, update: RoundUpdate) -> float:
        """Send a round to the shards, and return the training error."""
        self._rounds_left -= 1
        self._next_root = self._pool.ask(self._root(0) if self._rounds_left else None, update)
        metrics = self._next_root.metrics
        self._held_error = _mean(metrics["held_error"], metrics["held_weight"])
        return _mean(metrics["error"], metrics["weight"])

    def _grow(self, column: int, seed: int) -> tuple[GrownTree, LeafFit]:
        cells, scale = self._count_root(column)

        def count(routes: Routes, nodes: list[int]) -> Floats:
            return self._pool.ask(HistogramRequest(column, scale, routes, nodes, True)).cells

        tree = self._grower.grow(cells, count, scale.value_unit, seed)
        n_totals = self._method.n_counted_classes or 2
        totals = np.array([leaf.totals[:n_totals] for leaf in tree.leaves])
        sums = LeafSums(totals, np.array([leaf.impurity for leaf in tree.leaves]), scale.value_unit)
        return tree, self._method.fit_leaves(sums, self._alpha_sum)

    def _as_member(self, tree: GrownTree, fit: LeafFit) -> NativeMembers:
        trees = Trees.single(tree.nodes, tree.levels, fit.values, fit.variances)
        return replace(self._no_members, trees=trees, specs=(self._spec,))

    def _root(self, column: int) -> HistogramRequest:
        return HistogramRequest(
            column, self._scales[column], ROOT_ONLY, [0], self._root_sizes is None
        )

    def _count_root(self, column: int) -> tuple[Floats, SumScale]:
        """The scale comes from the last round's sums. If they have moved far, count again."""
        reply, self._next_root = self._next_root or self._pool.ask(self._root(column)), None
        logs, scale = reply.metrics["log_weight"], self._scales[column]
        shares = np.exp(logs - logs.max())
        log_weight = logs.max() + math.log(math.fsum(shares))
        square = _mean(reply.metrics["mean_square"], shares)
        check_finite(square, self._method.learning_rate)
        self._scales[column] = SumScale(
            math.log(_TARGET_WEIGHT) - log_weight, unit_scale(math.sqrt(square))
        )
        weight = math.exp(min(log_weight + scale.log_weight_unit, 0))
        squares = weight * square * scale.value_unit * scale.value_unit
        if not (
            _LEAST_WEIGHT < weight < _MAX_SUM
            and (_LEAST_SQUARES < squares < _MAX_SUM or not square)
        ):
            reply, scale = self._pool.ask(self._root(column)), self._scales[column]
        cells = reply.cells[0]
        if self._root_sizes is not None:
            return np.concatenate([cells, self._root_sizes]), scale
        self._root_sizes = cells[-1:] if self._method.n_counted_classes else None
        return cells, scale


def _mean(values: Floats, weights: Floats) -> float:
    """A weighted mean that is the same for any order of the blocks."""
    total = math.fsum(weights)
    return math.fsum(values * (weights / total)) if total else math.nan
