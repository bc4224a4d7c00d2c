import pytest
from sklearn.utils import estimator_checks

import cobblers

CLASSIFIERS = [
    ("shallow", cobblers.DecisionTreeClassifier(max_depth=2, random_state=0)),
    ("deep", cobblers.DecisionTreeClassifier(random_state=0)),
]
REGRESSORS = [
    ("shallow", cobblers.DecisionTreeRegressor(max_depth=2, random_state=0)),
    ("deep", cobblers.DecisionTreeRegressor(random_state=0)),
]
ESTIMATORS = [
    cobblers.DecisionTreeClassifier(),
    cobblers.DecisionTreeClassifier(splitter="random", criterion="entropy"),
    cobblers.DecisionTreeRegressor(),
    cobblers.DecisionTreeRegressor(criterion="absolute_error"),
    cobblers.ExtraTreeClassifier(),
    cobblers.ExtraTreeRegressor(),
    cobblers.StumpClassifier(),
    cobblers.StumpClassifier(n_steps=10),
    cobblers.AdaBoostClassifier(n_estimators=10),
    cobblers.AdaBoostClassifier(n_estimators=10, algorithm="M1"),
    cobblers.AdaBoostClassifier(n_estimators=10, algorithm="SAMME.R"),
    cobblers.AdaBoostClassifier(n_estimators=10, algorithm="gentle"),
    cobblers.AdaBoostRegressor(n_estimators=5),
    cobblers.LogitBoostClassifier(n_estimators=10),
    cobblers.L2BoostRegressor(n_estimators=20),
    cobblers.GradientBoostingClassifier(n_estimators=10),
    cobblers.GradientBoostingRegressor(n_estimators=20),
    cobblers.HistGradientBoostingClassifier(max_iter=10, min_samples_leaf=1),
    cobblers.HistGradientBoostingRegressor(max_iter=20, min_samples_leaf=1),
    cobblers.BaggingClassifier(n_estimators=5),
    cobblers.BaggingClassifier(n_estimators=5, max_features=0.8, bootstrap_features=True),
    cobblers.BaggingRegressor(n_estimators=5),
    cobblers.RandomForestClassifier(5),
    cobblers.RandomForestClassifier(5, balanced_sampling=True),
    cobblers.RandomForestRegressor(5, keep_targets=True),
    cobblers.RandomForestRegressor(5, oob_score=True),
    cobblers.ExtraTreesClassifier(5),
    cobblers.ExtraTreesRegressor(5),
    cobblers.LinearClassifier(),
    cobblers.LinearClassifier(alpha=1.0),
    cobblers.LinearRegressor(),
    cobblers.LinearRegressor(alpha=1.0),
    cobblers.KernelClassifier(),
    cobblers.KernelRegressor(),
    cobblers.NeighborsClassifier(),
    cobblers.NeighborsRegressor(),
    cobblers.NetClassifier(effort=0.2),
    cobblers.NetClassifier(3),
    cobblers.NetRegressor(effort=0.2),
    cobblers.IsolationForest(n_estimators=10),
    cobblers.RandomTreesEmbedding(5),
    cobblers.VotingClassifier(CLASSIFIERS),
    cobblers.VotingClassifier(CLASSIFIERS, voting="soft", weights="auto", cv=2),
    cobblers.VotingRegressor(REGRESSORS),
    cobblers.StackingClassifier(CLASSIFIERS, cv=2),
    cobblers.StackingRegressor(REGRESSORS, cv=2),
    cobblers.DynamicVotingClassifier(CLASSIFIERS, cv=2),
    cobblers.DynamicVotingRegressor(REGRESSORS, cv=2),
]

WEIGHTS_AS_REPEATS = [
    "check_sample_weight_equivalence_on_dense_data",
    "check_sample_weight_equivalence_on_sparse_data",
]


def expected_failures(estimator):
    if isinstance(estimator, cobblers.AdaBoostRegressor) or getattr(estimator, "bootstrap", False):
        return dict.fromkeys(WEIGHTS_AS_REPEATS, "it resamples as many rows as there are")
    if isinstance(estimator, cobblers.DynamicVotingClassifier | cobblers.DynamicVotingRegressor):
        return dict.fromkeys(WEIGHTS_AS_REPEATS, "a repeated row counts as several neighbours")
    if isinstance(estimator, cobblers.NetClassifier | cobblers.NetRegressor):
        return dict.fromkeys(WEIGHTS_AS_REPEATS, "its batches are drawn at random")
    is_tuned = getattr(estimator, "alpha", None) == "auto"
    if is_tuned or type(estimator).__name__.startswith(("StackingRegressor", "Kernel", "Neighb")):
        return dict.fromkeys(WEIGHTS_AS_REPEATS, "leaving one row out leaves its repeats in")
    if isinstance(estimator, cobblers.IsolationForest | cobblers.RandomTreesEmbedding):
        return dict.fromkeys(WEIGHTS_AS_REPEATS, "it draws random numbers for each row")
    return {}


@pytest.mark.filterwarnings("ignore")
@estimator_checks.parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:The first member")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_column_names_are_checked(estimator):
    estimator_checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


def test_every_public_estimator_is_checked():
    public = {name for name in cobblers.__all__ if hasattr(getattr(cobblers, name), "fit")}
    assert public == {type(estimator).__name__ for estimator in ESTIMATORS}
