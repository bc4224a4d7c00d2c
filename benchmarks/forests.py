"""Forests and bagged trees, side by side with scikit-learn, its Intel extension and YDF."""

from typing import Any

import pandas as pd
import ydf
from sklearn import ensemble
from sklearn.base import BaseEstimator
from sklearn.metrics import accuracy_score, r2_score
from sklearnex import ensemble as intel

import cobblers
from support.harness import Speedup, Suite, main
from support.tables import EVERY_TASK, REGRESSION, estimator
from support.timing import THREADS, Side

OURS, SKLEARN, INTEL, YDF = "cobblers", "scikit-learn", "intelex", "YDF"
N_TREES = 100


class YdfForest(BaseEstimator):
    """YDF's forest with full trees and scikit-learn's number of features per split."""

    def __init__(self, regress: bool, n_estimators: int = N_TREES) -> None:
        self.regress, self.n_estimators = regress, n_estimators

    def fit(self, X: Any, y: Any) -> "YdfForest":
        learner = ydf.RandomForestLearner(
            label="y",
            task=ydf.Task.REGRESSION if self.regress else ydf.Task.CLASSIFICATION,
            num_trees=self.n_estimators,
            max_depth=-1,
            min_examples=1,
            num_candidate_attributes=-1 if self.regress else int(X.shape[1] ** 0.5),
            compute_oob_performances=False,
            winner_take_all=False,
            num_threads=THREADS,
        )
        self.model_ = learner.train(pd.DataFrame(X).add_prefix("x").assign(y=y), verbose=0)
        return self

    def score(self, X: Any, y: Any) -> float:
        frame = pd.DataFrame(X).add_prefix("x")
        # Its quick engines refuse the largest trees, and scoring is not timed.
        if self.regress:
            return r2_score(y, self.model_.predict(frame, use_slow_engine=True))
        return accuracy_score(y, self.model_.predict_class(frame, use_slow_engine=True).astype(int))


def side(name: str, library: Any, family: str, n_jobs: int = THREADS, **options: Any) -> Side:
    def build(table: Any) -> Any:
        return estimator(library, family, table, n_estimators=N_TREES, n_jobs=n_jobs)

    return Side(name, build, **{"needs_codes": True} | options)


def slow_side(name: str, library: Any, family: str) -> Side:
    return side(
        name,
        library,
        family,
        may_scale=True,
        least_rounds=10,
        count_rounds=lambda m: m.n_estimators,
    )


def against_peers(title: str, family: str, peers: tuple[Side, ...], **targets: float) -> Suite:
    speedup = Speedup(tuple(peer.name for peer in peers), **targets)
    return Suite(title, EVERY_TASK, side(OURS, cobblers, family), peers, (speedup,))


YDF_SIDE = Side(
    YDF,
    lambda table: YdfForest(table.task == REGRESSION),
    needs_codes=True,
    may_scale=True,
    least_rounds=10,
    count_rounds=lambda model: model.n_estimators,
)

SUITES = {
    "forest": against_peers(
        "Random forest, 100 full trees",
        "RandomForest",
        (
            slow_side(INTEL, intel, "RandomForest"),
            YDF_SIDE,
            slow_side(SKLEARN, ensemble, "RandomForest"),
        ),
        mean_target=4,
        each_target=2.5,
    ),
    "extra": against_peers(
        "100 extra trees",
        "ExtraTrees",
        (slow_side(INTEL, intel, "ExtraTrees"), slow_side(SKLEARN, ensemble, "ExtraTrees")),
        mean_target=3,
    ),
    "bagged": against_peers(
        "100 bagged trees", "Bagging", (slow_side(SKLEARN, ensemble, "Bagging"),), mean_target=15
    ),
    "threads": against_peers(
        "Random forest on two threads and on one",
        "RandomForest",
        (side("one thread", cobblers, "RandomForest", n_jobs=1),),
        mean_target=1.8,
    ),
}

if __name__ == "__main__":
    main(SUITES, __doc__)
