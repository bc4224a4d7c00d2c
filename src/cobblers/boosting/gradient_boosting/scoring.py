"""The scores that HistGradientBoosting records, and stops by."""

import math
from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.metrics import check_scoring

from cobblers.base.seeds import derive_seed
from cobblers.boosting.backend import Backend, LocalBackend
from cobblers.boosting.booster import Booster
from cobblers.boosting.model import BoostedModel
from cobblers.boosting.newton import NewtonState
from cobblers.boosting.protocol import Rounds
from cobblers.columns.task import Rows, Task
from cobblers.kernels.layout import Floats
from cobblers.metrics.names import known_scoring

_MOST_TRAINING_ROWS = 10_000  # that a scorer is given


class LossScores:
    """The loss times a negative `scale`, before the first round and after each."""

    def __init__(self, scale: float) -> None:
        self._scale = scale
        self.training: list[float] = []
        self.validation: list[float] = []

    def __call__(self, backend: Backend, latest: Rounds) -> list[float]:
        """Record the latest rounds, and return the new scores of the rows that are watched."""
        first, n_known = slice(not self.training), len(self.training)
        training, validation = backend.baseline_errors
        self.training += self._scaled([training][first] + latest.training_errors.tolist())
        if not math.isnan(validation):
            self.validation += self._scaled(
                [*[validation][first], *backend.validation_errors(latest)]
            )
        return (self.validation or self.training)[n_known:]

    def _scaled(self, losses: Iterable[float]) -> list[float]:
        return [loss * self._scale for loss in losses]


class ScorerScores:
    """A scorer's results, before the first round and after each. Rounds must come one by one."""

    def __init__(self, estimator: Booster, scoring: Any, model: BoostedModel) -> None:
        self._estimator, self._model = copy(estimator), model
        self._scorer = check_scoring(estimator, known_scoring(scoring, model.task.widths))
        self._samples: list[tuple[Rows, Any]] = []
        is_warm = model.rounds.n_rounds > 0
        self.training: list[float] = estimator.train_score_.tolist() if is_warm else []
        self.validation: list[float] = estimator.validation_score_.tolist() if is_warm else []

    def __call__(self, backend: Backend, latest: Rounds) -> list[float]:
        """Record the latest round, and return the new scores of the rows that are watched."""
        assert isinstance(backend, LocalBackend)
        parts, is_first = backend.parts(), not self._samples
        records = [self.training, self.validation][: len(parts)]
        if len(parts) > 1:
            list(backend.validation_errors(latest))  # which brings the held-out scores up to date
        if is_first:
            self._samples = [self._sample(parts[0][0]), *((r, slice(None)) for r, _ in parts[1:])]
            if records[-1]:
                return list(records[-1])
        else:
            self._model = replace(self._model, rounds=self._model.rounds.followed_by([latest]))
        for record, (rows, chosen), (_, state) in zip(records, self._samples, parts, strict=True):
            assert isinstance(state, NewtonState)
            record.append(self._score(rows, state.scores[chosen].copy()))
        return records[-1][-1:]

    def _sample(self, rows: Rows) -> tuple[Rows, Any]:
        if len(rows) <= _MOST_TRAINING_ROWS:
            return rows, slice(None)
        random = np.random.default_rng(derive_seed(self._model.seed, "scoring"))
        chosen = random.choice(len(rows), _MOST_TRAINING_ROWS, replace=False)
        # Many scorers need every class.
        firsts = np.unique(rows.y[0], return_index=True)[1] if self._model.task.classes else chosen
        chosen = np.union1d(chosen, firsts)
        return rows.take(chosen), chosen

    def _score(self, rows: Rows, scores: Floats) -> float:
        model, estimator = self._model, self._estimator
        estimator._adopt(model, {})
        # The scorer's rows are not predicted again, which would take longer with every round.
        predict = type(estimator)._scores
        estimator.__dict__["_scores"] = lambda X: scores if X is rows.X else predict(estimator, X)
        y = Task([classes[model.live] for classes in model.task.classes]).decode(rows.y)
        is_weighted = rows.is_weighted or np.ptp(rows.weights) > 0
        weights = {"sample_weight": rows.weights * rows.weight_unit} if is_weighted else {}
        return float(self._scorer(estimator, rows.X, y, **weights))
