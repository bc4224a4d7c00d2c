"""`cobblers predict` answers from the model file as the whole estimator would."""

import random
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

import cobblers
from cobblers.combining.calibration import TemperedClassifier
from cobblers.combining.clipping import ClippedRegressor
from cobblers.combining.rules import RULES
from cobblers.combining.standardiser import Standardiser
from cobblers.storage.model_file.files import load_predictor
from cobblers.storage.predictors import SavedPredictor
from cobblers.workflow.candidates.table import AUTO, CANDIDATES, select_specs
from cobblers.workflow.table_model.model import TableModel, load_table_predictor
from storage.specimens import ESTIMATOR_NAMES, FIXTURES, edit_json, specimen, table

TARGETS = {"two": "classification", "three": "classification", "value": "regression"}
CLASSIC = ["bagging", "adaboost", "logitboost", "l2boost"]
METHODS = [
    (target, method)
    for target, task in TARGETS.items()
    for method in (
        *(spec.name for spec in select_specs(AUTO, "tree", task, CLASSIC)),
        "combination",
    )
]
UNSIZED = {spec.name for spec in CANDIDATES if spec.sizing is None}
PROGRAM = """
import sys
import scipy.special  # in older releases it imports scipy.sparse
unavoidable = set(sys.modules)
from cobblers.cli.app import main

for model in sys.argv[1:]:
    assert main(["predict", model, "new.csv", "-o", "out.csv"]) == 0
slow = "sklearn skops pandas scipy.stats scipy.sparse numba joblib rich"
print("Imported:", *sorted((sys.modules.keys() - unavoidable) & set(slow.split())))
"""


def rows(n_rows, seed, colours=("red", "green", "blue")):
    """Features of every kind, and each of TARGETS."""
    draw = np.random.default_rng(seed)
    size, days = draw.normal(size=n_rows), draw.integers(900, size=n_rows)
    X = pd.DataFrame(
        {
            "size": np.where(draw.random(n_rows) < 0.1, np.nan, size),
            "count": draw.integers(9, size=n_rows),
            "colour": draw.choice(colours, n_rows),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"),
        }
    )
    value = size + (X["colour"] == "red").to_numpy() + days / 900 + draw.normal(size=n_rows) / 2
    three = np.array(["low", "middle", "high"])[np.digitize(value, [0.3, 1.3])]
    return X, {"two": np.where(value > 1, "yes", "no"), "three": three, "value": value}


X, Y = rows(150, 0)
NEW = rows(60, 1, ("red", "green", "blue", "unseen"))[0]


def linear(model):
    return make_pipeline(Standardiser(), model)


def combination(target, rule="mean"):
    """The largest kind of model that `cobblers fit` chooses by default."""
    if target == "value":
        members = [
            ("linear", linear(Ridge())),
            ("forest", cobblers.RandomForestRegressor(5, random_state=0)),
            ("boosting", cobblers.L2BoostRegressor(n_estimators=5, random_state=0)),
        ]
        vote = cobblers.VotingRegressor(members, weights=[3, 2, 2], rule=rule, cv=2)
        return ClippedRegressor(vote, 3.5).fit(X, Y[target] + 3)
    members = [
        ("linear", linear(LogisticRegression())),
        ("forest", cobblers.RandomForestClassifier(5, random_state=0)),
        ("boosting", cobblers.LogitBoostClassifier(n_estimators=5, random_state=0)),
    ]
    vote = cobblers.VotingClassifier(members, voting="soft", weights=[3, 2, 2], rule=rule, cv=2)
    return TemperedClassifier(vote, 0.7).fit(X, Y[target])


def assert_same_answers(path, data, *, is_quick=True):
    quick, whole = load_table_predictor(path, 2), TableModel.load(path)
    assert isinstance(quick.estimator, SavedPredictor) == is_quick
    for part in data, data[:1]:
        notes, expected_notes = [], []
        found = quick.predict(part, notes=notes)
        expected = whole.predict(part, notes=expected_notes)
        assert (found.schema, found.rows()) == (expected.schema, expected.rows())
        assert notes == expected_notes


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.cobblers"


@pytest.mark.parametrize(("target", "method"), METHODS)
def test_every_default_method(target, method, path):
    settings = {} if method in UNSIZED else {"n_estimators": 6}
    y = Y[target] + 3 if target == "value" else Y[target]  # some methods take no negative label
    cobblers.fit_table(X.assign(y=y), "y", method=method, settings=settings).save(path)
    assert_same_answers(path, NEW, is_quick=method != "log-boosting")


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("target", TARGETS)
def test_tempered_and_clipped_combinations(target, rule, path):
    cobblers.save(combination(target, rule), path)
    assert_same_answers(path, NEW)


@pytest.mark.parametrize("family", ["Linear", "Kernel", "Neighbors"])
@pytest.mark.parametrize("target", TARGETS)
def test_learners_that_are_not_trees(target, family, path):
    kind = getattr(cobblers, family + ("Regressor" if target == "value" else "Classifier"))
    cobblers.save(kind().fit(X, Y[target]), path)
    assert_same_answers(path, NEW)


@pytest.mark.parametrize("model", [Lasso(0.01), LinearRegression()])
def test_other_penalties(model, path):
    cobblers.save(linear(model).fit(X, Y["value"]), path)
    assert_same_answers(path, NEW)


def test_many_rows_without_names(path):
    numbers = np.random.default_rng(0).normal(size=(6_000, 3))
    model = cobblers.AdaBoostClassifier(DecisionTreeClassifier(max_depth=2), n_estimators=30)
    cobblers.save(model.fit(numbers[:200], numbers[:200].sum(axis=1) > 0), path)
    assert_same_answers(path, pl.DataFrame(numbers))


@pytest.mark.parametrize(
    "path",
    [path for path in sorted(FIXTURES.glob("format-?/**/*")) if path.stem in ESTIMATOR_NAMES],
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
def test_saved_estimators(path):
    name = path.stem
    is_quick = not name.startswith(("Stacking", "DynamicVoting", "VotingClassifier"))  # hard votes
    assert_same_answers(path, table()[0], is_quick=is_quick)


@pytest.mark.parametrize(
    "model",
    [
        Ridge(),
        make_pipeline(StandardScaler(), Ridge()),
        make_pipeline(Standardiser(), Standardiser(), Ridge()),
        cobblers.BaggingRegressor(Ridge(), 2),
        linear(cobblers.RandomForestRegressor(2)),
    ],
)
def test_other_models_load_in_full(model, path):
    numbers = X[["size", "count"]].fillna(0)
    cobblers.save(model.fit(numbers, Y["value"]), path)
    assert_same_answers(path, numbers, is_quick=False)


def test_several_outputs_are_refused(path):
    cobblers.save(cobblers.RandomForestRegressor(2).fit(X, np.c_[Y["value"], Y["value"]]), path)
    with pytest.raises(ValueError, match="one label"):
        load_table_predictor(path, 1)


@pytest.mark.parametrize(
    ("kind", "change", "message"),
    [
        ("bagged", {"bags": {"tuple": []}}, "members and their bags disagree"),
        ("header", {"n_features": 1, "labels": {"tuple": ["size"]}}, "is damaged"),
        ("tree_members", {"schema": {"object": 10_000}}, "refers to itself or a later one"),
    ],
)
def test_a_damaged_file_is_refused(kind, change, message, path):
    def damage(document):
        next(item for item in document["objects"] if item["type"] == kind)["fields"].update(change)

    cobblers.save(specimen("RandomForestClassifier"), path)
    edit_json(path, damage)
    assert load_predictor(path, 1) is None
    with pytest.raises(ValueError, match=message):
        load_table_predictor(path, 1)


def test_flipped_bits_are_refused_or_change_no_answer(path):
    cobblers.save(combination("three"), path)
    content, expected = path.read_bytes(), TableModel.load(path).predict(NEW)
    draw, n_refused = random.Random(0), 0
    for _ in range(60):
        damaged = bytearray(content)
        damaged[draw.randrange(len(content))] ^= 1 << draw.randrange(8)
        path.write_bytes(damaged)
        try:
            model = load_table_predictor(path, 1)
        except ValueError:
            n_refused += 1
        else:
            assert model.predict(NEW).equals(expected)
    assert n_refused


def test_the_command_imports_no_slow_library(tmp_path):
    X.to_csv(tmp_path / "new.csv", index=False)
    for target in TARGETS:
        cobblers.save(combination(target), tmp_path / target)
    study = cobblers.fit_table(X.assign(y=Y["two"]), "y", settings={"n_estimators": 6})
    study.save(tmp_path / "chosen")
    command = [sys.executable, "-c", PROGRAM, *TARGETS, "chosen"]
    for _ in range(2):  # the first run may compile kernels
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    assert result.stdout.splitlines()[-1] == "Imported:"
