"""A stand-in for classifiers, such as XGBoost's, that take only 0, 1, 2... as labels."""

from dataclasses import dataclass
from typing import Any, Self

from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from cobblers.columns.rows import count_rows
from cobblers.columns.targets import read_labels
from cobblers.columns.task import Task
from cobblers.trees.fitted import Contents


def _when_offered(method: str) -> Any:
    return available_if(lambda numbered: hasattr(numbered.estimator, method))


@dataclass(eq=False, repr=False)
class NumberedClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """A classifier that is fitted to positions in `classes_`, and answers with the labels.

    The fitted classifier is `estimator_`. What it learned, such as `feature_importances_`, can be
    read here too.
    """

    estimator: Any

    def fit(self, X: Any, y: Any, **arguments: Any) -> Self:
        labels = read_labels(y, count_rows(X), multi_output=False)
        self.estimator_ = clone(self.estimator).fit(X, labels.codes[0].astype(int), **arguments)
        self.classes_ = labels.classes[0]
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        return Task([self.classes_]).decode([self.estimator_.predict(X).ravel().astype(int)])

    @_when_offered("predict_proba")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        return self.estimator_.predict_proba(X)

    @_when_offered("decision_function")  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Any:
        return self.estimator_.decision_function(X)

    def __cobblers_contents__(self) -> Contents:
        check_is_fitted(self)
        return Contents.wrapping(self.estimator_, type(self).__name__)

    def __getattr__(self, name: str) -> Any:
        if name.endswith("_") and not name.startswith("_") and "estimator_" in vars(self):
            return getattr(self.estimator_, name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
