"""Give each command its paths as a Unix shell would, on any system."""

from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Any

from cobblers.base.errors import InputError
from cobblers.base.paths import matches, refuse_url


def takes_paths(command: Callable[..., None]) -> Callable[..., None]:
    """Expand `~`, which Windows' shells leave as it is, and refuse URLs."""

    @wraps(command)
    def run(**given: Any) -> None:
        command(**{name: _expanded(value) for name, value in given.items()})

    return run


def all_files(patterns: Iterable[Path] | None) -> list[Path]:
    """A pattern that matches nothing is kept, so that it is reported as missing."""
    return [path for pattern in patterns or () for path in matches(pattern) or [pattern]]


def one_file(pattern: Path) -> Path:
    first, *others = all_files([pattern])
    if others:
        raise InputError(
            f"{str(pattern)!r} matches {len(others) + 1:,} files. Name one; only fit and predict "
            "with --scheduler take several."
        )
    return first


def _expanded(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(_expanded, value))
    if not isinstance(value, Path):
        return value
    refuse_url(value)
    return value.expanduser() if value.parts[:1] == ("~",) else value
