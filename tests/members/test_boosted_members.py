import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import tree as sklearn_tree
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

import cobblers
from cobblers import AdaBoostClassifier, AdaBoostRegressor, L2BoostRegressor, LogitBoostClassifier
from cobblers.members.sampling import draw_counts
from reference.tables import noisy_data


class Recording(LogisticRegression):
    def fit(self, X, y, sample_weight=None):
        self.given_ = X, y, sample_weight
        return super().fit(X, y, sample_weight)


def test_the_first_member_equals_the_bare_estimator():
    X = np.random.default_rng(0).random((300, 3))
    y = X[:, 0] > 0.5
    model = AdaBoostClassifier(SVC(), n_estimators=5).fit(X, y)
    np.testing.assert_array_equal(
        model[0].decision_function(X), SVC().fit(X, y).decision_function(X)
    )
    assert model.score(X, y) > 0.98


@pytest.mark.parametrize("routing", [False, True])
def test_a_pipelines_last_step_gets_weights_of_mean_one(routing):
    X, y = noisy_data()
    with sklearn.config_context(enable_metadata_routing=routing):
        model = AdaBoostClassifier(
            make_pipeline(StandardScaler(), Recording()), n_estimators=2
        ).fit(X, y)
    assert model[1][-1].given_[2] == pytest.approx(next(model.staged_sample_weight(X, y)) * len(y))


@pytest.mark.parametrize("algorithm", ["SAMME", "M1", "SAMME.R", "gentle"])
def test_members_without_weights_are_resampled(algorithm):
    X, y = noisy_data()
    model = AdaBoostClassifier(
        KNeighborsClassifier(25), n_estimators=8, algorithm=algorithm, random_state=0
    )
    assert model.fit(X, y).score(*noisy_data(1)) > 0.8
    assert len(np.unique(model[1]._fit_X, axis=0)) < len(X) == model[1].n_samples_fit_


def test_a_resample_may_miss_a_class():
    X, y = noisy_data()
    y[0] = 2
    weights = np.where(y == 2, 1e-9, 1)
    model = AdaBoostClassifier(
        KNeighborsClassifier(), algorithm="SAMME.R", n_estimators=1, random_state=0
    )
    assert model.fit(X, y + 1, weights)[0].classes_.tolist() == [1, 2]
    assert (model.predict(X) == model[0].predict(X)).all()


def test_members_get_the_users_frame_and_labels():
    X, y = noisy_data()
    frame = pd.DataFrame({"size": X[:, 0], "colour": np.where(X[:, 1] > 0, "red", "blue")})
    columns = make_column_transformer((OneHotEncoder(), ["colour"]), (StandardScaler(), ["size"]))
    member = make_pipeline(columns, Recording(class_weight={1: 20}))
    model = AdaBoostClassifier(member, n_estimators=3).fit(frame, y + 1)
    assert set(model[0][-1].given_[1]) == {1, 2}
    assert (model[0].predict(frame) == 1).mean() > 0.7
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[["colour", "size"]])


def test_texts_reach_a_pipeline():
    texts, y = ["good film", "bad film", "good good plot", "bad plot"] * 5, ["up", "down"] * 10
    model = AdaBoostClassifier(make_pipeline(CountVectorizer(), MultinomialNB())).fit(texts, y)
    assert model.predict(["good", "bad"]).tolist() == ["up", "down"]


@pytest.mark.parametrize("kind", [AdaBoostRegressor, L2BoostRegressor, LogitBoostClassifier])
@pytest.mark.parametrize("member", [LinearRegression(), KNeighborsRegressor(20)], ids=repr)
def test_any_regressor_can_be_boosted(kind, member):
    X, y = noisy_data()
    y = y if kind is LogitBoostClassifier else X[:, 0] + X[:, 1]
    assert kind(member, n_estimators=30, random_state=0).fit(X, y).score(X, y) > 0.8


def test_scikit_learns_tree_runs_on_the_native_engine_and_can_be_searched():
    X, y = noisy_data()
    model = AdaBoostClassifier(
        sklearn_tree.DecisionTreeClassifier(), n_estimators=5, random_state=0
    )
    search = GridSearchCV(model, {"estimator__max_depth": [1, 2]}, cv=2).fit(X, y)
    member = search.best_estimator_[0]
    assert type(member) is cobblers.DecisionTreeClassifier
    assert member.get_depth() == search.best_params_["estimator__max_depth"]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (AdaBoostClassifier(SVC(), algorithm="SAMME.R"), "predict_proba"),
        (AdaBoostClassifier(LinearRegression()), "must be a classifier"),
        (LogitBoostClassifier(LogisticRegression()), "must be a regressor"),
        (AdaBoostClassifier(LogisticRegression), "'estimator' parameter"),
        (AdaBoostClassifier(sklearn_tree.DecisionTreeClassifier(max_depth=0)), "'max_depth'"),
    ],
)
def test_an_unfit_member_is_refused(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*noisy_data())


@pytest.mark.parametrize("n_rows", [1, 2, 7, 200])
def test_rows_are_drawn_in_proportion_to_their_weights(n_rows):
    rng = np.random.default_rng(n_rows)
    weights = rng.lognormal(0, 2, n_rows) * (np.arange(n_rows) % 3 != 1)
    counts = np.array([draw_counts(weights, seed) for seed in range(2000)])
    assert (counts.sum(axis=1) == n_rows).all()
    expected = 2000 * n_rows * weights / weights.sum()
    assert (np.abs(counts.sum(axis=0) - expected) <= 5 * np.sqrt(expected) + (weights > 0)).all()
