"""A fitted bagging ensemble: its members, and the seeds of their bags."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from cobblers.bagging.bags import BagPlan, Sampling, checksum
from cobblers.bagging.quantiles import QuantilePredictor, estimated_targets
from cobblers.base.caches import FieldsOnly
from cobblers.base.seeds import derive_seed
from cobblers.base.threads import map_threads, slices
from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats
from cobblers.members.native import NativeMembers
from cobblers.members.protocol import Members, Response, as_votes
from cobblers.trees.predictor import Predictor
from cobblers.trees.tree_sum import TreeSum


@dataclass(frozen=True, eq=False)
class BaggedModel(FieldsOnly):
    members: Members
    task: Task
    hard: bool  # count votes, instead of averaging probabilities
    seed: int
    bags: tuple[tuple[Sampling, int], ...]  # each member's way of drawing rows, and its seed
    leaf_targets: tuple[Floats | None, ...] = ()  # by tree, if any kept them: [leaf, output]

    is_sequential: ClassVar = False

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        members = parts[0].members.followed_by([part.members for part in parts[1:]])
        bags = tuple(bag for part in parts for bag in part.bags)
        kept = tuple(targets for part in parts for targets in part._targets_by_member())
        kept = kept if any(part.leaf_targets for part in parts) else ()
        return replace(parts[0], members=members, bags=bags, leaf_targets=kept)

    def followed_by(
        self, members: Members, plan: BagPlan, numbers: range, kept: tuple[Floats, ...]
    ) -> Self:
        bags = tuple((plan.sampling, seed) for seed in plan.seeds(numbers))
        return self.join([self, replace(self, members=members, bags=bags, leaf_targets=kept)])

    def take(self, indices: Sequence[int]) -> Self:
        bags = tuple(self.bags[index] for index in indices)
        # Under the old seed, a warm start would grow some of the chosen members again.
        is_prefix = list(indices) == list(range(len(indices)))
        seed = self.seed if is_prefix else derive_seed(self.seed, str(list(indices)))
        kept = tuple(self.leaf_targets[index] for index in indices if self.leaf_targets)
        members = self.members.take(indices)
        return replace(self, members=members, bags=bags, seed=seed, leaf_targets=kept)

    def votes(self, table: Floats) -> Floats:
        """What each row of a member's table adds to the sum."""
        return as_votes(table, self.task) if self.hard else table

    def respond(self, index: int, data: Any) -> Response:
        table, leaf_index = self.members.respond(index, data)
        return Response(self.votes(table), leaf_index)

    def responses(self, data: Any) -> Iterator[Response]:
        for table, leaf_index in self.members.responses(data):
            yield Response(self.votes(table), leaf_index)

    def member_names(self) -> list[str]:
        return [f"member {index}" for index in range(len(self.members))]

    def read(self, X: Any, owner: str) -> Any:
        return self.members.read(X, owner)

    def tree_sum(self) -> TreeSum | None:
        if not isinstance(self.members, NativeMembers):
            return None
        trees = self.members.trees
        return TreeSum.mean(self.members.schema, self.task, trees, self.votes(trees.values))

    @cached_property
    def predictor(self) -> Predictor | None:
        summed = self.tree_sum()
        return None if summed is None else summed.predictor()

    @cached_property
    def quantile_predictor(self) -> QuantilePredictor:
        members, targets = self.members, []
        assert isinstance(members, NativeMembers)
        for index, kept in enumerate(self._targets_by_member()):
            tree, criterion = (
                members.trees.part(index, index + 1),
                members.specs[index].settings.criterion,
            )
            y_range = self.bags[index][0].y_range
            targets.append(
                estimated_targets(tree, criterion, index, y_range) if kept is None else kept
            )
        return QuantilePredictor(members, targets)

    def _targets_by_member(self) -> tuple[Floats | None, ...]:
        return self.leaf_targets or (None,) * len(self.bags)

    def predict_table(self, data: Any, n_threads: int) -> Floats:
        if self.predictor:
            return self.predictor.table(data, n_threads)
        sums: Any = 0.0
        if n_threads == 1:  # members that answer in one pass can share their work
            return np.asarray(sum(each.by_row for each in self.responses(data)) / len(self.members))
        for part in slices(len(self.members), 2 * n_threads):
            indices = range(len(self.members))[part]
            sums = sum(
                map_threads(lambda i: self.respond(i, data).by_row, indices, n_threads), sums
            )
        return np.asarray(sums / len(self.members))

    def staged_means(self, data: Any) -> Iterator[Floats]:
        sums: Any = 0.0
        for count, response in enumerate(self.responses(data), 1):
            sums += response.by_row
            yield sums / count

    def check_training_rows(self, y: NDArray[Any]) -> None:
        """Refuse anything but the coded targets, [output, row], that every member was fitted on."""
        self.bags[0][0].check_count(y.shape[1])
        for sampling in {sampling for sampling, _ in self.bags}:
            sampling.check_known()
            if not sampling.leaves_rows_out:
                raise ValueError("No row was left out of any bag; fit with bootstrap=True.")
            fitted_y = y[:, sampling.given_positions(np.arange(min(sampling.n_rows, y.shape[1])))]
            if sampling.y_checksum not in (None, checksum(fitted_y)):
                raise ValueError(
                    "Out-of-bag results need the rows that the members were fitted on, in the "
                    "same order, but y differs."
                )

    def left_out(self, index: int, n_given: int) -> NDArray[np.intp]:
        """The rows, among those that had weight, that a member never saw."""
        sampling, seed = self.bags[index]
        sampling.check_count(n_given)
        return sampling.left_out(seed)

    def hide_single_row_levels(self, data: Any) -> Any:
        """The training rows, with each level that only one row or group has set to missing.

        Trees share one list of levels and may split on a level's position in it. A new row with
        an unknown level reads as missing, so an out-of-bag row must too, or its score is biased.
        `data` holds either all the rows or just those with weight.
        """
        if not isinstance(self.members, NativeMembers):
            return data
        sampling, hidden = self.bags[-1][0], data
        rows = np.arange(sampling.n_rows)
        if data.shape[0] != sampling.n_rows:
            sampling.check_count(data.shape[0])
            rows = sampling.given_positions(rows)
        for column in np.flatnonzero(self.members.schema.n_levels):
            if len(lone := sampling.lone_levels(data[rows, column])):
                hidden = data.copy("K") if hidden is data else hidden
                hidden[rows[lone], column] = np.nan
        return hidden
