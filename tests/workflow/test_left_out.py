"""Which candidates a study tries, and what it does when one fails or the time is up."""

import json
from dataclasses import replace
from zipfile import ZipFile

import numpy as np
import polars as pl
import pytest

import cobblers
from cobblers.base.errors import InputError
from cobblers.cli.app import main
from cobblers.combining.training import Training
from cobblers.metrics.scoring import Metric
from cobblers.selection.blenders import pool_geometrically
from cobblers.workflow.candidates.candidate import make_candidates
from cobblers.workflow.problem.problem import pose_problem
from cobblers.workflow.study import fitting

X = np.random.default_rng(0).normal(size=(120, 3))
TABLE = pl.DataFrame(X).with_columns(y=np.sin(2 * X[:, 0]) + X[:, 1])
# The first fold in time order has no label above 0, which the Poisson loss refuses.
LATE_SALES = TABLE.with_columns(y=np.exp(X[:, 0]) * (np.arange(120) > 60), day=np.arange(120))


def tried(table, method="auto", skip=()):
    problem = pose_problem(table, "y") if isinstance(table, pl.DataFrame) else table
    return set(make_candidates(problem, method, "tree", {}, "r2", 0, True, skip))


def names(study):
    return {entry.name for entry in study.comparison}


def test_skipping_keeps_training_rows_out_of_the_model(tmp_path, capsys):
    TABLE.write_csv(tmp_path / "t.csv")
    for skip, has_rows in ([], True), (["--skip", "kernel,knn"], False):
        path = tmp_path / f"{has_rows}.cobblers"
        assert not main(["fit", str(tmp_path / "t.csv"), "-o", str(path), "--json", *skip])
        assert ("kernel" in json.loads(capsys.readouterr().out)["weights"]) == has_rows
        with ZipFile(path) as file:
            content = b"".join(map(file.read, file.namelist()))
        assert (b"kernel_function" in content or b"neighbours_function" in content) == has_rows


def test_a_skipped_name_covers_its_variants():
    table = pl.DataFrame(np.random.default_rng(0).normal(size=(4100, 2)), ["x", "y"])
    left_out = tried(table) - tried(table, skip=["kernel, net", "tree"])
    assert left_out == {"kernel", "large-kernel", "net", "wide-net", "deep-net", "tree"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"skip": "kernal"}, "--skip takes any of .* not 'kernal'"),
        ({"skip": "kernel", "method": "large-kernel"}, "large-kernel is both skipped and asked"),
        ({"skip": "knn", "learner": "knn"}, "knn is both skipped and asked"),
        ({"skip": "single,bagging,adaboost", "learner": "svm"}, "leaves no candidate"),
    ],
)
def test_a_skip_that_cannot_be_met_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        cobblers.fit_table(TABLE, "y", **options)


def test_a_candidate_that_fails_on_a_fold_is_left_out_with_a_note():
    study = cobblers.fit_table(LATE_SALES, "y", time="day")
    assert "boosting" in names(study)
    assert "poisson-boosting" not in names(study)
    assert any("Left out poisson-boosting, which failed" in note for note in study.notes)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "poisson-boosting"}, "^loss='poisson' needs"),
        ({"settings": {"max_depth": -1}}, "max_depth"),
        (
            {
                "metric": "neg_mean_poisson_deviance",
                "skip": "tree,linear,kernel,knn,net,forest,extra-trees",
            },
            "No candidate could be fitted.*poisson",
        ),
    ],
)
def test_failures_that_stop_the_fit(options, message):
    with pytest.raises(ValueError, match=message):
        cobblers.fit_table(LATE_SALES, "y", time="day", **options)


@pytest.mark.parametrize("method", ["single", "bagging", "adaboost"])
def test_linear_members_are_clipped_for_rmsle(method):
    table = TABLE.with_columns(y=np.maximum(3 * X[:, 0], 0))
    study = cobblers.fit_table(table, "y", method=method, learner="linear", metric="rmsle")
    assert study.model.predict(table.drop("y"))["prediction"].min() == 0


def test_dense_learners_are_not_tried_where_the_encoded_table_is_huge():
    rng, dense = np.random.default_rng(0), {"linear", "kernel", "large-kernel", "knn", "net"}

    def posed(n_rows, n_categories):
        levels = pl.Series(rng.integers(100, size=n_rows)).cast(pl.String)
        features = pl.DataFrame({f"c{j}": levels for j in range(n_categories)})
        return replace(pose_problem(TABLE, "y"), features=features, y=rng.normal(size=n_rows))

    assert dense <= tried(posed(5000, 10))
    assert dense - tried(posed(5000, 30)) == {"linear"}
    assert dense & tried(posed(15_000, 100)) == {"net"}
    assert not dense & tried(posed(200_000, 40))
    assert tried(posed(200_000, 40), "linear") == {"linear"}


@pytest.mark.parametrize(("method", "has_stack"), [("auto", False), ("stacking", True)])
def test_a_spent_budget_stacks_only_if_asked(method, has_stack, monkeypatch):
    monkeypatch.setattr(fitting, "spend_budget", lambda search, trials, *_: search.add(trials))
    study = cobblers.fit_table(TABLE, "y", method=method, budget=1e-3, skip="boosting,net,kernel")
    assert sum(weight > 0 for weight in study.comparison.weights.values()) > 1
    assert ("stacking" in names(study)) == has_stack


def test_pooling_sees_every_class_when_they_take_turns():
    y = np.arange(18_000) % 3
    training = Training.read(np.zeros((len(y), 1)), y, None, None, classify=True)
    always_first, informed = np.tile([0.98, 0.01, 0.01], (len(y), 1)), 0.2 + 0.4 * np.eye(3)[y]
    table, metric = (
        np.stack([always_first, informed], axis=1),
        Metric.of("neg_log_loss", training.task),
    )
    assert pool_geometrically(table, training, np.arange(len(y)), metric).weights.tolist() == [0, 1]
