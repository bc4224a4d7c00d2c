import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets, metrics
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import cross_val_predict

from cobblers import (
    BaggingClassifier,
    BaggingRegressor,
    ExtraTreesRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
    diagnostics,
)
from reference.tables import noisy_data

MODELS = [
    RandomForestClassifier(6, max_depth=4),
    RandomForestClassifier(6, max_depth=4, voting="hard"),
    RandomForestRegressor(6),
    BaggingClassifier(LogisticRegression(), 6, max_features=3),
    BaggingRegressor(Ridge(), 6, bootstrap=False, max_samples=0.7),
]


@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_row_hears_only_from_members_that_never_saw_it(model):
    X, y = noisy_data()
    weights = np.arange(300) % 10 > 0
    model = clone(model).set_params(oob_score=True, random_state=0).fit(X, y, weights)
    classify = is_classifier(model)
    answers = model.member_predictions(X, proba=classify).reshape(300, 6, -1)
    seen = np.column_stack([np.isin(np.arange(300), bag) for bag in model.estimators_samples_])
    unseen = ~seen & weights[:, None]
    for count in range(1, 7):
        known = unseen[:, :count].any(axis=1)
        means = (answers * unseen[..., None])[known, :count].sum(axis=1) / unseen[
            known, :count
        ].sum(axis=1)[:, None]
        expected = (
            (means.argmax(axis=1) == y[known]).mean()
            if classify
            else metrics.r2_score(y[known], means)
        )
        assert model.oob_curve_[count - 1] == pytest.approx(expected)
    table = model.oob_decision_function_ if classify else model.oob_prediction_[:, None]
    np.testing.assert_allclose(table[known], means, atol=1e-12)
    assert np.isnan(table[~known]).all()
    assert model.oob_score_ == model.oob_curve_[-1]
    np.testing.assert_array_equal(~model.member_predictions(X, only="in_bag").mask, seen)
    np.testing.assert_array_equal(~model.member_predictions(X, only="out_of_bag").mask, unseen)
    with pytest.raises(ValueError, match="300 rows"):
        model.member_predictions(X[:10], only="out_of_bag")


def test_rows_never_out_of_bag_are_left_out_of_the_score():
    X = np.random.default_rng(0).random((100, 1))
    model = RandomForestRegressor(5, oob_score=True, random_state=0).fit(X, 100 + X[:, 0])
    assert np.isnan(model.oob_prediction_).any()
    assert model.oob_score_ > 0.99


@pytest.mark.parametrize("class_weight", ["balanced", "balanced_subsample"])
def test_a_rare_class_is_left_out_like_any_other(class_weight):
    y = np.arange(1000) < 30
    X = np.random.default_rng(0).normal(size=(1000, 3)) + 8 * y[:, None]
    model = RandomForestClassifier(
        30, class_weight=class_weight, oob_score="recall", random_state=0
    ).fit(X, y)
    assert model.oob_score_ > 0.95
    assert model[0].tree_.value[0, 0] == pytest.approx(
        0.5, abs=1e-9 if "sub" in class_weight else 0.15
    )


def test_scorers_get_probabilities_and_functions_get_labels():
    X, y = noisy_data()
    labels = np.array(["no", "yes"])[y]
    model = RandomForestClassifier(30, oob_score="roc_auc", random_state=0).fit(X, labels)
    assert model.oob_score_ == pytest.approx(
        metrics.roc_auc_score(y, model.oob_decision_function_[:, 1])
    )
    model.set_params(oob_score=lambda truth, said: np.mean((truth == "yes") & (said == "yes"))).fit(
        X, labels
    )
    assert model.oob_score_ == np.mean(y & model.oob_decision_function_.argmax(axis=1))
    assert not hasattr(model.set_params(oob_score=False).fit(X, y), "oob_score_")


def test_groups_stay_together():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), 5)
    X, y = (
        rng.normal(size=(40, 4))[groups] + 0.01 * rng.normal(size=(200, 4)),
        rng.permutation(40)[groups] % 2,
    )
    model = RandomForestClassifier(oob_score=True, random_state=0)
    assert model.fit(X, y).oob_score_ > 0.95
    assert model.fit(X, y, groups=[f"g{group}" for group in groups]).oob_score_ < 0.7
    assert (
        np.ptp(np.bincount(model.estimators_samples_[0], minlength=200).reshape(40, 5), axis=1) == 0
    ).all()


def test_several_outputs():
    X, y = noisy_data()
    Y = np.column_stack([y, X[:, 2] > 0])
    forest = RandomForestClassifier(40, oob_score=True, random_state=0).fit(X, Y)
    assert forest.oob_score_ == pytest.approx(
        metrics.accuracy_score(Y, forest.oob_decision_function_.argmax(axis=1))
    )
    forest = RandomForestRegressor(40, oob_score=True, random_state=0).fit(X, X[:, :2] * [1, 5])
    assert forest.oob_score_ == pytest.approx(
        metrics.r2_score(X[:, :2] * [1, 5], forest.oob_prediction_)
    )


def test_auto_stops_where_more_members_hardly_matter():
    X, y = datasets.make_friedman1(1500, noise=1, random_state=0)
    auto = RandomForestRegressor("auto", random_state=0).fit(X[:500], y[:500])
    assert auto.stop_reason_ == "settled"
    assert 50 < auto.n_estimators_ == len(auto) == len(auto.oob_curve_) < 1000
    many = RandomForestRegressor(1500, random_state=0).fit(X[:500], y[:500])
    np.testing.assert_allclose(many.with_members(range(len(auto))).predict(X), auto.predict(X))
    assert auto.score(X[500:], y[500:]) == pytest.approx(many.score(X[500:], y[500:]), abs=0.004)
    assert len(clone(auto).fit(X[:500], y[:500] + 1.7e9)) == pytest.approx(len(auto), abs=25)
    assert len(BaggingRegressor(Ridge(), "auto", random_state=0).fit(X, y)) == 50
    assert len(RandomForestClassifier("auto").fit(X, np.zeros(1500))) == 50


def test_a_scorer_object_and_a_class_without_weight():
    X, y = datasets.load_iris(return_X_y=True)
    model = RandomForestClassifier(30, oob_score=metrics.get_scorer("neg_log_loss"), random_state=0)
    assert clone(model).fit(X, y, y != 0).oob_score_ == model.fit(X[50:], y[50:]).oob_score_


def test_rows_in_another_order_are_refused():
    X, y = noisy_data()
    model = RandomForestClassifier(10, warm_start=True, oob_score=True).fit(X, y)
    for call in (
        lambda: diagnostics.size_curve(model, X[::-1], y[::-1], out_of_bag=True),
        lambda: diagnostics.oob_importances(model, X[::-1], y[::-1]),
        lambda: model.set_params(n_estimators=20).fit(X[::-1], y[::-1]),
    ):
        with pytest.raises(ValueError, match="same"):
            call()


def telling_names(n_rows=400):
    """Most names occur once, and their alphabetical order gives the target away."""
    rng = np.random.default_rng(0)
    place, x = rng.integers(0, 1000, n_rows), rng.normal(size=n_rows)
    X = pd.DataFrame({"name": [f"model {k:03}" for k in place], "x": x})
    return X, place / 250 + x + 0.3 * rng.normal(size=n_rows)


@pytest.mark.parametrize("kind", [RandomForestRegressor, ExtraTreesRegressor])
def test_rare_levels_score_out_of_bag_as_in_cross_validation(kind):
    X, y = telling_names()
    model = kind(60, bootstrap=True, random_state=0)
    held_out = metrics.r2_score(y, cross_val_predict(model, X, y, cv=10))
    assert model.set_params(oob_score=True).fit(X, y).oob_score_ == pytest.approx(
        held_out, abs=0.06
    )


@pytest.mark.parametrize("copies", [1, 3])
def test_a_level_that_one_row_or_group_has_is_new_out_of_bag(copies):
    X, y = telling_names(400 // copies)
    groups = np.repeat(np.arange(len(y)), copies)
    X, y, weights = X.iloc[groups].reset_index(drop=True), y[groups], groups % 10 > 0
    model = RandomForestRegressor(30, oob_score=True, random_state=0)
    model.fit(X, y, weights, groups=groups if copies > 1 else None)
    is_shared = X["name"].map(X["name"][weights].value_counts()) > copies
    as_new = X.assign(name=X["name"].where(is_shared, "new"))

    table = model.member_predictions(X, only="out_of_bag")
    expected = np.ma.masked_array(model.member_predictions(as_new), table.mask)
    np.testing.assert_array_equal(table.compressed(), expected.compressed())
    np.testing.assert_allclose(model.oob_prediction_, expected.mean(axis=1).filled(np.nan))
    curve = diagnostics.size_curve(model, X, y, out_of_bag=True)
    np.testing.assert_allclose(curve.scores, model.oob_curve_)
    np.testing.assert_array_equal(
        *(diagnostics.oob_importances(model, rows, y).mean for rows in (X, as_new))
    )


@pytest.mark.filterwarnings("error")
def test_scoring_neither_warns_of_early_members_nor_touches_the_warning_filters():
    X, y = np.random.default_rng(0).normal(size=(60, 2)), np.arange(60) > 30
    forest, filters = RandomForestClassifier(20, random_state=0), []
    rare = forest.fit(X, y).estimators_samples_[0][0]  # so the first member has seen it

    def auc(truth, said):
        filters.append(warnings.filters)
        return metrics.roc_auc_score(truth, said)

    model = forest.set_params(oob_score=auc).fit(X, np.arange(60) == rare)
    first = [rare in bag for bag in model.estimators_samples_].index(False)
    assert np.isnan(model.oob_curve_).tolist() == [True] * first + [False] * (20 - first)
    assert all(seen is warnings.filters for seen in filters)
