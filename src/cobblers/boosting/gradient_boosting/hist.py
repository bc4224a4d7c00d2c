"""Second-order gradient boosting, with the parameters of scikit-learn's HistGradientBoosting."""

import math
from collections.abc import Collection
from copy import copy
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn import ensemble as sklearn_ensemble
from sklearn.base import RegressorMixin

from cobblers.base.parameters import (
    BOOLEAN,
    CLASS_WEIGHT,
    NONE,
    Allowed,
    instance,
    integer,
    number,
    one_of,
    share,
)
from cobblers.base.threads import default_threads
from cobblers.boosting.backend import Backend
from cobblers.boosting.booster import BoosterClassifier
from cobblers.boosting.gradient_boosting.base import (
    CLASS_LOSS,
    POWER,
    SHARED_PARAMETERS,
    VALUE_LOSS,
    GradientBooster,
)
from cobblers.boosting.gradient_boosting.categories import categorical_positions
from cobblers.boosting.gradient_boosting.scoring import LossScores, ScorerScores
from cobblers.boosting.gradient_boosting.stopping import Plateau
from cobblers.boosting.losses.base import Loss
from cobblers.boosting.losses.log_link import LogLinkLoss
from cobblers.boosting.model import BoostedModel
from cobblers.boosting.protocol import TargetSummary
from cobblers.columns.header import Header
from cobblers.kernels.layout import MAX_BINS
from cobblers.trees.settings import HistogramOptions

_MOST_ROWS_WITHOUT_STOPPING = 10_000  # with early_stopping="auto"

_PARAMETERS = SHARED_PARAMETERS | {
    "learning_rate": number(0, ends="()"),
    "max_iter": integer(1),
    "min_samples_leaf": integer(1),
    "splitter": one_of("best", "random"),
    "max_bins": Allowed(
        lambda n: isinstance(n, Integral) and 2 <= int(n) <= MAX_BINS,
        f"an integer from 2 to {MAX_BINS}",
    ),
    "categorical_features": NONE
    | one_of("from_dtype")
    | Allowed(
        lambda given: isinstance(given, Collection) and not isinstance(given, str),
        "a mask or a list of positions or names",
    ),
    "early_stopping": BOOLEAN | one_of("auto"),
    "scoring": NONE | instance("a name", str) | Allowed(callable, "a callable"),
    "validation_fraction": NONE | share("()") | integer(1),
    "n_iter_no_change": integer(1),
}


@dataclass(eq=False, repr=False)
class _Hist(GradientBooster):
    loss: str
    _: KW_ONLY
    max_iter: int = 100
    max_leaf_nodes: int | None = 31
    max_depth: int | None = None
    min_samples_leaf: int = 20
    max_features: int | float | str | None = 1.0
    splitter: str = "best"
    max_bins: int = 255
    categorical_features: Any = "from_dtype"
    early_stopping: bool | str = "auto"
    scoring: Any = "loss"
    validation_fraction: int | float | None = 0.1
    n_iter_no_change: int = 10
    tol: float = 1e-7

    _rounds_parameter = "max_iter"
    _longest_row_move = 0.5
    _tree_parameters = (
        "max_leaf_nodes",
        "max_depth",
        "min_samples_leaf",
        "max_features",
        "splitter",
        "monotonic_cst",
        "interaction_cst",
    )

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Boost for `max_iter` rounds, or until early stopping ends it.

        Early stopping watches `X_val` and `y_val` if they are given, and holds no rows out.
        """
        problem = self._pose(X, y, sample_weight)
        task, live, n_rows = problem.task, problem.live, len(problem.train)
        is_given = X_val is not None or y_val is not None or sample_weight_val is not None
        stops = self._stops_early(n_rows, is_given)
        if is_given:
            if not stops or X_val is None or y_val is None:
                raise ValueError("X_val and y_val go together, and need early_stopping.")
            held = self._read_further_rows(X_val, y_val, sample_weight_val, task, live)
            self._choose_loss(len(live)).check_targets(held, "y_val")
            problem = replace(problem, held=held)
        else:
            problem = problem.holding_out(self._held_share(n_rows))
        categorical = categorical_positions(self.categorical_features, Header.of(X))
        backend = self._local_backend(task, problem.train, problem.held, categorical=categorical)
        self._adopt(*self._boost(backend, problem.targets, problem.seed, problem.earlier, stops))
        return self

    def with_rounds(self, count: int) -> Self:
        """A fitted copy that has only the first rounds, such as those up to the best score."""
        if not 1 <= count <= len(self):
            raise ValueError(f"count must be from 1 to {len(self)}. Got {count!r} instead.")
        shorter = copy(self)
        shorter.max_iter = count
        shorter._model = replace(
            self._model, rounds=self._model.rounds.first(count), most_rounds=count
        )
        for name in "train_score_", "validation_score_":
            setattr(shorter, name, getattr(self, name)[: count + 1])
        return shorter

    @property
    def n_iter_(self) -> int:
        """The number of rounds that were made."""
        return len(self)

    @property
    def is_categorical_(self) -> NDArray[np.bool_] | None:
        """Which features are split as sets of levels, or None if none is."""
        mask = self._trees().schema.n_levels > 0
        return mask if mask.any() else None

    def _stops_early(self, n_rows: int, has_validation_rows: bool = False) -> bool:
        if isinstance(self.early_stopping, str):
            return has_validation_rows or n_rows > _MOST_ROWS_WITHOUT_STOPPING
        return bool(self.early_stopping)

    def _held_share(self, n_rows: int) -> float:
        if not self._stops_early(n_rows) or (size := self.validation_fraction) is None:
            return 0.0
        if size >= n_rows:
            raise ValueError(f"validation_fraction={size} leaves none of the {n_rows} rows.")
        return size / n_rows if isinstance(size, Integral) else size

    def _boost(
        self,
        backend: Backend,
        targets: TargetSummary,
        seed: int,
        earlier: BoostedModel | None,
        stops: bool | None = None,
    ) -> tuple[BoostedModel, dict[str, Any]]:
        stops = self._stops_early(targets.n_rows) if stops is None else stops
        template = self._template()
        if share("()").accepts(template.max_features):
            # A share is rounded up here, and down by a tree.
            template.max_features = math.ceil(template.max_features * targets.n_features)
        model = self._prepare(backend, targets, template, seed, earlier)
        scores: LossScores | ScorerScores
        if stops and self.scoring != "loss":
            scores, at_once = ScorerScores(self, self.scoring, model), 1
        else:
            scores, at_once = LossScores(self._reported_scale(len(model.live))), self.max_iter
        stopping = Plateau(scores, self.n_iter_no_change, self.tol, at_once) if stops else None
        model, reason = self._add_rounds(backend, model, stopping)
        return model, {
            "estimator_": template,
            "stop_reason_": reason,
            "do_early_stopping_": stops,
            "train_score_": np.array(scores.training, np.float64),
            "validation_score_": np.array(scores.validation, np.float64),
        }

    def _reported_scale(self, n_classes: int) -> float:
        return -0.5 if self.loss == "squared_error" else -1

    def _histogram_options(self, loss: Loss, targets: TargetSummary) -> HistogramOptions:
        options = HistogramOptions(int(self.max_bins))
        if isinstance(loss, LogLinkLoss):  # small targets have small Hessians, and must still split
            least = options.min_hessian * min(targets.mean, 1) ** (2 - loss.power)
            return options._replace(min_hessian=least)
        return options

    def _needs_all_rows(self) -> str | None:
        if self.early_stopping and self.scoring != "loss":
            return f"scoring={self.scoring!r} calls a scorer on the rows. Use scoring='loss'."
        return super()._needs_all_rows()

    def _n_threads(self) -> int:
        return default_threads() if self.n_jobs is None else super()._n_threads()


@dataclass(eq=False, repr=False)
class HistGradientBoostingClassifier(BoosterClassifier, _Hist):
    """Gradient boosting in which both splits and leaves use the loss's curvature.

    It has the parameters, attributes and methods of scikit-learn's class, and `estimators_`,
    `feature_importances_` and `apply` too. It takes sparse matrices, and frames with strings,
    categories, datetimes and missing values. These parameters are added or wider.

    Parameters
    ----------
    loss : {"log_loss", "exponential"}
        The second is for two classes.
    subsample : float
        The share of the rows, drawn without replacement, that each round sees.
    max_features : float, int, "sqrt", "log2" or None
        The share or number of the features that a split chooses among.
    splitter : {"best", "random"}
        With "random", each feature offers one random threshold, which gives smoother models.
    interaction_cst : list of lists, "pairwise", "no_interactions" or None
        The groups of features, by name or position, that may share a branch.
    n_jobs : int or None
        Threads; by default OMP_NUM_THREADS, or else one for each physical core. The model does
        not depend on it.
    """

    loss: str = "log_loss"
    _: KW_ONLY
    class_weight: Any = None

    allowed_parameters: ClassVar = _PARAMETERS | {"loss": CLASS_LOSS, "class_weight": CLASS_WEIGHT}


@dataclass(eq=False, repr=False)
class HistGradientBoostingRegressor(RegressorMixin, _Hist):  # type: ignore[misc]
    """Gradient boosting of a number. See `HistGradientBoostingClassifier` for what the two share.

    Parameters
    ----------
    loss : {"squared_error", "absolute_error", "huber", "quantile", "poisson", "gamma", "tweedie"}
        The last three model the log of the mean.
    quantile : float or None
        The quantile to predict, or the share of the residuals that Huber's loss squares, which
        is 0.9 by default.
    power : float
        Of the Tweedie loss, between 1 (Poisson) and 2 (gamma).
    """

    loss: str = "squared_error"
    _: KW_ONLY
    quantile: float | None = None
    power: float = 1.5

    allowed_parameters: ClassVar = _PARAMETERS | {
        "loss": VALUE_LOSS,
        "quantile": NONE | number(0, 1, "()"),
        "power": POWER,
    }

    def _quantile(self) -> float:
        if self.quantile is None and self.loss == "quantile":
            raise ValueError("loss='quantile' needs the quantile parameter, such as quantile=0.9.")
        return 0.9 if self.quantile is None else float(self.quantile)


# `partial_dependence` offers its recursion method only to what counts as its own class.
sklearn_ensemble.HistGradientBoostingClassifier.register(HistGradientBoostingClassifier)
sklearn_ensemble.HistGradientBoostingRegressor.register(HistGradientBoostingRegressor)
