"""What a fitted model knows about its columns, and what it is made of."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

from cobblers.storage.parts import contents_of, input_parts, input_schemas, outermost_fitted
from cobblers.trees.fitted import has_contents


class ModelColumns(NamedTuple):
    """What every prediction needs to know, found once since that takes longer than predicting."""

    names: tuple[str, ...]
    are_named: bool  # or else the model was fitted on an array
    levels: dict[str, frozenset[str]]
    encoded_by_sklearn: set[str]
    expecting_nan: set[str]

    @classmethod
    def of(cls, model: Any, default_names: list[str]) -> Self:
        names = getattr(outermost_fitted(model), "feature_names_in_", None)
        return cls(
            tuple(default_names if names is None else names),
            names is not None,
            {name: frozenset(levels) for name, levels in known_levels(model).items()},
            {name for name, _, _ in encoded_columns(model)},
            expects_nan(model),
        )


def known_levels(model: Any) -> dict[str, list[str]]:
    """By column of text, the levels that some part of the model tells from a missing value."""
    levels: dict[str, set[str]] = {}
    for name, coding in _codings(model):
        if coding.levels and all(isinstance(level, str) for level in coding.levels):
            levels.setdefault(name, set()).update(coding.levels)
    for name, words, _ in encoded_columns(model):
        levels.setdefault(name, set()).update(words)
    return {name: list(words) for name, words in levels.items()}


def encoded_columns(model: Any) -> Iterator[tuple[str, list[str], bool]]:
    """The text columns that scikit-learn encodes, as (name, levels, None means missing)."""
    for part in input_parts(model):
        if not has_contents(part):
            from cobblers.storage.sklearn_parts import encoded_text_columns  # slow to import

            yield from encoded_text_columns(part)


def expects_nan(model: Any) -> set[str]:
    """Columns of text whose encoder takes only NaN for a missing value, as pandas gives it."""
    return {name for name, _, takes_none in encoded_columns(model) if not takes_none}


def column_kinds(model: Any) -> dict[str, Any]:
    """How to read the columns that are not numbers."""
    times = {name: "time" for name, coding in _codings(model) if coding.kind == "datetimes"}
    return times | dict.fromkeys([*known_levels(model), *free_texts(model)], "category")


def free_texts(model: Any) -> list[str]:
    """They are read as categories that have no levels."""
    return [name for name, coding in _codings(model) if coding.is_free_text]


def describe(model: Any, indent: str = "") -> Iterator[str]:
    """A line for the model, and indented lines for its parts."""
    from sklearn.pipeline import Pipeline  # slow to import

    held, deeper = contents_of(model), indent + "  "
    if isinstance(model, Pipeline):
        for _, step in model.steps:
            yield from describe(step, indent)
    elif held.title is None:
        yield indent + " ".join(repr(model).split())
    elif held.labels is not None:
        yield indent + held.title
        for label, member in zip(held.labels, held.parts, strict=False):
            yield deeper + label
            yield from describe(member, deeper + "  ")
    else:  # it has one part, or a copy of one for each fold
        yield indent + held.title
        yield from describe(held.parts[0], deeper)


def set_threads(model: Any, n_jobs: int) -> None:
    """Let each fitted ensemble predict on this many threads, which its members then share."""
    from sklearn.pipeline import Pipeline  # slow to import

    held = contents_of(model)
    if held.model is not None and hasattr(model, "n_jobs"):
        model.set_params(n_jobs=n_jobs)
        return
    for part in [step for _, step in model.steps] if isinstance(model, Pipeline) else held.parts:
        set_threads(part, n_jobs)


def _codings(model: Any) -> Iterator[tuple[str, Any]]:
    for schema in input_schemas(model):
        names = schema.header.names
        if names is not None:
            yield from ((names[place], coding) for place, coding in schema.codings.items())
