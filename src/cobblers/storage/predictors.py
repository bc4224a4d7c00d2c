"""Stand-ins for saved estimators. They only predict, and so need no scikit-learn."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cobblers.base.logistic import expit, softmax
from cobblers.columns.header import Header
from cobblers.columns.scaling import standardise
from cobblers.columns.schema import Schema
from cobblers.columns.task import Task
from cobblers.decisions.rules import ClassRule, IntervalRule
from cobblers.kernels.layout import Floats
from cobblers.members.responses import response_table
from cobblers.trees.fitted import Contents, FittedModel

if TYPE_CHECKING:
    from cobblers.features.fitted import FittedFeatures

# Below this, importing joblib to count the cores takes longer than more threads would save.
_FEWEST_ROWS_FOR_THREADS = 5_000


class SavedPredictor:
    """It has one output. A classifier's prediction is the likeliest class of `predict_proba`."""

    def __init__(self, task: Task, header: Header) -> None:
        self.task, self.header = task, header
        task.set_fitted_attributes(header, self)

    def table(self, X: Any) -> Floats:
        """The probabilities or values, [row, column]."""
        raise NotImplementedError

    def predict_proba(self, X: Any) -> Floats:
        return self.table(X)

    def predict(self, X: Any) -> NDArray[Any]:
        return self.task.predictions(self.table(X))


class ModelPredictor(SavedPredictor):
    """A tree, bagging or boosting of trees, or one of the estimators in `learners`."""

    def __init__(self, model: FittedModel, schema: Schema, name: str, n_jobs: int) -> None:
        super().__init__(model.task, schema.header)
        self._model, self._schema, self._name, self._n_jobs = model, schema, name, n_jobs

    def table(self, X: Any) -> Floats:
        data, n_threads = self._model.read(X, self._name), 1
        if data.shape[0] >= _FEWEST_ROWS_FOR_THREADS:
            from joblib import effective_n_jobs

            n_threads = effective_n_jobs(self._n_jobs)
        return self._model.predict_table(data, n_threads)

    def __cobblers_contents__(self) -> Contents:
        return Contents(self._model, self._schema)


class Scaling(NamedTuple):
    """What a `Standardiser` has learned."""

    schema: Schema
    centre: Floats
    scale: Floats


class Coefficients(NamedTuple):
    """What one of scikit-learn's linear models has learned."""

    task: Task
    slopes: Floats  # [column] for regression, else [score, column]
    intercept: Floats | float


class LinearPredictor(SavedPredictor):
    """A linear model on standardised columns, computed in scikit-learn's order of operations."""

    def __init__(self, scaling: Scaling, coefficients: Coefficients) -> None:
        super().__init__(coefficients.task, scaling.schema.header)
        self._scaling, self._coefficients = scaling, coefficients

    def table(self, X: Any) -> Floats:
        _, slopes, intercept = self._coefficients
        scores: Floats = standardise(X, *self._scaling) @ slopes.T + intercept
        if not self.task.classes:
            return scores[:, None]
        if scores.shape[1] > 1:
            return softmax(scores)
        second = expit(scores)
        return np.hstack([1 - second, second])

    def __cobblers_contents__(self) -> Contents:
        return Contents(schema=self._scaling.schema)


class FeaturesPredictor(SavedPredictor):
    """A pipeline of a `FeatureBuilder` and a model."""

    def __init__(self, features: "FittedFeatures", model: SavedPredictor) -> None:
        super().__init__(model.task, features.schema.header)
        self._features, self._model = features, model

    def table(self, X: Any) -> Floats:
        return self._model.table(self._features.transform(X))

    def __cobblers_contents__(self) -> Contents:
        return Contents(schema=self._features.schema)


class RulePredictor(SavedPredictor):
    """A model with its threshold or its intervals."""

    def __init__(
        self,
        header: Header,
        model: SavedPredictor,
        rule: ClassRule | IntervalRule,
        spread: SavedPredictor | None = None,
    ) -> None:
        super().__init__(model.task, header)
        self._model, self.rule_, self.spread_ = model, rule, spread

    def table(self, X: Any) -> Floats:
        return self._model.table(X)

    def predict(self, X: Any) -> NDArray[Any]:
        if isinstance(self.rule_, ClassRule):
            return self.task.decode([self.rule_.choices(self.table(X))])
        return super().predict(X)

    def __cobblers_contents__(self) -> Contents:
        return Contents(parts=list(filter(None, [self._model, self.spread_])))


class CombinedPredictor(SavedPredictor):
    """A function of other predictors' tables: a vote, tempering or clipping."""

    def __init__(
        self,
        task: Task,
        header: Header,
        members: list[SavedPredictor],
        combine: Callable[[list[Floats]], Floats],
    ) -> None:
        super().__init__(task, header)
        self._members, self._combine = members, combine

    def table(self, X: Any) -> Floats:
        tables = [response_table(member, "predict_proba", X, self.task) for member in self._members]
        return self._combine(tables)

    def __cobblers_contents__(self) -> Contents:
        return Contents(parts=self._members)
