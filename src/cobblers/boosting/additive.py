"""Models whose score is a baseline plus each member's vote."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cobblers.boosting.protocol import Rounds
from cobblers.columns.rows import count_rows
from cobblers.kernels.layout import Floats, Longs
from cobblers.members.protocol import Response
from cobblers.trees.packed import Trees


@dataclass(frozen=True, eq=False)
class Additive(ABC):
    """With two classes the score is one column. With a member per class, each has its own."""

    baseline: Floats  # [column]

    @abstractmethod
    def votes(self, table: Floats, alphas: Floats) -> Floats:
        """What each row of a member's table adds to the score, given an alpha for each."""

    def add_round(self, scores: Floats, responses: Sequence[Response], alphas: Floats) -> None:
        for column, (table, leaf_index) in enumerate(responses):
            votes = self.votes(table, np.full(len(table), alphas[column]))
            scores[:, column : column + votes.shape[1]] += votes.take(leaf_index, axis=0)

    def leaf_votes(self, rounds: Rounds, trees: Trees) -> tuple[Floats, Longs]:
        """The trees' value table as votes, and the first column of the score that each adds to."""
        alphas = np.repeat(rounds.alphas.ravel(), np.diff(trees.starts["value"]))
        return self.votes(trees.values, alphas), np.arange(len(trees)) % rounds.alphas.shape[1]

    def scores(self, rounds: Rounds, data: Any, n_threads: int) -> Floats:
        scores = np.tile(self.baseline, (count_rows(data), 1))
        for responses, alphas in rounds.responses(data):
            self.add_round(scores, responses, alphas)
        return scores

    def staged_scores(self, rounds: Rounds, data: Any) -> Iterator[Floats]:
        scores = np.tile(self.baseline, (count_rows(data), 1))
        if rounds.n_rounds == 0:
            yield scores
        for responses, alphas in rounds.responses(data):
            self.add_round(scores, responses, alphas)
            yield scores.copy()
