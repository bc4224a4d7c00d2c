"""What every boosting estimator does."""

from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted

from cobblers.base.errors import warn_caller
from cobblers.base.parameters import (
    BOOLEAN,
    ESTIMATOR,
    N_JOBS,
    NONE,
    RANDOM_STATE,
    VERBOSE,
    Allowed,
    check_parameters,
    integer,
    number,
)
from cobblers.base.progress import progress
from cobblers.base.seeds import derive_seed, root_seed
from cobblers.boosting.backend import Backend, BoostingJob, LocalBackend
from cobblers.boosting.exponential import Exponential
from cobblers.boosting.links import prior_log_odds
from cobblers.boosting.loop import EarlyStopping, boost, hold_out
from cobblers.boosting.model import BoostedModel
from cobblers.boosting.protocol import BoostingMethod, Rounds, StopReason, TargetSummary
from cobblers.columns.task import Rows, Task, read_rows
from cobblers.kernels.layout import Floats
from cobblers.members.ensemble import Ensemble
from cobblers.trees.statistics import as_shares

STAGEWISE_PARAMETERS = {
    "estimator": NONE | ESTIMATOR,
    "n_estimators": integer(1),
    "learning_rate": number(0, ends="()"),
    "target_error": NONE | number(0),
    "early_stopping": BOOLEAN,
    "validation_fraction": number(0, 1, "()"),
    "n_iter_no_change": integer(1),
    "warm_start": BOOLEAN,
    "n_jobs": N_JOBS,
    "random_state": RANDOM_STATE,
    "verbose": VERBOSE,
}


class ChanceWarning(UserWarning):
    """Not even the first member beats guessing."""


@dataclass(eq=False, repr=False)
class Stagewise(Ensemble):
    estimator: Any = None
    _: KW_ONLY
    n_estimators: int = 50
    learning_rate: float = 1.0
    target_error: float | None = None
    early_stopping: bool = False
    validation_fraction: float = 0.1
    n_iter_no_change: int = 20
    warm_start: bool = False
    n_jobs: int | None = None
    random_state: Any = None
    verbose: int = 0

    allowed_parameters: ClassVar[Mapping[str, Allowed]]

    def _default_estimator(self, n_rows: int) -> Any:
        raise NotImplementedError

    def _needs_all_rows(self) -> str | None:
        """What the method does, if anything, that needs all rows on one machine."""
        return None

    def _choose_method(
        self, task: Task, targets: TargetSummary, earlier: BoostingMethod | None
    ) -> BoostingMethod:
        """The method for these targets. With a warm start, it must be able to follow `earlier`."""
        raise NotImplementedError

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Boost until a limit is reached; `stop_reason_` says which.

        Early stopping watches `X_val` and `y_val` if they are given, and holds no rows out.
        """
        check_parameters(self, self.allowed_parameters)
        task, rows, live = self._read_rows(X, y, sample_weight)
        earlier = self._earlier_model(task, live)
        seed = earlier.seed if earlier else root_seed(self.random_state)
        train, held = rows, None
        if X_val is not None or y_val is not None or sample_weight_val is not None:
            if not self.early_stopping or X_val is None or y_val is None:
                raise ValueError("X_val and y_val go together, and need early_stopping=True.")
            held = self._read_further_rows(X_val, y_val, sample_weight_val, task, live)
        elif self.early_stopping and len(live) != 1:
            split_seed = derive_seed(seed, "validation")
            train, held = hold_out(rows, self.validation_fraction, bool(task.classes), split_seed)

        backend = LocalBackend(
            train,
            held,
            type(self).__name__,
            even_weights=rows.is_weighted or bool(task.classes),
            n_threads=effective_n_jobs(self.n_jobs),
        )
        model, attributes = self._boost(backend, TargetSummary.of(task, live, train), seed, earlier)
        weights = rows.weights if len(live) == 1 else backend.final_weights(model.rounds, rows)
        self._adopt(model, attributes)
        self.sample_weight_ = rows.spread(weights / weights.sum(), 0.0)
        return self

    def __cobblers_job__(self) -> BoostingJob:
        """Offer this estimator's fit to a back end, such as that of `cobblers.distributed`."""

        def fit(backend: Backend, targets: TargetSummary, seed: int) -> None:
            self._adopt(*self._boost(backend, targets, seed, None))

        return BoostingJob(self, self._template(), self._needs_all_rows(), fit)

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

    def staged_sample_weight(self, X: Any, y: Any, sample_weight: Any = None) -> Iterator[Floats]:
        """Yield the row weights after each round, summing to 1.

        On the training data they are the weights that the next member was given.
        """
        check_is_fitted(self)
        model = self._model
        rows = self._read_further_rows(X, y, sample_weight, model.task, model.live)
        data = self._read(rows.X)
        if model.rounds.n_rounds == 0:
            yield rows.spread(as_shares(rows.weights), 0.0)
            return
        state = model.method.start(rows)
        for responses, alphas in model.rounds.responses(data):
            state.add_round(responses, alphas)
            yield rows.spread(as_shares(state.row_weights()), 0.0)

    @property
    def estimator_weights_(self) -> Floats:
        """Each member's alpha, then 0 for the rounds that were not made."""
        check_is_fitted(self)
        return self._padded(self._model.rounds.alphas, 0.0)

    @property
    def estimator_errors_(self) -> Floats:
        """Each member's weighted error, then 1 for the rounds that were not made."""
        check_is_fitted(self)
        return self._padded(self._model.rounds.errors, 1.0)

    @property
    def feature_importances_(self) -> Floats:
        """The members' importances, weighted by their alphas."""
        check_is_fitted(self)
        rounds = self._model.rounds
        if rounds.n_rounds == 0:
            return np.zeros(self.n_features_in_)
        return as_shares(rounds.alphas.ravel() @ rounds.members.importances())

    def _boost(
        self, backend: Backend, targets: TargetSummary, seed: int, earlier: BoostedModel | None
    ) -> tuple[BoostedModel, dict[str, Any]]:
        """Fit on any back end, and return the model with the estimator's fitted attributes."""
        task, live, owner = targets.task, targets.live, type(self).__name__
        live_task = Task([classes[live] for classes in task.classes])
        method = self._choose_method(live_task, targets, earlier.method if earlier else None)
        template = self._template(targets.n_rows)
        no_members = backend.prepare(method, template, earlier.rounds.members if earlier else None)
        rounds = earlier.rounds if earlier else Rounds.none(no_members, method.per_round)
        stopping = None
        reason: StopReason = "one_class"
        if len(live) != 1:
            if self.early_stopping:
                stopping = EarlyStopping(self.n_iter_no_change, rounds.n_rounds)
            with progress(owner, self.n_estimators, bool(self.verbose)) as report:
                rounds, reason = boost(
                    backend, rounds, self.n_estimators, self.target_error, stopping, seed, report
                )
        if reason == "no_better_than_chance" and rounds.n_rounds == 0:
            warn_caller(
                f"The first member is no better than chance, so {owner} predicts the class prior. "
                "Try a stronger estimator, such as a deeper tree.",
                ChanceWarning,
            )
            assert isinstance(method, Exponential)  # the other methods keep their first member
            method = replace(method, baseline=prior_log_odds(targets.class_totals) / method.scale)
        model = BoostedModel(method, rounds, task, live, seed, self.n_estimators)
        history = _history(rounds, stopping)
        return model, {"estimator_": template, "stop_reason_": reason, "history_": history}

    def _adopt(self, model: BoostedModel, attributes: dict[str, Any]) -> None:
        self._model = model
        self.__dict__.pop("sample_weight_", None)
        self.__dict__.update(attributes)
        model.task.set_fitted_attributes(model.rounds.members.header, self)

    def _template(self, n_rows: int = 0) -> Any:
        return self._default_estimator(n_rows) if self.estimator is None else self.estimator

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
        if self.n_estimators < model.rounds.n_rounds:
            raise ValueError(
                f"n_estimators={self.n_estimators} is less than the {model.rounds.n_rounds} rounds "
                "that warm_start carries on from."
            )
        return model

    def _scores(self, X: Any) -> Floats:
        if found := self._few_rows(X):
            return found[0]
        data = self._read(X)
        return self._model.scores(data, effective_n_jobs(self.n_jobs))

    def _staged_scores(self, X: Any) -> Iterator[Floats]:
        data = self._read(X)
        return self._model.method.staged_scores(self._model.rounds, data)

    def _padded(self, values: Floats, fill: float) -> Floats:
        missing = (self._model.most_rounds - len(values)) * values.shape[1]
        padded = np.append(values, np.full(missing, fill))
        padded.flags.writeable = False  # an edit would not reach the model
        return padded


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


def _history(rounds: Rounds, stopping: EarlyStopping | None) -> Bunch:
    history = Bunch(
        error=rounds.errors.mean(axis=1),
        alpha=rounds.alphas.mean(axis=1),
        training_error=rounds.training_errors.copy(),
        bound=rounds.bounds.copy(),
    )
    if stopping:
        history["validation_error"] = np.array(stopping.errors[: rounds.n_rounds])
    return history
