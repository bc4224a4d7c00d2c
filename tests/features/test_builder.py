"""The columns that are made from text, dates and categories."""

import numpy as np
import polars as pl
import pytest
from sklearn.base import clone

import cobblers
from cobblers.features.builder import FeatureBuilder
from cobblers.features.ngrams import ngram_blocks
from reference import features as reference

PIECES = ["good", "bad", "Room", "STAFF", "très", "плохо", "42", "a", "😀", ",", "!", " ", "\n"]
PIECES += ["好", "不好", "房间", "服务很差"]
CALENDAR = ("weekday", "month", "hour")
BUILDER = FeatureBuilder(
    texts=["text"], dates={"day": CALENDAR}, categories=["shop", "text"], random_state=0
)


def texts(draw, n_rows):
    return [
        draw.choice(["", " "]).join(draw.choice(PIECES, draw.integers(9))) if row % 17 else None
        for row in range(n_rows)
    ]


def table(n_rows, seed=0):
    draw = np.random.default_rng(seed)
    days = draw.integers(-(10**10), 10**10, n_rows).astype("M8[s]").astype("M8[us]")
    shops = draw.integers(n_rows // 6, size=n_rows).astype(str)
    X = pl.DataFrame({"text": texts(draw, n_rows), "day": days, "shop": shops})
    return X.with_columns(size=draw.normal(size=n_rows)), draw.normal(size=n_rows)


@pytest.mark.parametrize("seed", range(3))
def test_hashed_ngrams_are_counted_as_the_strings_are(seed):
    cells = [*texts(np.random.default_rng(seed), 40), "a好" * 9, "a好a b" * 9]
    [block] = ngram_blocks(pl.Series(cells), 2**22)
    for cell, counts in zip(cells, np.split(block.counts, block.starts[1:-1]), strict=True):
        assert sorted(counts) == sorted(reference.ngrams(cell).values())


def test_the_hashes_that_saved_models_use_stay():
    [block] = ngram_blocks(pl.Series(["Ab 好"]), 2**20)
    assert (len(block.buckets), block.buckets.sum()) == (13, 6_879_941)


@pytest.mark.parametrize("seed", range(3))
def test_text_scores_are_those_of_ridge_regression(seed):
    draw = np.random.default_rng(seed)
    old, new, y, weights = texts(draw, 80), texts(draw, 30), draw.normal(9, 1, 80), draw.random(80)
    builder = FeatureBuilder(texts=["t"]).fit(pl.DataFrame({"t": old}), y, 50 * weights)
    scores = builder.transform(pl.DataFrame({"t": new}))["t: text effect"]
    np.testing.assert_allclose(scores, reference.text_scores(old, y, weights, new), atol=0.02)


def test_lengths_are_clipped_to_those_of_the_rows_that_had_weight(tmp_path):
    old = pl.DataFrame({"t": ["a" * size for size in (2, 5, 6, 7, 8, 30)]})
    builder = FeatureBuilder(texts=["t"]).fit(old, np.arange(6.0), [0, 1, 1, 1, 1, 0])
    cobblers.save(builder, tmp_path / "model")
    new = pl.DataFrame({"t": [None, "b", " bbbbbb ", "b" * 99]})
    for each in builder, cobblers.load(tmp_path / "model"):
        np.testing.assert_allclose(each.transform(new)["t: length"], np.log1p([5, 5, 6, 8]))


def test_crossed_effects_are_told_apart():
    """Strict raters mostly rate good items, which hides both from plain means."""
    draw = np.random.default_rng(0)
    raters = draw.integers(100, size=6000)
    items = (raters + draw.integers(-30, 30, 6000)).clip(0, 99)
    y = (items - raters) / 30 + draw.normal(size=6000) / 5
    builder = FeatureBuilder(categories=["rater", "item"])
    builder.fit(pl.DataFrame({"rater": raters, "item": items}), y)
    built = builder.transform(pl.DataFrame({"rater": [100] * 101, "item": range(101)}))
    assert np.polyfit(range(100), built["rater + item: level effect"][:100], 1)[0] > 0.6 / 30
    assert built.row(100) == (None, None, -10, -10, 0)
    assert built["item: frequency"][0] == round(np.log(np.mean(items == 0)) / np.log(4))
    assert builder.sources_["rater + item: level effect"] == ("rater", "item")


def test_the_calendar():
    X, y = table(300)
    X = X.with_columns(X["day"].scatter(0, None))
    built, day = clone(BUILDER).fit_transform(X, y).fill_nan(None), X["day"].dt
    for part, expected in zip(CALENDAR, [day.weekday() - 1, day.month(), day.hour()], strict=True):
        assert built[f"day: {part}"].to_list() == expected.to_list()


@pytest.mark.parametrize("unit", ["row", "copies", "group", "time", "time and group"])
def test_a_row_never_learns_from_its_own_label(unit):
    X, y = table(240)
    rows, roles = np.arange(240), {}
    changed = is_unaffected = rows == 200
    if unit == "copies":
        X, y = X[rows // 2], y[rows // 2]
        changed = is_unaffected = rows // 2 == 100
    if "group" in unit:
        roles["groups"] = rows % 20
        changed = is_unaffected = rows % 20 == 3
    if "time" in unit:
        roles["times"] = -(rows // 7)
    if unit == "time":
        changed, is_unaffected = rows < 105, rows >= 98
    before, after = (clone(BUILDER).fit_transform(X, v, **roles) for v in (y, y + 3 * changed))
    for name in "text: text effect", "shop + text: level effect":
        is_same = np.isclose(before[name], after[name], rtol=0, atol=1e-9)
        assert is_same[is_unaffected].all()
        assert not is_same.all()


def test_random_labels_give_no_signal():
    X, y = table(3000)
    built = clone(BUILDER).fit_transform(X, y).drop("shop")
    assert max(abs(np.corrcoef(column, y)[0, 1]) for column in built) < 0.07


def test_the_parameters_alone_fix_the_columns():
    X, _ = table(90)
    X, y = X.rename({"size": "day: hour"}), np.repeat(["a", "b", "c"], 30)
    builder = clone(BUILDER).set_params(classes=["a", "b", "c"], drop=["day"])
    few = builder.fit_transform(X[:1], y[:1])
    built = builder.fit_transform(X, y)
    assert few.schema == built.schema == builder.transform(X).schema
    assert list(builder.sources_) == built.columns == list(builder.get_feature_names_out())
    assert builder.sources_["day: hour"] + builder.sources_["day: hour_"] == ("day: hour", "day")
    assert built["shop", "day: hour"].equals(X["shop", "day: hour"])
    assert builder.transform(X.to_pandas()).equals(builder.transform(X))


def test_the_label_may_have_any_scale():
    X, y = table(90)
    small, large = (clone(BUILDER).fit_transform(X, y * scale) for scale in (2.0**-400, 2.0**400))
    for name in "text: text effect", "shop + text: level effect":
        np.testing.assert_allclose(small[name] * 2.0**400, large[name] * 2.0**-400)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"texts": ["size"]}, "'size' of X must hold text"),
        ({"dates": {"shop": CALENDAR}}, "'shop' of X must hold datetimes"),
        ({"dates": {"day": ["year"]}}, "not .'year'"),
        ({"categories": ["town"]}, "lacks the columns .'town'"),
        ({"classes": [0, 2]}, "holds 1, which is not among the classes"),
    ],
)
def test_bad_parameters(parameters, message):
    with pytest.raises(ValueError, match=message):
        FeatureBuilder(**parameters).fit(table(30)[0], np.arange(30) % 2)
