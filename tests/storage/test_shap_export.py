"""The real shap explains our models, and its values add up."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import ensemble
from sklearn.base import clone

import cobblers
from cobblers.storage.from_sklearn import from_sklearn
from cobblers.storage.shap_export import to_shap

shap = pytest.importorskip("shap")

RNG = np.random.default_rng(0)
FULL = RNG.normal(size=(200, 4))
VALUES = 3 + FULL[:, 0] + FULL[:, 1] * FULL[:, 2]
LABELS = np.digitize(VALUES, [2.5, 3.5])
X = np.where(RNG.random(FULL.shape) < 0.1, np.nan, FULL)


@pytest.mark.parametrize("background", [None, X[:20]], ids=["paths", "background"])
@pytest.mark.parametrize(
    ("model", "y", "method"),
    [
        (cobblers.DecisionTreeRegressor(), VALUES, "predict"),
        (cobblers.RandomForestClassifier(5), LABELS, "predict_proba"),
        (cobblers.BaggingClassifier(max_features=2, voting="hard"), LABELS, "predict_proba"),
        (cobblers.ExtraTreesRegressor(5), np.column_stack([VALUES, LABELS]), "predict"),
        (cobblers.AdaBoostClassifier(), LABELS > 0, "decision_function"),
        (cobblers.AdaBoostClassifier(), LABELS, "decision_function"),
        (cobblers.AdaBoostClassifier(algorithm="gentle"), LABELS, "decision_function"),
        (cobblers.LogitBoostClassifier(n_estimators=5), LABELS, "decision_function"),
        (cobblers.L2BoostRegressor(n_estimators=5), VALUES, "predict"),
    ],
)
def test_values_add_up_to_the_models_output(model, y, method, background):
    model = clone(model).set_params(random_state=0).fit(X, y)
    explanation = shap.TreeExplainer(to_shap(model), background)(X[:50])
    total = explanation.values.sum(axis=1) + explanation.base_values
    # With a background, shap works in float32.
    assert_allclose(
        total, getattr(model, method)(X[:50]), atol=1e-10 if background is None else 1e-5
    )


def test_values_match_shaps_own_reading_of_a_forest():
    forest = ensemble.RandomForestClassifier(5, random_state=0).fit(X, LABELS)
    ours = shap.TreeExplainer(to_shap(from_sklearn(forest))).shap_values(X)
    assert_allclose(ours, shap.TreeExplainer(forest).shap_values(X), atol=1e-12)


def test_boosting_is_explained_against_the_mean_training_row():
    model = cobblers.AdaBoostClassifier().fit(X, LABELS > 0)
    expected = shap.TreeExplainer(to_shap(model)).expected_value
    assert_allclose(expected, model.decision_function(X).mean())


def test_refusals():
    frame = pd.DataFrame({"grade": pd.Categorical(LABELS * 10)})
    with pytest.raises(ValueError, match="'grade' of X holds categories"):
        to_shap(cobblers.DecisionTreeRegressor().fit(frame, VALUES))
    with pytest.raises(ValueError, match="weighted median"):
        to_shap(cobblers.AdaBoostRegressor(n_estimators=2, random_state=0).fit(X, VALUES))
