"""The default search: honest scores, a budget that is kept, and a model that goes everywhere."""

import itertools

import numpy as np
import onnxruntime
import polars as pl
import pytest
from numpy.testing import assert_allclose

import cobblers
from cobblers import TableModel, fit_table
from cobblers.base.errors import InputError
from cobblers.workflow.study.trial import Trial
from cobblers.workflow.table_model.model import load_table_predictor

CLOCK_READERS = ["base.progress"] + [
    f"workflow.study.{name}" for name in ("budget", "fitting", "search", "trial")
]


def shops(n_rows, seed=0):
    """A positive, skewed label, from a number, a date and a category of many levels."""
    random = np.random.default_rng(seed)
    size, shop = random.normal(size=n_rows), random.integers(40, size=n_rows)
    day = random.integers(18_000, 18_400, n_rows)
    effect = np.sin(2 * size) + shop % 2 + (day % 7 == 0) + random.normal(size=n_rows) / 4
    columns = {
        "size": np.where(random.random(n_rows) < 0.05, np.nan, size),
        "shop": [f"s{number}" for number in shop],
        "day": day.astype("M8[D]"),
        "y": np.exp(effect),
    }
    return pl.DataFrame(columns).fill_nan(None)


def classed(frame, n_classes):
    codes = frame["y"].rank("ordinal").to_numpy().astype(int) - 1
    return frame.with_columns(y=np.array(list("abc"))[codes * n_classes // len(codes)])


@pytest.fixture
def clock(monkeypatch):
    """Each fit of a fold takes a second, and nothing else takes any time."""
    now, run = [0.0], Trial.run

    def timed(trial, *arguments):
        has_begun = itertools.count()

        def read():  # the trial reads the clock as it starts, and again as it ends
            now[0] += next(has_begun) == 1
            return now[0]

        monkeypatch.setattr("cobblers.workflow.study.trial.perf_counter", read)
        run(trial, *arguments)

    for module in CLOCK_READERS:
        monkeypatch.setattr(f"cobblers.{module}.perf_counter", lambda: now[0])
    monkeypatch.setattr(Trial, "run", timed)
    return now


def assert_goes_everywhere(study, new, path):
    study.save(path)
    expected = study.model.predict(new)
    assert TableModel.load(path).predict(new).equals(expected)
    assert load_table_predictor(path, 1).predict(new).equals(expected)
    graph = cobblers.to_onnx(cobblers.load(path)).SerializeToString()
    feed = {
        "size": new["size"].to_numpy(),
        "shop": new["shop"].to_numpy(),
        "day": new["day"].dt.epoch("s").to_numpy().astype(float),
    }
    answers = onnxruntime.InferenceSession(graph).run(None, feed)[-1].reshape(new.height, -1)
    assert_allclose(answers, expected[:, -answers.shape[1] :].to_numpy(), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("budget", [None, 1e6])
@pytest.mark.parametrize("classify", [True, False])
def test_random_labels_are_at_chance_beside_text_and_many_levels(classify, budget, clock):
    random, n_rows = np.random.default_rng(1), 300
    words = ["".join(random.choice(list("abcdefgh"), 5)) for _ in range(200)]
    frame = shops(n_rows).with_columns(
        shop=np.char.add("s", random.integers(100, size=n_rows).astype(str)),
        review=pl.Series([" ".join(random.choice(words, 8)) for _ in range(n_rows)]),
        y=random.permutation(["a", "b"] * (n_rows // 2))
        if classify
        else random.normal(size=n_rows),
    )
    study = fit_table(frame, "y", budget=budget, n_jobs=1)
    assert study.problem.texts == ("review",)
    assert budget is None or "slow-boosting" in str(study)
    assert max(entry.score for entry in study.comparison) < study.baseline + 0.02
    if classify:
        for scores in study.other_scores.values():
            assert max(scores.values()) < 0.5 + 3 * 0.58 / n_rows**0.5
    assert study.verdict.startswith("No clear signal")


def test_the_seed_alone_decides_the_predictions():
    frame = classed(shops(150), 3)
    one, two = (fit_table(frame, n_jobs=n_jobs) for n_jobs in (1, 2))
    assert one.out_of_fold().equals(two.out_of_fold())
    assert one.model.predict(frame).equals(two.model.predict(frame))


def test_the_hopeless_get_one_fold_unless_they_are_named(monkeypatch):
    X = np.random.default_rng(0).normal(size=(600, 3))
    frame = pl.DataFrame(X).with_columns(y=X.sum(axis=1))
    names, run = [], Trial.run

    def counted(trial, *arguments):
        names.append(trial.candidate.spec.name)
        run(trial, *arguments)

    monkeypatch.setattr(Trial, "run", counted)
    study = fit_table(frame, settings={"n_estimators": 5, "extra-trees.max_depth": 2})
    assert [names.count(name) for name in ("forest", "extra-trees", "tree")] == [1, 5, 5]
    assert "forest" not in study.comparison.oof
    assert any("Dropped after one fold" in note and "forest" in note for note in study.notes)


@pytest.mark.parametrize(
    ("n_classes", "options"),
    [
        (0, {"metric": "rmsle"}),
        (0, {"metric": "mae"}),
        (0, {"time": "day"}),
        (2, {"time": "day"}),
        (3, {}),
        ("rare", {}),
    ],
)
def test_the_default_choice_goes_everywhere(n_classes, options, tmp_path):
    frame = shops(150)
    if n_classes:
        frame = classed(frame, 2 if n_classes == "rare" else n_classes)
    if n_classes == "rare":  # so one fold's training rows lack it
        frame[0, "y"] = "ab"
    study = fit_table(frame, **options)
    assert not study.verdict.startswith("No clear signal") or "time" in options
    assert_goes_everywhere(study, shops(30, 1), tmp_path / "m")


@pytest.mark.parametrize(("n_classes", "options"), [(0, {"metric": "rmsle"}), (2, {}), (3, {})])
def test_a_stack_of_every_candidate_goes_everywhere(n_classes, options, tmp_path):
    frame = classed(shops(80), n_classes) if n_classes else shops(80)
    frame[0, "y"] = {0: 0, 2: "a", 3: "ab"}[n_classes]
    study = fit_table(frame, method="stacking", settings={"n_estimators": 4}, **options)
    assert_goes_everywhere(study, shops(30, 1), tmp_path / "m")


def test_a_budget_is_kept_and_a_larger_one_tries_more(clock, tmp_path):
    counts = []
    for budget in 1e-3, 25, 60:
        clock[0] = 0
        study = fit_table(shops(80), budget=budget, settings={"n_estimators": 4}, n_jobs=1)
        assert clock[0] <= max(budget, 5)  # the first candidate's folds are always fitted
        counts.append(len(study.comparison.oof))
        assert_goes_everywhere(study, shops(30, 1), tmp_path / "m")
    assert 1 == counts[0] < counts[1] < counts[2]


def test_candidates_that_get_no_time_are_noted(clock):
    study = fit_table(shops(80), budget=1, settings={"forest.max_depth": 3}, n_jobs=1)
    assert "no time for them: " in study.notes[-1]
    assert {"linear", "forest"} <= set(study.notes[-1].split(": ")[1].rstrip(".").split(", "))


@pytest.mark.parametrize("budget", [0, -1, np.nan, np.inf, "10"])
def test_a_bad_budget_is_refused(budget):
    with pytest.raises(InputError, match="seconds above 0"):
        fit_table(shops(20), budget=budget)
