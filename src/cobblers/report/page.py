"""Fill the templates, to make one HTML page that needs no network and runs no script."""

import base64
import hashlib
from functools import cache
from importlib import resources
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from cobblers.report import decisions, drawing, errors, features, performance, wording
from cobblers.report.contents import CurveEffect, ReportContents


def render_page(contents: ReportContents) -> str:
    """The page, to be saved as UTF-8."""
    style = resources.files("cobblers.report").joinpath("templates/style.css").read_text("utf-8")
    # The page's security policy admits this one style sheet, by its digest, and nothing else.
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    template = _environment().get_template("page.html")
    return template.render(vars(contents), style=Markup(style), style_digest=digest)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("cobblers.report"),
        autoescape=True,
        finalize=_as_shown,
        undefined=StrictUndefined,
        lstrip_blocks=True,
    )
    environment.globals.update(
        decisions=decisions,
        drawing=drawing,
        error_charts=errors,
        features=features,
        performance=performance,
        wording=wording,
    )
    environment.filters.update(
        cell=wording.cell,
        counted=wording.counted,
        rounded=wording.rounded,
        fixed=wording.fixed,
        percent=wording.percent,
        score_name=wording.score_name,
        shortened=wording.shortened,
        transposed=np.transpose,
    )
    environment.tests["incomplete"] = lambda values: np.isnan(values).any()
    environment.tests["curved"] = lambda effect: isinstance(effect, CurveEffect)
    return environment


def _as_shown(value: Any) -> Any:
    """Every value passes through here, so no template can forget to escape control characters."""
    is_text = isinstance(value, str) and not isinstance(value, Markup)
    return wording.visible(value) if is_text else value
