import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline

import cobblers
from cobblers import DynamicVotingClassifier, DynamicVotingRegressor

METHODS = ["knora_u", "knora_e", "local_accuracy", "gate"]

# Column 0 says which of the other two decides the target.
X = np.random.default_rng(0).uniform(-1, 1, (4000, 3))
VALUES = np.where(X[:, 0] > 0, X[:, 1], X[:, 2])
TRAIN, TEST = slice(3000), slice(3000, None)


def experts(estimator):
    return [
        (f"x{column}", make_pipeline(make_column_transformer(("passthrough", [column])), estimator))
        for column in (1, 2)
    ]


def held_out_score(model, y):
    return model.fit(X[TRAIN], y[TRAIN]).score(X[TEST], y[TEST])


@pytest.mark.parametrize("method", METHODS)
def test_each_expert_is_used_on_its_own_half(method):
    model = DynamicVotingClassifier(experts(LogisticRegression()), method=method)
    assert held_out_score(model, VALUES > 0) > 0.95


@pytest.mark.parametrize("share", [0, 0.25, 0.5, 0.75, 1])
def test_fixed_weights_cannot_do_that(share):
    members = experts(LogisticRegression())
    model = cobblers.VotingClassifier(members, voting="soft", weights=[share, 1 - share])
    assert held_out_score(model, VALUES > 0) < 0.8


@pytest.mark.parametrize("method", METHODS)
def test_regression(method):
    members = experts(LinearRegression())
    fixed = held_out_score(cobblers.VotingRegressor(members), VALUES)
    assert held_out_score(DynamicVotingRegressor(members, method=method), VALUES) > fixed + 0.15


@pytest.mark.parametrize("method", METHODS)
def test_a_bagged_pool_is_scored_out_of_bag(method):
    pool = cobblers.RandomForestClassifier(20, max_depth=1, random_state=0)
    model = DynamicVotingClassifier(pool, method=method)
    assert held_out_score(model, VALUES > 0) > held_out_score(pool, VALUES > 0) + 0.1
    assert np.isnan(model.oof_predictions_).mean() == pytest.approx(0.632, abs=0.01)
    assert_allclose(model.member_weights(X[:5]).sum(axis=1), 1)


def test_a_pool_of_regressors():
    pool = cobblers.RandomForestRegressor(20, max_depth=2, max_features=1, random_state=0)
    model = DynamicVotingRegressor(pool, method="local_accuracy")
    assert held_out_score(model, VALUES) > held_out_score(pool, VALUES) + 0.1


def test_a_pool_with_one_class():
    model = DynamicVotingClassifier(cobblers.BaggingClassifier()).fit(X[:20], ["a"] * 20)
    assert model.predict(X[:2]).tolist() == ["a", "a"]


def test_a_pool_must_leave_rows_out():
    with pytest.raises(ValueError, match="bootstrap=True"):
        DynamicVotingClassifier(cobblers.ExtraTreesClassifier(3)).fit(X, VALUES > 0)
