"""Everything that the command knows about a candidate follows from its row in the table."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import cobblers
from cobblers.base.errors import InputError
from cobblers.workflow.candidates.table import method_names, select_specs

NEW_FILE = """
from cobblers import BaggingRegressor

def build(context):
    return BaggingRegressor(context.base_learner(), max_features=0.5)
"""
# The row is added before the command is imported, as an edit of the table would add it.
COMMAND_WITH_NEW_ROW = """
import sys
from cobblers.workflow.candidates.table import CANDIDATES, CandidateSpec, Sizing
CANDIDATES.append(CandidateSpec("subspaces", "subspaces:build", Sizing.BAGGED, ("regression",)))

from cobblers.cli.app import main
status = main(sys.argv[1:])
if "--help" in sys.argv:
    assert not {"numpy", "sklearn", "subspaces"} & sys.modules.keys()
sys.exit(status)
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("subspaces.py").write_text(NEW_FILE)
    X = np.random.default_rng(0).normal(size=(120, 4))
    pl.DataFrame(X).with_columns(y=X.sum(axis=1)).write_csv("t.csv")

    def run(arguments):
        command = [sys.executable, "-c", COMMAND_WITH_NEW_ROW, *arguments.split()]
        environment = os.environ | {"PYTHONIOENCODING": "utf-8"}
        return subprocess.check_output(command, encoding="utf-8", env=environment)

    return run


def test_a_new_candidate_is_in_the_help_which_stays_light(run):
    assert "subspaces" in run("fit --help")


def test_a_new_candidate_is_set_sized_fitted_and_reported(run):
    summary = json.loads(run("fit t.csv --method subspaces --set subspaces.max_depth=3 --json"))
    model = cobblers.load("t.cobblers").estimator_
    assert summary["chosen"] == "subspaces"
    assert (model.max_features, model.estimator.max_depth) == (0.5, 3)
    assert model.n_estimators == summary["sizes"]["subspaces"]
    assert f"at {model.n_estimators}" in Path("t.html").read_text("utf-8")


def test_auto_compares_a_new_candidate(run):
    summary = json.loads(run("fit t.csv --set n_estimators=3 --json"))
    assert {"subspaces", "forest"} <= {entry["name"] for entry in summary["leaderboard"]}


def test_auto_with_another_learner_compares_it_alone_bagged_and_boosted():
    specs = select_specs("auto", "svm", "regression")
    assert [spec.name for spec in specs] == ["single", "bagging", "adaboost"]


def test_an_unknown_method_is_answered_with_the_known_ones():
    with pytest.raises(InputError, match=", ".join(method_names())):
        select_specs("forests", "tree", "regression")
