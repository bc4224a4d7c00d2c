"""A category whose dtype declares an order is used like a number, and shown by name."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import cobblers
from cobblers.columns.schema import Schema
from cobblers.combining.standardiser import Standardiser

GRADES = ["poor", "fair", "good", "fine", "superb", "ideal"]
CODES = np.random.default_rng(0).choice([0, 1, 2, 4, 5], 200)  # no row is "fine"
TARGET = CODES**2 + np.random.default_rng(1).normal(size=200)
EVERY_CODE = np.arange(len(GRADES))


def in_pandas(codes):
    return pd.DataFrame({"grade": pd.Categorical.from_codes(codes, GRADES, ordered=True)})


def in_polars(codes):
    return pl.DataFrame({"grade": pl.Series([GRADES[c] for c in codes], dtype=pl.Enum(GRADES))})


def in_arrow(codes):
    parts = [pa.DictionaryArray.from_arrays(c, GRADES, ordered=True) for c in np.split(codes, 2)]
    return pa.table({"grade": pa.chunked_array(parts)})


@pytest.mark.parametrize("build", [in_pandas, in_polars, in_arrow])
@pytest.mark.parametrize(
    "model",
    [
        cobblers.DecisionTreeRegressor(monotonic_cst=[1]),
        cobblers.RandomForestRegressor(5, oob_score=False),
        cobblers.ExtraTreesRegressor(5),
        cobblers.AdaBoostRegressor(n_estimators=5),
    ],
)
def test_the_model_is_that_of_the_codes(model, build):
    model = clone(model).set_params(random_state=0)
    expected = clone(model).fit(CODES[:, None], TARGET).predict(EVERY_CODE[:, None])
    model.fit(build(CODES), TARGET)
    assert_array_equal(model.predict(build(EVERY_CODE)), expected)
    assert_array_equal(model.predict(pd.DataFrame({"grade": GRADES})), expected)
    assert model.predict(pd.DataFrame({"grade": ["fine"]})) == expected[3]


def test_new_rows_are_matched_by_value():
    schema, _ = Schema.learn(in_pandas(CODES))
    backwards = pd.Categorical(["ideal", "poor", "odd", None], ["odd", *GRADES[::-1]], ordered=True)
    assert_array_equal(schema.encode(pd.DataFrame({"grade": backwards})).T, [[5, 0, *[np.nan] * 2]])


def test_the_text_names_the_level():
    tree = cobblers.DecisionTreeClassifier().fit(in_pandas(CODES), CODES > 1)
    assert "grade <= fair" in tree.to_text()
    assert "grade >  fair" in tree.to_text()


@pytest.mark.parametrize("X", [in_pandas(CODES), pd.DataFrame({"band": pd.cut(CODES, 5)})])
def test_the_order_is_saved(X, tmp_path):
    tree = cobblers.DecisionTreeRegressor().fit(X, TARGET)
    cobblers.save(tree, tmp_path / "tree.cobblers")
    loaded = cobblers.load(tmp_path / "tree.cobblers")
    assert " <= " in loaded.to_text()
    assert loaded.to_text() == tree.to_text()
    assert_array_equal(loaded.predict(X), tree.predict(X))


def test_the_onnx_graph_keeps_the_order():
    onnxruntime = pytest.importorskip("onnxruntime")
    forest, linear = cobblers.RandomForestRegressor(5), make_pipeline(Standardiser(), Ridge())
    model = cobblers.VotingRegressor([("forest", forest), ("linear", linear)])
    model.fit(in_pandas(CODES), TARGET)
    session = onnxruntime.InferenceSession(cobblers.to_onnx(model).SerializeToString())
    grades = np.array([*GRADES, "odd"], object)
    (answers,) = session.run(None, {"grade": grades})
    assert_allclose(answers, model.predict(pd.DataFrame({"grade": grades})))


def test_shap_is_not_given_codes_that_it_cannot_read():
    with pytest.raises(ValueError, match="holds categories"):
        cobblers.to_shap(cobblers.DecisionTreeRegressor().fit(in_pandas(CODES), TARGET))
