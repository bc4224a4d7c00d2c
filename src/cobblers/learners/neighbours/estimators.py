"""Nearest neighbours on any table."""

from dataclasses import dataclass
from typing import Any, ClassVar, cast

from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from cobblers.base.parameters import CLASS_WEIGHT, integer, one_of
from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats
from cobblers.learners.base import EncodedClassifier, EncodedEstimator
from cobblers.learners.encoder import Encoder
from cobblers.learners.neighbours.function import NeighboursFunction
from cobblers.learners.neighbours.trainer import NeighboursTrainer

_SHARED = {"n_neighbors": one_of("auto") | integer(1)}


@dataclass(eq=False, repr=False)
class _Neighbors(EncodedEstimator):
    n_neighbors: int | str = "auto"

    def trainer(self, encoder: Encoder, inputs: Floats, task: Task) -> NeighboursTrainer:
        count = None if self.n_neighbors == "auto" else int(self.n_neighbors)
        return NeighboursTrainer(inputs, task, count)

    @property
    def n_neighbors_(self) -> int:
        """The number of neighbours, as given or chosen."""
        check_is_fitted(self)
        return cast("NeighboursFunction", self._fitted.function).n_neighbors


@dataclass(kw_only=True, eq=False, repr=False)
class NeighborsClassifier(EncodedClassifier, _Neighbors):
    """The classes of the nearest rows, weighted by distance and smoothed towards their shares.

    Parameters
    ----------
    n_neighbors : int or "auto"
        Equal rows count as one. "auto" takes the number, up to 256, with the least leave-one-out
        loss.
    class_weight : dict, "balanced" or None
        Multiplies the rows' weights.
    """

    class_weight: Any = None

    allowed_parameters: ClassVar = _SHARED | {"class_weight": CLASS_WEIGHT}


@dataclass(kw_only=True, eq=False, repr=False)
class NeighborsRegressor(RegressorMixin, _Neighbors):  # type: ignore[misc]
    """The mean of the nearest rows, weighted by distance. See `NeighborsClassifier`."""

    allowed_parameters: ClassVar = _SHARED
