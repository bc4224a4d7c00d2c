"""`explain` on models that are more than a sum of trees."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.compose import TransformedTargetRegressor
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.pipeline import make_pipeline

import cobblers
from cobblers.combining.calibration import TemperedClassifier
from cobblers.combining.clipping import ClippedRegressor
from cobblers.explanations.background import summarise
from cobblers.explanations.chain_rule import carry_through
from cobblers.features.builder import FeatureBuilder
from reference.shapley import expected_output, shapley_values

X = np.random.default_rng(0).normal(size=(150, 4))
Y = 2 * X[:, 0] + X[:, 1] * X[:, 2]
CLASSES = np.array(list("abc"))[np.digitize(Y, [-1, 1])]


def outputs_of(explanation):
    return explanation.values.sum(axis=1) + explanation.base_values


def members(kind):
    sizes = {
        "HistGradientBoosting": {"max_iter": 10, "learning_rate": 0.3},
        "RandomForest": {"n_estimators": 5},
        "Linear": {},
        "Net": {},
        "Kernel": {},
    }
    return [(name, getattr(cobblers, name + kind)(**size)) for name, size in sizes.items()]


def soft_vote(**parameters):
    return cobblers.VotingClassifier(members("Classifier"), voting="soft", **parameters)


MODELS = {
    "tempered mean": (TemperedClassifier(soft_vote(weights=[3, 1, 1, 0, 2]), 0.6), CLASSES),
    "two classes": (soft_vote(), Y > 1),
    "geometric": (soft_vote(rule="geometric"), CLASSES),
    "median": (soft_vote(rule="median"), CLASSES),
    "clipped mean": (ClippedRegressor(cobblers.VotingRegressor(members("Regressor")), 0.0), Y),
    "logarithm": (
        TransformedTargetRegressor(members("Regressor")[0][1], func=np.log, inverse_func=np.exp),
        np.exp(Y),
    ),
    "stack": (cobblers.StackingRegressor(members("Regressor")[:3], cv=2), Y),
    "median of trees": (cobblers.AdaBoostRegressor(n_estimators=5), Y),
    "booster": (members("Classifier")[0][1], CLASSES),
}


@pytest.mark.parametrize("name", MODELS)
def test_values_add_up_and_ignore_the_other_rows(name):
    model, y = MODELS[name]
    model.fit(X, y)
    options = {"background": X[-10:], "output": "prediction"}
    explanation = cobblers.explain(model, X[:20], n_jobs=2, **options)
    answers = getattr(model, "predict_proba", model.predict)(X[:20])
    assert_allclose(outputs_of(explanation), answers, rtol=1e-6, atol=1e-6)
    alone = cobblers.explain(model, X[7:8], n_jobs=1, **options)
    assert_allclose(alone.values, explanation.values[7:8], atol=1e-6)
    strengths = np.abs(explanation.values).sum(axis=0).reshape(4, -1).sum(axis=1)
    assert strengths[0] > 3 * strengths[3]


class Formula:
    def __init__(self, function):
        self.function = function

    def predict(self, X):
        return self.function(
            *(X.toarray() if sparse.issparse(X) else np.column_stack(columns(X))).T
        )


def columns(X):
    if isinstance(X, pd.DataFrame):
        return [X[name] for name in X]
    return list(X.T) if isinstance(X, np.ndarray) else [X[name].to_numpy() for name in "abcd"]


def frame(kind):
    return lambda X: kind(dict(zip("abcd", X.T, strict=True)))


@pytest.mark.parametrize(
    "container", [np.array, sparse.csr_matrix, *map(frame, [pd.DataFrame, pl.DataFrame, pa.table])]
)
def test_sampling_is_exact_for_pairs(container):
    model, rows = (
        Formula(lambda a, b, c, d: a * b + np.sin(b * d) + c),
        X[:12].round() * [1, 1, 0, 1],
    )
    base, expected = shapley_values(lambda s: expected_output(model.predict, rows, rows[7:], s), 4)
    explanation = cobblers.explain(
        model, container(rows), background=container(rows[7:]), n_permutations=2
    )
    assert_allclose(explanation.values, expected[:, :, 0], atol=1e-12)
    assert_allclose(explanation.base_values, base[:, 0])


def test_sampling_approaches_the_definition():
    model = Formula(lambda a, b, c, d: np.tanh(a * b * c + d))
    _, expected = shapley_values(lambda s: expected_output(model.predict, X[:5], X[5:9], s), 4)
    explanation = cobblers.explain(model, X[:5], background=X[5:9], n_permutations=8000)
    assert_allclose(explanation.values, expected[:, :, 0], atol=0.01)


def test_a_linear_model_equals_the_definition():
    rows = np.where(X > 1.5, np.nan, X)
    model = cobblers.LinearRegressor().fit(rows, Y)
    _, expected = shapley_values(lambda s: expected_output(model.predict, rows, rows[:9], s), 4)
    values = cobblers.explain(model, rows, background=rows[:9]).values
    assert_allclose(values, expected[:, :, 0], atol=1e-12)


def test_the_chain_rule_on_a_product_and_at_the_base():
    values = np.array([[[2.0, 0], [0, 3]], [[1, 0], [-1, 0]], [[0, 0], [0, 0]]])
    carried = carry_through(lambda z: z[:, :1] * z[:, 1:], np.array([1.0, 2.0]), values)
    assert_allclose(carried[:, :, 0], [[2 * 3.5, 3 * 2], [2, -2], [0, 0]], atol=1e-8)


def test_a_member_that_lacks_a_class():
    lacking = cobblers.RandomForestClassifier(3).fit(X[CLASSES != "a"], CLASSES[CLASSES != "a"])
    pair = [("lacking", FrozenEstimator(lacking)), members("Classifier")[1]]
    model = cobblers.VotingClassifier(pair, voting="soft").fit(X, CLASSES)
    assert_allclose(outputs_of(cobblers.explain(model, X)), model.predict_proba(X), atol=1e-9)


def test_a_classifier_without_probabilities_is_explained_by_its_score():
    model = RidgeClassifier().fit(X, Y > 0)
    explanation = cobblers.explain(model, X[:3], background=X[:50])
    assert_allclose(explanation.values, model.coef_.ravel() * (X[:3] - X[:50].mean(axis=0)))
    assert (explanation.output, explanation.output_names) == ("score", [True])


def test_built_columns_credit_their_sources():
    rng = np.random.default_rng(0)
    shop, town, is_good = np.arange(600) % 10, np.arange(600) // 10 % 10, rng.random(600) < 0.5
    table = pl.DataFrame(
        {
            "review": np.where(is_good, "very good", "very bad"),
            "shop": shop.astype(str),
            "noise": rng.normal(size=600),
            "town": town.astype(str),
        }
    )
    effects = np.column_stack([is_good, shop % 2 * 3, 0 * shop, town % 2])
    builder = FeatureBuilder(texts=["review"], categories=["shop", "town"], drop=["shop", "town"])
    model = make_pipeline(builder, cobblers.LinearRegressor()).fit(table, effects.sum(axis=1))
    explanation = cobblers.explain(model, table, background=table[:100])
    assert_allclose(outputs_of(explanation), model.predict(table), atol=1e-9)
    assert np.abs(explanation.values - (effects - effects.mean(axis=0))).mean(axis=0).max() < 0.15


def test_a_summary_keeps_quantiles_shares_and_correlation_but_no_row():
    rng = np.random.default_rng(0)
    a, b, c = rng.normal(size=(3, 640))
    table = pl.DataFrame({"a": a, "twin": a + b / 3, "c": c, "level": ["x", "y", "y", None] * 160})
    summary = summarise(table, [0, 1, 2, 3], rng)
    assert_array_equal(summary["a"].sort(), np.sort(a)[10::20])
    assert dict(summary["level"].value_counts().rows()) == {"x": 8, "y": 16, None: 8}
    assert np.corrcoef(summary["a"], summary["twin"])[0, 1] > 0.8
    assert summary.join(table, ["a", "twin", "c"]).is_empty()


def test_shaps_plots_take_the_result():
    shap, pyplot = pytest.importorskip("shap"), pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    days = np.datetime64("2024-01-01", "ns") + np.arange(150).astype("m8[D]")
    table = pd.DataFrame({"number": X[:, 0], "level": CLASSES, "day": days})
    model = cobblers.RandomForestClassifier(3).fit(table, Y > 0)
    converted = cobblers.explain(model, table).to_shap()
    assert converted.data[1].tolist() == [X[1, 0], CLASSES[1], "2024-01-02"]
    shap.plots.waterfall(converted[0, :, 1], show=False)
    pyplot.close("all")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "To explain Ridge.*background"),
        ({"background": X[:, :3]}, "columns of X"),
        ({"background": X[:0]}, "no rows"),
        ({"background": X, "X": X[:, :3]}, "X has 3 features"),
        ({"background": X, "n_permutations": 0}, "n_permutations"),
        ({"background": X, "method": "exact"}, "'auto', 'sampling'"),
        ({"model": "model.cobblers"}, "predicts"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        cobblers.explain(**{"model": Ridge().fit(X, Y), "X": X} | options)


def test_an_unfitted_model():
    with pytest.raises(NotFittedError):
        cobblers.explain(cobblers.RandomForestRegressor(), X)
