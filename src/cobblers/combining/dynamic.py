"""Dynamic voting: weights that depend on the row."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin, clone, is_classifier

from cobblers.bagging.forests import RandomForestClassifier
from cobblers.base.parameters import ESTIMATOR, NONE, Allowed, integer, one_of
from cobblers.columns.task import Task
from cobblers.combining import rules
from cobblers.combining.competence import LOCAL_METHODS, worse_than_most
from cobblers.combining.folds import CV
from cobblers.combining.gating import Gate, Neighbourhood
from cobblers.combining.named_ensemble import (
    COMMON_PARAMETERS,
    NAMED_LIST,
    FittedMembers,
    NamedEnsemble,
)
from cobblers.combining.out_of_fold import cross_fit, is_bagged
from cobblers.combining.training import Training
from cobblers.kernels.layout import Floats
from cobblers.members.aligned import class_numbers
from cobblers.members.responses import (
    default_method,
    response_table,
)
from cobblers.metrics.losses import loss_for
from cobblers.trees.fitted import Contents

_POOL = "pool"


@dataclass(eq=False, repr=False)
class _DynamicVoting(NamedEnsemble):
    estimators: Any
    _: KW_ONLY
    method: str = "knora_u"
    n_neighbors: int = 7
    gate: Any = None
    cv: Any = None
    n_jobs: int | None = None
    verbose: bool = False

    allowed_parameters: ClassVar = COMMON_PARAMETERS | {
        "estimators": NAMED_LIST | Allowed(is_bagged, "a bagging or forest estimator of cobblers"),
        "method": one_of(*LOCAL_METHODS, "gate"),
        "n_neighbors": integer(1),
        "gate": NONE | ESTIMATOR,
        "cv": CV | one_of("oob"),
    }

    def predict(self, X: Any) -> NDArray[Any]:
        """The weighted mean, or the class with the most weighted probability."""
        table = self._combined(X)
        return self._task.predictions(table)

    def member_weights(self, X: Any) -> Floats:
        """The weights [row, member]. Each row's sum to 1."""
        self._check_input(X)
        return rules.normalised(self._gating.weights(X))

    def __cobblers_contents__(self) -> Contents:
        held, gating = super().__cobblers_contents__(), self._gating
        reader = gating.classifier if isinstance(gating, Gate) else gating.standardiser
        return held._replace(parts=[*held.parts, reader])

    def _active(self) -> dict[str, Any]:
        is_pool = is_bagged(self.estimators)
        return {_POOL: self.estimators} if is_pool else super()._active()

    def _learn(
        self, named: dict[str, Any], training: Training, fitted: FittedMembers | None
    ) -> dict[str, Any]:
        if self.gate is not None and not (self.method == "gate" and is_classifier(self.gate)):
            raise ValueError("gate must be a classifier, and needs method='gate'.")
        methods = [default_method(member, training.task) for member in named.values()]
        if is_pool := is_bagged(self.estimators):
            members, table = self._fit_pool(training)
        elif fitted:
            members, table = fitted.members, np.stack(fitted.predictions, axis=1)
        else:
            held_out = cross_fit(
                named, training, self.cv, methods, n_jobs=self.n_jobs, verbose=bool(self.verbose)
            )
            members, table = held_out.members, held_out.table
        known = np.flatnonzero(np.isfinite(table[:, :, 0]).any(axis=1))
        return {
            "estimators_": members,
            "oof_predictions_": training.rows.spread(table, np.nan),
            "_methods": methods,
            "_is_pool": is_pool,
            "_gating": self._learn_gating(training.take(known), table[known]),
        }

    def _fit_pool(self, training: Training) -> tuple[list[Any], Floats]:
        """The fitted pool, and each member's predictions for the rows outside its bag."""
        # With oob_score, a pool that leaves no row out is refused, and bags follow the groups.
        template = clone(self.estimators).set_params(oob_score=self.estimators.oob_score or True)
        if self.n_jobs is not None:
            template.set_params(n_jobs=self.n_jobs)
        pool = training.fit(template, _POOL)
        table = _pool_table(pool, training.rows.X, training.task, only="out_of_bag")
        if np.isnan(table).all():
            raise ValueError("No row is out of bag: the pool needs more members, or over 1 sample.")
        return [pool], table

    def _learn_gating(self, training: Training, table: Floats) -> Gate | Neighbourhood:
        y, classify = training.rows.y[0], bool(training.task.classes)
        losses = loss_for(training.task)(table, y)
        if self.method == "gate":
            default = RandomForestClassifier(min_samples_leaf=5, random_state=0)
            return Gate.learn(default if self.gate is None else self.gate, training, losses)
        if classify:
            losses = np.where(np.isnan(losses), np.nan, table.argmax(axis=2) != y[:, None])
        elif self.method != "local_accuracy":
            losses = worse_than_most(losses)
        return Neighbourhood.learn(self.method, self.n_neighbors, training, losses)

    def _combined(self, X: Any) -> Floats:
        weights = self.member_weights(X)
        if self._is_pool:
            return rules.mean(_pool_table(self.estimators_[0], X, self._task), weights)
        return rules.mean(np.stack(self._member_tables(X), axis=1), weights)


def _pool_table(pool: Any, X: Any, task: Task, only: str | None = None) -> Floats:
    """[row, member, column], with NaN for the entries that `only` hides."""
    if not is_bagged(pool):  # with one class, a constant model stands in for it
        return response_table(pool, "predict_proba", X, task)[:, None]
    predictions = np.ma.filled(
        pool.member_predictions(X, only=only, proba=bool(task.classes)), np.nan
    )
    if not task.classes:
        return np.asarray(predictions[:, :, None])
    table = np.repeat(predictions[:, :, :1] * 0, task.widths[0], axis=2)  # times 0 keeps the NaNs
    table[:, :, class_numbers(task.classes[0], pool.classes_)] = predictions
    return table


@dataclass(kw_only=True, eq=False, repr=False)
class DynamicVotingClassifier(ClassifierMixin, _DynamicVoting):  # type: ignore[misc]
    """Classifiers weighted, for each row, by how well they did on held-out rows like it.

    Parameters
    ----------
    estimators : list of (name, estimator), or a bagging or forest estimator
        The members of a bagged pool are scored out of bag, and need no folds.
    method : {"knora_u", "knora_e", "local_accuracy", "gate"}
        Weight members by the share of neighbours that they are right about; keep those that are
        right about all the nearest ones; keep the most accurate; or ask `gate`.
    n_neighbors : int
        How many neighbours, by distance over standardised columns.
    gate : classifier or None
        Learns which member is best for a row. A random forest by default.
    cv : int, splitter, list of splits, "oob" or None
        As in `StackingClassifier`.
    n_jobs : int or None
        How many fits run at once.
    verbose : bool
        Show a progress bar.

    Attributes
    ----------
    estimators_ : list
        The fitted members, or the fitted pool as the only entry.
    oof_predictions_ : ndarray of shape (n_rows, n_members, n_classes)
        The held-out predictions; NaN where there is none.
    """

    def predict_proba(self, X: Any) -> Floats:
        """The weighted mean of the probabilities. A member that has none casts a vote."""
        return self._combined(X)


@dataclass(kw_only=True, eq=False, repr=False)
class DynamicVotingRegressor(RegressorMixin, _DynamicVoting):  # type: ignore[misc]
    """Regressors weighted, for each row, by how well they did on held-out rows like it.

    See `DynamicVotingClassifier`. For KNORA, a member is right about a row if its error is no
    more than the members' median. "local_accuracy" goes by squared error.
    """
