"""From a boosted model's scores to classes and probabilities."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from cobblers.boosting.additive import Additive
from cobblers.boosting.stagewise import Stagewise
from cobblers.kernels.layout import Floats

_NEVER = -1e300  # the score of a class that had no weight; finite, because metrics refuse infinity


@dataclass(kw_only=True, eq=False, repr=False)
class StagewiseClassifier(ClassifierMixin, Stagewise):  # type: ignore[misc]
    class_weight: Any = None

    def decision_function(self, X: Any) -> Floats:
        """The summed votes: a column per class, or with two classes the second's lead."""
        return self._decisions(self._scores(X))

    def predict_proba(self, X: Any) -> Floats:
        """The probabilities at which the summed votes would minimise the loss."""
        return self._probabilities(self._scores(X))

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """Yield the summed votes after each round."""
        return map(self._decisions, self._staged_scores(X))

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """Yield the probabilities after each round."""
        return map(self._probabilities, self._staged_scores(X))

    def _predictions(self, scores: Floats) -> NDArray[Any]:
        live = self._model.live
        leaders = (scores[:, 0] > 0).astype(np.intp) if len(live) == 2 else scores.argmax(axis=1)
        labels: NDArray[Any] = self._model.task.classes[0][live][leaders]
        return labels

    def _probabilities(self, scores: Floats) -> Floats:
        method = self._model.method
        assert isinstance(method, Additive)
        one_class = len(self._model.live) == 1
        return self._widen(np.ones_like(scores) if one_class else method.probabilities(scores), 0.0)

    def _decisions(self, scores: Floats) -> Floats:
        two_live = len(self._model.live) == 2
        table = self._widen(scores * [-0.5, 0.5] if two_live else scores, _NEVER)
        return table[:, 1] - table[:, 0] if table.shape[1] == 2 else table

    def _widen(self, table: Floats, fill: float) -> Floats:
        """Add the columns of the classes that had no weight."""
        live, n_classes = self._model.live, self._model.task.widths[0]
        if len(live) == n_classes:
            return table
        wide = np.full((len(table), n_classes), fill)
        wide[:, live] = table
        return wide
