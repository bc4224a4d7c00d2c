"""The error for input that the user can correct, how messages quote it, and warnings."""

import sys
import warnings

_LONGEST_QUOTE = 40
_LONGEST_LIST = 8


class InputError(ValueError):
    """A file or an option cannot be used. The message names the cause and the way out."""


def quoted(text: str) -> str:
    """Quote a user's text, cut short enough for a one-line message."""
    return repr(text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "...")


def listed(texts: list[str]) -> str:
    """Quote the first few of a user's texts, and count the rest."""
    shown = ", ".join(map(quoted, texts[:_LONGEST_LIST]))
    return (
        shown if len(texts) <= _LONGEST_LIST else f"{shown} and {len(texts) - _LONGEST_LIST} more"
    )


class NoRowsError(InputError):
    """A file has no data, which is no fault in one part of a larger table."""


def warn_caller(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the line that called into cobblers, however many calls lie in between."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("cobblers."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
