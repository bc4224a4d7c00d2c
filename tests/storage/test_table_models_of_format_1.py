"""Models from `cobblers fit` in format 1, with some rows and the answers that they gave."""

import json
from pathlib import Path

import pandas as pd
import pytest

import cobblers
from cobblers.workflow.table_model.model import load_table_predictor

FOLDER = Path(__file__).parent / "fixtures" / "tables" / "format-1"


@pytest.fixture(params=["points", "commas", "halves", "amounts"])
def stem(request):
    return FOLDER / request.param


@pytest.mark.parametrize("saved_again", [False, True])
def test_the_answers_are_the_same(stem, saved_again, tmp_path):
    model = cobblers.TableModel.load(stem.with_suffix(".cobblers"))
    if saved_again:
        model.save(tmp_path / "model")
        model = cobblers.TableModel.load(tmp_path / "model")
    rows, expected = stem.with_suffix(".csv"), json.loads(stem.with_suffix(".json").read_text())
    answers = model.predict(rows).to_dict(as_series=False)
    assert list(answers) == list(expected["answers"])
    for name, column in answers.items():
        assert column == pytest.approx(expected["answers"][name])
    assert model.evaluate(rows).summary()["score"] == pytest.approx(expected["score"])


def test_the_command_gives_those_answers_too(stem):
    path, rows = stem.with_suffix(".cobblers"), stem.with_suffix(".csv")
    expected = cobblers.TableModel.load(path).predict(rows)
    assert load_table_predictor(path, 1).predict(rows).equals(expected)


def test_the_bare_estimator_reads_the_file_too(stem):
    estimator = cobblers.load(stem.with_suffix(".cobblers"))
    rows = pd.read_csv(stem.with_suffix(".csv"), sep=None, engine="python", dtype=str)
    expected = json.loads(stem.with_suffix(".json").read_text())["answers"]["prediction"]
    assert estimator.predict(rows.drop(columns="y")).tolist() == pytest.approx(expected)
