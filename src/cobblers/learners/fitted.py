"""What a fitted learner holds. Nothing here needs scikit-learn."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from cobblers.base.logistic import softmax
from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats
from cobblers.learners.encoder import Encoder


class Function(Protocol):
    """A frozen dataclass of plain arrays that maps an encoder's inputs to scores."""

    def scores(self, inputs: Floats) -> Floats:
        """[row, score]: the value, or the log of each class's probability up to a constant.

        Two classes may have one column, the log odds of the second.
        """


@dataclass(frozen=True, eq=False)
class FittedLearner:
    encoder: Encoder
    task: Task
    function: Function

    def read(self, X: Any, owner: str) -> Floats:
        return self.encoder.read(X, owner)

    def predict_table(self, data: Floats, n_threads: int = 1) -> Floats:
        return self.table_of(self.function.scores(data))

    def table_of(self, scores: Floats) -> Floats:
        """The probabilities or values for these scores."""
        if not self.task.classes:
            return scores
        by_class = np.zeros((self.task.widths[0], len(scores)))  # NumPy is slow along short rows
        by_class[-scores.shape[1] :] = scores.T
        return np.ascontiguousarray(softmax(by_class.T))

    def tree_sum(self) -> None:
        return None
