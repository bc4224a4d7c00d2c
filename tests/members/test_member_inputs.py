"""Members get their weights, rows and labels in a form that they can use, in every ensemble."""

import tracemalloc
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import VotingClassifier
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import cobblers
from cobblers.members.keywords import weight_keyword

X = np.random.default_rng(0).normal(size=(150, 3))
Y = (X[:, 0] + np.random.default_rng(1).normal(size=150) / 2 > 0.3).astype(int)
WEIGHTS = np.random.default_rng(2).uniform(0.5, 2, 150)

ENSEMBLES = {
    "bagging": lambda member: cobblers.BaggingClassifier(member, 4, random_state=0),
    "subspaces": lambda member: cobblers.BaggingClassifier(
        member, 6, max_features=2, random_state=0
    ),
    "boosting": lambda member: cobblers.AdaBoostClassifier(member, n_estimators=3, random_state=0),
    "voting": lambda member: cobblers.VotingClassifier([("member", member)], voting="soft"),
    "stacking": lambda member: cobblers.StackingClassifier([("member", member)], cv=2),
    "dynamic": lambda member: cobblers.DynamicVotingClassifier([("member", member)], cv=2),
}


@pytest.fixture(params=ENSEMBLES)
def around(request):
    return ENSEMBLES[request.param]


class Recorder(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, **keywords):
        self.input_, self.keywords_ = X, keywords
        self.model_ = LogisticRegression().fit(X, y, **keywords)
        self.classes_ = self.model_.classes_
        return self

    def predict(self, X):
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def predict_proba(self, X):
        self.later_input_ = X
        return self.model_.predict_proba(X)


class NeedsNumbers(LogisticRegression):
    def fit(self, X, y, sample_weight=None):
        if not np.bincount(y).all():
            raise ValueError("The labels must be 0, 1, 2...")
        return super().fit(X, y, sample_weight)


def search(estimator):
    return GridSearchCV(estimator, {}, cv=2)


@pytest.mark.parametrize(
    ("estimator", "keyword"),
    [
        (search(Ridge()), "sample_weight"),
        (search(make_pipeline(StandardScaler(), Ridge())), "ridge__sample_weight"),
        (make_pipeline(StandardScaler(), search(Ridge())), "gridsearchcv__sample_weight"),
        (TransformedTargetRegressor(Ridge(), transformer=StandardScaler()), "sample_weight"),
        (VotingClassifier([("a", LogisticRegression())]), "sample_weight"),
        (VotingClassifier([("a", make_pipeline(LogisticRegression()))]), None),
        (search(KNeighborsClassifier()), None),
        (OneVsRestClassifier(LogisticRegression()), None),
    ],
)
def test_weights_go_by_a_keyword_that_fit_accepts(estimator, keyword):
    assert weight_keyword(estimator) == keyword
    if keyword:
        clone(estimator).fit(X, Y, **{keyword: WEIGHTS})
    else:
        with pytest.raises((TypeError, ValueError)), warnings.catch_warnings(action="ignore"):
            clone(estimator).fit(X, Y, sample_weight=WEIGHTS)


def test_a_search_is_weighted_as_its_estimator_would_be(around):
    searched = around(search(Recorder())).fit(X, Y, WEIGHTS)
    assert_allclose(
        searched.predict_proba(X), around(Recorder()).fit(X, Y, WEIGHTS).predict_proba(X)
    )
    assert np.ptp(searched.estimators_[0].best_estimator_.keywords_["sample_weight"]) > 0


def test_weights_of_one_are_passed_on(around):
    member = around(Recorder()).fit(X, Y, np.ones(len(Y))).estimators_[0]
    assert_allclose(member.keywords_["sample_weight"], np.ones(len(Y)))


@pytest.mark.parametrize("name", ["bagging", "voting", "stacking"])
def test_no_weights_are_made_up(name):
    assert ENSEMBLES[name](Recorder()).fit(X, Y).estimators_[0].keywords_ == {}


@pytest.mark.parametrize("name", ["bagging", "subspaces", "boosting"])
@pytest.mark.parametrize(
    ("given", "kind"),
    [
        (X.tolist(), np.ndarray),
        (sparse.csc_array(X), sparse.csc_array),
        (sparse.coo_array(X), sparse.csr_array),
    ],
)
def test_members_get_what_they_can_index(name, given, kind):
    model = ENSEMBLES[name](Recorder()).fit(given, Y)
    model.predict(given)
    assert {type(model[0].input_), type(model[0].later_input_)} == {kind}


@pytest.mark.parametrize("labels", [["no", "yes"], [-1, 1]])
def test_xgboost_answers_with_the_labels(around, labels):
    member = pytest.importorskip("xgboost").XGBClassifier(n_estimators=3, max_depth=2, n_jobs=1)
    labelled, numbered = (around(member).fit(X, y) for y in (np.take(labels, Y), Y))
    assert_array_equal(labelled.predict(X), np.take(labels, numbered.predict(X)))
    assert_allclose(labelled.predict_proba(X), numbered.predict_proba(X))
    assert_array_equal(*(m.estimators_[0].feature_importances_ for m in (labelled, numbered)))


def test_a_sample_that_lacks_a_class_is_numbered_afresh(around):
    y = 2 * Y
    y[0] = 1
    expected = around(LogisticRegression()).fit(X, y).predict_proba(X)
    assert_allclose(around(NeedsNumbers()).fit(X, y).predict_proba(X), expected)


def test_a_numbered_member_is_saved(tmp_path):
    stack = cobblers.StackingClassifier([("member", NeedsNumbers())], NeedsNumbers())
    cobblers.save(stack.fit(X, np.take(["no", "yes"], Y)), tmp_path / "stack.cobblers")
    loaded = cobblers.load(tmp_path / "stack.cobblers", trusted=[NeedsNumbers])
    assert_array_equal(loaded.predict(X), stack.predict(X))


def test_a_members_folds_never_test_on_copies_of_its_training_rows():
    rng = np.random.default_rng(0)
    bagging = cobblers.BaggingRegressor(RidgeCV([0.01, 1000]), 5, random_state=0)
    bagging.fit(rng.normal(size=(80, 45)), rng.normal(size=80))
    assert {member.alpha_ for member in bagging} == {1000}


def test_another_error_is_reported_as_it_is(around):
    with pytest.raises(ValueError, match="'C' parameter"):
        around(LogisticRegression(C=-1)).fit(X, np.take(["no", "yes"], Y))


def test_numbers_held_as_objects_reach_members_as_numbers(around):
    assert type(around(Recorder()).fit(X, Y.astype(object)).estimators_[0]) is Recorder


def test_a_pipeline_may_drop_rows(around):
    pipeline = pytest.importorskip("imblearn.pipeline")
    sampler = pytest.importorskip("imblearn.under_sampling").RandomUnderSampler(random_state=0)
    forest = cobblers.RandomForestClassifier(5, max_depth=2, oob_score=True, random_state=0)
    assert around(pipeline.make_pipeline(sampler, forest)).fit(X, Y, WEIGHTS).score(X, Y) > 0.7


def pandas_on_arrow(columns):
    return pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype)


@pytest.mark.parametrize("build", [pa.table, pa.record_batch, pandas_on_arrow])
def test_arrow_string_views(around, build):
    def answers(text):
        table = build({"a": X[:, 0], "b": X[:, 1], "c": pa.array(["pq"[y] for y in Y], text)})
        y, weights = pa.array(np.take(["no", "yes"], Y).tolist(), text), np.arange(len(Y)) % 5
        member = cobblers.RandomForestClassifier(2, random_state=0)
        return around(member).fit(table, y, weights).predict_proba(table)

    assert_array_equal(answers(pa.string_view()), answers(pa.string()))


@pytest.mark.parametrize("container", [list, pl.Series, pd.Series, lambda y: np.array(y, object)])
def test_one_long_text_is_not_padded_over_the_rows(around, container):
    labels = np.take(["a", "b"], Y).tolist() * 4
    labels[:5] = ["long" * 5000] * 5
    rows, y = (
        [[*row[:2], label] for row, label in zip(X.tolist() * 4, labels, strict=True)],
        container(labels),
    )
    model = around(cobblers.RandomForestClassifier(2, max_features=None, random_state=0))
    model.fit(rows, y).predict(rows)  # so that the kernels are loaded
    tracemalloc.start()
    answers = model.fit(rows, y).predict(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(labels) * len(labels[0]) / 2  # padding takes four bytes a character
    assert np.mean(answers == np.array(labels, object)) > 0.9
