"""A bad file gives a clear error or a sound model, and a failed save loses nothing."""

import errno
import json
import os
import pickle
import random
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import BaseEstimator
from sklearn.cluster import KMeans
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import cobblers
from cobblers.kernels.layout import BY_LEVEL, RULE_SHIFT
from cobblers.storage.model_file.files import FORMAT
from storage.specimens import (
    ESTIMATOR_NAMES,
    FIXTURES,
    UNSUPERVISED,
    edit_json,
    entries_of,
    outputs,
    specimen,
    table,
    write_entries,
)

X, CLASSES, VALUES = table()
NUMBERS = X[["size", "age"]].fillna(0).to_numpy()
REASONS = ("is damaged", "is not a cobblers model", "newer format", "over the limit", "not trusted")
FORMAT_1 = FIXTURES / "format-1"
N_TRIALS = int(os.environ.get("COBBLERS_FILE_TRIALS", "60"))


@pytest.fixture
def path(tmp_path):
    cobblers.save(specimen("RandomForestClassifier"), tmp_path / "model", notes={"target": "y"})
    return tmp_path / "model"


def loaded_or_refused(path):
    try:
        return cobblers.load(path)
    except ValueError as error:
        message = str(error)
    assert any(reason in message for reason in REASONS), message
    return None


@pytest.mark.parametrize("name", ["AdaBoostClassifier", "ExtraTreesRegressor", "VotingClassifier"])
def test_cut_or_flipped_files(name, tmp_path):
    original, draw, path = FORMAT_1 / f"{name}.cobblers", random.Random(name), tmp_path / "model"
    content, expected = original.read_bytes(), outputs(cobblers.load(original), X)
    for _ in range(N_TRIALS):
        path.write_bytes(content[: draw.randrange(43, len(content))])
        with pytest.raises(ValueError, match="is damaged"):
            cobblers.load(path)
        flipped = bytearray(content)
        flipped[draw.randrange(len(content))] ^= 1 << draw.randrange(8)
        path.write_bytes(flipped)
        model = loaded_or_refused(path)
        assert model is None or outputs(model, X) == expected


def places_in(document):
    for key, value in document.items() if isinstance(document, dict) else enumerate(document):
        yield document, key
        if isinstance(value, dict | list):
            yield from places_in(value)


def altered(entries, draw):
    if draw.random() < 0.5:
        name = draw.choice([name for name in entries if "/" in name and entries[name]])
        content = bytearray(entries[name])
        content[draw.randrange(len(content))] = draw.choice(
            [0, 1, 2, 127, 255, draw.randrange(256)]
        )
        return entries | {name: bytes(content)}
    document = json.loads(entries["model.json"])
    places = list(places_in(document))
    (holder, key), (other, other_key) = draw.choice(places), draw.choice(places)
    near = [holder[key] + step for step in (-1, 1)] * 4 if type(holder[key]) is int else []
    copied = json.loads(json.dumps(other[other_key]))
    holder[key] = draw.choice(
        [*near, copied, copied, None, -1, 0, 2**31, 2**70, 0.5, "x", [], True]
    )
    return entries | {"model.json": json.dumps(document).encode()}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ESTIMATOR_NAMES + UNSUPERVISED)
def test_altered_files_with_right_checksums(name, tmp_path):
    oldest = min(FIXTURES.glob(f"format-?/**/{name}.cobblers"))
    entries, draw = entries_of(oldest), random.Random(name)
    path, n_refused = tmp_path / "model", 0
    for _ in range(N_TRIALS):
        write_entries(path, altered(entries, draw))
        if (model := loaded_or_refused(path)) is None:
            n_refused += 1
            continue
        try:
            predictions = model.apply(X) if name == "RandomTreesEmbedding" else model.predict(X)
        except ValueError:  # a model of other columns or classes may refuse these rows
            continue
        assert len(predictions) == len(X)
    assert N_TRIALS // 4 < n_refused < N_TRIALS


def test_foreign_and_newer_files(path):
    assert cobblers.read_notes(path) == {"target": "y"}
    edit_json(path, lambda label: label.update(format=FORMAT + 1), "cobblers.json")
    for read in (cobblers.load, cobblers.read_notes):
        with pytest.raises(ValueError, match=f"newer format {FORMAT + 1}"):
            read(path)
    write_entries(path, {"other.json": b"{}"})
    for content in (path.read_bytes(), b"", pickle.dumps([1] * 50)):
        path.write_bytes(content)
        with pytest.raises(ValueError, match="is not a cobblers model file"):
            cobblers.load(path)
    with pytest.raises(FileNotFoundError):
        cobblers.load(path.with_name("absent"))


@pytest.mark.parametrize(
    ("target", "field", "value", "fault"),
    [
        ("last split", "child", 1, "makes a cycle"),
        ("root", "child", 10_001, "outside its tree"),
        ("root", "child", 3, "share a child"),
        ("root", "child", -1, "one more leaf"),
        ("root", "rule", 3 << RULE_SHIFT, "feature that the table lacks"),
        ("root", "threshold", np.nan, "no threshold"),
        ("set", "rule", BY_LEVEL, "set of levels"),
        ("set", "threshold", 1, "set of levels"),
        ("leaf", "child", ~10_000, "value row"),
    ],
)
def test_unsound_nodes(target, field, value, fault, path):
    model = specimen("DecisionTreeRegressor")
    nodes = model._fitted.tree.nodes
    splits = np.flatnonzero(nodes["child"] >= 0)
    sets = splits[nodes["rule"][splits] & BY_LEVEL > 0]
    places = {"root": 0, "last split": splits[-1], "set": sets[0], "leaf": -1}
    nodes[field][places[target]] = value
    cobblers.save(model, path)
    with pytest.raises(ValueError, match=f"is damaged: .*{fault}"):
        cobblers.load(path)


@pytest.mark.parametrize(
    ("name", "method_of", "change"),
    [
        ("AdaBoostClassifier", "AdaBoostClassifier", {"baseline": np.zeros(2)}),
        ("L2BoostRegressor", "L2BoostRegressor", {"baseline": np.array([np.nan])}),
        ("L2BoostRegressor", "L2BoostRegressor", {"n_classes": 2}),
        ("AdaBoostClassifier", "AdaBoostRegressor", {}),
    ],
)
def test_fields_that_disagree(name, method_of, change, path):
    model, method = specimen(name), specimen(method_of)._model.method
    model._model = replace(model._model, method=replace(method, **change))
    cobblers.save(model, path)
    with pytest.raises(ValueError, match="does not suit the classes"):
        cobblers.load(path)


@pytest.mark.parametrize(
    ("model", "attribute", "change"),
    [(SVC(), "_dual_coef_", lambda x: x[:, 1:]), (KNeighborsClassifier(), "_y", lambda y: y + 9)],
)
def test_unsound_arrays_of_scikit_learn(model, attribute, change, path):
    setattr(model.fit(NUMBERS, CLASSES), attribute, change(getattr(model, attribute)))
    cobblers.save(model, path)
    with pytest.raises(ValueError, match=r"is damaged: the arrays of .* disagree"):
        cobblers.load(path)


def test_limit_on_size(path):
    entries = entries_of(path)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in entries.items():
            archive.writestr(name, content + b" " * 2**22 * (name == "model.json"))
    assert len(cobblers.load(path)) == 4
    with pytest.raises(ValueError, match="over the limit of 1,048,576 bytes"):
        cobblers.load(path, max_bytes=2**20)


def test_limit_on_counts(path):
    def ask_for_more_trees(document):
        holder, key = next((node, at) for node, at in places_in(document) if node[at] == "n_trees")
        holder[key + 1] = 2**40

    edit_json(path, ask_for_more_trees)
    with pytest.raises(ValueError, match=r"over the limit of .* bytes"):
        cobblers.load(path)


@pytest.mark.parametrize(
    ("n_copies", "levels", "what"), [(1, 200, "levels of"), (40, 6, "objects")]
)
def test_limits_on_nesting(n_copies, levels, what, path):
    def nest(document):
        for _ in range(levels):
            inner = [{"object": len(document["objects"]) - 1}] * n_copies
            fields = {"parameters": {"dict": ["n_steps", inner]}, "configuration": {"dict": []}}
            document["objects"].append(
                {"type": "StumpClassifier", "fields": fields | {"fitted": None}}
            )

    edit_json(path, nest)
    with pytest.raises(ValueError, match=f"over the limit of .* {what}"):
        cobblers.load(path)


class Homemade(BaseEstimator):
    def __init__(self, inner=None):
        self.inner = inner


def test_other_types_need_trust(path):
    cobblers.save(make_pipeline(KMeans(), Homemade(specimen("StumpClassifier"))), path)
    with pytest.raises(ValueError, match=r"not trusted: .*KMeans.*Homemade"):
        cobblers.load(path)
    loaded = cobblers.load(path, trusted=[KMeans, f"{__name__}.Homemade"])
    assert loaded[1].inner.get_n_leaves() == 2
    with pytest.raises(TypeError, match="list of types"):
        cobblers.load(path, trusted=True)


def test_other_functions_need_trust(path):
    cobblers.save(TransformedTargetRegressor(func=np.matmul, inverse_func=table), path)
    with pytest.raises(ValueError, match=r"not trusted: .*matmul.*specimens\.table"):
        cobblers.load(path)


@pytest.mark.parametrize(
    ("form", "parts"), [("function", ["numpy.sum"]), ("distribution", ["zscore", [[1]], {}])]
)
def test_names_outside_the_lists(form, parts, path):
    def rename(document):
        holder, key = next((part, at) for part, at in places_in(document) if at == "function")
        del holder[key]
        holder[form] = [{"dict": []} if part == {} else part for part in parts]

    cobblers.save(TransformedTargetRegressor(func=np.log), path)
    edit_json(path, rename)
    with pytest.raises(ValueError, match=f"is damaged: '{parts[0]}' is not a {form}"):
        cobblers.load(path)


def test_thresholds_and_scorers_name_only_methods_that_predict(path):
    stump = cobblers.StumpClassifier()
    tuned = TunedThresholdClassifierCV(stump, cv=2).fit(X, VALUES > 3)
    tuned._curve_scorer._response_method = ["predict", "to_text"]
    for model in (tuned, FixedThresholdClassifier(stump, response_method="to_text")):
        cobblers.save(model, path)
        with pytest.raises(ValueError, match="names a method that does not predict"):
            cobblers.load(path)


def test_what_could_never_load_is_not_saved(path):
    class Local(BaseEstimator):
        pass

    before = path.read_bytes()
    for model in (TransformedTargetRegressor(func=lambda y: y), Local()):
        with pytest.raises(ValueError, match=r"cannot be saved: .*(lambda|Local).*top level"):
            cobblers.save(model, path)
    assert path.read_bytes() == before


class NeedsArgument(BaseEstimator):
    def __new__(cls, size):
        return super().__new__(cls)


class DerivesOnLoading(BaseEstimator):
    def __setstate__(self, state):
        vars(self).update(state, n_levels=len(state["levels"] or ()))


def test_what_skops_cannot_build_again_is_not_saved(path):
    before = path.read_bytes()
    with pytest.raises(ValueError, match=r"cannot be saved: .*NeedsArgument.*would not load"):
        cobblers.save(make_pipeline(NeedsArgument(3)), path)
    assert path.read_bytes() == before


def test_an_object_that_reads_its_state_gets_all_of_it(path):
    model = DerivesOnLoading()
    model.levels = ["a", "b"]
    cobblers.save(model, path)
    assert cobblers.load(path, trusted=[DerivesOnLoading]).n_levels == 2


def test_fitted_trees_of_scikit_learn_need_trust(path):
    model = DecisionTreeClassifier().fit(NUMBERS, CLASSES)
    cobblers.save(model, path)
    with pytest.raises(ValueError, match=r"not trusted: .*Tree.*from_sklearn"):
        cobblers.load(path)
    loaded = cobblers.load(path, trusted=[type(model.tree_)])
    assert outputs(loaded, NUMBERS) == outputs(model, NUMBERS)


@pytest.mark.parametrize("failing", [(os, "fsync"), (zipfile.ZipFile, "writestr")])
def test_a_full_disk_leaves_the_old_file(failing, path, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before, model = path.read_bytes(), specimen("StumpClassifier")
    monkeypatch.setattr(*failing, fail)
    with pytest.raises(OSError, match="No space"):
        cobblers.save(model, path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]
