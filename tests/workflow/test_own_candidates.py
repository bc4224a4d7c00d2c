"""Other libraries' estimators take any table as candidates, and the result is a whole model."""

import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import LinearSVC

import cobblers
from cobblers import TableModel, fit_table
from cobblers.base.errors import InputError
from cobblers.features.pandas_frame import PandasFrame

SIZE, COLOUR = 'size [cm], "net"', "colour: {a<b}"


def awkward(n_rows=240, seed=0, colours=("red", "green", "blue"), dates=True):
    """The label needs both a number and a category."""
    random = np.random.default_rng(seed)
    size, colour = random.normal(size=n_rows), random.choice(colours, n_rows)
    columns = {
        SIZE: np.where(random.random(n_rows) < 0.03, np.nan, size),
        COLOUR: [None if random.random() < 0.03 else str(name) for name in colour],
        "a b": random.integers(3, size=n_rows),
        "a_b": random.normal(size=n_rows),
        "rare": ["only"] + [None] * (n_rows - 1),
        "day": random.integers(900, size=n_rows).astype("M8[D]"),
        "y": np.where(size + 3 * (colour == "green") > 1, "yes", "no"),
    }
    return pl.DataFrame(columns).fill_nan(None).drop([] if dates else "day")


def lightgbm():
    return pytest.importorskip("lightgbm").LGBMClassifier(n_estimators=30, min_child_samples=5)


def catboost(**parameters):
    return pytest.importorskip("catboost").CatBoostClassifier(15, 0.4, 3, **parameters)


def by_name():
    columns = make_column_transformer((OneHotEncoder(), [COLOUR]), (SimpleImputer(), [SIZE]))
    return make_pipeline(columns, LogisticRegression())


ESTIMATORS = {
    "lightgbm": lightgbm,
    "searched": lambda: GridSearchCV(lightgbm(), {"num_leaves": [4]}, cv=2),
    "xgboost": lambda: pytest.importorskip("xgboost").XGBClassifier(n_estimators=15),
    "catboost": catboost,
    "catboost by name": lambda: catboost(cat_features=["a b", COLOUR]),
    "pipeline": by_name,
    "histograms": lambda: HistGradientBoostingClassifier(max_iter=20, min_samples_leaf=5),
    "numbers only": LogisticRegression,
    "no probabilities": LinearSVC,
    "ours": lambda: cobblers.RandomForestClassifier(20),
}


@pytest.mark.parametrize("kind", ESTIMATORS)
@pytest.mark.parametrize("dates", [True, False])
def test_it_learns_predicts_and_comes_back(kind, dates, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    estimator = ESTIMATORS[kind]()
    before = repr(estimator), repr(estimator.get_params())
    method = "knn" if dates else "tree"
    study = fit_table(awkward(dates=dates), method=method, candidates={"mine": estimator}, n_jobs=1)
    assert (repr(estimator), repr(estimator.get_params())) == before
    assert (capfd.readouterr().out, list(Path().iterdir())) == ("", [])
    assert study.other_scores["accuracy"]["mine"] > 0.88
    assert study.comparison.weights["mine"] > 0

    new = awkward(40, 1, ("green", "unseen", "red"))
    answers = study.model.predict(new)
    assert (answers["prediction"] == new["y"]).filter(new[COLOUR] != "unseen").mean() > 0.8
    study.save("m")
    try:
        loaded = TableModel.load("m", n_jobs=1)
    except ValueError as error:
        assert kind not in ("pipeline", "numbers only", "no probabilities", "ours")
        loaded = TableModel.load("m", re.findall(r"\w+(?:\.\w+)+", str(error)), n_jobs=1)
    new.write_csv("new.csv")
    assert loaded.predict("new.csv").equals(answers)
    assert loaded.predict(new[3:4])[0, -1] == pytest.approx(answers[3, -1])


@pytest.mark.parametrize("method", ["auto", "stacking"])
def test_with_three_classes_weights_and_a_report(method, tmp_path):
    frame = awkward(120).with_columns(w=1 + np.arange(120) % 3)
    frame[[*range(9)], "y"] = "maybe"
    mine = {"xgb": ESTIMATORS["xgboost"](), "by name": by_name()}
    options = {"method": method, "settings": {"n_estimators": 3}, "candidates": mine}
    study = fit_table(frame, "y", weight="w", n_jobs=1, **options)
    assert study.model.evaluate(frame).scores["accuracy"] > 0.8
    study.write_report(tmp_path / "r.html")
    assert "by name" in (tmp_path / "r.html").read_text("utf-8")


NUMBERS = pl.DataFrame(np.random.default_rng(0).normal(size=(600, 2))).with_columns(
    y=pl.col("column_0") * 3
)


def test_it_is_never_dropped_and_a_budget_reaches_it():
    for options in {"method": "linear"}, {"budget": 1e-6}:
        study = fit_table(NUMBERS, candidates={"mine": DummyRegressor()}, **options)
        assert study.comparison["mine"].score < 0.01


def test_it_has_the_same_folds_and_keeps_its_seed():
    forest = cobblers.RandomForestRegressor(3, random_state=7)
    study = fit_table(NUMBERS, method="tree", candidates={"mine": forest})
    X, y = NUMBERS.drop("y"), NUMBERS["y"]
    for train, test in study.comparison.splits:
        expected = clone(forest).fit(X[train], y[train]).predict(X[test])
        assert study.comparison.oof["mine"][test] == pytest.approx(expected)


def test_without_a_seed_it_gets_the_studys():
    def answers(seed):
        mine = {"mine": cobblers.RandomForestRegressor(3)}
        return fit_table(NUMBERS, method="tree", candidates=mine, seed=seed).out_of_fold()

    assert answers(0).equals(answers(0))
    assert not answers(0).equals(answers(1))


@pytest.mark.parametrize(
    ("candidates", "cause"),
    [
        ([Ridge()], "a dict"),
        ({"forest": Ridge()}, "'forest' is taken"),
        ({"weights": Ridge()}, "'weights' is taken"),
        ({"a__b": Ridge()}, "without '__'"),
        ({"mine": LogisticRegression()}, "must be a regressor"),
        ({"mine": Ridge}, "must be a regressor"),
        ({"mine": FrozenEstimator(Ridge().fit([[0], [1]], [0, 1]))}, "frozen"),
    ],
)
def test_what_cannot_be_a_candidate_is_refused(candidates, cause):
    with pytest.raises(InputError, match=cause):
        fit_table(NUMBERS, candidates=candidates)


def test_onnx_is_refused_by_name():
    study = fit_table(awkward(), method="knn", candidates={"mine": lightgbm()}, n_jobs=1)
    with pytest.raises((TypeError, ValueError), match=r"PandasFrame|LGBM"):
        cobblers.to_onnx(study.model.estimator)


def test_each_form_of_the_frame():
    frame = pl.DataFrame({"a:b": ["x", None, "y"], "a b": [1, 2, None]})
    new = frame.with_columns(pl.Series("a:b", ["y", None, "unseen"]))

    def made(form):
        return PandasFrame(form).fit(frame).transform(new)

    assert list(made("category")) == ["a_b", "a b_"]
    assert made("category")["a_b"].cat.codes.tolist() == [1, -1, -1]
    assert made("text")["a:b"].isna().tolist() == [False, True, True]
    assert made("filled text")["a:b"].tolist() == ["y", "", ""]
