"""What every estimator on an encoded table does."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, is_classifier
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from cobblers.base.parameters import Allowed, check_parameters
from cobblers.base.progress import progress
from cobblers.base.seeds import root_seed
from cobblers.columns.task import Task, read_rows
from cobblers.kernels.layout import Floats
from cobblers.learners.blas import one_blas_thread
from cobblers.learners.encoder import Encoder
from cobblers.learners.fitted import FittedLearner, Function
from cobblers.trees.fitted import Contents


class Trainer:
    """An estimator's parameters applied to one table of inputs. It fits any number of functions.

    In all methods, `y` is [row]: class numbers or values. A class may have no weight.
    """

    n_steps: int | None = None  # the most that `fit` reports
    batch_size = 1  # how many bags `fit` takes at once; it must not depend on the threads

    def start_bags(self, y: NDArray[Any], weights: Floats) -> None:
        """Do the work that all bags of these rows share, such as finding a warm start."""

    def fit(
        self, y: NDArray[Any], weights: Floats, seeds: Sequence[int], report: Callable[[int], None]
    ) -> Sequence[Function]:
        """A function for each row of `weights`, [member, row], in which 1 stands for one row.

        Several threads may call this at once. It gives `report` the number of steps done.
        """
        raise NotImplementedError


class EncodedEstimator(BaseEstimator):  # type: ignore[misc]
    """A subclass gives its parameters, `allowed_parameters` and `trainer`.

    `class_weight`, `random_state` and `verbose` take effect if it has them.
    """

    allowed_parameters: ClassVar[Mapping[str, Allowed]]

    def encode(self, X: Any, weights: Floats | None) -> tuple[Encoder, Floats]:
        return Encoder.learn(X, weights)

    def trainer(self, encoder: Encoder, inputs: Floats, task: Task) -> Trainer:
        raise NotImplementedError

    def adopt(self, fitted: FittedLearner) -> Self:
        """Take an already fitted function as the result of `fit`."""
        self._fitted = fitted
        fitted.task.set_fitted_attributes(fitted.encoder.schema.header, self)
        return self

    @one_blas_thread()
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Encode the table and fit the model. A weight of 1 counts as one row."""
        check_parameters(self, self.allowed_parameters)
        class_weight = getattr(self, "class_weight", None)
        task, rows = read_rows(
            X, y, sample_weight, class_weight, classify=is_classifier(self), multi_output=False
        )
        encoder, inputs = self.encode(rows.X, rows.weights)
        trainer = self.trainer(encoder, inputs, task)
        seed, shown = root_seed(getattr(self, "random_state", 0)), getattr(self, "verbose", 0)
        with progress(type(self).__name__, trainer.n_steps, bool(shown)) as report:
            [function] = trainer.fit(rows.y[0], rows.weights[None], [seed], report)
        return self.adopt(FittedLearner(encoder, task, function))

    def predict(self, X: Any) -> NDArray[Any]:
        """The value, or the likeliest class."""
        table = self._table(X)
        return self._fitted.task.predictions(table)

    def _table(self, X: Any) -> Floats:
        check_is_fitted(self)
        return self._fitted.predict_table(self._fitted.read(X, type(self).__name__))

    def __cobblers_contents__(self) -> Contents:
        check_is_fitted(self)
        return Contents(self._fitted, self._fitted.encoder.schema)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags


class EncodedClassifier(ClassifierMixin, EncodedEstimator):  # type: ignore[misc]
    def predict_proba(self, X: Any) -> Floats:
        """Each class's probability."""
        return self._table(X)

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self._table(X))
