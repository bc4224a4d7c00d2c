"""The error for input that the user can correct, and how messages quote that input."""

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
