"""The AdaBoost estimators."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin, is_regressor

from cobblers.base.parameters import BOOLEAN, CLASS_WEIGHT, one_of
from cobblers.boosting.adaboost_r2 import R2_LOSSES, AdaBoostR2
from cobblers.boosting.exponential import ALGORITHMS, Exponential
from cobblers.boosting.protocol import BoostingMethod, TargetSummary
from cobblers.boosting.stagewise import STAGEWISE_PARAMETERS, Stagewise, StagewiseClassifier
from cobblers.columns.task import Rows, Task
from cobblers.members.balancing import with_even_classes
from cobblers.trees.estimators import DecisionTreeClassifier, DecisionTreeRegressor
from cobblers.trees.settings import TREE_PARAMETERS


@dataclass(kw_only=True, eq=False, repr=False)
class AdaBoostClassifier(StagewiseClassifier):
    """AdaBoost: each member attends to the rows that the others got wrong.

    Parameters
    ----------
    estimator : estimator or None
        The weak learner; by default a tree of depth 1. Trees, scikit-learn's included, run on
        the native engine. An estimator that takes no weights gets a weighted resample.
    n_estimators : int
        The most rounds.
    learning_rate : float
        Multiplies each member's vote.
    algorithm : {"SAMME", "M1", "SAMME.R", "gentle"}
        The first two count each member's predicted class, and the others its probabilities.
    class_weight : dict, "balanced" or None
        Multiplies the starting weights.
    balanced_sampling : bool
        RUSBoost: fit each member to as many rows of every class as the rarest has. The classes
        start with equal weight, and a member's error is measured on all rows.
    min_weight_fraction_leaf : float
        The least share of the weight on each side of the default stump. With very uneven class
        weights, 0.01 keeps the first stump from handing a light class a region of its own.
    target_error : float or None
        Stop once `history_.training_error` is this low.
    early_stopping : bool
        Hold out `validation_fraction` of the rows, stop when their Brier score has not improved
        for `n_iter_no_change` rounds, and keep the rounds up to the best.
    warm_start : bool
        Carry on from the rounds already fitted.
    n_jobs : int or None
        Threads for preparing the data and for predicting. The model does not depend on it.
    random_state : int, RandomState or None
        Seeds the members, resampling and the validation part.
    verbose : bool
        Show a progress bar.

    Attributes
    ----------
    history_ : Bunch
        Arrays with an entry per round: the member's `error` and `alpha`, the ensemble's
        `training_error` and its `bound`, and with early stopping the `validation_error`.
    sample_weight_ : ndarray
        The final row weights. The heaviest rows are often outliers or wrongly labelled.
    stop_reason_ : str
        "n_estimators", "target_error", "early_stopping", "perfect_fit",
        "no_better_than_chance" or "one_class".
    """

    algorithm: str = "SAMME"
    min_weight_fraction_leaf: float = 0.0
    balanced_sampling: bool = False

    allowed_parameters: ClassVar = STAGEWISE_PARAMETERS | {
        "algorithm": one_of(*ALGORITHMS),
        "class_weight": CLASS_WEIGHT,
        "balanced_sampling": BOOLEAN,
        "min_weight_fraction_leaf": TREE_PARAMETERS["min_weight_fraction_leaf"],
    }

    def _default_estimator(self, n_rows: int) -> Any:
        return DecisionTreeClassifier(
            max_depth=1, min_weight_fraction_leaf=self.min_weight_fraction_leaf
        )

    def _needs_all_rows(self) -> str | None:
        if self.balanced_sampling:
            return "balanced_sampling draws from all rows. Use class_weight='balanced'."
        return None

    def _read_rows(self, X: Any, y: Any, sample_weight: Any) -> tuple[Task, Rows, NDArray[np.intp]]:
        task, rows, live = super()._read_rows(X, y, sample_weight)
        if self.balanced_sampling:
            among_all = replace(rows, y=live[rows.y])
            even = with_even_classes(among_all, task.classes[0], self.class_weight, in_total=True)
            rows = replace(even, y=rows.y)
        return task, rows, live

    def _choose_method(
        self, task: Task, targets: TargetSummary, earlier: BoostingMethod | None
    ) -> BoostingMethod:
        algorithm, template = ALGORITHMS[self.algorithm], self._template()
        n_classes = task.widths[0]
        regresses = (
            self.algorithm == "gentle"
            and hasattr(template, "__sklearn_tags__")
            and is_regressor(template)
        )
        if isinstance(earlier, Exponential) and (
            earlier.algorithm != algorithm or earlier.regresses != regresses
        ):
            raise ValueError("warm_start cannot change the algorithm.")
        if self.algorithm == "gentle" and n_classes > 2 and _weighs_named_classes(template):
            raise ValueError(
                "With more than two classes, gentle members tell one class from the rest, so their "
                "class_weight cannot name classes. Give it to AdaBoostClassifier instead."
            )
        baseline = np.zeros(1 if n_classes == 2 else n_classes)
        rate, is_balanced = float(self.learning_rate), bool(self.balanced_sampling)
        return Exponential(baseline, algorithm, rate, task, regresses, is_balanced)


def _weighs_named_classes(estimator: Any) -> bool:
    parameters = estimator.get_params().items()
    return any(
        name.endswith("class_weight") and isinstance(value, dict) for name, value in parameters
    )


@dataclass(kw_only=True, eq=False, repr=False)
class AdaBoostRegressor(RegressorMixin, Stagewise):  # type: ignore[misc]
    """AdaBoost.R2: members fitted to weighted resamples, combined by a weighted median.

    The other parameters and the attributes are those of `AdaBoostClassifier`. Training and
    validation errors are mean squared errors, on at most 2,048 evenly spaced rows.

    Parameters
    ----------
    estimator : estimator or None
        By default a tree of depth 3.
    loss : {"linear", "square", "exponential"}
        How a row's error, as a share of the largest, raises its weight.
    """

    loss: str = "linear"

    allowed_parameters: ClassVar = STAGEWISE_PARAMETERS | {"loss": one_of(*R2_LOSSES)}

    def _default_estimator(self, n_rows: int) -> Any:
        return DecisionTreeRegressor(max_depth=3)

    def _needs_all_rows(self) -> str:
        return "It resamples all rows and tracks a median. Use L2BoostRegressor."

    def _choose_method(
        self, task: Task, targets: TargetSummary, earlier: BoostingMethod | None
    ) -> BoostingMethod:
        return AdaBoostR2(self.loss, float(self.learning_rate))
