"""Fitting and every method of a fitted model: one thing varied at a time, and the corners."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
from sklearn.ensemble import BaggingClassifier
from sklearn.utils.parallel import Parallel, delayed

from support.pairs import PAIRS, final_step
from support.ratios import Case, Outcome, race
from support.synthetic import Shape, sample

MIDDLE, AMOUNTS = Shape(), Shape(classes=0)
TINY, TALL, WIDE = Shape(200, 4), Shape(1_000_000, 4), Shape(500, 5_000)
MANY_CLASSES, PANDAS, POLARS = Shape(classes=100), Shape(form="pandas"), Shape(form="Polars")
SPARSE = Shape(5_000, 2_000, form="CSR", density=0.01)
VERY_SPARSE = Shape(20_000, 5_000, form="CSR", density=0.002)

TINY_AMOUNTS, SMALL, TEN_CLASSES = Shape(200, 4, 0), Shape(2_000), Shape(classes=10)
FEW_ROWS = Shape(100, 5_000)

_CORNERS = (TINY, WIDE, MANY_CLASSES)
_VARIED = (MIDDLE, AMOUNTS, *_CORNERS, Shape(weighted=True), PANDAS)
_SPARSE = (SPARSE, VERY_SPARSE)
_FORMS = (POLARS, *(Shape(form=form) for form in ("Fortran", "float32", "NaN")))
_MORE = (
    TEN_CLASSES,
    Shape(100_000),
    Shape(columns=200),
    TINY_AMOUNTS,
    Shape(200, 20, form="pandas"),
    Shape(classes=0, weighted=True),
    replace(WIDE, classes=0),
    replace(SPARSE, form="CSC", classes=0),
)
_FITS = {
    "forest": (*_VARIED, *_SPARSE, *_FORMS, *_MORE, TALL),
    "extra trees": (*_VARIED, *_SPARSE),
    "bagging": (MIDDLE, AMOUNTS, *_CORNERS, SPARSE),
    "AdaBoost": (*_VARIED, *_SPARSE, TINY_AMOUNTS, TALL),
    "Logit/L2Boost": (MIDDLE, AMOUNTS, TINY, WIDE, Shape(1_000, classes=10), *_SPARSE),
    "Logit/L2Boost, long": (MIDDLE, WIDE, TALL),
    "gradient boosting": (MIDDLE, TINY, FEW_ROWS, Shape(1_000, classes=10), SPARSE),
    "gradient boosting, huber": (AMOUNTS,),
    "hist boosting": (
        AMOUNTS,
        TINY,
        FEW_ROWS,
        MANY_CLASSES,
        PANDAS,
        Shape(form="NaN", weighted=True),
    ),
    "hist boosting, quantile": (AMOUNTS, TINY_AMOUNTS),
    "hist boosting, poisson": (AMOUNTS,),
    "hist boosting, early stopping": (TINY, Shape(200_000)),
    "extra tree": (MIDDLE, TINY_AMOUNTS, WIDE),
    "isolation forest": (MIDDLE, TINY, WIDE, PANDAS, SPARSE, Shape(100_000)),
    "embedding": (MIDDLE, TINY, WIDE),
    "linear": (MIDDLE, AMOUNTS, TINY, WIDE, TEN_CLASSES, PANDAS, Shape(200_000, classes=0)),
    "linear, tuned": (MIDDLE, AMOUNTS, TINY),
    "linear, lasso": (AMOUNTS, Shape(200, 1_000, 0)),
    "net, effort 0.1": (MIDDLE, TINY_AMOUNTS),
    "kernel": (TINY, Shape(500, 10, 0)),
    "neighbours": (MIDDLE, TINY, Shape(20_000, 4, 0)),
    "neighbours, tuned": (SMALL,),
    "bagged linear": (MIDDLE, TINY_AMOUNTS),
    "bagged nets": (SMALL,),
    "boosted nets": (SMALL,),
    "bagged kernels": (TINY_AMOUNTS,),
    "bagged neighbours": (SMALL,),
    "tree": (*_VARIED, *_SPARSE),
    "stump": (MIDDLE, *_CORNERS, SPARSE),
    "soft voting": (MIDDLE, TINY, PANDAS),
    "stacking": (MIDDLE, AMOUNTS, TINY),
    "dynamic voting, knora_u": (MIDDLE, AMOUNTS),
    "AdaBoost, SAMME.R": (MIDDLE, TEN_CLASSES),
    "AdaBoost, gentle by class": (TEN_CLASSES,),
    "forest, out of bag": (MIDDLE, TINY, MANY_CLASSES, SPARSE),
    "forest, entropy": (MIDDLE, MANY_CLASSES),
    "bagging, out of bag": (AMOUNTS,),
    "AdaBoost, square loss": (AMOUNTS,),
    "AdaBoost, exponential loss": (AMOUNTS,),
    "forest, poisson": (AMOUNTS,),
    "forest, monotonic": (MIDDLE, AMOUNTS),
    "forest, absolute error": (Shape(2_000, classes=0),),
}
_STAGED = ("staged_predict", "staged_predict_proba", "staged_decision_function")
_INSIGHTS = ("apply", "decision_path", "feature_importances_")
_FURTHER_METHODS = {
    "forest": ("staged_predict_proba", *_INSIGHTS),
    "tree": _INSIGHTS,
    "AdaBoost": (*_STAGED, "staged_score", "decision_function", "feature_importances_"),
    "Logit/L2Boost": ("feature_importances_",),
    "Logit/L2Boost, long": _STAGED,
    "gradient boosting": ("apply", "feature_importances_"),
    "stacking": ("transform",),
    "embedding": ("transform",),
}
_ONE_ROW = (MIDDLE, WIDE, PANDAS, POLARS, SPARSE)
# Their options change little in a prediction.
_VARIANTS = ("forest,", "bagging,", "AdaBoost,")
_ONLY_FITTED = ("gradient boosting,", "hist boosting,", "linear,", "neighbours,")
_STANDARD_ERRORS, _FURTHER_SEEDS = 3, range(1, 5)


def _train(model: Any, shape: Shape) -> Any:
    data = sample(shape)
    weights = {} if data.weights is None else {"sample_weight": data.weights}
    return model.fit(data.X, data.y, **weights)


@lru_cache(maxsize=2)
def fitted(name: str, shape: Shape, threads: int) -> tuple[Any, Any, Outcome]:
    ours, theirs = PAIRS[name].build(shape, threads)
    # scikit-learn is not charged for starting its worker processes, or for their imports.
    Parallel(threads)(delayed(repr)(BaggingClassifier()) for _ in range(4 * threads))
    return ours, theirs, race(partial(_train, ours, shape), partial(_train, theirs, shape), threads)


def _row_scores(model: Any, shape: Shape) -> np.ndarray:
    """Their mean is the accuracy or R2."""
    data = sample(shape)
    predicted, y = model.predict(data.X_test), data.y_test
    return 1.0 * (predicted == y) if shape.classes else 1 - (predicted - y) ** 2 / y.var()


def _per_member(outcome: Outcome, ours: Any, theirs: Any) -> Outcome:
    """Either side's AdaBoost may stop early."""
    if not hasattr(theirs := final_step(theirs), "estimator_errors_"):
        return outcome
    return replace(outcome, theirs=outcome.theirs * len(ours.history_.alpha) / len(theirs))


def _is_behind(leads: np.ndarray) -> bool:
    return bool(leads.mean() < -_STANDARD_ERRORS * leads.std(ddof=1) / len(leads) ** 0.5)


def _fit(name: str, shape: Shape, threads: int) -> Outcome:
    ours, theirs, outcome = fitted(name, shape, threads)
    if not PAIRS[name].is_supervised:
        return outcome
    scores = np.array([[_row_scores(model, shape) for model in (ours, theirs)]])
    if is_behind := _is_behind(scores[0, 0] - scores[0, 1]):  # few members depend on their seed
        further = [
            [
                _row_scores(_train(model, shape), shape)
                for model in PAIRS[name].build(shape, threads, seed)
            ]
            for seed in _FURTHER_SEEDS
        ]
        scores = np.concatenate([scores, further])
        leads = scores[:, 0] - scores[:, 1]  # [seed, row]
        is_behind = _is_behind(leads.mean(axis=0)) and _is_behind(leads.mean(axis=1))
    shown = "{:.3f} / {:.3f}".format(*scores.mean(axis=(0, 2)))
    return replace(_per_member(outcome, ours, theirs), scores=shown, is_less_accurate=is_behind)


def staged_means(forest: Any, X: Any) -> Iterator[np.ndarray]:
    """What a user of scikit-learn writes, since its forests have no staged methods."""
    X, total = X.astype(np.float32), 0.0
    for count, member in enumerate(forest.estimators_, 1):
        total = total + member.predict_proba(X, check_input=False)
        yield total / count


def _use(model: Any, method: str, X: Any, y: Any) -> None:
    if method.endswith("_"):
        getattr(model, method)
    elif method.startswith("staged"):
        stages = getattr(model, method, partial(staged_means, model))
        deque(stages(X, y) if method == "staged_score" else stages(X), maxlen=0)
    else:
        getattr(model, method)(X)


def _call(name: str, shape: Shape, method: str, n_rows: int, threads: int) -> Outcome:
    ours, theirs, _ = fitted(name, shape, threads)
    data = sample(shape)
    X = data.X if n_rows == shape.rows > len(data.y_test) else data.X_test
    X = X[:1] if n_rows == 1 else X
    calls = (partial(_use, model, method, X, data.y_test) for model in (ours, theirs))
    return _per_member(race(*calls, threads), ours, theirs)


def _methods(name: str, shape: Shape) -> list[str]:
    ours, theirs = PAIRS[name].build(shape, 1)
    methods = ["predict"] + ["predict_proba"] * (shape in (MIDDLE, MANY_CLASSES, SPARSE))
    if shape in (MIDDLE, AMOUNTS, *_CORNERS, SPARSE):
        methods += _FURTHER_METHODS.get(name, ())
    if shape not in (MIDDLE, WIDE, SPARSE):  # where one staged method stands for all
        methods = [method for method in methods if method not in _STAGED[1:]]
    return [
        method
        for method in methods
        if method.endswith("_")
        or (hasattr(ours, method) and (hasattr(theirs, method) or method.startswith("staged")))
    ]


def cases() -> Iterator[Case]:
    for name, pair in PAIRS.items():
        for shape in _FITS.get(name, (MIDDLE,)):
            members = pair.members(shape)
            model = name if members == 1 else f"{name} ({members})"
            case = partial(Case, model=model, data=str(shape), against=pair.against)
            yield case("fit", run=partial(_fit, name, shape))
            if name.startswith(_ONLY_FITTED) or (name.startswith(_VARIANTS) and shape != MIDDLE):
                continue
            for method in (methods := _methods(name, shape)):
                yield case(method, run=partial(_call, name, shape, method, shape.rows))
            if shape in _ONE_ROW and name in _FITS and "predict" in methods:
                yield case("predict one row", run=partial(_call, name, shape, "predict", 1))
