"""A tree in Graphviz's DOT language."""

import html
import os
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cobblers.base.atomic import replacing
from cobblers.base.parameters import BOOLEAN, NONE, Allowed, check_arguments, instance
from cobblers.base.text import plain
from cobblers.trees.drawing.boxes import BOX_PARAMETERS, Box, BoxOptions, Notation, list_boxes

_ALLOWED = BOX_PARAMETERS | {
    "out_file": NONE
    | instance("a path", str, os.PathLike)
    | Allowed(lambda file: hasattr(file, "write"), "an open file"),
    "fontname": instance("a string", str),
    **dict.fromkeys(("leaves_parallel", "rotate", "special_characters"), BOOLEAN),
}


class _QuotedNotation(Notation):
    def text(self, text: str) -> str:
        # Graphviz reads entities in quoted labels too.
        return _escaped(text.replace("&", "&amp;"))

    def label(self, lines: list[str]) -> str:
        return '"' + "\\n".join(lines) + '"'


class _HtmlNotation(Notation):
    def text(self, text: str) -> str:
        # Graphviz would put the node's name for \N, and has no escape for that here. An element of
        # its own parts the backslash from the letter.
        return html.escape(text).replace("\\", "<FONT>\\</FONT>")

    def indexed(self, symbol: str, index: int) -> str:
        return f"{symbol}<SUB>{index}</SUB>"

    def relation(self, relation: str) -> str:
        return relation.replace("<=", "&le;")

    def label(self, lines: list[str]) -> str:
        return f"<{'<br/>'.join(lines)}>"


def export_graphviz(
    decision_tree: Any,
    out_file: Any = None,
    *,
    max_depth: int | None = None,
    feature_names: Any = None,
    class_names: Any = None,
    label: str = "all",
    filled: bool = False,
    leaves_parallel: bool = False,
    impurity: bool = True,
    node_ids: bool = False,
    proportion: bool = False,
    rotate: bool = False,
    rounded: bool = False,
    special_characters: bool = False,
    precision: int = 3,
    fontname: str = "helvetica",
) -> str | None:
    """A tree of ours or of scikit-learn's in the DOT language, with scikit-learn's parameters.

    Columns, categories and dates are shown by name. The text is returned, unless it is written to
    `out_file`, a path or an open file.
    """
    arguments = dict(locals())
    check_arguments("export_graphviz", arguments, _ALLOWED)
    notation = _HtmlNotation() if special_characters else _QuotedNotation()
    boxes = list_boxes(decision_tree, BoxOptions.among(arguments), notation, "export_graphviz")

    font = f'fontname="{_escaped(plain(fontname))}"'
    styles = ", ".join(["filled"] * bool(filled) + ["rounded"] * bool(rounded))
    style = f'style="{styles}", color="black", ' if styles else ""
    statements = [f"node [shape=box, {style}{font}]"]
    statements += ["graph [ranksep=equally, splines=polyline]"] * bool(leaves_parallel)
    statements += [f"edge [{font}]", *["rankdir=LR"] * bool(rotate)]
    for place, box in enumerate(boxes):
        fill = f', fillcolor="{box.colour}"' if filled else ""
        statements.append(f"{box.node} [label={notation.label(box.lines)}{fill}]")
        if box.parent is not None:
            answer = _answer(place == 1, rotate) if box.parent == 0 else ""
            statements.append(f"{boxes[box.parent].node} -> {box.node}{answer}")
    statements += _ranks(boxes) if leaves_parallel else ()
    source = "digraph Tree {\n" + "".join(f"{each} ;\n" for each in statements) + "}"

    if out_file is None:
        return source
    if isinstance(out_file, str | os.PathLike):
        with replacing(Path(out_file)) as file:
            file.write(source.encode())
    else:
        out_file.write(source)
    return None


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"')


def _answer(is_left: bool, rotate: bool) -> str:
    """The label of an edge from the root, which shows how to read all the others."""
    angle = 45 if is_left != rotate else -45
    return f' [labeldistance=2.5, labelangle={angle}, headlabel="{is_left}"]'


def _ranks(boxes: list[Box]) -> Iterator[str]:
    """A row for each depth, and a last one for all the leaves."""
    rows: dict[float, list[str]] = defaultdict(list)
    for box in boxes:
        rows[float("inf") if box.is_end else box.depth].append(str(box.node))
    return (f"{{rank=same ; {'; '.join(nodes)}}}" for _, nodes in sorted(rows.items()))
