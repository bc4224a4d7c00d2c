"""`blend` on tables whose best combination is known."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import expit, softmax

from cobblers import blend

GENERATOR = np.random.default_rng(0)
NOISE = GENERATOR.normal(size=(3, 1000))
Y = GENERATOR.integers(2, size=1000)
SHARES = {name: expit(2 * (2 * Y - 1 + noise)) for name, noise in zip("abc", NOISE, strict=True)}


def test_independent_evidence_is_multiplied_by_the_stack():
    test = pd.DataFrame({"c": [0.8, 0.3], "a": [0.8, 0.3], "b": [0.5, 0.5]})
    result = blend(SHARES, np.array(["no", "yes"])[Y], test)
    assert (result.method, result.entries[-1].name) == ("stack", "best single")
    assert result.predictions == pytest.approx([16 / 17, 9 / 58], abs=0.05)
    assert result.predict(test).tolist() == ["yes", "no"]


def test_containers_agree():
    frame, expected = pd.DataFrame(SHARES), [entry.score for entry in blend(SHARES, Y)]
    both = np.stack([1 - frame, frame], axis=2)
    for table in frame, pl.DataFrame(SHARES), frame.to_numpy(), both:
        assert [entry.score for entry in blend(table, Y)] == pytest.approx(expected)


@pytest.mark.parametrize("unit", [1, 1e-9])
def test_regression_finds_the_weights_in_any_unit(unit):
    y = NOISE[0] * unit
    table = {"up": y + NOISE[1] * unit, "down": y - NOISE[1] * unit / 3, "junk": NOISE[2] * unit}
    result = blend(table, y, {"junk": [5 * unit], "down": [4 * unit], "up": [0]})
    assert (result["greedy"].score, result["stack"].score) == pytest.approx((1, 1))
    assert result.predictions / unit == pytest.approx([3])
    assert result.member_scores["down"] == pytest.approx(8 / 9, abs=0.02)


def test_class_columns_are_matched_by_name():
    generator = np.random.default_rng(1)
    codes, classes = generator.integers(3, size=300), np.array(["x", "y", "z"])
    first, second = softmax(2 * np.eye(3)[codes] + generator.normal(size=(2, 300, 3)), axis=2)
    turned = pd.DataFrame(second, columns=classes)[["z", "x", "y"]]
    result = blend({"a": first, "b": second}, classes[codes], {"b": turned, "a": first})
    assert result.predictions == pytest.approx(result.predict_proba({"a": first, "b": second}))
    assert (result.predictions.argmax(axis=1) == codes).mean() > 0.93


def test_rank_mean_ignores_each_member_s_scale():
    table = {"a": SHARES["a"], "b": 0.5 + SHARES["b"] / 1000, "c": 0.5 + SHARES["c"] / 1000}
    result = blend(table, Y, scoring="roc_auc")
    assert result["rank mean"].score > result["mean"].score + 0.03


def test_choosing_among_many_random_members_stays_at_chance():
    table = np.random.default_rng(2).random((1000, 30))
    leave_one_out_prior = (Y.sum() - Y) / (len(Y) - 1)  # which gives the label away, backwards
    for entry in blend(np.column_stack([table, leave_one_out_prior]), Y, scoring="roc_auc"):
        assert 0.4 < entry.score < 0.555, entry.name


def test_a_certain_probability_is_not_read_as_the_class_1():
    assert blend(SHARES, Y + 1).predict(dict.fromkeys("abc", (1.0,))).tolist() == [2]


@pytest.mark.parametrize(
    ("oof", "test", "message"),
    [
        ({}, None, "no members"),
        (SHARES["a"], None, "A prediction table is"),
        ({"a": SHARES["a"][1:]}, None, r"'a' has shape \(999,\), but 1000 rows"),
        ({"a": np.where(np.arange(1000) == 7, np.nan, 0.5)}, None, "'a' has NaN.*row 7"),
        ({"a": NOISE[0]}, None, "neither probabilities nor classes"),
        ({"a": np.full((1000, 3), 1 / 3)}, None, "each of its 2 classes"),
        ({"a": np.full((1000, 2), 0.2)}, None, "sum to 0.4"),
        (SHARES, {"a": [0.1], "b": [0.1], "d": [0.1]}, "lacks 'c' and has in addition 'd'"),
        (SHARES, {"a": [0.1], "b": [0.1], "c": [0.1, 0.2]}, "'c' has shape"),
        (SHARES, {"a": [0.1], "b": [np.nan], "c": [0.1]}, "'b' has NaN"),
    ],
)
def test_bad_tables(oof, test, message):
    with pytest.raises(ValueError, match=message):
        blend(oof, Y, test)
