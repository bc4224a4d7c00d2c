"""Every row of a file comes out as one row, or the file is refused with the row named."""

import csv
import io
import random

import polars as pl
import pytest

from cobblers.base.errors import InputError
from cobblers.tables import Layout, ReadOptions, read_batches, read_table
from cobblers.tables.formats import text
from cobblers.tables.formats.opening import open_source
from cobblers.tables.formats.records import records


@pytest.fixture
def split(tmp_path):
    """The header and the cells, as text."""

    def split(content, trained_on=None, **options):
        path, layout = tmp_path / "table", None
        path.write_bytes(content.encode())
        if trained_on is not None:
            path.with_name("training").write_text(trained_on)
            layout = read_table(path.with_name("training")).layout
        source = open_source(path, ReadOptions(**options), layout)
        cells = pl.concat(batch.cells for batch in source.batches(range(source.width)))
        return source.header, list(map(list, cells.fill_null("").rows()))

    return split


def pipes(**odd):
    items = [odd.get(f"row{row}", "valve") for row in range(2, 32)]
    return "size,item,y\n" + "".join(f"{i}.5,{item},{i % 2}\n" for i, item in enumerate(items))


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (r'"6\" pipe"', '6" pipe'),
        (r'"6\""', '6"'),
        (r'"6\", bent"', '6", bent'),
        (r'"\"a\" \\ \"b\""', r'"a" \ "b"'),
        ('"6\\" pipe\nbent"', '6" pipe\nbent'),
        (r"6\" pipe", '6" pipe'),
        ('6" pipe', '6" pipe'),
        ('6"', '6"'),
        ('"Big" pipe', '"Big" pipe'),
        ('"C:\\pipes\\"', "C:\\pipes\\"),
        (r'"{""a"": ""\""""}"', r'{"a": "\""}'),
        ('"one,\ntwo, three"', "one,\ntwo, three"),
        (' "a, b" ', "a, b"),
        pytest.param(f' "{"x" * 200_000}"', "x" * 200_000, id="long"),
    ],
)
def test_quotes_are_read_as_meant(split, written, meant):
    limit = csv.field_size_limit()
    _, rows = split(pipes(row5=written, row12=written))
    assert len(rows) == 30
    assert rows[3] == ["3.5", meant, "1"]
    assert rows[10] == ["10.5", meant, "0"]
    assert csv.field_size_limit() == limit


@pytest.mark.parametrize(
    "odd",
    [
        {"row5": '"pipe'},
        {"row5": '"pipe', "row12": '6"'},
        {"row5": '"', "row6": '"'},
        {"row5": '"pipe', "row12": '"pipe'},
        {"row5": '"pipe', "row12": '"pipe"'},
        {"row5": '"6" pipe"'},
    ],
)
def test_a_stray_quote_is_named(split, odd):
    with pytest.raises(InputError, match="Row 5 has a misplaced quote"):
        split(pipes(**odd))


def test_stray_quotes_never_change_the_number_of_rows(split):
    draw, n_read = random.Random(0), 0
    for _ in range(150):
        odd = {
            f"row{row}": "".join(draw.choices('""\\a ', k=draw.randint(1, 4)))
            for row in draw.sample(range(2, 32), 2)
        }
        try:
            _, rows = split(pipes(**odd))
        except InputError as refusal:
            assert "quote" in str(refusal), odd  # noqa: PT017
        else:
            assert [row[0] for row in rows] == [f"{i}.5" for i in range(30)], odd
            n_read += 1
    assert n_read > 30


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_what_the_csv_module_writes_is_read_back(split, monkeypatch, separator, quoting):
    monkeypatch.setattr(text, "BLOCK_BYTES", 500)
    draw, saved = random.Random(1), io.StringIO()
    rows = [
        [str(i), *("".join(draw.choices('ab"\\,;\t|\n#', k=draw.randrange(5))) for _ in "ab"), "z"]
        for i in range(400)
    ]
    csv.writer(saved, delimiter=separator, quoting=quoting).writerows([list("wxyz"), *rows])
    assert [record for record, _ in records(saved.getvalue(), separator, strict=True)][1:] == rows
    assert split(saved.getvalue(), separator=separator) == (list("wxyz"), rows)


NUMBERED = "".join(f"{['red', 'blue'][i % 2]},{i}.5,{i},{i % 3},{i % 2}\n" for i in range(9))


@pytest.mark.parametrize("top", [",,,,\n", "red,,,,\n", "NA,,,,\n,,,,\n", "# 1,1,2,3,0\n" * 2])
def test_first_rows_without_a_header_are_no_titles(split, top):
    header, rows = split(top + NUMBERED, trained_on=NUMBERED)
    assert header is None
    assert [",".join(row) for row in rows] == (top + NUMBERED).splitlines()


def test_a_short_first_row_is_no_title(split):
    with pytest.raises(InputError, match="Row 1 should have 5 cells"):
        split("red,1.5\n" + NUMBERED, trained_on=NUMBERED)


@pytest.mark.parametrize("title", ["Colours\n\n", "# made by hand, in May\n", ",Sizes,,,\n,,,,\n"])
def test_a_title_over_rows_without_a_header(split, title):
    assert len(split(title + NUMBERED, trained_on=NUMBERED)[1]) == 9


def test_a_rare_word_on_top_is_no_header_for_a_model_fitted_without(split):
    trained_on = "a,x\nb,y\nc,z\n" * 3
    assert len(split("a,x\nb,y\nb,y\n", trained_on)[1]) == 3
    with pytest.raises(InputError, match="--header or --no-header"):
        split("a,x\n" + "b,y\n" * 30, trained_on)


def test_a_header_that_looks_like_a_comment_or_a_title(split):
    content = "#,x,y\n# 1,0.5,1\n# 2,1.5,0\n3,2.5,1\n"
    assert len(split(content, trained_on="#,x,y\na,1,1\nb,2,0\n")[1]) == 3
    assert split(",x\n0,0.5\n1,1.5\n")[0] == ["", "x"]
    assert split("x,,\nx,c,y\n1,a,2\n", trained_on="x,c,y\n1,a,2\n")[0] == ["x", "c", "y"]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("header", [["x"], []])
@pytest.mark.parametrize("empty", ["", '""'])
def test_each_line_of_one_column_is_a_row(tmp_path, end, header, empty):
    path, layout = tmp_path / "t.csv", Layout.of_names(["x"])
    path.write_bytes(end.join([*header, empty, "1", empty, "2", empty, empty, ""]).encode())
    rows = pl.concat(read_batches(path, layout, ["x"]))
    assert rows["x"].to_list() == [None, 1, None, 2, None, None]


def test_spaces_and_one_tab(split):
    content = "".join(f'{i}.5   {i % 3}   10{i}.0\t"make {i}"\n' for i in range(9))
    assert split(content)[1][1] == ["1.5", "1", "101.0", "make 1"]


@pytest.mark.parametrize("cell", ["New York", "12 345", "2024-01-31 10:00"])
def test_spaces_inside_cells_between_tabs(split, cell):
    assert split(f"{cell}\t1\n{cell}\t2\n")[1] == [[cell, "1"], [cell, "2"]]


@pytest.mark.parametrize(
    ("row", "header"),
    [
        ("{label},{i}.5,0.{i}", ["", "a", "b"]),
        ("{parity} {i}.5 0.{i}", ["", "a", "b"]),
        ("{i}.5,0.{i},{label}", ["a", "b", ""]),
        ("r{i},0.{i},{label}", ["", "a", "b"]),
    ],
)
def test_a_header_one_name_short(split, row, header):
    rows = [row.format(i=i, parity=i % 2, label="pq"[i % 2]) for i in range(9)]
    lines = ["a b" if " " in row else "a,b", *rows]
    content = "\n".join(lines)
    assert split(content)[0] == header
    assert split("\n".join(lines[:3]), trained_on=content)[0] == header


def test_a_header_one_name_short_with_nothing_to_go_by(split):
    with pytest.raises(InputError, match="which column lacks its name"):
        split("a,b\n" + "1,2,3\n" * 5)


def test_libsvm_is_named(split):
    with pytest.raises(InputError, match="LIBSVM"):
        split("+1 1:0.5 3:1\n-1 2:1e-3 # a comment\n-1\n")
    assert len(split("1 10:30\n0 11:45\n", header=False)[1]) == 2
