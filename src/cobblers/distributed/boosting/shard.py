"""The actor that holds a worker's rows while boosting."""

import math
from dataclasses import dataclass
from functools import partial
from time import thread_time

import numpy as np

from cobblers.base.seeds import derive_seed
from cobblers.base.threads import map_threads
from cobblers.boosting.newton import Newton, NewtonState
from cobblers.boosting.partitioned import PartitionedMethod
from cobblers.distributed.boosting.blocks import Block, CodedRows
from cobblers.distributed.boosting.messages import (
    METRICS,
    HistogramRequest,
    Reply,
    Request,
    RoundUpdate,
)
from cobblers.kernels.layout import Floats, Longs
from cobblers.kernels.remote.shard_counts import Chunk, Targets, count_nodes, descend
from cobblers.members.protocol import Response


@dataclass(frozen=True, eq=False)
class FitConfig:
    """What stays the same throughout a fit."""

    method: PartitionedMethod
    first_bins: Longs
    is_stump: bool
    mean_weight: float  # of a row of the whole table
    sample_weight_unit: float  # 0 unless splits go by sample weights, which then get a plane

    @property
    def n_planes(self) -> int:
        """A histogram's planes hold two sums each. One more, not included here, counts rows."""
        return (self.method.n_counted_classes + 1) // 2 or 1 + (self.sample_weight_unit > 0)


class ScoredRows:
    """Some rows' boosting state, kept by the same code as in a local fit."""

    def __init__(self, method: PartitionedMethod, coded: CodedRows) -> None:
        rows = coded.rows()
        self.codes, self.sample_weights, self.state = coded.codes, rows.weights, method.start(rows)
        self.weight, self.left_out_weight, self.left_out_error = float(rows.weights.sum()), 0.0, 0.0
        self.error = self.state.baseline_loss if isinstance(self.state, NewtonState) else math.nan

    def add_round(self, latest: RoundUpdate) -> None:
        responses = []
        for routes, table in zip(latest.routes, latest.tables, strict=True):
            nodes = np.zeros(self.codes.shape[1], np.int32)
            descend(self.codes, routes, nodes)
            # A table with a row for each node spares looking up each row's leaf.
            responses.append(Response(table[np.maximum(~routes.child, 0)], nodes))
        self.error = self.state.add_round(responses, latest.alphas)

    def score_apart(self, drawn: Floats) -> None:
        """Keep the error of the drawn rows, and separately that of the others."""
        assert isinstance(self.state, NewtonState)
        self.error, left_out_error = self.state.end_round(drawn)
        self.weight = float(self.sample_weights[drawn > 0].sum())
        self.left_out_weight = float(self.sample_weights[drawn == 0].sum())
        self.left_out_error = left_out_error if self.left_out_weight else 0.0


class BoostedBlock:
    def __init__(self, config: FitConfig, block: Block) -> None:
        self._config, self._seed, self._n_rounds = config, block.seed, 0
        self._train = ScoredRows(config.method, block.train)
        self._held = block.held and ScoredRows(config.method, block.held)
        self._member: _GrowingMember | None = None
        self._held_error = self._held.error if self._held else 0.0

    def add_round(self, latest: RoundUpdate) -> None:
        self._train.add_round(latest)
        method = self._config.method
        tracks_out_of_bag = isinstance(method, Newton) and method.tracks_out_of_bag
        if tracks_out_of_bag and (drawn := self._draw_rows()) is not None:
            self._train.score_apart(drawn)
        self._n_rounds, self._member = self._n_rounds + 1, None
        if self._held:
            self._held.add_round(latest)
            self._held_error = self._held.state.smooth_error()

    def replay(self, past: list[RoundUpdate]) -> None:
        for latest in past:
            self.add_round(latest)

    def count(
        self, count: HistogramRequest | None, chunk: Chunk, cells: Floats
    ) -> tuple[float, ...]:
        """Add to the cells, and return the METRICS."""
        train, held_weight = self._train, self._held.weight if self._held else 0.0
        errors = (
            train.weight,
            train.error,
            train.left_out_weight,
            train.left_out_error,
            held_weight,
            self._held_error,
        )
        if count is None:
            return (*errors, *[0.0] * 6)
        member = self._member
        if member is None or member.column != count.column:
            member = self._start_member(count.column)
        self._member = None if self._config.is_stump else member
        if len(count.routes.child) > 1:
            descend(train.codes, count.routes, member.nodes)
        slots = np.full(len(count.routes.child), -1, np.int32)
        slots[count.nodes] = range(len(count.nodes))
        # If the scale does not suit the weights, the driver will ask again.
        unit = math.exp(min(member.log_factor + count.scale.log_weight_unit, 700))
        add = partial(count_nodes, train.codes, self._config.first_bins)
        nodes, scale = member.nodes, count.scale
        add(member.targets, unit, scale.value_unit, nodes, slots, count.sizes, chunk, cells)
        if unit := self._config.sample_weight_unit:
            # The second plane starts with what would be the weight of a third class.
            weights = train.sample_weights * (member.targets.weights > 0)
            targets = Targets(weights, np.full(len(nodes), 2, np.int32), np.empty(0))
            add(targets, unit, 1.0, nodes, slots, False, chunk, cells)
        return (*errors, *member.metrics)

    def _draw_rows(self) -> Floats | None:
        n_rows, seed = len(self._train.sample_weights), derive_seed(self._seed, self._n_rounds)
        return self._config.method.draw_rows(n_rows, seed)

    def _start_member(self, column: int) -> "_GrowingMember":
        targets, log_factor = self._train.state.member_targets(column)
        # These sums are over all rows, so they also bound those of any subsample.
        weight = targets.weights.sum()
        square = (targets.weights * targets.values**2).sum() if len(targets.values) else 0.0
        metrics = (
            log_factor + math.log(weight),
            square / weight,
            *self._measure(targets, log_factor),
        )
        if (drawn := self._draw_rows()) is not None:
            targets = targets._replace(weights=targets.weights * drawn)
        nodes = np.zeros(len(targets.weights), np.int32)
        return _GrowingMember(column, targets, log_factor, metrics, nodes)

    def _measure(self, targets: Targets, log_factor: float) -> tuple[float, ...]:
        """The last four METRICS."""
        config = self._config
        if not config.method.learner_options.histograms:
            return 0.0, 0.0, 0.0, 0.0
        hessians = targets.weights * math.exp(log_factor - math.log(config.mean_weight))
        sizes = np.abs(hessians * targets.values)
        if config.sample_weight_unit:
            hessians = self._train.sample_weights / config.mean_weight
        absolute = sizes.sum()
        norm = absolute and absolute * math.sqrt(np.square(sizes / absolute).sum())
        return absolute, norm, hessians.sum(), hessians.max()


@dataclass(frozen=True, eq=False)
class _GrowingMember:
    column: int
    targets: Targets
    log_factor: float
    metrics: tuple[float, ...]  # the METRICS from `log_weight` on
    nodes: np.ndarray  # the node that each row has reached


class Shard:
    def __init__(
        self, config: FitConfig, past: list[RoundUpdate], n_threads: int, *blocks: Block
    ) -> None:
        self._config, self._n_rounds = config, len(past)
        boosted = [BoostedBlock(config, block) for block in blocks]
        self._blocks_by_thread = [
            boosted[first::n_threads] for first in range(min(n_threads, len(blocks)))
        ]
        map_threads(lambda block: block.replay(past), boosted, n_threads)

    def answer(self, request: Request) -> Reply:
        latest = request.last_round if request.n_rounds > self._n_rounds else None
        self._n_rounds = request.n_rounds
        replies = map_threads(
            lambda blocks: self._work(blocks, latest, request.count),
            self._blocks_by_thread,
            len(self._blocks_by_thread),
        )
        return Reply.total(replies)

    def _work(
        self, blocks: list[BoostedBlock], latest: RoundUpdate | None, count: HistogramRequest | None
    ) -> Reply:
        start, config = thread_time(), self._config
        n_bins, spare = config.first_bins[-1], config.first_bins[-1] - config.first_bins[-2]
        shape = (len(count.nodes), config.n_planes + count.sizes) if count else (0, 0)
        cells = np.zeros((*shape, n_bins + spare, 2))
        chunk, metrics = Chunk.empty(), []
        for block in blocks:
            if latest:
                block.add_round(latest)
            metrics.append(block.count(count, chunk, cells))
        return Reply(np.array(metrics, METRICS), cells[:, :, :n_bins].copy(), thread_time() - start)
