"""Diagnostics and files against what scikit-learn offers, and our cost around foreign members."""

import pickle
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from typing import Any

import numpy as np
import pandas as pd
from sklearn import tree
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.svm import SVC, SVR

import cobblers
from cobblers import diagnostics
from files import unpickle
from support.estimator_cases import (
    AMOUNTS,
    MANY_CLASSES,
    MIDDLE,
    PANDAS,
    TINY,
    fitted,
    staged_means,
)
from support.pairs import PAIRS, kind
from support.ratios import Case, Outcome, race
from support.synthetic import Sample, Shape, sample

MOST_OVERHEAD = 0.05

_SERVED = replace(PANDAS, rows=1_000)


def _answers(forest: Any, X: Any, method: str = "predict") -> np.ndarray:
    return np.array([getattr(member, method)(X) for member in forest.estimators_])


def _margins(forest: Any, data: Sample) -> np.ndarray:
    shares, rows = forest.predict_proba(data.X_test), np.arange(len(data.y_test))
    truth = np.searchsorted(forest.classes_, data.y_test).clip(max=shares.shape[1] - 1)
    own, shares[rows, truth] = shares[rows, truth], 0
    return own - shares.max(axis=1)


def _greedy_selection(forest: Any, data: Sample) -> None:
    errors = _answers(forest, data.X_test, "predict_proba")
    errors -= data.y_test[:, None] == forest.classes_
    total = np.zeros_like(errors[0])
    for _ in range(10):
        total += errors[np.square(errors + total).sum(axis=(1, 2)).argmin()]


# By name: the estimator, our call, what it is set against, and that call.
_DIAGNOSTICS: dict[str, tuple[str, Callable, str, Callable]] = {
    "diversity": (
        "forest",
        lambda model, data: diagnostics.diversity(model, data.X_test, data.y_test),
        "its members and corrcoef",
        lambda model, data: np.corrcoef(_answers(model, data.X_test) == data.y_test),
    ),
    "size_curve": (
        "forest",
        lambda model, data: diagnostics.size_curve(model, data.X_test, data.y_test),
        "a loop over its members",
        lambda model, data: [
            np.mean(shares.argmax(axis=1) == data.y_test)
            for shares in staged_means(model, data.X_test)
        ],
    ),
    "margins": (
        "forest",
        lambda model, data: diagnostics.margins(model, data.X_test, data.y_test),
        "its predict_proba",
        _margins,
    ),
    "select_members": (
        "forest",
        lambda model, data: diagnostics.select_members(
            model, data.X_test, data.y_test, max_members=10, held_out=True
        ),
        "its members and NumPy",
        _greedy_selection,
    ),
    "oob_importances": (
        "forest",
        lambda model, data: diagnostics.oob_importances(model, data.X, data.y),
        "permutation_importance",
        lambda model, data: permutation_importance(model, data.X, data.y, n_repeats=1),
    ),
    "shape_functions": (
        "AdaBoost",
        lambda model, _: diagnostics.shape_functions(model),
        "one partial_dependence",
        lambda model, data: partial_dependence(model, data.X[:100], [0], grid_resolution=10),
    ),
}


def _diagnose(function: str, shape: Shape, threads: int) -> Outcome:
    name, our_call, _, their_call = _DIAGNOSTICS[function]
    (ours, theirs, _), data = fitted(name, shape, threads), sample(shape)
    return race(partial(our_call, ours, data), partial(their_call, theirs, data), threads)


def _draw(function: str, shape: Shape, threads: int) -> Outcome:
    ours, theirs, _ = fitted("tree", shape, threads)
    calls = (
        partial(getattr(own, function), model) for own, model in ((cobblers, ours), (tree, theirs))
    )
    return race(*calls, threads)


def _dependence(shape: Shape, threads: int) -> Outcome:
    *models, _ = fitted("hist boosting", shape, threads)
    calls = (partial(partial_dependence, model, sample(shape).X, [0]) for model in models)
    return race(*calls, threads)


@cache
def _served(threads: int) -> tuple[cobblers.TableModel, Any]:
    data, theirs = sample(_SERVED), PAIRS["forest"].build(_SERVED, 1)[1]
    settings = {"n_estimators": PAIRS["forest"].members(_SERVED)}
    table = data.X.assign(y=data.y)
    study = cobblers.fit_table(table, "y", method="forest", settings=settings, n_jobs=threads)
    return study.model, theirs.fit(data.X, data.y)


def _serve(n_records: int, threads: int) -> Outcome:
    ours, theirs = _served(threads)
    records = sample(_SERVED).X_test[:n_records].to_dict("records")
    return race(
        partial(ours.predict, records), lambda: theirs.predict_proba(pd.DataFrame(records)), threads
    )


def _file(job: str, name: str, shape: Shape, threads: int) -> Outcome:
    (ours, theirs, _), X = fitted(name, shape, threads), sample(shape).X_test
    with TemporaryDirectory() as folder:
        our_path, their_path = Path(folder, "ours"), Path(folder, "theirs")

        def dump() -> None:
            with their_path.open("wb") as stream:
                pickle.dump(theirs, stream, pickle.HIGHEST_PROTOCOL)

        calls = {
            "save": (partial(cobblers.save, ours, our_path), dump),
            "load": (partial(cobblers.load, our_path), partial(unpickle, their_path)),
            "load and predict": (
                lambda: cobblers.load(our_path).predict(X),
                lambda: unpickle(their_path).predict(X),
            ),
        }
        for save in calls["save"]:
            save()
        return race(*calls[job], threads)


class _Clocked:
    """Adds up the time spent in a member's own methods."""

    seconds = 0.0

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Any:
        return self._clock(super().fit, X, y, sample_weight)

    def predict(self, X: Any) -> Any:
        return self._clock(super().predict, X)

    def _clock(self, method: Callable, *arguments: Any) -> Any:
        start, result = process_time(), method(*arguments)
        _Clocked.seconds += process_time() - start
        return result


class _ClockedClassifier(_Clocked, SVC):
    pass


class _ClockedRegressor(_Clocked, SVR):
    pass


def _overhead(job: str, family: str, shape: Shape, _: int) -> Outcome:
    data, member = sample(shape), _ClockedClassifier if shape.classes else _ClockedRegressor
    model = kind(cobblers, family, shape)
    if family in ("Voting", "Stacking", "DynamicVoting"):
        options = {"stack_method": "predict"} if family == "Stacking" and shape.classes else {}
        model = model([(f"C={C}", member(C=C)) for C in (1, 10)], **options)
    else:
        model = model((_ClockedRegressor if family == "LogitBoost" else member)(), n_estimators=4)
    fit = partial(model.fit, data.X, data.y)
    call = fit if job == "fit" else partial(fit().predict, data.X_test)
    outcomes = []
    for _ in range(2):  # the first may compile
        _Clocked.seconds, start = 0.0, process_time()
        call()
        outcomes.append(Outcome(process_time() - start, _Clocked.seconds))
    return max(outcomes, key=lambda outcome: outcome.ratio)


def cases() -> Iterator[Case]:
    def label(name: str, shape: Shape) -> tuple[str, str]:
        return f"{name} ({PAIRS[name].members(shape)})", str(shape)

    for shape in MIDDLE, TINY, MANY_CLASSES:
        for function, (name, _, against, _) in _DIAGNOSTICS.items():
            yield Case(
                function, *label(name, shape), partial(_diagnose, function, shape), 1, against
            )
    for function, shape in product(("export_text", "export_graphviz"), (MIDDLE, TINY)):
        yield Case(function, "tree", str(shape), partial(_draw, function, shape))
    yield Case(
        "partial_dependence", *label("hist boosting", AMOUNTS), partial(_dependence, AMOUNTS)
    )
    for count, job in (1, "one record"), (_SERVED.rows, "many records"):
        yield Case(f"TableModel, {job}", *label("forest", _SERVED), partial(_serve, count))
    saved = [("forest", shape) for shape in (MIDDLE, AMOUNTS, TINY, MANY_CLASSES)]
    saved += [(name, MIDDLE) for name in ("AdaBoost", "Logit/L2Boost, long", "stacking")]
    saved += [(name, MIDDLE) for name in ("isolation forest", "bagged linear")]
    for name, shape in saved:
        for job in "save", "load", "load and predict":
            yield Case(job, *label(name, shape), partial(_file, job, name, shape), 1, "pickle")
    classes, amounts = Shape(1_500), Shape(1_500, classes=0)
    families = ("Bagging", "AdaBoost", "LogitBoost", "Voting", "Stacking", "DynamicVoting")
    hosts = [(family, classes) for family in families]
    for family, shape in [*hosts, ("AdaBoost", amounts), ("L2Boost", amounts)]:
        for job in "fit", "predict":
            yield Case(
                f"{job}, foreign members",
                f"{family} of SVMs",
                str(shape),
                partial(_overhead, job, family, shape),
                1 / (1 + MOST_OVERHEAD),
                "the members' own time",
            )
