"""`compare` against scikit-learn's cross-validation, and on data that invites a leak."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.datasets import load_iris, make_classification, make_friedman1
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import r2_score
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GroupKFold,
    KFold,
    LeaveOneOut,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_predict,
    cross_val_score,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import cobblers
from cobblers import blend, compare
from cobblers.selection.copies import find_copies

X, Y = make_classification(300, 6, flip_y=0.2, random_state=0)
PAIR = {"linear": LogisticRegression(), "bayes": GaussianNB()}
MEMORISERS = {
    "tree": cobblers.DecisionTreeClassifier(random_state=0),
    "nearest": KNeighborsClassifier(1),
}


@pytest.mark.parametrize(
    ("scoring", "cv"),
    [
        ("accuracy", KFold(3)),
        ("roc_auc", TimeSeriesSplit(3)),
        ("f1_macro", ShuffleSplit(3, random_state=0)),
    ],
)
def test_scores_are_scikit_learn_s(scoring, cv):
    named = {**PAIR, "no probabilities": RidgeClassifier()}
    result = compare(named, X, Y, scoring=scoring, cv=cv)
    for name, member in named.items():
        assert result[name].fold_scores == pytest.approx(
            cross_val_score(member, X, Y, scoring=scoring, cv=cv)
        )
    assert np.array_equal(result.y, Y[result.rows])
    assert [entry.score for entry in result] == sorted((e.score for e in result), reverse=True)


def test_standard_error_corrected_test_and_kept_table():
    result = compare(PAIR, X, Y, scoring="neg_log_loss")
    worst = result.entries[-1]
    plain = stats.ttest_rel(result.best.fold_scores, worst.fold_scores).statistic
    assert worst.p_value == pytest.approx(2 * stats.t.sf(plain / np.sqrt(1 + 5 / 4), 4))
    assert worst.stderr == pytest.approx(stats.sem(worst.fold_scores))
    assert worst.fit_seconds > 0
    expected = cross_val_predict(GaussianNB(), X, Y, cv=result.splits, method="predict_proba")
    np.testing.assert_allclose(result.oof["bayes"], expected)
    assert "combination" in repr(result)


def test_every_row_is_at_chance_on_random_labels():
    generator = np.random.default_rng(0)
    features, y = generator.normal(size=(1000, 4)), generator.integers(2, size=1000)
    result = compare(MEMORISERS | PAIR, features, y, scoring="roc_auc")
    for entry in (*result, *blend(result.oof, result.y, scoring="roc_auc")):
        assert entry.score == pytest.approx(0.5, abs=0.055), entry.name


def test_the_combination_s_weights_never_see_its_test_rows():
    """One member is right on each half, so weights learned on one half fail on the other."""

    class Column(Ridge):
        def predict(self, X):
            return X[:, int(self.alpha)]

    y, first = np.random.default_rng(0).normal(size=100), np.arange(100) < 50
    features = np.column_stack([y * first, y * ~first])
    result = compare([Column(0), Column(1)], features, y, cv=KFold(2))
    assert result["combination"].score <= 0
    assert list(result.weights) == ["Column", "Column 2"]


@pytest.mark.parametrize("container", [np.array, pd.DataFrame, sparse.csr_array])
def test_duplicate_rows_stay_together(container):
    generator = np.random.default_rng(0)
    features, y = generator.normal(size=(300, 3)), generator.integers(2, size=300)
    result = compare(MEMORISERS, container(np.tile(features, (3, 1))), np.tile(y, 3))
    assert result.best.score < 0.58
    assert "Duplicate rows (600)" in repr(result)


def test_rows_of_a_few_categories_are_not_copies():
    assert find_copies(np.random.default_rng(0).integers(2, size=(500, 4)), np.zeros(500)) is None


@pytest.mark.parametrize("cv", [None, GroupKFold(3)])
def test_groups_stay_together(cv):
    groups = np.array([f"g{row % 17}" for row in range(len(Y))])
    for train, test in compare(PAIR, X, Y, groups=groups, cv=cv).splits:
        assert not set(groups[train]) & set(groups[test])


@pytest.mark.parametrize(
    ("scoring", "least"), [("accuracy", 0.9), ("neg_log_loss", -0.7), ("roc_auc_ovr", 0.8)]
)
def test_sorted_rows_and_a_rare_class(scoring, least):
    features, y = load_iris(return_X_y=True)
    y[-2:] = 3
    result = compare([LogisticRegression(max_iter=500)], features, y, scoring=scoring)
    assert result.best.score > least
    assert result.best.stderr > 0
    assert "under 5 rows: '3'" in repr(result)


def test_weights_reach_fit_and_score():
    features, y = make_friedman1(120, random_state=0)
    weights = np.random.default_rng(0).integers(3, size=120)
    result = compare({"ridge": Ridge()}, features, y, sample_weight=weights)
    train, test = result.splits[0]
    model = Ridge().fit(features[train], y[train], weights[train])
    assert result.best.fold_scores[0] == pytest.approx(
        model.score(features[test], y[test], weights[test])
    )
    assert np.array_equal(result.rows, np.flatnonzero(weights))


@pytest.mark.parametrize("scoring", ["recall", "accuracy", "neg_log_loss"])
def test_labels_come_from_the_estimator_s_own_predict(scoring):
    eager = FixedThresholdClassifier(LogisticRegression(), threshold=0.1)
    result = compare({"eager": eager, **PAIR}, X, Y, scoring=scoring)
    expected = cross_val_score(eager, X, Y, scoring=scoring, cv=result.splits)
    assert result["eager"].fold_scores == pytest.approx(expected)


@pytest.mark.parametrize("n_classes", [3, 4])
def test_one_vs_one_scores_are_not_read_as_classes(n_classes):
    features, y = load_iris(return_X_y=True)
    y[125:] = n_classes - 1
    pairs = make_pipeline(StandardScaler(), SVC(decision_function_shape="ovo"))
    result = compare({"pairs": pairs}, features, y)
    expected = cross_val_predict(pairs, features, y, cv=result.splits)
    scores = cross_val_score(pairs, features, y, cv=result.splits)
    assert result.best.fold_scores == pytest.approx(scores)
    assert np.array_equal(result.oof["pairs"].argmax(axis=1), expected)


@pytest.mark.parametrize("cv", [None, 5])
def test_a_constant_model_is_at_chance_with_three_positives(cv):
    result = compare([DummyClassifier()], X, np.arange(300) < 3, scoring="roc_auc", cv=cv)
    assert result.best.fold_scores.tolist() == [0.5] * 3
    assert ("only 3 of the 5 folds" in repr(result)) == (cv == 5)


@pytest.mark.parametrize("groups", [None, np.arange(300) // 5])
def test_default_folds_all_have_the_rare_class(groups):
    y = np.isin(np.arange(300), [3, 52, 104])
    features = X + 100 * y[:, None]
    result = compare([KNeighborsClassifier(1)], features, y, scoring="recall", groups=groups)
    assert result.best.score == 1


def test_auc_of_single_rows_is_refused():
    with pytest.raises(ValueError, match="not defined in any fold"):
        compare([DummyClassifier()], X[:20], Y[:20], scoring="roc_auc", cv=LeaveOneOut())


def test_a_frozen_step_is_noted():
    steps = make_pipeline(StandardScaler(), FrozenEstimator(GaussianNB().fit(X, Y)))
    assert "flattered if fitted on these rows: 'steps'" in repr(compare({"steps": steps}, X, Y))


def test_folds_of_one_row_are_pooled():
    features, y = make_friedman1(25, random_state=0)
    result = compare({"ridge": Ridge()}, features, y, cv=LeaveOneOut())
    assert result.best.score == pytest.approx(r2_score(y, result.oof["ridge"]))


@pytest.mark.parametrize(
    ("estimators", "options", "message"),
    [
        ([], {}, "at least one"),
        ([Ridge(), GaussianNB()], {}, "only classifiers"),
        ({"combination": GaussianNB()}, {}, "taken"),
        ({"class": GaussianNB}, {}, "must be an estimator"),
        (PAIR, {"scoring": "nonsense"}, "nonsense"),
        (PAIR, {"cv": 1}, "cv must be"),
    ],
)
def test_bad_arguments(estimators, options, message):
    with pytest.raises(ValueError, match=message):
        compare(estimators, X, Y, **options)
