"""MkDocs hooks: bring in the pages that live outside docs/, and typeset formulas without scripts.

Links are written for a Git host, from one file of the repository to another, and are turned here
into links between pages of the site.
"""

import html
import posixpath
import re
from pathlib import Path
from typing import Any

from latex2mathml.converter import convert
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page
from pygments.formatters import HtmlFormatter

ROOT = Path(__file__).resolve().parents[2]
# Each file's path in the repository, and its path in the site.
OUTSIDE = {
    "README.md": "index.md",
    "CHANGELOG.md": "changelog.md",
    "examples/README.md": "examples/index.md",
} | {f"examples/{path.name}": f"examples/{path.name}.md" for path in ROOT.glob("examples/*.py")}
SOURCES = {page: source for source, page in OUTSIDE.items()}

_LINK = re.compile(r'(\]\(|src=")(?!\w+:)([\w./-]+)')
_FORMULA = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)


def on_files(files: Files, config: MkDocsConfig) -> Files:
    for source, page in OUTSIDE.items():
        text = (ROOT / source).read_text(encoding="utf-8")
        if source.endswith(".py"):
            text = f"# {Path(source).name}\n\n```python\n{text}```\n"
        files.append(File.generated(config, page, content=text))
    colours = HtmlFormatter(style="friendly", nobackground=True).get_style_defs(".highlight")
    files.append(File.generated(config, "theme/code.css", content=colours))
    return files


def on_page_markdown(markdown: str, page: Page, **_: Any) -> str:
    here = page.file.src_uri
    folder = posixpath.dirname(SOURCES.get(here, f"docs/{here}"))

    def in_site(link: re.Match[str]) -> str:
        source = posixpath.normpath(posixpath.join(folder, link[2]))
        target = OUTSIDE.get(source) or posixpath.relpath(source, "docs")
        return link[1] + posixpath.relpath(target, posixpath.dirname(here) or ".")

    return _LINK.sub(in_site, markdown)


def on_page_content(content: str, **_: Any) -> str:
    def as_mathml(formula: re.Match[str]) -> str:
        display = "block" if formula[1] == "div" else "inline"
        mathml = convert(html.unescape(formula[2]), display=display)
        # The converter leaves no room around a function's name.
        return re.sub("<mi>(ln|exp)</mi>", r'<mo lspace="0.15em" rspace="0.15em">\1</mo>', mathml)

    return _FORMULA.sub(as_mathml, content)
