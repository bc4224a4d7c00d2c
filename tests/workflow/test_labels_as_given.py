"""Classes and levels that other readers take for missing values, and a frame's index."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import cobblers
from cobblers.workflow import pose_problem

FOREST = {"method": "forest", "settings": {"n_estimators": 5}}


def saved(tmp_path, **columns):
    pd.DataFrame(columns).to_csv(tmp_path / "t.csv", index=False)
    return tmp_path / "t.csv"


@pytest.mark.parametrize("labels", [["N/A", "ok"], ["alt", "null"], ["007", "7"]])
def test_two_spellings_are_two_classes_if_there_are_no_others(tmp_path, labels):
    path = saved(tmp_path, x=np.sin(np.arange(20)), y=labels * 10)
    assert pose_problem(path).classes.tolist() == labels


def test_a_word_for_no_label_is_named_and_can_be_kept(tmp_path):
    path = saved(tmp_path, x=np.sin(np.arange(21)), y=["Asia", "Europe", "NA"] * 7)
    assert "If 'NA' is a class, pass --keep 'y'" in pose_problem(path).notes[0]
    assert pose_problem(path, keep="y").classes.tolist() == ["Asia", "Europe", "NA"]


@pytest.mark.parametrize("levels", [["None", "Stone", "Brick"], ["NA", "EU", "APAC"]])
def test_a_level_that_pandas_loads_as_missing_gets_the_files_answer(tmp_path, levels):
    path = saved(tmp_path, x=levels * 20, y=[10.5, 0.5, 1.5] * 20 + np.sin(np.arange(60)))
    model, frame = cobblers.fit_table(path, **FOREST).model, pd.read_csv(path)[["x"]]
    expected = model.predict(path)["prediction"]
    assert expected[0] > 9
    assert_allclose(model.predict(frame)["prediction"], expected)
    assert_allclose(model.estimator.predict(frame), expected)
    assert_allclose(model.estimator.predict(frame[:1]), expected[:1])


@pytest.mark.parametrize("form", ["frame", "Parquet"])
def test_a_named_index_is_a_column_but_not_the_label(tmp_path, form):
    frame = pd.DataFrame({"region": ["n", "s"] * 20, "x": np.sin(np.arange(40)), "y": [0, 1] * 20})
    frame = frame.set_index("region")
    frame.to_parquet(tmp_path / "t")
    model = cobblers.fit_table(frame if form == "frame" else tmp_path / "t", **FOREST).model
    assert (model.target, model.features) == ("y", ["x", "region"])
    assert model.predict(frame, id_column="region").row(1)[:2] == ("s", 1)


def test_a_model_of_arrays_passes_over_the_index(tmp_path):
    frame = pd.DataFrame({"a": [0.0, 1], "b": [1.0, 0]}, pd.Index(["p", "q"], name="key"))
    cobblers.save(cobblers.DecisionTreeRegressor().fit(frame.to_numpy(), [3, 4]), tmp_path / "m")
    model = cobblers.TableModel.load(tmp_path / "m")
    assert model.predict(frame).rows() == [(3,), (4,)]
    assert model.predict(frame, id_column="key").rows() == [("p", 3), ("q", 4)]


def test_a_frames_numbered_columns_can_be_named_by_number():
    assert pose_problem(pd.DataFrame(np.sin(np.arange(60)).reshape(20, 3)), 0).target == "0"
