import os
import re
import subprocess
import sys

import pytest

import cobblers
from cobblers.cli.app import main


def write_table(path, header="x,colour,label", classes=("low", "high")):
    """Forty rows, sorted by class, which `x` separates."""
    colours = ["red", "blue", "?"]
    rows = [f"{row + row // 20 * 100},{colours[row % 3]},{classes[row // 20]}" for row in range(40)]
    path.write_text("\n".join([header, *rows]), encoding="utf-8")
    return str(path)


def accuracy_in(output):
    return float(re.search(r"Accuracy: (\S+)", output)[1])


def test_version(capsys):
    assert main(["--version"]) == 0
    assert capsys.readouterr().out == f"cobblers {cobblers.__version__}\n"


@pytest.mark.parametrize("arguments", [[], ["--help"], ["fit", "--help"]])
def test_help_imports_nothing_heavy(arguments):
    command = [sys.executable, "-X", "importtime", "-m", "cobblers", *arguments]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Usage" in done.stdout
    assert not re.search(r"\b(numba|sklearn|polars|numpy)\b", done.stderr)


def test_demo(capsys):
    assert main(["demo"]) == 0
    assert accuracy_in(capsys.readouterr().out) > 0.94


def test_fit_says_what_it_read_and_how_it_scored(tmp_path, capsys):
    assert main(["fit", write_table(tmp_path / "t.csv"), "--method", "adaboost"]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[:5] == [
        "Read t.csv (separated by commas, header)",
        "Rows: 40",
        "Label: 'label', with 2 classes",
        "Features: 1 numeric, 1 categorical ('colour')",
        "Missing values: 13",
    ]
    assert "Accuracy: 1.0000" in lines
    assert "low 1.0000 1.0000 1.0000 20" in lines
    assert lines[-3:] == ["high low", "high 20 0", "low 0 20"]


@pytest.mark.parametrize(
    ("name", "options", "floor"),
    [
        ("magic04.data", [], 0.81),
        ("heart.dat", [], 0.75),
        ("titanic.csv", ["--target", "survived"], 0.74),
        ("horse-colic.data", ["--target", "24"], 0.8),
    ],
)
def test_fit_on_real_files(data_dir, capsys, name, options, floor):
    assert main(["fit", str(data_dir / "raw" / name), "--rounds", "30", *options]) == 0
    assert accuracy_in(capsys.readouterr().out) > floor


def test_a_seed_gives_the_same_output_for_any_jobs(data_dir, capsys):
    def output(*options):
        assert main(["fit", str(data_dir / "raw" / "heart.dat"), "--rounds", "10", *options]) == 0
        return capsys.readouterr().out

    assert output("--jobs", "1") == output("--jobs", "2") != output("--seed", "1")


def test_users_text_stays_text(tmp_path, capsys):
    classes = ("[bold]a[/]:smile:", "\x1b[2Jb\u202e")
    path = write_table(tmp_path / "[red]t.csv", "^x.*$,*,[link=x]y", classes)
    assert main(["fit", path]) == 0
    output = capsys.readouterr().out
    for text in "[red]t.csv", "[link=x]y", "[bold]a[/]:smile:", r"\x1b[2Jb\u202e":
        assert text in output
    assert "\x1b" not in output


def test_a_terminal_that_cannot_show_a_name(tmp_path):
    command = [sys.executable, "-m", "cobblers", "fit", write_table(tmp_path / "t.csv", "x,c,类")]
    environment = os.environ | {"PYTHONIOENCODING": "ascii"}
    done = subprocess.run(command, capture_output=True, text=True, check=True, env=environment)
    assert r"\u7c7b" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.csv"], "No such file"),
        (["."], "Cannot read"),
        (["book.xlsx"], "as CSV"),
        (["t.csv", "--target", "[/nope]"], "no column '[/nope]'"),
        (["t.csv", "--target", "x"], "continuous"),
        (["t.csv", "--encoding", "klingon"], "no text encoding"),
        (["t.csv", "--no-header"], "Row 1 has 'x'"),
        (["t.csv", "--method", "magic"], "--method"),
        (["t.csv", "--rounds", "0"], "--rounds"),
        ([], "FILE"),
    ],
)
def test_errors_are_brief(tmp_path, monkeypatch, capsys, arguments, cause):
    write_table(tmp_path / "t.csv")
    monkeypatch.chdir(tmp_path)
    assert main(["fit", *arguments]) != 0
    output = capsys.readouterr()
    assert cause in output.err
    assert len(output.err.splitlines()) <= 2
    assert not output.out
