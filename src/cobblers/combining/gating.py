"""Gating: models that give each member a weight that depends on the row."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.neighbors import NearestNeighbors

from cobblers.base.threads import slices
from cobblers.columns.schema import Matrix
from cobblers.columns.task import Task
from cobblers.combining.competence import LOCAL_METHODS, least
from cobblers.combining.standardiser import Standardiser
from cobblers.combining.training import Training
from cobblers.kernels.layout import Floats
from cobblers.members.responses import default_method, response_table

_CELLS_PER_BLOCK = 2**22
# Ctrl-C cannot interrupt a search for neighbours, so each is held to about this much work.
_STEPS_PER_SEARCH, _STEPS_PER_PAIR = 2**32, 24


@dataclass(frozen=True, eq=False)
class Neighbourhood:
    """Trust the members that did well on the nearest training rows."""

    method: str
    n_neighbors: int
    standardiser: Standardiser
    points: Matrix
    losses: Floats  # [point, member]
    votes: Floats  # [point]: its sample weight

    @classmethod
    def learn(cls, method: str, n_neighbors: int, training: Training, losses: Floats) -> Self:
        rows = training.rows
        standardiser = Standardiser().fit(rows.X)
        points = standardiser.transform(rows.X)
        return cls(method, min(n_neighbors, len(rows)), standardiser, points, losses, rows.weights)

    def weights(self, X: Any) -> Floats:
        # A search without an index costs nothing to set up, and leaves only arrays to keep.
        search = NearestNeighbors(n_neighbors=self.n_neighbors, algorithm="brute").fit(self.points)
        rows, weigh = self.standardiser.transform(X), LOCAL_METHODS[self.method]
        size = min(
            _CELLS_PER_BLOCK // (self.n_neighbors * self.losses.shape[1]),
            _STEPS_PER_SEARCH // (self.points.size + _STEPS_PER_PAIR * len(self.votes)),
        )
        found = (
            search.kneighbors(rows[part], return_distance=False)
            for part in slices(rows.shape[0], size)
        )
        return np.vstack([weigh(self.losses[near], self.votes[near]) for near in found])


@dataclass(frozen=True, eq=False)
class Gate:
    """Trust each member as far as a classifier expects it to be the best one."""

    classifier: Any
    n_members: int

    @classmethod
    def learn(cls, template: Any, training: Training, losses: Floats) -> Self:
        # Ties are broken at random, or the first member would win every row that all get right.
        best = (least(losses) * (1 + np.random.default_rng(0).random(losses.shape))).argmax(axis=1)
        # A row's weight is how much the best member's loss is below the members' mean.
        gains = np.nanmean(losses - np.nanmin(losses, axis=1, keepdims=True), axis=1)
        weights = training.rows.weights * (gains if gains.any() else 1)
        rows = replace(training.rows, y=best[None], weights=weights / weights[weights > 0].mean())
        choices = Training(_choice_among(losses.shape[1]), rows, training.groups).take(weights > 0)
        return cls(choices.fit(template, is_fold=True), losses.shape[1])

    def weights(self, X: Any) -> Floats:
        task = _choice_among(self.n_members)
        return response_table(self.classifier, default_method(self.classifier, task), X, task)


def _choice_among(n_members: int) -> Task:
    return Task([np.arange(n_members)])
