"""The public nets."""

from collections.abc import Sequence
from typing import Any, ClassVar

from sklearn.base import RegressorMixin

from cobblers.base.parameters import RANDOM_STATE, VERBOSE, Allowed, integer, number, one_of
from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats
from cobblers.kernels.net.layout import ACTIVATIONS
from cobblers.learners.base import EncodedClassifier, EncodedEstimator
from cobblers.learners.encoder import Encoder
from cobblers.learners.net.trainer import NetTrainer

_MOST_FLAGGED_LEVELS = 12
_SIZES = integer(1) | Allowed(
    lambda sizes: isinstance(sizes, tuple | list) and all(map(integer(1).accepts, sizes)),
    "a tuple of them",
)


class BaseNet(EncodedEstimator):
    allowed_parameters: ClassVar = {
        "hidden_layer_sizes": _SIZES,
        "activation": one_of(*ACTIVATIONS),
        "effort": number(0, ends="()"),
        "random_state": RANDOM_STATE,
        "verbose": VERBOSE,
    }

    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] = (64, 64, 64),
        activation: str = "silu",
        *,
        effort: float = 1.0,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.effort = effort
        self.random_state = random_state
        self.verbose = verbose

    def encode(self, X: Any, weights: Floats | None) -> tuple[Encoder, Floats]:
        return Encoder.learn(X, weights, reach=2.0, most_levels=_MOST_FLAGGED_LEVELS, embed=True)

    def trainer(self, encoder: Encoder, inputs: Floats, task: Task) -> NetTrainer:
        return NetTrainer(self, encoder, inputs, task)


class NetClassifier(EncodedClassifier, BaseNet):
    """A neural net for tables."""


class NetRegressor(RegressorMixin, BaseNet):  # type: ignore[misc]
    """A neural net for tables."""
