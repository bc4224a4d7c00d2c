import polars as pl
import pytest

from cobblers.workflow.errors import InputError
from cobblers.workflow.problem import MAX_CLASSES, pose_problem
from cobblers.workflow.table import Table, read_table


def table_of(labels):
    return Table(pl.DataFrame({"x": range(len(labels)), "label": labels}), "test")


@pytest.mark.parametrize(
    ("target", "chosen"), [(None, "c"), ("Kind", "Kind"), ("kind", "Kind"), ("3", "c"), ("1", "1")]
)
def test_target_by_name_before_position(target, chosen):
    frame = pl.DataFrame({name: list("aabb") for name in ["Kind", "1", "c"]})
    problem = pose_problem(Table(frame, "test"), target)
    assert problem.target == chosen
    assert problem.features.columns == frame.drop(chosen).columns


@pytest.mark.parametrize("target", ["y", "0", "3"])
def test_an_unknown_target_lists_the_columns(target):
    with pytest.raises(InputError, match="'x', 'label'"):
        pose_problem(table_of(list("aabb")), target)


def test_numeric_classes_sort_as_numbers():
    problem = pose_problem(table_of([10.0, -1.0, 2.0, 10.0, 2.0]))
    assert problem.classes == ["-1", "2", "10"]
    assert problem.labels.tolist() == [2, 0, 1, 2, 1]


def test_rows_without_a_label_are_left_out_and_counted():
    problem = pose_problem(table_of(["a", None, "a", "b", "b"]))
    assert problem.features["x"].to_list() == [0, 2, 3, 4]
    assert "1 of 5" in problem.notes[0]


def test_saved_row_numbers_cannot_give_a_sorted_label_away(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text(",x,label\n0,5,a\n1,3,a\n2,4,b\n3,5,b\n")
    assert pose_problem(read_table(path)).features.columns == ["x"]


@pytest.mark.parametrize(
    ("labels", "cause"),
    [
        ([0.5, 0.5, 1.25, 1.25], "continuous"),
        (list(range(30)) * 2, "continuous"),
        ([f"c{i}" for i in range(MAX_CLASSES + 1)] * 2, f"limit is {MAX_CLASSES}"),
        (list("aaaa"), "two classes"),
        (list("aaab"), "two classes"),
        (pl.Series([None] * 4, dtype=pl.Float64), "two classes"),
    ],
)
def test_unusable_labels_are_refused(labels, cause):
    with pytest.raises(InputError, match=cause):
        pose_problem(table_of(labels))
