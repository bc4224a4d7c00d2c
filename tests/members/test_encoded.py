"""Linear, kernel and neighbour models as members, in files and in graphs."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier

import cobblers
from cobblers.diagnostics import oob_importances
from storage.onnx_runs import run
from storage.specimens import edit_json, specimen, table

X, CLASSES, VALUES = table()
FAMILIES = ["Linear", "Kernel", "Neighbors"]


def output(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)


def assert_graph_agrees(model, X):
    found = run(model, X)["probabilities" if is_classifier(model) else "prediction"]
    assert_allclose(found, output(model, X), atol=1e-8)


@pytest.mark.parametrize("penalty", ["ridge", "lasso"])
@pytest.mark.parametrize("y", [VALUES, CLASSES, CLASSES == "low"], ids=["values", "three", "two"])
def test_a_bagged_linear_model_is_that_of_its_bag(penalty, y):
    kind = "Regressor" if y is VALUES else "Classifier"
    member = getattr(cobblers, f"Linear{kind}")(penalty, alpha=0.1 if y is VALUES else 2.0)
    model = getattr(cobblers, f"Bagging{kind}")(member, 5, random_state=0).fit(X, y)
    encoder, task = model[0]._fitted.encoder, model[0]._fitted.task
    inputs, coded = encoder.read(X, "it"), y if y is VALUES else model.classes_.searchsorted(y)
    for fitted, bag in zip(model, model.estimators_samples_, strict=True):
        assert fitted._fitted.encoder is encoder
        trainer = member.trainer(encoder, inputs[bag], task)
        [alone] = trainer.fit(coded[bag], np.ones((1, len(bag))), [0], lambda _: None)
        # Flags that sum to 1 leave the lasso's slopes open, so the answers are compared.
        expected = replace(fitted._fitted, function=alone).predict_table(inputs)
        assert_allclose(output(fitted, X), expected.squeeze(), atol=0.03)
    assert_allclose(output(model, X), np.mean([output(each, X) for each in model], axis=0))


def test_threads_change_no_batch_of_bags():
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(9000, 3))
    y = numbers[:, 0] > rng.normal(size=9000)
    model = cobblers.BaggingClassifier(cobblers.LinearClassifier(), 30, random_state=0)
    one, two = (clone(model).set_params(n_jobs=n).fit(numbers, y) for n in (1, 2))
    assert_array_equal(one.predict_proba(numbers), two.predict_proba(numbers))


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    "ensemble",
    [
        "BaggingClassifier",
        "BaggingRegressor",
        "AdaBoostClassifier",
        "AdaBoostRegressor",
        "LogitBoostClassifier",
        "L2BoostRegressor",
    ],
)
def test_ensembles_save_and_export(ensemble, family, tmp_path):
    classifies = ensemble.endswith("Classifier") and "Logit" not in ensemble
    member = getattr(cobblers, family + ("Classifier" if classifies else "Regressor"))()
    model = specimen(ensemble, estimator=member, n_estimators=2)
    cobblers.save(model, tmp_path / "model")
    assert_array_equal(output(cobblers.load(tmp_path / "model"), X), output(model, X))
    assert_graph_agrees(model, X.assign(size=X["size"] ** 3))


@pytest.mark.parametrize("family", FAMILIES)
def test_a_bag_may_lack_a_class(family):
    y = np.where(np.arange(len(X)) == 0, "alone", CLASSES)
    member = getattr(cobblers, f"{family}Classifier")()
    model = cobblers.BaggingClassifier(member, 6, random_state=0).fit(X, y)
    shares = [
        each.predict_proba(X)[:, 0].max()
        for each, bag in zip(model, model.estimators_samples_, strict=True)
        if 0 not in bag
    ]
    assert 0 <= max(shares) < 0.01


def test_members_with_some_columns_and_out_of_bag_results():
    member = cobblers.LinearRegressor()
    some = cobblers.BaggingRegressor(member, 3, max_features=2, random_state=0).fit(X, VALUES)
    assert {each.n_features_in_ for each in some} == {2}
    model = cobblers.BaggingRegressor(member, 20, oob_score=True, random_state=0).fit(X, VALUES)
    assert model.oob_score_ > 0.9
    assert oob_importances(model, X, VALUES).mean.argsort().tolist() == [2, 0, 1]


@pytest.mark.parametrize("kind", [cobblers.KernelClassifier, cobblers.KernelRegressor])
def test_a_graph_finds_each_rows_cell(kind):
    numbers = np.random.default_rng(0).normal(size=(1500, 3))
    model = kind(effort=0.02, random_state=0).fit(numbers, numbers.prod(axis=1).round().clip(-1, 1))
    assert len(model._fitted.function.anchors) > 1
    assert_graph_agrees(model, numbers[:200] * 1.1)


@pytest.mark.parametrize(
    ("name", "record", "field", "other"),
    [
        ("LinearClassifier", "encoder", "median", "level_codes"),
        ("LinearClassifier", "encoder", "level_columns", "gaps"),
        ("KernelClassifier", "kernel_function", "coefficients", "anchors"),
        ("KernelClassifier", "kernel_function", "calibration", "baseline"),
        ("NeighborsClassifier", "neighbours_function", "weights", "prior"),
    ],
)
def test_arrays_that_disagree_are_refused(name, record, field, other, tmp_path):
    def swap(document):
        [fields] = [each["fields"] for each in document["objects"] if each["type"] == record]
        fields[field] = fields[other]

    cobblers.save(specimen(name), tmp_path / "model")
    edit_json(tmp_path / "model", swap)
    with pytest.raises(ValueError, match="is damaged"):
        cobblers.load(tmp_path / "model")
