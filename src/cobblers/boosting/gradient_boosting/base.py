"""What the GradientBoosting and HistGradientBoosting pairs share."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from cobblers.base.parameters import (
    BOOLEAN,
    N_JOBS,
    RANDOM_STATE,
    VERBOSE,
    check_parameters,
    number,
    one_of,
)
from cobblers.base.seeds import derive_seed, root_seed
from cobblers.boosting.backend import BoostingJob
from cobblers.boosting.booster import Booster
from cobblers.boosting.loop import hold_out
from cobblers.boosting.losses import LOSSES
from cobblers.boosting.losses.base import Loss
from cobblers.boosting.losses.huber import HuberLoss
from cobblers.boosting.losses.log_loss import LONGEST_STEP, LogLoss
from cobblers.boosting.losses.quantile import QuantileLoss
from cobblers.boosting.losses.tweedie import TweedieLoss
from cobblers.boosting.model import BoostedModel
from cobblers.boosting.newton import Newton
from cobblers.boosting.protocol import BoostingMethod, TargetSummary
from cobblers.columns.task import Rows, Task
from cobblers.kernels.layout import Floats
from cobblers.members.native import NativeMembers
from cobblers.trees.dependence import partial_dependence
from cobblers.trees.estimators import DecisionTreeRegressor
from cobblers.trees.settings import TREE_PARAMETERS, HistogramOptions
from cobblers.trees.statistics import as_shares, variance_decreases

SHARED_PARAMETERS = {
    **{name: TREE_PARAMETERS[name] for name in ("max_depth", "max_leaf_nodes", "max_features")},
    "subsample": number(0, 1, "(]"),
    "l2_regularization": number(0),
    "tol": number(0),
    "warm_start": BOOLEAN,
    "n_jobs": N_JOBS,
    "random_state": RANDOM_STATE,
    "verbose": VERBOSE,
}
_CLASS_LOSSES = ("log_loss", "exponential")
CLASS_LOSS = one_of(*_CLASS_LOSSES)
VALUE_LOSS = one_of(*(name for name in LOSSES if name not in _CLASS_LOSSES))
POWER = number(1, 2, "()")._replace(
    wording="a number in (1, 2); for 1 use loss='poisson', and for 2 loss='gamma'"
)
_LEAST_RATE = 1e-9  # a learning rate may be 0


@dataclass(frozen=True, eq=False)
class Problem:
    """The rows of one call of `fit`, and the model that a warm start carries on from."""

    task: Task
    live: NDArray[np.intp]
    train: Rows
    held: Rows | None
    earlier: BoostedModel | None
    seed: int

    @property
    def targets(self) -> TargetSummary:
        return TargetSummary.of(self.task, self.live, self.train)

    def holding_out(self, share: float) -> "Problem":
        if not share or len(self.live) == 1:
            return self
        seed = derive_seed(self.seed, "validation")
        train, held = hold_out(self.train, share, bool(self.task.classes), seed)
        return replace(self, train=train.compact(), held=held)


@dataclass(kw_only=True, eq=False, repr=False)
class GradientBooster(Booster):
    learning_rate: float = 0.1
    subsample: float = 1.0
    l2_regularization: float = 0.0
    monotonic_cst: Any = None
    interaction_cst: Any = None
    warm_start: bool = False
    n_jobs: int | None = None
    random_state: Any = None
    verbose: int = 0

    _tree_parameters: ClassVar[tuple[str, ...]]  # those that pass unchanged to each tree
    # In log odds. Without a limit, a few wrong rows of a rare class can make the log loss diverge.
    _longest_row_move: ClassVar[float]

    def _quantile(self) -> float:
        """That of the quantile loss, or of the residuals at which Huber's loss turns linear."""
        raise NotImplementedError

    def _reported_scale(self, n_classes: int) -> float:
        """The factor from our mean loss to the figure in `train_score_`."""
        raise NotImplementedError

    def _histogram_options(self, loss: Loss, targets: TargetSummary) -> HistogramOptions:
        raise NotImplementedError

    @property
    def estimators_(self) -> Any:
        """The trees, [round, column of the score]. Their values lack the learning rate."""
        trees = np.fromiter(self._fitted_members().estimators, object)
        trees.flags.writeable = False  # an edit would not reach the model
        return trees.reshape(self._model.rounds.alphas.shape)

    def __len__(self) -> int:
        check_is_fitted(self)
        return self._model.rounds.n_rounds

    def __getitem__(self, index: Any) -> Any:
        return self.estimators_[index]

    @property
    def n_trees_per_iteration_(self) -> int:
        """One, or one for each class if there are more than two."""
        check_is_fitted(self)
        return self._model.method.per_round

    @property
    def feature_importances_(self) -> Floats:
        """Each feature's share of the gain of all splits."""
        trees = self._trees().trees
        return as_shares(variance_decreases(trees, self.n_features_in_).sum(axis=0))

    def apply(self, X: Any) -> NDArray[np.intp]:
        """The node number of each row's leaf: [row, round], and for a classifier [column] too."""
        matrix, shape = self._read(X), self._model.rounds.alphas.shape
        leaves = np.empty((matrix.shape[0], shape[0] * shape[1]), np.intp)
        for tree, nodes in enumerate(self._trees().trees.each_leaves(matrix, False)):
            leaves[:, tree] = nodes
        return leaves.reshape(len(leaves), *shape) if self._model.task.classes else leaves

    def _compute_partial_dependence_recursion(self, grid: Any, features: Any) -> Floats:
        """What `sklearn.inspection.partial_dependence` calls. It leaves out the baseline."""
        members, alphas = self._trees(), self._model.rounds.alphas
        # A node's weight is its sum of Hessians, which tells its size only if they are constant.
        by_count = not self._newton().loss.has_constant_hessian
        scores = partial_dependence(members.trees, alphas, members.schema, grid, features, by_count)
        return (
            np.atleast_2d(self._model.decisions(scores).T) if self._model.task.classes else scores.T
        )

    def _trees(self) -> NativeMembers:
        members = self._fitted_members()
        assert isinstance(members, NativeMembers)
        return members

    def _newton(self) -> Newton:
        assert isinstance(self._model.method, Newton)
        return self._model.method

    def _template(self, n_rows: int = 0) -> Any:
        from_self = {name: getattr(self, name) for name in self._tree_parameters}
        return DecisionTreeRegressor(**from_self)

    def _needs_all_rows(self) -> str | None:
        reason = f"loss={self.loss!r} sets each leaf from a quantile of its rows."
        return reason if LOSSES[self.loss].refits_leaves else None

    def __cobblers_job__(self) -> BoostingJob:
        return super().__cobblers_job__()._replace(check_targets=self._choose_loss(0).check_targets)

    def _choose_loss(self, n_classes: int) -> Loss:
        kind = LOSSES[self.loss]
        if kind is LogLoss:
            rate = max(float(self.learning_rate), _LEAST_RATE)
            return LogLoss(max(self._longest_row_move / rate, LONGEST_STEP))
        if kind is QuantileLoss or kind is HuberLoss:
            return kind(self._quantile())
        return TweedieLoss(float(self.power)) if kind is TweedieLoss else kind()

    def _choose_method(
        self, task: Task, targets: TargetSummary, earlier: BoostingMethod | None
    ) -> Newton:
        n_classes = len(targets.class_totals)
        loss = self._choose_loss(n_classes)
        if n_classes > 2 and self.monotonic_cst is not None:
            raise ValueError("monotonic_cst is not supported for multiclass classification.")
        if earlier and earlier.link != loss.link:
            raise ValueError(f"warm_start cannot change to loss={loss.name!r}, whose link differs.")
        baseline = earlier.baseline if isinstance(earlier, Newton) else loss.baseline(targets)
        options = self._histogram_options(loss, targets)._replace(
            l2_regularization=self.l2_regularization / targets.mean_weight
        )
        rate, subsample = float(self.learning_rate), float(self.subsample)
        return Newton(baseline, loss, n_classes, rate, subsample, options)

    def _pose(self, X: Any, y: Any, sample_weight: Any) -> Problem:
        check_parameters(self, self.allowed_parameters)
        task, rows, live = self._read_rows(X, y, sample_weight)
        self._choose_loss(len(live)).check_targets(rows)
        earlier = self._earlier_model(task, live)
        seed = earlier.seed if earlier else root_seed(self.random_state)
        return Problem(task, live, rows.compact(), None, earlier, seed)
