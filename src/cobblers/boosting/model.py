"""A fitted boosting model."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cobblers.base.caches import FieldsOnly
from cobblers.boosting.additive import Additive
from cobblers.boosting.protocol import Method, Rounds
from cobblers.columns.task import Task
from cobblers.trees.predictor import Predictor


@dataclass(frozen=True, eq=False)
class BoostedModel(FieldsOnly):
    method: Method
    rounds: Rounds
    task: Task
    live: NDArray[np.intp]  # the classes that had any weight; the method knows no others
    seed: int
    most_rounds: int

    @cached_property
    def predictor(self) -> Predictor | None:
        return self.method.predictor(self.rounds) if isinstance(self.method, Additive) else None
