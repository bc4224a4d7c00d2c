"""The Python in the README and the manual runs, and their links lead somewhere."""

import re
import runpy
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


@each_page
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    Path("titanic.csv").write_text(
        "survived,age\n" + "".join(f"{age % 2},{age}\n" for age in range(20))
    )
    names = {"__name__": "__main__"}
    for example in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL):
        exec(compile(example, page.name, "exec"), names)


@each_page
def test_the_links_lead_to_files(page):
    targets = re.findall(r"\]\(([\w./-]+\.md)", page.read_text())
    assert [target for target in targets if not (page.parent / target).is_file()] == []


def test_the_api_reference_matches_the_docstrings():
    writer = runpy.run_path(str(ROOT / "docs" / "write_api.py"))
    assert writer["PAGE"].read_text(encoding="utf-8") == writer["render"](), "run: make api"
