"""`cobblers fit` and `predict` with --scheduler."""

import json
import socket

import numpy as np
import pandas as pd
import pytest

import cobblers
from cobblers.cli.app import main
from reference.partitions import few_valued


@pytest.fixture
def run(client, cluster, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "parts").mkdir()

    def run(*arguments, scheduler=cluster.scheduler_address):
        status = main([*arguments, *(["--scheduler", scheduler] if scheduler else [])])
        return status, *capsys.readouterr()

    return run


def write_parts(table, ends, suffix):
    for number, (start, stop) in enumerate(zip([0, *ends], [*ends, len(table)], strict=True)):
        part, path = table[start:stop], f"parts/part-{5 * number}.{suffix}"
        part.to_csv(path, index=False) if suffix == "csv" else part.to_parquet(path, index=False)


def test_a_folder_gives_a_model_that_predicts_in_order_here_and_there(run, monkeypatch, tmp_path):
    monkeypatch.setattr("cobblers.workflow.cluster.partitioned_table.SAMPLE_ROWS", 400)
    X, y = few_valued(1500, 2)
    table = X.assign(id=[f"row {n}" for n in range(len(y))], late=y == 1)
    write_parts(table, [100, 100, 1200], "csv")
    table.to_csv("whole.csv", index=False)
    (tmp_path / "parts" / "_SUCCESS").touch()

    status, out, err = run("fit", "parts", "--set", "n_estimators=8", "--json")
    assert status == 0, err
    summary = json.loads(out)
    assert (summary["rows"], summary["model"]) == (1500, "parts.cobblers")
    assert summary["features"] == list(X)
    assert summary["chosen"].endswith(("boosting", "forest", "extra-trees"))
    assert "are from 400 rows" in (tmp_path / "parts.html").read_text()
    assert cobblers.load("parts.cobblers").classes_.tolist() == ["False", "True"]

    here = run("predict", "parts.cobblers", "whole.csv", "--id", "id", scheduler=None)
    there = run("predict", "parts.cobblers", "parts/*.csv", "--id", "id")
    assert there[:2] == here[:2]
    assert there[1].splitlines()[-1].startswith("row 1499,")

    here = run("predict", "parts.cobblers", "whole.csv", "--explain", "2", scheduler=None)
    assert "reason_2_value" in here[1]
    assert run("predict", "parts.cobblers", "parts/*.csv", "--explain", "2")[:2] == here[:2]


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_a_sample_poses_the_same_problem_and_misses_no_overlap(run, monkeypatch, task):
    monkeypatch.setattr("cobblers.workflow.cluster.partitioned_table.SAMPLE_ROWS", 500)
    random = np.random.default_rng(0)
    y = random.integers(12, size=1600)
    centres = np.c_[:12, :12] / 2 if task == "regression" else random.normal(0, 4, (12, 2))
    table = pd.DataFrame(centres[y] + random.normal(size=(1600, 2)), columns=["a", "b"])
    table = table.assign(n=table.index, y=y)
    write_parts(table[:1500], [700], "parquet")
    table[:1500].to_parquet("whole.parquet")
    table[1440:].to_parquet("test.parquet")
    options = ("--method", "forest", "--set", "n_estimators=5", "--test", "test.parquet", "--json")
    for _, out, err in (
        run("fit", "parts", *options),
        run("fit", "whole.parquet", *options, scheduler=None),
    ):
        assert out, err
        summary = json.loads(out)
        assert (summary["task"], summary["dropped"]) == (task, {"n": "identifier"})
        assert summary["test"]["overlap"] == 60


@pytest.mark.parametrize(("n_classes", "method"), [(0, "l2boost"), (3, "forest")])
def test_the_model_is_that_of_all_rows_with_a_label_and_a_weight(run, n_classes, method):
    X, y = few_valued(300, n_classes)
    table = X.assign(w=X["count"] % 3, y=y.where(y.index % 50 > 0))
    write_parts(table, [30, 200], "parquet")
    options = ("--method", method, "--weight", "w", "--set", "n_estimators=3")
    status, _, err = run("fit", "parts", *options, "--set", "max_features=None")
    assert status == 0, err
    spread, known = cobblers.load("parts.cobblers"), table[table["y"].notna() & (table["w"] > 0)]
    local = type(spread)(**spread.get_params(deep=False)).fit(
        known[list(X)], known["y"], known["w"]
    )
    np.testing.assert_allclose(spread.predict(known[list(X)]), local.predict(known[list(X)]))


@pytest.mark.parametrize(
    ("second", "options", "message"),
    [
        ("x,y\nred,a\nblue,b\n", ("--header",), "'x' reads as number and as category in '1.csv'"),
        ("z,y\n1,a\n2,b\n", (), "Only one of '1.csv' and '2.csv' has 'x', 'z'"),
        ("x;y\n1,5;a\n2,25;b\n", (), "'x' reads as point and as comma"),
        ("x,y\n1,a\n2,b\ninf,a\n", (), "2.csv': Row 4 has 'inf'"),
        ("x,y\n", ("--method", "linear"), "--scheduler cannot fit linear"),
        ("x,y\n", ("--method", "stacking"), "not --method stacking"),
        ("x,y\n", ("-o", "parts/1.csv"), "is an input"),
    ],
)
def test_what_would_go_wrong_is_refused(run, tmp_path, second, options, message):
    pd.DataFrame({"x": np.arange(20) % 7 + 0.5, "y": list("ab") * 10}).to_csv(
        "parts/1.csv", index=False
    )
    (tmp_path / "parts" / "2.csv").write_text(second)
    status, _, err = run("fit", "parts", *options)
    assert status == 1
    assert message in err


def test_no_files_and_no_scheduler(run, tmp_path, monkeypatch):
    assert "Found no Parquet, CSV" in run("fit", "parts/*.csv")[2]
    (tmp_path / "parts" / "1.csv").write_text("x,y\n1,a\n")
    monkeypatch.setattr("cobblers.distributed.connect.__defaults__", (0.3,))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        status, _, err = run("fit", "parts", scheduler=f"127.0.0.1:{closed.getsockname()[1]}")
    assert (status, len(err.splitlines())) == (1, 1)
    assert "No Dask scheduler answered" in err


def test_the_names_of_folders_are_columns(run):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"year": [2023, 2024] * 60, "x": random.normal(size=120)})
    table["label"] = np.where((table["year"] == 2024) & (table["x"] > -1), "a b", "NA")
    table.to_parquet("parts", partition_cols=["year", "label"])
    status, out, err = run(
        "fit", "parts", "--method", "forest", "--set", "n_estimators=9", "--json"
    )
    assert status == 0, err
    assert (json.loads(out)["target"], json.loads(out)["features"]) == ("label", ["year", "x"])
    assert cobblers.TableModel.load("parts.cobblers").evaluate(table).scores["accuracy"] > 0.95
    lines = run("predict", "parts.cobblers", "parts", "--id", "label")[1].splitlines()[1:]
    assert np.mean([line.split(",")[0] == line.split(",")[1] for line in lines]) > 0.95


def test_a_model_that_is_clipped_for_its_metric_stays_clipped(run):
    X, y = few_valued(300, 0)
    write_parts(X.assign(y=np.abs(y)), [150], "csv")
    options = ["--method", "l2boost", "--metric", "rmsle", "--set", "n_estimators=3"]
    status, _, err = run("fit", "parts", *options)
    assert status == 0, err
    model = cobblers.load("parts.cobblers")
    assert model.minimum == 0
    assert np.array_equal(model.predict(X), model.estimator_.predict(X).clip(0))
