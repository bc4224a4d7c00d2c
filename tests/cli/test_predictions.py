"""`cobblers fit --oof` and `--predict`."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from cobblers.cli.app import main

QUICK = "--set n_estimators=3 --target y --json"
DRAW = np.random.default_rng(0)
X = DRAW.normal(size=90)
VALUES = X + DRAW.normal(size=90) / 2
LABELS = {
    "values": VALUES,
    "two": 1 * (VALUES > 0),
    "three": np.array(["low", "net", "+1"])[np.digitize(VALUES, [-0.4, 0.4])],
}
TABLE = pl.DataFrame(
    {"id": [f"{n:03}" for n in DRAW.permutation(90)], "x": X, "colour": ["red", "blue"] * 45}
)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    TABLE.with_columns(y=LABELS["two"]).write_csv("train.csv")
    Path("new.csv").write_text("x,id,colour\n2,007,red\n-2,8,pink\n")

    def run(arguments, status=0):
        found, (out, err) = main(arguments.split()), capsys.readouterr()
        assert found == status, err
        return err if status else json.loads(out) if "--json" in arguments else out

    return run


@pytest.mark.parametrize(("labels", "option"), [("values", ""), ("two", "--id id"), ("three", "")])
def test_blend_reads_every_candidate(run, labels, option):
    TABLE.with_columns(y=LABELS[labels]).write_csv("train.csv")
    fitted = run(f"fit train.csv {QUICK} --oof oof.csv {option}")
    assert (fitted["oof"], fitted["submission"]) == ("oof.csv", None)
    scores = {row["name"].replace("-", "_"): row["score"] for row in fitted["leaderboard"]}
    del scores["combination"]
    for truth in "", "--truth train.csv":
        blended = run(f"blend oof.csv --target y --json {truth}")
        assert (blended["task"], blended["rows"]) == (fitted["task"], 90)
        members = {row["name"]: row["score"] for row in blended["members"]}
        assert members.keys() == scores.keys()
        assert members["linear"] == pytest.approx(scores["linear"], abs=0.05)


def test_rows_keep_their_ids_where_some_are_left_out(run):
    y = pl.Series(VALUES).scatter([0, 50], None)
    table = TABLE.with_columns(y=y, day=np.arange(90)[::-1])
    table.write_csv("train.csv")
    tested = table[:45].drop_nulls()
    options = "fit train.csv --method linear --target y --time day --oof oof.csv"
    run(f"{options} --id id")
    written = pl.read_csv("oof.csv", schema_overrides={"id": pl.String})
    assert written.columns == ["id", "y", "linear"]
    assert written[:, :2].equals(tested["id", "y"][: written.height])
    assert written.height >= 43
    run(options)
    assert pl.read_csv("oof.csv")["row"][:2].to_list() == [3, 4]


def test_the_submission_is_what_predict_writes(run):
    fitted = run(f"fit train.csv {QUICK} --predict new.csv --id id")
    assert fitted["submission"] == "submission.csv"
    assert any("rows to predict" in note and "'pink'" in note for note in fitted["notes"])
    text = Path("submission.csv").read_text()
    assert text == run("predict train.cobblers new.csv --id id")
    assert [line.split(",")[:2] for line in text.splitlines()[1:]] == [["007", "1"], ["8", "0"]]


def test_only_the_new_rows_need_ids_and_an_earlier_submission_stays(run):
    TABLE.drop("id").with_columns(y=VALUES).write_csv("train.csv")
    Path("submission.csv").write_text("earlier")
    output = run("fit train.csv --method tree --predict new.csv --id id --oof o.parquet")
    assert output.endswith("Wrote train.cobblers, train.html, o.parquet and submission-2.csv\n")
    assert Path("submission.csv").read_text() == "earlier"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--predict absent.csv", "absent.csv"),
        ("--predict new.csv --id key", "'key'"),
        ("--predict narrow.csv", "lacks the column 'colour'"),
        ("--predict broken.csv", "'high'"),
        ("--predict new.csv --submission new.csv", "is an input"),
        ("--predict new.csv --submission s.json", "Cannot write .json"),
        ("--predict new.csv --submission a.csv --oof a.csv", "Two outputs"),
        ("--predict new.csv -o new.csv", "is an input"),
        ("--oof train.csv", "is an input"),
        ("--oof train.html", "Two outputs"),
        ("--oof absent/oof.csv", "folder does not exist"),
        ("--oof oof.csv --id key", "'key'"),
        ("--oof oof.csv --id colour", "Row 4 has no id of its own"),
        ("--oof oof.csv --id y", "is the label"),
        ("--submission s.csv", "needs --predict"),
        ("--id id", "needs --predict or --oof"),
    ],
)
def test_faults_are_refused_before_any_fitting(run, monkeypatch, options, cause):
    Path("narrow.csv").write_text("x,id\n1,1\n")
    Path("broken.csv").write_text("x,colour\n" + "1,red\n" * 3000 + "high,red\n")
    before = set(Path().iterdir())
    monkeypatch.setattr("cobblers.workflow.study.fitting.fit_table", pytest.fail)
    assert cause in run(f"fit train.csv {options}", 1)
    assert set(Path().iterdir()) == before
