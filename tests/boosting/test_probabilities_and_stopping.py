import pickle

import numpy as np
import pytest
from sklearn import datasets
from sklearn.base import clone, is_classifier
from sklearn.metrics import log_loss, mean_squared_error

from cobblers import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    L2BoostRegressor,
    LogitBoostClassifier,
)
from reference.boosting import weighted_median
from reference.ctrl_c import stop_by_ctrl_c
from reference.tables import noisy_data, noisy_labels

ALGORITHMS = ["SAMME", "M1", "SAMME.R", "gentle"]
CLASSIFIERS = [
    *(AdaBoostClassifier(algorithm=name, n_estimators=12, random_state=0) for name in ALGORITHMS),
    AdaBoostClassifier(DecisionTreeClassifier(max_depth=3), n_estimators=12, random_state=0),
    AdaBoostClassifier(
        DecisionTreeRegressor(max_depth=2), algorithm="gentle", n_estimators=12, random_state=0
    ),
    LogitBoostClassifier(n_estimators=12, subsample=0.8, random_state=0),
]
REGRESSORS = [
    AdaBoostRegressor(n_estimators=12, random_state=0),
    L2BoostRegressor(n_estimators=12, subsample=0.8, random_state=0),
]
each_classifier = pytest.mark.parametrize("model", CLASSIFIERS, ids=repr)
each_booster = pytest.mark.parametrize("model", CLASSIFIERS + REGRESSORS, ids=repr)


def three_classes(seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(300, 4))
    return X, noisy_labels(rng, X, 3)


def output(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_probabilities_are_the_observed_rates(algorithm):
    model = AdaBoostClassifier(algorithm=algorithm)
    model.fit(np.repeat([[0], [1]], 20, axis=0), [1] * 5 + [0] * 15 + [1] * 15 + [0] * 5)
    assert model.predict_proba([[0], [1]])[:, 1] == pytest.approx([0.25, 0.75], abs=1e-3)


@pytest.mark.parametrize(
    "model",
    [*(AdaBoostClassifier(algorithm=a) for a in ALGORITHMS), LogitBoostClassifier()],
    ids=repr,
)
def test_constant_features_give_the_prior(model):
    model.fit(np.ones((100, 2)), np.arange(100) < 10)
    assert model.predict_proba([[1, 1]])[0, 1] == pytest.approx(0.1, abs=1e-3)


def test_many_classes_get_informative_probabilities():
    X, y = datasets.load_digits(return_X_y=True)
    model = AdaBoostClassifier(DecisionTreeClassifier(max_depth=3), random_state=0)
    assert log_loss(y[1::2], model.fit(X[::2], y[::2]).predict_proba(X[1::2])) < 0.7


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_late_perfect_member_decides(algorithm):
    X, y = noisy_data()
    tree = DecisionTreeClassifier(max_depth=7)
    model = AdaBoostClassifier(tree, algorithm=algorithm, n_estimators=500, random_state=0)
    model.fit(X, y)
    assert model.stop_reason_ == "perfect_fit"
    assert model.history_.error[0] > 0
    assert model.history_.alpha[:-1].sum() < model.history_.alpha[-1] < np.inf
    assert model.score(X, y) == 1


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_stumps_on_xor_give_the_prior(algorithm):
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]] * 5, [0, 1, 1, 0] * 5
    with pytest.warns(UserWarning, match="no better than chance"):
        model = AdaBoostClassifier(algorithm=algorithm).fit(X, y)
    assert model.stop_reason_ == "no_better_than_chance"
    assert (model.predict_proba(X) == 0.5).all()
    assert len(list(model.staged_predict(X))) == 1


def test_m1_falls_back_on_an_uneven_prior():
    y = np.repeat(np.arange(6), [10, 10, 10, 10, 10, 12])
    with pytest.warns(UserWarning, match="no better than chance"):
        model = AdaBoostClassifier(algorithm="M1").fit(y[:, None], y)
    assert model.predict_proba([[0]])[0] == pytest.approx(np.bincount(y) / 62)


@pytest.mark.filterwarnings("error")
@each_classifier
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_huge_learning_rate_stays_finite(model, n_classes):
    X, y = datasets.load_wine(return_X_y=True)
    model = clone(model).set_params(learning_rate=30, n_estimators=50).fit(X, y % n_classes)
    for figures in (
        model.predict_proba(X),
        model.decision_function(X),
        model.sample_weight_,
        model.history_.alpha,
    ):
        assert np.isfinite(figures).all()
    assert model.stop_reason_ != "perfect_fit" or model.score(X, y % n_classes) == 1


def test_early_stopping_rescues_r2_from_heavy_tails():
    rng = np.random.default_rng(0)
    X = rng.random((4000, 1))
    y = 4 * X[:, 0] + rng.lognormal(size=4000)
    plain, stopped = (
        AdaBoostRegressor(early_stopping=flag, n_iter_no_change=5, random_state=0).fit(
            X[:2000], y[:2000]
        )
        for flag in (False, True)
    )
    assert plain.stop_reason_ in ("n_estimators", "no_better_than_chance")
    assert stopped.stop_reason_ == "early_stopping"
    assert stopped.history_.validation_error.argmin() == len(stopped) - 1
    assert stopped.score(X[2000:], y[2000:]) > plain.score(X[2000:], y[2000:]) + 0.1


@each_booster
def test_early_stopping_keeps_the_best_round(model):
    X, y = noisy_data()
    model = clone(model).set_params(n_estimators=2000, early_stopping=True, validation_fraction=0.3)
    history = model.fit(X, y).history_
    assert model.stop_reason_ in ("early_stopping", "no_better_than_chance")
    assert history.validation_error.argmin() == len(history.alpha) - 1 == len(model) - 1
    assert list(model.staged_sample_weight(X, y))[-1] == pytest.approx(model.sample_weight_)


@each_booster
def test_target_error_stops_at_the_first_round_that_meets_it(model):
    X, y = noisy_data()
    errors = clone(model).fit(X, y).history_.training_error
    stopped = clone(model).set_params(target_error=errors[:6].min()).fit(X, y)
    assert stopped.stop_reason_ == "target_error"
    assert len(stopped) == np.isclose(errors, errors[:6].min()).argmax() + 1


@each_booster
@pytest.mark.parametrize("n_rows", [1, 8])
def test_one_class_or_one_row_gives_a_constant(model, n_rows):
    X, y = np.arange(n_rows)[:, None], [7] * n_rows
    model = clone(model).fit(X, y)
    assert model.predict([[3]]) == list(model.staged_predict([[3]]))[-1] == [7]
    assert model.feature_importances_ == [0]
    assert list(model.staged_sample_weight(X, y))[-1] == pytest.approx(1 / n_rows)
    if is_classifier(model):
        assert model.predict_proba([[3]]) == list(model.staged_predict_proba([[3]]))[-1] == [[1]]
        assert model.decision_function([[3]]) == list(model.staged_decision_function([[3]]))[-1]


@each_booster
@pytest.mark.parametrize("data", [noisy_data, three_classes])
def test_stages_equal_shorter_fits_and_warm_starts_equal_longer_ones(model, data):
    X, y = data()
    full = clone(model).fit(X, y)
    model = clone(model).set_params(n_estimators=3, warm_start=True).fit(X, y)
    staged = full.staged_predict_proba(X) if is_classifier(model) else full.staged_predict(X)
    np.testing.assert_allclose(list(staged)[2], output(model, X), atol=1e-12)
    np.testing.assert_allclose(list(full.staged_sample_weight(X, y))[2], model.sample_weight_)
    model = pickle.loads(pickle.dumps(model)).set_params(n_estimators=12).fit(X, y)
    np.testing.assert_allclose(output(model, X), output(full, X), atol=1e-9)
    for name, figures in full.history_.items():
        np.testing.assert_allclose(model.history_[name], figures, atol=1e-9)


@each_booster
def test_history_reports_the_ensembles_own_error(model):
    X, y = three_classes()
    model = clone(model).fit(X, y)
    if isinstance(model, LogitBoostClassifier):
        expected = [log_loss(y, stage) for stage in model.staged_predict_proba(X)]
    elif is_classifier(model):
        expected = [1 - score for score in model.staged_score(X, y)]
        assert not (model.history_.bound < expected).any()
    else:
        expected = [mean_squared_error(y, stage) for stage in model.staged_predict(X)]
    assert model.history_.training_error == pytest.approx(expected)


@each_booster
def test_threads_change_nothing(model):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30_000, 6))
    y = noisy_labels(rng, X, 3)
    one, two = (clone(model).set_params(n_estimators=3, n_jobs=n).fit(X, y) for n in (1, 2))
    np.testing.assert_array_equal(output(one, X), output(two, X))


@each_booster
def test_the_scale_of_the_weights_changes_nothing(model):
    X, y = noisy_data()
    weights = np.random.default_rng(0).integers(1, 4, len(y))

    def fitted(sample_weight):
        return output(clone(model).fit(X, y, sample_weight), X)

    np.testing.assert_array_equal(fitted(None), fitted(np.full(len(y), 1 / 3)))
    np.testing.assert_allclose(fitted(weights), fitted(weights * 1e-30), atol=1e-9)


@each_classifier
def test_a_class_without_weight_is_as_if_deleted(model):
    X, y = three_classes()
    weighted, deleted = clone(model).fit(X, y, y != 1), clone(model).fit(X[y != 1], y[y != 1])
    np.testing.assert_array_equal(
        weighted.predict_proba(X), np.insert(deleted.predict_proba(X), 1, 0, axis=1)
    )
    np.testing.assert_array_equal(weighted.decision_function(X).argmax(axis=1), deleted.predict(X))
    np.testing.assert_array_equal(weighted.sample_weight_[y != 1], deleted.sample_weight_)
    by_class = clone(model).set_params(class_weight={1: 0}).fit(X, y)
    np.testing.assert_array_equal(by_class.predict_proba(X), weighted.predict_proba(X))


def test_final_weights_point_at_wrong_labels_which_logitboost_resists():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(4000, 4))
    truth = X[:, 0] + X[:, 1] > 0
    flipped = rng.random(2000) < 0.1
    tree = DecisionTreeClassifier(max_depth=3)
    ada = AdaBoostClassifier(tree, n_estimators=1000, random_state=0).fit(
        X[:2000], truth[:2000] ^ flipped
    )
    logit = LogitBoostClassifier(random_state=0).fit(X[:2000], truth[:2000] ^ flipped)
    assert flipped[logit.sample_weight_.argsort()[-50:]].mean() > 0.9
    stumps = AdaBoostClassifier(n_estimators=200).fit(X[:2000], truth[:2000] ^ flipped)
    assert flipped[stumps.sample_weight_.argsort()[-50:]].mean() > 0.9
    assert logit.score(X[2000:], truth[2000:]) > ada.score(X[2000:], truth[2000:]) + 0.01


@pytest.mark.parametrize(
    ("loss", "formula"),
    [
        ("linear", lambda e: e),
        ("square", lambda e: e**2),
        ("exponential", lambda e: 1 - np.exp(-e)),
    ],
)
def test_r2_follows_druckers_formulas(loss, formula):
    X, y = datasets.make_friedman1(203, random_state=0)
    model = AdaBoostRegressor(loss=loss, n_estimators=20, learning_rate=0.7, random_state=0).fit(
        X, y
    )
    weights, table = np.full(len(y), 1 / len(y)), np.array([tree.predict(X) for tree in model])
    for predictions, alpha in zip(table, model.history_.alpha, strict=True):
        losses = formula(np.abs(predictions - y) / np.abs(predictions - y).max())
        beta = (weights @ losses) / (1 - weights @ losses)
        assert alpha == pytest.approx(0.7 * np.log(1 / beta))
        weights *= beta ** (0.7 * (1 - losses))
        weights /= weights.sum()
    assert model.sample_weight_ == pytest.approx(weights)
    for count, stage in enumerate(model.staged_predict(X), 1):
        assert stage.tolist() == [
            weighted_median(row, model.history_.alpha[:count]) for row in table[:count].T
        ]
    np.testing.assert_array_equal(model.predict(X), stage)


def test_verbose_shows_progress(capsys):
    AdaBoostClassifier(n_estimators=7, verbose=1).fit(*noisy_data())
    printed = capsys.readouterr()
    assert "7/7" in printed.err
    assert not printed.out


@pytest.mark.parametrize("estimator", [None, DecisionTreeClassifier(max_depth=6)])
def test_ctrl_c_stops_an_endless_fit_and_keeps_the_model(estimator):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(50_000, 10)), rng.integers(0, 2, 50_000)
    model = AdaBoostClassifier(estimator, n_estimators=2).fit(X, y)
    before = model.predict_proba(X)
    stop_by_ctrl_c(lambda: model.set_params(n_estimators=10**9).fit(X, y))
    np.testing.assert_array_equal(model.predict_proba(X), before)


def test_early_stopping_is_not_fooled_by_a_flat_error_rate():
    X, y = datasets.make_classification(5000, weights=[0.95], flip_y=0, random_state=0)
    model = AdaBoostClassifier(
        n_estimators=300, learning_rate=0.1, early_stopping=True, random_state=0
    )
    assert len(model.fit(X, y)) > 20


def test_the_stop_reason_holds_for_the_rounds_that_are_kept():
    model = AdaBoostClassifier(
        early_stopping=True,
        target_error=0.05,
        n_estimators=500,
        n_iter_no_change=500,
        random_state=0,
    ).fit(*noisy_data())
    assert (model.stop_reason_ == "target_error") == (model.history_.training_error[-1] <= 0.05)


def test_one_heavy_row_does_not_stop_the_trees_from_growing():
    X, y = datasets.make_friedman1(600, random_state=0)
    model = L2BoostRegressor(random_state=0).fit(X[:300], y[:300], [1e4] + [1] * 299)
    assert model.score(X[300:], y[300:]) > 0.7


def test_a_given_tree_keeps_its_least_leaf_size():
    model = LogitBoostClassifier(DecisionTreeRegressor(min_samples_leaf=20), n_estimators=30)
    assert min(tree.tree_.n_node_samples.min() for tree in model.fit(*noisy_data())) == 20


def test_a_warm_start_keeps_every_earlier_round_and_its_parameters():
    X, y = noisy_data()
    model = L2BoostRegressor(DecisionTreeRegressor(max_depth=4), warm_start=True, random_state=0)
    model.fit(X[:150], y[:150]).set_params(n_estimators=120, early_stopping=True)
    assert len(model.fit(X[150:], y[150:])) >= 100
    model.set_params(n_estimators=130, early_stopping=False, estimator__max_depth=2).fit(X, y)
    assert (model[0].max_depth, model[-1].max_depth) == (4, 2)


def test_gentle_members_cannot_weigh_classes_that_they_never_see():
    model = AdaBoostClassifier(DecisionTreeClassifier(class_weight={1: 50}), algorithm="gentle")
    with pytest.raises(ValueError, match="cannot name classes"):
        model.fit(*three_classes())


@pytest.mark.parametrize("algorithm", ["SAMME", "M1"])
def test_training_errors_of_many_classes_are_those_of_the_staged_predictions(algorithm):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(403, 3))
    y = noisy_labels(rng, X, 7)
    model = AdaBoostClassifier(
        DecisionTreeClassifier(max_depth=6), n_estimators=8, algorithm=algorithm, random_state=0
    ).fit(X, y)
    errors = [np.mean(predicted != y) for predicted in model.staged_predict(X)]
    assert len(errors) == 8
    np.testing.assert_allclose(model.history_.training_error, errors, atol=1e-12)
