"""A loaded model is the saved one, bit for bit."""

import dataclasses
import datetime as dt
import inspect
import pickle
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn import ensemble, linear_model, neighbors, preprocessing, svm, tree
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline

import cobblers
from cobblers.storage.model_file.compression import compress_floats, compress_integers, decompress
from cobblers.storage.model_file.document import TYPES
from cobblers.storage.model_file.estimators import ESTIMATORS
from cobblers.storage.model_file.fields import attributes_of, resolve
from cobblers.storage.model_file.forms import FORMS
from cobblers.storage.model_file.limits import Budget
from cobblers.storage.model_file.records import RECORDS
from cobblers.trees.packed import Trees
from storage.specimens import (
    ESTIMATOR_NAMES,
    FIXTURES,
    assert_same,
    outputs,
    specimen,
    table,
    write_fixtures,
)

X, CLASSES, VALUES = table()
NUMBERS = X[["size", "age"]].fillna(0).to_numpy()


@pytest.fixture
def reloaded(tmp_path):
    def round_trip(model, X=None):
        cobblers.save(model, tmp_path / "model")
        loaded = cobblers.load(tmp_path / "model")
        assert_same(model, loaded)
        if X is not None:
            assert outputs(loaded, X) == outputs(model, X)
        return loaded

    return round_trip


@pytest.mark.parametrize("name", ESTIMATOR_NAMES)
def test_every_estimator(name, reloaded):
    model = specimen(name)
    reloaded(model, X)
    reloaded(sklearn.clone(model))


@pytest.mark.parametrize(
    "path",
    sorted(FIXTURES.glob("format-?/**/*.cobblers")),
    ids=lambda path: f"{path.parent.name}-{path.stem}",
)
def test_files_of_every_format_still_open(path):
    assert_answers_as_noted(path)


def test_new_fixtures_can_be_written(tmp_path):
    write_fixtures(tmp_path)
    released = {path.name for path in FIXTURES.glob("format-1/*")}
    assert len(released) == 19
    assert released < {path.name for path in tmp_path.glob("*/*")}
    for path in tmp_path.glob("*/*"):
        assert_answers_as_noted(path)


def assert_answers_as_noted(path):
    model, expected = cobblers.load(path), cobblers.read_notes(path)["expected"]
    if path.stem in ESTIMATOR_NAMES:
        assert type(model) is getattr(cobblers, path.stem)
    if path.stem == "table":
        served = cobblers.TableModel.load(path).predict(X[:20])
        assert served["prediction"].to_list() == expected["predict"]
    for method, values in expected.items():
        is_text = isinstance(values[0], str)
        wanted = values if is_text else pytest.approx(np.array(values), rel=1e-12)
        assert np.all(getattr(model, method)(X[:20]) == wanted)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("AdaBoostClassifier", {"algorithm": "gentle", "early_stopping": True}),
        ("AdaBoostClassifier", {"algorithm": "SAMME.R", "class_weight": {"low": 0, "high": 2.5}}),
        ("AdaBoostClassifier", {"class_weight": {"low": 0, "high": 0}}),
        ("AdaBoostClassifier", {"estimator": tree.DecisionTreeClassifier(max_depth=2)}),
        ("AdaBoostClassifier", {"estimator": cobblers.RandomForestClassifier(2)}),
        ("BaggingClassifier", {"max_features": 2, "bootstrap_features": True, "voting": "hard"}),
        ("BaggingRegressor", {"estimator": cobblers.L2BoostRegressor(n_estimators=2)}),
        ("DecisionTreeClassifier", {"ccp_alpha": 0.03, "random_state": np.random.RandomState(3)}),
        ("RandomForestRegressor", {"criterion": "absolute_error", "min_samples_leaf": np.int8(3)}),
        ("RandomForestRegressor", {"monotonic_cst": np.array([0, 0, 1]), "oob_score": "r2"}),
        ("VotingClassifier", {"voting": "soft", "rule": "rank", "weights": "auto", "cv": KFold(2)}),
        ("ExtraTreesRegressor", {"monotonic_cst": {2: 1}, "interaction_cst": [{0, 2}]}),
        ("VotingRegressor", {"tree": "drop"}),
        ("StackingClassifier", {"passthrough": True}),
        ("DynamicVotingRegressor", {"method": "gate", "gate": cobblers.StumpClassifier()}),
        ("DynamicVotingClassifier", {"estimators": cobblers.RandomForestClassifier(5), "cv": None}),
    ],
)
def test_options(name, parameters, reloaded):
    reloaded(specimen(name, **parameters), X)


@pytest.mark.parametrize("name", ["VotingClassifier", "LogitBoostClassifier", "BaggingClassifier"])
def test_one_class(name, reloaded):
    reloaded(specimen(name).fit(X, np.zeros(len(X))), X)


def test_several_outputs_and_sparse_input(reloaded):
    forest = cobblers.RandomForestClassifier(4, oob_score=True, random_state=0)
    reloaded(forest.fit(X, np.column_stack([VALUES > 3, VALUES // 2])))
    matrix = sparse.csr_array(NUMBERS)
    members = [("svm", svm.SVC()), ("near", neighbors.KNeighborsClassifier())]
    reloaded(cobblers.DynamicVotingClassifier(members, cv=2).fit(matrix, CLASSES), matrix)


_DAYS = pd.date_range("2020-01-01", periods=3)
KINDS_OF_LABEL = {
    "text": ["a", "é\0", "\U0001f600"],
    "integers": [-1, 2**62, 2**62 + 1],
    "bools": [False, True, True],
    "bytes": [b"a", b"\xff", b"\0c"],
    "decimals": [Decimal("1.00"), Decimal(2), Decimal("3e2")],
    "dates": [day.date() for day in _DAYS],
    "instants": list(_DAYS.tz_localize(ZoneInfo("Europe/Paris"))),
    "durations": list(_DAYS - _DAYS[0]),
    "intervals": list(pd.interval_range(0.5, 3.5)),
    "periods": list(_DAYS.to_period("D")),
}


@pytest.mark.parametrize("kind", KINDS_OF_LABEL)
def test_levels_classes_and_column_labels(kind, reloaded):
    labels = pd.Series(KINDS_OF_LABEL[kind] * 4, dtype="category" if kind == "intervals" else None)
    frame = pd.DataFrame({labels[0]: labels.astype("category"), labels[1]: labels})
    model = reloaded(cobblers.DecisionTreeClassifier(random_state=0).fit(frame, labels), frame)
    assert model.to_text().count("\n") >= 2


def test_other_values(reloaded):
    values = [
        *(Fraction(1, 3), 1j, -0.0, np.inf, np.nan, 10**30, {False: {1}}, range(3), pd.NA, pd.NaT),
        *(dt.time(1, 2, fold=1), dt.datetime(2020, 1, 2, tzinfo=dt.UTC), dt.timedelta(1, 2, 3)),
        *(np.str_(""), np.datetime64("2020", "D"), np.array(["a"], "T"), np.dtype("f4")),
    ]
    reloaded(cobblers.DecisionTreeClassifier(class_weight=values))


@pytest.mark.parametrize(
    "name", ["RandomForestRegressor", "AdaBoostClassifier", "L2BoostRegressor"]
)
def test_warm_start_carries_on_alike(name, reloaded):
    model, y = specimen(name, warm_start=True), CLASSES if "Class" in name else VALUES
    both = [each.set_params(n_estimators=7).fit(X, y) for each in (reloaded(model), model)]
    assert len(both[0]) == 7
    assert_same(*both)


def test_bags_are_drawn_alike(reloaded):
    forest = cobblers.RandomForestRegressor(5, oob_score=True, random_state=0)
    forest.fit(X, VALUES, np.arange(len(X)) % 4, groups=np.arange(len(X)) // 3)
    loaded = reloaded(forest, X)
    assert_same(loaded.estimators_samples_, forest.estimators_samples_)
    tables = [each.member_predictions(X, only="out_of_bag").filled(-1) for each in (loaded, forest)]
    assert_same(*tables)
    reloaded(forest.with_members([3, 3, 1]), X)
    reloaded(forest[2], X)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("method", ["sigmoid", "isotonic"])
def test_calibrated_stack_of_pipelines(method, reloaded):
    columns = make_column_transformer(
        (preprocessing.OneHotEncoder(handle_unknown="ignore"), ["colour"]),
        (
            make_pipeline(SimpleImputer(add_indicator=True), preprocessing.StandardScaler()),
            make_column_selector(dtype_include=np.number),
        ),
        remainder="passthrough",
    )
    learners = [
        linear_model.LogisticRegression(),
        MLPClassifier((3,), max_iter=5, random_state=0),
        svm.SVC(),
        neighbors.KNeighborsClassifier(algorithm="kd_tree"),
        cobblers.AdaBoostClassifier(n_estimators=3),
    ]
    members = [(f"m{i}", make_pipeline(columns, learner)) for i, learner in enumerate(learners)]
    stack = cobblers.StackingClassifier(members, cv=2).fit(X, CLASSES)
    calibrated = CalibratedClassifierCV(FrozenEstimator(stack), method=method, cv=2)
    loaded = reloaded(calibrated.fit(X, CLASSES), X).estimator.estimator
    assert loaded.named_estimators_["m1"] is loaded.estimators_[1]


def test_regressors_of_scikit_learn(reloaded):
    learners = [svm.SVR(), neighbors.KNeighborsRegressor(), linear_model.LassoCV(cv=2)]
    voting = cobblers.VotingRegressor([(f"m{i}", learner) for i, learner in enumerate(learners)])
    reloaded(voting.set_output(transform="pandas").fit(NUMBERS, VALUES), NUMBERS)


@pytest.mark.parametrize(
    "model",
    [
        ensemble.RandomForestRegressor(3, min_samples_leaf=3),
        ensemble.BaggingClassifier(n_estimators=3, max_features=1),
        ensemble.AdaBoostClassifier(n_estimators=3),
        ensemble.AdaBoostRegressor(n_estimators=3),
        tree.DecisionTreeRegressor(criterion="poisson"),
    ],
)
def test_converted_models(model, reloaded):
    y = CLASSES if sklearn.base.is_classifier(model) else VALUES
    fitted = model.set_params(random_state=0).fit(NUMBERS, y)
    reloaded(cobblers.from_sklearn(fitted), NUMBERS)


def test_metadata_requests_survive(tmp_path):
    with sklearn.config_context(enable_metadata_routing=True):
        cobblers.save(cobblers.StumpClassifier().set_fit_request(sample_weight="w"), tmp_path / "m")
        routing = cobblers.load(tmp_path / "m").get_metadata_routing()
    assert routing.fit.requests == {"sample_weight": "w"}


def test_no_field_or_estimator_is_left_out():
    assert set(ESTIMATOR_NAMES) <= set(ESTIMATORS)
    for record in RECORDS.values():
        assert set(inspect.signature(resolve(record.kind)).parameters) == attributes_of(
            record.fields
        )
    names = [field.name for field in dataclasses.fields(Trees)]
    assert names == ["starts", "nodes", "levels", "values", "variances", "recorded"]


def test_an_unlisted_attribute_stops_the_save(tmp_path):
    model = specimen("StumpClassifier")
    model.novelty_ = 1
    with pytest.raises(ValueError, match=r"no place for the attributes \['novelty_'\]"):
        cobblers.save(model, tmp_path / "model")


def test_every_name_is_documented():
    page = (Path(__file__).parents[2] / "docs/reference/model-format.md").read_text()
    fields = [record.fields for record in RECORDS.values()] + [
        e.family.fields for e in ESTIMATORS.values()
    ]
    names = {*FORMS, *TYPES, *(name for listed in fields for name in listed)} - set(ESTIMATOR_NAMES)
    assert [name for name in sorted(names) if f"`{name}`" not in page] == []


@pytest.mark.parametrize("n_distinct", [1, 2, 255, 256, 3000, 70_000])
def test_repeated_floats_are_listed_once_with_the_commonest_first(n_distinct):
    random = np.random.default_rng(n_distinct)
    distinct = np.unique(random.normal(size=n_distinct).astype(np.float32)).astype(np.float64)
    column = random.permutation(np.append(np.repeat(distinct, 3), distinct[-1]))
    code = compress_floats(column)
    assert (code[0], code[1][0], len(code[1])) == ("dictionary", distinct[-1], len(distinct))
    assert_same(decompress(code, len(column), np.float64, Budget(2**30)), column)


def test_columns_of_numbers_come_back_exactly():
    random, budget = np.random.default_rng(0), Budget(2**30)
    steps = np.where(random.random(500) < 0.02, 10**6, random.integers(-9, 9, 500))
    for column in (steps, steps.cumsum(), steps * 0, steps[:0], random.integers(0, 2**31, 500)):
        assert_same(decompress(compress_integers(column), len(column), np.int64, budget), column)
        for floats in (column * 1.0, column * -0.0, column / 7, np.append(column, np.nan)):
            assert_same(
                decompress(compress_floats(floats), len(floats), np.float64, budget), floats
            )


@pytest.mark.parametrize("name", ["RandomForestRegressor", "ExtraTreesRegressor"])
def test_a_forest_is_an_eighth_of_a_pickle(name, tmp_path):
    points = np.random.default_rng(0).random((1000, 5))
    ours, theirs = (
        getattr(library, name)(30, random_state=0).fit(points, points.sum(axis=1))
        for library in (cobblers, ensemble)
    )
    cobblers.save(ours, tmp_path / "model")
    assert 8 * (tmp_path / "model").stat().st_size <= len(pickle.dumps(theirs))
