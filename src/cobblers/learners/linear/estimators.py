"""Linear and logistic regression on any table."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, cast

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from cobblers.base.parameters import CLASS_WEIGHT, NONE, number, one_of
from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats
from cobblers.learners.base import EncodedClassifier, EncodedEstimator
from cobblers.learners.encoder import Encoder
from cobblers.learners.linear.function import LinearFunction
from cobblers.learners.linear.trainer import LinearTrainer

_SHARED = {
    "penalty": NONE | one_of("ridge", "lasso", "none"),
    "alpha": one_of("auto") | number(0, ends="()"),
    "reach": number(0, ends="(]"),
}
MOST_LEVELS = 128


@dataclass(eq=False, repr=False)
class _Linear(EncodedEstimator):
    penalty: str | None = "ridge"
    _: KW_ONLY
    alpha: float | str = "auto"
    reach: float = 4.0

    def encode(self, X: Any, weights: Floats | None) -> tuple[Encoder, Floats]:
        return Encoder.learn(X, weights, reach=self.reach, most_levels=MOST_LEVELS)

    def trainer(self, encoder: Encoder, inputs: Floats, task: Task) -> LinearTrainer:
        alpha = None if self.alpha == "auto" else float(self.alpha)
        alpha = alpha if self.penalty in ("ridge", "lasso") else 0.0
        return LinearTrainer(inputs, task, self.penalty == "lasso", alpha)

    @property
    def alpha_(self) -> float:
        """The strength of the penalty, as given or chosen."""
        return self._function.alpha

    @property
    def input_names_(self) -> list[str]:
        """The encoded inputs, such as "age", "age is missing" and "colour = red"."""
        check_is_fitted(self)
        return self._fitted.encoder.input_names

    @property
    def input_coef_(self) -> Floats:
        """The slope of each score on each encoded input, [score, input]."""
        return self._function.slopes[:, : len(self._fitted.encoder.sources)]

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the slopes' sizes, which `SelectFromModel` and `RFE` read."""
        sizes = np.abs(self.input_coef_).sum(axis=0)
        by_column = np.bincount(self._fitted.encoder.sources, sizes, self.n_features_in_)
        return np.asarray(by_column / (by_column.sum() or 1.0))

    @property
    def intercept_(self) -> Floats:
        """Each score where all the encoded inputs are 0."""
        return self._function.intercepts

    @property
    def _function(self) -> LinearFunction:
        check_is_fitted(self)
        return cast("LinearFunction", self._fitted.function)


@dataclass(kw_only=True, eq=False, repr=False)
class LinearClassifier(EncodedClassifier, _Linear):
    """Logistic regression, multinomial for more than two classes, on standardised columns.

    Parameters
    ----------
    penalty : {"ridge", "lasso", "none"}
        Half the sum of the squared slopes, or the sum of their sizes.
    alpha : float or "auto"
        The penalty's weight against the summed log loss, which is scikit-learn's 1 / C. "auto"
        chooses it by cross-validation.
    reach : float
        Numbers further from their median than this many robust standard deviations grow only as
        a logarithm. With `math.inf`, the model is linear everywhere.
    class_weight : dict, "balanced" or None
        Multiplies the rows' weights.
    """

    class_weight: Any = None

    allowed_parameters: ClassVar = _SHARED | {"class_weight": CLASS_WEIGHT}


@dataclass(kw_only=True, eq=False, repr=False)
class LinearRegressor(RegressorMixin, _Linear):  # type: ignore[misc]
    """Least squares on standardised columns.

    See `LinearClassifier`. `alpha` means what it does in scikit-learn's `Ridge` or `Lasso`. For
    ridge, "auto" takes the one with the least leave-one-out error.
    """

    allowed_parameters: ClassVar = _SHARED
