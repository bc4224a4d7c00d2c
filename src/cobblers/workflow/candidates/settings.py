"""Parameters that the user sets by name, for every candidate that has them or for one."""

import re
from ast import literal_eval
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import Any

from cobblers.base.errors import InputError, quoted

_WORDS = {"true": True, "false": False, "none": None, "null": None}
_NOT_FOR_SETTING = ("n_jobs", "random_state", "verbose", "warm_start")
_BEFORE_A_NAME = re.compile(r",(?=\s*[\w.-]+\s*=)")  # as in a=1,b=2, but not in a=(1,2)
_OPTIONS = {"random_state": "--seed", "seed": "--seed", "n_jobs": "--jobs"}


def parse_settings(assignments: Iterable[str]) -> dict[str, Any]:
    """Read NAME=VALUE. A value is a Python literal where it can be, and else text."""
    settings = {}
    for assignment in (part for line in assignments for part in _BEFORE_A_NAME.split(line)):
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not (name and equals and text):
            raise InputError(
                f"--set takes NAME=VALUE, such as max_depth=3, not {quoted(assignment)}."
            )
        try:
            settings[name] = _WORDS[text.lower()] if text.lower() in _WORDS else literal_eval(text)
        except (ValueError, SyntaxError, TypeError):
            settings[name] = text
    return settings


class Settings:
    """`max_depth` is for every candidate, and `forest.max_depth` for that one."""

    def __init__(self, given: Mapping[str, Any]) -> None:
        self._given, self._used, self._offered = dict(given), set[str](), set[str]()
        self._taken: set[tuple[str, str]] = set()

    def names(self, candidate: str) -> set[str]:
        """The parameters that are set for this candidate, alone or with all the others."""
        return {key.removeprefix(f"{candidate}.") for key in self._given}

    def take(self, candidate: str, name: str, default: Any = None) -> Any:
        """The value for this candidate, which `apply` then leaves alone."""
        keys = (f"{candidate}.{name}", name)
        self._offered.update(keys)
        self._used.update(keys)
        self._taken.add((candidate, name))
        return next((self._given[key] for key in keys if key in self._given), default)

    def apply(self, candidate: str, estimator: Any) -> Any:
        """Set each name on the estimator, or else on the outermost part of it that has it."""
        for path in sorted(estimator.get_params(), key=lambda path: path.count("__")):
            for name in (path.rpartition("__")[2], path):
                if (candidate, name) in self._taken or name.endswith(_NOT_FOR_SETTING):
                    continue
                value = self.take(candidate, name)
                if name in self.names(candidate):
                    estimator.set_params(**{path: value})
        return estimator

    @property
    def unused(self) -> set[str]:
        return self._given.keys() - self._used

    def check_all_used(self) -> None:
        for name in sorted(self.unused):
            nearest = get_close_matches(name, self._offered, 1)
            meant = _OPTIONS.get(name, next(iter(nearest), None))
            hint = f" Did you mean {meant}?" if meant else ""
            raise InputError(f"None of the chosen methods has a setting {quoted(name)}.{hint}")
