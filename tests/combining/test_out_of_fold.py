import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import is_classifier
from sklearn.datasets import load_iris
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, PredefinedSplit, RepeatedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB

from cobblers import ExtraTreesClassifier, RandomForestClassifier
from cobblers.combining.out_of_fold import cross_fit
from cobblers.combining.training import Training

X, y = load_iris(return_X_y=True)


def out_of_fold(named, X, y, cv=None, sample_weight=None, refit=False, n_jobs=None):
    training = Training.read(X, y, sample_weight, classify=any(map(is_classifier, named.values())))
    return cross_fit(named, training, cv, refit=refit, n_jobs=n_jobs)


def test_equals_cross_val_predict():
    result = out_of_fold({"bayes": GaussianNB()}, X, y)
    assert_allclose(
        result.table[:, 0], cross_val_predict(GaussianNB(), X, y, method="predict_proba")
    )
    assert result.fit_seconds.shape == (1, 5)


def test_repeated_splits_are_averaged():
    cv = RepeatedKFold(n_splits=3, n_repeats=2, random_state=0)
    splits = list(cv.split(X))
    each = [cross_val_predict(Ridge(), X, y, cv=part) for part in (splits[:3], splits[3:])]
    assert_allclose(
        out_of_fold({"ridge": Ridge()}, X, y, cv=cv).table.ravel(), np.mean(each, axis=0)
    )


def test_default_folds_mix_a_sorted_target():
    means = out_of_fold({"mean": DummyRegressor()}, X, np.arange(150.0)).table
    assert np.abs(means - 74.5).max() < 6


def test_a_fold_that_misses_a_class_gives_it_zeros():
    table = out_of_fold({"bayes": GaussianNB()}, X, y, cv=KFold(3)).table[:, 0]
    assert not table[np.arange(150), y].any()
    assert_allclose(table.sum(axis=1), 1)


def test_written_splits_count_rows_of_zero_weight():
    folds, weights = np.arange(150) % 3, (np.arange(150) >= 10) * 1.0
    given = out_of_fold({"r": Ridge()}, X, y, cv=PredefinedSplit(folds), sample_weight=weights)
    deleted = out_of_fold({"r": Ridge()}, X[10:], y[10:], cv=PredefinedSplit(folds[10:]))
    assert_array_equal(given.table, deleted.table)


def test_workers_change_nothing_and_members_keep_their_n_jobs():
    named = {
        "forest": RandomForestClassifier(5, random_state=0, n_jobs=2),
        "extra": ExtraTreesClassifier(5, random_state=0),
    }
    one, two = (out_of_fold(named, X, y, n_jobs=n, refit=True) for n in (1, 2))
    assert_array_equal(one.table, two.table)
    assert [member.n_jobs for member in two.members] == [2, None]


@pytest.mark.parametrize("cv", [1, "five", [], [([0, 1], [1])], [([0], [150])], [1, 2]])
def test_bad_folds(cv):
    with pytest.raises(ValueError, match="cv"):
        out_of_fold({"r": Ridge()}, X, y, cv=cv)
