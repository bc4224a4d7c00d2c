"""The Python in the README and the manual runs, and their links and names lead somewhere."""

import re
import runpy
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = {
    page: page.read_text(encoding="utf-8")
    for page in [
        ROOT / "README.md",
        ROOT / "examples/README.md",
        *sorted(ROOT.glob("docs/**/*.md")),
    ]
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


@each_page_with(r"```py(?:thon)?\n(.*?)```")
def test_the_examples_run(page, found, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    Path("titanic.csv").write_text(
        "survived,age\n" + "".join(f"{age % 2},{age}\n" for age in range(20))
    )
    names = {"__name__": "__main__"}
    for example in found:
        exec(compile(example, page.name, "exec"), names)


@each_page_with(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)")
def test_the_links_lead_to_files_and_headings(page, found):
    for name, anchor in found:
        target = (page.parent / name).resolve() if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", PAGES[target].lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


def test_the_api_reference_matches_the_docstrings():
    writer = runpy.run_path(str(ROOT / "docs" / "write_api.py"))
    assert PAGES[writer["PAGE"]] == writer["render"](), "run: make api"


@pytest.mark.parametrize(
    "section",
    re.split(r"\n## (?=cobblers)", PAGES[ROOT / "docs/api.md"])[1:],
    ids=lambda section: section.split()[0],
)
def test_each_name_imports_from_where_the_reference_says(section):
    module, names = import_module(section.split()[0]), re.findall(r"\n### (\w+)", section)
    assert [getattr(module, name).__name__ for name in names] == module.__all__


def test_the_public_names_import_without_dask():
    script = "import sys; sys.modules['dask'] = None; from cobblers import *; print(save.__name__)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "save\n"
