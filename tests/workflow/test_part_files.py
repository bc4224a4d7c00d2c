"""Which files a folder or a pattern stands for."""

from cobblers.workflow.cluster.part_files import find_parts


def test_a_folder_stands_for_its_tables_in_every_format(tmp_path):
    tables = ["part-1.csv.gz", "part-2.xlsx", "part-9.arff", "part-10.parquet"]
    for name in *tables, "~$part-2.xlsx", "_SUCCESS", "notes.pdf":
        (tmp_path / name).touch()
    notes = []
    assert [path.name for path in find_parts(tmp_path, notes)] == tables
    assert notes == ["Not read, since they are not named like tables: 'notes.pdf'."]


def test_brackets_in_the_name_of_a_folder_are_no_pattern(tmp_path):
    for folder in "run[1]", "run1":
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "a.csv").touch()
    assert find_parts(tmp_path / "run[1]" / "*.csv", []) == [tmp_path / "run[1]" / "a.csv"]
