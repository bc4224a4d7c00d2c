"""What every boosting classifier does."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from cobblers.boosting.stagewise import Stagewise
from cobblers.kernels.layout import Floats


@dataclass(kw_only=True, eq=False, repr=False)
class StagewiseClassifier(ClassifierMixin, Stagewise):  # type: ignore[misc]
    class_weight: Any = None

    def decision_function(self, X: Any) -> Floats:
        """The summed votes: a column per class, or for two the second's less the first's."""
        scores = self._scores(X)
        return self._model.decisions(scores)

    def predict_proba(self, X: Any) -> Floats:
        """The probabilities at which the summed votes would minimise the loss."""
        scores = self._scores(X)
        return self._model.probabilities(scores)

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """Yield the summed votes after each round."""
        stages = self._staged_scores(X)
        return map(self._model.decisions, stages)

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """Yield the probabilities after each round."""
        stages = self._staged_scores(X)
        return map(self._model.probabilities, stages)
