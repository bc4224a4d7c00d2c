"""Check an estimator's parameters against a table of what each may be."""

import math
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np


class Allowed(NamedTuple):
    """A set of values, and its description. Join two with `|`."""

    accepts: Callable[[Any], bool]
    wording: str

    def __or__(self, other: "Allowed") -> "Allowed":
        return Allowed(
            lambda value: self.accepts(value) or other.accepts(value),
            f"{self.wording} or {other.wording}",
        )


def one_of(*names: str) -> Allowed:
    wording = ", ".join(map(repr, names))
    return Allowed(
        lambda value: isinstance(value, str) and value in names,
        f"one of {wording}" if len(names) > 1 else wording,
    )


def integer(least: int) -> Allowed:
    return Allowed(
        lambda value: isinstance(value, Integral) and int(value) >= least,
        f"an integer of at least {least}",
    )


def number(low: float, high: float = math.inf, ends: str = "[)") -> Allowed:
    def accepts(value: Any) -> bool:
        if not isinstance(value, Real):
            return False
        on_end = (value == low and ends[0] == "[") or (value == high and ends[1] == "]")
        return on_end or low < float(value) < high

    return Allowed(accepts, f"a number in {ends[0]}{low}, {high}{ends[1]}")


def share(ends: str, high: float = 1) -> Allowed:
    """A fraction of something, which a whole number would count instead."""
    inside = number(0, high, ends)
    return Allowed(
        lambda value: not isinstance(value, Integral) and inside.accepts(value),
        inside.wording.replace("number", "float"),
    )


def instance(wording: str, *kinds: type) -> Allowed:
    return Allowed(lambda value: isinstance(value, kinds), wording)


NONE = Allowed(lambda value: value is None, "None")
BOOLEAN = instance("a bool", bool, np.bool_)
VERBOSE = BOOLEAN | integer(0)
RANDOM_STATE = NONE | integer(0) | instance("a RandomState", np.random.RandomState)
CLASS_WEIGHT = NONE | one_of("balanced") | instance("a dict or a list of dicts", Mapping, list)
N_JOBS = NONE | Allowed(lambda n: isinstance(n, Integral) and n != 0, "an integer other than 0")
ESTIMATOR = Allowed(
    lambda value: (
        hasattr(value, "fit") and hasattr(value, "predict") and not isinstance(value, type)
    ),
    "an estimator with fit and predict",
)


def check_parameters(estimator: Any, rules: Mapping[str, Allowed]) -> None:
    values = {name: getattr(estimator, name) for name in rules}
    check_arguments(type(estimator).__name__, values, rules)


def check_arguments(owner: str, values: Mapping[str, Any], rules: Mapping[str, Allowed]) -> None:
    for name, allowed in rules.items():
        value = values[name]
        if not allowed.accepts(value):
            raise ValueError(
                f"The {name!r} parameter of {owner} must be "
                f"{allowed.wording}. Got {value!r} instead."
            )
