"""Neural nets on any table."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, cast

from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from cobblers.base.parameters import (
    BOOLEAN,
    CLASS_WEIGHT,
    NONE,
    RANDOM_STATE,
    VERBOSE,
    Allowed,
    integer,
    number,
    one_of,
)
from cobblers.columns.task import Task
from cobblers.kernels.layout import Floats
from cobblers.kernels.net.layout import ACTIVATIONS
from cobblers.learners.base import EncodedClassifier, EncodedEstimator
from cobblers.learners.encoder import Encoder
from cobblers.learners.net.function import NetFunction
from cobblers.learners.net.trainer import NetTrainer

MOST_LEVELS = 12  # a category with more is embedded
_SIZES = Allowed(
    lambda sizes: isinstance(sizes, tuple | list) and all(map(integer(1).accepts, sizes)),
    "a tuple of them",
)
_SHARED = {
    "hidden_layer_sizes": integer(1) | _SIZES,
    "activation": one_of(*ACTIVATIONS),
    "effort": number(0, ends="()"),
    "alpha": number(0, 1e9, "[]"),
    "batch_size": one_of("auto") | integer(1),
    "learning_rate_init": NONE | number(0, 1, "(]"),
    "max_iter": NONE | integer(1),
    "early_stopping": one_of("auto") | BOOLEAN,
    "random_state": RANDOM_STATE,
    "verbose": VERBOSE,
}


@dataclass(eq=False, repr=False)
class _Net(EncodedEstimator):
    hidden_layer_sizes: int | Sequence[int] = (64, 64, 64)
    activation: str = "silu"
    _: KW_ONLY
    effort: float = 1.0
    alpha: float = 0.2
    batch_size: int | str = "auto"
    learning_rate_init: float | None = None
    max_iter: int | None = None
    early_stopping: bool | str = "auto"
    random_state: Any = None
    verbose: int = 0

    def encode(self, X: Any, weights: Floats | None) -> tuple[Encoder, Floats]:
        return Encoder.learn(X, weights, reach=2.0, most_levels=MOST_LEVELS, embed=True)

    def trainer(self, encoder: Encoder, inputs: Floats, task: Task) -> NetTrainer:
        return NetTrainer(self, encoder, inputs, task)

    @property
    def n_iter_(self) -> int:
        """The epochs of all its nets together."""
        check_is_fitted(self)
        return cast("NetFunction", self._fitted.function).n_epochs


@dataclass(kw_only=True, eq=False, repr=False)
class NetClassifier(EncodedClassifier, _Net):
    """A neural net, from a weak learner of one hidden unit to a strong model for tables.

    Parameters
    ----------
    hidden_layer_sizes : int or tuple of int
        With at most 32 units in all, the net is a weak learner, and is trained plainly and briefly.
    activation : {"silu", "relu", "tanh", "logistic"}
        That of the hidden units.
    effort : float
        The fit takes about this many times as long as by default, for more steps and more nets.
    alpha : float
        The L2 penalty on the weights, against the loss summed over the rows.
    batch_size : int or "auto"
        It is rounded up to a multiple of 16.
    learning_rate_init : float or None
        Adam's highest rate. None takes one that suits the widest layer.
    max_iter : int or None
        The most epochs of each net. None chooses by the size of the table and `effort`.
    early_stopping : bool or "auto"
        Whether to hold rows out, to stop and calibrate on. Steps that are left over then train
        further nets, which are averaged. "auto" does so unless the net is a weak learner.
    random_state : int, RandomState or None
        Seeds the starting weights, the batches and the held-out rows.
    verbose : int
        Above 0, show progress.
    class_weight : dict, "balanced" or None
        Multiplies the rows' weights.
    """

    class_weight: Any = None

    allowed_parameters: ClassVar = _SHARED | {"class_weight": CLASS_WEIGHT}


@dataclass(kw_only=True, eq=False, repr=False)
class NetRegressor(RegressorMixin, _Net):  # type: ignore[misc]
    """A neural net for squared error, within the range of the labels. See `NetClassifier`."""

    allowed_parameters: ClassVar = _SHARED
