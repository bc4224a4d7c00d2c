import csv
import gzip
import io
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import polars as pl
import pytest

import cobblers
from cobblers.cli.app import main

QUICK = ["--method", "adaboost"]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_table(name="t.csv", header="x,colour,label", classes=("low", "high")):
    """Forty rows, sorted by class, which `x` separates."""
    colours = ["red", "blue", "?"]
    rows = [f"{n + n // 20 * 100}.5,{colours[n % 3]},{classes[n // 20]}" for n in range(40)]
    Path(name).write_text("\n".join([header, *rows]), encoding="utf-8")
    return name


@pytest.fixture
def run(capsys):
    def run(*arguments):
        status = main(list(map(str, arguments)))
        output = capsys.readouterr()
        assert status == 0, output.err
        return output

    return run


@pytest.fixture
def model(run):
    run("fit", write_table(), *QUICK)
    return "t.cobblers"


def lines_of(output):
    return [" ".join(line.split()) for line in output.out.splitlines()]


def test_version(run):
    assert run("--version").out == f"cobblers {cobblers.__version__}\n"


@pytest.mark.parametrize("arguments", [[], ["--help"], ["fit", "--help"], ["blend", "--help"]])
def test_help_imports_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "cobblers", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Usage" in done.stdout
    assert not re.search(r"\b(numba|sklearn|polars|numpy)\b", done.stderr)


def test_demo_writes_nothing(run):
    output = run("demo").out
    assert float(re.search(r"with log loss (\S+)", output)[1]) < 0.15
    assert float(re.search(r"rows together\n.*accuracy (\S+)", output)[1]) > 0.95
    assert not list(Path().iterdir())


def test_fit_says_what_it_read_and_how_it_scored(run):
    lines = lines_of(run("fit", write_table(), *QUICK))
    assert lines[1:6] == [
        "Rows: 40",
        "Target: 'label' (classification, 2 classes: 'high', 'low')",
        "Numbers (1): 'x'",
        "Categories (1): 'colour'",
        "Missing values: 13",
    ]
    assert "'x' alone can give the label away" in lines[6]
    assert any(re.fullmatch(r"adaboost -\S+ \S+ 1.0000 1.0000 1", line) for line in lines)
    assert "low 1.0000 1.0000 1.0000 20 0 20" in lines
    assert lines[-1] == "Wrote t.cobblers and t.html"


def test_json_is_all_that_is_printed(run):
    result = json.loads(run("fit", write_table(), "--json", "--metric", "auc").out)
    assert (result["task"], result["rows"], result["metric"]) == ("classification", 40, "roc_auc")
    assert result["leaderboard"][0] == {"name": result["chosen"], "score": 1, "stderr": 0}
    assert json.loads(run("show", result["model"], "--json").out)["chosen"] == result["chosen"]


HORSE = ["--target", 24, *(part for n in (23, 25, 26, 27, 28) for part in ("--ignore", n))]


@pytest.mark.parametrize(
    ("name", "options", "new", "n_rows", "floor"),
    [
        ("heart.dat", [], None, 270, 0.8),
        ("magic04.data", ["--method", "forest", "--set", "n_estimators=10"], None, 19_020, 0.86),
        ("horseColicTraining2.txt", [], "horseColicTest2.txt", 67, 0.7),
        ("horse-colic.data", HORSE, "horse-colic.test", 68, 0.8),
        ("winequality-red.csv", [], None, 1599, 0.35),
        ("titanic.csv", ["--target", "survived"], None, 891, 0.8),
        ("penguins.csv", ["--target", "species"], None, 344, 0.97),
        ("adult-head1000.data", [], None, 1000, 0.81),
        ("credit-g.arff", [], None, 1000, 0.73),
        ("real-estate-valuation.xlsx", [], None, 414, 0.65),
    ],
)
def test_published_files(data_dir, run, name, options, new, n_rows, floor):
    result = json.loads(run("fit", data_dir / "raw" / name, "--json", *options).out)
    is_regression = result["task"] == "regression"
    scores = {row["name"]: row["score"] for row in result["leaderboard"]}
    scores = scores if is_regression else result["other_scores"]["accuracy"]
    assert floor < max(scores.values()) < floor + 0.1
    new = data_dir / "raw" / (new or name)
    assert len(run("predict", result["model"], new).out.splitlines()) == 1 + n_rows
    metric = [] if is_regression else ["--metric", "accuracy"]
    evaluation = json.loads(run("evaluate", result["model"], new, "--json", *metric).out)
    assert evaluation["score"] > floor - 0.1


def test_predict_keeps_order_and_ids_and_counts_unseen_categories(run, model):
    Path("new.csv").write_text("colour;key;x\npink;007;130,5\nred;8;2\npink;9;\n")
    output = run("predict", model, "new.csv", "--id", "key")
    header, *rows = csv.reader(io.StringIO(output.out))
    assert header == ["key", "prediction", "probability_high", "probability_low"]
    assert [row[:2] for row in rows[:2]] == [["007", "high"], ["8", "low"]]
    assert [float(row[2]) + float(row[3]) for row in rows] == pytest.approx([1] * 3)
    assert "'pink', in 2 rows" in output.err


def test_predict_writes_what_the_name_says(run, model):
    for name in "p.csv", "p.tsv", "p.csv.gz", "p.parquet":
        run("predict", model, "t.csv", "-o", name)
    expected = pl.read_csv("p.csv")
    assert expected.height == 40
    assert pl.read_csv("p.tsv", separator="\t").equals(expected)
    assert pl.read_parquet("p.parquet").equals(expected)
    assert gzip.decompress(Path("p.csv.gz").read_bytes()) == Path("p.csv").read_bytes()


def test_a_failed_prediction_leaves_the_earlier_output(model):
    Path("p.csv").write_text("earlier")
    Path("new.csv").write_text("x,colour\n" + "1,red\n" * 300_000 + "many,red\n")
    assert main(["predict", model, "new.csv", "-o", "p.csv"]) == 1
    assert Path("p.csv").read_text() == "earlier"
    assert not list(Path().glob(".*"))


def test_an_earlier_output_is_replaced_only_where_it_is_named(run, model):
    Path(model).write_text("earlier")
    assert lines_of(run("fit", "t.csv", *QUICK))[-1] == "Wrote t-2.cobblers and t-2.html"
    assert Path(model).read_text() == "earlier"
    assert lines_of(run("fit", "t.csv", *QUICK, "-o", model))[-1].endswith("and t.html")
    assert "AdaBoostClassifier" in run("show", model).out


def test_show_names_every_column_with_its_kind(run):
    frame = pl.DataFrame(np.random.default_rng(0).random((30, 12)))
    frame.insert_column(0, pl.Series("wait", [f"{n % 7}h 5m" for n in range(30)])).write_csv(
        "t.csv"
    )
    run("fit", "t.csv", "--method", "tree")
    output = run("show", "t.cobblers").out
    assert "Durations (1): 'wait'" in output
    assert all(f"'column_{n}'" in output for n in range(11))


def test_the_default_model_exports(run):
    random = np.random.default_rng(0)
    x, colour = random.normal(size=150), random.choice(["a", "b"], 150)
    frame = pl.DataFrame({"x": x, "colour": colour, "y": x + random.normal(size=150) > 0})
    frame.write_csv("t.csv")
    run("fit", "t.csv", "--method", "combination")
    assert run("export", "t.cobblers").out == "Wrote t.onnx\n"
    inputs = {"x": x, "colour": colour.astype(object)}
    _, shares = onnxruntime.InferenceSession("t.onnx").run(None, inputs)
    assert np.allclose(shares, cobblers.load("t.cobblers").predict_proba(frame.drop("y")))


def test_users_text_stays_text(run):
    classes = ("=1+[bold]a[/]:smile:", "\x1b[2Jb\u202e")
    output = run("fit", write_table("[red]t.csv", "^x.*$,*,[link=x]y", classes), *QUICK).out
    for text in "[red]t.csv", "[link=x]y", "[bold]a[/]:smile:", r"\x1b[2Jb\u202e":
        assert text in output
    output += run("show", "[red]t.cobblers").out
    output += run("evaluate", "[red]t.cobblers", "[red]t.csv").out
    assert "\x1b" not in output
    run("predict", "[red]t.cobblers", "[red]t.csv", "-o", "p.csv")
    assert Path("p.csv").read_text(encoding="utf-8").splitlines()[1].startswith("'=1+")


def test_negative_numbers_are_not_taken_for_formulas(run):
    run("fit", write_table(classes=("-1", "+")), *QUICK, "--categorical", "label")
    lines = run("predict", "t.cobblers", "t.csv").out.splitlines()
    assert {line.split(",")[0] for line in lines[1:]} == {"-1", "+"}


def test_a_terminal_that_cannot_show_a_name():
    command = [sys.executable, "-m", "cobblers", "fit", write_table(header="x,c,类"), *QUICK]
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run(command, capture_output=True, text=True, check=True, env=environment)
    assert r"\u7c7b" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("fit absent.csv", "No such file"),
        ("fit t.csv --target [/nope]", "no column '[/nope]'"),
        ("fit t.csv --encoding klingon", "klingon"),
        ("fit t.csv --method magic", "--method"),
        ("fit t.csv --set depth", "NAME=VALUE"),
        ("fit t.csv --set max_depth=-1", "max_depth"),
        ("fit t.csv -o t.csv", "is an input"),
        ("fit t.csv --report link.csv", "is an input"),
        ("fit t.csv -o m --report ./m", "both be written"),
        ("fit t.csv -o nowhere/m", "folder does not exist"),
        ("fit", "DATA"),
        ("predict t.cobblers narrow.csv", "'colour'"),
        ("predict t.cobblers t.csv -o t.cobblers", "is an input"),
        ("predict t.cobblers t.csv -o p.ods", ".xlsx"),
        ("predict t.cobblers t.csv -o p.json", ".csv"),
        ("fit t.csv --set random_state=1", "--seed"),
        ("demo --report nowhere/r.html", "folder does not exist"),
        ("predict t.csv t.csv", "not a cobblers model"),
        ("evaluate t.cobblers unlabelled.csv", "'label'"),
        ("show absent", "No such file"),
        ("export t.cobblers -o t.cobblers", "is an input"),
    ],
)
def test_errors_are_brief_and_lose_nothing(model, capsys, arguments, cause):
    Path("link.csv").symlink_to("t.csv")
    Path("narrow.csv").write_text("x,other\n1,2\n")
    Path("unlabelled.csv").write_text("x,colour\n1,red\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert main(arguments.split()) != 0
    error = capsys.readouterr().err
    assert cause in error
    assert len(error.splitlines()) <= 2
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("classes", [("01", "10"), ("False", "True")])
def test_classes_keep_their_spelling(run, classes):
    run("fit", write_table(classes=classes), *QUICK, "--test", "t.csv")
    rows = list(csv.reader(run("predict", "t.cobblers", "t.csv", "-o", "-").out.splitlines()))
    assert rows[0][1:] == [f"probability_{label}" for label in classes]
    assert (rows[1][0], rows[-1][0]) == classes
    assert (
        json.loads(run("evaluate", "t.cobblers", "t.csv", "--json").out)["scores"]["accuracy"] == 1
    )
