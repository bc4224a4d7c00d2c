"""The unfitted estimator of each candidate, with parameters that suit the size of the table."""

import math
from typing import Any

import numpy as np

import cobblers
from cobblers.base.errors import InputError
from cobblers.combining.calibration import TemperedClassifier
from cobblers.learners import encoder
from cobblers.learners.linear import estimators as linear_models
from cobblers.learners.net import estimators as nets
from cobblers.metrics.scoring import OF_ABSOLUTE_ERRORS, OF_LOGARITHMS
from cobblers.workflow.candidates.learners import BuildContext

# Bagged trees need one more row in a leaf for each this many rows, so that they fit in memory.
ROWS_PER_LEAF_ROW = 60_000
# The number of bagged members keeps rows x searched features x members below the first.
_MOST_BAGGED_CELLS, _FEWEST_BAGS, _MOST_BAGS = 5 * 10**7, 50, 200

_MOST_ROUNDS, _PATIENCE, _CELLS_AT_BASE_RATE = 1500, 40, 300_000
_SKEWED = 1.0
_ROWS_FOR_EXACT_KERNEL = 4000
_MOST_KERNEL_ROWS, _MOST_NEIGHBOUR_ROWS = 25_000, 20_000
# Learners that are not trees make several dense copies of the table on each thread, 512 MiB each
# at this size. A linear fit also takes the cube of the table's shorter side.
_MOST_ENCODED_CELLS, _MOST_LINEAR_RANK = 2**26, 2000
_LOSSES = {  # by metric
    **dict.fromkeys(OF_ABSOLUTE_ERRORS, "absolute_error"),
    "neg_mean_poisson_deviance": "poisson",
    "neg_mean_gamma_deviance": "gamma",
}


def single_learner(context: BuildContext) -> Any:
    model = context.base_learner(min_samples_leaf=max(round(context.n_rows**0.25 / 2), 1))
    has_scores_only = context.classify and not hasattr(model, "predict_proba")
    return TemperedClassifier(model) if has_scores_only else model


def linear(context: BuildContext) -> Any:
    rank = min(context.n_rows, context.n_inputs(linear_models.MOST_LEVELS))
    suits = rank <= _MOST_LINEAR_RANK and _can_encode(context, linear_models.MOST_LEVELS)
    return context.base_learner() if suits or context.is_asked_for else None


def kernel(context: BuildContext) -> Any:
    kind = cobblers.KernelClassifier if context.classify else cobblers.KernelRegressor
    return kind() if _is_small(context, _MOST_KERNEL_ROWS) else None


def large_kernel(context: BuildContext) -> Any:
    """On a small table the default kernel is exact already."""
    is_needed = context.is_asked_for or context.n_rows > _ROWS_FOR_EXACT_KERNEL
    kind = cobblers.KernelClassifier if context.classify else cobblers.KernelRegressor
    return kind(effort=5.0) if is_needed and _is_small(context, 4 * _MOST_KERNEL_ROWS) else None


def neighbours(context: BuildContext) -> Any:
    kind = cobblers.NeighborsClassifier if context.classify else cobblers.NeighborsRegressor
    return kind() if _is_small(context, _MOST_NEIGHBOUR_ROWS) else None


def net(context: BuildContext, effort: float = 0.7, **parameters: Any) -> Any:
    """The folds' nets are averaged, so each needs less effort than a net that stands alone."""
    kind = cobblers.NetClassifier if context.classify else cobblers.NetRegressor
    suits = _can_encode(context, nets.MOST_LEVELS)
    return kind(effort=effort, **parameters) if suits or context.is_asked_for else None


def wide_net(context: BuildContext) -> Any:
    return net(context, hidden_layer_sizes=(128,) * 3, effort=1.5)


def deep_net(context: BuildContext) -> Any:
    return net(context, hidden_layer_sizes=(64,) * 5, effort=3.0)


def _is_small(context: BuildContext, most_rows: int) -> bool:
    suits = context.n_rows <= most_rows and _can_encode(context, encoder.MOST_LEVELS)
    return suits or context.is_asked_for


def _can_encode(context: BuildContext, most_levels: int) -> bool:
    return context.n_rows * context.n_inputs(most_levels) <= _MOST_ENCODED_CELLS


def bagging(context: BuildContext) -> Any:
    kind = cobblers.BaggingClassifier if context.classify else cobblers.BaggingRegressor
    member = context.base_learner(min_samples_leaf=_bagged_leaf_size(context))
    n_features = context.problem.features.width
    return kind(
        member, _count_bags(context, n_features) if context.learner == "tree" else _FEWEST_BAGS
    )


def forest(context: BuildContext) -> Any:
    return _forest(context, cobblers.RandomForestClassifier, cobblers.RandomForestRegressor)


def extra_trees(context: BuildContext) -> Any:
    return _forest(context, cobblers.ExtraTreesClassifier, cobblers.ExtraTreesRegressor)


def adaboost(context: BuildContext) -> Any:
    # A stump can predict only two classes or two values, so other tasks need deeper trees.
    classes = context.problem.classes
    depth = 8 if classes is None else 3 * math.ceil(math.log2(len(classes))) - 2
    max_features = _boosted_max_features(context) if depth > 1 else None
    kind = cobblers.AdaBoostClassifier if context.classify else cobblers.AdaBoostRegressor
    return kind(
        context.base_learner(max_depth=depth, max_features=max_features), **_stopping(context)
    )


def newton_boosting(context: BuildContext) -> Any:
    n_rows, n_features = context.problem.features.shape
    member = context.base_learner(
        regress=True,
        max_leaf_nodes=int(np.clip(n_rows // 200, 6, 63)),
        min_samples_leaf=int(np.clip(n_rows // 40, 1, 10)),
        max_features=_boosted_max_features(context),
    )
    kind = cobblers.LogitBoostClassifier if context.classify else cobblers.L2BoostRegressor
    rate = 0.05 if n_rows < 100_000 and n_features < 200 else 0.1
    return kind(member, learning_rate=rate, **_stopping(context))


def boosting(context: BuildContext) -> Any:
    return _gradient_boosting(context, 0.05, max_features=_boosted_max_features(context))


def random_boosting(context: BuildContext, rate: float = 0.1, **parameters: Any) -> Any:
    """Random thresholds give smoother models, and on most tables the best of the boosters."""
    shape = {"splitter": "random", "max_features": 0.7, "min_samples_leaf": _leaf_size(context, 3)}
    return _gradient_boosting(context, rate, subsample=0.8, **(shape | parameters))


def shallow_boosting(context: BuildContext) -> Any:
    """For noisy tables, whose effects mostly add up."""
    return _gradient_boosting(
        context,
        0.08,
        max_depth=3,
        min_samples_leaf=_leaf_size(context, 20),
        max_features=_boosted_max_features(context),
        subsample=0.6,
        l2_regularization=3.0,
    )


def slow_boosting(context: BuildContext) -> Any:
    return random_boosting(
        context, 0.025, n_iter_no_change=3 * _PATIENCE, max_iter=4 * _MOST_ROUNDS
    )


def deep_boosting(context: BuildContext) -> Any:
    return _gradient_boosting(
        context,
        0.03,
        max_leaf_nodes=int(np.clip(context.n_rows // 30, 16, 255)),
        min_samples_leaf=_leaf_size(context, 3),
        max_features=_boosted_max_features(context),
        subsample=0.7,
    )


def poisson_boosting(context: BuildContext) -> Any:
    """For counts and skewed amounts, whose effects tend to multiply."""
    if context.is_asked_for and context.problem.y.min() < 0:
        raise InputError("poisson-boosting needs a label of 0 or more.")
    suits = _is_skewed(context) and context.metric not in (*_LOSSES, *OF_LOGARITHMS)
    return random_boosting(context, loss="poisson") if suits or context.is_asked_for else None


def log_boosting(context: BuildContext) -> Any:
    """It aims below the mean, which suits absolute and relative errors."""
    if context.problem.y.min() <= -1:
        if context.is_asked_for:
            raise InputError("log-boosting needs a label above -1.")
        return None
    wants_median = _LOSSES.get(context.metric) == "absolute_error" and _is_skewed(context)
    suits = wants_median or context.metric in OF_LOGARITHMS or context.is_asked_for
    return random_boosting(context, loss="squared_error") if suits else None


def _is_skewed(context: BuildContext) -> bool:
    y = context.problem.y
    return bool(y.min() >= 0 and y.std() > 0 and np.mean(((y - y.mean()) / y.std()) ** 3) > _SKEWED)


def _gradient_boosting(context: BuildContext, rate: float, **parameters: Any) -> Any:
    classes, (n_rows, n_features) = context.problem.classes, context.problem.features.shape
    # A round's cost grows with the table, so a larger one takes fewer and longer steps.
    n_cells = n_rows * n_features * (1 if classes is None or len(classes) == 2 else len(classes))
    usual = {
        "learning_rate": round(
            rate * float(np.clip((n_cells / _CELLS_AT_BASE_RATE) ** 0.25, 1, 3)), 3
        ),
        "max_iter": _MOST_ROUNDS,
        "max_leaf_nodes": int(np.clip(n_rows // 200, 6, 63)),
        "min_samples_leaf": _leaf_size(context, 10),
        "early_stopping": False,
        "n_iter_no_change": _PATIENCE,
        "tol": 0.0,
    }
    parameters = usual | parameters
    # It has one name for the size of every ensemble.
    parameters["max_iter"] = context.settings.take(
        context.name, "n_estimators", parameters["max_iter"]
    )
    leaf = context.settings.take(context.name, "min_samples_leaf", parameters["min_samples_leaf"])
    is_share = isinstance(leaf, float) and leaf < 1  # as the other candidates' trees allow
    parameters["min_samples_leaf"] = math.ceil(leaf * n_rows) if is_share else leaf
    if classes is not None:
        return cobblers.HistGradientBoostingClassifier(**parameters)
    parameters.setdefault("loss", _LOSSES.get(context.metric, "squared_error"))
    return cobblers.HistGradientBoostingRegressor(**parameters)


def _leaf_size(context: BuildContext, usual: int) -> int:
    return int(np.clip(context.n_rows // 40, 1, usual))


def _stopping(context: BuildContext) -> dict[str, Any]:
    """The most rounds, and how many may pass without a gain."""
    rounds, patience = (_MOST_ROUNDS, _PATIENCE) if context.learner == "tree" else (100, 10)
    return {"n_estimators": rounds, "n_iter_no_change": patience}


def _count_bags(context: BuildContext, n_searched: float) -> int:
    return int(
        np.clip(_MOST_BAGGED_CELLS // (context.n_rows * n_searched), _FEWEST_BAGS, _MOST_BAGS)
    )


def _forest(context: BuildContext, classifier: Any, regressor: Any) -> Any:
    n_features, leaf = context.problem.features.width, _bagged_leaf_size(context)
    if context.classify:
        return classifier(_count_bags(context, math.sqrt(n_features)), min_samples_leaf=leaf)
    # By default a regression forest tries every feature, and so would repeat the bagging candidate.
    return regressor(_count_bags(context, n_features / 2), min_samples_leaf=leaf, max_features=0.5)


def _bagged_leaf_size(context: BuildContext) -> int:
    return math.ceil(context.n_rows / ROWS_PER_LEAF_ROW)


def _boosted_max_features(context: BuildContext) -> int:
    """Boosted trees that try fewer features differ more, and are quicker."""
    n_features = context.problem.features.width
    n_tried = np.clip(2.5 * math.sqrt(n_features), 0.1 * n_features, 0.4 * n_features)
    return min(max(math.ceil(n_tried), 2), n_features)
