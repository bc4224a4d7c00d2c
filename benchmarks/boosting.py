"""Boosting and single trees, side by side with scikit-learn, LightGBM and XGBoost."""

from dataclasses import replace
from types import ModuleType
from typing import Any

import lightgbm
import xgboost
from sklearn import ensemble, tree

import cobblers
from support.harness import Speedup, Suite, main
from support.tables import (
    CLASSIFICATION,
    EVERY_TASK,
    MANY_CLASSES,
    REGRESSION,
    TWO_CLASSES,
    Table,
    estimator,
)
from support.timing import THREADS, Side

OURS, SKLEARN, LIGHTGBM, XGBOOST = "cobblers", "scikit-learn", "LightGBM", "XGBoost"


def adaboost_sides(rounds: int, depth: int | None = None) -> tuple[Side, Side]:
    """Ours and scikit-learn's, on the same array. With no `depth`, the default learners."""

    def build(ensembles: ModuleType, trees: ModuleType, table: Table, **parameters: Any) -> Any:
        learner = estimator(trees, "DecisionTree", table, max_depth=depth) if depth else None
        return estimator(
            ensembles, "AdaBoost", table, estimator=learner, n_estimators=rounds, **parameters
        )

    def count_rounds(model: Any) -> int:
        return len(model.estimators_)

    ours = Side(
        OURS,
        lambda table: build(cobblers, cobblers, table, n_jobs=THREADS),
        needs_codes=True,
        count_rounds=count_rounds,
    )
    theirs = Side(
        SKLEARN,
        lambda table: build(ensemble, tree, table),
        needs_codes=True,
        warms_up=False,
        may_scale=True,
        count_rounds=count_rounds,
    )
    return ours, theirs


def lightgbm_side(**parameters: Any) -> Side:
    parameters |= {"n_jobs": THREADS, "verbose": -1}
    return Side(LIGHTGBM, lambda table: estimator(lightgbm, "LGBM", table, **parameters))


def xgboost_side(**parameters: Any) -> Side:
    parameters |= {"n_jobs": THREADS, "enable_categorical": True}
    return Side(XGBOOST, lambda table: estimator(xgboost, "XGB", table, **parameters))


def stumps_on_frames(rounds: int = 500) -> Suite:
    """Each side takes the frame as it is, except scikit-learn, which cannot."""
    ours, theirs = adaboost_sides(rounds)
    stumps = {"n_estimators": rounds, "max_depth": 1}
    return Suite(
        f"{rounds} stumps, two classes, from frames with categories",
        (TWO_CLASSES,),
        replace(ours, needs_codes=False),
        (theirs, lightgbm_side(num_leaves=2, **stumps), xgboost_side(**stumps)),
        (
            Speedup((SKLEARN,), counts_derived=False),
            Speedup((LIGHTGBM, XGBOOST), mean_target=5, each_target=2),
        ),
        takes_derived=True,
    )


def against_sklearn(
    title: str, tasks: tuple[str, ...], sides: tuple[Side, Side], target: float | None = None
) -> Suite:
    return Suite(title, tasks, sides[0], sides[1:], (Speedup((SKLEARN,), target),))


FULL_TREES = (
    Side(OURS, lambda table: estimator(cobblers, "DecisionTree", table)),
    Side(SKLEARN, lambda table: estimator(tree, "DecisionTree", table), needs_codes=True),
)

SUITES = {
    "stumps": against_sklearn("500 stumps, two classes", (TWO_CLASSES,), adaboost_sides(500), 300),
    "frames": stumps_on_frames(),
    "many": against_sklearn("200 stumps, many classes", (MANY_CLASSES,), adaboost_sides(200), 100),
    "depth3": against_sklearn("50 trees of depth 3", CLASSIFICATION, adaboost_sides(50, 3), 15),
    "deep": against_sklearn("50 trees of depth 10", CLASSIFICATION, adaboost_sides(50, 10), 15),
    "r2": against_sklearn("AdaBoost.R2, 50 trees", (REGRESSION,), adaboost_sides(50), 15),
    "tree": against_sklearn("One full tree, on one thread", EVERY_TASK, FULL_TREES),
}

if __name__ == "__main__":
    main(SUITES, __doc__)
