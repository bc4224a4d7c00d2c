"""Every loss of gradient boosting keeps its link in files, exports and converted models."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from sklearn.base import is_classifier
from sklearn.linear_model import LogisticRegression, Ridge

import cobblers
from cobblers import diagnostics
from cobblers.boosting.losses import LOSSES
from cobblers.storage.model_file.files import load_predictor
from storage.specimens import assert_same, table

FRAME, LABELS, VALUES = table(200)
VALUES = VALUES + 0.1
LATER = FRAME.assign(colour=FRAME["colour"].mask(FRAME["age"] < 3, "new").mask(FRAME["age"] > 14))
NUMBERS = FRAME[["size", "age"]].fillna(3.0).to_numpy()
LOG_LINK = ("poisson", "gamma", "tweedie")
CASES = [(loss, LABELS == "low") for loss in ("log_loss", "exponential")] + [("log_loss", LABELS)]
CASES += [(loss, VALUES) for loss in LOSSES if loss not in ("log_loss", "exponential")]
each_loss = pytest.mark.parametrize(("loss", "y"), CASES, ids=[loss for loss, _ in CASES])
each_family = pytest.mark.parametrize("family", ["GradientBoosting", "HistGradientBoosting"])


def build(family, loss, y, library=cobblers, **parameters):
    model = getattr(library, family + ("Regressor" if y is VALUES else "Classifier"))(loss=loss)
    small = {"n_estimators": 6, "max_iter": 6, "quantile": 0.7, "min_samples_leaf": 4}
    small = {key: value for key, value in small.items() if key in vars(model)}
    return model.set_params(random_state=0, **small | parameters)


def output(model, X):
    return model.predict_proba(X) if is_classifier(model) else model.predict(X)


@each_family
@each_loss
def test_files_and_stages(family, loss, y, tmp_path):
    model = build(family, loss, y, subsample=0.8).fit(FRAME, y)
    cobblers.save(model, tmp_path / "model")
    loaded, expected = cobblers.load(tmp_path / "model"), output(model, LATER)
    assert_same(loaded, model)
    assert_array_equal(output(loaded, LATER), expected)
    assert_allclose(output(model, LATER[:1]), expected[:1])
    stages = model.staged_predict_proba if is_classifier(model) else model.staged_predict
    assert_allclose(list(stages(LATER))[-1], expected)


@each_loss
def test_onnx(loss, y):
    from storage.onnx_runs import run

    model = build("HistGradientBoosting", loss, y).fit(FRAME, y)
    found = run(model, LATER)["probabilities" if is_classifier(model) else "prediction"]
    assert_allclose(found, output(model, LATER), rtol=1e-12)


@each_loss
def test_shap_values_and_shapes_add_up_to_the_score(loss, y):
    shap = pytest.importorskip("shap")
    model = build("GradientBoosting", loss, y, max_depth=1).fit(NUMBERS, y)
    scores = model.decision_function(NUMBERS) if is_classifier(model) else model.predict(NUMBERS)
    explanation = shap.TreeExplainer(cobblers.to_shap(model))(NUMBERS)
    total = explanation.values.sum(axis=1) + explanation.base_values
    assert_allclose(total, np.log(scores) if loss in LOG_LINK else scores, atol=1e-10)
    assert (diagnostics.shape_functions(model).outputs == ["log y"]) == (loss in LOG_LINK)


@each_loss
def test_diagnostics_see_predictions(loss, y):
    model = build("HistGradientBoosting", loss, y).fit(FRAME, y)
    assert diagnostics.size_curve(model, FRAME, y).scores[-1] == pytest.approx(
        model.score(FRAME, y)
    )
    assert "round 6" in diagnostics.diversity(model, FRAME, y).names
    if is_classifier(model):
        is_right = diagnostics.margins(model, FRAME, y).values > 0
        assert_array_equal(is_right, model.predict(FRAME) == y)


@each_loss
def test_the_quick_predictor(loss, y, tmp_path):
    model = build("HistGradientBoosting", loss, y).fit(FRAME, y)
    cobblers.save(model, tmp_path / "model")
    quick = load_predictor(tmp_path / "model", 1)
    assert_array_equal(quick.table(LATER).squeeze(), output(model, LATER))


def test_an_init_estimator_is_saved_and_never_left_out(tmp_path):
    model = build("GradientBoosting", "squared_error", VALUES, init=Ridge()).fit(NUMBERS, VALUES)
    cobblers.save(model, tmp_path / "model")
    assert load_predictor(tmp_path / "model", 1) is None
    loaded = cobblers.load(tmp_path / "model")
    assert_array_equal(loaded.predict(NUMBERS), model.predict(NUMBERS))
    for export in (cobblers.to_onnx, cobblers.to_shap, diagnostics.shape_functions):
        with pytest.raises(ValueError, match="init"):
            export(model)


def assert_converts(theirs, X, tmp_path):
    ours = cobblers.from_sklearn(theirs)
    cobblers.save(ours, tmp_path / "model")
    for model in (ours, cobblers.load(tmp_path / "model")):
        assert type(model).__name__ == type(theirs).__name__
        assert_allclose(
            output(model, X),
            output(theirs, X),
            rtol=1e-6 if theirs.get_params().get("init") else 1e-12,
        )
        assert_array_equal(model.train_score_, theirs.train_score_)
    return ours


@pytest.mark.parametrize(("loss", "y"), [case for case in CASES if case[0] not in LOG_LINK])
def test_gradient_boosting_converts(loss, y, tmp_path):
    theirs = build("GradientBoosting", loss, y, ensemble, subsample=0.7).fit(NUMBERS, y)
    ours = assert_converts(theirs, NUMBERS + 0.0625, tmp_path)
    ours.set_params(warm_start=True, n_estimators=8).fit(NUMBERS, y)
    assert_allclose(ours.train_score_[:6], theirs.train_score_)
    assert_allclose(ours.oob_scores_[:6], theirs.oob_scores_)


@pytest.mark.parametrize("init", ["zero", LogisticRegression()], ids=repr)
def test_init_converts(init, tmp_path):
    theirs = build("GradientBoosting", "log_loss", LABELS, ensemble, init=init)
    assert_converts(theirs.fit(NUMBERS / 8, LABELS), NUMBERS / 8, tmp_path)


@pytest.mark.parametrize(
    ("loss", "y"), [case for case in CASES if case[0] not in ("exponential", "huber", "tweedie")]
)
def test_hist_gradient_boosting_converts_with_categories_and_missing_values(loss, y, tmp_path):
    theirs = build(
        "HistGradientBoosting", loss, y, ensemble, categorical_features=["colour", "age"]
    )
    gappy = FRAME.assign(colour=FRAME["colour"].mask(FRAME.index % 7 == 0))
    theirs.set_params(early_stopping=loss == "poisson").fit(gappy, y)
    ours = assert_converts(theirs, LATER.assign(age=LATER["age"] + 2), tmp_path)
    assert_array_equal(ours.is_categorical_, theirs.is_categorical_)
    assert ours.n_iter_ == theirs.n_iter_


def test_codes_in_an_array_convert(tmp_path):
    theirs = build("HistGradientBoosting", "gamma", VALUES, ensemble, categorical_features=[1])
    assert_converts(theirs.fit(NUMBERS, VALUES), NUMBERS + np.array([0, 3]), tmp_path)
