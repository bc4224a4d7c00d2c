"""What is written comes back as it was, and nothing in it can run."""

import csv
import random
import sys
import zipfile

import polars as pl
import pytest

from cobblers.base.errors import InputError
from cobblers.tables.formats.opening import open_source
from cobblers.tables.options import ReadOptions
from cobblers.tables.writing import write_table

FORMULAS = [
    "=1+1", " =A1", "\t=A1", "+cmd|' /C calc'!A0", "@SUM(A1:A9)", "-2+3+f()", "-\nf(1)",
    "+'file:///a'#$b.A1", "\uff1df(1)",
]  # fmt: skip
HARMLESS = ["-v1x", "+ve", "+1", "-1e-3", "-", "=", "@ann", "+44 20 7946", "'tis", "'-x", "f(x)"]


def ids(cells):
    return pl.DataFrame({"id": cells, "x": range(len(cells))})


def read_back(path):
    source = open_source(path, ReadOptions(header=True))
    return source.header, pl.concat(batch.cells for batch in source.batches({0}))[:, 0].to_list()


def first_column(path):
    with path.open(newline="", encoding="utf-8") as file:
        return [row[0] for row in csv.reader(file)][1:]


def test_only_what_could_run_is_escaped(tmp_path):
    path, notes = tmp_path / "t.csv", []
    write_table([ids(HARMLESS)], path, notes)
    assert (first_column(path), notes) == (HARMLESS, [])
    write_table([ids(FORMULAS), ids(FORMULAS).cast({"id": pl.Categorical})], path, notes)
    assert first_column(path) == ["'" + cell for cell in FORMULAS] * 2
    (note,) = notes
    assert "'=1+1'" in note
    assert f"{2 * len(FORMULAS)} in all" in note


@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "t.csv.gz", "t.xlsx", "t.parquet"])
def test_any_text_comes_back(tmp_path, name):
    draw = random.Random(0)
    cells = ["".join(draw.choices("''=+-@(|,\"\\a1\u200c", k=4)) for _ in range(2000)]
    cells += [*HARMLESS, "'=1+1", "''=1+1", "007", "<r><t>a</t></r>", "http://a.b", "{=A1}"]
    frame = ids(cells).rename({"id": "=id"})
    assert write_table([frame[:900], frame[900:]], tmp_path / name) == len(cells)
    assert read_back(tmp_path / name) == (["=id", "x"], cells)


@pytest.mark.parametrize(("is_terminal", "shown"), [(False, "\x1b[2J"), (True, r"\x1b[2J")])
def test_only_a_terminal_gets_controls_escaped(capsys, monkeypatch, is_terminal, shown):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: is_terminal)
    write_table([ids(["a\u200cb", "\x1b[2J"])], None)
    assert capsys.readouterr().out == f"id,x\na\u200cb,0\n{shown},1\n"


def test_a_workbook_holds_no_formula_and_every_digit(tmp_path):
    path, notes = tmp_path / "t.xlsx", []
    write_table([ids(FORMULAS)], path, notes)
    with zipfile.ZipFile(path) as archive:
        assert b"<f>" not in archive.read("xl/worksheets/sheet1.xml")
    assert notes == []
    write_table([ids([2**62 + 1, -(10**15) - 1, 7])], path)
    assert read_back(path)[1] == [str(2**62 + 1), str(-(10**15) - 1), "7"]


@pytest.mark.parametrize(
    ("cells", "limit"), [(range(2**20), "1,048,575 rows"), (["a" * 2**15], "32,767 characters")]
)
def test_what_a_sheet_cannot_hold_is_refused(tmp_path, cells, limit):
    with pytest.raises(InputError, match=limit):
        write_table([ids(cells)], tmp_path / "t.xlsx")
    assert not list(tmp_path.iterdir())
