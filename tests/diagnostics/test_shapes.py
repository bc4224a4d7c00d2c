"""Shape functions are the model itself."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from sklearn.base import clone

import cobblers
from cobblers.diagnostics import plot_shape_functions, shape_functions

RNG = np.random.default_rng(0)
AGE, TOWN, GAP = RNG.integers(18, 80, 400), RNG.integers(6, size=400), RNG.random(400) < 0.3
FRAME = pd.DataFrame(
    {
        "age": np.where(RNG.random(400) < 0.1, np.nan, AGE),
        "town": np.array(["Ayr", "Bath", "Cork", "Derry", "Ely", None])[TOWN],
        "asked": np.where(GAP, np.nan, 1.0),
    }
)
VALUES = np.sin(AGE / 10) + TOWN % 2 + GAP
LABELS = np.digitize(VALUES, [0.3, 1.3])
STUMP = cobblers.DecisionTreeRegressor(max_depth=1)


def look_up(function, value):
    if pd.isna(value):
        return function.missing
    if function.levels:
        return function.values[function.levels.index(value)]
    return function.values[(function.thresholds < value).sum()]


@pytest.mark.parametrize(
    ("model", "y", "method"),
    [
        (cobblers.AdaBoostClassifier(), LABELS > 0, "decision_function"),
        (cobblers.AdaBoostClassifier(), LABELS, "decision_function"),
        (cobblers.LogitBoostClassifier(STUMP, n_estimators=20), LABELS, "decision_function"),
        (cobblers.L2BoostRegressor(STUMP), VALUES, "predict"),
        (cobblers.RandomForestClassifier(20, max_depth=1), LABELS, "predict_proba"),
    ],
)
def test_the_functions_add_up_to_the_score(model, y, method):
    model = clone(model).set_params(random_state=0).fit(FRAME, y)
    shapes = shape_functions(model)
    total = shapes.intercept + sum(
        np.array([look_up(function, value) for value in FRAME[function.name]])
        for function in shapes.functions
    )
    assert total.shape[1] == len(shapes.outputs)
    assert_allclose(total.squeeze(), getattr(model, method)(FRAME), atol=1e-12)


def test_the_table_is_in_the_users_terms():
    frame = pd.DataFrame({"day": pd.to_datetime(["2020-01-01", "2020-01-03", "2020-01-03"])})
    lines = repr(shape_functions(clone(STUMP).fit(frame, [1.0, 3.0, 3.0]))).splitlines()
    assert [" ".join(line.split()) for line in lines] == [
        "feature value y",
        "intercept 0.0000",
        "day <= 2020-01-02 1.0000",
        "day > 2020-01-02 3.0000",
        "day missing 3.0000",
    ]


def test_the_plot_shows_steps_and_levels():
    shapes = shape_functions(cobblers.L2BoostRegressor(STUMP, random_state=0).fit(FRAME, VALUES))
    age, town = plot_shape_functions(shapes, ["age", "town"], ax=Figure().subplots(1, 2))
    assert_allclose(age.lines[0].get_xdata()[1:-1], shapes["age"].thresholds)
    assert_allclose(town.lines[0].get_ydata(), shapes["town"].values[:, 0])
    assert [text.get_text() for text in town.get_xticklabels()] == list(shapes["town"].levels)
    assert shapes["asked"].labels == ["any value"]


def test_deeper_trees_are_refused():
    with pytest.raises(ValueError, match="one split each"):
        shape_functions(cobblers.RandomForestRegressor(2, random_state=0).fit(FRAME, VALUES))
