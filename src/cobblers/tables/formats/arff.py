"""Open a file in Weka's ARFF format, or in KEEL's variant of it. Both declare their columns."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import islice

import polars as pl

from cobblers.base.errors import InputError, listed, quoted
from cobblers.tables.formats.java_dates import parse_date, strptime_format
from cobblers.tables.formats.text import TextFile
from cobblers.tables.memory import check_width
from cobblers.tables.names import match_names, name_columns
from cobblers.tables.reading import Kind
from cobblers.tables.source import BATCH_CELLS, Batch, Source, frame_of

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{|[a-z]+)(.*)", re.IGNORECASE)
_BEFORE_COMMENT = re.compile(rf"(?:(?<![^\s,{{])(?:{_QUOTED})|[^%])*+")
# Weka ends a value at any run of blanks and commas.
_VALUE = re.compile(rf"{_QUOTED}|[^ \t,]+")
# Other programs write values with blanks, or empty ones, and count on the commas.
_VALUE_BETWEEN_COMMAS = re.compile(rf" *({_QUOTED}|[^,\t]*?) *[,\t]")
_WEIGHT = re.compile(r"(?<=[\s,}])\{\s*([-+.\deE]+)\s*\}[\s,]*$")
_ESCAPE = re.compile(r"\\(.)")
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r"}
_START = re.compile(r"(?:\s*+%.*\n)*+\s*+@relation\b", re.IGNORECASE)
_MISSING = ["?", "", "<null>"]  # unless in quotes; the last is KEEL's
_WEIGHT_NAME = "instance weight"
_KINDS: dict[str, Kind] = {
    "numeric": "number",
    "real": "number",
    "integer": "number",
    "{": "category",
    "string": "category",
    "date": "time",
}


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: Kind
    default: str = "?"  # what a sparse row leaves out
    date_pattern: str | None = None


@dataclass
class _Declarations:
    attributes: list[_Attribute] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    data_line: int = 0


def is_arff(file: TextFile, head: str) -> bool:
    name = file.path.name.lower().removesuffix(".gz")
    return name.endswith(".arff") or bool(_START.match(head))


def open_arff(file: TextFile) -> Source:
    declared = _read_declarations(file)
    attributes, (used, label, notes) = declared.attributes, _roles(declared)
    has_weights = any(
        _WEIGHT.search(_without_comment(line))
        for _, line, _ in _lines(file, declared.data_line, holding="{")
    )
    columns = attributes
    if has_weights:
        columns, used = [*attributes, _Attribute(_WEIGHT_NAME, "number")], [*used, len(attributes)]
    names = name_columns([columns[position].name for position in used])

    def batches(keep_text: Collection[int]) -> Iterator[Batch]:
        lines = _lines(file, declared.data_line)
        # Cells are Python strings on the way, which take several times the room.
        while chunk := list(islice(lines, BATCH_CELLS // (4 * len(columns)) + 1)):
            rows = pl.Series("row", [row for row, _, _ in chunk])
            records = [_row(line, row, attributes, has_weights) for row, line, _ in chunk]
            values = frame_of(records, len(columns)).get_columns()
            cells = pl.DataFrame(
                _column(values[position], columns[position], rows).alias(str(place))
                for place, position in enumerate(used)
            )
            yield Batch(cells, rows, chunk[-1][2])

    return Source(
        ["ARFF"], names, len(names), batches, decimal="point", notes=notes,
        declared={place: columns[position].kind for place, position in enumerate(used)},
        label=None if label is None else names[used.index(label)],
        weight=names[-1] if has_weights else None,
    )  # fmt: skip


def _lines(file: TextFile, after: int = 0, holding: str = "") -> Iterator[tuple[int, str, float]]:
    """Each line that is not blank or a comment, with its number and the share read so far."""
    first, share_before = after + 1, 0.0
    for block, share_read in file.blocks(after):
        text = block.decode().replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n")
        n_lines = text.count("\n") + 1
        step = (share_read - share_before) / n_lines
        for count, line in enumerate(text.split("\n") if holding in text else (), start=1):
            if holding in line and (content := line.strip(" \t\x1a")) and content[0] != "%":
                yield first + count - 1, content, share_before + count * step
        first, share_before = first + n_lines, share_read


def _read_declarations(file: TextFile) -> _Declarations:
    declared = _Declarations()
    for number, line, _ in _lines(file):
        keyword, *rest = line.split(maxsplit=1) or [""]
        keyword = keyword.lower()
        if keyword.startswith("@data"):
            if not declared.attributes:
                raise InputError("The ARFF file declares no attributes.")
            declared.data_line = number
            return declared
        if keyword.startswith(("@input", "@output")):
            names = declared.inputs if keyword.startswith("@input") else declared.outputs
            names += map(_unquote, _VALUE.findall(_without_comment("".join(rest))))
        elif not keyword.startswith("@relation"):
            declared.attributes.append(_attribute(line, number))
            check_width(len(declared.attributes))
    raise InputError("The ARFF file has no @data line.")


def _attribute(line: str, number: int) -> _Attribute:
    found = _ATTRIBUTE.match(line)
    if not found or (kind := _KINDS.get(found[2].lower())) is None:
        raise InputError(
            f"Row {number} is no numeric, nominal, string or date attribute: {quoted(line)}."
        )
    name, details = _unquote(found[1]), _without_comment(found[3])
    if kind == "time":
        pattern = details.strip()
        return _Attribute(name, kind, date_pattern=_unquote(pattern) if pattern else None)
    if found[2] == "{":
        return _Attribute(name, kind, [*_VALUE.findall(details.rstrip("} \t")), "?"][0])
    return _Attribute(name, kind, "0" if kind == "number" else "?")


def _roles(declared: _Declarations) -> tuple[list[int], int | None, list[str]]:
    """The positions of the attributes in use, that of the label, and notes on both."""
    names = [attribute.name for attribute in declared.attributes]
    positions = match_names(names, [*declared.inputs, *declared.outputs])
    if unknown := [name for name in declared.inputs + declared.outputs if name not in positions]:
        raise InputError(f"@inputs or @outputs has {listed(unknown)}, which no @attribute has.")
    outputs = [positions[name] for name in declared.outputs]
    if declared.inputs and not outputs:
        outputs = sorted(set(range(len(names))) - set(positions.values()))
    used = sorted({*positions.values(), *outputs}) if declared.inputs else list(range(len(names)))
    notes = []
    if unused := sorted(set(range(len(names))) - set(used)):
        notes.append(
            f"Left out, as neither input nor output: {listed([names[i] for i in unused])}."
        )
    if len(outputs) > 1:
        notes.append(
            f"The file has several outputs: {listed([names[i] for i in outputs])}. Name one with "
            "--target, and the others with --ignore."
        )
    return used, outputs[0] if len(outputs) == 1 else None, notes


def _without_comment(line: str) -> str:
    found = _BEFORE_COMMENT.match(line) if "%" in line else None
    return found[0] if found else line


def _unquote(value: str) -> str:
    if len(value) < 2 or value[0] not in "'\"" or value[-1] != value[0]:
        return value
    return _ESCAPE.sub(lambda code: _ESCAPED.get(code[1], code[1]), value[1:-1])


def _row(line: str, row: int, attributes: list[_Attribute], has_weights: bool) -> list[str]:
    """One value for each attribute, still in its quotes, and the weight if the file has any."""
    content, weight = _without_comment(line), []
    if has_weights:
        found = _WEIGHT.search(content)
        content, weight = (content[: found.start()], [found[1]]) if found else (content, ["1"])
    if content.startswith("{"):
        return _sparse_values(content, row, attributes) + weight
    values = _VALUE.findall(content)
    if len(values) != len(attributes):
        for text in content, line:  # a % in a value starts no comment for other programs
            between_commas = _VALUE_BETWEEN_COMMAS.findall(text + ",")
            if len(between_commas) >= len(attributes) and not any(
                between_commas[len(attributes) :]
            ):
                return between_commas[: len(attributes)] + weight
        raise InputError(
            f"Row {row} should have {len(attributes)} cells, one for each attribute, not "
            f"{len(values)}: {quoted(line)}."
        )
    return values + weight


def _sparse_values(content: str, row: int, attributes: list[_Attribute]) -> list[str]:
    values = [attribute.default for attribute in attributes]
    pairs = _VALUE.findall(content.rstrip(", \t")[1:].removesuffix("}"))
    indices = pairs[::2]
    if len(pairs) % 2 or not all(i.isdecimal() and int(i) < len(values) for i in indices):
        raise InputError(
            f"Row {row} should pair indices from 0 to {len(values) - 1} with values: "
            f"{quoted(content)}."
        )
    for index, value in zip(indices, pairs[1::2], strict=True):
        values[int(index)] = value
    return values


def _column(values: pl.Series, attribute: _Attribute, rows: pl.Series) -> pl.Series:
    """Levels come as a Categorical and dates as a Datetime, so that neither is guessed at."""
    values = values.replace(_MISSING, None)
    in_quotes = values.filter(values.str.contains("^['\"]")).unique().to_list()
    if in_quotes:
        if unclosed := [value for value in in_quotes if not re.fullmatch(_QUOTED, value)]:
            first = values.is_in(unclosed).arg_true()[0]
            raise InputError(f"Row {rows[first]} has a misplaced quote: {quoted(values[first])}.")
        values = values.replace(in_quotes, list(map(_unquote, in_quotes)))
    if attribute.kind == "category":
        return values.cast(pl.Categorical)
    if attribute.date_pattern is None:
        return values
    date_format = strptime_format(attribute.date_pattern)
    moments = {text: parse_date(text, date_format) for text in values.drop_nulls().unique()}
    times = pl.Series([moments.get(text) for text in values], dtype=pl.Datetime("us"))
    if len(unread := (times.is_null() & values.is_not_null()).arg_true()):
        raise InputError(
            f"Row {rows[unread[0]]} has {quoted(values[unread[0]])} in column "
            f"{quoted(attribute.name)}, whose dates are declared as "
            f"{quoted(attribute.date_pattern)}."
        )
    return times
