"""What voting, stacking and dynamic voting have in common."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import cobblers
from cobblers import DecisionTreeClassifier

X, y = load_iris(return_X_y=True)
TREE = DecisionTreeClassifier(max_depth=3, random_state=0)
MEMBERS = [("tree", TREE), ("linear", make_pipeline(StandardScaler(), LogisticRegression()))]

pytestmark = pytest.mark.parametrize(
    "make",
    [
        partial(cobblers.VotingClassifier, voting="soft", weights="auto"),
        cobblers.StackingClassifier,
        partial(cobblers.StackingClassifier, passthrough=True),
        cobblers.DynamicVotingClassifier,
        partial(cobblers.DynamicVotingClassifier, method="gate"),
    ],
    ids=["voting", "stacking", "passthrough", "neighbours", "gate"],
)


def test_weights_reach_a_pipelines_last_step_unscaled(make):
    weights = np.linspace(5, 50, 150)
    member = make(MEMBERS).fit(X, y, weights).named_estimators_.linear[-1]
    alone = LogisticRegression().fit(StandardScaler().fit_transform(X), y, weights)
    assert_allclose(member.coef_, alone.coef_)


def test_a_member_that_takes_no_weights_gets_rows_drawn_by_weight(make):
    model = make([("near", KNeighborsClassifier())]).fit(X, y, np.where(y == 2, 100, 1))
    assert (model.estimators_[0].predict(X[y == 1]) == 2).mean() > 0.8


def test_a_class_of_zero_weight_keeps_a_column_of_zeros(make):
    shares = make(MEMBERS).fit(X, y, y != 0).predict_proba(X)
    assert not shares[:, 0].any()
    assert_allclose(shares[:, 1:], make(MEMBERS).fit(X[50:], y[50:]).predict_proba(X))


def test_members_see_the_users_labels(make):
    member = LogisticRegression(class_weight={1: 20})
    fitted = make([("linear", member)]).fit(X[50:], y[50:]).estimators_[0]
    assert_allclose(fitted.coef_, member.fit(X[50:], y[50:]).coef_)


def test_one_class(make):
    model = make(MEMBERS).fit(X, ["a"] * 150)
    assert set(model.predict(X)) == {"a"}
    assert_array_equal(model.predict_proba(X), np.ones((150, 1)))


@pytest.mark.parametrize("n_positive", [1, 2])
def test_a_rare_class(make, n_positive):
    model = make(MEMBERS).fit(X[: 50 + n_positive], y[: 50 + n_positive])
    assert_array_equal(model.predict(X), model.predict_proba(X).argmax(axis=1))
    assert not model.predict(X[:50]).any()


def test_a_messy_frame_with_a_level_that_folds_miss(make):
    frame = pd.DataFrame(
        {
            "colour": ["rare", *np.array(["red", "green", "blue"])[y[1:]]],
            "count": pd.array([None, *range(149)], "Int64"),
            "flag": y > 0,
            "day": pd.date_range("2020-01-01", periods=150),
        }
    )
    encoder = make_column_transformer((OneHotEncoder(), ["colour"]))
    members = [("tree", TREE), ("linear", make_pipeline(encoder, LogisticRegression()))]
    assert make(members).fit(frame, y).score(frame, y) > 0.99


@pytest.mark.parametrize("scale", [1e-8, 1e39])
def test_the_scale_of_the_features_does_not_matter(make, scale):
    score = make(MEMBERS).fit(X * scale, y).score(X * scale, y)
    assert score == pytest.approx(make(MEMBERS).fit(X, y).score(X, y), abs=0.02)


def test_a_failed_fit_leaves_the_model_as_it_was(make):
    model = make(MEMBERS).fit(X, y)
    before = model.predict_proba(X)
    with pytest.raises(ValueError, match="negative"):
        model.fit(X, y, -np.ones(150))
    with pytest.raises(ValueError, match="NaN"):
        model.fit(np.where(X > 7, np.nan, X)[:, :2], y + 5)
    for members in ([], [("a", "drop")], [("a", TREE)] * 2, [("a__b", TREE)], [("a", 3)], [TREE]):
        with pytest.raises(ValueError, match=r"[Ee]stimator"):
            model.set_params(estimators=members).fit(X, y)
    assert_array_equal(model.predict_proba(X), before)


def test_metadata_routing(make):
    weights = np.where(y == 0, 2.0, 1.0)
    with config_context(enable_metadata_routing=True):
        members = [
            (name, GaussianNB().set_fit_request(sample_weight=request))
            for name, request in (("plain", True), ("alias", "other"), ("none", False))
        ]
        model = make(members).fit(X, y, sample_weight=weights, other=weights * 3)
    assert [member.class_count_[0] for member in model.estimators_] == [100, 300, 50]
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        model.fit(X, y, other=weights)
