"""Every public name is in the reference, and its docstring covers what is ours."""

import inspect
import re
from importlib import import_module
from pathlib import Path

import pytest
import sklearn.ensemble
import sklearn.tree

import cobblers

FOLDER = Path(__file__).resolve().parents[1] / "docs/api"
MODULES = ("cobblers", "cobblers.diagnostics", "cobblers.distributed", "cobblers.workflow")
PUBLIC = [f"{module}.{name}" for module in MODULES for name in import_module(module).__all__]
LISTED = [
    name
    for page in sorted(FOLDER.glob("*.md"))
    for name in re.findall(r"^::: (\S+)", page.read_text(encoding="utf-8"), re.MULTILINE)
]
# The reference's first page describes these once for all.
COMMON = {"X", "y", "sample_weight", "n_jobs", "random_state", "verbose", "ax"}


def find(path):
    module, _, name = path.rpartition(".")
    return getattr(import_module(module), name)


def with_those_it_points_to(member, seen=()):
    """Its docstring, and those of the public classes that it names, as in "See `Other`"."""
    text = member.__doc__ or ""
    others = set(re.findall(r"`([A-Z]\w+)`", text)) & set(cobblers.__all__) - set(seen)
    seen = {*seen, *others}
    return "\n".join([text, *(with_those_it_points_to(getattr(cobblers, o), seen) for o in others)])


def described(member):
    """The names that head an entry of a section, or are quoted in the text."""
    text = with_those_it_points_to(member)
    heads = re.findall(r"^ *([\w*]+(?:, [\w*]+)*)(?: : .*)?$", text, re.MULTILINE)
    return {*re.findall(r"\w+", " ".join(heads)), *re.findall(r"`(\w+)", text)}


def options(member):
    """All that a class holds, and those arguments of a function that have a default."""
    return {
        name
        for name, parameter in inspect.signature(member).parameters.items()
        if inspect.isclass(member) or parameter.default is not parameter.empty
    }


def test_the_reference_lists_each_public_name_once():
    assert sorted(name for name in LISTED if name in PUBLIC) == sorted(PUBLIC)


@pytest.mark.parametrize("path", LISTED)
def test_the_docstring_describes_each_option_that_is_ours(path):
    member = find(path)
    # A dataclass without a docstring gets its signature as one.
    assert not (member.__doc__ or f"{member.__name__}(").startswith(f"{member.__name__}(")
    namesakes = [
        getattr(module, member.__name__, None) for module in (sklearn.ensemble, sklearn.tree)
    ]
    theirs = set().union(*map(options, filter(None, namesakes)))
    ours = {name for name in options(member) - theirs - COMMON if not name.startswith("_")}
    assert ours - described(member) == set()


@pytest.mark.parametrize("path", LISTED)
def test_each_entry_of_the_docstring_has_its_text_below_its_type(path):
    """Text after the colon would be shown as code."""
    sections = re.findall(r"\n-{3,}\n(.*?)(?:\n\n|$)", inspect.getdoc(find(path)), re.DOTALL)
    entries = [entry for section in sections for entry in re.split(r"\n(?=\S)", section)]
    assert [
        entry for entry in entries if not re.fullmatch(r"[^`\n]+\n +\S.*", entry, re.DOTALL)
    ] == []
