"""Files of predictions, as competitors save them, blend as the same arrays do."""

from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax

from cobblers import blend
from cobblers.base.errors import InputError
from cobblers.workflow.blend_files.blending import blend_files
from cobblers.workflow.blend_files.names import sort_files

RANDOM = np.random.default_rng(0)
IDS, TEST_IDS = [f"{k:04}" for k in range(200)], [f"{k:04}" for k in range(299, 259, -1)]
Y, KINDS = RANDOM.integers(2, size=240), RANDOM.integers(3, size=240)
ANIMALS = np.array(["cat", "dog", "wild dog"])
SHARES = {name: expit(1.5 * Y - 0.75 + RANDOM.normal(size=240)) for name in "ab"}
TABLES = {n: softmax(np.eye(3)[KINDS] + RANDOM.normal(size=(240, 3)), axis=1) for n in "ab"}
OOF, TEST = ["a_oof.csv", "b_oof.csv"], ["a_test.csv", "b_test.csv"]


@pytest.fixture(autouse=True)
def binary_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("truth.csv", {"id": IDS, "won": Y[:200]})
    for name, shares in SHARES.items():
        write_member(name, {"won": shares})


def write(path, columns):
    """Rows are shuffled, except in the first test file and in wide files."""
    frame = pl.DataFrame(columns)
    Path(path).parent.mkdir(exist_ok=True)
    keep = path == "a_test.csv" or path.startswith("wide")
    (frame if keep else frame.sample(fraction=1, shuffle=True, seed=ord(path[0]))).write_csv(path)


def write_member(name, columns):
    write(f"{name}_oof.csv", {"id": IDS} | {key: values[:200] for key, values in columns.items()})
    write(
        f"{name}_test.csv",
        {"id": TEST_IDS} | {key: values[200:] for key, values in columns.items()},
    )


def edit(path, change):
    change(pl.read_csv(path, schema_overrides={"id": pl.String})).write_csv(path)


def by_class(table, prefix, order=(0, 1, 2), classes=ANIMALS):
    return {f"{prefix}{classes[k]}": table[:, k] for k in order}


def expected(members, y, **options):
    oof, test = ({n: values[rows] for n, values in members.items()} for rows in np.s_[:200, 200:])
    return blend(oof, y[:200], test, **options)


def run(oof=OOF, test=TEST, truth="truth.csv", **options):
    return blend_files(oof, test, truth=truth, **options)


def test_rows_are_joined_by_id_and_files_by_name():
    result, reference = run(test=TEST[::-1]), expected(SHARES, Y)
    first = pl.read_csv("b_test.csv", schema_overrides={"id": pl.String})
    assert result.predictions.columns == ["id", "won"]
    assert result.predictions["id"].equals(first["id"])
    assert_allclose(result.predictions.sort("id", descending=True)["won"], reference.predictions)
    assert result.blend.member_scores == pytest.approx(reference.member_scores)
    assert result.notes == []


def test_a_stack_gives_its_coefficients_and_intercepts():
    y = RANDOM.normal(size=240)
    members = {name: (y + RANDOM.normal(size=240) / 50) / 4 - 1 for name in "ab"}
    write("truth.csv", {"id": IDS, "price": y[:200]})
    for name, values in members.items():
        write_member(name, {"price": values})
    result = run(metric="rmse")
    assert result.weights["member"].to_list() == ["a", "b", "(intercept)"]
    assert_allclose(result.weights["coefficient"], [2, 2, 4], atol=0.3)
    assert_allclose(result.predictions["price"], y[200:], atol=0.06)


def test_wide_files_with_the_labels_and_folds_inside():
    oof = {f"oof_{name}": values[:200] for name, values in SHARES.items()}
    write("wide_oof.csv", {"fold": np.arange(200) % 5, "RowId": IDS, "won": Y[:200]} | oof)
    write("wide_test.csv", {"RowId": TEST_IDS, "b": SHARES["b"][200:], "A": SHARES["a"][200:]})
    result = run(["wide_oof.csv"], ["wide_test.csv"], None, target="won", metric="auc")
    assert result.predictions.columns == ["RowId", "won"]
    assert_allclose(result.predictions["won"], expected(SHARES, Y, scoring="roc_auc").predictions)


def test_numbered_members_are_not_classes():
    write_member("wide", {"model_0": SHARES["a"], "model_1": SHARES["b"]})
    result = run(["wide_oof.csv"], ["wide_test.csv"])
    assert_allclose(result.predictions["won"], expected(SHARES, Y).predictions)


def test_class_columns_in_any_order_and_the_output_of_predict():
    write("truth.csv", {"id": IDS, "animal": ANIMALS[KINDS[:200]]})
    labels = {"prediction": ANIMALS[TABLES["a"].argmax(axis=1)]}
    write_member("a", labels | by_class(TABLES["a"], "probability_", (2, 0, 1)))
    write_member("b", by_class(TABLES["b"], "", (1, 2, 0)))
    table, reference = run().predictions, expected(TABLES, KINDS).predictions
    assert table.columns == pl.read_csv("a_test.csv").columns
    assert_allclose(table[list(by_class(reference, "probability_"))], reference)
    assert table["prediction"].to_list() == ANIMALS[reference.argmax(axis=1)].tolist()


def test_a_wide_file_of_class_columns():
    write("truth.csv", {"id": IDS, "kind": KINDS[:200] * 10.0})
    codes = [0, 10, 20]
    columns = by_class(TABLES["a"], "a_", classes=codes) | by_class(TABLES["b"], "b", classes=codes)
    write_member("wide", columns)
    table = run(["wide_oof.csv"], ["wide_test.csv"]).predictions
    assert table.columns[:3] == ["id", "prediction", "probability_0.0"]
    assert_allclose(table[:, 2:], expected(TABLES, KINDS).predictions)


def test_the_probability_of_the_first_class():
    write_member("a", {"probability_0": 1 - SHARES["a"]})
    assert_allclose(run().predictions["probability_0"], 1 - expected(SHARES, Y).predictions)


@pytest.mark.parametrize("classes", [ANIMALS, np.array([1, 2, 7])])
def test_hard_labels_are_voted_on(classes):
    write("truth.csv", {"id": IDS, "kind": classes[KINDS[:200]]})
    for place, name in enumerate("abc"):  # each is wrong on rows of its own
        write_member(name, {"kind": classes[(KINDS + (np.arange(240) % 4 == place)) % 3]})
    result = run([*OOF, "c_oof.csv"], [*TEST, "c_test.csv"])
    assert (result.blend.scoring, result.blend.best.score) == ("accuracy", 1)
    assert result.predictions["kind"].to_list() == classes[KINDS[200:]].tolist()


def test_one_probability_is_that_of_the_second_named_class():
    write("truth.csv", {"id": IDS, "won": np.array(["no", "yes"])[Y[:200]]})
    reference = expected(SHARES, Y, scoring="roc_auc").member_scores
    assert run(metric="auc").blend.member_scores == pytest.approx(reference)


def test_the_labels_are_found_in_the_training_file():
    ids = [*IDS, "0777"]
    write("truth.csv", {"age": Y[:201] * 3, "won": Y[:201], "id": ids})
    assert run().notes == ["No predictions for 1 of the labels in 'truth.csv'."]


def test_long_ids_stay_apart():
    for path in *OOF, *TEST, "truth.csv":
        edit(path, lambda frame: frame.with_columns(id="9007199254740993" + pl.col("id")))
    assert run().predictions["id"][0] == "90071992547409930299"


def test_files_without_ids_are_matched_by_position():
    write(
        "wide_oof.csv",
        {"target": Y[:200]} | {name: values[:200] for name, values in SHARES.items()},
    )
    write("wide_test.csv", {name: values[200:] for name, values in SHARES.items()})
    result = run(["wide_oof.csv"], ["wide_test.csv"], None)
    assert_allclose(result.predictions.to_numpy()[:, 0], expected(SHARES, Y).predictions)
    assert "matched by position" in result.notes[0]


def test_members_named_by_their_folders_or_paired_in_order():
    for name, new in zip([*OOF, *TEST], ["x/oof", "y/oof", "x/sub", "y/sub"], strict=True):
        Path(new).parent.mkdir(exist_ok=True)
        Path(name).rename(f"{new}.csv")
    oof, test = sort_files([Path(f"{name}.csv") for name in ("y/sub", "x/oof", "y/oof", "x/sub")])
    assert run(oof, test).sources["x"] == [Path("x/oof.csv"), Path("x/sub.csv")]
    test = [test[0].rename("first.csv"), test[1].rename("second.csv")]
    with pytest.raises(InputError, match=r"no test predictions for 'x', 'y'(?s:.*)--in-order"):
        run(oof, test)
    assert run(oof, test, in_order=True).sources["x"][1] == Path("first.csv")


@pytest.mark.parametrize(
    ("shares", "note"),
    [
        (SHARES["a"].round(3), "'a' and 'c' are near-duplicates"),
        (0.8 * Y + 0.2 * SHARES["a"], "Suspiciously good: 'c'."),
        (np.append(SHARES["a"][:200] / 9 + SHARES["b"][:200] / 9, [0.9] * 40), "'c' lie far"),
    ],
)
def test_suspects(shares, note):
    write_member("c", {"won": shares})
    [found] = run([*OOF, "c_oof.csv"], [*TEST, "c_test.csv"]).notes
    assert note in found


def where(id_, value, otherwise):
    return pl.when(pl.col("id") == id_).then(pl.lit(value)).otherwise(otherwise).alias(otherwise)


@pytest.mark.parametrize(
    ("path", "change", "message"),
    [
        ("b_oof.csv", where("0007", "0008", "id"), "'b_oof.csv' repeats the id '0008'"),
        ("b_oof.csv", where("0007", "7", "id"), "lacks the id '0007'; and has in addition.* '7'"),
        ("b_test.csv", where("0270", "0001", "id"), "'b_test.csv' lacks the id '0270'"),
        ("truth.csv", where("0007", "0300", "id"), "'truth.csv' lacks the id '0007'"),
        ("b_oof.csv", where("0007", None, "id"), r"Row \d+ of 'b_oof.csv' has no id"),
        ("b_oof.csv", where("0007", None, "won"), "'b_oof.csv' has no value for the id '0007'"),
        ("truth.csv", where("0007", None, "won"), "'truth.csv' has no value for the id '0007'"),
        ("b_oof.csv", pl.col("won") * 3, "'b' runs from .* --task regression"),
        ("b_test.csv", pl.col("won").round(), "probabilities out of fold, but labels for test"),
        ("b_oof.csv", pl.lit("lgb").alias("won"), "holds 'lgb', but the classes are '0', '1'"),
        ("b_oof.csv", [pl.col("won").alias("p"), pl.lit(1).alias("won")], "labels 'won' .* differ"),
        ("truth.csv", where("0007", 2, "won"), "for each of its 3 classes"),
    ],
)
def test_faulty_files(path, change, message):
    edit(path, lambda frame: frame.with_columns(change))
    with pytest.raises(InputError, match=message):
        run(task="classification")


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (by_class(TABLES["b"], "probability_", (0, 1)), "has no column for 'wild dog'"),
        (by_class(TABLES["b"], "", classes=["cat", "dog", "fox"]), "no known class, 'fox'"),
        (by_class(TABLES["b"] / 2, "p_"), "sum to 0.5 for the id '0000'"),
        ({"animal": np.array(["cat", "fox"])[Y]}, "holds 'fox', but the classes are 'cat'"),
    ],
)
def test_differing_classes(columns, message):
    write("truth.csv", {"id": IDS, "animal": ANIMALS[KINDS[:200]]})
    write_member("a", by_class(TABLES["a"], ""))
    write_member("b", columns)
    with pytest.raises(InputError, match=message):
        run()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"truth": None}, "The labels are needed"),
        ({"truth": None, "target": "won"}, "No out-of-fold file has both"),
        ({"target": "lost"}, "'truth.csv' has no column 'lost'"),
        ({"id_column": "key"}, "'a_oof.csv': There is no column 'key'"),
        ({"ignore": ["notes"]}, "No file has a column 'notes'"),
        ({"oof": OOF[:1], "test": []}, "two members or more"),
        ({"test": TEST[:1]}, "no test predictions for 'b'"),
        ({"test": OOF}, "given twice"),
        ({"metric": "rmse"}, "cannot score"),
    ],
)
def test_faulty_options(options, message):
    with pytest.raises(InputError, match=message):
        run(**options)


def test_ids_under_two_names_are_not_matched_by_position():
    edit("b_oof.csv", lambda frame: frame.rename({"id": "row_id"}))
    with pytest.raises(InputError, match=r"id column 'id', but 'b_oof\.csv' does not"):
        run()
    assert_allclose(run(id_column="1").predictions["won"], expected(SHARES, Y).predictions)


def test_ids_of_numbers_and_words_need_naming():
    for path in *OOF, "truth.csv":
        frame = pl.read_csv(path, schema_overrides={"id": pl.String})
        frame.with_columns(pl.col("id").str.replace("^0", "1").replace("1007", "x7")).write_csv(
            path
        )
    with pytest.raises(InputError, match="the ids, pass --id"):
        run()
    assert run(id_column="id").rows == 200


def test_distinct_whole_labels_are_not_taken_for_ids():
    y = np.arange(200) * 10
    write("wide_oof.csv", {"price": y, "a": y + 0.5, "b": y - 0.5})
    result = run(["wide_oof.csv"], [], None, target="price")
    assert (result.id_column, result.blend.best.score) == (None, 1)


@pytest.mark.parametrize("labels", [("2WD", "4WD"), ("10%", "20%", "50%"), ("09:00", "17:30")])
@pytest.mark.parametrize("form", ["labels", "probabilities"])
def test_labels_that_read_as_numbers_come_back_as_given(tmp_path, labels, form):
    random = np.random.default_rng(0)
    y = np.arange(90) % len(labels)
    pl.DataFrame({"id": range(90), "target": np.array(labels)[y]}).write_csv(tmp_path / "truth.csv")
    for member in "abc":
        shares = np.eye(len(labels))[y] + 1.3 * random.random((90, len(labels)))
        columns = {"id": range(90), "prediction": np.array(labels)[shares.argmax(axis=1)]}
        if form == "probabilities":
            shares /= shares.sum(axis=1, keepdims=True)
            columns |= {f"probability_{name}": shares[:, j] for j, name in enumerate(labels)}
        for part in "oof", "test":
            pl.DataFrame(columns).write_csv(tmp_path / f"{member}_{part}.csv")
    oof, test = (sorted(tmp_path.glob(f"*_{part}.csv")) for part in ("oof", "test"))
    blended = blend_files(oof, test, truth=tmp_path / "truth.csv").predictions
    assert (blended["prediction"].to_numpy() == np.array(labels)[y]).mean() > 0.8


def test_swapped_class_columns_are_worse_than_chance():
    write_member("c", {"probability_0": SHARES["a"]})
    assert "'c' is worse than chance" in run([*OOF, "c_oof.csv"], []).notes[0]


@pytest.mark.parametrize("positive", [None, "fraud", "legit"])
def test_a_lone_column_is_about_the_class_that_it_predicts(positive):
    labels, reference = np.array(["legit", "fraud"])[Y], expected(SHARES, Y).predictions
    write("truth.csv", {"id": IDS, "won": labels[:200]})
    result = run(positive=positive)
    assert result.notes == ["Lone columns are taken for the probability of 'fraud'."]
    assert_allclose(result.predictions["won"], reference, atol=1e-3)
    assert_allclose(expected(SHARES, labels, positive=positive).predictions, reference, atol=1e-3)


def test_the_positive_class_settles_weak_members_and_the_metric():
    labels = np.array(["legit", "fraud"])[Y]
    weak = {"a": np.full(240, 0.4), "b": np.full(240, 0.3)}
    assert "evidence is weak" in expected(weak, labels).notes[0]
    for positive in "fraud", "legit":
        result = expected(weak, labels, positive=positive, scoring="recall")
        assert (result.positive, result.member_scores["a"]) == (positive, 0)
    with pytest.raises(InputError, match="must be one of '0', '1'"):
        run(positive="fraud")


def test_lone_columns_of_opposite_classes_are_refused():
    write_member("b", {"won": 1 - SHARES["b"]})
    with pytest.raises(InputError, match="'b' predict '0', but those of 'a' predict '1'"):
        run()


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("truth_index", [False, True])
@pytest.mark.parametrize("label", ["won", None])
def test_saved_series(index, truth_index, label):
    pd.Series(Y[:200], name=label).to_csv("truth.csv", index=truth_index)
    for name, shares in SHARES.items():
        pd.Series(shares[:200]).to_csv(f"{name}_oof.csv", index=index)
        pd.Series(shares[200:]).to_csv(f"{name}_test.csv", index=index)
    result, reference = run(), expected(SHARES, Y)
    assert result.blend.member_scores == pytest.approx(reference.member_scores)
    assert_allclose(result.predictions["0"], reference.predictions, atol=1e-3)


@pytest.mark.parametrize("order", [["id", "0", "1", "2"], ["0", "1", "2", "id"]])
def test_classes_as_the_header(order):
    write("truth.csv", {"id": IDS, "kind": KINDS[:200]})
    for name, table in TABLES.items():
        write_member(name, by_class(table, "", classes="012"))
    for path in *OOF, *TEST:
        edit(path, lambda frame: frame[order])
    table = run().predictions
    assert table.columns == order
    assert_allclose(table["0", "1", "2"], expected(TABLES, KINDS).predictions)


def test_true_and_false_for_test_are_labels():
    edit("b_test.csv", lambda frame: frame.with_columns(pl.col("won") > 0.5))
    with pytest.raises(InputError, match="probabilities out of fold, but labels for test"):
        run()


def test_names_after_the_predictions_are_ids():
    for path in *OOF, *TEST, "truth.csv":
        edit(path, lambda frame: frame.select("won", name="n" + pl.col("id")))
    assert_allclose(run().predictions["won"], expected(SHARES, Y).predictions)


@pytest.mark.parametrize("store", ["store_id", "store"])
def test_a_key_of_two_columns(store):
    number = pl.col("id").cast(int)
    key = (number // 20).alias(store), (number % 20).alias("week")
    for path in *OOF, *TEST, "truth.csv":
        edit(path, lambda frame: frame.select(*key, "won"))
    for id_column in None, f"{store}, week":
        table = run(id_column=id_column).predictions
        assert table[store, "week"].cast(pl.Int64).equals(pl.read_csv("a_test.csv")[store, "week"])
        assert_allclose(table["won"], expected(SHARES, Y).predictions, atol=1e-3)
    with pytest.raises(InputError, match=r"repeats 10 ids(?s:.*)--id a,b"):
        run(id_column=store)
