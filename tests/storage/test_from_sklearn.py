"""Converted models answer as scikit-learn's do."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble, tree
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import cobblers
from cobblers import diagnostics
from cobblers.storage.from_sklearn import float32_boundaries, from_sklearn

RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 5))
GAPPY = np.where(RNG.random(X.shape) < 0.1, np.nan, X)
VALUES = X[:, 0] + X[:, 1] * X[:, 2] + RNG.normal(size=200) / 3
LABELS = np.array(["low", "mid", "top"])[np.digitize(VALUES, [-0.5, 0.5])]


def rows_at_thresholds(model):
    """Rows made of the numbers around each place where rounding to float32 changes a side."""
    members = getattr(model, "estimators_", [model])
    edges = np.concatenate([member.tree_.threshold for member in members])
    edges = float32_boundaries(edges[np.isfinite(edges)])
    pool = np.concatenate([edges, np.nextafter(edges, np.inf)])
    return np.random.default_rng(1).choice(pool, (3000, 5))


def test_boundaries_are_the_last_numbers_that_round_to_the_left():
    wide = RNG.normal(size=2000) * 10.0 ** RNG.integers(-48, 37, 2000)
    thresholds = np.concatenate([wide, wide.astype(np.float32), [0.0, 1.0, -1.0, 0.5]])
    boundaries = float32_boundaries(thresholds)
    assert (boundaries.astype(np.float32) <= thresholds).all()
    assert (np.nextafter(boundaries, np.inf).astype(np.float32) > thresholds).all()
    assert float32_boundaries(np.array([np.inf])) == np.inf


@pytest.mark.parametrize(
    "model",
    [
        tree.DecisionTreeClassifier(criterion="entropy", class_weight="balanced"),
        tree.ExtraTreeRegressor(max_leaf_nodes=20),
        tree.DecisionTreeClassifier(ccp_alpha=1.0),
        ensemble.RandomForestClassifier(8, min_samples_leaf=3),
        ensemble.RandomForestRegressor(8, max_depth=5),
        ensemble.ExtraTreesClassifier(8),
        ensemble.ExtraTreesRegressor(8),
        ensemble.BaggingClassifier(max_features=3),
        ensemble.BaggingRegressor(bootstrap_features=True),
    ],
    ids=repr,
)
def test_averaging_models_agree_to_the_bit(model):
    model = clone(model).set_params(random_state=0)
    model.fit(GAPPY, LABELS if is_classifier(model) else VALUES)
    ours, rows = from_sklearn(model), np.vstack([GAPPY, rows_at_thresholds(model)])
    assert_array_equal(ours.predict(rows), model.predict(rows))
    assert_array_equal(ours.predict(rows[-1:]), model.predict(rows[-1:]))
    if is_classifier(model):
        assert_array_equal(ours.predict_proba(rows), model.predict_proba(rows))
    if hasattr(model, "feature_importances_"):
        assert_allclose(ours.feature_importances_, model.feature_importances_, atol=1e-12)


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (ensemble.AdaBoostClassifier(), VALUES > 0),
        (ensemble.AdaBoostClassifier(), X[:, 0] > 0),
        (ensemble.AdaBoostClassifier(tree.DecisionTreeClassifier(max_depth=2)), LABELS),
        (ensemble.AdaBoostRegressor(loss="square", n_estimators=20), VALUES),
        (ensemble.RandomForestRegressor(4, criterion="absolute_error", max_depth=3), VALUES),
        (ensemble.RandomForestRegressor(4, monotonic_cst=[1, 0, 0, 0, 0]), VALUES),
    ],
)
def test_boosting_and_rare_options_keep_predictions_and_importances(model, y):
    model = clone(model).set_params(random_state=0).fit(X, y)
    ours, rows = from_sklearn(model), rows_at_thresholds(model)
    assert_array_equal(ours.predict(rows), model.predict(rows))
    assert_allclose(ours.feature_importances_, model.feature_importances_, atol=1e-12)
    if hasattr(model, "estimator_weights_"):
        assert_array_equal(ours.estimator_weights_, model.estimator_weights_)


def test_several_outputs():
    labels, values = np.column_stack([LABELS, VALUES > 0]), np.column_stack([VALUES, X[:, 3]])
    model = ensemble.RandomForestClassifier(5, random_state=0).fit(X, labels)
    assert_array_equal(from_sklearn(model).predict(GAPPY), model.predict(GAPPY))
    assert_array_equal(from_sklearn(model).predict_proba(GAPPY)[1], model.predict_proba(GAPPY)[1])
    model = ensemble.BaggingRegressor(random_state=0).fit(X, values)
    assert_array_equal(from_sklearn(model).predict(GAPPY), model.predict(GAPPY))


def test_a_member_that_never_saw_a_class_and_has_its_own_columns():
    model = ensemble.BaggingClassifier(max_features=3, random_state=0).fit(X, LABELS)
    seen, columns = LABELS != "low", model.estimators_features_[0]
    codes = model.classes_.searchsorted(LABELS[seen])
    model.estimators_[0] = tree.DecisionTreeClassifier(random_state=0)
    model.estimators_[0].fit(X[seen][:, columns], codes)
    ours = from_sklearn(model)
    assert_array_equal(ours.predict_proba(X), model.predict_proba(X))
    shares = ours[0].predict_proba(X[:, ours.estimators_features_[0]])
    assert_array_equal(shares[:, 1:], model[0].predict_proba(X[:, columns]))


def test_names_and_parameters_carry_over():
    frame = pd.DataFrame(X, columns=list("abcde"))
    model = ensemble.ExtraTreesRegressor(3, max_depth=2, random_state=0).fit(frame, VALUES)
    ours = from_sklearn(model)
    assert type(ours) is cobblers.ExtraTreesRegressor
    assert (ours.max_depth, list(ours.feature_names_in_)) == (2, list("abcde"))
    with pytest.raises(ValueError, match="same order"):
        ours.predict(frame[list("edcba")])


@pytest.mark.parametrize(
    "ask",
    [
        lambda model: model.estimators_samples_,
        lambda model: model.member_predictions(X, only="out_of_bag"),
        lambda model: model.with_members([1]).estimators_samples_,
        lambda model: diagnostics.oob_importances(model, X, LABELS),
        lambda model: diagnostics.size_curve(model, X, LABELS, out_of_bag=True),
        lambda model: diagnostics.select_members(model, X, LABELS),
        lambda model: model.set_params(warm_start=True, oob_score=True, n_estimators=4).fit(
            X, LABELS
        ),
    ],
)
def test_bags_are_unknown(ask):
    ours = from_sklearn(ensemble.RandomForestClassifier(3, random_state=0).fit(X, LABELS))
    assert "estimators_samples_" not in dir(ours)  # which a notebook calls to display it
    with pytest.raises(ValueError, match="no record of their bags"):
        ask(ours)


def test_refusals():
    with pytest.raises(ValueError, match="VotingRegressor"):
        from_sklearn(ensemble.VotingRegressor([]))
    with pytest.raises(ValueError, match="LogisticRegression"):
        from_sklearn(ensemble.BaggingClassifier(LogisticRegression(), 2).fit(X, LABELS))
    with pytest.raises(NotFittedError):
        from_sklearn(ensemble.RandomForestClassifier())


@pytest.mark.parametrize(
    "model", [ensemble.BaggingClassifier(max_features=3), ensemble.AdaBoostClassifier()], ids=repr
)
def test_a_converted_model_goes_into_a_model_file(model, tmp_path):
    model = clone(model).set_params(random_state=0).fit(X, LABELS)
    cobblers.save(from_sklearn(model), tmp_path / "model.zip")
    loaded = cobblers.load(tmp_path / "model.zip")
    assert_array_equal(loaded.predict(X), model.predict(X))
    assert not hasattr(loaded, "estimators_samples_")


@pytest.mark.parametrize("labels", [["low", "mid", "top"], [1, 2, 3]])
def test_class_weights_by_number_stay_with_their_classes(labels):
    y = np.array(labels)[np.digitize(VALUES, [-0.5, 0.5])]
    theirs = ensemble.HistGradientBoostingClassifier(max_iter=1, class_weight={1: 20}).fit(X, y)
    refitted = clone(from_sklearn(theirs)).fit(X, y)
    assert_allclose(refitted.predict_proba(X).mean(0), theirs.predict_proba(X).mean(0), atol=0.02)


def test_a_wrapper_is_refused_with_the_part_to_convert():
    model = tree.DecisionTreeRegressor()
    with pytest.raises(ValueError, match="its best_estimator_"):
        from_sklearn(GridSearchCV(model, {"max_depth": [1]}, cv=2).fit(X, VALUES))
    with pytest.raises(ValueError, match="its last step"):
        from_sklearn(make_pipeline(model).fit(X, VALUES))
