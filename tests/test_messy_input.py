"""Scales, types and bad input, for every estimator."""

import copy

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn import datasets
from sklearn.base import clone, is_classifier
from sklearn.model_selection import KFold, cross_val_score

import cobblers
from reference.tables import noisy_data

SMALL_LEAVES = cobblers.DecisionTreeRegressor(max_depth=4)
CLASSIFIERS = [
    cobblers.DecisionTreeClassifier(random_state=0),
    cobblers.DecisionTreeClassifier(splitter="random", random_state=0),
    cobblers.AdaBoostClassifier(n_estimators=20),
    cobblers.AdaBoostClassifier(cobblers.StumpClassifier(), n_estimators=20),
    cobblers.AdaBoostClassifier(
        cobblers.DecisionTreeClassifier(max_depth=3), n_estimators=10, random_state=0
    ),
    cobblers.RandomForestClassifier(20, random_state=0),
    cobblers.ExtraTreesClassifier(20, random_state=0),
    cobblers.BaggingClassifier(random_state=0),
    cobblers.LogitBoostClassifier(SMALL_LEAVES, n_estimators=10, random_state=0),
]
REGRESSORS = [
    cobblers.DecisionTreeRegressor(random_state=0),
    cobblers.DecisionTreeRegressor(criterion="absolute_error", max_depth=5, random_state=0),
    cobblers.AdaBoostRegressor(n_estimators=20, random_state=0),
    cobblers.L2BoostRegressor(n_estimators=20, random_state=0),
    cobblers.GradientBoostingRegressor(loss="huber", n_estimators=30, random_state=0),
    cobblers.HistGradientBoostingRegressor(max_iter=30, min_samples_leaf=2, random_state=0),
    cobblers.RandomForestRegressor(20, random_state=0),
    cobblers.ExtraTreesRegressor(20, random_state=0),
]
each_classifier = pytest.mark.parametrize("model", CLASSIFIERS, ids=repr)
each_regressor = pytest.mark.parametrize("model", REGRESSORS, ids=repr)
each_estimator = pytest.mark.parametrize("model", CLASSIFIERS + REGRESSORS, ids=repr)


def score(model, X, y):
    return cross_val_score(model, X, y, cv=KFold(3, shuffle=True, random_state=0)).mean()


@each_classifier
@pytest.mark.parametrize("factor", [1e-8, 1e39, 1e-300, 1e300])
def test_the_scale_of_x_does_not_matter(model, factor):
    X, y = datasets.load_iris(return_X_y=True)
    assert score(model, X * factor, y) == pytest.approx(score(model, X, y), abs=0.02)


@each_regressor
@pytest.mark.parametrize(("factor", "offset"), [(1e-9, 0), (1, 1.7e9), (1e100, 0)])
def test_the_scale_of_y_does_not_matter(model, factor, offset):
    X, y = datasets.make_friedman1(900, random_state=0)
    assert score(model, X, y * factor + offset) == pytest.approx(score(model, X, y), abs=0.02)


@each_classifier
@pytest.mark.parametrize(
    "times",
    [
        1_700_000_000 + np.arange(60),
        2**62 + np.arange(60),
        np.datetime64("2024-01-01", "ns") + np.arange(60),
        1 + np.arange(60) * 2.0**-52,
    ],
    ids=["seconds", "wide integers", "nanoseconds", "neighbouring floats"],
)
def test_close_values_split(model, times):
    y = np.arange(60) >= 30
    assert clone(model).fit(times[:, None], y).score(times[:, None], y) == 1


@each_classifier
def test_missing_values_are_a_signal(model):
    X, y = np.array([[0, 1, 2, np.nan, np.nan, np.nan]]).T, [0, 0, 0, 1, 1, 1]
    assert clone(model).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize(("n_levels", "copies"), [(12, 1), (12, 10), (1000, 5), (100_000, 2)])
def test_one_stump_learns_any_set_of_levels(n_levels, copies):
    codes = np.tile(np.arange(n_levels), copies)
    X, y = pd.DataFrame({"level": [f"L{code}" for code in codes]}), codes % 2 == 0
    for model in (cobblers.AdaBoostClassifier(n_estimators=1), cobblers.StumpClassifier()):
        assert model.fit(X, y).score(X, y) == 1


def test_hundreds_of_noise_levels_do_not_outbid_a_weak_signal():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"noise": rng.integers(0, 500, 3000).astype(str), "x": rng.normal(size=3000)})
    y = 0.4 * X["x"] + rng.normal(size=3000) > 0
    assert cobblers.AdaBoostClassifier(n_estimators=1).fit(X, y).feature_importances_[1] == 1
    assert cobblers.DecisionTreeClassifier(max_depth=1).fit(X, y).feature_importances_[1] == 1


@each_classifier
def test_a_rare_tail_is_learned(model):
    X, unseen = np.random.default_rng(0).random((2, 100_000, 2))
    predicted = clone(model).fit(X, X[:, 0] > 0.999).predict(unseen)
    if isinstance(model, cobblers.LogitBoostClassifier):  # ten small steps do not leave the prior
        predicted = (
            clone(model).set_params(learning_rate=0.5).fit(X, X[:, 0] > 0.999).predict(unseen)
        )
    # Random thresholds blur the edge: scikit-learn's extra trees miss about 30 of 100 too.
    allowed = 45 if isinstance(model, cobblers.ExtraTreesClassifier) else 10
    assert (predicted != (unseen[:, 0] > 0.999)).sum() < allowed


@each_estimator
def test_every_frame_library_gives_the_same_model(model):
    rng = np.random.default_rng(0)
    X, y = noisy_data()
    frame = pd.DataFrame(
        {
            "flag": X[:, 0] > 0,
            "count": pd.array((X[:, 1] * 5).round(), "Int64"),
            "when": pd.Timestamp("2020-01-01") + pd.to_timedelta((X[:, 2] * 100).round(), "D"),
            "size": X[:, 3],
            "colour": rng.choice(["red", "green", "blue", "红"], 300),
        }
    )
    frame.iloc[::7, 1:] = None
    expected = clone(model).fit(frame, y).predict(frame)
    assert np.corrcoef(expected, y)[0, 1] > 0.5
    for other in (
        pl.from_pandas(frame),
        pa.Table.from_pandas(frame),
        frame.astype({"colour": "category"}),
    ):
        fitted = clone(model).fit(other, y)
        np.testing.assert_array_equal(fitted.predict(other), expected)
        np.testing.assert_array_equal(fitted.predict(frame), expected)
    unseen, missing = frame.assign(colour="mauve"), frame.assign(colour=None)
    np.testing.assert_array_equal(fitted.predict(unseen), fitted.predict(missing))


@each_estimator
@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        sparse.csr_array,
        sparse.csc_matrix,
        sparse.coo_array,
        np.ndarray.tolist,
        np.float32,
    ],
)
def test_every_matrix_layout_gives_the_same_model(model, convert):
    X, y = noisy_data()
    X = np.where(np.abs(X) < 0.5, 0, X).astype(np.float32).astype(float)
    given = convert(X)
    untouched = copy.deepcopy(given)
    np.testing.assert_array_equal(
        clone(model).fit(given, y).predict(given), clone(model).fit(X, y).predict(X)
    )
    assert not np.any((given != untouched).sum() if sparse.issparse(given) else given != untouched)


@each_estimator
def test_bad_input_is_named_and_leaves_the_model_as_it_was(model):
    X, y = noisy_data()
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = clone(model).fit(frame, y)
    before, other = model.predict(frame), X[:, :2]
    for message, call in {
        "NaN": lambda: model.fit(other, np.where(np.arange(300) == 5, np.nan, y)),
        "negative": lambda: model.fit(other, y, np.arange(300) - 1),
        "zero": lambda: model.fit(other, y, np.zeros(300)),
        "no rows": lambda: model.fit(other[:0], y[:0]),
        "inconsistent": lambda: model.fit(other, y[1:]),
        "infinity": lambda: model.fit(np.where(other > 2, np.inf, other), y + 5),
        "now missing:\n- c": lambda: model.predict(frame.drop(columns="c")),
        "'random_state' parameter": lambda: model.set_params(random_state="x").fit(other, y),
    }.items():
        with pytest.raises(ValueError, match=message):
            call()
        np.testing.assert_array_equal(model.predict(frame), before)
        assert model.feature_names_in_.tolist() == list("abcd")


@each_estimator
def test_a_fitted_model_does_not_depend_on_later_parameters(model):
    X, y = noisy_data()
    model = clone(model).fit(X, y)
    before, importances = model.predict(X), model.feature_importances_
    model.set_params(
        **{
            name: "changed"
            for name in model.get_params(deep=False)
            if name not in ("n_jobs", "verbose")
        }
    )
    np.testing.assert_array_equal(model.predict(X), before)
    np.testing.assert_array_equal(model.feature_importances_, importances)
    if is_classifier(model):
        np.testing.assert_array_equal(model.predict_proba(X).argmax(axis=1), before)


@each_estimator
def test_an_array_of_numbers_as_text_is_numbers(model):
    X, y = noisy_data()
    as_text = clone(model).fit(X.astype(str), y)
    np.testing.assert_array_equal(
        as_text.predict(X.round(3).astype(str).tolist()), clone(model).fit(X, y).predict(X.round(3))
    )


def test_a_warm_start_says_that_it_cannot_learn_new_levels():
    model = cobblers.RandomForestRegressor(2, warm_start=True).fit([["a"], ["b"]], [0, 1])
    with pytest.warns(UserWarning, match="takes them as missing"):
        model.set_params(n_estimators=4).fit([["a"], ["c"]], [0, 1])


@pytest.mark.parametrize("size", [1e170, 1e-170])
def test_sizes_whose_squares_do_not_fit_a_float_are_refused(size):
    X, y = noisy_data()
    for arguments in [(y * size,), (y, np.full(300, size))]:
        with pytest.raises(ValueError, match="between 1e-150 and 1e150"):
            cobblers.L2BoostRegressor().fit(X, *arguments)
