import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import ensemble
from sklearn.datasets import load_iris, make_friedman1
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, TimeSeriesSplit
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from cobblers import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    RandomForestClassifier,
    StackingClassifier,
    StackingRegressor,
)

X, y = load_iris(return_X_y=True)
FEATURES, TARGET = make_friedman1(300, random_state=0)
TREE = DecisionTreeClassifier(random_state=0)
CLASSIFIERS = [("bayes", GaussianNB()), ("ridge", RidgeClassifier())]
REGRESSORS = [("ridge", Ridge()), ("tree", DecisionTreeRegressor(max_depth=4, random_state=0))]


@pytest.mark.parametrize("first_row", [0, 50])
@pytest.mark.parametrize("options", [{}, {"passthrough": True}, {"stack_method": "predict"}])
def test_equals_scikit_learn(first_row, options):
    members = [*CLASSIFIERS, ("gone", "drop"), ("ordinal", Ridge())]
    ours, theirs = (
        kind(members, LogisticRegression(max_iter=500), **options).fit(X[first_row:], y[first_row:])
        for kind in (StackingClassifier, ensemble.StackingClassifier)
    )
    for method in ("transform", "predict", "predict_proba", "decision_function"):
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-6)
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())
    assert ours.stack_method_ == theirs.stack_method_


@pytest.mark.parametrize("passthrough", [False, True])
@pytest.mark.parametrize(("scale", "shift"), [(1e-3, 0), (1e-9, 0), (1e9, 0), (1, 1.7e9)])
def test_the_unit_of_y_does_not_matter(scale, shift, passthrough):
    stack, changed = StackingRegressor(REGRESSORS, passthrough=passthrough), TARGET * scale + shift
    plain = stack.fit(FEATURES, TARGET).score(FEATURES, TARGET)
    assert plain > 0.75
    assert stack.fit(FEATURES, changed).score(FEATURES, changed) == pytest.approx(plain, abs=1e-3)


def test_time_series():
    stack = StackingRegressor(REGRESSORS, Ridge(), cv=TimeSeriesSplit(3)).fit(FEATURES, TARGET)
    assert np.isnan(stack.oof_predictions_[:75]).all()
    expected = Ridge().fit(stack.oof_predictions_[75:], TARGET[75:])
    assert_allclose(stack.final_estimator_.coef_, expected.coef_)


@pytest.mark.parametrize("cv", [GroupKFold(3), 3])
def test_groups_equal_their_splits(cv):
    groups = np.arange(150) // 5
    given = StackingClassifier(CLASSIFIERS, cv=list(GroupKFold(3).split(X, y, groups))).fit(X, y)
    stack = StackingClassifier(CLASSIFIERS, cv=cv).fit(X, y, groups=groups)
    assert_array_equal(stack.predict_proba(X), given.predict_proba(X))


def test_a_class_of_one_row_with_only_decisions():
    stack = StackingClassifier([("ridge", RidgeClassifier())]).fit(X[:101], y[:101])
    assert stack.oof_predictions_.shape == (101, 3)
    assert stack.oof_predictions_[100].argmin() == 2


def test_one_class_and_one_row():
    stack = StackingClassifier(CLASSIFIERS).fit(X[:50], y[:50])
    assert np.ptp(stack.decision_function(X)) == np.ptp(stack.transform(X)) == 0
    with pytest.raises(ValueError, match="at least 2 rows"):
        stack.fit(X[:1], y[:1])


def test_held_out_predictions_of_random_labels_are_at_chance():
    labels = np.random.default_rng(0).integers(2, size=300)
    stack = StackingClassifier([("tree", TREE)])
    assert roc_auc_score(labels, stack.fit_transform(FEATURES, labels)) == 1
    assert roc_auc_score(labels, stack.oof_predictions_) == pytest.approx(0.5, abs=0.07)


def test_out_of_bag_predictions_replace_folds():
    forest = RandomForestClassifier(4, random_state=0)
    stack = StackingClassifier([("forest", forest), CLASSIFIERS[0]], cv="oob").fit(X, y)
    expected = forest.set_params(oob_score=True).fit(X, y).oob_decision_function_
    assert np.isnan(expected).any()
    assert_array_equal(stack.oof_predictions_[:, :3], expected)
    assert np.isfinite(stack.oof_predictions_[:, 3:]).all()


def test_out_of_bag_predictions_respect_groups():
    rng, groups = np.random.default_rng(0), np.arange(200) // 5
    features, labels = rng.normal(size=(40, 4))[groups], rng.integers(2, size=40)[groups]
    stack = StackingClassifier([("forest", RandomForestClassifier(40, random_state=0))], cv="oob")
    assert roc_auc_score(labels, stack.fit(features, labels, groups=groups).oof_predictions_) < 0.7


def test_prefit():
    fitted = GaussianNB().fit(X[::2], y[::2])
    stack = StackingClassifier([("bayes", fitted)], cv="prefit").fit(X[1::2], y[1::2])
    assert stack.estimators_[0] is fitted
    with pytest.raises(ValueError, match="not fitted"):
        stack.set_params(bayes=GaussianNB()).fit(X, y)


@pytest.mark.parametrize("final", [None, KNeighborsClassifier()])
def test_several_labels(final):
    labels = np.column_stack([y == 0, y > 0, y == 2]).astype(int)
    members = [("near", KNeighborsClassifier()), ("ridge", RidgeClassifier()), ("tree", TREE)]
    stack = StackingClassifier(members, final).fit(X, labels)
    assert stack.transform(X).shape == (150, 9)
    assert stack.score(X, labels) > 0.95
    assert_array_equal(stack.predict_proba(X) > 0.5, stack.predict(X))


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_the_meta_learner_gets_a_frame(library):
    frame = library({"word": np.array(["p", "q", "r"])[y].tolist(), "size": X[:, 0]})
    stack = StackingClassifier([("tree", TREE)], TREE, passthrough=True).fit(frame, y)
    assert_array_equal(stack.final_estimator_.feature_names_in_, stack.get_feature_names_out())
    assert type(stack.transform(frame)) is type(frame)
    assert stack.score(frame, y) == 1


def test_sparse_passthrough_stays_sparse():
    stack = StackingRegressor(REGRESSORS, passthrough=True).fit(sparse.csr_array(FEATURES), TARGET)
    assert sparse.issparse(stack.transform(sparse.csr_array(FEATURES)))
    assert stack.score(FEATURES, TARGET) > 0.75


def test_stacks_of_stacks():
    frame = pd.DataFrame(X, columns=list("abcd"))
    inner = StackingClassifier([("tree", TREE)], cv=GroupKFold(2))
    top = StackingClassifier([("tree", TREE)], passthrough=True, cv=2)
    stack = StackingClassifier([("inner", inner), ("tree", TREE)], top, passthrough=True, cv=2)
    assert stack.fit(frame, y, groups=np.arange(150) % 10).score(frame, y) > 0.95
