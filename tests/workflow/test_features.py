"""Which columns get features, and the way of such a model through files and exports."""

import hashlib
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import Pipeline, make_pipeline

import cobblers
from cobblers.cli.results import show_problem
from cobblers.combining.standardiser import Standardiser
from cobblers.storage.stored_reading import attach_layout
from cobblers.workflow.problem.features import feature_builder
from cobblers.workflow.problem.problem import pose_problem
from cobblers.workflow.report_data.contents import render_report, report_contents
from cobblers.workflow.study.fitting import fit_table
from cobblers.workflow.table_model.model import TableModel, load_table_predictor

N = 400
DRAW = np.random.default_rng(0)
IS_GOOD, NOISE = DRAW.random(N) < 0.5, DRAW.normal(size=N)
Y = IS_GOOD + NOISE / 4
WORDS = ["".join(DRAW.choice(list("abcdefghij"), 6)) for _ in range(60)]
HASHES = [hashlib.sha256(bytes(n)).hexdigest() for n in range(N)]


def phrases(n_words, tells=False, words=WORDS, space=" "):
    rows = DRAW.choice(words[2:], (N, n_words))
    rows[:, 0] = np.where(IS_GOOD, *words[:2]) if tells else rows[:, 0]
    return [space.join(row) for row in rows]


TABLE = pl.DataFrame(
    {
        "review": phrases(8, tells=True),
        "day": DRAW.integers(-(2**33), 2**33, N).astype("M8[s]").astype("M8[us]"),
        "shop": [
            f"s{2 * DRAW.integers(25) + good}" if n % 9 else None for n, good in enumerate(IS_GOOD)
        ],
        "town": DRAW.choice(WORDS, N),
        "colour": DRAW.choice(["red", "green"], N),
        "size": DRAW.normal(size=N),
        "y": Y,
    }
)


def pose(values, **roles):
    return pose_problem(pl.DataFrame({"a": values, "size": TABLE["size"], "y": Y}), **roles)


def fitted(problem, model):
    steps = [("features", feature_builder(problem, 0)), ("model", model)]
    pipeline = Pipeline(steps).fit(problem.features, problem.y)
    return TableModel(pipeline, attach_layout(pipeline, problem.layout), problem.target)


@pytest.mark.parametrize(
    "values", [phrases(8), phrases(3, True), phrases(9, False, list("房间很好服务太差了"), "")]
)
def test_what_is_free_text(values, capsys):
    show_problem(problem := pose(values))
    assert "Text (1): 'a'" in capsys.readouterr().out
    assert feature_builder(problem, 0).texts == ("a",)
    assert pose(values, categorical=["a"]).dropped == {"a": "identifier"}
    assert pose_problem(pl.DataFrame({"a": values, "y": Y})).texts == ("a",)


@pytest.mark.parametrize(
    "values",
    [
        HASHES,
        [f"{text[:8]}-{text[8:12]}-{text[12:16]}-{text[16:28]}" for text in HASHES],
        [f"{name}@mail.example.org" for name in phrases(3, True, space=".")],
        [f"Order {n}" for n in np.argsort(np.argsort(Y))],
        phrases(3),
    ],
)
def test_identifiers_and_names_are_not(values):
    problem = pose(values)
    assert problem.dropped == {"a": "identifier"}
    assert feature_builder(problem, 0) is None


def test_titles_that_partly_repeat_are_text_and_a_category():
    builder = feature_builder(pose(phrases(2, True)[:-80] + phrases(3, True)[-80:]), 0)
    assert builder.texts == builder.categories == ("a",)


def test_the_time_column_gives_only_its_calendar():
    table = TABLE.select(pl.col("day").dt.truncate("1d"), "size", "y")

    def columns(**roles):
        problem = pose_problem(table, **roles)
        builder = feature_builder(problem, 0)
        return builder and builder.fit_transform(problem.features, problem.y).columns

    assert columns(time="day") == ["size", "day: weekday", "day: month"]
    assert columns(time="day", keep=["day"]) == columns() == ["day", *columns(time="day")]
    assert columns(time="day", ignore=["day"]) is None
    table = table.drop("size")
    assert columns(time="day") == ["day: weekday", "day: month"]


@pytest.mark.parametrize("classify", [False, True])
def test_a_saved_model_answers_alike_everywhere(tmp_path, classify):
    table = (
        TABLE.with_columns(y=(pl.col("y") * 2).round().clip(0, 2).cast(str) + "!")
        if classify
        else TABLE
    )
    table.write_csv(path := tmp_path / "rows.csv")
    kind = cobblers.RandomForestClassifier if classify else cobblers.RandomForestRegressor
    model = fitted(pose_problem(path), kind(5, random_state=0))
    model.save(saved := tmp_path / "model")
    expected, loaded = model.predict(path), TableModel.load(saved, n_jobs=2)
    quick, notes = load_table_predictor(saved, 1), []
    assert not isinstance(quick, TableModel)
    assert quick.predict(path).equals(expected)
    assert loaded.predict(path).equals(expected)
    bare = cobblers.load(saved).predict(pd.read_csv(path).drop(columns="y"))
    assert bare.tolist() == expected["prediction"].to_list()
    assert loaded.estimator[-1].n_jobs == 2
    assert loaded.evaluate(path).scores == model.evaluate(path).scores
    assert loaded.overview()["columns"]["review"] == "text"
    assert TABLE["review"][0] not in str(loaded.layout)
    for review in "something new", 5, None:
        assert len(quick.predict(table[:1].with_columns(review=pl.lit(review)), notes=notes)) == 1
    assert not notes
    cobblers.save(Pipeline(model.estimator.steps), saved)
    assert TableModel.load(saved).predict(path).equals(expected)


def test_predicting_needs_no_scikit_learn(tmp_path):
    TABLE.write_csv(tmp_path / "rows.csv")
    fitted(pose_problem(TABLE), cobblers.RandomForestRegressor(2)).save(tmp_path / "model")
    program = (
        "import sys; from cobblers.workflow.table_model.model import load_table_predictor as load;"
        "load('model', 1).predict('rows.csv'); assert 'sklearn' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)


@pytest.mark.parametrize(
    "estimator", [cobblers.RandomForestRegressor(5), make_pipeline(Standardiser(), Ridge())]
)
def test_onnx_has_dates_and_levels_but_no_text(estimator):
    runtime = pytest.importorskip("onnxruntime")
    with pytest.raises(ValueError, match="--ignore 'review'"):
        cobblers.to_onnx(fitted(pose_problem(TABLE), estimator).estimator)
    model = fitted(pose_problem(TABLE[:150], ignore=["review"]), estimator)
    # Every day around the leap days that 1900, 2000 and 2100 have or lack.
    days = np.add.outer(np.array(["1899", "1999", "2099"], "M8[D]"), np.arange(800)).ravel()
    new = TABLE[np.arange(len(days)) % N].with_columns(day=days.astype("M8[us]"))
    new = pl.concat([new, TABLE, TABLE[:1].with_columns(day=None, colour=pl.lit("blue"))])
    inputs = {name: new[name].fill_null("").to_numpy() for name in ("shop", "town", "colour")}
    inputs |= {
        "day": new["day"].dt.epoch("s").cast(float).to_numpy(),
        "size": new["size"].to_numpy(),
    }
    session = runtime.InferenceSession(cobblers.to_onnx(model.estimator).SerializeToString())
    np.testing.assert_allclose(
        session.run(None, inputs)[0], model.predict(new)["prediction"], atol=1e-6
    )


def test_the_report_explains_text_by_its_own_column():
    study = fit_table(
        TABLE.drop("shop", "town"), time="day", method="forest", settings={"n_estimators": 5}
    )
    found = report_contents(study).shuffling.importances
    assert found.names[found.mean.argmax()] == "review"
    assert found.names == study.problem.features.columns
    assert " characters" in render_report(study)
