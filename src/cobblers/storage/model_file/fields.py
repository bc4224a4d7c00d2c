"""What a field of a saved object may hold."""

from collections.abc import Callable, Mapping, Sequence
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np

from cobblers.base.parameters import Allowed
from cobblers.storage.model_file.errors import require
from cobblers.storage.model_file.limits import MAX_COUNT


class Field(NamedTuple):
    """Fields are listed by their name in the file, which never changes. `attribute` may."""

    allowed: Allowed
    attribute: str | None = None  # on the object, if it differs from the name in the file
    is_optional: bool = False
    names: Mapping[str, Any] | None = None  # the file has a name where the object has its value
    # Gives, from the other fields, the value that the file means by leaving this one out.
    implied: Callable[[dict[str, Any]], Any] | None = None
    is_obsolete: bool = False  # older files have it, but the object no longer does


Fields = Mapping[str, Field]
# A class that brings scikit-learn or SciPy goes by "module:name", and is imported when first used.
TypeOrPath = type | str


def resolve(kind: TypeOrPath) -> type:
    return resolve_name(kind) if isinstance(kind, str) else kind


def short_name(kind: TypeOrPath) -> str:
    """The package and the name, such as "sklearn.Bunch". Nothing is imported."""
    module, name = kind.split(":") if isinstance(kind, str) else (kind.__module__, kind.__name__)
    return f"{module.partition('.')[0]}.{name}"


def fields(**given: Allowed | Field) -> dict[str, Field]:
    return {
        name: field if isinstance(field, Field) else Field(field) for name, field in given.items()
    }


def attributes_of(listed: Fields) -> set[str]:
    return {field.attribute or name for name, field in listed.items() if not field.is_obsolete}


def to_stored(listed: Fields, value: Any) -> dict[str, Any]:
    stored = {}
    for name, field in listed.items():
        if not field.is_optional or hasattr(value, field.attribute or name):
            held = getattr(value, field.attribute or name)
            stored[name] = {v: k for k, v in field.names.items()}[held] if field.names else held
            if field.implied and stored[name] == field.implied(stored):
                del stored[name]
    return stored


def from_stored(listed: Fields, stored: dict[str, Any], owner: str) -> dict[str, Any]:
    """Check the fields, and return them by attribute."""
    needed = {name for name, field in listed.items() if not field.is_optional}
    require(needed <= stored.keys() <= listed.keys(), f"{owner} has missing or unknown fields")
    implied = {name: field.implied(stored) for name, field in listed.items() if field.implied}
    attributes = {}
    for name, value in (implied | stored).items():
        allowed, attribute, _, names, _, is_obsolete = listed[name]
        require(allowed.accepts(value), f"the {name} of {owner} is not {allowed.wording}")
        if not is_obsolete:
            attributes[attribute or name] = names[value] if names else value
    return attributes


def a(*kinds: TypeOrPath) -> Allowed:
    return Allowed(
        lambda value: any(isinstance(value, resolve(kind)) for kind in kinds), "of the right type"
    )


def count(least: int, most: int = MAX_COUNT) -> Allowed:
    return Allowed(
        lambda value: isinstance(value, int | np.integer) and least <= int(value) <= most,
        f"an integer from {least} to {most}",
    )


def array(dtype: type[np.generic], ndim: int) -> Allowed:
    return Allowed(
        lambda value: type(value) is np.ndarray and (value.dtype, value.ndim) == (dtype, ndim),
        f"a {ndim}-dimensional array of {dtype.__name__}",
    )


def each(allowed: Allowed, container: type[Sequence[Any]] = tuple) -> Allowed:
    return Allowed(
        lambda value: isinstance(value, container) and all(map(allowed.accepts, value)),
        f"a {container.__name__} whose items are each {allowed.wording}",
    )
