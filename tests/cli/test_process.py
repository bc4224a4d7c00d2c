"""The command among pipes, signals, locked files and other systems' shells."""

import errno
import os
import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import cobblers
from cobblers.cli.app import main

FIT = ["fit", "t.csv", "--method", "tree"]
needs_unix = pytest.mark.skipif(os.name != "posix", reason="needs Unix's signals and pipes")


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows = [f"{n % 9}.5,{'ab'[n % 2]},{'pq'[n % 9 > 4]}" for n in range(40)]
    Path("t.csv").write_text("\n".join(["x,first,second", *rows]))


def names():
    return sorted(path.name for path in Path().iterdir())


def target_in(report):
    return Path(report).read_text(encoding="utf-8").split("<title>")[1].split()[0]


def test_a_report_is_replaced_with_its_model():
    for target in "first", "second":
        assert main([*FIT, "--target", target, "-o", "m.cobblers"]) == 0
        assert (names(), target_in("m.html")) == (["m.cobblers", "m.html", "t.csv"], target)


def test_a_page_that_is_no_report_is_kept():
    Path("m.html").write_text("<title>Mine</title>")
    for target in "first", "second":
        assert main([*FIT, "--target", target, "-o", "m.cobblers"]) == 0
        assert target_in("m.cobblers.html") == target
    assert Path("m.html").read_text() == "<title>Mine</title>"


def test_models_that_differ_only_in_their_endings_keep_a_report_each():
    for model, target in ("m.v1", "first"), ("m.v2", "x"), ("m.v2", "second"):
        assert main([*FIT, "--target", target, "-o", model]) == 0
    assert (target_in("m.html"), target_in("m.v2.html")) == ("first", "second")


def test_a_report_that_fails_leaves_the_new_model_without_the_old_report(monkeypatch):
    assert main([*FIT, "-o", "m.cobblers"]) == 0
    monkeypatch.setattr("cobblers.workflow.report_data.contents.render_report", None)
    assert main([*FIT, "--target", "first", "-o", "m.cobblers"]) == 1
    assert names() == ["m.cobblers", "t.csv"]
    assert cobblers.TableModel.load("m.cobblers").target == "first"


@needs_unix
def test_a_reader_that_has_left_costs_no_output():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "cobblers", *FIT]
    subprocess.run(command, stdout=writer, stderr=writer, check=False)
    os.close(writer)
    assert names() == ["t.cobblers", "t.csv", "t.html"]


@needs_unix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_during_a_write_leaves_the_earlier_file_and_no_draft(name):
    assert main(FIT) == 0
    Path("p.csv").write_text("earlier")
    script = f"""
import os, pathlib, signal
from cobblers.cli.app import run

def signalling(function):
    def call(*arguments, **options):
        signal.raise_signal(signal.{name})
        return function(*arguments, **options)
    return call

signal.signal(signal.{name}, signal.SIG_DFL)
os.fsync, pathlib.Path.unlink = signalling(os.fsync), signalling(pathlib.Path.unlink)
run()
"""
    command = [sys.executable, "-c", script, "predict", "t.cobblers", "t.csv", "-o", "p.csv"]
    assert subprocess.run(command, check=False).returncode == 128 + getattr(signal, name)
    assert names() == ["p.csv", "t.cobblers", "t.csv", "t.html"]
    assert Path("p.csv").read_text() == "earlier"


@pytest.mark.parametrize("refused", ["open", "replace"], ids=["from the start", "meanwhile"])
def test_an_output_that_is_open_in_excel_is_named(monkeypatch, capsys, refused):
    assert main(FIT) == 0
    Path("p.csv").write_text("earlier")
    original = getattr(Path, refused)

    def locked(path, *arguments, **options):
        if "p.csv" in [Path(name).name for name in (path, *arguments[:1])]:
            raise PermissionError(errno.EACCES, "Access is denied", str(path))
        return original(path, *arguments, **options)

    capsys.readouterr()
    with monkeypatch.context() as patch:
        patch.setattr(Path, refused, locked)
        assert main(["predict", "t.cobblers", "t.csv", "-o", "p.csv"]) == 1
    error = capsys.readouterr().err
    assert ("p.csv" in error, "another program" in error, ".part" in error) == (True, True, False)
    assert names() == ["p.csv", "t.cobblers", "t.csv", "t.html"]
    assert Path("p.csv").read_text() == "earlier"


def test_saving_into_a_missing_folder_names_the_file():
    model = cobblers.DecisionTreeClassifier().fit([[0], [1]], [0, 1])
    with pytest.raises(FileNotFoundError) as caught:
        cobblers.save(model, "nowhere/m.cobblers")
    assert Path(caught.value.filename) == Path("nowhere/m.cobblers")


def test_on_windows_a_pattern_reaches_the_command_whole(monkeypatch, capsys):
    Path("u.csv").write_text("x,y\n1,2\n")
    monkeypatch.setattr("typer.core.os", SimpleNamespace(**vars(os) | {"name": "nt"}))
    monkeypatch.setattr(sys, "argv", ["cobblers", "fit", "*.csv"])
    assert main() == 1
    assert "'*.csv' matches 2 files" in capsys.readouterr().err


def test_what_a_shell_has_not_expanded(monkeypatch, tmp_path):
    for variable in "HOME", "USERPROFILE":
        monkeypatch.setenv(variable, str(tmp_path))
    assert main(["fit", "~/t*.csv", "--method", "tree", "--test", "t.c?v"]) == 0
    assert main(["evaluate", "~/t.cobblers", "*.csv"]) == 0
    assert main(["predict", "t.cobblers", "*.csv", "-o", "[t].csv"]) == 0
    assert names() == ["[t].csv", "t.cobblers", "t.csv", "t.html"]


@pytest.mark.parametrize(
    "arguments",
    [
        "fit memory://bucket/t.csv",
        "fit memory://bucket/*.csv --scheduler=",
        "fit t.csv -o memory://bucket/m.cobblers",
        "predict m.cobblers simplecache::memory://bucket/parts --scheduler=",
        "show memory://bucket/m.cobblers",
        "blend memory://bucket/a_oof.csv",
    ],
)
def test_a_url_is_refused_as_one(capsys, arguments):
    assert main(arguments.split()) == 1
    assert "memory://... is a URL" in capsys.readouterr().err


def test_a_url_is_refused_in_python_too():
    with pytest.raises(ValueError, match="is a URL"):
        cobblers.fit_table("memory://bucket/t.csv")
    with pytest.raises(ValueError, match="is a URL"):
        cobblers.fit_table("t.csv", method="tree").save("memory://bucket/m.cobblers")


@needs_unix
def test_a_folder_whose_name_ends_in_a_colon_is_no_url():
    Path("run:").mkdir()
    assert main([*FIT, "-o", "run:/m.cobblers"]) == 0
