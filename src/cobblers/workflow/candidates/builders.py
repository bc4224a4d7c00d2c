"""The unfitted estimator of each candidate, with parameters that suit the size of the table."""

import math
from typing import Any

import numpy as np

import cobblers
from cobblers.combining.calibration import TemperedClassifier
from cobblers.workflow.candidates.learners import BuildContext

# Bagged trees need one more row in a leaf for each this many rows, so that they fit in memory.
ROWS_PER_LEAF_ROW = 60_000


def single_learner(context: BuildContext) -> Any:
    model = context.base_learner(min_samples_leaf=max(round(context.n_rows**0.25 / 2), 1))
    has_scores_only = context.classify and not hasattr(model, "predict_proba")
    return TemperedClassifier(model) if has_scores_only else model


def bagging(context: BuildContext) -> Any:
    kind = cobblers.BaggingClassifier if context.classify else cobblers.BaggingRegressor
    return kind(context.base_learner(min_samples_leaf=_bagged_leaf_size(context)))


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
    return kind(context.base_learner(max_depth=depth, max_features=max_features))


def gradient_boosting(context: BuildContext) -> Any:
    n_rows, n_features = context.problem.features.shape
    member = context.base_learner(
        regress=True,
        max_leaf_nodes=int(np.clip(n_rows // 200, 6, 63)),
        min_samples_leaf=int(np.clip(n_rows // 40, 1, 10)),
        max_features=_boosted_max_features(context),
    )
    kind = cobblers.LogitBoostClassifier if context.classify else cobblers.L2BoostRegressor
    return kind(member, learning_rate=0.05 if n_rows < 100_000 and n_features < 200 else 0.1)


def _forest(context: BuildContext, classifier: Any, regressor: Any) -> Any:
    if context.classify:
        return classifier(min_samples_leaf=_bagged_leaf_size(context))
    # By default a regression forest tries every feature, and so would repeat the bagging candidate.
    return regressor(min_samples_leaf=_bagged_leaf_size(context), max_features=0.5)


def _bagged_leaf_size(context: BuildContext) -> int:
    return math.ceil(context.n_rows / ROWS_PER_LEAF_ROW)


def _boosted_max_features(context: BuildContext) -> int:
    """Boosted trees that try fewer features differ more, and are quicker."""
    n_features = context.problem.features.width
    n_tried = np.clip(2.5 * math.sqrt(n_features), 0.1 * n_features, 0.4 * n_features)
    return min(max(math.ceil(n_tried), 2), n_features)
