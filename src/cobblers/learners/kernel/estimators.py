"""Kernel machines on any table."""

from dataclasses import dataclass
from typing import Any, ClassVar

from sklearn.base import RegressorMixin

from cobblers.base.parameters import CLASS_WEIGHT, RANDOM_STATE, VERBOSE, number
from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats
from cobblers.learners.base import EncodedClassifier, EncodedEstimator
from cobblers.learners.encoder import Encoder
from cobblers.learners.kernel.trainer import KernelTrainer

_SHARED = {"effort": number(0.01, 100, "[]"), "random_state": RANDOM_STATE, "verbose": VERBOSE}


@dataclass(kw_only=True, eq=False, repr=False)
class _Kernel(EncodedEstimator):
    effort: float = 1.0
    random_state: Any = None
    verbose: int = 0

    def trainer(self, encoder: Encoder, inputs: Floats, task: Task) -> KernelTrainer:
        return KernelTrainer(inputs, task, float(self.effort))


@dataclass(kw_only=True, eq=False, repr=False)
class KernelClassifier(EncodedClassifier, _Kernel):
    """A kernel regression for each class, calibrated on its leave-one-out estimates.

    It learns its own metric, smoothness and noise, and suits smooth borders and classes with few
    rows.

    Parameters
    ----------
    effort : float
        About how many times the default's time to spend, on more and larger batches for learning
        the kernel, and on larger cells in a large table.
    random_state : int, RandomState or None
        For the batches and cells.
    class_weight : dict, "balanced" or None
        Multiplies the rows' weights.
    """

    class_weight: Any = None

    allowed_parameters: ClassVar = _SHARED | {"class_weight": CLASS_WEIGHT}


@dataclass(kw_only=True, eq=False, repr=False)
class KernelRegressor(RegressorMixin, _Kernel):  # type: ignore[misc]
    """The mean of a Gaussian process that learns its own metric, smoothness and noise.

    See `KernelClassifier`.
    """

    allowed_parameters: ClassVar = _SHARED
