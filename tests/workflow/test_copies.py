"""Copies of a row, in the folds and in the test rows."""

import numpy as np
import polars as pl
import pytest

import cobblers
from cobblers.cli.results import show_study
from cobblers.selection.copies import find_copies

QUICK = {"method": "forest", "settings": {"n_estimators": 20}, "metric": "accuracy"}


def numbered_slowly(rows):
    seen = {}
    return [seen.setdefault(repr(row), len(seen)) for row in rows.tolist()]


def noise(n_rows, seed=0):
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, n_rows))
    return pl.DataFrame({"a": a, "b": b, "y": random.choice(["p", "q"], n_rows)})


@pytest.mark.parametrize("n_copies", [30, 900])
@pytest.mark.parametrize("n_serials", [0, 1, 3])
@pytest.mark.parametrize("seed", range(4))
def test_copies_are_found_behind_columns_that_never_repeat(seed, n_serials, n_copies):
    random = np.random.default_rng(seed)
    X = random.integers(5, size=(300, 12)) * 1.0 if seed % 2 else random.normal(size=(300, 3))
    X[random.random(X.shape) < 0.01] = np.nan
    y = random.integers(2, size=300) if seed < 2 else random.normal(size=300)
    rows = random.permutation(np.r_[:300, random.integers(300, size=n_copies)])
    serials = random.random((len(rows), n_serials))
    assert find_copies(np.c_[serials, X[rows]], y[rows]).tolist() == numbered_slowly(X[rows])


def test_a_repeated_grid_is_found_behind_a_shuffled_serial_number():
    random = np.random.default_rng(0)
    grid, y = np.tile(np.indices((4, 4, 4, 4)).reshape(4, -1).T, (2, 1)), random.random(256)
    numbers = find_copies(np.c_[grid, random.permutation(512)], np.tile(y, 2))
    assert numbers.tolist() == numbered_slowly(grid)


@pytest.mark.parametrize("label", ["measurement", "categories", "rare", "noise"])
@pytest.mark.parametrize("shape", ["few", "many", "one-hot", "redundant"])
@pytest.mark.parametrize("n_rows", [200, 3000])
def test_rows_that_share_categories_and_differ_in_a_measurement_are_no_copies(n_rows, shape, label):
    random = np.random.default_rng(0)
    level, measured = random.integers(15, size=n_rows), random.normal(size=n_rows)
    categories = {
        "few": random.integers(3, size=(n_rows, 2)),
        "many": random.integers(4, size=(n_rows, 5)),
        "one-hot": np.eye(15)[level],
        "redundant": np.c_[level, level * 7, level % 4],
    }[shape]
    y = {
        "measurement": measured > 0,
        "categories": categories[:, 0] > 0,
        "rare": random.random(n_rows) < 0.02,
        "noise": random.normal(size=n_rows),
    }[label]
    assert find_copies(np.c_[categories, measured], y) is None


def test_noise_scores_as_noise_however_its_copies_are_numbered():
    frame = pl.concat([noise(200)] * 3).sample(fraction=1, shuffle=True, seed=0)
    ticket = pl.Series(np.random.default_rng(0).permutation(600))
    study = cobblers.fit_table(frame.select(ticket.alias("ticket"), pl.all()), **QUICK)
    assert "ticket" in study.model.features
    assert study.comparison.best.score < 0.62


def test_training_rows_among_the_test_rows_are_reported_beside_the_score(capsys):
    train, new = noise(200), noise(80, seed=1)
    unlabelled = train[:3].with_columns(y=pl.lit(None, pl.String))
    study = cobblers.fit_table(train, test=pl.concat([unlabelled, train[:120], new]), **QUICK)
    assert study.test_overlap == study.summary()["test"]["overlap"] == 120
    note, _, score = study.notes[-1].rpartition(" ")
    assert note == "120 of the 200 test rows repeat a training row. On the others, accuracy is"
    assert float(score[:-1]) == pytest.approx(study.model.evaluate(new).scores["accuracy"], 1e-3)
    show_study(study)
    assert "On the 200 test rows, of which 120 repeat a training row" in capsys.readouterr().out


@pytest.mark.parametrize(("seed", "overlap"), [(0, 100), (1, 0)])
def test_the_overlap_is_all_or_nothing(seed, overlap):
    study = cobblers.fit_table(noise(100), test=noise(100, seed), **QUICK)
    assert study.test_overlap == overlap
    assert any("repeat a training row" in note for note in study.notes) == bool(overlap)


@pytest.mark.parametrize("hiding", [["source"], ["day"], ["source", "day", "serial"]])
@pytest.mark.parametrize(("n_rows", "width", "decimals"), [(300, 4, 9), (300, 40, 1), (3000, 4, 2)])
@pytest.mark.parametrize("n_times", [2, 3])
def test_copies_are_found_behind_columns_that_repeat(n_times, n_rows, width, decimals, hiding):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(n_rows, width)).round(decimals), random.integers(2, size=n_rows)
    rows = np.tile(np.arange(n_rows), n_times)
    extra = {
        "source": np.repeat(np.arange(n_times), n_rows),
        "day": random.integers(365, size=len(rows)),
        "serial": random.permutation(len(rows)),
    }
    table = np.column_stack([*(extra[name] for name in hiding), X[rows]])
    assert find_copies(table, y[rows]).tolist() == rows.tolist()
