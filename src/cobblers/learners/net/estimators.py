"""The public nets."""

from collections.abc import Sequence
from typing import Any, ClassVar, cast

from sklearn.base import RegressorMixin

from cobblers.base.parameters import BOOLEAN, NONE, RANDOM_STATE, VERBOSE, Allowed, integer, number, one_of
from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats
from cobblers.kernels.net.layout import ACTIVATIONS
from cobblers.learners.base import EncodedClassifier, EncodedEstimator
from cobblers.learners.encoder import Encoder
from cobblers.learners.net.function import NetFunction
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
        "alpha": number(0),
        "batch_size": one_of("auto") | integer(1),
        "learning_rate_init": NONE | number(0, ends="()"),
        "max_iter": NONE | integer(1),
        "early_stopping": one_of("auto") | BOOLEAN,
        "random_state": RANDOM_STATE,
        "verbose": VERBOSE,
    }

    def __init__(
        self,
        hidden_layer_sizes: int | Sequence[int] = (64, 64, 64),
        activation: str = "silu",
        *,
        effort: float = 1.0,
        alpha: float = 0.2,
        batch_size: int | str = "auto",
        learning_rate_init: float | None = None,
        max_iter: int | None = None,
        early_stopping: bool | str = "auto",
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.hidden_layer_sizes = hidden_layer_sizes
        self.activation = activation
        self.effort = effort
        self.alpha = alpha
        self.batch_size = batch_size
        self.learning_rate_init = learning_rate_init
        self.max_iter = max_iter
        self.early_stopping = early_stopping
        self.random_state = random_state
        self.verbose = verbose

    @property
    def n_iter_(self) -> int:
        """The epochs of all the nets together."""
        return cast(NetFunction, self._fitted.function).n_epochs

    def encode(self, X: Any, weights: Floats | None) -> tuple[Encoder, Floats]:
        return Encoder.learn(X, weights, reach=2.0, most_levels=_MOST_FLAGGED_LEVELS, embed=True)

    def trainer(self, encoder: Encoder, inputs: Floats, task: Task) -> NetTrainer:
        return NetTrainer(self, encoder, inputs, task)


class NetClassifier(EncodedClassifier, BaseNet):
    """A neural net for tables."""


class NetRegressor(RegressorMixin, BaseNet):  # type: ignore[misc]
    """A neural net for tables."""
