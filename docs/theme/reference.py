"""A Griffe extension for the API reference: true signatures, and links between docstrings.

Read from the source alone, a dataclass would list its class variables as parameters, and a default
would show as the name of a private constant.
"""

import inspect
import re
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import griffe

PAGES = Path(__file__).resolve().parents[1] / "api"


class Reference(griffe.Extension):
    def on_package(self, *, pkg: griffe.Module, **_: Any) -> None:
        text = "".join(page.read_text(encoding="utf-8") for page in PAGES.glob("*.md"))
        paths = re.findall(r"^::: (\S+)", text, re.MULTILINE)
        # A lone word such as `fit` or `load` more often means a method than our function.
        targets = {name: path for path in paths if re.search("[A-Z_]", name := path.split(".")[-1])}

        def link(quoted: re.Match[str]) -> str:
            return f"[{quoted[0]}][{targets[quoted[1]]}]" if quoted[1] in targets else quoted[0]

        for path in paths:
            member = pkg.modules_collection[path]
            member = member.final_target if member.is_alias else member
            member.docstring.value = re.sub(r"`(\w+)`", link, member.docstring.value)
            parameters = _parameters(resolve_name(path))
            if member.is_class:
                member.set_member("__init__", griffe.Function("__init__", parameters=parameters))
            else:
                member.parameters = parameters


def _parameters(function: Any) -> griffe.Parameters:
    return griffe.Parameters(
        *(
            griffe.Parameter(
                parameter.name,
                kind=griffe.ParameterKind(parameter.kind.description),
                default=None if parameter.default is parameter.empty else repr(parameter.default),
            )
            for parameter in inspect.signature(function).parameters.values()
        )
    )
