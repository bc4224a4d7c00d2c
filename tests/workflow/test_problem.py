import datetime as dt

import numpy as np
import polars as pl
import pytest

from cobblers.base.errors import InputError
from cobblers.workflow.problem.labels import MAX_CLASSES
from cobblers.workflow.problem.problem import pose_problem

RANDOM = np.random.default_rng(0)


def table_of(labels, **more):
    return pl.DataFrame({"x": np.sqrt(np.arange(len(labels)) + 2), **more, "y": labels})


@pytest.mark.parametrize(
    ("target", "chosen"), [(None, "c"), ("Kind", "Kind"), ("kind", "Kind"), ("3", "c"), ("1", "1")]
)
def test_target_by_name_before_position(target, chosen):
    frame = pl.DataFrame({name: list("aabb") for name in ["Kind", "1", "c"]})
    problem = pose_problem(frame, target)
    assert problem.target == chosen
    assert problem.features.columns == frame.drop(chosen).columns


def test_the_default_target():
    frame = pl.DataFrame({name: [1, 1, 2, 2] for name in ["a", "b", "c"]})
    assert pose_problem(frame.rename({"a": "Label"})).target == "Label"
    assert pose_problem(frame, weight="c").target == "b"


@pytest.mark.parametrize("target", ["z", "0", "3"])
def test_an_unknown_target_lists_the_columns(target):
    with pytest.raises(InputError, match="'x', 'y'"):
        pose_problem(table_of(list("aabb")), target)


@pytest.mark.parametrize(
    ("labels", "task", "classes"),
    [
        ([10.0, -1.0, 2.0] * 2, None, [-1, 2, 10]),
        ([10.0, -1.0, 2.0] * 2, "regression", None),
        ([0.5, 1.0] * 2, None, ["0.5", "1"]),
        ([0.5, 1.0, 1.5] * 2, None, None),
        ([3, 1, 4, 15, 9, 2], None, None),
        (list(range(30)) * 2, None, None),
        (list(range(30)) * 2, "classification", list(range(30))),
    ],
)
def test_classification_or_regression(labels, task, classes):
    problem = pose_problem(table_of(labels), task=task)
    assert (None if problem.classes is None else problem.classes.tolist()) == classes


def test_a_doubtful_task_is_said():
    assert "--task classification" in pose_problem(table_of(list(range(30)) * 2)).notes[0]
    assert "--task regression" in pose_problem(table_of([1, 2, 3] * 2)).notes[0]


def test_rows_without_a_label_or_weight_are_left_out_and_counted():
    frame = table_of(["a", None, "a", "b", "b", "c"], w=[1, None, 2, 3, 4, 0])
    problem = pose_problem(frame, weight="w")
    assert problem.y.tolist() == list("aabb")
    assert problem.weights.tolist() == [1, 2, 3, 4]
    assert problem.features.columns == ["x"]
    assert "1 of 6" in problem.notes[0]
    assert "weight of 0" in problem.notes[1]


def test_row_numbers_cannot_give_a_sorted_label_away(tmp_path):
    frame = table_of(["a"] * 20 + ["b"] * 20, n=range(40))
    assert pose_problem(frame).dropped == {"n": "identifier"}
    assert pose_problem(frame, keep="n").dropped == {}
    assert pose_problem(frame.drop("x")).features.columns == ["n"]
    path = tmp_path / "table.csv"
    path.write_text(",x,label\n0,5,a\n1,3,a\n2,4,b\n3,5,b\n")
    assert pose_problem(path).features.columns == ["x"]


@pytest.mark.parametrize("kind", ["regression", "classes", "rare class"])
def test_a_column_that_gives_the_label_away(kind):
    n_rows = 20_000 if kind == "rare class" else 400
    signal = RANDOM.normal(size=n_rows)
    y = {"regression": signal, "classes": signal > 0, "rare class": signal > 3.3}[kind] * 1.0
    copy = y * 3 + 1 if kind == "regression" else np.where(y, "paid", "open")
    frame = pl.DataFrame({"useful": signal + RANDOM.normal(size=n_rows), "copy": copy, "y": y})
    problem = pose_problem(frame)
    assert problem.leaks == ["copy"]
    assert "--ignore" in problem.notes[0]


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ([f"c{i}" for i in range(MAX_CLASSES + 1)] * 2, f"limit is {MAX_CLASSES}"),
        (list("aaaa"), "same in every row"),
        (list("aaab"), "two classes"),
        (pl.Series([None] * 4, dtype=pl.Float64), "Only 0 rows"),
        ([dt.datetime(2020, 1, day) for day in range(1, 5)], "dates"),
    ],
)
def test_unusable_labels_are_refused(labels, cause):
    with pytest.raises(InputError, match=cause):
        pose_problem(table_of(labels))


@pytest.mark.parametrize(
    ("values", "roles", "cause"),
    [
        ([1, -1, 1, 1], {"weight": "c"}, "not negative"),
        (list("wxyz"), {"weight": "c"}, "not negative"),
        ([1, None, 1, 1], {"group": "c"}, "needs a value"),
        (list("wxyz"), {"time": "c"}, "a date or a number"),
        ([1, 2, 3, 4], {"target": "c", "ignore": ["c"]}, "both label and ignored"),
        ([1, 1, 1, 1], {"ignore": ["x"]}, "no column to learn from"),
        ([1, 2, 3, 4], {"task": "regression"}, "needs numbers"),
    ],
)
def test_unusable_roles_are_refused(values, roles, cause):
    with pytest.raises(InputError, match=cause):
        pose_problem(table_of(list("aabb"), c=values), **roles)


def test_commas_separate_columns_unless_one_has_that_name():
    frame = table_of(list("aabb"), **{name: [1, 2, 2, 3] for name in ["a", "b", "a,b", "c", "d"]})
    assert list(pose_problem(frame, ignore=["a,b", "5, d"]).dropped) == ["a,b", "c", "d"]
    features = pose_problem(frame, categorical="c,d").features
    assert [column.name for column in features if column.dtype == pl.String] == ["c", "d"]


def test_ignoring_a_column_that_has_another_role():
    frame = table_of(list("aabb"), w=[1, 2, 3, 4])
    assert pose_problem(frame, weight="w", ignore="w").weights.tolist() == [1, 2, 3, 4]
    with pytest.raises(InputError, match="both ignored and kept"):
        pose_problem(frame, ignore="w", keep="w")


@pytest.mark.parametrize("kind", ["dates", "numbers"])
def test_a_column_in_step_with_a_sorted_label_is_reported(kind):
    steps = np.cumsum(RANDOM.integers(1, 9000, 60))
    order = steps.astype("datetime64[D]") if kind == "dates" else steps
    y = np.repeat(list("fcaebd"), 10)
    frame = pl.DataFrame({"order": order, "x": RANDOM.normal(size=60), "y": y})
    problem = pose_problem(frame)
    assert problem.leaks == ["order"]
    assert any("--time" in note for note in problem.notes) == (kind == "dates")
    assert pose_problem(frame.with_columns(y=RANDOM.permutation(y))).leaks == []


def test_two_spellings_of_a_class_are_reported(tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n1.5,01\n2,1\n3,2\n4,2\n")
    problem = pose_problem(tmp_path / "t.csv")
    assert problem.y.tolist() == ["01", "01", "2", "2"]
    assert "'01' and '1' are one class" in problem.notes[0]
