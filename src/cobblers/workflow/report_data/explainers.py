"""Which features matter, by a forest, and which rows are hard, by boosting."""

import math
import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from cobblers.bagging.forests import RandomForestClassifier, RandomForestRegressor
from cobblers.boosting.adaboost import AdaBoostClassifier
from cobblers.boosting.gradient import L2BoostRegressor
from cobblers.boosting.stagewise import ChanceWarning
from cobblers.diagnostics.importances import oob_importances
from cobblers.report.contents import Explainer, ForestImportances, HardRow, HardRows
from cobblers.trees.estimators import DecisionTreeClassifier, DecisionTreeRegressor
from cobblers.workflow.report_data.samples import ExplainerRows, out_of_fold
from cobblers.workflow.report_data.stand_ins import explained_features
from cobblers.workflow.results import StudyResults

_FOREST_ROWS, _TREES = 10_000, 60
_BOOSTED_ROWS, _ROUNDS = 20_000, 50
_HARD_ROWS, _VALUES_SHOWN = 10, 4
_LEAST_HARD = 1.05  # times the mean weight; after a perfect fit, no row stands out


def find_importances(study: StudyResults) -> ForestImportances | None:
    """None if the rows or groups are too few to leave any out of a bag."""
    problem, sample = study.problem, ExplainerRows.draw(study, _FOREST_ROWS)
    forest = (RandomForestRegressor if problem.classes is None else RandomForestClassifier)(
        _TREES,
        max_features=1 / 3 if problem.classes is None else "sqrt",
        oob_score=True,
        n_jobs=study.n_jobs,
        random_state=study.seed,
    )
    groups = None if problem.groups is None else problem.groups[sample.rows]
    if groups is not None and len(np.unique(groups)) < 2:
        return None
    forest.fit(sample.X, sample.y, sample.weights, groups=groups)
    importances = oob_importances(forest, sample.X, sample.y, random_state=study.seed)
    if problem.classes is None:  # in units of R2, since squared prices mean little to a reader
        variance = sample.y.var() or 1
        mean, stderr = importances.mean / variance, importances.stderr / variance
        importances = replace(importances, mean=mean, stderr=stderr, loss="1 - R2")
    return ForestImportances(Explainer(_TREES, len(sample.y), forest.oob_score_), importances)


def find_hard_rows(study: StudyResults, forest: ForestImportances | None) -> HardRows | None:
    """The heaviest rows after boosting, with their values of the most important features."""
    problem, sample = study.problem, ExplainerRows.draw(study, _BOOSTED_ROWS)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ChanceWarning)
        weights = _booster(study).fit(sample.X, sample.y, sample.weights).sample_weight_
    if sample.weights is not None:
        weights = weights / sample.weights  # a row that the user made heavy is not thereby hard
    weights = weights / weights.mean()
    heaviest = np.argsort(-weights, kind="stable")[:_HARD_ROWS]
    heaviest = heaviest[weights[heaviest] > _LEAST_HARD]
    if not len(heaviest):
        return None
    rows, explained = sample.rows[heaviest], explained_features(problem, study.seed)
    columns = [problem.features.get_column(c.name, default=c) for c in explained]
    if forest:
        columns = [columns[j] for j in np.argsort(-forest.importances.mean, kind="stable")]
    columns = columns[:_VALUES_SHOWN]
    facts = zip(
        problem.row_numbers[rows].tolist(),
        weights[heaviest].tolist(),
        problem.y[rows].tolist(),
        out_of_fold(study, rows),
        zip(*(column[rows] for column in columns), strict=True),
        strict=True,
    )
    return HardRows(len(sample.y), [c.name for c in columns], list(map(HardRow._make, facts)))


def _booster(study: StudyResults) -> Any:
    """Its trees are too small to overfit an outlier, but have a leaf for each class."""
    classes = study.problem.classes
    kind: Any
    tree: Any
    if classes is None:
        kind, tree = L2BoostRegressor, DecisionTreeRegressor(max_depth=3, min_samples_leaf=5)
    else:
        depth = math.ceil(math.log2(len(classes)))
        kind, tree = AdaBoostClassifier, DecisionTreeClassifier(max_depth=depth)
    # At a rate of 1, the heaviest rows are merely those that the last few rounds missed.
    return kind(
        tree, n_estimators=_ROUNDS, learning_rate=0.3, n_jobs=study.n_jobs, random_state=study.seed
    )
