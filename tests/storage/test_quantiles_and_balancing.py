"""Quantiles and balanced sampling in files and exports."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

import cobblers
from storage.onnx_runs import run
from storage.specimens import FIXTURES, specimen, table


@pytest.mark.parametrize("name", ["RandomForestRegressor", "ExtraTreesRegressor"])
def test_a_forest_of_format_1_has_quantiles(name):
    forest, X = cobblers.load(FIXTURES / "format-1" / f"{name}.cobblers"), table()[0]
    answers = forest.member_predictions(X)
    wanted = np.quantile(answers, [0.2, 0.9], axis=1, method="hazen").T
    assert np.median(abs(forest.predict(X, [0.2, 0.9]) - wanted)) < 1e-9  # most leaves are pure


@pytest.mark.parametrize("name", ["RandomForestClassifier", "AdaBoostClassifier"])
def test_a_balanced_model_exports(name):
    model, X = specimen(name, balanced_sampling=True), table()[0]
    assert_allclose(run(model, X)["probabilities"], model.predict_proba(X), atol=1e-6)


def test_targets_that_do_not_match_the_leaves_are_refused(tmp_path):
    forest = specimen("RandomForestRegressor", keep_targets=True)
    short = tuple(targets[1:] for targets in forest._model.leaf_targets)
    forest._model = replace(forest._model, leaf_targets=short)
    cobblers.save(forest, tmp_path / "forest.cobblers")
    with pytest.raises(ValueError, match="leaves and their targets"):
        cobblers.load(tmp_path / "forest.cobblers")
