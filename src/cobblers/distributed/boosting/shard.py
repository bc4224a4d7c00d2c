"""The actor that holds a worker's rows while boosting."""

import math
from dataclasses import dataclass
from time import thread_time

import numpy as np

from cobblers.base.seeds import derive_seed
from cobblers.base.threads import map_threads
from cobblers.boosting.exponential import Exponential, OneAgainstRest, Reweighting
from cobblers.boosting.newton import Newton, NewtonState
from cobblers.distributed.boosting.blocks import Block, CodedRows
from cobblers.distributed.boosting.messages import FIGURES, Count, Reply, Request, Round
from cobblers.kernels.boost.adaboost import fill_log_weights
from cobblers.kernels.layout import Floats, Longs
from cobblers.kernels.remote.shard_counts import Chunk, Targets, count_nodes, descend
from cobblers.members.protocol import Response

_NO_LABELS, _NO_VALUES = np.empty(0, np.int32), np.empty(0)


@dataclass(frozen=True, eq=False)
class Brief:
    """What stays the same throughout a fit."""

    method: Exponential | Newton
    first_bins: Longs
    is_stump: bool

    @property
    def n_classes(self) -> int:
        """That a member tells apart; 0 if it is fitted to values."""
        method = self.method
        if isinstance(method, Newton):
            return 0
        return 2 if method.per_round > 1 else method.task.widths[0]

    @property
    def n_planes(self) -> int:
        """Without the one that counts rows."""
        return (self.n_classes + 1) // 2 or 1


class Scores:
    """Some rows' standing, kept by the same code as in a local fit."""

    def __init__(self, method: Exponential | Newton, coded: CodedRows) -> None:
        rows = coded.rows()
        self.codes, self.standing = coded.codes, method.start(rows)
        self.weight, self.heaviest = float(rows.weights.sum()), float(coded.weights.max())
        self.error = math.nan

    def add_round(self, latest: Round) -> None:
        responses = []
        for routes, table in zip(latest.routes, latest.tables, strict=True):
            nodes = np.zeros(self.codes.shape[1], np.int32)
            descend(self.codes, routes, nodes)
            # By node, which spares looking up each row's leaf.
            responses.append(Response(table[np.maximum(~routes.child, 0)], nodes))
        self.error = self.standing.add_round(responses, latest.alphas)

    def targets(self, column: int) -> tuple[Targets, float]:
        """The next member's, and the log of the factor that their weights lack."""
        standing, n_rows = self.standing, self.codes.shape[1]
        if isinstance(standing, NewtonState):
            steps, weights = standing.newton_step(column)
            return Targets(weights, _NO_LABELS, steps), math.log(self.weight / n_rows)
        part = standing.parts[column] if isinstance(standing, OneAgainstRest) else standing
        assert isinstance(part, Reweighting)
        weights = np.empty(n_rows)
        highest = fill_log_weights(part.tally, part.method.scale, weights)
        targets = Targets(np.exp(weights, out=weights), part.tally.labels, _NO_VALUES)
        return targets, highest + math.log(self.heaviest)


class BoostedBlock:
    def __init__(self, brief: Brief, block: Block) -> None:
        self._brief, self._seed, self._n_rounds = brief, block.seed, 0
        self._train = Scores(brief.method, block.train)
        self._held = block.held and Scores(brief.method, block.held)
        self._member: _Member | None = None
        self._held_error = 0.0

    def add_round(self, latest: Round) -> None:
        self._n_rounds, self._member = self._n_rounds + 1, None
        self._train.add_round(latest)
        if self._held:
            self._held.add_round(latest)
            self._held_error = self._held.standing.smooth_error()

    def replay(self, past: list[Round]) -> None:
        for latest in past:
            self.add_round(latest)

    def count(self, count: Count | None, chunk: Chunk, cells: Floats) -> tuple[float, ...]:
        """Add to the cells, and return the FIGURES."""
        train, held_weight = self._train, self._held.weight if self._held else 0.0
        standing = (train.weight, train.error, held_weight, self._held_error)
        if count is None:
            return (*standing, 0.0, 0.0)
        member = self._member
        if member is None or member.column != count.column:
            member = self._start_member(count.column)
        self._member = None if self._brief.is_stump else member
        if len(count.routes.child) > 1:
            descend(train.codes, count.routes, member.nodes)
        slots = np.full(len(count.routes.child), -1, np.int32)
        slots[count.nodes] = range(len(count.nodes))
        # On a grid that does not suit the weights, the driver will ask again.
        unit = math.exp(min(member.log_factor + count.grid.log_weight_unit, 700))
        count_nodes(
            train.codes,
            self._brief.first_bins,
            member.targets,
            unit,
            count.grid.value_unit,
            member.nodes,
            slots,
            count.sizes,
            chunk,
            cells,
        )
        return (*standing, member.log_weight, member.mean_square)

    def _start_member(self, column: int) -> "_Member":
        targets, log_factor = self._train.targets(column)
        method, n_rows = self._brief.method, len(targets.weights)
        # Measured on all rows, which bounds any subsample of them.
        weight = targets.weights.sum()
        square = (targets.weights * targets.values**2).sum() if len(targets.values) else 0.0
        if isinstance(method, Newton) and method.subsample < 1:
            drawn = method.draw_rows(n_rows, derive_seed(self._seed, self._n_rounds))
            targets = targets._replace(weights=targets.weights * drawn)
        nodes = np.zeros(n_rows, np.int32)
        return _Member(
            column, targets, log_factor, log_factor + math.log(weight), square / weight, nodes
        )


@dataclass(frozen=True, eq=False)
class _Member:
    column: int
    targets: Targets
    log_factor: float
    log_weight: float
    mean_square: float
    nodes: np.ndarray  # where each row has got to


class Shard:
    def __init__(self, brief: Brief, past: list[Round], n_threads: int, *blocks: Block) -> None:
        self._brief, self._n_rounds = brief, len(past)
        boosted = [BoostedBlock(brief, block) for block in blocks]
        self._teams = [boosted[first::n_threads] for first in range(min(n_threads, len(blocks)))]
        map_threads(lambda own: own.replay(past), boosted, n_threads)

    def answer(self, request: Request) -> Reply:
        latest = request.last_round if request.n_rounds > self._n_rounds else None
        self._n_rounds = request.n_rounds
        replies = map_threads(
            lambda team: self._work(team, latest, request.count), self._teams, len(self._teams)
        )
        return Reply.total(replies)

    def _work(self, team: list[BoostedBlock], latest: Round | None, count: Count | None) -> Reply:
        start, brief = thread_time(), self._brief
        n_bins, spare = brief.first_bins[-1], brief.first_bins[-1] - brief.first_bins[-2]
        shape = (len(count.nodes), brief.n_planes + count.sizes) if count else (0, 0)
        cells = np.zeros((*shape, n_bins + spare, 2))
        chunk, figures = Chunk.empty(), []
        for block in team:
            if latest:
                block.add_round(latest)
            figures.append(block.count(count, chunk, cells))
        return Reply(np.array(figures, FIGURES), cells[:, :, :n_bins].copy(), thread_time() - start)
