"""Decide where a result goes, before the work that makes it."""

import os
from collections.abc import Iterable
from itertools import chain, count
from pathlib import Path

from cobblers.base.errors import InputError
from cobblers.base.paths import refuse_url

# The end of every report's title.
_REPORT_MARK, _REPORT_HEAD_BYTES = " · cobblers</title>".encode(), 4096


def choose_output(
    named: Path | None, default: str, inputs: Iterable[Path], taken: Iterable[Path] = ()
) -> Path:
    """The path that the user named, or else `default`, numbered if a file has that name already.

    It is never one of the `inputs`, nor one of the other outputs, which are `taken`.
    """
    taken = list(taken)
    if named is None:
        first = Path(default)
        numbered = (first.with_stem(f"{first.stem}-{number}") for number in count(2))
        named = next(
            path
            for path in chain([first], numbered)
            if not os.path.lexists(path) and not _is_among(path, taken)
        )
    check_output(named, inputs)
    if _is_among(named, taken):
        raise InputError(f"Two outputs would both be written to {str(named)!r}.")
    return named


def choose_report(named: Path | None, model: Path, inputs: Iterable[Path]) -> Path:
    """The path that the user named, or else one beside the model, in place of its earlier report.

    That is `m.html` for `m.cobblers`, or `m.cobblers.html` where another file has that name.
    """
    short, full = model.with_suffix(".html"), model.with_name(f"{model.name}.html")
    # Beside a new model `m.v2`, the report `m.html` may be that of `m.v1`.
    earlier = [full, short] if model.suffix == ".cobblers" or model.exists() else [full]
    named = named or next(filter(_is_report, earlier), None)
    default = full if os.path.lexists(short) or short == model else short
    return choose_output(named, str(default), inputs, [model])


def check_output(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse a path that is an input, or that could not be written."""
    refuse_url(path)
    name, folder = repr(str(path)), path.resolve().parent
    if _is_among(path, inputs):
        raise InputError(f"{name} is an input, and will not be overwritten. Name another output.")
    if path.exists() and not path.is_file():
        raise InputError(f"{name} is not a regular file. Name a file to write to.")
    if not folder.is_dir():
        raise InputError(f"Cannot write {name}: its folder does not exist.")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write {name}: its folder is read-only. Name another output.")
    if os.access(path, os.W_OK):
        try:
            path.open("r+b").close()
        except PermissionError:  # Windows locks a file that is open in Excel
            raise InputError(f"Cannot write {name}: another program has it open.") from None


def stem_of(path: Path) -> str:
    """A data file's name without its endings, to name results after."""
    return Path(path.name.removesuffix(".gz")).stem


def _is_report(path: Path) -> bool:
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        return _REPORT_MARK in file.read(_REPORT_HEAD_BYTES)


def _is_among(path: Path, others: Iterable[Path]) -> bool:
    return any(
        path.resolve() == other.resolve()
        or (path.exists() and other.exists() and path.samefile(other))
        for other in others
    )
