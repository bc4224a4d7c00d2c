"""ARFF is read as Weka reads it, and KEEL's variant as KEEL does."""

from datetime import datetime

import polars as pl
import pytest

from cobblers.base.errors import InputError
from cobblers.tables import ReadOptions, read_batches, read_table
from cobblers.tables.formats.opening import open_source

HEAD = "% about\n@RELATION r\n@attribute 'a b' REAL % cm\n@attribute c{p,'q, 5%'}\n@data\n"


@pytest.fixture
def opened(tmp_path):
    def opened(content):
        (tmp_path / "t").write_text(content)
        source = open_source(tmp_path / "t", ReadOptions())
        return source, [row for batch in source.batches(()) for row in batch.cells.rows()]

    return opened


@pytest.mark.parametrize(
    "row", ["{},{}", "{} {}", "{}\t{}", " {} ,  {} ", "{},{},", "{},{}%note", "{},{} % it's, so"]
)
def test_separators_and_comments(opened, row):
    lines = [row.format(1.5, "p"), "", "% between", row.format("?", "'q, 5%'"), row.format(2, "?")]
    source, rows = opened(HEAD + "\n".join(lines))
    assert source.header == ["a b", "c"]
    assert rows == [("1.5", "p"), (None, "q, 5%"), ("2", None)]
    assert source.weight is None


def test_values_that_count_on_the_commas(opened):
    assert opened(HEAD + "1,New York\n,p\n")[1] == [("1", "New York"), (None, "p")]


def test_levels_stay_as_declared(opened):
    source, rows = opened(HEAD + "1,NA\n1,01\n1,1.0\n1,TRUE\n1,'?'\n1,'it\\'s'\n")
    assert [level for _, level in rows] == ["NA", "01", "1.0", "TRUE", "?", "it's"]
    assert next(source.batches(())).cells.dtypes[1] == pl.Categorical


def test_weights_and_sparse_rows(opened):
    source, rows = opened(HEAD + "1,p\n2,p,{5} % heavy\n{1 'q, 5%'}, {0.5}\n{0 3}\n{}\n")
    assert source.header == ["a b", "c", source.weight]
    assert rows == [
        ("1", "p", "1"), ("2", "p", "5"), ("0", "q, 5%", "0.5"), ("3", "p", "1"), ("0", "p", "1")
    ]  # fmt: skip


def test_keel(opened):
    source, rows = opened(
        "@relation r\n@attribute Kind {p, q}\n@attribute x real[0.0,2.0]\n@attribute n integer "
        "[1, 9]\n@attribute z real\n@inputs x, z\n@outputs Kind\n@data\np, 1.5, 7, <null>\n"
    )
    assert (source.header, source.label) == (["Kind", "x", "z"], "Kind")
    assert rows == [("p", "1.5", None)]
    assert "'n'" in source.notes[0]


@pytest.mark.parametrize(
    ("pattern", "cell", "moment"),
    [
        ("yyyy-dd-MM H:mm", "2020-03-04 5:06", datetime(2020, 4, 3, 5, 6)),
        ("yyyy-MM", "2020-03", datetime(2020, 3, 1)),
        ("d MMM yy h:mm a", "3 Feb 62 1:30 PM", datetime(1962, 2, 3, 13, 30)),
        ("yyyyMMdd'T'HHmmZ", "20200304T1000+0200", datetime(2020, 3, 4, 8)),
    ],
)
def test_dates_follow_their_format_in_new_rows_too(tmp_path, pattern, cell, moment):
    path = tmp_path / "t.arff"
    path.write_text(f'@relation r\n@attribute t date "{pattern}"\n@data\n"{cell}"\n?\n')
    table = read_table(path)
    (batch,) = read_batches(path, table.layout, ["t"])
    assert table.frame["t"].to_list() == batch["t"].to_list() == [moment, None]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (HEAD + "1,p\n1,p,q\n", "Row 7 should have 2 cells"),
        (HEAD + "1,'p\n", "Row 6 has a misplaced quote"),
        (HEAD + "{2 1}\n", "Row 6 should pair indices from 0 to 1"),
        ("@relation r\n@attribute t date dd/MM/yyyy\n@data\n01/13/2020\n", "Row 4 .* declared as"),
        ("@relation r\n@attribute x real\n@outputs y\n@data\n1\n", "'y', which no @attribute"),
        ("@relation r\n@attribute x relational\n@data\n", "Row 2 is no numeric"),
    ],
)
def test_faults_are_named(opened, content, cause):
    with pytest.raises(InputError, match=cause):
        opened(content)
