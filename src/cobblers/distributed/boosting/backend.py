"""The boosting back end for Dask: actors keep the rows, and the driver grows the trees."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from cobblers.base.seeds import derive_seed
from cobblers.boosting.newton import Newton, check_finite
from cobblers.boosting.partitioned import PartitionedMethod
from cobblers.boosting.protocol import Rounds, StopReason
from cobblers.distributed.bins import Bins
from cobblers.distributed.boosting.actor_pool import ActorPool
from cobblers.distributed.boosting.growing import HistogramGrower, Splitter, SummedNode, SummedTree
from cobblers.distributed.boosting.messages import (
    ROOT_ONLY,
    HistogramRequest,
    Reply,
    RoundUpdate,
    SumScale,
)
from cobblers.distributed.boosting.newton_splits import NewtonSplitter
from cobblers.distributed.boosting.shard import FitConfig
from cobblers.distributed.boosting.splits import ImpuritySplitter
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
    def __init__(
        self,
        summary: DatasetSummary,
        bins: Bins,
        open_pool: Callable[[FitConfig], ActorPool],
        max_rounds: int,
        holds_out: bool,
    ) -> None:
        self._holds_out, self.baseline_errors = holds_out, (math.nan, math.nan)
        self._summary, self._bins, self._open_pool = summary, bins, open_pool
        self._rounds_left, self._alpha_sum, self._held_error = max_rounds, 0.0, math.nan
        self._next_root: Reply | None = None  # comes with the reply that ends a round
        self._root_sizes: Floats | None = None  # row counts, which never change with classes

    def prepare(self, method: PartitionedMethod, template: Any, earlier: Members | None) -> Members:
        task, schema, tree = method.member_task, self._summary.schema, as_native(template)
        check_kind(template, task)
        assert tree is not None  # check_boosting has refused other members
        settings = tree.resolve(self._summary.n_rows, schema, task)
        self._method, self._spec = method, TreeSpec(tree, settings)
        self._no_members = NativeMembers(schema, task, Trees.join([], sum(task.widths)))
        return self._no_members

    def start(self, earlier: Rounds) -> None:
        method, bins, settings, summary = (
            self._method,
            self._bins,
            self._spec.settings,
            self._summary,
        )
        splitter: Splitter
        if isinstance(method, Newton) and method.histograms:
            splitter = NewtonSplitter(bins, settings, method, summary.n_rows, summary.mean_weight)
            unit = splitter.sample_weight_unit
        else:
            splitter, unit = ImpuritySplitter(bins, settings, method), 0.0
        self._grower = HistogramGrower(settings, splitter)
        self._scales, self._log_losses = [SumScale()] * method.per_round, np.zeros(method.per_round)
        is_stump = settings.max_depth == 1
        config = FitConfig(method, bins.layout.first_bins, is_stump, summary.mean_weight, unit)
        self._pool = self._open_pool(config)
        self._next_root = reply = self._pool.ask(self._root(0))
        if self._holds_out and not reply.metrics["held_weight"].any():
            raise ValueError("Early stopping cannot spare a validation row in any partition.")
        self.baseline_errors = _error(reply, ""), _error(reply, "held_")

    def fit_rounds(
        self, seeds: Iterator[int], limit: int, target_error: float
    ) -> tuple[Rounds, StopReason | None]:
        method, seed = self._method, next(seeds)
        trees = [
            self._grow(column, derive_seed(seed, column)) for column in range(method.per_round)
        ]
        fits = [tree.fit for tree in trees]
        if all(fit.reason == "no_better_than_chance" for fit in fits):
            return Rounds.none(self._no_members, method.per_round), "no_better_than_chance"
        routes, alphas = [tree.routes for tree in trees], [fit.alpha for fit in fits]
        reply = self._add_round(RoundUpdate(routes, [fit.values for fit in fits], np.array(alphas)))
        error, self._held_error = _error(reply, ""), _error(reply, "held_")
        self._alpha_sum += sum(alphas)
        self._log_losses += [fit.log_shrink for fit in fits]
        bound, reason = method.end_round(fits, self._log_losses, error)
        if reply.metrics["left_out_weight"].any():  # see `Newton.tracks_out_of_bag`
            bound = _error(reply, "left_out_")
        members = list(map(self._as_member, trees))
        return Rounds.one(members, [fit.error for fit in fits], alphas, error, bound), reason

    def validation_errors(self, latest: Rounds) -> Iterator[float]:
        if latest.n_rounds:  # the shards reported the error when they added this round
            yield self._held_error

    def _add_round(self, update: RoundUpdate) -> Reply:
        self._rounds_left -= 1
        self._next_root = self._pool.ask(self._root(0) if self._rounds_left else None, update)
        return self._next_root

    def _grow(self, column: int, seed: int) -> SummedTree:
        cells, metrics, scale = self._count_root(column)

        def count(routes: Routes, nodes: list[int]) -> Floats:
            return self._pool.ask(HistogramRequest(column, scale, routes, nodes, True)).cells

        root = SummedNode(cells[:, : self._bins.layout.first_bins[1]].sum(axis=1).ravel(), 0)
        splitter = self._grower.splitter
        splitter.start(root, metrics, scale, seed)
        return splitter.finish(root, self._grower.grow(root, cells, count), self._alpha_sum)

    def _as_member(self, tree: SummedTree) -> NativeMembers:
        trees = Trees.single(tree.nodes, tree.levels, tree.fit.values, tree.fit.variances)
        return replace(self._no_members, trees=trees, specs=(self._spec,))

    def _root(self, column: int) -> HistogramRequest:
        return HistogramRequest(
            column, self._scales[column], ROOT_ONLY, [0], self._root_sizes is None
        )

    def _count_root(self, column: int) -> tuple[Floats, np.ndarray, SumScale]:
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
            return np.concatenate([cells, self._root_sizes]), reply.metrics, scale
        self._root_sizes = cells[-1:] if self._method.n_counted_classes else None
        return cells, reply.metrics, scale


def _error(reply: Reply, prefix: str) -> float:
    """The ensemble's error on the rows whose METRICS have this prefix; NaN if there are none."""
    return _mean(reply.metrics[prefix + "error"], reply.metrics[prefix + "weight"])


def _mean(values: Floats, weights: Floats) -> float:
    """A weighted mean that is the same for any order of the blocks."""
    total = math.fsum(weights)
    return math.fsum(values * (weights / total)) if total else math.nan
