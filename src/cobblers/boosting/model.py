"""A fitted boosting model, and the way from its scores to classes and probabilities."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from cobblers.base.caches import FieldsOnly
from cobblers.boosting.additive import Additive
from cobblers.boosting.links import LogLink
from cobblers.boosting.protocol import BoostingMethod, Rounds
from cobblers.columns.task import Task
from cobblers.kernels.layout import NODE, Floats
from cobblers.members.native import NativeMembers
from cobblers.members.protocol import Members, Response
from cobblers.trees.packed import Trees
from cobblers.trees.predictor import Predictor
from cobblers.trees.tree_sum import TreeSum

_NEVER = -1e300  # the score of a class that had no weight; finite, because metrics refuse infinity


@dataclass(frozen=True, eq=False)
class BoostedModel(FieldsOnly):
    method: BoostingMethod
    rounds: Rounds
    task: Task
    live: NDArray[np.intp]  # the classes that had any weight; the method knows no others
    seed: int
    most_rounds: int

    is_sequential: ClassVar = True

    @property
    def members(self) -> Members:
        return self.rounds.members

    def read(self, X: Any, owner: str) -> Any:
        return self.members.read(X, owner)

    def tree_sum(self) -> TreeSum | None:
        method, members = self.method, self.members
        if not (isinstance(method, Additive) and isinstance(members, NativeMembers)):
            return None
        if len(members):
            trees = members.trees
            votes, columns = method.leaf_votes(self.rounds, trees)
        else:  # other libraries expect at least one tree
            votes, columns = np.zeros((1, len(method.baseline))), np.zeros(1, np.int64)
            trees = Trees.single(np.array([(~0, 1, 1.0)], NODE), np.empty(0, np.int32), votes)
        scored = self.live[1:] if len(self.live) == 2 else self.live
        return TreeSum(
            members.schema,
            self.task,
            trees,
            votes,
            columns,
            method.baseline,
            score_classes=self.task.classes[0][scored] if self.task.classes else None,
            is_reweighted=True,
            is_logarithm=isinstance(method.link, LogLink),
        )

    @cached_property
    def predictor(self) -> Predictor | None:
        summed = self.tree_sum()
        return None if summed is None else summed.folded().predictor()

    def scores(self, data: Any, n_threads: int) -> Floats:
        """[row, column]: the summed votes, or the predicted value."""
        if self.predictor:
            return self.predictor.table(data, n_threads)
        return self.method.scores(self.rounds, data, n_threads)

    def predict_table(self, data: Any, n_threads: int) -> Floats:
        return self.table_of(self.scores(data, n_threads))

    def predictions(self, scores: Floats) -> NDArray[Any]:
        if not self.task.classes:
            return self.method.link.inverse(scores)[:, 0]
        is_binary = len(self.live) == 2
        leaders = (scores[:, 0] > 0).astype(np.intp) if is_binary else scores.argmax(axis=1)
        labels: NDArray[Any] = self.task.classes[0][self.live][leaders]
        return labels

    def probabilities(self, scores: Floats) -> Floats:
        shares = np.ones_like(scores) if len(self.live) == 1 else self.method.link.inverse(scores)
        return self._widen(shares, 0.0)

    def decisions(self, scores: Floats) -> Floats:
        table = self._by_class(scores, _NEVER)
        return table[:, 1] - table[:, 0] if table.shape[1] == 2 else table

    def member_names(self) -> list[str]:
        """Diagnostics take a round for a member, although it may have a tree for each class."""
        return [f"round {index + 1}" for index in range(self.rounds.n_rounds)]

    def respond(self, index: int, data: Any) -> Response:
        """The model's answer if it had only this round, whose members may fit mere residuals."""
        alphas = self.rounds.alphas[index]
        members = range(index * len(alphas), (index + 1) * len(alphas))
        responses = [self.members.respond(member, data) for member in members]
        if not isinstance(self.method, Additive):
            return responses[0]
        n_rows = len(responses[0].leaf_index)
        scores = np.tile(self.method.baseline, (n_rows, 1))
        self.method.add_round(scores, responses, alphas)
        return Response(self.table_of(scores), np.arange(n_rows, dtype=np.int32))

    def vote_shares(self, data: Any, n_threads: int) -> Floats:
        """Scores by class, in units of the largest lead that one class could have over another."""
        method = self.method
        assert isinstance(method, Additive)

        def largest_lead(votes: Floats) -> float:
            # With two classes, the one column is one's score less the other's.
            return float(np.abs(votes).max() if len(method.baseline) == 1 else np.ptp(votes))

        total = largest_lead(method.baseline)
        for responses, alphas in self.rounds.responses(data):
            pairs = zip(responses, alphas, strict=True)
            votes = [method.votes(table, np.full(len(table), alpha)) for (table, _), alpha in pairs]
            total += largest_lead(np.concatenate(votes, axis=None))
        return self._by_class(self.scores(data, n_threads) / (total or 1), -np.inf)

    def table_of(self, scores: Floats) -> Floats:
        """The probabilities or values for these scores."""
        return self.probabilities(scores) if self.task.classes else self.method.link.inverse(scores)

    def _by_class(self, scores: Floats, fill: float) -> Floats:
        return self._widen(scores * [-0.5, 0.5] if len(self.live) == 2 else scores, fill)

    def _widen(self, table: Floats, fill: float) -> Floats:
        """Add the columns of the classes that had no weight."""
        if len(self.live) == self.task.widths[0]:
            return table
        wide = np.full((len(table), self.task.widths[0]), fill)
        wide[:, self.live] = table
        return wide
