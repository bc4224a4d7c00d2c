"""What each of some members answered on labelled rows, whether from an ensemble or a table."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats
from cobblers.members.protocol import Response


@dataclass(frozen=True, eq=False)
class Answers:
    """Members are asked one at a time, since all their answers at once may not fit in memory."""

    names: list[str]
    task: Task
    y: NDArray[Any]  # [row]: class numbers or values
    respond: Callable[[int], Response]
    weights: Floats | None = None  # [member]: its weight in the ensemble, if not equal
    unseen: Callable[[int], NDArray[np.bool_]] | None = None  # the rows that count, if not all

    def __len__(self) -> int:
        return len(self.names)

    def errors(self, member: int) -> NDArray[Any]:
        """By row: whether the class is wrong, or the residual."""
        table, leaf_index = self.respond(member)
        if not self.task.classes:
            return np.asarray(table[:, 0].take(leaf_index) - self.y)
        # With two classes, a comparison is ten times faster than argmax.
        choices = table[:, 1] > table[:, 0] if table.shape[1] == 2 else table.argmax(axis=1)
        return np.asarray(choices.take(leaf_index) != self.y)

    def stacked(self) -> Floats:
        """[row, member, class or output]."""
        return np.stack([self.respond(member).by_row for member in range(len(self))], axis=1)

    def row_weights(self, member: int) -> Floats:
        """By row: the member's weight in the ensemble's mean."""
        weight = 1.0 if self.weights is None else self.weights[member]
        return np.asarray(weight * (self.unseen(member) if self.unseen else np.ones(len(self.y))))

    def running_means(self) -> Iterator[Floats]:
        """The mean answer of the first member, the first two, and so on; NaN where none counts."""
        sums, totals = np.zeros((len(self.y), self.task.widths[0])), np.zeros((len(self.y), 1))
        for member in range(len(self)):
            weights = self.row_weights(member)[:, None]
            sums += weights * self.respond(member).by_row
            totals += weights
            yield sums / np.where(totals > 0, totals, np.nan)

    def mean(self) -> Floats:
        return deque(self.running_means(), maxlen=1)[0]
