"""Split delimited text into records in Python, whichever way it writes its quotes.

The `csv` module will not do: it knows one way to escape at a time, lets a stray quote swallow the
lines after it, and limits a cell's length by a setting that the whole process shares.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

_DOUBLED = r'(?:[^"]++|"")*+'
_BACKSLASHED = r'(?:[^"\\]++|\\.)*+'
_BACKSLASH_ESCAPE = re.compile(r'\\(["\\])')


class MisplacedQuoteError(ValueError):
    """Its message is a line in which a quote opens a cell, and none properly closes it."""


@dataclass(frozen=True)
class _Grammar:
    record: re.Pattern[str]
    cell: re.Pattern[str]  # its groups are the text between quotes, and the text without any
    has_backslashes: bool = False

    def cells(self, record: str) -> list[str]:
        found = self.cell.findall(record + "\n")
        if self.has_backslashes:
            cells = [inner or bare for inner, bare in found]
            return [_BACKSLASH_ESCAPE.sub(r"\1", c) if '\\"' in c else c for c in cells]
        return [bare or inner.replace('""', '"') for inner, bare in found]


@dataclass(frozen=True)
class _Grammars:
    standard: _Grammar  # RFC 4180, with blanks allowed around a cell
    backslashed: _Grammar  # "6\" pipe"
    loose: _Grammar  # also 6" pipe and "Big" Al, whose quotes are part of the text
    anything: _Grammar  # separators count unless they are between two quotes of the line


@cache
def _grammars(separator: str) -> _Grammars:
    is_spaced = separator == " "
    marks = r" \t" if is_spaced else re.escape(separator)
    pad = r"[ \t]*+" if is_spaced else " *+"
    end = rf"(?:[{marks}]*+\n|[{marks}]++)" if is_spaced else rf"{pad}[{marks}\n]"
    between = rf"[{marks}]++(?!\n|\Z)" if is_spaced else rf"{pad}[{marks}]"

    def grammar(inner: str, bare: str, has_backslashes: bool = False) -> _Grammar:
        cell = rf'(?>{pad}(?:"{inner}"|{bare})(?={pad}(?:[{marks}\n]|\Z)|[{marks}]))'
        return _Grammar(
            re.compile(rf"{cell}(?:{between}{cell})*+{pad}(?=\n|\Z)", re.DOTALL),
            re.compile(rf'{pad}(?:"({inner})"|({bare})){end}', re.DOTALL),
            has_backslashes,
        )

    other = rf'[^"{marks}\n]'
    return _Grammars(
        grammar(_DOUBLED, f"{other}*+"),
        grammar(_BACKSLASHED, rf'(?:\\"|{other})*+', has_backslashes=True),
        grammar(_DOUBLED, rf'(?:"{other}++"{other}++|(?!")[^{marks}\n]*+)'),
        grammar(_DOUBLED, rf'(?:"[^"]*+"|[^{marks}\n])*+'),
    )


def records(text: str, separator: str, *, strict: bool = False) -> Iterator[tuple[list[str], int]]:
    """Each record's cells, and the number of the line on which it ends.

    A line with a misplaced quote is a `MisplacedQuoteError` if `strict`, or else one record.
    """
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    grammars = _grammars(separator)
    start = n_lines = 0
    while start < len(text):
        end = text.find("\n", start)
        line = text[start:] if end < 0 else text[start:end]
        if '"' not in line:
            cells = _split_plain(line, separator)
        elif found := _match(grammars, text, start):
            grammar, line = found
            cells = grammar.cells(line)
            n_lines += line.count("\n")
        elif strict:
            raise MisplacedQuoteError(line)
        else:
            cells = grammars.anything.cells(line)
        start += len(line) + 1
        n_lines += 1
        yield cells, n_lines


def _split_plain(line: str, separator: str) -> list[str]:
    if separator == " ":
        return list(filter(None, line.replace("\t", " ").split(" ")))
    cells = line.split(separator) if line else []
    if line.startswith(" ") or separator + " " in line:
        return [cell.lstrip(" ") for cell in cells]
    return cells


def _match(grammars: _Grammars, text: str, start: int) -> tuple[_Grammar, str] | None:
    """The record at `start`, by the strictest grammar that has one there."""
    for grammar in grammars.standard, grammars.backslashed, grammars.loose:
        if record := grammar.record.match(text, start):
            return grammar, record[0]
    return None
