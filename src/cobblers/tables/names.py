"""Name a table's columns, and find the one that a user or a model means."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

from cobblers.base.errors import InputError, listed, quoted

_POLARS_PATTERN = re.compile(r"\*|\^.*\$", re.DOTALL)  # would select columns, not name one
_INVISIBLE = re.compile("[\0\u200b\ufeff]")


def name_columns(header: Sequence[str]) -> list[str]:
    """Name blank columns by position, and tell repeated names apart."""
    names: dict[str, None] = {}
    for position, cell in enumerate(header, start=1):
        name = " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", cell)).split())
        name = name or f"column {position}"
        while name in names or _POLARS_PATTERN.fullmatch(name):
            name = f"{name} ({position})"
        names[name] = None
    return list(names)


def name_key(name: str) -> str:
    """What is left of a name without letter case, spacing and the width of its characters."""
    visible = unicodedata.normalize("NFKC", _INVISIBLE.sub("", name))
    return " ".join(visible.casefold().replace("_", " ").split())


def match_names(names: Sequence[str], wanted: Sequence[str]) -> dict[str, int]:
    """The position of each wanted name that is there, exactly or in one other spelling."""
    exact = {name: position for position, name in enumerate(names)}
    found = {name: exact[name] for name in wanted if name in exact}
    if len(found) < len(wanted):
        alike = defaultdict(list)
        for name, position in exact.items():
            if name not in found:
                alike[name_key(name)].append(position)
        for name in wanted:
            if name not in found and len(alike[name_key(name)]) == 1:
                found[name] = alike[name_key(name)].pop()
    return found


def find_name(names: Sequence[str], wanted: str) -> str | None:
    """Resolve a name, a position counted from 1, or a name in another letter case."""
    if found := match_names(names, [wanted]):
        return names[found[wanted]]
    return names[int(wanted) - 1] if wanted.isdecimal() and 1 <= int(wanted) <= len(names) else None


def find_column(names: Sequence[str], wanted: str) -> str:
    if (name := find_name(names, wanted)) is not None:
        return name
    raise InputError(
        f"There is no column {quoted(wanted)}. Give a position from 1 to {len(names)} or a name:\n"
        + listed(list(names))
    )
