"""The compact engine and the folded stumps against a plain walk of each tree."""

import copy
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse, special
from sklearn.base import clone, is_classifier

import cobblers
from cobblers.boosting.links import LogitLink
from reference import splits
from reference.tables import messy_matrix, noisy_data, noisy_labels


def near_thresholds(model, X, rng):
    """Rows whose values sit on the trees' thresholds, or one float to either side."""
    X = X.copy()
    for tree in model:
        for feature, threshold in zip(tree.tree_.feature, tree.tree_.threshold, strict=True):
            if feature >= 0 and abs(threshold) < sys.float_info.max:  # not on missingness alone
                nearby = np.nextafter(threshold, rng.choice([-np.inf, threshold, np.inf]))
                X.iloc[rng.integers(len(X)), feature] = nearby
    return X


def awkward_problem(seed, n_classes):
    rng = np.random.default_rng(seed)
    numbers = messy_matrix(rng, 700, 4, missing=seed % 2)
    y = noisy_labels(rng, numbers, n_classes)
    X = pd.DataFrame(numbers * rng.choice([1, 1e-200, 1e200], 4), columns=list("abcd"))
    X["time"] = 1.7e9 + rng.integers(0, 9, 700) + y
    X["flag"] = np.where(rng.random(700) < 0.3 + 0.4 * (y % 2), "on", "off")
    X["level"] = (rng.integers(0, [4, 40, 150, 16][seed % 4], 700) * 2 + y % 2).astype(str)
    new = X.apply(lambda column: column.sample(frac=1, random_state=rng, ignore_index=True))
    if seed % 3:
        new = new.mask(rng.random(new.shape) < 0.1)
        new.loc[::11, "level"] = "unseen"
    return rng, X, y, new


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("max_depth", [2, None])
@pytest.mark.parametrize("n_rows", [1, 5, 300])
def test_a_forest_equals_a_plain_walk(seed, max_depth, n_rows):
    rng, X, y, new = awkward_problem(seed, [2, 3, 11][seed % 3])
    model = cobblers.RandomForestClassifier(4, max_depth=max_depth, random_state=0).fit(X, y)
    new = near_thresholds(model.with_members([0]), new[:n_rows], rng)
    coded = model._read(new)
    leaves = [
        [tree.tree_.value[splits.walk(tree.tree_, row)[-1], 0] for row in coded] for tree in model
    ]
    np.testing.assert_array_equal(model.predict_proba(new), sum(np.array(leaves)) / 4)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    "model",
    [
        cobblers.AdaBoostClassifier(n_estimators=70),
        cobblers.AdaBoostClassifier(n_estimators=20, algorithm="gentle"),
        cobblers.LogitBoostClassifier(cobblers.DecisionTreeRegressor(max_depth=1), n_estimators=20),
        cobblers.LogitBoostClassifier(n_estimators=3),
    ],
    ids=repr,
)
def test_boosted_scores_equal_the_sum_over_the_members(model, seed):
    rng, X, y, new = awkward_problem(seed, 2 + seed % 2 * 2)
    model = (
        clone(model).set_params(random_state=0).fit(X.drop(columns="level") if seed > 3 else X, y)
    )
    new = near_thresholds(model, new[model.feature_names_in_], rng)
    *_, last = model.staged_decision_function(new)
    np.testing.assert_allclose(model.decision_function(new), last, atol=1e-12)


@pytest.mark.parametrize(
    "model",
    [
        cobblers.RandomForestClassifier(10),
        cobblers.ExtraTreesRegressor(10),
        cobblers.AdaBoostClassifier(),
        cobblers.L2BoostRegressor(n_estimators=10),
    ],
    ids=repr,
)
def test_one_row_takes_a_short_way_to_the_same_answer(model):
    X, y = noisy_data()
    X[::9, 1] = np.nan
    model = clone(model).fit(X, y)
    for method in ["predict", "predict_proba"][: 1 + is_classifier(model)]:
        ask = getattr(model, method)
        for rows in (X, np.asfortranarray(X), X.astype(np.float32), X.astype(">f8")):
            np.testing.assert_array_equal(
                np.concatenate([ask(rows[i : i + 1]) for i in range(40)]), ask(rows)[:40]
            )
        np.testing.assert_array_equal(ask(sparse.csr_array(X)), ask(X))
    with pytest.raises(ValueError, match="infinity"):
        model.predict(np.array([[0, 0, 0, np.inf]]))
    with pytest.raises(ValueError, match="3 features"):
        model.predict(X[:1, :3])
    with pytest.warns(UserWarning, match="feature names"):
        model.fit(pd.DataFrame(X, columns=list("abcd")), y).predict(X[:1])


def test_many_threads_can_share_a_model_that_has_never_predicted():
    X, y = noisy_data()
    model = cobblers.RandomForestClassifier(50, n_jobs=2).fit(X, y)
    size, fresh = len(pickle.dumps(model)), copy.deepcopy(model)
    batches = [np.tile(X, (k % 5 + 1, 1))[k:] for k in range(40)]
    expected = [model.predict_proba(batch) for batch in batches]
    with ThreadPoolExecutor(8) as pool:
        for got, wanted in zip(pool.map(fresh.predict_proba, batches), expected, strict=True):
            np.testing.assert_array_equal(got, wanted)
    assert len(pickle.dumps(model)) == size


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
def test_a_frame_of_one_row_is_read_like_any_other(convert):
    _, X, y, new = awkward_problem(1, 2)
    X["count"], new["count"] = 2**60 + np.arange(700), 2**60 + np.arange(700)[::-1]
    for columns in (list(X), list(X)[:-1], ["a", "count"], ["a", "b"]):
        model = cobblers.RandomForestClassifier(5).fit(X[columns], y)
        rows = convert(new[columns][:30])
        each = [model.predict_proba(rows[i : i + 1]) for i in range(30)]
        np.testing.assert_array_equal(np.vstack(each), model.predict_proba(rows))


def test_the_probabilities_of_two_classes_are_scipys():
    scores = np.append(np.random.default_rng(0).normal(size=999) * 30, [0, -1e300, 1e300])[:, None]
    expected = special.expit(scores * [-2, 2])
    np.testing.assert_allclose(LogitLink(2.0).inverse(scores), expected, rtol=1e-15)
