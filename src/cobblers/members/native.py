"""Fitted members that are our trees, packed into one set of arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, pairwise, repeat
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from cobblers.base.caches import FieldsOnly
from cobblers.columns.header import Header
from cobblers.columns.schema import Matrix, Schema
from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats, Ints
from cobblers.members.protocol import Response, joined_features
from cobblers.trees.fitted import FittedTree
from cobblers.trees.packed import Trees
from cobblers.trees.settings import TreeSettings
from cobblers.trees.statistics import importances, with_record

if TYPE_CHECKING:
    from cobblers.trees.base import TreeEstimator


class TreeSpec(NamedTuple):
    """How a member was configured: the unfitted tree, and its parameters resolved for X."""

    template: "TreeEstimator"
    settings: TreeSettings


@dataclass(frozen=True, eq=False)
class NativeMembers(FieldsOnly):
    schema: Schema
    task: Task
    trees: Trees  # on the features of the whole table
    specs: tuple[TreeSpec, ...] = ()  # by member, since a warm start may change the parameters
    features: tuple[Ints | None, ...] = ()

    @property
    def header(self) -> Header:
        return self.schema.header

    @cached_property
    def estimators(self) -> list[Any]:
        """They are made on demand, because an object per tree can cost more than growing it."""
        estimators = []
        for tree, (template, settings), columns in zip(
            self.trees.each(), self.specs, self.features or repeat(None), strict=False
        ):
            schema = self.schema if columns is None else self.schema.select(columns.tolist())
            fitted = FittedTree(
                tree if columns is None else tree.on_features(columns), schema, self.task, settings
            )
            estimators.append(type(template)(**vars(template)).adopt(fitted))
        return estimators

    def __len__(self) -> int:
        return len(self.trees)

    def take(self, indices: Sequence[int]) -> Self:
        if isinstance(indices, range) and indices.step == 1:
            trees = self.trees.part(indices.start, indices.stop)
        else:
            trees = Trees.join([self.trees.part(i, i + 1) for i in indices], sum(self.task.widths))
        features = tuple(self.features[index] for index in indices if self.features)
        return replace(
            self,
            trees=trees,
            specs=tuple(self.specs[index] for index in indices),
            features=features,
        )

    def followed_by(self, others: Sequence[Self]) -> Self:
        parts = [members for members in (self, *others) if len(members)]
        specs = tuple(spec for part in parts for spec in part.specs)
        joined = [part.trees for part in parts]
        if len({trees.recorded is None for trees in joined}) > 1:  # all have a record, or none
            each = zip((tree for trees in joined for tree in trees.each()), specs, strict=True)
            joined = [
                with_record(tree, spec.settings.criterion, self.task.n_outputs)
                for tree, spec in each
            ]
        trees = Trees.join(joined, sum(self.task.widths))
        return replace(self, trees=trees, specs=specs, features=joined_features(parts))

    def read(self, X: Any, owner: str) -> Matrix:
        return self.schema.encode(X, owner)

    def respond(self, index: int, data: Matrix) -> Response:
        tree = self.trees.part(index, index + 1)
        return Response(tree.values, tree.value_rows(data))

    def responses(self, data: Matrix) -> Iterator[Response]:
        ends = pairwise(self.trees.starts["value"].tolist())
        for (first, last), rows in zip(ends, self.trees.each_leaves(data, True), strict=True):
            yield Response(self.trees.values[first:last], rows)

    def importances(self) -> Floats:
        table, first = np.empty((len(self), self.header.n_features or 0)), 0
        for criterion, alike in groupby(spec.settings.criterion for spec in self.specs):
            last = first + len(list(alike))
            table[first:last] = importances(self.trees.part(first, last), criterion, table.shape[1])
            first = last
        return table
