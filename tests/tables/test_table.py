"""A table reads the same however it was saved, or the error names the cause."""

import gzip
import json

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from cobblers.base.errors import InputError
from cobblers.tables import ReadOptions, read_table

HEADER = ["size", "count", "colour", "label"]
ROWS = [
    [f"{row}.5", str(7 * row), ["red", "dark blue"][row % 2], ["no", "yes", "no"][row % 3]]
    for row in range(12)
]
EXPECTED = pl.DataFrame(ROWS, schema=HEADER, orient="row").cast(
    {"size": pl.Float64, "count": pl.Float64}
)


def saved(separator=",", end="\n", cell="{}", rows=(HEADER, *ROWS)):
    return "".join(separator.join(map(cell.format, row)) + end for row in rows)


CLEAN = saved()


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", categorical=(), **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, ReadOptions(**options), categorical=categorical)

    return read


FORMS = {
    "clean": CLEAN,
    "semicolons": saved(";"),
    "tabs": saved("\t"),
    "bars": saved("|"),
    "aligned by spaces": saved("   ", end=" \n").replace("dark blue", '"dark blue"'),
    "comma and space": saved(", "),
    "quotes": saved(cell='"{}"'),
    "comma, space and quotes": saved(", ", cell='"{}"'),
    "CRLF": saved(end="\r\n"),
    "CR": saved(end="\r"),
    "BOM": "\ufeff" + saved(cell='"{}"'),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-le"),
    "totals": CLEAN + "Total,462,,\n",
    "full-width letters": CLEAN.replace("red", "\uff52ed", 1),
    "no last line end": CLEAN.rstrip(),
    "empty rows": saved(end="\n\n") + ",,,\n  \n",
    "trailing separator": saved(end=",\n"),
    "title": "Sizes, by colour\n\n" + CLEAN,
    "padded title": "Sizes,,,\nExported:,2024-01-31,,\n,,,\n" + CLEAN,
    "separator hint": "sep=;\n" + saved(";"),
    "decimal commas": saved(";").replace(".", ","),
    "quoted decimal commas": saved(cell='"{}"').replace(".", ","),
    "full-width digits": CLEAN.replace("77", "\uff17\uff17"),
}


@pytest.mark.parametrize("form", FORMS)
def test_saved_forms_read_alike(read, form):
    assert_frame_equal(read(FORMS[form]).frame, EXPECTED)


def test_gzip(read):
    packed = gzip.compress(CLEAN.encode())
    assert_frame_equal(read(packed, "table.csv.gz").frame, EXPECTED)
    with pytest.raises(InputError, match="Cannot read"):
        read(packed[:-20], "table.csv.gz")


@pytest.mark.parametrize("encoding", ["gbk", "big5"])
def test_other_encodings_must_be_named(read, encoding):
    content = CLEAN.replace("size", "大小").encode(encoding)
    with pytest.raises(InputError, match="--encoding"):
        read(content)
    assert_frame_equal(read(content, encoding=encoding).frame, EXPECTED.rename({"size": "大小"}))


def test_a_skipped_title_is_reported(read):
    assert "'Sizes'" in read("Sizes\n" + CLEAN).notes[0]


def test_no_header(read):
    frame = read(saved(rows=ROWS)).frame
    assert frame.columns == ["column 1", "column 2", "column 3", "column 4"]
    assert frame.rows() == EXPECTED.rows()


def test_decimal_commas_between_spaces(read):
    assert read("1,5 2,5 a\n3,5 4,5 a\n").frame.rows() == [(1.5, 2.5, "a"), (3.5, 4.5, "a")]


def test_header_of_a_table_without_numbers(read):
    rows = [row[2:] for row in (HEADER, *ROWS)]
    assert read(saved(rows=rows)).frame.columns == HEADER[2:]
    assert read(saved(rows=rows[1:])).frame.height == len(ROWS)


@pytest.mark.parametrize("names", [["2019", "2020", "colour", "label"], ["0", "1", "2", "3"]])
def test_numbers_as_names(read, names):
    content = saved(rows=[names, *ROWS])
    assert read(content).frame.columns == names


def test_a_first_row_that_could_be_either_needs_an_option(read):
    names = ["7", "3", "colour", "label"]
    content = saved(rows=[names, *([*row[:3], str(i)] for i, row in enumerate(ROWS))])
    with pytest.raises(InputError, match="--header or --no-header"):
        read(content)
    assert read(content, header=True).frame.columns == names


def test_blank_and_repeated_names(read):
    frame = read(saved(rows=[["a", "a", "", "label"], *ROWS])).frame
    assert frame.columns == ["a", "a (2)", "column 3", "label"]


@pytest.mark.parametrize("missing", ["", "?", "NA", "n/a", "NaN", " ? ", "#DIV/0!"])
def test_missing_values(read, missing):
    frame = read(CLEAN.replace("3.5,21,dark blue", f"{missing},21,{missing}")).frame
    assert frame.row(3) == (None, 21, None, "no")
    assert frame.schema == EXPECTED.schema


@pytest.mark.parametrize(("above", "row"), [("", 5), ("Sizes\n\n", 7)])
def test_a_stray_word_is_located(read, above, row):
    content = above + CLEAN.replace("3.5", "about 3")
    with pytest.raises(InputError, match=f"Row {row} has 'about 3' in column 'size'"):
        read(content)
    assert read(content, categorical=["size"]).frame["size"][3] == "about 3"


def test_empty_rows_count_in_row_numbers(read):
    with pytest.raises(InputError, match="Row 9 has 'x'"):
        read(saved(end="\n\n").replace("3.5", "x"))


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (CLEAN.replace("1.5", "x").replace("2.5", "y"), "among numbers"),
        (CLEAN.replace(".5", ".5 oxen").replace("1.5 oxen", "1 ox"), "no one unit"),
        (CLEAN.replace(",77,", ",0077,"), "'0077', read as a number"),
        (CLEAN.replace("red", "Red", 1), "'Red' and 'red'"),
    ],
)
def test_doubtful_categories_are_reported(read, content, note):
    assert note in read(content).notes[0]


def test_a_late_decimal_comma_settles_the_other_columns(read):
    assert read("a;b\n" + "1;2\n" * 1000 + "3.500;2,5\n").frame.row(-1) == (3500, 2.5)


@pytest.mark.parametrize("above", ["p\n", ""])
def test_a_bare_column(read, above):
    assert read(above + "0.25\n1e-3\n").frame.rows() == [(0.25,), (0.001,)]


def test_a_named_separator(read):
    assert_frame_equal(read(saved(":"), separator=":").frame, EXPECTED)
    assert_frame_equal(read(saved("\t"), separator="tab").frame, EXPECTED)
    with pytest.raises(InputError, match="one ASCII character"):
        read(CLEAN, separator="::")


def test_thousands_marks(read):
    assert read("a;b\n1,234.5;x\n2;x\n").frame["a"].to_list() == [1234.5, 2]
    assert read("a;b\n1.234,5;x\n2;x\n").frame["a"].to_list() == [1234.5, 2]
    ambiguous = "a;b\n1,234;x\n950;x\n"
    with pytest.raises(InputError, match=r"'1,234'.*--decimal"):
        read(ambiguous)
    assert read(ambiguous, decimal="point").frame["a"].to_list() == [1234, 950]
    assert read(ambiguous, decimal="comma").frame["a"].to_list() == [1.234, 950]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        (",,\n,,\n", "no table"),
        ("a,b,c\n", "no data"),
        ("a:b\n1:2\n3:4\n", "--separator"),
        (CLEAN.replace("red", "r\0d"), "NUL bytes"),
        (CLEAN + "1,2,red,no\n" * 1000 + "1,2,red,n\0\n", "NUL bytes"),
        ("a;b\n" + "1;2\n" * 1000 + "3.500;2\n", "'3.500'.*--decimal"),
        (CLEAN.replace("3.5,21,", "3.5,"), "Row 5 should have 4 cells like most rows, not 3"),
        (CLEAN.replace("3.5", "3,5"), "Row 5 should have 4 cells like most rows, not 5"),
        (CLEAN.replace("9.5", '"9.5'), "Row 11 has a misplaced quote"),
        (CLEAN.replace("3.5", "inf"), "Row 5 has 'inf'"),
        (saved(rows=[HEADER, ["cm", "", "", "-"], *ROWS]), "units"),
    ],
    ids=lambda text: repr(text[-20:]),
)
def test_faults_are_named(read, content, cause):
    with pytest.raises(InputError, match=cause):
        read(content)


@pytest.mark.parametrize(
    ("name", "shape", "n_text", "n_missing"),
    [
        ("adult-head1000.data", (1000, 15), 9, 142),
        ("heart.dat", (270, 14), 0, 0),
        ("horse-colic.data", (300, 28), 0, 1605),
        ("horse-colic.test", (68, 28), 0, 322),
        ("horseColicTest2.txt", (67, 22), 0, 0),
        ("horseColicTraining2.txt", (299, 22), 0, 0),
        ("magic04.data", (19020, 11), 1, 0),
        ("penguins.csv", (344, 7), 3, 19),
        ("titanic.csv", (891, 11), 5, 866),
        ("winequality-red.csv", (1599, 12), 0, 0),
    ],
)
def test_files_as_published(data_dir, name, shape, n_text, n_missing):
    frame = read_table(data_dir / "raw" / name).frame
    assert frame.shape == shape
    assert frame.dtypes.count(pl.String) == n_text
    assert sum(frame.null_count().row(0)) == n_missing


def test_indexed_files_match_their_index(data_dir):
    for entry in json.loads((data_dir / "index.json").read_text()):
        features = read_table(data_dir / entry["file"]).frame.drop("target")
        assert features.shape == (entry["rows"], entry["features"])
        assert features.select(pl.col(pl.String)).columns == entry["categorical"]
