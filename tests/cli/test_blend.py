"""`cobblers blend`: what it prints, and where it writes."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import typer

from cobblers.base.errors import InputError
from cobblers.cli.blend import blend

FILES = ["low_oof.csv", "low_test.csv", "[b]high_oof.csv", "[b]high_test.csv"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """The members' errors cancel, so their mean is exact."""
    monkeypatch.chdir(tmp_path)
    y, error = np.random.default_rng(0).integers(-400, 400, size=(2, 60)) / 4
    ids = [f"r{k}" for k in range(60)]
    pl.DataFrame({"id": ids, "price": y}).write_csv("train.csv")
    for name, sign in ("low", -1), ("[b]high", 1):
        pl.DataFrame({"id": ids, "price": y + sign * error}).write_csv(f"{name}_oof.csv")
        Path(f"{name}_test.csv").write_text(f"id,price\n007,{3 + sign}\n=A1,{5 - sign}\n")


def run(*arguments):
    app = typer.Typer()
    app.command()(blend)
    app([*arguments, "--truth", "train.csv"], standalone_mode=False)


def test_it_prints_the_methods_and_writes_a_submission(capsys):
    run(*FILES, "train.csv")
    output = capsys.readouterr().out
    assert "Read 2 members with 60 rows each, joined by 'id'" in output
    assert "Chosen: mean" in output
    assert "0.50000  [b]high_oof.csv + [b]high_test.csv" in output
    assert Path("blend.csv").read_text() == "id,price\n007,3.0\n'=A1,5.0\n"
    assert pl.read_csv("blend-weights.csv")["member", "weight"].rows() == [
        ("low", 0.5),
        ("b_high", 0.5),
    ]


def test_json_for_out_of_fold_files_alone(capsys):
    run("--oof", FILES[0], "--oof", FILES[2], "--json", "--metric", "mae")
    summary = json.loads(capsys.readouterr().out)
    assert summary["leaderboard"][0] == {"name": "mean", "score": 0, "stderr": 0}
    assert (summary["task"], summary["rows"], summary["chosen"]) == ("regression", 60, "mean")
    assert summary["weights"] == {"low": 0.5, "b_high": 0.5}
    assert not list(Path().glob("blend*"))


def test_an_earlier_output_is_replaced_only_where_named():
    Path("blend.csv").write_text("earlier")
    run(*FILES)
    assert Path("blend.csv").read_text() == "earlier"
    run(*FILES, "-o", "blend.csv")
    assert Path("blend.csv").read_text() == Path("blend-2.csv").read_text()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([*FILES, "-o", FILES[1]], "is an input"),
        ([*FILES, "--weights", "train.csv"], "is an input"),
        ([*FILES, "-o", "x.csv", "--weights", "x.csv"], "Two outputs"),
        ([*FILES[::2], "-o", "x.csv"], "no test predictions"),
        ([*FILES, "model.csv"], "'model.csv' does not say whether"),
        ([], "no out-of-fold predictions"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(InputError, match=message):
        run(*arguments)


@pytest.mark.parametrize("patterns", [["*.csv"], ["--oof", "*_oof.csv", "--test", "*_test.csv"]])
def test_it_expands_patterns_where_the_shell_does_not(capsys, patterns):
    run(*patterns)
    assert "Read 2 members" in capsys.readouterr().out
    assert pl.read_csv("blend.csv")["price"].to_list() == [3, 5]
