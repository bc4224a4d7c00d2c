"""One candidate's fits on the folds, which also settle its size."""

from dataclasses import dataclass, field
from functools import partial
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from cobblers.combining.rules import clipped
from cobblers.kernels.layout import Floats
from cobblers.members.probabilities import as_probabilities, probability_method
from cobblers.members.responses import response_table
from cobblers.metrics.stand_ins import Predictions
from cobblers.workflow.candidates.candidate import Candidate
from cobblers.workflow.candidates.sizing import fit_until_best, with_size
from cobblers.workflow.candidates.table import Sizing
from cobblers.workflow.study.folds import Fold

_ROWS_FOR_THE_REPORT = 2000  # folds keep their models until they test this many rows in all


class FoldFit(NamedTuple):
    model: Any  # None once nothing needs it
    predictions: Predictions  # for the fold's test rows
    seconds: float


class StoppedFit(NamedTuple):
    """A booster that ran past its best round on a fold's test rows."""

    model: Any
    best_size: int
    seconds: float


@dataclass(eq=False)
class Trial:
    """Folds are numbered in the order in which they are fitted, and on through any repeats."""

    candidate: Candidate
    minimum: float | None  # at which its predictions are clipped
    keeps_models: bool
    shows_models: bool  # to a scorer of the user's
    size: int | None = None  # of a fold's model; for boosting it is known only after some folds
    fits: dict[int, FoldFit] = field(default_factory=dict)
    stopped: dict[int, StoppedFit] = field(default_factory=dict)
    failures: dict[int, str] = field(default_factory=dict)  # the error's message, by fold

    @property
    def is_sized(self) -> bool:
        return self.size is not None or self.candidate.sizing is not Sizing.EARLY_STOPPING

    @property
    def seconds(self) -> float:
        """What a fold has taken, on average."""
        return float(np.mean([fit.seconds for fit in (self.stopped or self.fits).values()]))

    def run(self, number: int, fold: Fold) -> None:
        """Fit and predict a fold. Until the size is settled, the predictions are provisional."""
        assert fold.test is not None
        start, earlier, train = perf_counter(), self.stopped.get(number), fold.train
        template = self.candidate.estimator(self.size, number)
        if not self.is_sized:
            model, best_size = fit_until_best(self.candidate, number, train, fold.test)
            self.stopped[number] = StoppedFit(model, best_size, perf_counter() - start)
            if number > 0:  # only the first fold decides whether to go on
                return
            template = self.candidate.estimator(best_size, number)
            model = with_size(model, template, train)
        else:
            model = with_size(earlier and earlier.model, template, train)
        is_kept = self.keeps_models or number * len(fold.test.rows) < _ROWS_FOR_THE_REPORT
        predictions = self._predict(model, fold)
        self.fits[number] = FoldFit(model if is_kept else None, predictions, perf_counter() - start)

    def settle_size(self) -> None:
        """One size serves all folds, since a small fold's best round is largely luck."""
        self.size = round(float(np.mean([fit.best_size for fit in self.stopped.values()])))
        if self.stopped[0].best_size != self.size:
            del self.fits[0]

    def _predict(self, model: Any, fold: Fold) -> Predictions:
        assert fold.test is not None
        task, X, choices = fold.test.task, fold.test.rows.X, None
        method = probability_method(model, task)

        def table_of(member: Any, X: Any) -> Floats:
            table = as_probabilities(response_table(member, method, X, task), method)
            return table if self.minimum is None else clipped(table, self.minimum)

        if task.classes and self.candidate.has_own_choices:
            choices = response_table(model, "predict", X, task)[:, 0].astype(np.intp)
        if not self.shows_models:
            return Predictions(table_of(model, X), choices)
        whole = fold.after_builder(model)
        shown = whole if self.minimum is None else None
        return Predictions(table_of(model, X), choices, shown, partial(table_of, whole))
