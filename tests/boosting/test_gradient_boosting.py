"""The GradientBoosting and HistGradientBoosting pairs, used as scikit-learn's guide uses them."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import ensemble
from sklearn.base import clone, is_classifier
from sklearn.inspection import partial_dependence
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss, mean_squared_error, roc_auc_score
from sklearn.neighbors import KNeighborsRegressor

import cobblers
from cobblers import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)

RANDOM = np.random.default_rng(0)
X = RANDOM.integers(40, size=(1200, 4)) / 8  # few enough values for bins to hold one each
SIGNAL = X[:, 0] + 2 * np.sin(2 * X[:, 1]) + X[:, 2] * X[:, 0] / 5
VALUES = SIGNAL + RANDOM.normal(size=len(X))
AMOUNTS = RANDOM.gamma(4, np.exp(SIGNAL / 4) / 4)
TWO, THREE = VALUES > 4, np.array(["a", "b", "c"])[np.digitize(VALUES, [2.5, 5])]
WEIGHTS = RANDOM.uniform(5, 50, len(X))
TRAIN, TEST = slice(800), slice(800, None)

each_regressor = pytest.mark.parametrize(
    "kind", [GradientBoostingRegressor, HistGradientBoostingRegressor]
)


@pytest.fixture
def unclipped(monkeypatch):
    """Steps as long as scikit-learn's."""
    for kind in GradientBoostingClassifier, HistGradientBoostingClassifier:
        monkeypatch.setattr(kind, "_longest_row_move", 1e9)


def rounds(model, count):
    return model.set_params(**{"max_iter" if hasattr(model, "max_iter") else "n_estimators": count})


def scores(model, X):
    return model.decision_function(X) if is_classifier(model) else model.predict(X)


def both(name, count=12, **parameters):
    kinds = (getattr(library, name) for library in (cobblers, ensemble))
    return [rounds(kind(random_state=0, **parameters), count) for kind in kinds]


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["even", "weighted"])
@pytest.mark.parametrize(
    ("name", "y", "parameters"),
    [
        ("GradientBoostingRegressor", VALUES, {}),
        ("GradientBoostingRegressor", VALUES, {"init": "zero"}),
        ("GradientBoostingRegressor", VALUES, {"init": LinearRegression()}),
        ("GradientBoostingClassifier", TWO, {}),
        ("GradientBoostingClassifier", TWO, {"loss": "exponential"}),
        ("GradientBoostingClassifier", THREE, {}),
        ("HistGradientBoostingRegressor", VALUES, {"l2_regularization": 30.0}),
        ("HistGradientBoostingRegressor", AMOUNTS, {"loss": "poisson"}),
        ("HistGradientBoostingRegressor", AMOUNTS, {"loss": "gamma"}),
        ("HistGradientBoostingClassifier", TWO, {"l2_regularization": 3.0}),
        ("HistGradientBoostingClassifier", THREE, {}),
        ("HistGradientBoostingClassifier", TWO * 1, {"class_weight": {0: 3, 1: 1}}),
    ],
    ids=lambda value: "" if isinstance(value, np.ndarray) else str(value),
)
@pytest.mark.usefixtures("unclipped")
def test_the_model_is_scikit_learns(name, y, parameters, weights):
    # Few rounds, since our rounded sums may settle a near tie between splits the other way.
    ours, theirs = both(name, 5, max_depth=2, min_samples_leaf=20, **parameters)
    for model in (ours, theirs):
        model.fit(X, y, weights)
    assert_allclose(scores(ours, X), scores(theirs, X), atol=1e-3)
    assert_allclose(ours.train_score_, theirs.train_score_, rtol=1e-4)
    assert ours.n_trees_per_iteration_ == theirs.n_trees_per_iteration_
    public = [own for own in dir(theirs) if own[0] != "_" and hasattr(theirs, own)]
    assert {own for own in public if not hasattr(ours, own)} <= {
        "alpha",
        "estimator",
        "estimator_params",
    }


def test_trees_leaves_importances_and_init():
    ours, theirs = (m.fit(X, VALUES) for m in both("GradientBoostingRegressor", min_samples_leaf=9))
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-4)
    assert_allclose(ours.init_.predict(X), theirs.init_.predict(X))
    summed = sum(tree.predict(X) for tree in ours.estimators_[:, 0])
    assert_allclose(ours.init_.predict(X) + 0.1 * summed, ours.predict(X))
    assert_array_equal(ours.apply(X)[:, 3], ours.estimators_[3, 0].apply(X))
    model = GradientBoostingClassifier(n_estimators=5, max_features="sqrt").fit(X, THREE)
    assert (model.estimators_.shape, len(model), model.max_features_) == ((5, 3), 5, 2)
    assert_array_equal(model.apply(X)[:, 4, 1], model[4][1].apply(X))
    assert_allclose(model.init_.predict_proba(X[:1])[0], [(c == THREE).mean() for c in "abc"])


@pytest.mark.parametrize(
    ("y", "loss"), [(TWO, "exponential"), (TWO, "log_loss"), (THREE, "log_loss")]
)
@pytest.mark.usefixtures("unclipped")
def test_boosting_starts_from_the_probabilities_of_init(y, loss):
    model = GradientBoostingClassifier(init=LogisticRegression(), learning_rate=0, loss=loss)
    expected = LogisticRegression().fit(X, y).predict_proba(X)
    assert_allclose(rounds(model, 1).fit(X, y).predict_proba(X), expected)
    assert_allclose(next(model.staged_predict_proba(X)), expected)
    assert not hasattr(model.init, "coef_")


def test_a_wrong_init_is_refused():
    with pytest.raises(ValueError, match="does not support sample weights"):
        GradientBoostingRegressor(init=KNeighborsRegressor()).fit(X, VALUES, WEIGHTS)
    with pytest.raises(ValueError, match="must be above 0"):
        GradientBoostingRegressor(loss="poisson", init=LinearRegression()).fit(X, AMOUNTS**3)


@pytest.mark.parametrize("level", [0.1, 0.5, 0.9])
def test_quantiles_cover_their_share_of_new_rows(level):
    for model in (
        GradientBoostingRegressor(loss="quantile", alpha=level, max_depth=2, min_samples_leaf=30),
        HistGradientBoostingRegressor("quantile", quantile=level, max_depth=2),
    ):
        predicted = model.fit(X[TRAIN], VALUES[TRAIN]).predict(X[TEST])
        assert np.mean(VALUES[TEST] <= predicted) == pytest.approx(level, abs=0.06)
        assert np.corrcoef(predicted, SIGNAL[TEST])[0, 1] > 0.85


@each_regressor
@pytest.mark.parametrize("loss", ["absolute_error", "huber"])
def test_robust_losses_ignore_outliers(kind, loss):
    spoiled = VALUES + 1000 * (np.arange(len(X)) % 30 == 0)
    model = kind(loss=loss, min_samples_leaf=30, max_depth=3).fit(X[TRAIN], spoiled[TRAIN])
    assert mean_squared_error(SIGNAL[TEST], model.predict(X[TEST])) < 0.8


@each_regressor
@pytest.mark.parametrize("loss", ["poisson", "gamma", "tweedie"])
class TestLogLink:
    @pytest.mark.parametrize("factor", [1e-140, 1e140])
    def test_the_unit_of_y_does_not_matter(self, kind, loss, factor):
        model = rounds(kind(loss=loss, max_depth=2), 8)
        expected = model.fit(X, AMOUNTS).predict(X)
        assert_allclose(model.fit(X, AMOUNTS * factor).predict(X) / factor, expected, rtol=1e-3)

    def test_groups_of_very_different_sizes_reach_their_means(self, kind, loss):
        means = np.repeat([1e-4, 1.0, 1e5], [30, 20_000, 30])
        model = kind(loss=loss, learning_rate=0.5, tol=0)
        model.set_params(**{"early_stopping": False} if hasattr(model, "max_iter") else {})
        predicted = model.fit(np.log(means)[:, None], means).predict(np.log([[1], [1e5]]))
        assert_allclose(predicted, [1, 1e5], rtol=0.01)

    def test_a_wrong_target_is_named_by_its_row(self, kind, loss):
        y, weights = AMOUNTS.copy(), np.ones(len(X))
        y[[3, 700]], weights[:10] = -2, 0
        with pytest.raises(ValueError, match=f"loss='{loss}' needs y .* is -2.0 in row 700"):
            kind(loss=loss, n_iter_no_change=2).fit(X, y, weights)
        with pytest.raises(ValueError, match="above 0"):
            kind(loss=loss).fit(X, 0 * y)


def test_out_of_bag_improvement_finds_where_overfitting_starts():
    model = GradientBoostingClassifier(
        n_estimators=150, learning_rate=0.2, subsample=0.5, random_state=0
    )
    model.fit(X[TRAIN], TWO[TRAIN])
    assert model.oob_score_ == model.oob_scores_[-1]
    assert_allclose(model.oob_improvement_[1:], -np.diff(model.oob_scores_))
    assert model.oob_improvement_[:10].sum() > 0.3
    assert model.oob_scores_.mean() > model.train_score_.mean()
    assert not hasattr(model.set_params(subsample=1.0, n_estimators=2).fit(X, TWO), "oob_scores_")


@pytest.mark.parametrize("patience", [1, 4])
def test_gradient_boosting_stops_at_the_first_setback(patience):
    stopping = {"n_iter_no_change": patience, "tol": 0.01, "random_state": 0}
    ours = GradientBoostingRegressor(n_estimators=500, **stopping).fit(X, VALUES)
    theirs = ensemble.GradientBoostingRegressor(n_estimators=500, **stopping).fit(X, VALUES)
    assert ours.stop_reason_ == "early_stopping"
    assert (
        ours.n_estimators_ == len(ours.train_score_) == pytest.approx(theirs.n_estimators_, rel=0.5)
    )
    assert ours.set_params(tol=1e9).fit(X, VALUES).n_estimators_ == patience + 1


def test_a_monitor_sees_each_round_and_can_stop():
    seen = []

    def monitor(i, model, variables):
        assert_allclose(model.predict(variables["X"]), variables["raw_predictions"][:, 0])
        seen.append((i, model.train_score_[i]))
        return i == 6

    model = GradientBoostingRegressor().fit(X, VALUES, monitor=monitor)
    assert seen == list(enumerate(model.train_score_))
    assert model.n_estimators_ == 7


@pytest.mark.parametrize("scoring", ["loss", "neg_mean_absolute_error", None])
@pytest.mark.parametrize("has_rows", [True, False])
def test_hist_stops_where_scikit_learn_does(scoring, has_rows):
    given = {"X_val": X[TEST], "y_val": VALUES[TEST]} if has_rows else {}
    ours, theirs = both(
        "HistGradientBoostingRegressor",
        100,
        max_depth=1,
        learning_rate=0.5,
        early_stopping=True,
        validation_fraction=None,
        scoring=scoring,
        n_iter_no_change=3,
        tol=0.03,
    )
    for model in (ours, theirs):
        model.fit(X[TRAIN], VALUES[TRAIN], **given)
    assert 4 < ours.n_iter_ == theirs.n_iter_ < 100
    assert_allclose(ours.train_score_, theirs.train_score_, atol=1e-4)
    assert_allclose(ours.validation_score_, theirs.validation_score_, atol=1e-4)


def test_a_scorer_gets_labels_and_a_working_model():
    def scorer(model, rows, y):
        assert_allclose(model.predict_proba(rows), model.predict_proba(rows.copy()))
        return -log_loss(y, model.predict_proba(rows))

    model = HistGradientBoostingClassifier(max_iter=5, early_stopping=True, random_state=0)
    expected = model.fit(X, THREE).validation_score_
    assert_allclose(model.set_params(scoring=scorer).fit(X, THREE).validation_score_, expected)


def test_early_stopping_is_automatic_on_large_tables():
    many, y = np.tile(X, (10, 1)), np.tile(TWO, 10)
    model = HistGradientBoostingClassifier(max_iter=3, scoring="roc_auc")
    assert not model.fit(many[:10_000], y[:10_000]).do_early_stopping_
    assert model.train_score_.shape == model.validation_score_.shape == (0,)
    assert model.fit(many, y).do_early_stopping_
    auc = roc_auc_score(y, model.decision_function(many))
    assert model.train_score_[[0, 3]] == pytest.approx([0.5, auc], abs=0.01)
    with pytest.raises(ValueError, match=r"y_val .* in row 1"):
        HistGradientBoostingRegressor("gamma").fit(X, AMOUNTS, X_val=X[:2], y_val=[1, 0])


@pytest.mark.parametrize(
    "model",
    [
        GradientBoostingRegressor(loss="huber", subsample=0.7, max_features=2),
        GradientBoostingRegressor(init=LinearRegression()),
        HistGradientBoostingRegressor(subsample=0.7, early_stopping=True),
        HistGradientBoostingRegressor(early_stopping=True, scoring="r2"),
    ],
    ids=repr,
)
def test_a_warm_start_equals_a_longer_fit(model):
    model = clone(model).set_params(random_state=0)
    whole = rounds(clone(model), 9).fit(X, VALUES)
    rounds(rounds(model, 4).fit(X, VALUES), 9).set_params(warm_start=True).fit(X, VALUES)
    for name in ("train_score_", "validation_score_", "oob_improvement_"):
        assert_allclose(getattr(model, name, 0), getattr(whole, name, 0), atol=1e-6)
    assert_allclose(model.predict(X), whole.predict(X), atol=1e-6)
    with pytest.raises(ValueError, match="link differs"):
        model.set_params(loss="gamma").fit(X, AMOUNTS)


@each_regressor
@pytest.mark.parametrize("loss", ["squared_error", "poisson", "absolute_error", "huber"])
def test_monotone_constraints_hold(kind, loss):
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = rounds(kind(loss=loss, monotonic_cst={"a": 1, "b": -1}, max_depth=4), 30)
    model.fit(frame, AMOUNTS)
    for column, sign in model.monotonic_cst.items():
        curves = [model.predict(frame[:100].assign(**{column: x})) for x in np.arange(40) / 8]
        assert (sign * np.diff(curves, axis=0)).min() >= -1e-12
    assert model.score(frame, AMOUNTS) > 0.2


@each_regressor
def test_features_in_different_groups_add_up(kind):
    model = rounds(kind(interaction_cst=[[0, 1]]), 20).fit(X, VALUES)
    first, second = X[:100], X[100:200]
    swapped = [np.hstack([a[:, :2], b[:, 2:]]) for a, b in ((first, second), (second, first))]
    assert_allclose(sum(map(model.predict, swapped)), model.predict(first) + model.predict(second))


@pytest.mark.parametrize("y", [VALUES, TWO, THREE], ids=["values", "two", "three"])
@pytest.mark.parametrize("family", ["GradientBoosting", "HistGradientBoosting"])
@pytest.mark.usefixtures("unclipped")
def test_partial_dependence(family, y):
    name = family + ("Regressor" if y is VALUES else "Classifier")
    ours, theirs = (model.fit(X, y) for model in both(name, max_depth=2, min_samples_leaf=20))
    grid = {1: np.arange(5.0), 0: np.arange(3.0)}
    for method in ("recursion", "brute", "auto"):
        found, expected = (
            partial_dependence(model, X, [1, 0], method=method, custom_values=grid).average
            for model in (ours, theirs)
        )
        assert found.shape == expected.shape
        assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize("given", [[1], [False, True], ["code"]])
def test_categorical_features_makes_sets_of_codes(given):
    frame = pd.DataFrame({"noise": X[:, 3], "code": (X[:, 0] * 8).astype(int) % 10})
    y = frame["code"] % 2.0
    for table in [frame] if given == ["code"] else [frame.to_numpy(), sparse.csr_array(frame)]:
        model = HistGradientBoostingRegressor(
            max_iter=1, max_depth=1, learning_rate=1, categorical_features=given
        )
        assert_allclose(model.fit(table, y).predict(table), y, atol=1e-6)
        assert model.is_categorical_.tolist() == [False, True]
    assert HistGradientBoostingRegressor(max_iter=1).fit(frame, y).is_categorical_ is None


@pytest.mark.parametrize("loss", ["absolute_error", "poisson"])
def test_a_very_sparse_table_gets_the_same_leaves(loss):
    wide = sparse.csr_array((np.ones(30), (range(30), [0] * 30)), (4000, 20_000))
    y = np.where(np.arange(4000) < 30, 1e4, 1.0) + np.arange(4000) / 1e6
    model = GradientBoostingRegressor(loss=loss, n_estimators=1, max_depth=1, min_samples_leaf=30)
    expected = model.fit(wide[:, :1].toarray(), y).predict([[0], [1]])
    assert_allclose(model.fit(wide, y).predict(wide[[99, 0]]), expected)


@pytest.mark.parametrize("loss", ["absolute_error", "quantile", "huber"])
def test_refitted_leaves_of_a_very_sparse_table_are_monotone_and_shown(loss):
    wide = sparse.hstack([X[:300], sparse.csr_array((300, 250_000))], "csr")
    model = GradientBoostingRegressor(loss=loss, n_estimators=4, max_depth=5, monotonic_cst={1: 1})
    model.fit(wide, AMOUNTS[:300])
    grid = np.repeat(X[:50], 40, axis=0)
    grid[:, 1] = np.tile(np.arange(40) / 8, 50)
    grid = sparse.hstack([grid, sparse.csr_array((len(grid), 250_000))], "csr")
    assert np.diff(model.predict(grid).reshape(50, 40)).min() >= 0
    for fitted in model, clone(model).set_params(monotonic_cst=None).fit(wide, AMOUNTS[:300]):
        tree = fitted.estimators_[-1, 0]
        assert_array_equal(tree.tree_.value[tree.apply(wide), 0, 0], tree.predict(wide))


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["even", "weighted"])
@pytest.mark.parametrize(
    "limit",
    [{"min_weight_fraction_leaf": 0.13}, {"min_impurity_decrease": 0.002}, {"ccp_alpha": 0.002}],
    ids=str,
)
@pytest.mark.parametrize(
    ("y", "loss"),
    [(VALUES / 5, "squared_error"), (TWO, "log_loss"), (THREE, "log_loss"), (TWO, "exponential")],
    ids=["values", "two", "three", "exponential"],
)
def test_limits_on_trees_are_scikit_learns(y, loss, limit, weights):
    name = "GradientBoosting" + ("Regressor" if loss == "squared_error" else "Classifier")
    ours, theirs = both(name, 3, loss=loss, max_depth=4, min_samples_leaf=5, **limit)
    free = clone(ours).set_params(**dict.fromkeys(limit, 0.0))
    found, expected, unlimited = (
        [tree.get_n_leaves() for tree in model.fit(X, y, weights).estimators_.flat]
        for model in (ours, theirs, free)
    )
    assert found == expected != unlimited
    assert_allclose(scores(ours, X), scores(theirs, X), atol=1e-6)


@pytest.mark.parametrize(
    "kind", [GradientBoostingRegressor, HistGradientBoostingRegressor, cobblers.L2BoostRegressor]
)
def test_one_very_heavy_row_does_not_hide_the_others(kind):
    weights = np.where(np.arange(800) == 0, 1e9, 1)
    model = rounds(kind(learning_rate=0.3), 40).fit(X[TRAIN], SIGNAL[TRAIN], weights)
    assert model.score(X[TEST], SIGNAL[TEST]) > 0.9


def test_threads_change_nothing_and_follow_the_environment(monkeypatch):
    many, y = np.tile(X, (120, 1)), np.tile(TWO, 120)
    one, two = (
        HistGradientBoostingClassifier(max_iter=2, n_jobs=n, random_state=0).fit(many, y)
        for n in (1, 2)
    )
    assert_array_equal(one.train_score_, two.train_score_)
    assert_array_equal(one.predict_proba(X), two.predict_proba(X))
    monkeypatch.setenv("OMP_NUM_THREADS", "7")
    assert (one._n_threads(), one.set_params(n_jobs=None)._n_threads()) == (1, 7)


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (GradientBoostingClassifier(loss="exponential"), THREE, "is for two classes"),
        (HistGradientBoostingClassifier(monotonic_cst=[1, 0, 0, 0]), THREE, "multiclass"),
        (HistGradientBoostingRegressor("quantile"), VALUES, "needs the quantile parameter"),
        (HistGradientBoostingRegressor("log_loss"), VALUES, "'loss' parameter"),
        (HistGradientBoostingRegressor(categorical_features=[4]), VALUES, "position 4"),
        (HistGradientBoostingRegressor(categorical_features=[True]), VALUES, "mask of 1"),
        (
            HistGradientBoostingRegressor(early_stopping=True, validation_fraction=1200),
            VALUES,
            "none",
        ),
    ],
)
def test_refusals(model, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)


@pytest.mark.parametrize("kind", [GradientBoostingClassifier, HistGradientBoostingClassifier])
def test_very_rare_classes_do_not_make_the_log_loss_diverge(kind):
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 5))
    y = 1 * (X[:, 0] > 1.5)
    y[:6] = [2, 2, 3, 3, 4, 4]
    model = kind(random_state=0).fit(X, y)
    assert log_loss(y, model.predict_proba(X)) < 0.02


def test_random_thresholds_follow_the_seed_and_still_learn():
    models = [
        HistGradientBoostingRegressor(splitter="random", max_iter=300, max_depth=3, random_state=s)
        for s in (0, 0, 1)
    ]
    first, same, other = (m.fit(X[TRAIN], VALUES[TRAIN]).predict(X[TEST]) for m in models)
    assert_array_equal(first, same)
    assert not np.allclose(first, other)
    assert mean_squared_error(SIGNAL[TEST], first) < 0.25


def test_the_first_rounds_are_a_model_of_their_own():
    model = HistGradientBoostingClassifier(max_iter=9, early_stopping=True, random_state=0)
    shorter = model.fit(X, THREE).with_rounds(4)
    refitted = clone(shorter).fit(X, THREE)
    assert_array_equal(shorter.predict_proba(X), refitted.predict_proba(X))
    assert_array_equal(shorter.validation_score_, refitted.validation_score_)
    assert model.n_iter_ == 9
    with pytest.raises(ValueError, match="from 1 to 9"):
        model.with_rounds(10)


def test_pure_leaves_of_a_very_sparse_table_each_get_their_own_median():
    y = np.repeat([10.0, 0, 50], [80, 140, 80])
    wide = sparse.hstack([np.arange(300.0)[:, None], sparse.csr_array((300, 250_000))], "csr")
    model = GradientBoostingRegressor(loss="absolute_error", n_estimators=1, learning_rate=1)
    assert_array_equal(model.fit(wide, y).predict(wide[[0, 100, 299]]), [10, 0, 50])


@each_regressor
def test_intervals_are_matched_without_their_category_dtype(kind):
    frame = pd.DataFrame({"band": pd.cut(X[:, 0], 3)})
    model = kind(random_state=0).fit(frame, VALUES)
    for dtype in object, frame["band"].cat.categories.dtype:
        assert_array_equal(model.predict(frame.astype(dtype)), model.predict(frame))
    recursion, brute = (
        partial_dependence(model, frame, [0], categorical_features=[0], method=method).average
        for method in ("recursion", "brute")
    )
    assert_allclose(np.diff(recursion), np.diff(brute))


@each_regressor
def test_a_power_at_either_end_names_the_loss_for_it(kind):
    with pytest.raises(ValueError, match="for 1 use loss='poisson', and for 2 loss='gamma'"):
        kind(loss="tweedie", power=1).fit(X, AMOUNTS)


def test_drawing_a_model_or_a_round_says_how_to_index_a_tree():
    model = GradientBoostingRegressor(n_estimators=1).fit(X, VALUES)
    for given in model, model.estimators_[0]:
        with pytest.raises(TypeError, match=r"estimators_\[0, 0\]"):
            cobblers.export_text(given)


@each_regressor
def test_a_warm_start_applies_a_new_learning_rate_to_new_rounds_only(kind):
    model = kind(warm_start=True, random_state=0).fit(X, VALUES)
    before = model.predict(X)
    model.set_params(learning_rate=0.01, **{model._rounds_parameter: 101}).fit(X, VALUES)
    assert_allclose(list(model.staged_predict(X))[99], before)


def test_tweedie_leaves_of_zeros_do_not_drive_their_means_to_nothing():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(4000, 5)), (random.random(4000) < 0.05) * random.gamma(2, 500, 4000)
    model = HistGradientBoostingRegressor("tweedie", power=1.9).fit(X, y)
    assert model.predict(X).min() > y.mean() * np.exp(-100 * model.learning_rate) * 0.99
