"""The walk finds each schema that reads the caller's table, and no other."""

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.pipeline import make_pipeline, make_union

import cobblers
from cobblers.combining.calibration import TemperedClassifier
from cobblers.combining.standardiser import Standardiser
from cobblers.storage.parts import input_schemas
from storage.specimens import table

X, _, VALUES = table()
TREE = cobblers.DecisionTreeClassifier(max_depth=2)
FOREST = cobblers.RandomForestClassifier(3)
FROZEN = FrozenEstimator(clone(FOREST).fit(X, VALUES > 3))


def columns_read(model, **options):
    return [schema.header.labels for schema in input_schemas(model, **options)]


@pytest.mark.parametrize(
    ("model", "n_schemas"),
    [
        (FOREST, 1),
        (FROZEN, 1),
        (TemperedClassifier(TREE), 1),
        (CalibratedClassifierCV(FOREST, cv=3), 3),
        (CalibratedClassifierCV(FROZEN), 1),
        (FixedThresholdClassifier(TREE), 1),
        (TunedThresholdClassifierCV(TREE, cv=2), 1),
        (GridSearchCV(TREE, {"max_depth": [1, 2]}, cv=2), 1),
        (TransformedTargetRegressor(cobblers.DecisionTreeRegressor()), 1),
        (make_pipeline("passthrough", TREE), 1),
        (make_pipeline(Standardiser(), TREE), 1),
        (make_pipeline(make_union(Standardiser(), Standardiser()), TREE), 2),
        (cobblers.BaggingClassifier(FOREST, 4), 4),
        (cobblers.StackingClassifier([("a", TREE), ("b", FROZEN)], TREE, cv=2), 2),
        (cobblers.DynamicVotingClassifier([("a", TREE), ("b", TREE)], cv=2), 3),
    ],
)
def test_wrappers_are_seen_through(model, n_schemas):
    fitted = clone(model).fit(X, VALUES > 3 if is_classifier(model) else VALUES)
    assert columns_read(fitted) == [tuple(X)] * n_schemas


def test_a_threshold_around_a_fitted_model():
    assert columns_read(FixedThresholdClassifier(FROZEN)) == [tuple(X)]


def test_parts_that_get_some_of_the_columns():
    branches = make_column_transformer((Standardiser(), []), (Standardiser(), ["colour"]))
    pipeline = make_pipeline(branches, clone(TREE)).fit(X, VALUES > 3)
    bagging = cobblers.BaggingClassifier(FOREST, 2, max_features=2).fit(X, VALUES > 3)
    assert columns_read(pipeline) == [("colour",)]
    assert np.array_equal(columns_read(bagging), np.array(X.columns)[bagging.estimators_features_])
    assert columns_read(pipeline, subsets=False) == columns_read(bagging, subsets=False) == []
