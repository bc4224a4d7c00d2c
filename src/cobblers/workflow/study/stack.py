"""A stacking layer on the out-of-fold predictions that the search has made already."""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf
from typing import Any, Self

from sklearn.base import clone

from cobblers.base.progress import DeadlineError, deadline
from cobblers.combining.named_ensemble import FittedMembers
from cobblers.combining.rules import clipped
from cobblers.combining.stacking import StackingClassifier, StackingRegressor, stack_out_of_fold
from cobblers.combining.training import Training
from cobblers.kernels.layout import Floats
from cobblers.metrics.stand_ins import Predictions
from cobblers.selection.comparison import Comparison
from cobblers.workflow.study.final_model import clip
from cobblers.workflow.study.search import Search


@dataclass(frozen=True, eq=False)
class StackingLayer:
    tables: dict[str, Floats]  # the members' out-of-fold predictions
    predictions: list[Predictions]  # its own, for each scored split
    minimum: float | None

    @classmethod
    def of(
        cls,
        search: Search,
        comparison: Comparison,
        minimum: float | None,
        end: float,
        *,
        is_asked_for: bool,
    ) -> Self | None:
        """Unless it is asked for, it takes the combination's members, and gives up at `end`."""
        names = [name for name, weight in comparison.weights.items() if weight or is_asked_for]
        if len(names) < 2 and not is_asked_for:
            return None
        tables = {name: search.out_of_fold(search.trials[name]) for name in names}
        try:
            with deadline(inf if is_asked_for else end):
                by_split = stack_out_of_fold(
                    list(tables.values()), search.training, search.scored_splits
                )
        except DeadlineError:
            return None
        limited = by_split if minimum is None else [clipped(table, minimum) for table in by_split]
        return cls(tables, list(map(Predictions, limited)), minimum)

    def adopt(self, models: Mapping[str, Any], training: Training) -> Any:
        kind = StackingClassifier if training.task.classes else StackingRegressor
        stack = kind([(name, clone(model)) for name, model in models.items()])
        fitted = FittedMembers(list(models.values()), [self.tables[name] for name in models])
        return clip(stack.adopt(training, fitted), self.minimum)
