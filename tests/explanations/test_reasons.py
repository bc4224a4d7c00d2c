"""Explaining the models that `fit` chooses, from Python and with `predict --explain`."""

import csv
import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import cobblers
from cobblers.cli.app import main
from cobblers.storage.parts import input_schemas


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_table(labels, n_rows=120):
    rng = np.random.default_rng(0)
    weight, is_odd, is_late = rng.integers(100, size=n_rows), *(rng.random((2, n_rows)) < 0.5)
    y = weight / 30 + is_odd + is_late + rng.normal(size=n_rows) / 3
    words = ["".join(rng.choice(list("abcdefg"), 5)) for _ in range(n_rows)]
    table = {
        "weight": [f"{each} kg" for each in weight],
        "kind": np.where(is_odd, "=1+1", "plain"),
        "day": [f"{13 + each % 15}/0{1 + each % 9}/2024" for each in rng.permutation(n_rows)],
        "remark": [
            f"my parcel {word} came {'very late' if late else 'on time'} as I told you"
            for word, late in zip(words, is_late, strict=True)
        ],
        "label": np.array(labels)[y.argsort().argsort() * len(labels) // n_rows] if labels else y,
    }
    pl.DataFrame(table).write_csv("t.csv")
    pl.DataFrame(table).head(12).write_csv("new.csv")
    return table


@pytest.mark.parametrize(
    ("labels", "method"),
    [(["bad", "ok", "ok"], "auto"), (["a", "b", "c"], "auto"), ([], "auto"), ([], "stacking")],
)
def test_whatever_fit_chooses(labels, method, capsys):
    table = write_table(labels)
    study = cobblers.fit_table("t.csv", "label", method=method, n_jobs=1)
    study.save("m.cobblers")
    model, bare = cobblers.TableModel.load("m.cobblers"), cobblers.load("m.cobblers")
    explanation, predictions = cobblers.explain(model, "new.csv"), model.predict("new.csv")
    answers = predictions.drop("prediction") if labels else predictions["prediction"]
    assert_allclose(explanation.values.sum(axis=1) + explanation.base_values, answers, atol=1e-6)
    assert explanation.feature_names == ["weight", "kind", "day", "remark"]
    for same in study.model, bare:
        again = cobblers.explain(same, pd.read_csv("new.csv"), output="prediction")
        assert_allclose(again.values, explanation.values, atol=1e-6)
    record = next(input_schemas(bare)).reader.background
    assert "remark" in record
    assert "parcel" not in record

    assert main(["predict", "m.cobblers", "new.csv", "--explain", "3", "--id", "weight"]) == 0
    rows = list(csv.DictReader(io.StringIO(capsys.readouterr().out)))
    assert [row["weight"] for row in rows] == table["weight"][:12]
    for number, (row, by_class) in enumerate(zip(rows, explanation.values, strict=True)):
        values = by_class
        if labels:
            about = "bad" if "bad" in labels else row["prediction"]
            values = by_class[:, explanation.output_names.index(about)]
        for place, column in enumerate(np.argsort(-abs(values))[:3], 1):
            name = explanation.feature_names[column]
            assert row[f"reason_{place}"] == name
            assert row[f"reason_{place}_value"] == table[name][number].replace("=", "'=")
            assert float(row[f"reason_{place}_contribution"]) == pytest.approx(
                values[column], abs=1e-6
            )


def test_a_model_from_python_needs_a_background_file(capsys):
    X = np.random.default_rng(0).normal(size=(30, 2)) * [1, 0]
    model = cobblers.LinearRegressor().fit(X, X[:, 0])
    cobblers.save(model, "m.cobblers")
    pl.DataFrame(X).write_csv("t.csv")
    command = ["predict", "m.cobblers", "t.csv", "--explain", "5", "-o", "out.parquet"]
    assert main(command) == 1
    assert "background" in capsys.readouterr().err
    assert main([*command, "--background", "t.csv"]) == 0
    written, predictions = pl.read_parquet("out.parquet"), model.predict(X)
    assert written.width == 7
    assert_allclose(written["reason_1_contribution"], predictions - predictions.mean())
    assert written["reason_2"].null_count() == written["reason_2_value"].null_count() == 30
    values = cobblers.explain(model, "t.csv", background="t.csv").values
    assert_allclose(values[:, 0], written["reason_1_contribution"])
