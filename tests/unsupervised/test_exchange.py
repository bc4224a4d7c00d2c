"""The forests without labels in model files, ONNX, the command and Dask, and from scikit-learn."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import cobblers
from cobblers.cli.app import main
from storage.specimens import FIXTURES, assert_same, edit_json, specimen, table

FRAME, CLASSES, _ = table()
NUMBERS = np.random.default_rng(0).normal(size=(200, 4))
GAPPY = np.where(NUMBERS > 1.5, np.nan, NUMBERS)
both = pytest.mark.parametrize("name", ["IsolationForest", "RandomTreesEmbedding"])


def answers(model, X):
    if hasattr(model, "transform"):
        return model.transform(X).toarray()
    return model.decision_function(X)


@both
@pytest.mark.parametrize("weights", [None, np.arange(90) % 3])
def test_a_file_holds_the_whole_model(name, weights, tmp_path):
    model = specimen(name).fit(FRAME, sample_weight=weights)
    cobblers.save(model, tmp_path / "model")
    loaded = cobblers.load(tmp_path / "model")
    assert_same(loaded, model)
    assert_array_equal(answers(loaded, FRAME), answers(model, FRAME))
    assert_array_equal(loaded.estimators_samples_, model.estimators_samples_)


def test_a_file_that_draws_more_rows_than_there_are_is_refused(tmp_path):
    def enlarge(document):
        [sampling] = [each for each in document["objects"] if each["type"] == "subsampling"]
        sampling["fields"]["n_draws"] = 91

    cobblers.save(specimen("IsolationForest"), tmp_path / "model")
    edit_json(tmp_path / "model", enlarge)
    with pytest.raises(ValueError, match="too many draws"):
        cobblers.load(tmp_path / "model")


@pytest.mark.parametrize(
    "options",
    [{}, {"max_features": 2, "contamination": 0.1}, {"bootstrap": True}, {"max_samples": 1}],
    ids=str,
)
def test_a_converted_isolation_forest_scores_the_same(options, tmp_path):
    theirs = ensemble.IsolationForest(n_estimators=8, random_state=0, **options).fit(GAPPY)
    cobblers.save(cobblers.from_sklearn(theirs), tmp_path / "model")
    ours = cobblers.load(tmp_path / "model")
    assert_allclose(answers(ours, GAPPY), answers(theirs, GAPPY), rtol=0, atol=1e-14)
    assert ours.get_params() == theirs.get_params()
    assert not hasattr(ours, "estimators_samples_")
    assert len(ours.set_params(warm_start=True, n_estimators=9).fit(GAPPY)) == 9


def test_a_converted_embedding_has_the_same_columns_in_another_order():
    theirs = ensemble.RandomTreesEmbedding(6, random_state=0).fit(NUMBERS)
    ours = cobblers.from_sklearn(theirs)
    assert sorted(answers(ours, NUMBERS).T.tolist()) == sorted(answers(theirs, NUMBERS).T.tolist())


@pytest.mark.parametrize("X", [FRAME, GAPPY], ids=["frame", "array"])
def test_onnx(X):
    from storage.onnx_runs import run

    forest = cobblers.IsolationForest(n_estimators=9, contamination=0.2, random_state=0).fit(X)
    outputs = run(forest, X)
    assert_allclose(outputs["scores"], forest.decision_function(X), rtol=0, atol=1e-14)
    assert_array_equal(outputs["label"], forest.predict(X))
    embedding = cobblers.RandomTreesEmbedding(4, random_state=0)
    model = make_pipeline(embedding, LogisticRegression()).fit(X[:90], CLASSES)
    assert_array_equal(run(embedding, X)["embedding"], answers(embedding, X))
    assert_allclose(run(model, X)["probabilities"], model.predict_proba(X))


def test_shap_values_add_up_to_the_relative_path_length():
    forest = cobblers.IsolationForest(n_estimators=5, random_state=0).fit(NUMBERS)
    explained = pytest.importorskip("shap").TreeExplainer(cobblers.to_shap(forest))(NUMBERS[:9])
    ratios = explained.values.sum(axis=1) + explained.base_values.ravel()
    assert_allclose(-(2.0**-ratios), forest.score_samples(NUMBERS[:9]))
    with pytest.raises(ValueError, match="RandomTreesEmbedding"):
        cobblers.to_shap(specimen("RandomTreesEmbedding"))


def test_the_command(tmp_path, capsys):
    FRAME.assign(label=1).to_csv(rows := tmp_path / "rows.csv", index=False)
    forest, embedding = (
        str(FIXTURES / "format-2" / "others" / f"{name}.cobblers")
        for name in ("IsolationForest", "RandomTreesEmbedding")
    )
    for path, task in (forest, "outlier detection"), (embedding, "transformation"):
        assert main(["show", path, "--json"]) == 0
        assert json.loads(capsys.readouterr().out)["task"] == task
        assert main(["evaluate", path, str(rows), "--target", "label"]) != 0
        assert f"for {task}" in capsys.readouterr().err
    assert main(["predict", forest, str(rows)]) == 0
    written = list(map(float, capsys.readouterr().out.split()[1:]))
    assert written == cobblers.load(forest).predict(FRAME).tolist()
    assert main(["predict", embedding, str(rows)]) != 0
    assert "does not predict" in capsys.readouterr().err


def test_dask_scores_partitions_and_refuses_the_rest():
    distributed = pytest.importorskip("cobblers.distributed")
    X = pytest.importorskip("dask.array").from_array(NUMBERS, (70, 4))
    forest = cobblers.IsolationForest(n_estimators=5).fit(NUMBERS)
    for method in ("predict", "decision_function", "score_samples"):
        lazy, expected = distributed.predict(forest, X, method), getattr(forest, method)(NUMBERS)
        assert (lazy.dtype, lazy.shape) == (expected.dtype, expected.shape)
        assert_array_equal(lazy.compute(scheduler="synchronous"), expected)
    embedding = cobblers.RandomTreesEmbedding(2).fit(NUMBERS)
    with pytest.raises(TypeError, match="does not predict"):
        distributed.predict(embedding, X)
    for model in (forest, embedding):
        with pytest.raises(TypeError, match="cannot be fitted over partitions"):
            distributed.fit(model, X, None)
