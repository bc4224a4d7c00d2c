"""The examples in the README and the manual run, and their links lead somewhere on a Git host."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from typer.main import get_command

from cobblers.cli.app import app, main

ROOT = Path(__file__).resolve().parents[1]
PAGES = {
    page: page.read_text(encoding="utf-8")
    for pattern in ("README.md", "CHANGELOG.md", "examples/README.md", "docs/**/*.md")
    for page in sorted(ROOT.glob(pattern))
}


def each_page_with(pattern):
    """A test case for each page that has matches, and none for the others."""
    cases = [
        pytest.param(page, found, id=page.relative_to(ROOT).as_posix())
        for page, text in PAGES.items()
        if (found := re.findall(pattern, text, re.DOTALL))
    ]
    assert cases, f"no page matches {pattern}"
    return pytest.mark.parametrize(("page", "found"), cases)


@pytest.fixture
def readers_files(tmp_path, monkeypatch):
    """Small stand-ins for the files that the pages take a reader to have."""
    monkeypatch.chdir(tmp_path)
    rng, n_rows = np.random.default_rng(0), 80
    sex, age = rng.choice(["female", "male"], n_rows), rng.integers(1, 70, n_rows)
    survived = (rng.logistic(3 * (sex == "female") - age / 25) > 0).astype(int)
    fare = rng.gamma(2, 5 + age / 5).round(2)
    columns = {"id": range(n_rows), "sex": sex, "age": age, "fare": fare, "survived": survived}
    train, new = pl.DataFrame(columns)[:60], pl.DataFrame(columns)[60:]
    for name in ("titanic.csv", "table.csv"):
        train.write_csv(name)
    new.write_csv("new.csv")
    Path("preds").mkdir()
    for member in ("lgb", "net"):
        for part, rows in (("oof", train), ("test", new)):
            guess = 0.3 * rows["survived"] + rng.uniform(0, 0.7, len(rows))
            rows.select("id", survived=guess).write_csv(f"preds/{member}_{part}.csv")


def commands(example):
    """The arguments of each call of cobblers. Those that need a cluster have tests of their own."""
    lines = (shlex.split(line, comments=True) for line in example.replace("\\\n", "").splitlines())
    return [
        words[1:] for words in lines if words[:1] == ["cobblers"] and "--scheduler" not in words
    ]


@each_page_with(r"```(py|python|sh)\n(.*?)```")
@pytest.mark.usefixtures("readers_files")
def test_the_examples_run(page, found, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    names = {"__name__": "__main__"}
    for language, example in found:
        if language == "sh":
            for arguments in commands(example):
                assert main(arguments) == 0, arguments
        else:
            exec(compile(example, page.name, "exec"), names)


@each_page_with(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)")
def test_the_links_lead_to_files_and_headings(page, found):
    for name, anchor in found:
        target = (page.parent / name).resolve() if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", PAGES[target].lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


def test_each_option_of_the_command_is_in_the_manual():
    text = "".join(text for page, text in PAGES.items() if page.parent.name == "command")
    options = [
        option for command in get_command(app).commands.values() for option in command.params
    ]
    names = {name for option in options for name in option.opts if name.startswith("-")}
    assert names - set(re.findall(r"`(-[\w-]+)", text)) == set()


def test_the_public_names_import_without_dask():
    script = "import sys; sys.modules['dask'] = None; from cobblers import *; print(save.__name__)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "save\n"
