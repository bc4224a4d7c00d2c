"""Paths as users type them, which may be patterns or URLs."""

import glob
import re
from pathlib import Path

from cobblers.base.errors import InputError

# `Path` collapses the two slashes of a URL. A single letter is a Windows drive, not a scheme.
_SCHEME = re.compile(r"([a-z][\w+.:-]+):/", re.IGNORECASE)
_WILDCARDS = re.compile(r"[*?[]")


def refuse_url(path: Path) -> None:
    """Raise for a URL. The message shows only its scheme, as the rest may hold a password."""
    if (found := _SCHEME.match(path.as_posix())) and not Path(path.parts[0]).is_dir():
        raise InputError(
            f"{found[1]}://... is a URL, and cobblers reads and writes only files that have a "
            "path.\nGive a path on this machine: copy the files here, or mount their storage."
        )


def folder_of(pattern: Path) -> Path:
    """The path up to its first wildcard."""
    while _is_pattern(pattern):
        pattern = pattern.parent
    return pattern


def matches(pattern: Path) -> list[Path]:
    """The files that a pattern stands for, in natural order. Any other path stands for itself."""
    if not _is_pattern(pattern):
        return [pattern]
    root = folder_of(pattern)
    rest = str(pattern.relative_to(root))
    names = glob.glob(rest, root_dir=root, recursive=True)  # noqa: PTH207 (follows a shell's rules)
    return sorted((root / name for name in names if (root / name).is_file()), key=natural_order)


def natural_order(path: Path) -> list[int | str]:
    """A key that sorts part-2 before part-10."""
    return [int(word) if word.isdecimal() else word for word in re.split(r"(\d+)", str(path))]


def _is_pattern(path: Path) -> bool:
    return bool(_WILDCARDS.search(str(path))) and not path.exists()
