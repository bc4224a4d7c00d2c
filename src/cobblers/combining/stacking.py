"""Stacking: a meta-learner fitted to the members' out-of-fold predictions."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import (
    ClassifierMixin,
    RegressorMixin,
    TransformerMixin,
    is_classifier,
    is_regressor,
)
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.multioutput import MultiOutputClassifier
from sklearn.pipeline import make_pipeline
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import is_multilabel
from sklearn.utils.validation import check_is_fitted

from cobblers.base.parameters import BOOLEAN, ESTIMATOR, NONE, one_of
from cobblers.base.progress import check_deadline
from cobblers.columns.containers import frame_library
from cobblers.columns.header import Header
from cobblers.columns.task import Task
from cobblers.combining.folds import CV, Split
from cobblers.combining.meta_features import distinct_from, meta_features
from cobblers.combining.named_ensemble import COMMON_PARAMETERS, FittedMembers, NamedEnsemble
from cobblers.combining.out_of_fold import cross_fit
from cobblers.combining.standardiser import Standardiser
from cobblers.combining.training import Training
from cobblers.kernels.layout import Floats
from cobblers.learners.blas import one_blas_thread
from cobblers.members.responses import response_table

_METHODS = ("predict_proba", "decision_function", "predict")  # in order of preference
_PENALTIES = np.array([0.1, 1.0, 10.0])
_SHARED = COMMON_PARAMETERS | {
    "final_estimator": NONE | ESTIMATOR,
    "cv": CV | one_of("prefit", "oob"),
    "passthrough": BOOLEAN,
}


@dataclass(eq=False, repr=False)
class _Stacking(TransformerMixin, NamedEnsemble):  # type: ignore[misc]
    estimators: Any
    final_estimator: Any = None
    _: KW_ONLY
    cv: Any = None
    n_jobs: int | None = None
    passthrough: bool = False
    verbose: int = 0

    def predict(self, X: Any, **predict_params: Any) -> Any:
        """The meta-learner's prediction. It also gets `predict_params`."""
        features = self._features(X)
        if predict_params and get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "predict", **predict_params)
            predict_params = routed["final_estimator_"]["predict"]
        return self.final_estimator_.predict(features, **predict_params)

    def transform(self, X: Any) -> Any:
        """The members' predictions side by side, followed by X with `passthrough`."""
        features = self._features(X)
        return features if self._passthrough else np.asarray(features)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """The names of the columns of `transform`."""
        given = self._input_names(input_features).tolist()
        passed = given if self._passthrough else []
        return np.array([*distinct_from(passed, self._meta_names), *passed], dtype=object)

    def get_metadata_routing(self) -> MetadataRouter:
        """Metadata for `fit` goes to the members, and for `predict` to the meta-learner."""
        final = getattr(self, "final_estimator_", self.final_estimator)
        mapping = MethodMapping().add(caller="predict", callee="predict")
        return super().get_metadata_routing().add(final_estimator_=final, method_mapping=mapping)

    def _default_final(self, training: Training) -> Any:
        raise NotImplementedError

    def _method(self, name: str, member: Any) -> str:
        for method in _METHODS if self.stack_method == "auto" else [self.stack_method]:
            if hasattr(member, method):
                return method
        raise ValueError(
            f"Underlying estimator {name} does not implement the method {self.stack_method}."
        )

    def _learn(
        self, named: dict[str, Any], training: Training, fitted: FittedMembers | None
    ) -> dict[str, Any]:
        training = training.without_absent_classes()
        task, rows, final = training.task, training.rows, self._final_template(training)
        methods = [self._method(name, member) for name, member in named.items()]
        is_prefit = isinstance(self.cv, str) and self.cv == "prefit"
        if is_prefit:
            members = list(named.values())
            for member in members:
                check_is_fitted(member)
            tables = [
                response_table(m, how, rows.X, task)
                for m, how in zip(members, methods, strict=True)
            ]
        elif fitted:
            members, tables = fitted.members, list(fitted.predictions)
        else:
            held_out = cross_fit(
                named, training, self.cv, methods, n_jobs=self.n_jobs, verbose=bool(self.verbose)
            )
            members, tables = held_out.members, held_out.predictions
        blocks = _without_complements(tables, methods, task)
        names = self._column_names([block.shape[1] for block in blocks], list(named))
        table, as_frame = np.hstack(blocks), frame_library(rows.X) is not None
        features = meta_features(
            table, names, rows.X, passthrough=self.passthrough, as_frame=as_frame
        )
        meta_training = training.with_features(features).take(
            np.flatnonzero(~np.isnan(table.sum(axis=1)))
        )
        # The default meta-learner's products are so small that BLAS's threads only slow it.
        is_small = self.final_estimator is None and not self.passthrough
        with one_blas_thread() if is_small else nullcontext():
            final = meta_training.fit(final)
        learned = {
            "estimators_": members,
            "final_estimator_": final,
            "stack_method_": methods,
            "_methods": methods,
            "_member_task": task,
            "_meta_names": names,
            "_passthrough": bool(self.passthrough),
            "_as_frame": as_frame,
        }
        return learned if is_prefit else learned | {"oof_predictions_": rows.spread(table, np.nan)}

    def _final_template(self, training: Training) -> Any:
        final = self.final_estimator
        if final is None:
            final = self._default_final(training)
            return make_pipeline(Standardiser(), final) if self.passthrough else final
        if not (is_classifier(final) if training.task.classes else is_regressor(final)):
            kind = "classifier" if training.task.classes else "regressor"
            raise ValueError(f"'final_estimator' parameter should be a {kind}. Got {final!r}.")
        return final

    def _features(self, X: Any) -> Any:
        tables = self._member_tables(X)
        table = np.hstack(_without_complements(tables, self._methods, self._member_task))
        return meta_features(
            table, self._meta_names, X, passthrough=self._passthrough, as_frame=self._as_frame
        )


def stack_out_of_fold(
    tables: Sequence[Floats], training: Training, splits: Sequence[Split]
) -> list[Floats]:
    """For each split's test rows, the default meta-learner's answers from the members' tables."""
    task = training.task
    method, kind = (
        ("predict_proba", StackingClassifier) if task.classes else ("predict", StackingRegressor)
    )
    features = np.hstack(_without_complements(tables, [method] * len(tables), task))
    meta, answers = training.with_features(features), []
    for train, test in splits:
        check_deadline()
        known = train[~np.isnan(features[train].sum(axis=1))]
        if len(known) < 2:  # none come before a time series' first split
            answers.append(np.mean([table[test] for table in tables], axis=0))
        else:
            with one_blas_thread():
                final = meta.take(known).fit(kind([])._default_final(training))
            answers.append(response_table(final, method, features[test], task))
    return answers


def _without_complements(
    tables: Sequence[Floats], methods: Sequence[str], task: Task
) -> list[Floats]:
    """Drop the first of two classes' probabilities, which the second determines."""
    return [
        table[:, 1:] if method == "predict_proba" and task.widths == [2] else table
        for table, method in zip(tables, methods, strict=True)
    ]


def _final_has(method: str) -> Callable[[Any], bool]:
    def check(stack: Any) -> bool:
        if hasattr(getattr(stack, "final_estimator_", None), method):
            return True
        if stack.final_estimator is None:
            return method == "predict_proba" or getattr(stack, "n_outputs_", 1) == 1
        return hasattr(stack.final_estimator, method)

    return check


@dataclass(kw_only=True, eq=False, repr=False)
class StackingClassifier(ClassifierMixin, _Stacking):  # type: ignore[misc]
    """A classifier that learns from other estimators' out-of-fold predictions.

    The parameters are scikit-learn's, with these additions.

    Parameters
    ----------
    cv : int, splitter, list of splits, "oob", "prefit" or None
        Any splitter will do. Rows that are never tested are left out of the meta-learner's
        training, and repeated predictions are averaged. With "oob", our bagged members give
        their out-of-bag predictions, and only the others are fitted on folds.

    Attributes
    ----------
    oof_predictions_ : ndarray of shape (n_rows, n_columns)
        What the meta-learner was trained on, laid out as in `transform` but without X. NaN for
        a row that has no prediction. Absent with `cv="prefit"`.
    """

    stack_method: str = "auto"

    allowed_parameters: ClassVar = _SHARED | {"stack_method": one_of("auto", *_METHODS)}

    @available_if(_final_has("predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """The meta-learner's probabilities; with several labels, that each is present."""
        features = self._features(X)
        return response_table(self.final_estimator_, "predict_proba", features, self._task)

    @available_if(_final_has("decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Floats:
        """The meta-learner's decision function."""
        features = self._features(X)
        scores = response_table(self.final_estimator_, "decision_function", features, self._task)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def _takes_several_outputs(self, y: Any) -> bool:
        # The width is tested first, since `is_multilabel` would pad every text in a list to the
        # length of the longest.
        return (Header.of(y).n_features or 1) > 1 and bool(is_multilabel(y))

    def _accepts(self, member: Any) -> bool:
        return bool(is_classifier(member) or is_regressor(member))

    def _default_final(self, training: Training) -> Any:
        final = LogisticRegression()
        return final if training.task.n_outputs == 1 else MultiOutputClassifier(final)


@dataclass(kw_only=True, eq=False, repr=False)
class StackingRegressor(RegressorMixin, _Stacking):  # type: ignore[misc]
    """A regressor that learns from other regressors' out-of-fold predictions.

    See `StackingClassifier`. The default meta-learner is a ridge regression whose penalties
    follow the unit of y.
    """

    stack_method: ClassVar[str] = "predict"
    allowed_parameters: ClassVar = _SHARED

    def _default_final(self, training: Training) -> Any:
        y, weights = training.rows.y[0], training.rows.weights
        # The features are in the unit of y, unless they are standardised along with X.
        variance = 1.0 if self.passthrough or y.min() == y.max() else y.var()
        return RidgeCV(alphas=tuple((_PENALTIES * variance * weights.mean()).tolist()))
