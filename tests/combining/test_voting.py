import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from sklearn.datasets import load_iris, make_regression
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from cobblers import DecisionTreeRegressor, VotingClassifier, VotingRegressor

X, y = load_iris(return_X_y=True)
X, LABELS = X[:, :2], np.array(["a", "b", "c"])[y]
MEMBERS = [
    ("linear", LogisticRegression()),
    ("bayes", GaussianNB()),
    ("near", KNeighborsClassifier()),
]


@pytest.mark.parametrize("voting", ["hard", "soft"])
@pytest.mark.parametrize("weights", [None, [1, 7, 2, 3]])
def test_equals_scikit_learn(voting, weights):
    members = [MEMBERS[0], ("gone", "drop"), *MEMBERS[1:]]
    ours, theirs = (
        kind(members, voting=voting, weights=weights).fit(X, LABELS)
        for kind in (VotingClassifier, ensemble.VotingClassifier)
    )
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert_allclose(ours.transform(X), theirs.transform(X))
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())
    assert ours.named_estimators_.gone == "drop"


@pytest.mark.parametrize("weights", [(0, 0), (2, -1), (1, np.nan), (1,), ("a", "b"), "best", 2])
def test_bad_weights(weights):
    with pytest.raises(ValueError, match="weights"):
        VotingClassifier(MEMBERS[:2], weights=weights).fit(X, y)


def test_soft_voting_needs_probabilities():
    with pytest.raises(ValueError, match="predict_proba"):
        VotingClassifier([("svm", SVC())], voting="soft").fit(X, y)


def test_learned_weights_do_not_reward_memorising():
    features, target = make_regression(200, 4, noise=30, random_state=0)
    members = [("tree", DecisionTreeRegressor(random_state=0)), ("ridge", Ridge())]
    assert VotingRegressor(members, weights="auto").fit(features, target).weights_[1] > 0.85


@pytest.mark.parametrize(("rule", "expected"), [("mean", 35 / 3), ("median", 2), ("geometric", 4)])
def test_rules(rule, expected):
    members = [(str(c), DummyRegressor(strategy="constant", constant=c)) for c in (1, 2, 32)]
    assert_allclose(VotingRegressor(members, rule=rule).fit(X, y).predict(X), expected)


@pytest.mark.parametrize("rule", ["median", "geometric", "rank"])
def test_a_row_does_not_depend_on_its_batch(rule):
    model = VotingClassifier(MEMBERS, voting="soft", rule=rule).fit(X, y)
    shares = model.predict_proba(X)
    assert_allclose(shares.sum(axis=1), 1)
    assert_allclose(model.predict_proba(X[70:71]), shares[70:71])
    assert model.score(X, y) > 0.78


def test_frozen_members_are_not_fitted_again():
    fitted = DummyClassifier().fit(X[:60], LABELS[:60])
    model = VotingClassifier([("frozen", FrozenEstimator(fitted))], voting="soft").fit(X, LABELS)
    assert_allclose(model.predict_proba(X[:1]), [[5 / 6, 1 / 6, 0]])


def test_one_row():
    assert VotingClassifier(MEMBERS).fit(X[:1], ["a"]).predict(X[:2]).tolist() == ["a", "a"]


def test_the_geometric_rule_fails_in_fit_or_not_at_all():
    model = VotingRegressor([("ridge", Ridge())], rule="geometric")
    with pytest.raises(ValueError, match="not negative"):
        model.fit(X, y - 1.0)
    assert model.fit(X, X[:, 0]).predict([[-100, 0]]) == 0
