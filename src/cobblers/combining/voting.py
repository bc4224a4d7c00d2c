"""Voting: one fixed weight for each member."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin, TransformerMixin
from sklearn.preprocessing import LabelEncoder
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from cobblers.base.parameters import BOOLEAN, NONE, Allowed, one_of
from cobblers.combining import rules
from cobblers.combining.folds import CV
from cobblers.combining.greedy import greedy_weights
from cobblers.combining.named_ensemble import (
    COMMON_PARAMETERS,
    FittedMembers,
    NamedEnsemble,
    is_dropped,
)
from cobblers.combining.out_of_fold import cross_fit, fit_members
from cobblers.combining.training import Training
from cobblers.kernels.layout import Floats
from cobblers.members.responses import VOTE
from cobblers.metrics.losses import loss_for

_NUMBERS = Allowed(lambda value: np.ndim(value) == 1, "a number for each estimator")
_SHARED = COMMON_PARAMETERS | {
    "weights": NONE | one_of("auto") | _NUMBERS,
    "rule": one_of(*rules.RULES),
    "cv": CV | one_of("oob"),
}


@dataclass(eq=False, repr=False)
class _Voting(TransformerMixin, NamedEnsemble):  # type: ignore[misc]
    estimators: Any
    _: KW_ONLY
    weights: Any = None
    rule: str = "mean"
    cv: Any = None
    n_jobs: int | None = None
    verbose: bool = False

    def predict(self, X: Any) -> NDArray[Any]:
        """The combined value, or the class with the most votes or probability."""
        table = self._combined(X)
        return self._task.predictions(table)

    def transform(self, X: Any) -> NDArray[Any]:
        """The members' predictions side by side. Hard votes are positions in `classes_`."""
        tables = self._member_tables(X)
        if self._methods[0] == VOTE:
            return np.column_stack([table.argmax(axis=1) for table in tables])
        return np.hstack(tables) if self._is_flat else np.stack(tables)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """The names of the columns of `transform`."""
        self._input_names(input_features)
        if not self._is_flat:
            raise ValueError(
                "get_feature_names_out is not supported when `voting='soft'` and "
                "`flatten_transform=False`"
            )
        width = 1 if self._methods[0] == VOTE else self._task.widths[0]
        return np.array(self._column_names([width] * len(self._names), self._names), dtype=object)

    def _method(self, named: dict[str, Any]) -> str:
        return "predict"

    def _learn(
        self, named: dict[str, Any], training: Training, fitted: FittedMembers | None
    ) -> dict[str, Any]:
        methods, rows = [self._method(named)] * len(named), training.rows
        if self.rule == "geometric" and not training.task.classes and rows.y.min() < 0:
            raise ValueError("rule='geometric' needs a y that is not negative.")
        weights, verbose = self._given_weights(), bool(self.verbose)
        learned: dict[str, Any] = {
            "_methods": methods,
            "_rule": self.rule,
            "_is_flat": methods[0] == VOTE or getattr(self, "flatten_transform", True),
            "_reference": None,
        }
        if weights is None or self.rule == "rank":
            held_out = cross_fit(
                named, training, self.cv, methods, n_jobs=self.n_jobs, verbose=verbose
            )
            members, known, table = held_out.members, held_out.covered, held_out.table
            if weights is None:
                # Unlike log loss, Brier's also suits hard votes and members that answer 0 or 1.
                loss = loss_for(training.task)
                weights = greedy_weights(table[known], rows.y[0, known], loss, rows.weights[known])
            if self.rule == "rank":
                learned["_reference"] = table[known]
            learned["oof_predictions_"] = rows.spread(table, np.nan)
        else:
            members = (
                fitted.members if fitted else fit_members(named, training, self.n_jobs, verbose)
            )
        return learned | {"estimators_": members, "weights_": rules.normalised(weights)}

    def _given_weights(self) -> Floats | None:
        """The weights of the members that are not dropped; None if they are to be learned."""
        if isinstance(self.weights, str):
            return None
        kept = [not is_dropped(member) for _, member in self.estimators]
        given = np.ones(len(kept)) if self.weights is None else np.asarray(self.weights)
        if len(given) != len(kept):
            raise ValueError(
                "Number of `estimators` and weights must be equal; got "
                f"{len(given)} weights, {len(kept)} estimators"
            )
        try:
            weights = given[kept].astype(np.float64)
        except (TypeError, ValueError) as error:
            raise ValueError(f"weights must be numbers. Got {self.weights!r}.") from error
        if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
            raise ValueError(
                "weights must be finite and not negative, and one that is not dropped must be "
                f"positive. Got {self.weights!r}."
            )
        return weights

    def _combined(self, X: Any) -> Floats:
        return rules.combine(
            self._member_tables(X),
            self._rule,
            self.weights_,
            self._reference,
            classify=bool(self._task.classes),
            are_votes=self._methods[0] == VOTE,
        )


@dataclass(kw_only=True, eq=False, repr=False)
class VotingClassifier(ClassifierMixin, _Voting):  # type: ignore[misc]
    """Different classifiers, combined by their votes or their probabilities.

    The parameters are scikit-learn's, with these additions.

    Parameters
    ----------
    weights : array-like, "auto" or None
        "auto" learns them by greedy selection on out-of-fold predictions.
    rule : {"mean", "median", "geometric", "rank"}
        How probabilities are combined. All but the mean need `voting="soft"`.
    cv : int, splitter, list of splits, "oob" or None
        The folds for `weights="auto"` and `rule="rank"`, as in `StackingClassifier`.

    Attributes
    ----------
    weights_ : ndarray
        The weight of each of `estimators_`. They sum to 1.
    oof_predictions_ : ndarray of shape (n_rows, n_members, n_classes)
        Only where folds were needed. NaN for a row that has no prediction.
    """

    voting: str = "hard"
    flatten_transform: bool = True

    allowed_parameters: ClassVar = _SHARED | {
        "voting": one_of("hard", "soft"),
        "flatten_transform": BOOLEAN,
    }

    @available_if(lambda self: self.voting == "soft")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """The combined probabilities."""
        return self._combined(X)

    @property
    def le_(self) -> LabelEncoder:
        """An encoder between labels and positions in `classes_`."""
        check_is_fitted(self)
        return LabelEncoder().fit(self.classes_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []  # hard votes are integers
        return tags

    def _method(self, named: dict[str, Any]) -> str:
        if self.voting == "hard":
            if self.rule != "mean":
                raise ValueError(f"rule={self.rule!r} needs voting='soft'.")
            return VOTE
        if lacking := [
            name for name, member in named.items() if not hasattr(member, "predict_proba")
        ]:
            raise ValueError(f"voting='soft' needs predict_proba, which {lacking} lack.")
        return "predict_proba"


@dataclass(kw_only=True, eq=False, repr=False)
class VotingRegressor(RegressorMixin, _Voting):  # type: ignore[misc]
    """Different regressors, averaged. See `VotingClassifier`."""

    allowed_parameters: ClassVar = _SHARED
