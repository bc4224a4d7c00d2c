"""Thresholds and intervals, from `fit_table` through the file, the command and ONNX."""

import pickle

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from typer.testing import CliRunner

import cobblers
from cobblers import diagnostics
from cobblers.cli.app import app
from cobblers.decisions.conformal import conformal_quantiles
from cobblers.decisions.rules import SHARES
from cobblers.workflow.table_model.model import TableModel, load_table_predictor


def loans(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=(2, n_rows))
    is_bad = rng.random(n_rows) < 1 / (1 + np.exp(3.2 - 1.2 * a))
    return pl.DataFrame({"a": a, "b": b, "y": np.where(is_bad, "bad", "good")})


def prices(n_rows, seed=0):
    """The noise is skewed, and grows with the price and in one shop."""
    rng = np.random.default_rng(seed)
    size, is_erratic = rng.uniform(1, 5, n_rows), rng.random(n_rows) < 0.3
    noise = (rng.exponential(size=n_rows) - 1) * np.where(is_erratic, 0.6, 0.1)
    shop = np.where(is_erratic, "market", "mall")
    return pl.DataFrame({"size": size, "shop": shop, "y": 10 * size * (1 + noise)})


def fit(table, **options):
    return cobblers.fit_table(table, "y", **{"method": "linear", "n_jobs": 1} | options)


def run_onnx(model, inputs, **options):
    runtime = pytest.importorskip("onnxruntime")
    session = runtime.InferenceSession(cobblers.to_onnx(model, **options).SerializeToString())
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, inputs), strict=True))


@pytest.fixture(scope="module")
def rare():
    return fit(loans(3000))


@pytest.fixture(scope="module")
def skewed():
    return fit(prices(3000))


def test_a_rare_class_is_flagged_by_default_and_the_verdict_counts_it(rare):
    (caught, missed), (alarms, _) = rare.validation.confusion
    assert caught > 0.25 * (caught + missed)
    assert f"catches {caught} of {caught + missed} " in rare.verdict
    assert f"raises {alarms} false alarms" in rare.verdict
    assert rare.model.evaluate(loans(5000, 1)).recall[0] > 0.25
    assert rare.model.evaluate(loans(5000, 1), threshold=0.5).recall[0] < 0.15


def test_a_rare_no_is_flagged_unless_yes_is_named():
    table = loans(1000).with_columns(pl.col("y").replace({"bad": "no", "good": "yes"}))
    assert fit(table).threshold.positive == "no"
    assert fit(table, positive="yes").threshold is None


def test_without_a_signal_nothing_is_flagged():
    assert fit(loans(1000).drop("a")).threshold is None


def test_accuracy_keeps_the_likeliest_class():
    study = fit(loans(1000), metric="accuracy")
    found = study.model.predict(loans(1000, 1))
    assert study.threshold is None
    assert_array_equal(found["prediction"] == "bad", found["probability_bad"] > 0.5)


@pytest.mark.parametrize(("kind", "level"), [("recall", 0.8), ("precision", 0.25)])
def test_a_level_is_met_on_new_rows(kind, level):
    test = fit(loans(8000), test=loans(20_000, 1), **{kind: level}).test
    assert getattr(test, kind)[0] == pytest.approx(level, abs=0.05)


def test_weights_count_towards_the_recall():
    table = loans(4000).with_columns(w=pl.when(pl.col("a") < 0.5).then(9.0).otherwise(1.0))
    study = fit(table, weight="w", recall=0.7)
    assert study.model.evaluate(table, weight="w").recall[0] == pytest.approx(0.7, abs=0.03)
    assert study.model.evaluate(table).recall[0] > 0.8


def test_a_precision_out_of_reach_is_said_so():
    study = fit(loans(2000), precision=0.99)
    assert not study.threshold.is_met
    assert "none reaches 99%" in study.verdict


def test_f1_ranks_candidates_and_guessing_at_their_own_thresholds():
    study = fit(loans(3000), metric="f1")
    assert study.comparison.best.score == pytest.approx(study.validation.scores["f1"], abs=0.02)
    assert study.comparison.best.score > 0.25
    assert fit(loans(3000).drop("a"), metric="f1").verdict.startswith("No clear signal")


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (loans, {"recall": 80}, "at most 1"),
        (loans, {"recall": 0.8, "cost": "1:2"}, "only one"),
        (loans, {"cost": "5"}, "such as 1:10"),
        (loans, {"cost": (0, 1)}, "above 0"),
        (prices, {"precision": 0.5}, "two classes"),
    ],
)
def test_a_bad_goal_is_refused(table, options, message):
    with pytest.raises(ValueError, match=message):
        fit(table(200), **options)


def test_every_route_gives_the_same_classes_and_sets(rare, tmp_path):
    rare.save(path := tmp_path / "m")
    X = loans(4000, 1).drop("y")
    expected, loaded = rare.model.predict(X, interval=0.9), cobblers.load(path)
    quick = load_table_predictor(path, 1)
    assert not isinstance(quick, TableModel)
    assert quick.predict(X, interval=0.9).equals(expected)
    graph = run_onnx(loaded, {"X": X.to_numpy()}, interval=0.9)
    for labels in graph["label"], loaded.predict(X), quick.estimator.predict(X):
        assert_array_equal(labels, expected["prediction"])
    sets = pickle.loads(pickle.dumps(loaded)).predict_set(X, 0.9)
    assert_array_equal(graph["plausible"], sets)
    assert_array_equal(sets[:, 0], expected["plausible"].str.contains("bad"))
    is_bad = (loans(4000, 1)["y"] == "bad").to_numpy()
    assert [sets[is_bad, 0].mean(), sets[~is_bad, 1].mean()] == pytest.approx([0.9] * 2, abs=0.07)
    low = quick.predict(X, threshold=0.02)["prediction"]
    assert_array_equal(low == "bad", expected["probability_bad"] >= 0.02)
    assert_array_equal(low, loaded.predict(X, threshold=0.02))


@pytest.mark.parametrize("level", [0.5, 0.9, 0.98])
def test_intervals_cover_their_level_in_each_shop(skewed, level):
    new = prices(20_000, 1)
    found = new.hstack(skewed.model.predict(new, interval=level))
    shares = found.group_by("shop").agg(pl.col("y").is_between("lower", "upper").mean())
    assert shares["y"].to_list() == pytest.approx([level] * 2, abs=0.25 * (1 - level) + 0.02)
    assert skewed.intervals.at(level).covered == pytest.approx(level, abs=0.02)


def test_intervals_follow_the_noise(skewed):
    rows = pl.DataFrame({"size": [1.5, 4.5, 4.5], "shop": ["mall", "mall", "market"]})
    middle, lower, upper = skewed.model.predict(rows, interval=0.9).to_numpy().T
    assert ((upper - lower)[1:] > 2 * (upper - lower)[:-1]).all()
    assert (upper - middle > 1.5 * (middle - lower)).all()


def test_intervals_are_those_of_new_groups():
    def table(seed):
        rng = np.random.default_rng(seed)
        shop, (x, effect) = np.repeat(np.arange(150), 8), rng.normal(size=(2, 150))
        jitter = rng.normal(0, 0.001, (2, 1200))
        return pl.DataFrame({"g": shop, "x": x[shop] + jitter[0], "y": effect[shop] + jitter[1]})

    new, model = table(1), fit(table(0), group="g", method="forest").model
    found = model.predict(new, interval=0.9)
    assert new["y"].is_between(found["lower"], found["upper"]).mean() > 0.8


def test_intervals_in_time_order_come_from_later_rows():
    table = prices(1000).with_columns(t=pl.int_range(1000), y=pl.col("y") + pl.int_range(1000) / 50)
    intervals = fit(table, time="t").intervals
    assert_array_equal(intervals.y, table["y"][500:])


def test_every_route_gives_the_same_intervals(skewed, tmp_path):
    skewed.save(path := tmp_path / "m")
    X = prices(300, 1).drop("y")
    expected, loaded = skewed.model.predict(X, interval=0.8), cobblers.load(path)
    quick = load_table_predictor(path, 1)
    assert not isinstance(quick, TableModel)
    assert quick.predict(X, interval=0.8).equals(expected)
    assert_allclose(loaded.predict_interval(X, 0.8), expected["lower", "upper"])
    graph = run_onnx(loaded, {column.name: column.to_numpy() for column in X}, interval=0.8)
    for column in expected:
        assert_allclose(graph[column.name], column)


def test_a_clone_calibrates_itself(skewed, rare):
    table, new = prices(1500, 2), prices(3000, 3)
    model = clone(skewed.model.estimator).fit(table.drop("y"), table["y"])
    lower, upper = model.predict_interval(new.drop("y")).T
    assert new["y"].is_between(pl.Series(lower), pl.Series(upper)).mean() == pytest.approx(
        0.9, 0.04
    )
    X, y = loans(1000).drop("y"), loans(1000)["y"]
    model = clone(rare.model.estimator).fit(X, y)
    assert_array_equal(model.predict(X) == "bad", model.predict_proba(X)[:, 0] >= model.threshold)


def test_diagnostics_see_the_ensemble_inside():
    X, y = prices(300).drop("y"), prices(300)["y"]
    model = fit(prices(300), method="forest", settings={"n_estimators": 20}).model.estimator
    for name in "diversity", "oob_importances", "size_curve", "select_members":
        outer, inner = (getattr(diagnostics, name)(m, X, y) for m in (model, model.estimator_))
        assert repr(outer) == repr(inner)
    assert_array_equal(model.feature_importances_, model.estimator_.feature_importances_)


def test_quantiles_are_the_conformal_order_statistics():
    quantiles = conformal_quantiles(np.arange(99.0, 0, -1), np.full(99, 3.0))
    assert_allclose(np.interp([0.05, 0.5, 0.95], SHARES, quantiles), [5, 50, 95])
    assert np.isnan(quantiles[SHARES < 0.01]).all()


def test_what_a_model_cannot_give_is_refused(skewed, tmp_path):
    X = prices(5).drop("y")
    for options, message in [
        ({"interval": 90}, "between 0 and 1"),
        ({"interval": 0.9999}, "too few rows"),
        ({"threshold": 0.5}, "two classes"),
    ]:
        with pytest.raises(ValueError, match=message):
            skewed.model.predict(X, **options)
    cobblers.save(skewed.model.estimator.estimator_, tmp_path / "m")
    with pytest.raises(ValueError, match="Fit it again"):
        load_table_predictor(tmp_path / "m", 1).predict(X, interval=0.9)


def test_the_command_passes_its_options_on(tmp_path, monkeypatch):
    def run(line):
        result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
        assert result.exit_code == 0
        return " ".join(result.stdout.split())

    monkeypatch.chdir(tmp_path)
    loans(600).write_csv("t.csv")
    assert "at 1 a false alarm and 9 a miss" in run("fit t.csv --method linear --cost 1:9")
    assert "Predicts 'bad' from a probability of 0.1" in run("show t.cobblers")
    run("predict t.cobblers t.csv --threshold 0 --interval 0.9 -o p.csv")
    assert set(pl.read_csv("p.csv")["prediction", "plausible"].rows()) == {
        ("bad", "bad"),
        ("bad", "bad|good"),
    }
