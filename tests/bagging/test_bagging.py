import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from joblib import parallel_config
from sklearn import datasets
from sklearn.base import clone, is_classifier
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, StratifiedShuffleSplit
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from cobblers import (
    BaggingClassifier,
    BaggingRegressor,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreesClassifier,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from reference.ctrl_c import stop_by_ctrl_c
from reference.tables import messy_matrix, noisy_data, noisy_labels

MODELS = [
    RandomForestClassifier(10, random_state=0),
    RandomForestClassifier(10, class_weight="balanced_subsample", ccp_alpha=0.002, random_state=0),
    RandomForestRegressor(10, min_samples_leaf=3, random_state=0),
    RandomForestRegressor(10, criterion="poisson", max_depth=3, random_state=0),
    ExtraTreesClassifier(10, random_state=0),
    ExtraTreesRegressor(10, random_state=0),
    BaggingClassifier(max_features=0.5, max_samples=0.8, bootstrap=False, random_state=0),
    BaggingRegressor(bootstrap_features=True, random_state=0),
    BaggingRegressor(
        DecisionTreeRegressor(criterion="absolute_error", max_depth=2),
        max_features=2,
        random_state=0,
    ),
    BaggingClassifier(LogisticRegression(), max_features=3, random_state=0),
    BaggingRegressor(KNeighborsRegressor(), random_state=0),
]
each_model = pytest.mark.parametrize("model", MODELS, ids=repr)


def output(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)


@each_model
def test_the_ensemble_is_the_mean_of_its_members(model):
    X, y = noisy_data()
    model = clone(model).fit(X, y)
    features = getattr(model, "estimators_features_", [slice(None)] * 10)
    each = np.array(
        [output(member, X[:, columns]) for member, columns in zip(model, features, strict=True)]
    )
    np.testing.assert_allclose(output(model, X), each.mean(axis=0))
    np.testing.assert_array_equal(
        model.member_predictions(X, proba=is_classifier(model)), each.swapaxes(0, 1)
    )
    stages = model.staged_predict_proba(X) if is_classifier(model) else model.staged_predict(X)
    for count, stage in enumerate(stages, 1):
        np.testing.assert_allclose(stage, each[:count].mean(axis=0))
    np.testing.assert_allclose(
        output(model.with_members([7, 2, 2]), X), each[[7, 2, 2]].mean(axis=0)
    )


@each_model
def test_threads_and_warm_starts_change_nothing(model):
    X, y = noisy_data()
    whole = clone(model).fit(X, y)
    with parallel_config("threading"):
        threaded = clone(model).set_params(n_jobs=2).fit(X, y)
    warm = clone(model).set_params(n_estimators=6, warm_start=True).fit(X, y)
    warm = pickle.loads(pickle.dumps(warm)).set_params(n_estimators=10).fit(X, y)
    for other in (threaded, warm):
        np.testing.assert_array_equal(output(other, X + 0.1), output(whole, X + 0.1))
        np.testing.assert_array_equal(other.estimators_samples_, whole.estimators_samples_)


@pytest.mark.parametrize(
    "kind", [RandomForestClassifier, RandomForestRegressor, ExtraTreesClassifier]
)
def test_large_forests_are_bit_identical_on_one_and_two_threads(kind):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(messy_matrix(rng, 20_000, 6)).rename(columns=str)
    y = noisy_labels(rng, X.to_numpy(), 3)
    X["level"] = rng.integers(0, 300, len(X)).astype(str)
    one, two = (kind(6, n_jobs=n, random_state=0).fit(X, y) for n in (1, 2))
    assert pickle.dumps(one._model.members.trees) == pickle.dumps(two._model.members.trees)


def test_other_members_run_in_joblibs_processes():
    X, y = noisy_data()
    one, two = (
        BaggingClassifier(LogisticRegression(), 4, n_jobs=n, random_state=0).fit(X, y)
        for n in (1, 2)
    )
    np.testing.assert_allclose(one.decision_function(X), two.decision_function(X))


@each_model
def test_the_scale_of_the_weights_changes_nothing_and_weightless_rows_are_dropped(model):
    X, y = noisy_data()
    plain = output(clone(model).fit(X, y), X)
    np.testing.assert_array_equal(output(clone(model).fit(X, y, np.full(300, 1 / 300)), X), plain)
    padded = clone(model).fit(np.vstack([X[:9] * 50, X]), np.append(y[:9], y), np.arange(309) >= 9)
    np.testing.assert_array_equal(output(padded, X), plain)
    assert np.min(padded.estimators_samples_) == 9


def test_a_tree_is_grown_on_its_bag():
    X, y = datasets.make_friedman1(200, random_state=0)
    weights = np.random.default_rng(0).integers(1, 5, 200)
    model = BaggingRegressor(DecisionTreeRegressor(max_depth=2), random_state=0).fit(X, y, weights)
    for member, rows in zip(model, model.estimators_samples_, strict=True):
        alone = DecisionTreeRegressor(max_depth=2).fit(X[rows], y[rows], weights[rows])
        np.testing.assert_allclose(member.predict(X[rows]), alone.predict(X[rows]))


def test_bags_are_even_whatever_the_weights():
    X, y = datasets.make_friedman1(400, random_state=0)
    bags = (
        RandomForestRegressor(200, max_depth=1, random_state=0)
        .fit(X, y, [1e5] + [1] * 399)
        .estimators_samples_
    )
    assert np.mean([len(set(bag)) for bag in bags]) / 400 == pytest.approx(0.632, abs=0.005)
    assert np.bincount(np.ravel(bags)).std() == pytest.approx(np.sqrt(200), rel=0.15)
    halves = (
        BaggingRegressor(n_estimators=200, max_samples=0.5, bootstrap=False, random_state=0)
        .fit(X, y)
        .estimators_samples_
    )
    assert {len(set(bag)) for bag in halves} == {200}
    assert np.bincount(np.ravel(halves)).std() == pytest.approx(np.sqrt(50), rel=0.15)


@pytest.mark.parametrize("member", [None, DummyRegressor()])
def test_weights_count_without_a_bootstrap(member):
    model = BaggingRegressor(member, bootstrap=False).fit(
        np.zeros((10, 1)), [1] + [0] * 9, [91] + [1] * 9
    )
    assert model.predict([[0]]) == pytest.approx(0.91)


@pytest.mark.parametrize(
    "model", [RandomForestClassifier(10), BaggingClassifier(LogisticRegression())], ids=repr
)
def test_a_class_without_weight_keeps_a_column_of_zeros(model):
    X, y = datasets.load_iris(return_X_y=True)
    model.set_params(random_state=0)
    deleted = clone(model).fit(X[y != 1], y[y != 1]).predict_proba(X)
    np.testing.assert_array_equal(
        model.fit(X, y, y != 1).predict_proba(X), np.insert(deleted, 1, 0, axis=1)
    )


def test_hard_voting_is_the_majority():
    X, y = noisy_data()
    model = BaggingClassifier(
        DecisionTreeClassifier(max_depth=2), 11, voting="hard", random_state=0
    ).fit(X, y)
    votes = np.mean([member.predict(X) for member in model], axis=0)
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], votes)
    np.testing.assert_array_equal(model.predict(X), votes > 0.5)


@pytest.mark.parametrize(
    "member", [LogisticRegression(max_iter=1000), SVC(), KNeighborsClassifier()], ids=repr
)
@pytest.mark.parametrize("common", [["b"], ["b", "c"], ["b", "c", "d"]])
def test_a_bag_may_miss_a_class(member, common):
    y = np.array(["a", "a", *np.resize(common, 58)])
    X = (
        np.random.default_rng(0).normal(size=(60, 2))
        + 9 * np.unique(y, return_inverse=True)[1][:, None]
    )
    model = BaggingClassifier(member, 40, oob_score=True, random_state=0).fit(X, y)
    assert any("a" not in each.classes_ for each in model)
    assert (model.predict(X)[2:] == y[2:]).all()
    np.testing.assert_allclose(np.exp(model.predict_log_proba(X)).sum(axis=1), 1)
    if hasattr(member, "decision_function"):
        scores = model.decision_function(X)[2:]
        assert (
            model.classes_[(scores > 0) * 1 if scores.ndim == 1 else scores.argmax(axis=1)] == y[2:]
        ).all()


def test_members_see_the_users_labels():
    X, y = noisy_data()
    model = BaggingClassifier(LogisticRegression(class_weight={1: 20}), random_state=0).fit(
        X, y + 1
    )
    assert (model.predict(X) == 1).mean() > 0.65


def test_a_row_outside_the_bag_has_no_effect():
    X, y = noisy_data()
    model = BaggingClassifier(SVC(), 1, random_state=0).fit(X, y)
    changed = X.copy()
    changed[np.setdiff1d(np.arange(300), model.estimators_samples_[0])[0]] *= 100
    np.testing.assert_array_equal(
        clone(model).fit(changed, y).decision_function(X), model.decision_function(X)
    )


def test_bagged_logistic_regression_on_heart(data_dir):
    names = "AGE SEX CHESTPAIN RESTBP CHOL SUGAR ECG MAXHR ANGINA DEP EXERCISE FLUOR THAL OUTPUT"
    X = pd.read_csv(data_dir / "raw/heart.dat", sep=" ", names=names.split())
    y = X.pop("OUTPUT")
    columns = make_column_transformer(
        (OneHotEncoder(), ["CHESTPAIN", "ECG", "EXERCISE", "THAL"]), remainder=StandardScaler()
    )
    member, scores = make_pipeline(columns, LogisticRegression(C=1e4, max_iter=500)), []
    for train, test in StratifiedShuffleSplit(30, test_size=0.15, random_state=0).split(X, y):
        model = BaggingClassifier(member, 11, oob_score=True, random_state=len(scores)).fit(
            X.iloc[train], y[train]
        )
        right = model.predict(X) == y
        scores.append((right[train].mean(), model.oob_score_, right[test].mean()))
    assert np.mean(scores, axis=0) == pytest.approx([0.88, 0.83, 0.83], abs=0.02)


def test_routed_metadata_follows_the_bag():
    class Tagged(Ridge):
        def fit(self, X, y, tag=None):
            self.tag_ = tag
            return super().fit(X, y)

    X, y = noisy_data()
    with sklearn.config_context(enable_metadata_routing=True):
        model = BaggingRegressor(Tagged().set_fit_request(tag=True), 2).fit(
            X, y, tag=np.arange(300)
        )
    np.testing.assert_array_equal(model[1].tag_, model.estimators_samples_[1])


def test_leaves_and_paths_are_the_trees():
    X, y = noisy_data()
    model = RandomForestClassifier(3, random_state=0).fit(X, y)
    paths, starts = model.decision_path(X)
    for index, tree in enumerate(model):
        np.testing.assert_array_equal(model.apply(X)[:, index], tree.apply(X))
        assert (paths[:, starts[index] : starts[index + 1]] != tree.decision_path(X)).nnz == 0
    np.testing.assert_allclose(
        model.feature_importances_, np.mean([tree.feature_importances_ for tree in model], axis=0)
    )


def test_leaf_variances_survive_packing():
    X, y = datasets.make_friedman1(200, random_state=0)
    model = RandomForestRegressor(40, max_depth=3, n_jobs=2, random_state=0).fit(X, y)
    roots = [tree.tree_.impurity[0] for tree in model]
    assert roots == pytest.approx([y[rows].var() for rows in model.estimators_samples_])


def test_verbose_shows_progress(capsys):
    RandomForestClassifier(7, verbose=1).fit(*noisy_data())
    assert "7/7" in capsys.readouterr().err


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_a_long_fit_and_keeps_the_model(n_jobs):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(50_000, 10)), rng.integers(0, 2, 50_000)
    model = RandomForestClassifier(2, max_depth=9, n_jobs=n_jobs).fit(X, y)
    stop_by_ctrl_c(lambda: model.set_params(n_estimators=50_000).fit(X, y))
    assert len(model) == 2


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (ExtraTreesClassifier(oob_score=True), "bootstrap=True"),
        (ExtraTreesClassifier("auto"), "bootstrap=True"),
        (RandomForestClassifier(oob_score="nonsense"), "no metric"),
        (RandomForestClassifier(voting="loud"), "'voting' parameter"),
        (BaggingClassifier(max_features=9), "more than the 4 features"),
        (BaggingClassifier(max_samples=301, bootstrap=False), "more than the 300 rows"),
        (RandomForestClassifier(max_samples=2**31), "limit of 2,147,483,647 draws"),
        (RandomForestClassifier(max_samples=1e30), "limit of 2,147,483,647 draws"),
    ],
)
def test_impossible_settings_are_refused(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*noisy_data())


def test_a_pruned_forest_grows_new_trees_and_edits_are_refused():
    X, y = noisy_data()
    model = RandomForestClassifier(10, warm_start=True, random_state=0).fit(X, y)
    with pytest.raises(TypeError, match="with_members"):
        del model.estimators_[1:]
    regrown = model.with_members(range(5, 10)).set_params(n_estimators=10).fit(X, y)
    assert len(np.unique(regrown.estimators_samples_, axis=0)) == 10


def test_groups_that_are_routed_to_a_splitter_reach_the_bags_too():
    X, y = noisy_data()
    groups = np.arange(300) // 10
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(BaggingClassifier(), {}, cv=GroupKFold(2)).fit(X, y, groups=groups)
    drawn = np.bincount(search.best_estimator_.estimators_samples_[0], minlength=300)
    assert (np.ptp(drawn.reshape(30, 10), axis=1) == 0).all()


@pytest.mark.filterwarnings("ignore:X has feature names")
def test_members_on_repeated_columns_of_an_array_take_a_frame():
    X, y = noisy_data()
    model = BaggingClassifier(LogisticRegression(), bootstrap_features=True, random_state=0).fit(
        X, y
    )
    np.testing.assert_array_equal(
        model.predict(pd.DataFrame(X, columns=list("abcd"))), model.predict(X)
    )


@pytest.mark.parametrize("kind", [RandomForestClassifier, RandomForestRegressor])
@pytest.mark.parametrize("effect", [0, 0.3, 1])
def test_hundreds_of_levels_do_no_worse_than_codes_or_one_hot(kind, effect):
    rng = np.random.default_rng(0)
    numbers, codes = rng.normal(size=(12_000, 3)), rng.integers(0, 400, (12_000, 2))
    y = numbers[:, 0] + effect * rng.normal(size=400)[codes[:, 0]] + rng.normal(size=12_000)
    y = y > 0 if kind is RandomForestClassifier else y
    frame = pd.DataFrame(numbers, columns=list("abc")).assign(
        real=codes[:, 0].astype(str), noise=codes[:, 1].astype(str)
    )
    native, *others = (
        kind(60, random_state=0).fit(X[:4000], y[:4000]).score(X[4000:], y[4000:])
        for X in (frame, np.hstack([numbers, codes]), pd.get_dummies(frame).to_numpy(np.float32))
    )
    assert native > max(others) - 0.005
