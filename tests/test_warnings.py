"""A warning names the user's line, so that they can find it and filter it by module."""

import numpy as np
import pandas as pd
import pytest

from cobblers import (
    AdaBoostClassifier,
    DecisionTreeClassifier,
    LogitBoostClassifier,
    RandomForestClassifier,
)

X = pd.DataFrame({"size": np.arange(12.0), "colour": ["red", "blue", "blue"] * 4})
Y = np.arange(12) % 2
ENSEMBLES = [AdaBoostClassifier, LogitBoostClassifier, RandomForestClassifier]


def files_of(caught):
    return {warning.filename for warning in caught}


@pytest.mark.parametrize("kind", ENSEMBLES)
def test_a_warm_start_with_new_levels(kind):
    model = kind(n_estimators=2, warm_start=True, random_state=0).fit(X, Y)
    with pytest.warns(UserWarning, match="levels that the first fit did not") as caught:
        model.set_params(n_estimators=3).fit(X.replace("red", "green"), Y)
    assert files_of(caught) == {__file__}


def test_a_warm_start_that_adds_no_members():
    model = RandomForestClassifier(2, warm_start=True).fit(X, Y)
    with pytest.warns(UserWarning, match="without increasing") as caught:
        model.fit(X, Y)
    assert files_of(caught) == {__file__}


def test_a_first_member_that_is_no_better_than_chance():
    with pytest.warns(UserWarning, match="no better than chance") as caught:
        AdaBoostClassifier().fit([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])
    assert files_of(caught) == {__file__}


@pytest.mark.parametrize("kind", [*ENSEMBLES, DecisionTreeClassifier])
def test_a_column_for_y_and_missing_feature_names(kind):
    with pytest.warns(UserWarning, match="column-vector|feature names") as caught:
        kind().fit(X[["size"]], Y[:, None]).predict(np.zeros((2, 1)))
    assert files_of(caught) == {__file__}
