"""What AdaBoost, LogitBoost and L2Boost share: any kind of member, and the row weights."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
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
    check_parameters,
    integer,
    number,
)
from cobblers.base.seeds import derive_seed, root_seed
from cobblers.boosting.backend import Backend
from cobblers.boosting.booster import Booster, BoosterClassifier
from cobblers.boosting.exponential import Exponential
from cobblers.boosting.links import prior_log_odds
from cobblers.boosting.loop import EarlyStopping, hold_out
from cobblers.boosting.model import BoostedModel
from cobblers.boosting.protocol import Rounds, TargetSummary
from cobblers.kernels.layout import Floats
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
class Stagewise(Booster):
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

    def _default_estimator(self, n_rows: int) -> Any:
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
        elif (share := self._held_share(len(rows))) and len(live) != 1:
            split_seed = derive_seed(seed, "validation")
            train, held = hold_out(rows, share, bool(task.classes), split_seed)

        backend = self._local_backend(task, train, held)
        model, attributes = self._boost(backend, TargetSummary.of(task, live, train), seed, earlier)
        weights = rows.weights if len(live) == 1 else backend.final_weights(model.rounds, rows)
        self._adopt(model, attributes)
        self.sample_weight_ = rows.spread(weights / weights.sum(), 0.0)
        return self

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
        template = self._template(targets.n_rows)
        model = self._prepare(backend, targets, template, seed, earlier)
        stopping = None
        if self.early_stopping and len(targets.live) != 1:
            stopping = EarlyStopping(self.n_iter_no_change, model.rounds.n_rounds)
        model, reason = self._add_rounds(backend, model, stopping, self.target_error)
        if reason == "no_better_than_chance" and model.rounds.n_rounds == 0:
            warn_caller(
                f"The first member is no better than chance, so {type(self).__name__} predicts the "
                "class prior. Try a stronger estimator, such as a deeper tree.",
                ChanceWarning,
            )
            method = model.method
            assert isinstance(method, Exponential)  # the other methods keep their first member
            baseline = prior_log_odds(targets.class_totals) / method.scale
            model = replace(model, method=replace(method, baseline=baseline))
        history = _history(model.rounds, stopping)
        return model, {"estimator_": template, "stop_reason_": reason, "history_": history}

    def _held_share(self, n_rows: int) -> float:
        return self.validation_fraction if self.early_stopping else 0.0

    def _template(self, n_rows: int = 0) -> Any:
        return self._default_estimator(n_rows) if self.estimator is None else self.estimator

    def _padded(self, values: Floats, fill: float) -> Floats:
        missing = (self._model.most_rounds - len(values)) * values.shape[1]
        padded = np.append(values, np.full(missing, fill))
        padded.flags.writeable = False  # an edit would not reach the model
        return padded


@dataclass(kw_only=True, eq=False, repr=False)
class StagewiseClassifier(BoosterClassifier, Stagewise):
    class_weight: Any = None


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
