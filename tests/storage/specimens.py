"""Small fitted models of every kind, and the means to compare them and to edit their files.

Run this file to write the current format's missing fixtures. Released ones must never change.
"""

import json
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, is_classifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.neighbors import BallTree, KDTree
from sklearn.pipeline import make_pipeline

import cobblers
from cobblers.combining.clipping import ClippedRegressor
from cobblers.combining.standardiser import Standardiser
from cobblers.decisions.estimators import DecisionClassifier, IntervalRegressor
from cobblers.members.numbered import NumberedClassifier
from cobblers.storage.model_file.files import FORMAT

FIXTURES = Path(__file__).parent / "fixtures"
ESTIMATOR_NAMES = [name for name in cobblers.__all__ if name.endswith(("Classifier", "Regressor"))]
UNSUPERVISED = ["IsolationForest", "RandomTreesEmbedding"]


def table(n_rows: int = 90) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """A frame, classes and values, by arithmetic that no release of NumPy will change."""
    row = np.arange(n_rows)
    size, colour = row * 37 % 101 / 8, row * 7 % 11 % 6
    frame = pd.DataFrame(
        {
            "size": np.where(row % 9 == 4, np.nan, size),
            "colour": np.array(["red", "green", "blue", "pink", "grey", "teal"])[colour],
            "age": row * 13 % 17,
        }
    )
    values = size / 4 + 3 * (colour % 2) + row % 5 / 4
    return frame, np.array(["low", "middle", "high"])[np.digitize(values, [2.5, 4.5])], values


def specimen(name: str, **parameters: Any) -> Any:
    kind, (X, classes, values) = getattr(cobblers, name), table()
    classifies = name.endswith("Classifier")
    if "Voting" in name or "Stacking" in name:
        suffix = "Classifier" if classifies else "Regressor"
        tree = getattr(cobblers, f"DecisionTree{suffix}")(max_depth=2, random_state=0)
        forest = getattr(cobblers, f"RandomForest{suffix}")(3, max_depth=3, random_state=0)
        model = kind([("tree", tree), ("forest", forest)], cv=2)
    else:
        model = kind()
    small = {"n_estimators": 4, "max_iter": 4, "random_state": 0, "hidden_layer_sizes": (5, 3)}
    model.set_params(
        **{key: value for key, value in small.items() if key in vars(model)} | parameters
    )
    return model.fit(X, classes if classifies else values)


def outputs(model: Any, X: Any) -> dict[str, list[Any]]:
    if isinstance(model, cobblers.RandomTreesEmbedding):
        return {"apply": model.apply(X).tolist()}
    methods = ("predict", "predict_proba") if is_classifier(model) else ("predict",)
    return {name: getattr(model, name)(X).tolist() for name in methods if hasattr(model, name)}


def assert_same(left: Any, right: Any, where: str = "model") -> None:
    """Compare types and bits, through every attribute that a pickle would keep."""
    assert type(left) is type(right), where
    if isinstance(left, np.ndarray | np.generic) and left.dtype.kind not in "OT":
        assert (left.dtype, left.shape) == (right.dtype, right.shape), where
        assert left.tobytes() == right.tobytes(), where
    elif isinstance(left, np.ndarray):
        assert left.dtype == right.dtype, where
        assert_same(left.tolist(), right.tolist(), where)
    elif sparse.issparse(left):
        assert_same(left.toarray(), right.toarray(), where)
    elif isinstance(left, list | tuple):
        assert len(left) == len(right), where
        for index, pair in enumerate(zip(left, right, strict=True)):
            assert_same(*pair, f"{where}[{index}]")
    elif isinstance(left, dict):
        assert sorted(map(repr, left)) == sorted(map(repr, right)), where
        for key in left:
            assert_same(left[key], right[key], f"{where}.{key}")
    elif isinstance(left, np.random.RandomState):
        assert_same(left.get_state(), right.get_state(), where)
    elif isinstance(left, KDTree | BallTree):
        assert_same(left.get_arrays()[:2], right.get_arrays()[:2], where)
    elif isinstance(left, BaseEstimator) or type(left).__module__.startswith(("cobb", "sklearn")):
        assert_same(left.__reduce_ex__(4)[1:3], right.__reduce_ex__(4)[1:3], where)
    else:
        assert repr(left) == repr(right), where


def entries_of(path: Path) -> dict[str, bytes]:
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def write_entries(path: Path, entries: dict[str, bytes]) -> None:
    """The checksums come out right, whatever the entries hold."""
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in entries.items():
            archive.writestr(name, content)


def edit_json(path: Path, change: Callable[[Any], Any], entry: str = "model.json") -> None:
    entries = entries_of(path)
    document = json.loads(entries[entry])
    change(document)
    write_entries(path, entries | {entry: json.dumps(document).encode()})


def fixture_path(folder: Path, name: str) -> Path:
    kinds = [kind for kind in ("Classifier", "Regressor") if name.endswith(kind)]
    return folder / (f"{kinds[0].lower()}s" if kinds else "others") / f"{name}.cobblers"


def write_fixtures(folder: Path) -> None:
    """A file for each estimator, and for each field that their defaults leave out."""
    X, classes, values = table()
    colours = pd.CategoricalDtype(X["colour"].unique(), ordered=True)
    models = {name: specimen(name) for name in ESTIMATOR_NAMES + UNSUPERVISED} | {
        "ordered": specimen("RandomForestRegressor").fit(X.astype({"colour": colours}), values),
        "balanced": specimen("RandomForestClassifier", class_weight="balanced"),
        "clipped": ClippedRegressor(specimen("L2BoostRegressor"), 3.0).fit(X, values),
        "decision": DecisionClassifier(specimen("StumpClassifier"), cv=2).fit(X, classes),
        "intervals": IntervalRegressor(specimen("L2BoostRegressor"), cv=2).fit(X, values),
        "linear": make_pipeline(Standardiser(), LogisticRegression()).fit(X, classes),
        "numbered": NumberedClassifier(specimen("StumpClassifier")).fit(X, classes),
        "function": specimen(
            "RandomForestClassifier", n_estimators=15, oob_score=balanced_accuracy_score
        ),
    }
    for name, model in models.items():
        if not (path := fixture_path(folder, name)).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            cobblers.save(model, path, notes={"expected": outputs(model, X[:20])})
    if not (path := fixture_path(folder, "table")).exists():
        small = {"method": "forest", "settings": {"n_estimators": 4}}
        cobblers.fit_table(X.assign(label=classes), **small).save(path)
        model, notes = cobblers.load(path), cobblers.read_notes(path)
        cobblers.save(model, path, notes=notes | {"expected": outputs(model, X[:20])})


if __name__ == "__main__":
    write_fixtures(FIXTURES / f"format-{FORMAT}")
