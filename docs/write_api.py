"""Write api.md from the docstrings: `make api`."""

import inspect
import re
from collections import defaultdict
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

PAGE = Path(__file__).with_name("api.md")
MODULES = ("cobblers", "cobblers.diagnostics", "cobblers.distributed", "cobblers.workflow")
_WIDTH = 100
_FOR_ENSEMBLES_ONLY = ("adopt", "resolve", "encode", "trainer")


def render() -> str:
    lines = ["# API reference", "", "Made from the docstrings by `make api`.", ""]
    users: dict[tuple[str, str], list[str]] = defaultdict(list)
    for section in MODULES:
        module = import_module(section)
        lines += [f"## {section}", ""]
        for name in module.__all__:
            member = getattr(module, name)
            lines += [f"### {name}", "", "```text", *_call(name, member), "```", ""]
            lines += _prose(inspect.getdoc(member) or "")
            methods = list(_methods(member))
            if hasattr(member, "get_params"):
                for method in methods:
                    users[method].append(name)
            elif methods:
                lines += [*(f"- `{call}`: {summary}" for call, summary in methods), ""]
    lines += ["## Estimators' methods and properties", "", "| Name | What it is | Of |"]
    lines += ["| --- | --- | --- |"]
    lines += [
        f"| `{call}` | {text} | {_families(of)} |" for (call, text), of in sorted(users.items())
    ]
    return "\n".join(lines) + "\n"


def _parameters(function: Any) -> list[str]:
    signature = inspect.signature(function)
    bare = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    shown = [p for p in bare if p.name not in ("self", "cls") and not p.name.startswith("_")]
    return re.split(r", (?=[\w*]+(?:=|,|$))", str(inspect.Signature(shown))[1:-1])


def _call(name: str, function: Any) -> list[str]:
    lines = [f"{name}("]
    for part in _parameters(function):
        if len(lines[-1]) + len(part) + 2 > _WIDTH:
            lines[-1:] = [lines[-1].rstrip(), "    "]
        lines[-1] += f"{part}, "
    return [*lines[:-1], lines[-1].removesuffix(", ") + ")"]


def _prose(docstring: str) -> list[str]:
    """NumPy's sections become lists."""
    summary, *sections = re.split(r"\n\n(\w[\w ]*)\n-{3,}\n", docstring)
    lines = [summary, ""]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        lines += [f"{title}:", ""]
        for entry in re.split(r"\n(?=\S)", body):
            head, _, rest = entry.partition("\n")
            name, _, kind = head.partition(" : ")
            joint = ". " if kind and rest.strip()[:1].isupper() else " "
            lines.append(f"- `{name}`: {joint.join([kind, ' '.join(rest.split())]).strip()}")
        lines.append("")
    return lines


def _methods(kind: Any) -> Iterator[tuple[str, str]]:
    """Those with a docstring that this package defines, and not scikit-learn."""
    for name in dir(kind) if inspect.isclass(kind) else ():
        owner = next(base for base in kind.__mro__ if name in vars(base))
        member = vars(owner)[name]
        is_property = isinstance(member, property)
        function = member.fget if is_property else getattr(kind, name, None)
        is_ours = str(getattr(function, "__module__", "")).startswith("cobblers")
        if (
            is_ours
            and callable(function)
            and function.__doc__
            and not name.startswith(("_", *_FOR_ENSEMBLES_ONLY))
        ):
            call = name if is_property else f"{name}({', '.join(_parameters(function))})"
            yield call, " ".join(function.__doc__.split("\n\n")[0].split())


def _families(names: list[str]) -> str:
    """Where both of a pair have it, their common name stands for them."""
    stems = [re.sub("(Classifier|Regressor)$", "", name) for name in names]
    pairs = zip(names, stems, strict=True)
    return ", ".join(dict.fromkeys(stem if stems.count(stem) > 1 else name for name, stem in pairs))


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
