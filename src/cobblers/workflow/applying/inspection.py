"""What a fitted model knows about its columns, and what it is made of."""

from collections.abc import Iterator
from typing import Any

from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from cobblers.combining.calibration import TemperedClassifier
from cobblers.combining.clipping import ClippedRegressor
from cobblers.combining.committee import Committee
from cobblers.members.ensemble import Ensemble
from cobblers.storage.parts import input_parts, input_schemas


def known_levels(model: Any) -> dict[str, list[str]]:
    """By column of text, the levels that some part of the model tells from a missing value."""
    levels: dict[str, set[str]] = {}
    for name, coding in _codings(model):
        if coding.levels and all(isinstance(level, str) for level in coding.levels):
            levels.setdefault(name, set()).update(coding.levels)
    for name, own, _ in encoded_columns(model):
        levels.setdefault(name, set()).update(own)
    return {name: list(own) for name, own in levels.items()}


def encoded_columns(model: Any) -> Iterator[tuple[str, list[str], bool]]:
    """For each column of text that scikit-learn encodes: its name, levels and if a gap is None."""
    for steps in _branches(model):
        names = getattr(steps[0], "feature_names_in_", ())
        encoded = next((step.categories_ for step in steps if hasattr(step, "categories_")), ())
        imputes_none = any(getattr(step, "missing_values", "") is None for step in steps)
        for name, own in zip(names, encoded, strict=False) if len(names) == len(encoded) else ():
            if words := [level for level in own if isinstance(level, str)]:
                yield name, words, imputes_none or None in list(own)


def expects_nan(model: Any) -> set[str]:
    """Columns of text in which a gap must be NaN, as in pandas, to be taken for one."""
    return {name for name, _, gap_is_none in encoded_columns(model) if not gap_is_none}


def column_kinds(model: Any) -> dict[str, Any]:
    """How to read the columns that are not numbers."""
    times = {name: "time" for name, coding in _codings(model) if coding.kind == "datetimes"}
    return times | dict.fromkeys(known_levels(model), "category")


def describe(model: Any, indent: str = "") -> Iterator[str]:
    """A line for the model, and indented lines for its parts."""
    kind, deeper = type(model).__name__, indent + "  "
    if isinstance(model, TemperedClassifier):
        yield f"{indent}Calibrated with a temperature of {model.temperature:.3g}"
        yield from describe(model.estimator_, deeper)
    elif isinstance(model, ClippedRegressor):
        yield f"{indent}Clipped to predict at least {model.minimum:.4g}"
        yield from describe(model.estimator_, deeper)
    elif isinstance(model, Committee) and hasattr(model, "estimators_"):
        yield f"{indent}{kind}"
        weights = iter(getattr(model, "weights_", ()))
        for name, member in model.named_estimators_.items():
            if not isinstance(member, str):  # as a dropped one is
                weight = next(weights, None)
                yield f"{deeper}{name}" + ("" if weight is None else f", weight {weight:.2f}")
                yield from describe(member, deeper + "  ")
    elif isinstance(model, Pipeline):
        for _, step in model.steps:
            yield from describe(step, indent)
    else:
        yield indent + " ".join(repr(model).split())


def set_threads(model: Any, n_jobs: int) -> None:
    """Let each fitted ensemble in the model predict on this many threads."""
    for part in input_parts(model):
        if isinstance(part, Ensemble):
            part.set_params(n_jobs=n_jobs)


def _branches(model: Any) -> Iterator[list[Any]]:
    """Each chain of steps that starts from some of the user's columns."""
    steps = [step for _, step in model.steps] if isinstance(model, Pipeline) else [model]
    if isinstance(steps[0], ColumnTransformer):
        for _, branch, _ in steps[0].transformers_:
            yield from _branches(branch)
    else:
        yield steps


def _codings(model: Any) -> Iterator[tuple[str, Any]]:
    for schema in input_schemas(model):
        names = schema.header.names
        if names is not None:
            yield from ((names[place], coding) for place, coding in schema.codings.items())
