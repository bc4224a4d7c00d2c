"""Write to the terminal so that a user's text stays text."""

import json
import math
import sys
from collections.abc import Iterable, Iterator
from contextlib import (
    AbstractContextManager,
    contextmanager,
    redirect_stderr,
    redirect_stdout,
    suppress,
)
from typing import TYPE_CHECKING, Any, TextIO, cast

from cobblers.base.text import escape_controls, format_number

# Rich is slow to import, so plain lines do without it.
if TYPE_CHECKING:
    from rich.console import Console
    from rich.text import Text

_UNLIMITED_WIDTH = 100_000


def _console(**options: Any) -> "Console":
    from rich.console import Console

    return Console(**options)


def _inert(text: str) -> str:
    encoding = sys.stdout.encoding or "utf-8"
    return escape_controls(text).encode(encoding, "backslashreplace").decode(encoding)


def literal(text: str, style: str = "") -> "Text":
    """One line in which neither markup nor escape sequences take effect."""
    from rich.text import Text

    return Text(_inert(text), style)


def say(text: str = "", style: str = "") -> None:
    if style:
        _console().print(literal(text, style), soft_wrap=True)
    else:
        print(_inert(text), flush=True)


def show_notes(notes: Iterable[str], *, stderr: bool = False) -> None:
    for note in notes:
        _console(stderr=stderr).print(literal(f"Note: {note}", "yellow"), soft_wrap=True)


def show_json(value: Any) -> None:
    print(json.dumps(value, allow_nan=False))


def show_error(message: str) -> None:
    first, _, rest = f"Error: {message}".strip().partition("\n")
    for line in filter(None, [first, " ".join(rest.split())]):
        _console(stderr=True).print(literal(line, "red"), soft_wrap=True)


def format_score(score: float | None, digits: int = 4) -> str:
    return "-" if score is None or math.isnan(score) else format_number(score, digits)


def show_grid(header: list[str], rows: list[list[str]]) -> None:
    """Print names on the left and figures on the right."""
    from rich.table import Table

    grid = Table(box=None, pad_edge=False)
    for position, name in enumerate(header):
        grid.add_column(literal(name), justify="right" if position else "left")
    for row in rows:
        grid.add_row(*map(literal, row))
    # Rich would cut digits off to fit the terminal.
    _console(width=_UNLIMITED_WIDTH).print(grid)


def busy(activity: str) -> AbstractContextManager[object]:
    """A spinner on standard error, shown only on a terminal."""
    return _console(stderr=True).status(literal(activity))


@contextmanager
def printing_cannot_fail() -> Iterator[None]:
    """Ignore a closed pipe, as after `| head`, so that the output files are still written."""
    stdout, stderr = (
        stream and cast(TextIO, _ErrorIgnoringStream(stream)) for stream in (sys.stdout, sys.stderr)
    )
    with redirect_stdout(stdout), redirect_stderr(stderr):
        yield


class _ErrorIgnoringStream:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with suppress(OSError):
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with suppress(OSError):
            self._stream.flush()
