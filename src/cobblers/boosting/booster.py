"""What every boosting estimator does."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score, r2_score

from cobblers.base.parameters import (
    Allowed,
)
from cobblers.base.progress import progress
from cobblers.boosting.backend import Backend, BoostingJob, LocalBackend
from cobblers.boosting.loop import Stopping, boost
from cobblers.boosting.model import BoostedModel
from cobblers.boosting.protocol import BoostingMethod, Rounds, StopReason, TargetSummary
from cobblers.columns.task import Rows, Task, read_rows
from cobblers.kernels.layout import Floats
from cobblers.members.ensemble import Ensemble


class Booster(Ensemble):
    """Subclasses have the parameters, and a `fit` that reads the rows and calls `_boost`."""

    warm_start: bool
    n_jobs: int | None
    verbose: int

    allowed_parameters: ClassVar[Mapping[str, Allowed]]
    _rounds_parameter: ClassVar = "n_estimators"

    def _needs_all_rows(self) -> str | None:
        """A sentence on what, if anything, needs all rows on one machine."""
        return None

    def _held_share(self, n_rows: int) -> float:
        """The share of the rows that early stopping holds out."""
        raise NotImplementedError

    def _choose_method(
        self, task: Task, targets: TargetSummary, earlier: BoostingMethod | None
    ) -> BoostingMethod:
        """The method for these targets. With a warm start, it must be able to follow `earlier`."""
        raise NotImplementedError

    def _boost(
        self, backend: Backend, targets: TargetSummary, seed: int, earlier: BoostedModel | None
    ) -> tuple[BoostedModel, dict[str, Any]]:
        """Fit on any back end, and return the model with the estimator's fitted attributes."""
        raise NotImplementedError

    def __cobblers_job__(self) -> BoostingJob:
        """Offer this estimator's fit to a back end, such as that of `cobblers.distributed`."""

        def fit(backend: Backend, targets: TargetSummary, seed: int) -> None:
            self._adopt(*self._boost(backend, targets, seed, None))

        return BoostingJob(
            self, self._template(), self._most_rounds, self._needs_all_rows(), self._held_share, fit
        )

    def predict(self, X: Any) -> NDArray[Any]:
        """The ensemble's prediction for each row."""
        scores = self._scores(X)
        return self._model.predictions(scores)

    def staged_predict(self, X: Any) -> Iterator[NDArray[Any]]:
        """Yield the predictions after each round."""
        stages = self._staged_scores(X)
        return map(self._model.predictions, stages)

    def staged_score(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[float]:
        """Yield the accuracy, or R2, after each round."""
        metric = accuracy_score if isinstance(self, ClassifierMixin) else r2_score
        return (metric(y, stage, sample_weight=sample_weight) for stage in self.staged_predict(X))

    @property
    def _most_rounds(self) -> int:
        return int(getattr(self, self._rounds_parameter))

    def _n_threads(self) -> int:
        return int(effective_n_jobs(self.n_jobs))

    def _local_backend(
        self, task: Task, train: Rows, held: Rows | None, **options: Any
    ) -> LocalBackend:
        options |= {"even_weights": train.is_weighted or bool(task.classes)}
        return LocalBackend(
            train, held, type(self).__name__, n_threads=self._n_threads(), **options
        )

    def _prepare(
        self,
        backend: Backend,
        targets: TargetSummary,
        template: Any,
        seed: int,
        earlier: BoostedModel | None,
    ) -> BoostedModel:
        """Get the back end ready, and return the model that new rounds are to be added to."""
        task, live = targets.task, targets.live
        live_task = Task([classes[live] for classes in task.classes])
        method = self._choose_method(live_task, targets, earlier.method if earlier else None)
        no_members = backend.prepare(method, template, earlier.rounds.members if earlier else None)
        rounds = earlier.rounds if earlier else Rounds.none(no_members, method.per_round)
        return BoostedModel(method, rounds, task, live, seed, self._most_rounds)

    def _add_rounds(
        self,
        backend: Backend,
        model: BoostedModel,
        stopping: Stopping | None,
        target_error: float | None = None,
    ) -> tuple[BoostedModel, StopReason]:
        if len(model.live) == 1:
            return model, "one_class"
        with progress(type(self).__name__, model.most_rounds, bool(self.verbose)) as report:
            rounds, reason = boost(
                backend, model.rounds, model.most_rounds, target_error, stopping, model.seed, report
            )
        return replace(model, rounds=rounds), reason

    def _adopt(self, model: BoostedModel, attributes: dict[str, Any]) -> None:
        self._model = model
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            delattr(self, name)  # an earlier fit may have had more
        self.__dict__.update(attributes)
        model.task.set_fitted_attributes(model.rounds.members.header, self)

    def _read_rows(self, X: Any, y: Any, sample_weight: Any) -> tuple[Task, Rows, NDArray[np.intp]]:
        """Also return the classes that have weight. The rows' labels are numbered among those."""
        class_weight = getattr(self, "class_weight", None)
        classify = isinstance(self, ClassifierMixin)
        task, rows = read_rows(
            X, y, sample_weight, class_weight, classify=classify, multi_output=False
        )
        live = np.arange(sum(map(len, task.classes)))
        if classify and len(rows) < rows.n_given:
            live, labels = np.unique(rows.y[0], return_inverse=True)
            rows = replace(rows, y=labels[None].astype(np.int32))
        return task, rows.unitless(), live.astype(np.intp)

    def _read_further_rows(
        self, X: Any, y: Any, sample_weight: Any, task: Task, live: NDArray[np.intp]
    ) -> Rows:
        """Rows whose labels are numbered as the training rows' are."""
        given_task, rows, given_live = self._read_rows(X, y, sample_weight)
        if not task.classes:
            return rows
        given, known = given_task.classes[0][given_live], task.classes[0][live]
        if len(unknown := given[~np.isin(given, known)]):
            raise ValueError(f"y has classes that the model was not fitted on: {unknown}.")
        return replace(rows, y=np.searchsorted(known, given).astype(np.int32)[rows.y])

    def _earlier_model(self, task: Task, live: NDArray[np.intp]) -> BoostedModel | None:
        if not (self.warm_start and hasattr(self, "_model") and self._model.rounds.n_rounds):
            return None
        model = self._model
        if not (model.task.matches(task) and np.array_equal(model.live, live)):
            raise ValueError("warm_start needs the same classes as the earlier fit.")
        if self._most_rounds < model.rounds.n_rounds:
            raise ValueError(
                f"{self._rounds_parameter}={self._most_rounds} is less than the "
                f"{model.rounds.n_rounds} rounds that warm_start carries on from."
            )
        return model

    def _scores(self, X: Any) -> Floats:
        if found := self._few_rows(X):
            return found[0]
        data = self._read(X)
        return self._model.scores(data, self._n_threads())

    def _staged_scores(self, X: Any) -> Iterator[Floats]:
        data = self._read(X)
        return self._model.method.staged_scores(self._model.rounds, data)


class BoosterClassifier(ClassifierMixin, Booster):  # type: ignore[misc]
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
